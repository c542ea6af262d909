//! What the model expects a broker to do with one case, and whether an exchange's choice matters.

use crate::{
    contract::Case,
    model::{
        Uncertainty,
        journey::Prediction,
        links::{NetworkHop, NetworkJourney, Scope, steps_of},
    },
    rabbitmq::Fate,
    topology::QueueName,
};

/// A hop whose verdict depends on what a hash or random exchange picks.
#[derive(Clone, Debug)]
pub struct LeftToChoice {
    pub hop: usize,
    pub uncertainty: Uncertainty,
    /// The queues that the hop reaches under one choice that does not satisfy it. `None` if the
    /// model cannot follow that choice.
    pub counterexample: Option<Vec<QueueName>>,
}

/// The journey of the case under each choice. Never empty.
pub fn possible_journeys<'a, 't: 'a>(
    scope: Scope<'_, 't>,
    case: &'a Case,
) -> Vec<NetworkJourney<'a>> {
    scope.journeys(&case.message, &steps_of(case))
}

/// Where an exchange picks and every choice satisfies the case, this shows the first choice.
pub fn predict(scope: Scope, case: &Case, journeys: &[NetworkJourney]) -> Prediction {
    let mut certain = journeys[0].hops.len();
    let mut uncertainty = None;
    // A race on a choice other than the first makes the case just as uncertain.
    for journey in journeys {
        let mut hops = journey.hops.iter().take(certain);
        if let Some(hop) = hops.position(|hop| hop.uncertainty.is_some()) {
            certain = hop;
            uncertainty = journey.hops[hop].uncertainty.clone();
        }
    }
    if let Some(left) = first_left_to_choice(scope, case, journeys)
        && left.hop <= certain
    {
        certain = left.hop;
        uncertainty = Some(left.uncertainty);
    }
    let hops = journeys[0].hops.iter().take(certain);
    Prediction {
        outcome: journeys[0].outcome,
        hops: hops.map(|hop| scope.predicted_hop(hop)).collect(),
        uncertainty,
    }
}

/// The first hop that some choice does not satisfy. A later step that is wrong in the same way
/// whatever was picked before it does not count: it simply fails.
pub fn first_left_to_choice(
    scope: Scope,
    case: &Case,
    journeys: &[NetworkJourney],
) -> Option<LeftToChoice> {
    let mut last_pick = None;
    for position in 0..=case.then.len() {
        let mut hops = journeys
            .iter()
            .filter_map(|journey| journey.hops.get(position));
        let pick_here = hops.find_map(|hop| first_pick(scope, hop));
        let picks_here = pick_here.is_some();
        last_pick = pick_here.or(last_pick);
        let Some(pick) = &last_pick else {
            continue;
        };
        let is_unmet = |journey: &&NetworkJourney| !is_hop_met(scope, case, journey, position);
        let Some(unmet) = journeys.iter().find(is_unmet) else {
            continue;
        };
        if !picks_here && are_alike(scope, journeys, position) {
            continue;
        }
        return Some(LeftToChoice {
            hop: position,
            uncertainty: pick.clone(),
            counterexample: certain_hop(unmet, position)
                .map(|hop| scope.predicted_hop(hop).queues()),
        });
    }
    None
}

/// The uncertainty of the first exchange that picks one of its destinations on this hop.
pub fn first_pick(scope: Scope, hop: &NetworkHop) -> Option<Uncertainty> {
    hop.passages.iter().find_map(|passage| {
        let exchange = passage.hop.picked_by()?;
        scope.model(passage.vhost).exchange_uncertainty(exchange)
    })
}

/// Whether the hop at `position` is certain, and has the same result in all journeys.
fn are_alike(scope: Scope, journeys: &[NetworkJourney], position: usize) -> bool {
    let mut results = journeys
        .iter()
        .map(|journey| certain_hop(journey, position).map(|hop| scope.predicted_hop(hop)));
    let first = results.next().flatten();
    first.is_some() && results.all(|result| result == first)
}

fn certain_hop<'j, 'a>(
    journey: &'j NetworkJourney<'a>,
    position: usize,
) -> Option<&'j NetworkHop<'a>> {
    let hop = journey.hops.get(position)?;
    hop.uncertainty_when_alone().is_none().then_some(hop)
}

fn is_hop_met(scope: Scope, case: &Case, journey: &NetworkJourney, position: usize) -> bool {
    let Some(hop) = certain_hop(journey, position) else {
        return false;
    };
    let reached = scope.predicted_hop(hop).queues();
    let Some(step) = position.checked_sub(1).map(|index| &case.then[index]) else {
        return journey.outcome == case.outcome && case.rules.are_met(&case.queues, &reached);
    };
    if step.stays {
        return hop.fate == Fate::Stayed;
    }
    let has_key = |key: &String| {
        let mut copies = hop.copies.iter();
        copies.all(|copy| copy.envelope.routing_key() == key)
    };
    hop.fate == Fate::Moved
        && step.key.as_ref().is_none_or(has_key)
        && step.rules.are_met(&step.queues, &reached)
}
