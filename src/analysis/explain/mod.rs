//! Where a message goes, and why a case found other queues than it expected.
//!
//! There are two questions. [`explain_publish`] follows one message, for the `explain` command.
//! [`explain_failure`] takes a failed case, and finds a reason for each queue that is wrong.

mod across;
mod blame;
mod entry;
mod missing;
mod near_miss;
mod outlook;
mod properties;
mod reason;
mod stop;
mod tree;
mod unexpected;

pub use across::LinkMet;
pub use entry::{Entry, EntryKind, Node, Visit, Way};
pub use missing::MissingCause;
pub use near_miss::{BindingCondition, Difference, HeaderMismatch, Hint, NearMiss};
pub use outlook::{NextStop, Outlook};
pub use properties::{NoRoom, PropertyEffect};
pub use reason::{Reason, ReasonKind};
pub use stop::{Refusal, StepEffect, StepTaken, UnknownName};
pub use unexpected::{UnexpectedCause, Upstream};

use super::prediction::first_pick;
use crate::{
    contract::{Case, Message},
    model::{
        Uncertainty,
        links::{CrossingResult, NetworkHop, NetworkJourney, Scope, steps_of},
    },
    rabbitmq::Outcome,
    topology::{QueueName, VhostName},
};
use tree::{Detail, Tree};

/// Where one message goes.
pub struct ExplainedPublish {
    /// `None` if it is unpredictable.
    pub outcome: Option<Outcome>,
    /// The queues that the publish itself reaches, sorted, with a name for each copy. Empty if it is unpredictable.
    pub queues: Vec<QueueName>,
    /// Why it is unpredictable, or else what the prediction depends on.
    pub uncertainty: Option<Uncertainty>,
    /// Whether the publish is returned although a delayed-message exchange routes it later.
    pub is_returned_for_delay: bool,
    pub route: Vec<Entry>,
    pub beyond: Beyond,
}

/// What links make of a message.
#[derive(Default)]
pub struct Beyond {
    /// Each link that it meets. If there is none, the rest says nothing new.
    pub crossings: Vec<(LinkMet, CrossingResult)>,
    /// The queues in which a copy rests after it has crossed a link, each with its vhost, sorted.
    pub queues: Vec<QueueName>,
    /// Where all copies come to rest, as a case with `links = true` names that.
    pub at_rest: Vec<QueueName>,
    /// Why there may be more to it.
    pub uncertainty: Option<Uncertainty>,
}

/// How one hop of a case differed from what the case expects.
#[derive(Clone, Copy)]
pub struct Failure<'a> {
    pub case: &'a Case,
    /// 0 for the publish, 1 for the first step, and so on.
    pub hop: usize,
    pub missing: &'a [QueueName],
    pub unexpected: &'a [QueueName],
}

/// Why the model thinks that a case failed.
pub struct ExplainedFailure {
    pub reasons: Vec<Reason>,
    /// From the publish up to the hop that failed.
    pub route: Vec<Entry>,
}

pub fn explain_publish<'m, 't: 'm>(
    scope: impl Into<Scope<'m, 't>>,
    message: &Message,
) -> ExplainedPublish {
    let scope = scope.into();
    let model = scope.model(scope.start());
    let journey = scope.travel(message, &[]);
    let hop = &journey.hops[0];
    let publish = &hop.passages[0].hop;

    let mut tree = Tree::new(scope, message, Detail::Full);
    tree.add_publish(hop);

    let mut explained = ExplainedPublish {
        outcome: None,
        queues: Vec::new(),
        uncertainty: publish.uncertainty.clone(),
        is_returned_for_delay: journey.outcome == Outcome::Returned && !publish.copies.is_empty(),
        route: tree.into_entries(),
        beyond: Beyond::of(scope, hop),
    };
    if publish.uncertainty_when_alone().is_none() {
        explained.outcome = Some(journey.outcome);
        for (queue, _) in &publish.copies {
            if !scope.is_private(scope.start(), *queue) {
                explained.queues.push(model.queues[*queue].name.into());
            }
        }
        explained.queues.sort();
    }
    explained
}

impl Beyond {
    fn of(scope: Scope, hop: &NetworkHop) -> Beyond {
        let mut beyond = Beyond {
            at_rest: scope.predicted_hop(hop).queues(),
            uncertainty: hop.uncertainty_when_alone().cloned(),
            ..Beyond::default()
        };
        let Some(network) = scope.network() else {
            return beyond;
        };
        for crossing in &hop.crossings {
            let link = LinkMet::of(scope, &network.plan.links[crossing.link]);
            beyond.crossings.push((link, crossing.result.clone()));
        }
        for copy in hop.copies.iter().filter(|copy| copy.passage > 0) {
            let model = network.model(copy.vhost);
            let vhost = scope.vhost_name(copy.vhost).unwrap_or_else(|| VhostName {
                host: None,
                vhost: model.vhost_name().to_owned(),
            });
            let name = model.queues[copy.queue].name;
            beyond.queues.push(QueueName::new(Some(vhost), name));
        }
        beyond.queues.sort();
        beyond
    }
}

pub fn explain_failure<'m, 't: 'm>(
    scope: impl Into<Scope<'m, 't>>,
    failure: Failure,
) -> ExplainedFailure {
    let scope = scope.into();
    let case = failure.case;
    let journey = journey_up_to(scope, case, failure.hop);

    let mut tree = Tree::new(scope, &case.message, Detail::Brief);
    tree.add_publish(&journey.hops[0]);
    for (step, hop) in case.then.iter().zip(&journey.hops[1..]) {
        tree.add_step(StepTaken::of(scope, step, hop), hop);
    }

    ExplainedFailure {
        reasons: reason::reasons(scope, failure, &journey),
        route: tree.into_entries(),
    }
}

/// The journey that ends with `hop`. A case fails after an exchange has picked only if the choice
/// makes no difference, so the first choice stands for all.
fn journey_up_to<'a, 't: 'a>(
    scope: Scope<'_, 't>,
    case: &'a Case,
    hop: usize,
) -> NetworkJourney<'a> {
    let mut steps = steps_of(case);
    steps.truncate(hop);
    let mut journeys = scope.journeys(&case.message, &steps);
    let mut last_hops = journeys.iter().filter_map(|journey| journey.hops.last());
    if last_hops.any(|hop| first_pick(scope, hop).is_some()) {
        return scope.travel(&case.message, &steps);
    }
    journeys.swap_remove(0)
}
