//! What the model expects a broker to do with one case, and whether an exchange's choice matters.

use crate::topology::QueueName;
use crate::{
    contract::Case,
    model::{
        Model, Uncertainty,
        journey::{Hop, Journey, Prediction},
    },
    rabbitmq::Fate,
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

/// Where an exchange picks and every choice satisfies the case, this shows the first choice.
pub fn predict(model: &Model, case: &Case) -> Prediction {
    let Some(journeys) = model.choices(&case.message, case.actions(), None) else {
        return model.predict(case);
    };
    let mut prediction = model.prediction(&journeys[0]);
    if let Some(left) = first_left_to_choice(model, case, &journeys)
        && left.hop <= prediction.hops.len()
    {
        prediction.hops.truncate(left.hop);
        prediction.uncertainty = Some(left.uncertainty);
    }
    // A race on a choice other than the first makes the case just as uncertain.
    for journey in &journeys[1..] {
        let mut certain_so_far = journey.hops.iter().take(prediction.hops.len());
        if let Some(hop) = certain_so_far.position(|hop| hop.uncertainty.is_some()) {
            prediction.hops.truncate(hop);
            prediction.uncertainty = journey.hops[hop].uncertainty.clone();
        }
    }
    prediction
}

/// The journey of the case under each choice. If there are too many, it is the one journey that
/// ends as uncertain where an exchange first picks. Never empty.
pub fn possible_journeys<'a, 't: 'a>(model: &Model<'t>, case: &'a Case) -> Vec<Journey<'a>> {
    model
        .choices(&case.message, case.actions(), None)
        .unwrap_or_else(|| vec![model.travel(&case.message, case.actions(), None)])
}

/// The first hop that some choice does not satisfy. A later step that is wrong in the same way
/// whatever was picked before it does not count: it simply fails.
pub fn first_left_to_choice(
    model: &Model,
    case: &Case,
    journeys: &[Journey],
) -> Option<LeftToChoice> {
    let mut last_to_pick = None;
    for position in 0..=case.then.len() {
        let mut hops = journeys
            .iter()
            .filter_map(|journey| journey.hops.get(position));
        let picks_here = hops.find_map(Hop::picked_by);
        last_to_pick = picks_here.or(last_to_pick);
        let Some(exchange) = last_to_pick else {
            continue;
        };
        let is_unmet = |journey: &&Journey| !is_hop_met(model, case, journey, position);
        let Some(unmet) = journeys.iter().find(is_unmet) else {
            continue;
        };
        if picks_here.is_none() && are_alike(model, journeys, position) {
            continue;
        }
        return Some(LeftToChoice {
            hop: position,
            uncertainty: model.exchange_uncertainty(exchange)?,
            counterexample: certain_hop(unmet, position)
                .map(|hop| model.predicted_hop(hop).queues()),
        });
    }
    None
}

/// Whether the hop at `position` is certain, and has the same result in all journeys.
fn are_alike(model: &Model, journeys: &[Journey], position: usize) -> bool {
    let mut results = journeys
        .iter()
        .map(|journey| certain_hop(journey, position).map(|hop| model.predicted_hop(hop)));
    let first = results.next().flatten();
    first.is_some() && results.all(|result| result == first)
}

fn certain_hop<'j, 'a>(journey: &'j Journey<'a>, position: usize) -> Option<&'j Hop<'a>> {
    let hop = journey.hops.get(position)?;
    hop.uncertainty_when_alone().is_none().then_some(hop)
}

fn is_hop_met(model: &Model, case: &Case, journey: &Journey, position: usize) -> bool {
    let Some(hop) = certain_hop(journey, position) else {
        return false;
    };
    let reached = model.predicted_hop(hop).queues();
    let Some(step) = position.checked_sub(1).map(|index| &case.then[index]) else {
        return journey.outcome == case.outcome && case.rules.are_met(&case.queues, &reached);
    };
    if step.stays {
        return hop.fate == Fate::Stayed;
    }
    let has_key = |key: &String| hop.copies.iter().all(|(_, copy)| copy.routing_key() == key);
    hop.fate == Fate::Moved
        && step.key.as_ref().is_none_or(has_key)
        && step.rules.are_met(&step.queues, &reached)
}
