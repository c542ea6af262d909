//! What the exchanges and queues of a vhost are for, worked out once for all checks.

use super::naming;
use crate::model::{ExchangeId, Model, QueueId, Target, graph::add_reachable};
use std::collections::HashSet;

pub struct Roles {
    /// Where alternate exchanges and dead-letter routes lead.
    pub fallback_targets: HashSet<Target>,
    pub dead_letter_exchanges: HashSet<ExchangeId>,
    /// The queues in which dead letters or unroutable messages come to rest.
    pub final_queues: HashSet<QueueId>,
}

impl Roles {
    pub fn of(model: &Model) -> Roles {
        let fallback_targets = model.fallback_targets().into_iter().collect();
        let dead_letter_exchanges = (0..model.queues.len())
            .flat_map(|queue| model.dead_letters(queue))
            .filter_map(|(route, _)| model.exchange(route.exchange))
            .collect();
        Roles {
            final_queues: final_queues(model, &fallback_targets),
            fallback_targets,
            dead_letter_exchanges,
        }
    }
}

/// A queue that only a wait queue feeds may well have consumers, so there the name must say that it
/// is for failures. The same goes for a queue on an exchange that publishers use too.
fn final_queues(model: &Model, fallback_targets: &HashSet<Target>) -> HashSet<QueueId> {
    if fallback_targets.is_empty() {
        return HashSet::new();
    }
    let catch_queues: HashSet<_> = model.catch_queues().into_iter().collect();
    let behind_failures = behind(model, targets_of_failures(model));
    behind(model, fallback_targets.iter().copied())
        .into_iter()
        .filter_map(Target::queue)
        .filter(|&queue| {
            let name = model.queues[queue].name;
            let gets_only_failures =
                catch_queues.contains(name) && behind_failures.contains(&Target::Queue(queue));
            (gets_only_failures || naming::suggests_failures(name))
                && !naming::suggests_waiting(name)
                && model.dead_letters(queue).is_empty()
        })
        .collect()
}

/// Where alternate exchanges lead, and the dead-letter routes of queues without a TTL.
fn targets_of_failures(model: &Model) -> Vec<Target> {
    let mut targets: Vec<_> = (0..model.exchanges.len())
        .flat_map(|exchange| model.alternate_targets(exchange))
        .collect();
    for (route, settings) in (0..model.queues.len()).flat_map(|queue| model.dead_letters(queue)) {
        if settings.ttl.is_none() {
            targets.extend(match route.exchange {
                "" => route
                    .key
                    .and_then(|key| model.queue(key))
                    .map(Target::Queue),
                name => model.exchange(name).map(Target::Exchange),
            });
        }
    }
    targets
}

/// `from`, and all that bindings and alternate exchanges lead to from there.
pub fn behind(model: &Model, from: impl IntoIterator<Item = Target>) -> HashSet<Target> {
    let mut reached = HashSet::new();
    add_reachable(&mut reached, from, |target| match target {
        Target::Exchange(exchange) => model.successors(exchange).collect(),
        Target::Queue(_) => Vec::new(),
    });
    reached
}
