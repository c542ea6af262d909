//! What a vhost holds: exchanges, queues, bindings and policies, and beside them permissions, links
//! and what recordings saw.
//!
//! No type here has a place for a password, so nothing built from them can carry one to a broker or
//! into evidence. A topology serializes without its permissions and links.

mod access;
pub mod counters;
mod definitions;
mod deviation;
mod export;
mod export_broker;
pub mod formats;
mod key;
pub mod links;
mod merge;
mod network;
mod object;
mod priority;
mod queue_name;
pub mod recorded;
mod remark;
mod sources;
#[cfg(test)]
mod tests;

pub use access::{Permission, TopicPermission, User, Users};
pub use definitions::Definitions;
pub use deviation::{Deviation, DeviationKind, Form, TextDeviation, TextDeviationKind};
pub use export_broker::{BrokerExport, LeftOut};
pub use formats::definitions::{MAX_BYTES, parse};
pub use key::{BindingKey, ObjectKey};
pub use links::{LinkAddress, Links, Uri};
pub use merge::{Choices, Conflict, Declaration, Difference, merge};
pub use network::{Hosts, InNetwork, Network, OWN_BROKER, OtherBroker, Unresolved, VhostId};
pub use object::{Binding, DeclaredBy, Destination, Exchange, Object, Policy, Queue};
pub use priority::Priority;
pub use queue_name::{QueueGlob, QueueName, VhostName};
pub use recorded::{Need, Recorded};
pub use remark::{Consequence, Remark, RemarkKind};
pub use sources::{Given, Sources};

use crate::{rabbitmq::QueueType, source::Location};
use serde_json::{Value, json};
use std::{
    cell::LazyCell,
    collections::{BTreeMap, HashSet},
    sync::Arc,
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
    /// Where the vhost itself is declared, if a source does that.
    pub declared_at: Option<Location>,
    pub default_queue_type: Option<String>,
    pub exchanges: Vec<Exchange>,
    pub queues: Vec<Queue>,
    pub bindings: Vec<Binding>,
    /// The bindings of direct and topic exchanges that have no routing key. They match no message,
    /// and so are no part of a model or a clone.
    pub keyless_bindings: Vec<Binding>,
    pub policies: Vec<Policy>,
    pub operator_policies: Vec<Policy>,
    /// The users of the whole broker. A merge fills this in.
    pub users: Arc<Users>,
    pub permissions: Vec<Permission>,
    pub topic_permissions: Vec<TopicPermission>,
    pub links: Links,
    pub recorded: Recorded,
    pub needs: Vec<Need>,
    /// Whether the broker has this vhost, and its contents were not read.
    pub is_unread: bool,
    /// Where sources contradict each other. A merge fills this in.
    pub conflicts: Vec<Conflict>,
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

    /// Whether it has objects or links, or an application was recorded using it.
    pub fn is_in_use(&self) -> bool {
        let recorded = &self.recorded;
        let is_recorded = !recorded.publishes.is_empty()
            || !recorded.consumed.is_empty()
            || !self.needs.is_empty();
        !self.is_empty() || !self.links.is_empty() || is_recorded
    }

    /// Adds a shovel, an upstream or an upstream set of a source that is not definitions JSON.
    pub fn add_link(&mut self, parameter: links::Parameter) {
        self.deviations.push(Deviation {
            location: parameter.location.clone(),
            object: ObjectKey::Parameter {
                component: parameter.component.to_owned(),
                name: parameter.name.clone(),
            },
            kind: DeviationKind::Parameter,
        });
        self.links.add(parameter);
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

    /// The type of `queue`, or `None` if RabbitMQ itself has no type of that name.
    pub fn known_queue_type(&self, queue: &Queue) -> Option<QueueType> {
        QueueType::named(self.queue_type(queue))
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
        for own in self.locations_mut() {
            *own = location.clone();
        }
    }

    fn locations_mut(&mut self) -> Vec<&mut Location> {
        let mut all = Vec::from_iter(&mut self.declared_at);
        macro_rules! add_locations {
            ($($list:expr),*) => { $(all.extend($list.iter_mut().map(|item| &mut item.location));)* };
        }
        add_locations!(
            self.exchanges,
            self.queues,
            self.bindings,
            self.keyless_bindings
        );
        add_locations!(
            self.policies,
            self.operator_policies,
            self.deviations,
            self.needs
        );
        add_locations!(self.permissions, self.topic_permissions);
        add_locations!(
            self.links.shovels,
            self.links.upstreams,
            self.links.upstream_sets
        );
        add_locations!(
            self.recorded.recordings,
            self.recorded.publishes,
            self.recorded.consumed
        );
        for conflict in &mut self.conflicts {
            all.extend([&mut conflict.first.location, &mut conflict.second.location]);
        }
        all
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
        self.permissions.append(&mut other.permissions);
        self.topic_permissions.append(&mut other.topic_permissions);
        self.links.append(&mut other.links);
        self.recorded.append(&mut other.recorded);
        self.is_unread |= other.is_unread;
        self.needs.append(&mut other.needs);
        self.conflicts.append(&mut other.conflicts);
        self.deviations.append(&mut other.deviations);
    }
}
