//! A topology as a list of objects, for comparing a file with what a broker made of it.

use super::{Binding, Exchange, ObjectKey, Policy, Queue, Topology};
use crate::{
    rabbitmq::{QueueType, settings::PolicyKind},
    source::Location,
};
use serde_json::json;
use std::{collections::HashSet, fmt};

#[derive(Clone, Copy, Debug)]
pub enum Object<'a> {
    Exchange(&'a Exchange),
    Policy(&'a Policy),
    OperatorPolicy(&'a Policy),
    Queue(&'a Queue),
    Binding(&'a Binding),
}

impl<'a> Object<'a> {
    pub fn key(&self) -> ObjectKey {
        match self {
            Object::Exchange(exchange) => ObjectKey::Exchange(exchange.name.clone()),
            Object::Policy(policy) => ObjectKey::Policy(PolicyKind::Regular, policy.name.clone()),
            Object::OperatorPolicy(policy) => {
                ObjectKey::Policy(PolicyKind::Operator, policy.name.clone())
            }
            Object::Queue(queue) => ObjectKey::Queue(queue.name.clone()),
            Object::Binding(binding) => ObjectKey::Binding(binding.key()),
        }
    }

    pub fn location(&self) -> &'a Location {
        match self {
            Object::Exchange(exchange) => &exchange.location,
            Object::Policy(policy) | Object::OperatorPolicy(policy) => &policy.location,
            Object::Queue(queue) => &queue.location,
            Object::Binding(binding) => &binding.location,
        }
    }

    /// TRANSITIONAL: use `location`.
    pub fn line(&self) -> usize {
        match self {
            Object::Exchange(exchange) => exchange.line,
            Object::Policy(policy) | Object::OperatorPolicy(policy) => policy.line,
            Object::Queue(queue) => queue.line,
            Object::Binding(binding) => binding.line,
        }
    }
}

impl Topology {
    /// In the order in which they can be created.
    pub fn objects(&self) -> impl Iterator<Item = Object<'_>> {
        (self.exchanges.iter().map(Object::Exchange))
            .chain(self.policies.iter().map(Object::Policy))
            .chain(self.operator_policies.iter().map(Object::OperatorPolicy))
            .chain(self.queues.iter().map(Object::Queue))
            .chain(self.bindings.iter().map(Object::Binding))
    }

    pub fn size(&self) -> usize {
        self.objects().count()
    }

    /// `queue` with its type stated.
    pub fn typed(&self, queue: &Queue) -> Queue {
        let written = self.queue_type(queue);
        let kind = QueueType::named(written).map_or_else(|| json!(written), |kind| json!(kind));
        let mut typed = queue.clone();
        typed.arguments.insert("x-queue-type".into(), kind);
        typed
    }

    /// The objects that `other` lacks, or has with other settings.
    pub fn not_in<'a>(&'a self, other: &Topology) -> Vec<Object<'a>> {
        let theirs: HashSet<_> = other
            .objects()
            .map(|object| other.identity(&object))
            .collect();
        self.objects()
            .filter(|object| !theirs.contains(&self.identity(object)))
            .collect()
    }

    fn identity(&self, object: &Object) -> String {
        let text = match object {
            Object::Exchange(exchange) => serde_json::to_string(&("exchange", exchange)),
            Object::Policy(policy) => serde_json::to_string(&("policy", policy)),
            Object::OperatorPolicy(policy) => serde_json::to_string(&("operator", policy)),
            Object::Queue(queue) => serde_json::to_string(&("queue", self.typed(queue))),
            Object::Binding(binding) => serde_json::to_string(&("binding", binding)),
        };
        // The API cannot tell an empty table from an empty list.
        text.unwrap_or_default().replace(":{}", ":[]")
    }
}

impl fmt::Display for Object<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Object::Exchange(exchange) => exchange.fmt(f),
            Object::Policy(policy) => policy.fmt(f),
            Object::OperatorPolicy(policy) => write!(f, "operator {policy}"),
            Object::Queue(queue) => queue.fmt(f),
            Object::Binding(binding) => binding.fmt(f),
        }
    }
}
