//! What tells one object of a vhost from every other.

use super::{Binding, Destination, Table};
use crate::{rabbitmq::settings::PolicyKind, text::shown};
use serde_json::Value;
use std::fmt;

/// The kind and name of an object. Two declarations with the same key are about the same object,
/// wherever they stand and whatever their settings.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ObjectKey {
    Vhost(String),
    Exchange(String),
    Queue(String),
    Policy(PolicyKind, String),
    Binding(BindingKey),
    /// A runtime parameter, such as a shovel.
    Parameter {
        component: String,
        name: String,
    },
    User(String),
    Permission {
        user: String,
    },
    TopicPermission {
        user: String,
        exchange: String,
    },
}

/// A binding has no name, so all its fields make up its key.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct BindingKey {
    pub source: String,
    pub destination: String,
    pub destination_type: Destination,
    pub routing_key: String,
    pub arguments: Table,
}

impl Binding {
    pub fn key(&self) -> BindingKey {
        BindingKey {
            source: self.source.clone(),
            destination: self.destination.clone(),
            destination_type: self.destination_type,
            routing_key: self.routing_key.clone(),
            arguments: self.arguments.clone(),
        }
    }
}

/// `queue billing`
impl fmt::Display for ObjectKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            ObjectKey::Vhost(name) => write!(f, "vhost {name}"),
            ObjectKey::Exchange(name) => write!(f, "exchange {}", shown(name)),
            ObjectKey::Queue(name) => write!(f, "queue {}", shown(name)),
            ObjectKey::Policy(PolicyKind::Regular, name) => write!(f, "policy {}", shown(name)),
            ObjectKey::Policy(PolicyKind::Operator, name) => {
                write!(f, "operator policy {}", shown(name))
            }
            ObjectKey::Binding(binding) => binding.fmt(f),
            ObjectKey::Parameter { component, name } => write!(f, "{component} {name}"),
            ObjectKey::User(name) => write!(f, "user {}", shown(name)),
            ObjectKey::Permission { user } => write!(f, "permission of user {}", shown(user)),
            ObjectKey::TopicPermission { user, exchange } => {
                write!(
                    f,
                    "topic permission of user {} on {}",
                    shown(user),
                    shown(exchange)
                )
            }
        }
    }
}

/// `binding orders -> billing (order.*.created)`
impl fmt::Display for BindingKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "binding {} -> {} ({}",
            shown(&self.source),
            shown(&self.destination),
            shown(&self.routing_key)
        )?;
        if !self.arguments.is_empty() {
            write!(f, " {}", Value::Object(self.arguments.clone()))?;
        }
        f.write_str(")")
    }
}
