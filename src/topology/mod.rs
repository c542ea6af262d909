//! What routes messages in a vhost: exchanges, queues, bindings and policies.
//!
//! Users, permissions, shovels and federation upstreams have no place in these types, so nothing
//! built from them can carry a password to a broker or into evidence.

pub mod counters;
mod definitions;
mod deviation;
mod export;
mod formats;
mod key;
mod object;
mod priority;
#[cfg(test)]
mod tests;

pub use definitions::Definitions;
pub use deviation::{Deviation, DeviationKind, Form, TextDeviation, TextDeviationKind};
pub use formats::definitions::{MAX_BYTES, parse};
pub use key::{BindingKey, ObjectKey};
pub use object::{Binding, Destination, Exchange, Object, Policy, Queue};
pub use priority::Priority;

use crate::{rabbitmq::QueueType, source::Location};
use serde_json::{Value, json};
use std::{
    cell::LazyCell,
    collections::{BTreeMap, HashSet},
};

/// Arguments, headers or a policy's definition. `1`, `1.0` and `"1"` stay distinct.
pub type Table = serde_json::Map<String, Value>;

/// Values for `${NAME}` placeholders.
pub type Vars = BTreeMap<String, String>;

/// A variable whose name holds one of these is taken to be a secret.
const SECRET_WORDS: [&str; 6] = ["pass", "pwd", "secret", "token", "hash", "cred"];

/// Whether `text` has a word by which people name a password or a token.
pub fn suggests_secret(text: &str) -> bool {
    let text = text.to_lowercase();
    SECRET_WORDS.iter().any(|word| text.contains(word))
}

/// The objects of one vhost.
#[derive(Clone, Debug, Default)]
pub struct Topology {
    /// The file or address, as it is shown to people.
    pub source: String,
    /// `None` for a single-vhost export, which names none.
    pub vhost: Option<String>,
    pub default_queue_type: Option<String>,
    pub exchanges: Vec<Exchange>,
    pub queues: Vec<Queue>,
    pub bindings: Vec<Binding>,
    /// The bindings of direct and topic exchanges that have no routing key. They match no message,
    /// and so are no part of a model or a clone.
    pub keyless_bindings: Vec<Binding>,
    pub policies: Vec<Policy>,
    pub operator_policies: Vec<Policy>,
    pub deviations: Vec<Deviation>,
    /// Whether the file has the form of `rabbitmqctl export_definitions`, which leaves out internal
    /// exchanges and keeps their bindings.
    pub omits_internal_exchanges: bool,
}

impl Topology {
    /// Whether it has nothing that a new vhost lacks.
    pub fn is_empty(&self) -> bool {
        self.objects()
            .all(|object| matches!(object, Object::Exchange(exchange) if exchange.is_predeclared()))
    }

    /// The source as a whole, for what stands on no line of it.
    pub fn location(&self) -> Location {
        Location::of_file(&self.source)
    }

    /// Every object, in an order in which they can be created.
    pub fn objects(&self) -> impl Iterator<Item = Object<'_>> {
        let exchanges = self.exchanges.iter().map(Object::Exchange);
        exchanges
            .chain(self.policies.iter().map(Object::Policy))
            .chain(self.operator_policies.iter().map(Object::OperatorPolicy))
            .chain(self.queues.iter().map(Object::Queue))
            .chain(self.bindings.iter().map(Object::Binding))
    }

    /// The number of objects.
    pub fn size(&self) -> usize {
        self.objects().count()
    }

    /// Every policy, operator policies last.
    pub fn all_policies(&self) -> impl Iterator<Item = &Policy> {
        self.policies.iter().chain(&self.operator_policies)
    }

    /// The name of the type that `queue` gets in this vhost. A transient or auto-delete queue takes
    /// the vhost's default only if it asks for that, with the type `undefined`.
    pub fn queue_type<'a>(&'a self, queue: &'a Queue) -> &'a str {
        let default = self.default_queue_type.as_deref().unwrap_or("classic");
        match queue.arguments.get("x-queue-type").and_then(Value::as_str) {
            Some("undefined") => default,
            Some(stated) => stated,
            None if queue.durable && !queue.auto_delete => default,
            None => "classic",
        }
    }

    /// `queue` with its type stated. One that it gets from the vhost has the name that the
    /// management API gives it.
    pub fn typed(&self, queue: &Queue) -> Queue {
        let mut typed = queue.clone();
        let stated = queue.arguments.get("x-queue-type");
        if stated.is_none_or(|stated| stated == "undefined") {
            let written = self.queue_type(queue);
            let type_name =
                QueueType::named(written).map_or_else(|| json!(written), |known| json!(known));
            typed.arguments.insert("x-queue-type".into(), type_name);
        }
        typed
    }

    /// The objects that `other` lacks, or has with other settings.
    pub fn not_in<'a>(&'a self, other: &Topology) -> Vec<Object<'a>> {
        let theirs: HashSet<_> = other
            .objects()
            .map(|object| other.declaration(object))
            .collect();
        self.objects()
            .filter(|object| !theirs.contains(&self.declaration(*object)))
            .collect()
    }

    /// The object's kind and all its fields, in a form that is equal for a file and for what a broker
    /// made of it.
    fn declaration(&self, object: Object) -> String {
        let json = match object {
            Object::Exchange(exchange) => serde_json::to_string(&("exchange", exchange)),
            Object::Policy(policy) => serde_json::to_string(&("policy", policy)),
            Object::OperatorPolicy(policy) => serde_json::to_string(&("operator", policy)),
            Object::Queue(queue) => serde_json::to_string(&("queue", self.typed(queue))),
            Object::Binding(binding) => serde_json::to_string(&("binding", binding)),
        };
        // The management API cannot tell an empty table from an empty list.
        json.unwrap_or_default().replace(":{}", ":[]")
    }

    /// Those of `vars` that may be written down: the ones that fill this topology, unless their name
    /// suggests a secret.
    pub fn public(&self, vars: impl IntoIterator<Item = (String, String)>) -> Vars {
        let text =
            LazyCell::new(|| serde_json::to_string(&(self, &self.vhost)).unwrap_or_default());
        vars.into_iter()
            .filter(|(name, value)| !suggests_secret(name) && text.contains(value))
            .collect()
    }

    /// Gives every object this location. It is for a source that has no lines.
    pub fn place_all_at(&mut self, location: &Location) {
        for exchange in &mut self.exchanges {
            exchange.location = location.clone();
        }
        for queue in &mut self.queues {
            queue.location = location.clone();
        }
        for binding in &mut self.bindings {
            binding.location = location.clone();
        }
        for policy in self.policies.iter_mut().chain(&mut self.operator_policies) {
            policy.location = location.clone();
        }
    }

    /// The location of the first object that has `text` in a name or a setting.
    fn find_text(&self, text: &str) -> Option<Location> {
        fn holds(object: &impl serde::Serialize, text: &str) -> bool {
            serde_json::to_string(object).is_ok_and(|json| json.contains(text))
        }
        let exchanges = self
            .exchanges
            .iter()
            .filter(|exchange| holds(exchange, text));
        let queues = self.queues.iter().filter(|queue| holds(queue, text));
        let bindings = self.bindings.iter().filter(|binding| holds(binding, text));
        let policies = self.all_policies().filter(|policy| holds(policy, text));
        let mut found = exchanges
            .map(Object::Exchange)
            .chain(queues.map(Object::Queue))
            .chain(bindings.map(Object::Binding))
            .chain(policies.map(Object::Policy));
        match found.next() {
            Some(object) => Some(object.location().clone()),
            None if self.default_queue_type.as_ref()?.contains(text) => Some(self.location()),
            None => None,
        }
    }

    /// Moves the objects of `other` into this topology.
    fn append(&mut self, mut other: Topology) {
        self.exchanges.append(&mut other.exchanges);
        self.queues.append(&mut other.queues);
        self.bindings.append(&mut other.bindings);
        self.keyless_bindings.append(&mut other.keyless_bindings);
        self.policies.append(&mut other.policies);
        self.operator_policies.append(&mut other.operator_policies);
        self.deviations.append(&mut other.deviations);
    }
}
