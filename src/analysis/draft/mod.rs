//! Cases that record what a topology does today.

mod drafter;

use super::coverage::takes_an_alternate;
use crate::{
    contract::Case,
    model::{Model, Uncertainty, journey::Journey, search::Search},
    rabbitmq::Outcome,
};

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
    CaughtBy(Vec<String>),
    Reaches(Vec<String>),
}

#[derive(Clone, Debug)]
pub enum Obstacle {
    Uncertain(Uncertainty),
    /// One hop puts two copies in this queue, and a case can expect only one.
    TwoCopies {
        queue: String,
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

impl DraftedCase {
    /// `case` expects what `journey` found.
    fn new(case: Case, journey: &Journey, purpose: Purpose) -> DraftedCase {
        let uncertainty = journey.hops.iter().find_map(|hop| hop.uncertainty.clone());
        let is_lost = uncertainty.is_none()
            && case.outcome == Outcome::Confirmed
            && queues_of_each_hop(&case).any(<[String]>::is_empty);
        let obstacle = match uncertainty {
            Some(uncertainty) => Some(Obstacle::Uncertain(uncertainty)),
            None => queue_with_two_copies(&case).map(|queue| Obstacle::TwoCopies { queue }),
        };
        DraftedCase {
            ending: Ending::of(&case, journey, purpose),
            case,
            purpose,
            obstacle,
            is_lost,
        }
    }
}

impl Ending {
    fn of(case: &Case, journey: &Journey, purpose: Purpose) -> Ending {
        let queues = case.then.last().map_or(&case.queues, |step| &step.queues);
        if journey.uncertainty_when_alone().is_some() {
            Ending::Unpredictable
        } else if case.outcome != Outcome::Confirmed {
            Ending::NotConfirmed(case.outcome)
        } else if queues.is_empty() {
            Ending::Lost
        } else if purpose == Purpose::NegativeControl && takes_an_alternate(journey) {
            Ending::CaughtBy(queues.clone())
        } else {
            Ending::Reaches(queues.clone())
        }
    }
}

fn queues_of_each_hop(case: &Case) -> impl Iterator<Item = &[String]> {
    let after_steps = case.then.iter().map(|step| step.queues.as_slice());
    std::iter::once(case.queues.as_slice()).chain(after_steps)
}

/// Each list of queues is sorted, so two copies stand side by side.
fn queue_with_two_copies(case: &Case) -> Option<String> {
    queues_of_each_hop(case)
        .flat_map(|queues| queues.windows(2))
        .find(|pair| pair[0] == pair[1])
        .map(|pair| pair[0].clone())
}
