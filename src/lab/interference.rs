//! The ways in which somebody else can disturb the lab, and how its topology is checked for them.

use super::fixture;
use crate::{
    broker::witness,
    history::AttemptId,
    rabbitmq::settings::PolicyKind,
    topology::{Binding, BindingKey, Exchange, Object, ObjectKey, Queue, Topology},
};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

/// Something that the lab did not do, and that makes its results unreliable. `report.rs` has the
/// sentence for each.
#[derive(Clone, Debug, PartialEq)]
pub enum Interference {
    /// The vhost has this policy or operator policy.
    PolicySet(ObjectKey),
    /// The fixture's exchange or binding does not exist.
    Missing(ObjectKey),
    /// The fixture's exchange or queue exists with other settings.
    ChangedDeclaration {
        object: ObjectKey,
        found: Value,
    },
    ExtraBinding(BindingKey),
    /// The queue has this many consumers.
    Consumers(u32),
    /// The queue was not empty just after it had been declared.
    MessageAfterReset,
    /// The queue holds a message that is not the lab's.
    ForeignMessage {
        body_sha256: String,
    },
    /// The queue held the lab's message, but from no attempt since the last reset.
    StaleCopy,
    /// The message of this attempt was found for a second time.
    DoubledCopy(AttemptId),
    /// The queue held the message of an attempt that had failed or was never sent.
    CopyOfFailedAttempt {
        attempt: AttemptId,
        /// What the publisher saw.
        summary: String,
    },
    /// The message of this attempt had reached the queue, and no drain has found it.
    MessageGone(AttemptId),
}

/// JSON has the sentence, as the ledgers do.
impl Serialize for Interference {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// The form in which records store interference.
pub fn sentences(interference: &[Interference]) -> Vec<String> {
    interference.iter().map(ToString::to_string).collect()
}

/// Every way in which the lab's vhost differs from the fixture. A missing queue is not among them:
/// it shows over AMQP, and is a setup error.
pub fn in_topology(topology: &Topology) -> Vec<Interference> {
    let mut found = in_policies(topology);
    found.extend(in_exchange(topology));
    found.extend(in_queue(topology));
    found.extend(in_bindings(topology));
    found
}

fn in_policies(topology: &Topology) -> Vec<Interference> {
    let mut found = Vec::new();
    for policy in &topology.policies {
        let key = ObjectKey::Policy(PolicyKind::Regular, policy.name.clone());
        found.push(Interference::PolicySet(key));
    }
    for policy in &topology.operator_policies {
        let key = ObjectKey::Policy(PolicyKind::Operator, policy.name.clone());
        found.push(Interference::PolicySet(key));
    }
    found
}

fn in_exchange(topology: &Topology) -> Option<Interference> {
    let object = ObjectKey::Exchange(fixture::EXCHANGE.into());
    let mut exchanges = topology.exchanges.iter();
    match exchanges.find(|exchange| exchange.name == fixture::EXCHANGE) {
        None => Some(Interference::Missing(object)),
        Some(exchange) if is_exchange_as_declared(exchange) => None,
        Some(exchange) => Some(Interference::ChangedDeclaration {
            object,
            found: json!(exchange),
        }),
    }
}

fn is_exchange_as_declared(exchange: &Exchange) -> bool {
    exchange.kind == fixture::EXCHANGE_TYPE
        && exchange.durable
        && !exchange.auto_delete
        && !exchange.internal
        && exchange.arguments.is_empty()
}

fn in_queue(topology: &Topology) -> Option<Interference> {
    let queue = lab_queue(topology)?;
    if is_queue_as_declared(queue) {
        return None;
    }
    Some(Interference::ChangedDeclaration {
        object: ObjectKey::Queue(fixture::QUEUE.into()),
        found: json!(queue),
    })
}

pub fn lab_queue(topology: &Topology) -> Option<&Queue> {
    let mut queues = topology.queues.iter();
    queues.find(|queue| queue.name == fixture::QUEUE)
}

fn is_queue_as_declared(queue: &Queue) -> bool {
    let has_no_argument_but_its_type = queue
        .arguments
        .iter()
        .all(|(name, value)| name == "x-queue-type" && value == fixture::QUEUE_TYPE);
    queue.durable && !queue.auto_delete && has_no_argument_but_its_type
}

fn in_bindings(topology: &Topology) -> Vec<Interference> {
    let expected = fixture::binding();
    let present: Vec<BindingKey> = topology.bindings.iter().map(Binding::key).collect();
    let mut found = Vec::new();
    if !present.contains(&expected) {
        found.push(Interference::Missing(ObjectKey::Binding(expected.clone())));
    }
    for binding in present {
        if binding != expected {
            found.push(Interference::ExtraBinding(binding));
        }
    }
    found
}

/// An object that has nothing to do with the lab, and so would outlast a reset. It shows that the
/// vhost serves something else. A policy does not: the broker may set one in every vhost.
pub fn foreign_object(topology: &Topology) -> Option<ObjectKey> {
    let is_the_labs = |name: &str| name == fixture::EXCHANGE || name == fixture::QUEUE;
    let is_foreign = |object: &Object| match object {
        Object::Exchange(exchange) => exchange.name != fixture::EXCHANGE,
        Object::Queue(queue) => {
            queue.name != fixture::QUEUE && !queue.name.starts_with(witness::PREFIX)
        }
        Object::Binding(binding) => {
            !is_the_labs(&binding.source) && !is_the_labs(&binding.destination)
        }
        Object::Policy(_) | Object::OperatorPolicy(_) => false,
    };
    let foreign = topology.objects().find(is_foreign)?;
    Some(foreign.key())
}
