//! Queues and exchanges that the broker deletes while messages still depend on them.

use super::{Code, Finding, Problem, policies::PolicyName};
use crate::{
    model::{ExchangeId, Model, QueueId, Target, graph::add_reachable, settings::Settings},
    rabbitmq::{names, settings::PolicyKind},
    topology::Policy,
};
use serde_json::Value;
use std::collections::{BTreeSet, HashSet};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum LifetimeProblem {
    /// The queue is not durable.
    TransientQueue,
    /// The queue is durable, and yet is deleted when its last consumer leaves.
    AutoDeleteQueue,
    /// The queue is deleted once it has gone unused for a time.
    Expires(Expiry),
    /// The same, for a queue whose messages wait out a shorter TTL and are then dead-lettered.
    ExpiresWhileMessagesWait(Expiry),
    /// The queue is deleted before a message can reach its TTL and be dead-lettered.
    ExpiresBeforeTtl { expiry: Expiry, ttl: i64 },
    /// The exchange is not durable, and these of its destinations are or lead to durable queues.
    TransientExchange { destinations: Vec<String> },
}

/// The `expires` that is in force on a queue.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Expiry {
    pub milliseconds: i64,
    /// The policy that sets it. `None` if an argument does.
    pub policy: Option<PolicyName>,
}

impl LifetimeProblem {
    pub(super) fn code(&self) -> Code {
        match self {
            Self::TransientQueue => Code::TransientQueue,
            Self::AutoDeleteQueue => Code::AutoDeleteQueue,
            Self::Expires(_) | Self::ExpiresWhileMessagesWait(_) => Code::QueueExpires,
            Self::ExpiresBeforeTtl { .. } => Code::ExpiresBeforeTtl,
            Self::TransientExchange { .. } => Code::TransientExchange,
        }
    }
}

pub(super) fn check_queue(model: &Model, queue: QueueId, findings: &mut Vec<Finding>) {
    let declared = model.queues[queue].declared;
    let finding =
        |problem| Finding::of_node(model, Target::Queue(queue), Problem::Lifetime(problem));
    if !declared.durable {
        findings.push(finding(LifetimeProblem::TransientQueue));
    }
    if names::is_plugin_queue(&declared.name) {
        return;
    }
    if declared.durable && declared.auto_delete {
        findings.push(finding(LifetimeProblem::AutoDeleteQueue));
    }
    findings.extend(expiry_finding(model, queue));
}

/// Where policies tie, a finding must hold whichever of them wins.
fn expiry_finding(model: &Model, queue: QueueId) -> Option<Finding> {
    let resolved = model.settings(queue);
    if resolved
        .options()
        .any(|settings| settings.expires.is_none())
    {
        return None;
    }
    let milliseconds = resolved.first().expires?;
    let source = policy_that_expires(model, queue, milliseconds);
    let expiry = Expiry {
        milliseconds,
        policy: source.map(|(kind, policy)| PolicyName::new(kind, policy)),
    };
    let waits = |settings: &Settings| settings.ttl.is_some() && settings.dead_letter.is_some();
    let messages_wait = resolved.options().all(waits);
    let problem = if messages_wait && resolved.options().all(Settings::expires_before_ttl) {
        let ttl = resolved.first().ttl?;
        LifetimeProblem::ExpiresBeforeTtl { expiry, ttl }
    } else if messages_wait {
        LifetimeProblem::ExpiresWhileMessagesWait(expiry)
    } else if model.queues[queue].declared.durable {
        LifetimeProblem::Expires(expiry)
    } else {
        // A transient queue that expires is meant to be temporary, as one for replies is.
        return None;
    };
    let finding = Finding::of_node(model, Target::Queue(queue), Problem::Lifetime(problem));
    Some(match source {
        Some((_, policy)) => finding.at(&policy.location),
        None => finding,
    })
}

/// The policy that gives the queue this `expires`, unless its own argument does.
fn policy_that_expires<'t>(
    model: &Model<'t>,
    queue: QueueId,
    milliseconds: i64,
) -> Option<(PolicyKind, &'t Policy)> {
    let is_in_force = |value: Option<&Value>| value.and_then(Value::as_i64) == Some(milliseconds);
    if is_in_force(model.queues[queue].declared.arguments.get("x-expires")) {
        return None;
    }
    let resolved = model.settings(queue);
    let selections = [
        (PolicyKind::Regular, &resolved.selection),
        (PolicyKind::Operator, &resolved.operator),
    ];
    selections.into_iter().find_map(|(kind, selection)| {
        let policy = *selection.winners.first()?;
        is_in_force(policy.definition.get("expires")).then_some((kind, policy))
    })
}

/// A restart takes a transient exchange's bindings with it. A publisher that declares the exchange
/// again is then confirmed, and the durable queues get nothing.
pub(super) fn check_exchanges(model: &Model, findings: &mut Vec<Finding>) {
    let is_transient = |&exchange: &ExchangeId| {
        let declared = model.exchanges[exchange].declared;
        declared.is_some_and(|declared| !declared.durable)
    };
    let transient: Vec<_> = (0..model.exchanges.len()).filter(is_transient).collect();
    if transient.is_empty() {
        return;
    }
    let lasting = lasting_queues_and_their_sources(model);
    for exchange in transient {
        let destinations: BTreeSet<_> = model.exchanges[exchange]
            .outgoing
            .iter()
            .map(|&binding| model.bindings[binding].to)
            .filter(|destination| lasting.contains(destination))
            .map(|destination| model.name(destination).to_owned())
            .collect();
        if !destinations.is_empty() {
            let problem = Problem::Lifetime(LifetimeProblem::TransientExchange {
                destinations: destinations.into_iter().collect(),
            });
            findings.push(Finding::of_node(model, Target::Exchange(exchange), problem));
        }
    }
}

/// The queues that are durable and not auto-delete, and every exchange whose bindings lead to one.
fn lasting_queues_and_their_sources(model: &Model) -> HashSet<Target> {
    let lasting_queues = (0..model.queues.len()).filter(|&queue| {
        let declared = model.queues[queue].declared;
        declared.durable && !declared.auto_delete
    });
    let sources = |target| {
        let incoming = match target {
            Target::Exchange(exchange) => &model.exchanges[exchange].incoming,
            Target::Queue(queue) => &model.queues[queue].incoming,
        };
        incoming
            .iter()
            .map(|&binding| Target::Exchange(model.bindings[binding].from))
            .collect()
    };
    let mut reached = HashSet::new();
    add_reachable(&mut reached, lasting_queues.map(Target::Queue), sources);
    reached
}
