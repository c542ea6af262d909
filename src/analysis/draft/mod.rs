//! Cases that record what a topology does today.

mod broker;
mod cases;
mod choices;
mod documented;
mod drafter;
mod known;
mod links;
mod temporary;

pub use broker::{Wanted, draft_broker};
pub use known::{Origin, OriginKind};
pub use links::{LinkNote, LinkTrouble};

use super::{
    coverage::{all_parts, guarded_parts, takes_an_alternate},
    recorded,
};
use crate::{
    contract::{Case, QueueRules},
    model::{Model, Uncertainty, journey::Journey, links::LinkName, route::Via, search::Search},
    rabbitmq::Outcome,
    topology::{QueueName, formats::asyncapi::Gap},
};
use cases::CaseKey;
use known::KnownMessage;
use std::collections::HashSet;

pub struct Draft {
    /// In the order in which they were found.
    pub cases: Vec<DraftedCase>,
    /// False if the search ran out of budget, so that some bindings may have no case.
    pub is_complete: bool,
    /// The documented channels for which cases are missing.
    pub gaps: Vec<Gap>,
}

pub struct DraftedCase {
    /// It has no name. One is made from its message, its steps, `purpose` and `ending`.
    pub case: Case,
    pub purpose: Purpose,
    /// `None` if the message is made up.
    pub origin: Option<Origin>,
    pub ending: Ending,
    /// Why no contract can hold the broker to this case, if none can.
    pub obstacle: Option<Obstacle>,
    /// Some hop ends in no queue, although the publisher got a confirm.
    pub is_lost: bool,
    pub link_note: Option<LinkNote>,
    /// It reaches an `x-delayed-message` exchange, which needs a plugin.
    pub needs_delay_plugin: bool,
}

/// Why a case is in the draft. The variants are in the order of a contract's sections.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    /// Its message was recorded or is documented.
    Known,
    /// It guards a binding or an alternate exchange, or reaches a queue that has no binding.
    Route,
    /// Its message matches no binding of the exchange.
    NegativeControl,
    /// It follows a dead-letter route.
    Journey,
    /// It takes a way over a shovel or a federation link that no other case takes.
    Link,
}

/// What becomes of the message in the end.
#[derive(Clone, Debug)]
pub enum Ending {
    Unpredictable,
    /// The publisher sees this, and not a plain confirm.
    NotConfirmed(Outcome),
    Lost,
    /// An alternate exchange takes a negative control or a known message to these queues.
    CaughtBy(Vec<QueueName>),
    Reaches(Vec<QueueName>),
    /// It reaches `always`, and one of `picked`.
    ReachesOneOf {
        always: Vec<QueueName>,
        picked: Vec<QueueName>,
    },
}

#[derive(Clone, Debug)]
pub enum Obstacle {
    Uncertain(Uncertainty),
    /// One hop puts two copies in this queue, and a case can expect only one.
    TwoCopies {
        queue: QueueName,
    },
    /// Its route depends on something that its recording did not keep.
    NotRecorded(recorded::Cause),
    /// A link that cannot be followed changes where the message goes in its own vhost.
    Rerouted(LinkName),
}

/// The cases for one vhost of which no message is known.
#[cfg(test)]
pub fn draft(model: &Model) -> Draft {
    whole_draft(model, &[])
}

/// The cases for one vhost, as if it had no links.
fn whole_draft(model: &Model, known: &[KnownMessage]) -> Draft {
    let search = Search::new(&[model]);
    let cases = drafter::find_cases(model, &search, known);
    Draft {
        cases,
        is_complete: search.is_complete(),
        gaps: Vec::new(),
    }
}

/// Those cases of a whole draft that have a known message which `existing` lacks, or that guard
/// something which neither `existing` nor an earlier one does. So with them added, nothing is missing.
fn missing_cases(model: &Model, mut known: Vec<KnownMessage>, existing: &[Case]) -> Draft {
    let published: HashSet<_> = existing
        .iter()
        .map(|case| CaseKey::new(&case.message, &[]))
        .collect();
    known.retain(|known| {
        known.doubt.is_some() || !published.contains(&CaseKey::new(&known.message, &[]))
    });
    let mut guarded = guarded_parts(model, existing);
    if known.is_empty() && all_parts(model).iter().all(|part| guarded.contains(part)) {
        return Draft {
            cases: Vec::new(),
            is_complete: true,
            gaps: Vec::new(),
        };
    }
    // No case guards the bindings of an exchange that picks, but one should name its queues.
    let mut picked: HashSet<_> = existing.iter().flat_map(picked_queues).cloned().collect();
    let mut draft = whole_draft(model, &known);
    draft.cases.retain(|drafted| {
        let is_known = drafted.purpose == Purpose::Known;
        if drafted.obstacle.is_some() {
            return is_known;
        }
        let before = guarded.len() + picked.len();
        guarded.extend(guarded_parts(model, [&drafted.case]));
        picked.extend(picked_queues(&drafted.case).cloned());
        is_known || guarded.len() + picked.len() > before
    });
    draft
}

/// The queues of every `one_of` in `case`.
fn picked_queues(case: &Case) -> impl Iterator<Item = &QueueName> {
    expectations(case).flat_map(|expected| &expected.rules.one_of)
}

impl DraftedCase {
    /// `case` expects what each of `journeys` found.
    fn new(model: &Model, case: Case, journeys: &[Journey], purpose: Purpose) -> DraftedCase {
        let hops = || journeys.iter().flat_map(|journey| &journey.hops);
        let uncertainty = hops().find_map(|hop| hop.uncertainty.clone());
        let is_lost = uncertainty.is_none() && loses_a_copy(&case);
        let obstacle = match uncertainty {
            Some(uncertainty) => Some(Obstacle::Uncertain(uncertainty)),
            None => queue_with_two_copies(&case).map(|queue| Obstacle::TwoCopies { queue }),
        };
        let needs_delay_plugin = hops()
            .flat_map(|hop| &hop.legs)
            .flat_map(|leg| &leg.route.exchanges)
            .any(|&exchange| model.exchanges[exchange].is_delayed);
        DraftedCase {
            ending: Ending::of_journeys(&case, journeys, purpose),
            case,
            purpose,
            origin: None,
            obstacle,
            is_lost,
            link_note: None,
            needs_delay_plugin,
        }
    }

    /// Whether it is known that its message is sent, and that no queue gets it.
    pub fn is_known_and_unroutable(&self) -> bool {
        let is_unroutable = self.case.queues.is_empty() && self.case.rules.one_of.is_empty();
        self.purpose == Purpose::Known && self.obstacle.is_none() && is_unroutable
    }
}

/// Whether some hop ends in no queue, although the publisher got a confirm.
fn loses_a_copy(case: &Case) -> bool {
    case.outcome == Outcome::Confirmed && expectations(case).any(|expected| expected.is_no_queue())
}

/// Whether the message matches no binding of the exchange to which it is published.
fn starts_with_an_alternate(journey: &Journey) -> bool {
    let mut legs = journey.hops.iter().flat_map(|hop| &hop.legs);
    let first_edge = legs.next().and_then(|leg| leg.route.edges.first());
    first_edge.is_some_and(|edge| edge.via == Via::Alternate)
}

impl Ending {
    fn of_journeys(case: &Case, journeys: &[Journey], purpose: Purpose) -> Ending {
        let is_uncertain = |journey: &Journey| journey.uncertainty_when_alone().is_some();
        if journeys.iter().any(is_uncertain) {
            return Ending::Unpredictable;
        }
        let is_caught = match purpose {
            Purpose::NegativeControl => journeys.iter().any(takes_an_alternate),
            Purpose::Known => journeys.iter().any(starts_with_an_alternate),
            Purpose::Route | Purpose::Journey | Purpose::Link => false,
        };
        match Ending::of(case) {
            Ending::Reaches(queues) if is_caught => Ending::CaughtBy(queues),
            ending => ending,
        }
    }

    fn of(case: &Case) -> Ending {
        let queues = case.then.last().map_or(&case.queues, |step| &step.queues);
        let rules = case.then.last().map_or(&case.rules, |step| &step.rules);
        if case.outcome != Outcome::Confirmed {
            Ending::NotConfirmed(case.outcome)
        } else if !rules.one_of.is_empty() {
            Ending::ReachesOneOf {
                always: queues.clone(),
                picked: rules.one_of.clone(),
            }
        } else if queues.is_empty() {
            Ending::Lost
        } else {
            Ending::Reaches(queues.clone())
        }
    }
}

/// What a case expects of one hop.
struct Expectation<'c> {
    queues: &'c [QueueName],
    rules: &'c QueueRules,
}

impl Expectation<'_> {
    fn is_no_queue(&self) -> bool {
        self.queues.is_empty() && self.rules.one_of.is_empty()
    }
}

fn expectations(case: &Case) -> impl Iterator<Item = Expectation<'_>> {
    let of_publish = Expectation {
        queues: &case.queues,
        rules: &case.rules,
    };
    let of_steps = case.then.iter().map(|step| Expectation {
        queues: &step.queues,
        rules: &step.rules,
    });
    std::iter::once(of_publish).chain(of_steps)
}

/// Each list of queues is sorted, so two copies stand side by side.
fn queue_with_two_copies(case: &Case) -> Option<QueueName> {
    expectations(case)
        .flat_map(|expected| expected.queues.windows(2))
        .find(|pair| pair[0] == pair[1])
        .map(|pair| pair[0].clone())
}
