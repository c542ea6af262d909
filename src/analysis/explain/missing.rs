//! Why a message did not reach a queue that a case expects.

use super::{
    BindingCondition, LinkMet, NearMiss, NoRoom, Refusal, StepEffect, UnknownName, blame::Blame,
    near_miss,
};
use crate::{
    analysis::departure::DepartureRule,
    model::{
        BindingId, DEFAULT_EXCHANGE, ExchangeId, Model, QueueId,
        journey::{Hop, Leg},
        links::{CrossingResult, Unlinked},
    },
    rabbitmq::Action,
    topology::QueueName,
};
use std::collections::HashSet;

/// How many bindings are looked at on the way back from one queue.
const MAX_BINDINGS_TRIED: usize = 300;

#[derive(Clone, Debug)]
pub enum MissingCause {
    PublishRefused(Refusal),
    /// The step, which acts on `queue`, gives no exchange a message to route.
    StepSendsNothing {
        queue: QueueName,
        effect: StepEffect,
    },
    NoSuchQueue(UnknownName),
    /// The model delivers a copy that the broker did not.
    PredictedButAbsent,
    /// The message returns to a queue that it has left, and was not rejected in between.
    DeadLetterCycle,
    /// The message arrives, and cannot stay.
    NotKept(NoRoom),
    NotRouted,
    NoSuchDeadLetterExchange(UnknownName),
    /// The message goes to the default exchange with this key, which is not the queue's name.
    KeyNamesAnotherQueue {
        key: String,
    },
    /// A binding on the way to the queue does not match. This is the one that comes nearest.
    BindingDoesNotMatch(Box<NearMiss>),
    /// The queue lies behind the alternate of `exchange`, and a binding of `exchange` matches.
    AlternateNotUsed {
        exchange: String,
        condition: BindingCondition,
    },
    /// The queue is bound to `source`, and the message does not get there from `start`.
    SourceNotReached {
        source: String,
        start: String,
    },
    NoBinding,

    // These arise only where links run.
    NoSuchVhost,
    NoLinkLeadsThere,
    /// The queue's vhost seems to ask for a link, and has none.
    Unlinked(Box<Unlinked>),
    /// The message reaches the queue, which is the source of this link.
    TakenByLink(Box<LinkMet>),
    /// A link on the way to the queue does not pass the message on.
    LinkStops {
        link: Box<LinkMet>,
        result: Box<CrossingResult>,
    },
    /// The message does not come to a link that leads to the queue. `source` is the link's queue,
    /// unless it has one of its own.
    LinkNotReached {
        link: Box<LinkMet>,
        source: Option<String>,
        cause: Box<MissingCause>,
    },
    /// A link publishes the message in the queue's vhost, and there it misses the queue.
    BeyondLink {
        link: Box<LinkMet>,
        exchange: String,
        key: String,
        cause: Box<MissingCause>,
    },
}

/// What lies between a queue and the exchanges that a message visited.
#[derive(Default)]
struct WaysIn {
    /// The bindings that lead from a visited exchange towards the queue. None of them matched.
    unmatched: Vec<BindingId>,
    /// The exchanges that lead to the queue and were not visited.
    unvisited: HashSet<ExchangeId>,
}

pub fn no_such_queue(model: &Model, name: &str) -> (MissingCause, Blame) {
    let cause = MissingCause::NoSuchQueue(UnknownName::of_queue(model, name));
    (cause, Blame::queue_name(name))
}

/// Why `hop`, which stays within one vhost, leaves no copy in `queue`.
pub fn why_missing(model: &Model, hop: &Hop, queue: QueueId) -> (MissingCause, Blame) {
    if let Some(cause) = why_absent_though_reached(model, hop, queue) {
        return (cause, Blame::queue(model, queue));
    }
    match hop.legs.last() {
        Some(leg) => why_not_reached(model, leg, queue),
        None => (MissingCause::NotRouted, Blame::queue(model, queue)),
    }
}

/// `None` if no leg of `hop` reaches the queue.
fn why_absent_though_reached(model: &Model, hop: &Hop, queue: QueueId) -> Option<MissingCause> {
    if hop.copies.iter().any(|(holder, _)| *holder == queue) {
        return Some(MissingCause::PredictedButAbsent);
    }
    let reaches_queue = |leg: &&Leg| leg.route.queues.binary_search(&queue).is_ok();
    let leg = hop.legs.iter().find(reaches_queue)?;
    if leg.closes_a_cycle(queue) {
        return Some(MissingCause::DeadLetterCycle);
    }
    let dropped = model.on_arrival_of(queue, &leg.envelope).ok()?.drops;
    let action = dropped.map_or(Action::Overflow, |dropped| dropped.action);
    Some(MissingCause::NotKept(NoRoom::of(
        model,
        queue,
        &leg.envelope,
        action,
    )))
}

fn why_not_reached(model: &Model, leg: &Leg, queue: QueueId) -> (MissingCause, Blame) {
    let envelope = &leg.envelope;
    match leg.route.exchanges.first() {
        None => {
            let unknown = UnknownName::of_exchange(model, envelope.exchange);
            let cause = MissingCause::NoSuchDeadLetterExchange(unknown);
            (cause, blame_for_sending(model, leg))
        }
        Some(&DEFAULT_EXCHANGE) => {
            let key = envelope.routing_key().to_owned();
            let cause = MissingCause::KeyNamesAnotherQueue { key };
            (cause, blame_for_sending(model, leg))
        }
        Some(_) => why_no_binding_delivers(model, leg, queue),
    }
}

/// The queue or policy whose dead-letter route chose the exchange and key of `leg`. For a publish,
/// the publisher chose them, and nothing in the topology is to blame.
fn blame_for_sending(model: &Model, leg: &Leg) -> Blame {
    let Some((queue, action)) = leg.source else {
        return Blame::default();
    };
    let rule = DepartureRule::of(model, queue, action);
    Blame::departure(model, model.queues[queue].name, &rule)
}

fn why_no_binding_delivers(model: &Model, leg: &Leg, queue: QueueId) -> (MissingCause, Blame) {
    let ways_in = WaysIn::of(model, leg, queue);

    if let Some(miss) = near_miss::nearest(model, &ways_in.unmatched, &leg.envelope, 1).pop() {
        let blame = miss.blame();
        return (MissingCause::BindingDoesNotMatch(miss.into()), blame);
    }
    if let Some(binding) = binding_that_preempts_an_alternate(model, leg, &ways_in.unvisited) {
        let cause = MissingCause::AlternateNotUsed {
            exchange: model.bindings[binding].declared.source.clone(),
            condition: BindingCondition::of(model, binding),
        };
        return (cause, Blame::binding(model, binding));
    }
    let Some(&binding) = model.queues[queue].incoming.first() else {
        return (MissingCause::NoBinding, Blame::queue(model, queue));
    };
    let cause = MissingCause::SourceNotReached {
        source: model.bindings[binding].declared.source.clone(),
        start: leg.envelope.exchange.to_owned(),
    };
    (cause, Blame::binding(model, binding))
}

/// A binding that matches on an exchange whose alternate is one of `wanted`.
fn binding_that_preempts_an_alternate(
    model: &Model,
    leg: &Leg,
    wanted: &HashSet<ExchangeId>,
) -> Option<BindingId> {
    leg.route.exchanges.iter().find_map(|&exchange| {
        let alternate = model.alternate(exchange).ok().flatten()?;
        if !wanted.contains(&model.exchange(alternate.exchange)?) {
            return None;
        }
        let matching = model.matching(exchange, &leg.envelope.keys, &leg.envelope.headers);
        matching.first().copied()
    })
}

impl WaysIn {
    /// Walks back from `queue` along bindings, breadth first, as far as the exchanges of `leg`.
    fn of(model: &Model, leg: &Leg, queue: QueueId) -> WaysIn {
        let visited: HashSet<_> = leg.route.exchanges.iter().copied().collect();
        let mut ways_in = WaysIn::default();
        let mut bindings: Vec<BindingId> = Vec::new();
        bindings.extend(model.queues[queue].incoming.iter().take(MAX_BINDINGS_TRIED));
        for position in 0..MAX_BINDINGS_TRIED {
            let Some(&binding) = bindings.get(position) else {
                break;
            };
            let source = model.bindings[binding].from;
            if visited.contains(&source) {
                ways_in.unmatched.push(binding);
            } else if ways_in.unvisited.insert(source) {
                let incoming = &model.exchanges[source].incoming;
                bindings.extend(incoming.iter().take(MAX_BINDINGS_TRIED));
            }
        }
        ways_in
    }
}
