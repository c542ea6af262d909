//! The objects of a topology. They serialize as in a definitions export.

use super::{ObjectKey, Priority, Table};
use crate::{
    rabbitmq::{PREDECLARED, names, settings::PolicyKind},
    source::Location,
    text::shown,
};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use std::fmt;

/// What brings an object to the broker. Each has its own answer to a declaration that the broker refuses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum DeclaredBy {
    /// An import of definitions JSON. What a running broker shows counts as this too.
    #[default]
    Import,
    /// The Messaging Topology Operator.
    Operator,
    /// A Terraform provider.
    Terraform,
    /// An application, as a recording saw it.
    Client,
    /// No source does. One says that the exchange exists, as a Terraform data source does, so its
    /// type and arguments are not known.
    Elsewhere,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Exchange {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(deserialize_with = "true_unless_false")]
    pub durable: bool,
    #[serde(deserialize_with = "false_unless_true")]
    pub auto_delete: bool,
    #[serde(deserialize_with = "false_unless_true")]
    pub internal: bool,
    pub arguments: Table,
    #[serde(skip)]
    pub location: Location,
    #[serde(skip)]
    pub declared_by: DeclaredBy,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Queue {
    pub name: String,
    pub durable: bool,
    pub auto_delete: bool,
    pub arguments: Table,
    #[serde(skip)]
    pub location: Location,
    #[serde(skip)]
    pub declared_by: DeclaredBy,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Binding {
    pub source: String,
    pub destination: String,
    pub destination_type: Destination,
    #[serde(deserialize_with = "as_text")]
    pub routing_key: String,
    pub arguments: Table,
    #[serde(skip)]
    pub location: Location,
    #[serde(skip)]
    pub declared_by: DeclaredBy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Destination {
    Queue,
    Exchange,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Policy {
    pub name: String,
    pub pattern: String,
    #[serde(rename = "apply-to")]
    pub apply_to: String,
    pub priority: Priority,
    pub definition: Table,
    #[serde(skip)]
    pub location: Location,
    #[serde(skip)]
    pub declared_by: DeclaredBy,
}

/// The import stores some fields unchecked, so the management API can show null or a string such
/// as `undefined` for a flag.
fn true_unless_false<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    Ok(Value::deserialize(deserializer)? != Value::Bool(false))
}

fn false_unless_true<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    Ok(Value::deserialize(deserializer)? == Value::Bool(true))
}

/// For the same reason it can show null or a number for a routing key.
fn as_text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    Ok(match Value::deserialize(deserializer)? {
        Value::String(text) => text,
        other => other.to_string(),
    })
}

/// Any one object of a topology.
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

    pub fn declared_by(&self) -> DeclaredBy {
        match self {
            Object::Exchange(exchange) => exchange.declared_by,
            Object::Policy(policy) | Object::OperatorPolicy(policy) => policy.declared_by,
            Object::Queue(queue) => queue.declared_by,
            Object::Binding(binding) => binding.declared_by,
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
}

impl Exchange {
    /// An exchange that is known to exist, and of which nothing else is known.
    pub fn declared_elsewhere(name: String, location: Location) -> Exchange {
        Exchange {
            name,
            kind: "unknown".to_owned(),
            durable: true,
            auto_delete: false,
            internal: false,
            arguments: Table::new(),
            location,
            declared_by: DeclaredBy::Elsewhere,
        }
    }

    /// Whether the broker declares this exchange itself. Older exports list these, and the import
    /// skips them.
    pub fn is_predeclared(&self) -> bool {
        self.name.is_empty()
            || names::is_broker_event_exchange(&self.name)
            || PREDECLARED
                .iter()
                .any(|known| self.name == known.name && self.kind == known.type_name)
    }
}

impl Queue {
    pub fn is_server_named(&self) -> bool {
        names::is_server_named(&self.name)
    }
}

impl fmt::Display for Exchange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "exchange {}", shown(&self.name))
    }
}

impl fmt::Display for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "queue {}", shown(&self.name))
    }
}

impl fmt::Display for Binding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.key().fmt(f)
    }
}

impl fmt::Display for Policy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "policy {}", shown(&self.name))
    }
}

impl fmt::Display for Object<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.key().fmt(f)
    }
}
