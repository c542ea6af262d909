//! Where a message goes, and why a case found other queues than it expected.
//!
//! There are two questions. [`explain_publish`] follows one message, for the `explain` command.
//! [`explain_failure`] takes a failed case, and finds a reason for each queue that is wrong.

mod blame;
mod entry;
mod missing;
mod near_miss;
mod outlook;
mod reason;
mod stop;
mod tree;
mod unexpected;

pub use entry::{Entry, EntryKind, Node, Visit, Way};
pub use missing::MissingCause;
pub use near_miss::{BindingCondition, Difference, HeaderMismatch, Hint, NearMiss};
pub use outlook::{NextStop, Outlook};
pub use reason::{Reason, ReasonKind};
pub use stop::{Refusal, StepEffect, StepTaken, UnknownName};
pub use unexpected::{UnexpectedCause, Upstream};

use crate::topology::QueueName;
use crate::{
    contract::{Case, Message},
    model::{
        Model, Uncertainty,
        journey::{Hop, Journey},
    },
    rabbitmq::Outcome,
};
use tree::{Detail, Tree};

/// Where one message goes.
pub struct ExplainedPublish {
    /// `None` if it is unpredictable.
    pub outcome: Option<Outcome>,
    /// Sorted, with a name for each copy. Empty if it is unpredictable.
    pub queues: Vec<QueueName>,
    /// Why it is unpredictable, or else what the prediction depends on.
    pub uncertainty: Option<Uncertainty>,
    /// Whether the publish is returned although a delayed-message exchange routes it later.
    pub is_returned_for_delay: bool,
    pub route: Vec<Entry>,
}

/// How one hop of a case differed from what the case expects.
#[derive(Clone, Copy)]
pub struct Failure<'a> {
    pub case: &'a Case,
    /// 0 for the publish, 1 for the first step, and so on.
    pub hop: usize,
    pub missing: &'a [String],
    pub unexpected: &'a [String],
}

/// Why the model thinks that a case failed.
pub struct ExplainedFailure {
    pub reasons: Vec<Reason>,
    /// From the publish up to the hop that failed.
    pub route: Vec<Entry>,
}

pub fn explain_publish(model: &Model, message: &Message) -> ExplainedPublish {
    let journey = model.travel(message, [], None);
    let hop = &journey.hops[0];

    let mut tree = Tree::new(model, Detail::Full);
    if let Some(refusal) = Refusal::of(model, message) {
        tree.add_refusal(refusal);
    }
    tree.add_hop(hop, 0);

    let mut explained = ExplainedPublish {
        outcome: None,
        queues: Vec::new(),
        uncertainty: hop.uncertainty.clone(),
        is_returned_for_delay: journey.outcome == Outcome::Returned && !hop.copies.is_empty(),
        route: tree.into_entries(),
    };
    if hop.uncertainty_when_alone().is_none() {
        explained.outcome = Some(journey.outcome);
        explained.queues = model.predicted_hop(hop).queues();
    }
    explained
}

pub fn explain_failure(model: &Model, failure: Failure) -> ExplainedFailure {
    let case = failure.case;
    let journey = journey_up_to(model, case, failure.hop);

    let mut tree = Tree::new(model, Detail::Brief);
    if let Some(refusal) = Refusal::of(model, &case.message) {
        tree.add_refusal(refusal);
    }
    tree.add_hop(&journey.hops[0], 0);
    for (step, hop) in case.then.iter().zip(&journey.hops[1..]) {
        tree.add_step(StepTaken::of(model, step, hop));
        tree.add_hop(hop, 1);
    }

    ExplainedFailure {
        reasons: reason::reasons(model, failure, &journey),
        route: tree.into_entries(),
    }
}

/// The journey that ends with `hop`. A case fails after an exchange has picked only if the choice
/// makes no difference, so the first choice stands for all.
fn journey_up_to<'a, 't: 'a>(model: &Model<'t>, case: &'a Case, hop: usize) -> Journey<'a> {
    let steps = case.actions().take(hop);
    let choices = model.choices(&case.message, steps.clone(), None);
    let picks_last = |journey: &Journey| journey.hops.last().and_then(Hop::picked_by).is_some();
    match choices {
        Some(mut journeys) if !journeys.iter().any(picks_last) => journeys.swap_remove(0),
        _ => model.travel(&case.message, steps, None),
    }
}
