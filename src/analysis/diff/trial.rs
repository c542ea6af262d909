//! Routes one message with the ordinary model on both sides.

use super::{
    change::Example,
    differences::{Difference, Differences},
    hop::{HopStart, PastStep},
    sides::{Side, Sides},
};
use crate::{
    contract::Message,
    model::{
        ExchangeId, Model, QueueId, Target,
        graph::add_reachable,
        journey::{Hop, Journey},
        route::{Edge, Via},
        search::Search,
    },
    rabbitmq::{Action, Fate, Outcome},
};
use std::collections::{BTreeSet, HashSet};

/// What becomes of one message on both sides, which may be the same.
pub struct Trial<'a> {
    pub journeys: Sides<Journey<'a>>,
    pub example: Example,
}

impl<'a> Trial<'a> {
    /// Publishes `message` and takes the steps that lead to `hop`. Gives `None` if either side is
    /// unpredictable, or has no copy for some step.
    pub fn run<'t: 'a>(
        differences: &Differences<'_, 't>,
        search: &Search,
        hop: &HopStart<'t>,
        message: &'a Message,
    ) -> Option<Trial<'a>> {
        let models = differences.models;
        let steps = contract_steps(models.old, search, &hop.steps, message)?;
        let journeys = models.map(|model| model.travel(message, steps.iter().copied(), None));
        let hops = || journeys.iter().flat_map(|journey| &journey.hops);
        search.spend(4 + hops().map(Hop::work).sum::<usize>() / 2);
        if hops().any(|hop| hop.uncertainty_when_alone().is_some() || hop.fate == Fate::NoCopy) {
            return None;
        }
        let last_fate = |journey: &Journey| journey.hops.last().map_or(Fate::Moved, |hop| hop.fate);
        let mut example = Example {
            cases: Sides::from_fn(|side| models[side].case_for(message, &steps, &journeys[side])),
            fates: journeys.as_ref().map(last_fate),
            not_followed_through: BTreeSet::new(),
            recorded_at: None,
        };
        if !differences.dead_ends.is_empty() {
            note_dead_ends(differences, &journeys, &mut example);
        }
        Some(Trial { journeys, example })
    }

    pub fn uses_an_alternate(&self) -> bool {
        self.journeys
            .iter()
            .flat_map(|journey| &journey.hops)
            .flat_map(edges_of)
            .any(|edge| edge.via == Via::Alternate)
    }

    /// The differences that the message meets in its last hop, on either side.
    pub fn differences_met<'t>(&self, differences: &Differences<'_, 't>) -> Vec<Difference<'t>> {
        let mut met = Vec::new();
        for side in Side::BOTH {
            if let Some(hop) = self.journeys[side].hops.last() {
                met.extend(edges_of(hop).filter_map(|edge| differences.at_edge(side, edge)));
            }
        }
        met
    }
}

/// A dead end stands for queues that are not known, so a publish that reaches one is not returned.
fn note_dead_ends(differences: &Differences, journeys: &Sides<Journey>, example: &mut Example) {
    for side in Side::BOTH {
        let model = differences.models[side];
        for (position, hop) in journeys[side].hops.iter().enumerate() {
            for &exchange in hop.legs.iter().flat_map(|leg| &leg.route.exchanges) {
                let name = model.exchanges[exchange].name;
                if !differences.dead_ends.contains(name) {
                    continue;
                }
                example.not_followed_through.insert(name.to_owned());
                if position == 0 && example.cases[side].outcome == Outcome::Returned {
                    example.cases[side].outcome = Outcome::Confirmed;
                }
            }
        }
    }
}

/// The steps as a contract would write them. Such a step takes a queue's oldest copy, so it is
/// repeated until it has taken the copy that the search has followed.
fn contract_steps<'t>(
    model: &Model<'t>,
    search: &Search,
    past_steps: &[PastStep<'t>],
    message: &Message,
) -> Option<Vec<(Action, &'t str)>> {
    let mut steps = Vec::new();
    for step in past_steps {
        let journey = model.travel(message, steps.iter().copied(), None);
        let position = position_in_queue(model, &journey, step, message)?;
        let already_taken = steps
            .iter()
            .filter(|(_, queue)| *queue == step.queue)
            .count();
        let repeats = (position + 1).saturating_sub(already_taken);
        steps.extend(std::iter::repeat_n((step.action, step.queue), repeats));
        if !search.spend(steps.len() * steps.len() / 4) {
            return None;
        }
    }
    Some(steps)
}

/// How many copies have entered the step's queue before the one that it is meant for. `None` if
/// the last hop of `journey` brings no such copy.
fn position_in_queue(
    model: &Model,
    journey: &Journey,
    step: &PastStep,
    message: &Message,
) -> Option<usize> {
    let queue = model.queue(step.queue)?;
    let (last_hop, earlier_hops) = journey.hops.split_last()?;
    let from_earlier_hops = earlier_hops
        .iter()
        .flat_map(|hop| &hop.copies)
        .filter(|(holder, _)| *holder == queue)
        .count();
    let key = step.key.unwrap_or(&message.key);
    let within_last_hop = last_hop
        .copies
        .iter()
        .filter(|(holder, _)| *holder == queue)
        .position(|(_, envelope)| {
            envelope.routing_key() == key && envelope.barred.iter().rev().eq(&step.barred)
        })?;
    Some(from_earlier_hops + within_last_hop)
}

/// The exchanges whose alternates `hop` needed to get to `queue`. There are none if it also got
/// there by bindings alone. Without a queue, or with several legs, every alternate counts.
pub fn alternates_needed(hop: &Hop, queue: Option<QueueId>) -> Vec<ExchangeId> {
    let mut alternates: Vec<_> = edges_of(hop)
        .filter(|edge| edge.via == Via::Alternate)
        .collect();
    if !alternates.is_empty()
        && let Some(queue) = queue
        && let [leg] = hop.legs.as_slice()
    {
        let by_bindings = leading_to(hop, queue, |edge| edge.via != Via::Alternate);
        if let Some(&start) = leg.route.exchanges.first()
            && by_bindings.contains(&Target::Exchange(start))
        {
            return Vec::new();
        }
        let by_any_edge = leading_to(hop, queue, |_| true);
        alternates.retain(|edge| by_any_edge.contains(&edge.to));
    }
    alternates.into_iter().map(|edge| edge.from).collect()
}

/// `queue`, and the exchanges from which `hop` gets there by allowed edges.
fn leading_to(hop: &Hop, queue: QueueId, is_allowed: impl Fn(&Edge) -> bool) -> HashSet<Target> {
    let mut found = HashSet::new();
    add_reachable(&mut found, [Target::Queue(queue)], |target| {
        edges_of(hop)
            .filter(|edge| edge.to == target && is_allowed(edge))
            .map(|edge| Target::Exchange(edge.from))
            .collect()
    });
    found
}

fn edges_of<'h>(hop: &'h Hop) -> impl Iterator<Item = &'h Edge> {
    hop.legs.iter().flat_map(|leg| &leg.route.edges)
}
