//! Cases that record what a topology does today.

mod cases;
mod choices;
mod drafter;

use super::coverage::{all_parts, guarded_parts, takes_an_alternate};
use crate::topology::QueueName;
use crate::{
    contract::{Case, QueueRules},
    model::{Model, Uncertainty, journey::Journey, search::Search},
    rabbitmq::Outcome,
};
use std::collections::HashSet;

pub struct Draft {
    /// In the order in which they were found.
    pub cases: Vec<DraftedCase>,
    /// False if the search ran out of budget, so that some bindings may have no case.
    pub is_complete: bool,
}

pub struct DraftedCase {
    /// It has no name. One is made from its message, its steps, `purpose` and `ending`.
    pub case: Case,
    pub purpose: Purpose,
    pub ending: Ending,
    /// Why no contract can hold the broker to this case, if none can.
    pub obstacle: Option<Obstacle>,
    /// Some hop ends in no queue, although the publisher got a confirm.
    pub is_lost: bool,
    /// It reaches an `x-delayed-message` exchange, which needs a plugin.
    pub needs_delay_plugin: bool,
}

/// Why a case is in the draft. The variants are in the order of a contract's sections.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    /// It guards a binding or an alternate exchange, or reaches a queue that has no binding.
    Route,
    /// Its message matches no binding of the exchange.
    NegativeControl,
    /// It follows a dead-letter route.
    Journey,
}

/// What becomes of the message in the end.
#[derive(Clone, Debug)]
pub enum Ending {
    Unpredictable,
    /// The publisher sees this, and not a plain confirm.
    NotConfirmed(Outcome),
    Lost,
    /// An alternate exchange takes a negative control to these queues.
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
}

pub fn draft(model: &Model) -> Draft {
    let search = Search::new(&[model]);
    let cases = drafter::find_cases(model, &search);
    Draft {
        cases,
        is_complete: search.is_complete(),
    }
}

/// Those cases of a whole draft that guard something which neither `existing` nor an earlier one does.
/// So with them added, nothing is missing.
pub fn missing_cases(model: &Model, existing: &[Case]) -> Draft {
    let mut guarded = guarded_parts(model, existing);
    if all_parts(model).iter().all(|part| guarded.contains(part)) {
        return Draft {
            cases: Vec::new(),
            is_complete: true,
        };
    }
    // No case guards the bindings of an exchange that picks, but one should name its queues.
    let mut picked: HashSet<_> = existing.iter().flat_map(picked_queues).cloned().collect();
    let mut draft = draft(model);
    draft.cases.retain(|drafted| {
        if drafted.obstacle.is_some() {
            return false;
        }
        let known = guarded.len() + picked.len();
        guarded.extend(guarded_parts(model, [&drafted.case]));
        picked.extend(picked_queues(&drafted.case).cloned());
        guarded.len() + picked.len() > known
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
        let is_lost = uncertainty.is_none()
            && case.outcome == Outcome::Confirmed
            && expectations(&case).any(|expected| expected.is_no_queue());
        let obstacle = match uncertainty {
            Some(uncertainty) => Some(Obstacle::Uncertain(uncertainty)),
            None => queue_with_two_copies(&case).map(|queue| Obstacle::TwoCopies { queue }),
        };
        let needs_delay_plugin = hops()
            .flat_map(|hop| &hop.legs)
            .flat_map(|leg| &leg.route.exchanges)
            .any(|&exchange| model.exchanges[exchange].is_delayed);
        DraftedCase {
            ending: Ending::of(&case, journeys, purpose),
            case,
            purpose,
            obstacle,
            is_lost,
            needs_delay_plugin,
        }
    }
}

impl Ending {
    fn of(case: &Case, journeys: &[Journey], purpose: Purpose) -> Ending {
        let queues = case.then.last().map_or(&case.queues, |step| &step.queues);
        let rules = case.then.last().map_or(&case.rules, |step| &step.rules);
        let is_uncertain = |journey: &Journey| journey.uncertainty_when_alone().is_some();
        if journeys.iter().any(is_uncertain) {
            Ending::Unpredictable
        } else if case.outcome != Outcome::Confirmed {
            Ending::NotConfirmed(case.outcome)
        } else if !rules.one_of.is_empty() {
            Ending::ReachesOneOf {
                always: queues.clone(),
                picked: rules.one_of.clone(),
            }
        } else if queues.is_empty() {
            Ending::Lost
        } else if purpose == Purpose::NegativeControl && journeys.iter().any(takes_an_alternate) {
            Ending::CaughtBy(queues.clone())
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
