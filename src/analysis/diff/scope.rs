//! Which parts of the topologies have to be searched, because they lead to a difference.

use super::{
    differences::Differences,
    sides::{Side, Sides},
};
use crate::model::{DEFAULT_EXCHANGE, Model, Target, graph::add_reachable, settings::DeadLetter};
use std::collections::{HashMap, HashSet};

pub struct Scope<'t> {
    /// The exchanges that publishers use on both sides. Whatever is dead-lettered to one could be
    /// published to it, and publishes are searched anyway, so such a dead letter is not followed.
    covered_by_publishes: HashSet<&'t str>,
    /// The exchanges and queues that a message can pass on its way to a difference.
    upstream: Sides<HashSet<Target>>,
}

impl<'t> Scope<'t> {
    pub fn of(differences: &Differences<'_, 't>) -> Scope<'t> {
        let covered_by_publishes = exchanges_covered_by_publishes(differences);
        Scope {
            upstream: Sides::from_fn(|side| upstream(differences, side, &covered_by_publishes)),
            covered_by_publishes,
        }
    }

    pub fn leads_to_difference(&self, side: Side, target: Target) -> bool {
        self.upstream[side].contains(&target)
    }

    pub fn is_covered_by_publishes(&self, exchange: &str) -> bool {
        self.covered_by_publishes.contains(exchange)
    }
}

fn exchanges_covered_by_publishes<'t>(differences: &Differences<'_, 't>) -> HashSet<&'t str> {
    // Where a queue drops messages as they arrive, the past of a dead letter decides which queues
    // it can enter, so no publish can stand in for it.
    if differences.models.iter().copied().any(drops_on_arrival) {
        return HashSet::new();
    }
    let old = differences.models.old;
    old.publisher_exchanges()
        .into_iter()
        .map(|exchange| old.exchanges[exchange].name)
        .filter(|name| !differences.publishable_on_one_side.contains(name))
        .collect()
}

pub fn drops_on_arrival(model: &Model) -> bool {
    (0..model.queues.len())
        .filter_map(|queue| model.on_arrival(queue).ok())
        .any(|on_arrival| on_arrival.drops.is_some())
}

/// Follows every edge of one side backwards from its differences.
fn upstream(differences: &Differences, side: Side, covered: &HashSet<&str>) -> HashSet<Target> {
    let model = differences.models[side];
    let other_model = differences.models[side.other()];
    let mut changed = changed_targets(differences, model);
    let mut fallback_sources = alternate_sources(model);
    for queue in 0..model.queues.len() {
        for (route, _) in model.dead_letters(queue) {
            if let Some(target) = dead_letter_target(model, route) {
                if !covered.contains(route.exchange) {
                    let sources = fallback_sources.entry(target).or_default();
                    sources.push(Target::Queue(queue));
                }
            } else if other_model.exchange(route.exchange).is_some() {
                // Its dead-letter exchange exists on the other side alone.
                changed.push(Target::Queue(queue));
            }
        }
    }
    let mut upstream = HashSet::new();
    add_reachable(&mut upstream, changed, |target| {
        let mut sources = routing_sources(model, target);
        sources.extend(fallback_sources.get(&target).into_iter().flatten());
        sources
    });
    upstream
}

/// The exchanges and queues of `model` at which a difference lies.
fn changed_targets(differences: &Differences, model: &Model) -> Vec<Target> {
    let exchanges = differences
        .with_changed_bindings
        .iter()
        .chain(&differences.with_changed_alternate)
        .filter_map(|name| model.exchange(name))
        .map(Target::Exchange);
    let queues = differences
        .changed_queues
        .iter()
        .filter_map(|name| model.queue(name))
        .map(Target::Queue);
    let mut targets: Vec<_> = exchanges.chain(queues).collect();
    // The default exchange reaches every queue, so it changes with any of them.
    if !differences.changed_queues.is_empty() {
        targets.push(Target::Exchange(DEFAULT_EXCHANGE));
    }
    targets
}

/// For each exchange, those of which it is the alternate.
fn alternate_sources(model: &Model) -> HashMap<Target, Vec<Target>> {
    let mut sources = HashMap::<Target, Vec<Target>>::new();
    for exchange in 0..model.exchanges.len() {
        for alternate in model.alternate_targets(exchange) {
            let of_alternate = sources.entry(alternate).or_default();
            of_alternate.push(Target::Exchange(exchange));
        }
    }
    sources
}

/// The queue that a route names through the default exchange, or else the route's exchange.
fn dead_letter_target(model: &Model, route: DeadLetter) -> Option<Target> {
    if route.exchange.is_empty()
        && let Some(queue) = route.key.and_then(|key| model.queue(key))
    {
        return Some(Target::Queue(queue));
    }
    model.exchange(route.exchange).map(Target::Exchange)
}

/// The exchanges that are bound to `target`, and for a queue the default exchange too.
fn routing_sources(model: &Model, target: Target) -> Vec<Target> {
    let incoming = match target {
        Target::Exchange(exchange) => &model.exchanges[exchange].incoming,
        Target::Queue(queue) => &model.queues[queue].incoming,
    };
    let mut sources: Vec<_> = incoming
        .iter()
        .map(|&binding| Target::Exchange(model.bindings[binding].from))
        .collect();
    if target.queue().is_some() {
        sources.push(Target::Exchange(DEFAULT_EXCHANGE));
    }
    sources
}
