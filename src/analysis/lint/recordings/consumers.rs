//! Consumed queues that recorded messages miss, and queues that get them and are not consumed.

use super::{
    RecordingProblem, Routed,
    nearest::{self, Candidates},
};
use crate::{
    analysis::lint::{
        Finding, Problem,
        links::Linked,
        naming,
        roles::{Roles, behind},
    },
    model::{
        BindingId, ExchangeId, Model, QueueId, Target, pattern,
        route::Via,
        search::{Search, Shape, Start},
    },
};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

/// The recorded messages that pass each exchange as they are published.
type ByExchange<'a, 'p> = HashMap<ExchangeId, Vec<&'a Routed<'p>>>;

pub fn check(
    model: &Model,
    roles: &Roles,
    linked: &Linked,
    messages: &[Routed],
    findings: &mut Vec<Finding>,
) {
    let consumed = model.topology.recorded.consumed.iter();
    let mut consumed: BTreeSet<_> = consumed
        .filter_map(|consumed| model.queue(&consumed.queue))
        .collect();
    check_starved(model, roles, linked, &consumed, messages, findings);
    consumed.extend(&linked.emptied);
    check_unconsumed(model, roles, &consumed, messages, findings);
}

fn check_starved(
    model: &Model,
    roles: &Roles,
    linked: &Linked,
    consumed: &BTreeSet<QueueId>,
    messages: &[Routed],
    findings: &mut Vec<Finding>,
) {
    let mut by_exchange = ByExchange::new();
    let mut fed = HashSet::new();
    for message in messages {
        let route = &message.route;
        for &exchange in &route.certain.exchanges {
            by_exchange.entry(exchange).or_default().push(message);
        }
        fed.extend(route.possible.bindings.iter().copied());
        fed.extend(route.later.bindings.iter().copied());
    }
    fed.extend(fed_by_unrecorded_dead_letters(model, roles, &by_exchange));
    let alternates = (0..model.exchanges.len()).flat_map(|id| model.alternate_targets(id));
    // A link that brings no recorded message may bring any.
    let carried = messages.iter().filter(|message| message.link.is_some());
    let entered = carried.filter_map(|message| model.exchange(&message.publish.exchange));
    let entered: HashSet<_> = entered.map(Target::Exchange).collect();
    let fed_by_links = linked.fed.difference(&entered).copied();
    let exempt = behind(model, alternates.chain(fed_by_links));

    let mut sorted = HashMap::new();
    for &queue in consumed {
        for &id in &model.queues[queue].incoming {
            let edge = &model.bindings[id];
            if fed.contains(&id) || exempt.contains(&Target::Exchange(edge.from)) {
                continue;
            }
            let binding = edge.declared;
            let Some(sent) = by_exchange.get(&edge.from) else {
                continue;
            };
            let candidates = sorted.entry(edge.from).or_insert_with(|| {
                Candidates::new(sent.iter().map(|&message| (message.text(), message)))
            });
            let wanted = nearest::text(&binding.routing_key, &binding.arguments);
            if let Some((_, message)) = candidates.near(&wanted).min_by_key(|(edits, _)| *edits) {
                let problem = Problem::Recording(RecordingProblem::Starved {
                    binding: binding.key(),
                    nearest: message.sent(),
                });
                let finding = Finding::of_node(model, Target::Queue(queue), problem);
                findings.push(finding.at(&binding.location));
            }
        }
    }
}

/// The bindings that dead letters can take which do not come from recorded messages: those with a
/// dead-letter key, and those that unrecorded publishers sent.
///
/// A retry that keeps its key does not count, since it matches a binding only if the message did.
fn fed_by_unrecorded_dead_letters(
    model: &Model,
    roles: &Roles,
    recorded: &ByExchange,
) -> HashSet<BindingId> {
    let search = Search::new(&[model]);
    let mut departures = HashSet::new();
    for (queue, node) in model.queues.iter().enumerate() {
        for (route, _) in model.dead_letters(queue) {
            let Some(exchange) = model.exchange(route.exchange) else {
                continue;
            };
            if let Some(key) = route.key {
                departures.insert((exchange, pattern::literal(key)));
                continue;
            }
            departures.insert((exchange, pattern::literal(node.name)));
            for &id in &node.incoming {
                let source = model.bindings[id].from;
                let is_fallback = roles.fallback_targets.contains(&Target::Exchange(source));
                if !is_fallback && !recorded.contains_key(&source) {
                    departures.insert((exchange, model.pattern(id)));
                }
            }
        }
    }
    let mut fed = HashSet::new();
    for (exchange, key) in departures {
        let shape = Shape {
            key,
            ..Shape::everything()
        };
        for path in model.paths(&search, Start::publish(exchange), &shape, |_| true) {
            if let Some(Via::Binding(binding)) = path.edges.last().map(|edge| edge.via) {
                fed.insert(binding);
            }
        }
    }
    fed
}

fn check_unconsumed(
    model: &Model,
    roles: &Roles,
    consumed: &BTreeSet<QueueId>,
    messages: &[Routed],
    findings: &mut Vec<Finding>,
) {
    let mut first_messages = BTreeMap::new();
    for message in messages {
        let route = &message.route;
        // Behind a hash or random exchange, each queue gets its share.
        let reached = if route.unknowns.is_empty() {
            &route.possible
        } else {
            &route.certain
        };
        for &queue in &reached.queues {
            first_messages.entry(queue).or_insert(message);
        }
    }
    let catch_queues: HashSet<_> = model.catch_queues().into_iter().collect();
    for (queue, message) in first_messages {
        let keeps_failures = roles.final_queues.contains(&queue)
            || (message.route.alternate.is_some()
                && catch_queues.contains(model.queues[queue].name))
            || naming::suggests_failures(model.queues[queue].name);
        if !consumed.contains(&queue) && !keeps_failures && needs_a_consumer(model, queue) {
            let sent = message.sent();
            let problem = Problem::Recording(RecordingProblem::Unconsumed { sent });
            findings.push(Finding::of_node(model, Target::Queue(queue), problem));
        }
    }
}

/// A stream is read over a protocol that no recording sees, and keeps its messages anyway. A wait
/// queue passes its messages on by itself. Where those bring their own expiry, only its name tells.
fn needs_a_consumer(model: &Model, queue: QueueId) -> bool {
    let is_named_for_waiting = naming::suggests_waiting(model.queues[queue].name);
    model.settings(queue).options().all(|settings| {
        let passes_on = settings.ttl.is_some() || !settings.on_arrival().keeps();
        let waits = settings.dead_letter.is_some() && (passes_on || is_named_for_waiting);
        !settings.is_stream && !waits
    })
}
