//! The types of queue.

use serde::{Deserialize, Serialize};

/// The types that RabbitMQ itself has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum QueueType {
    Classic,
    Quorum,
    Stream,
}

impl QueueType {
    /// Reads the name of a type. A vhost's default may be the name of an Erlang module.
    pub fn named(name: &str) -> Option<QueueType> {
        match name {
            "classic" | "rabbit_classic_queue" | "undefined" => Some(QueueType::Classic),
            "quorum" | "rabbit_quorum_queue" => Some(QueueType::Quorum),
            "stream" | "rabbit_stream_queue" => Some(QueueType::Stream),
            _ => None,
        }
    }

    /// Whether this is the Erlang module of a type, which `x-queue-type` does not take.
    pub fn is_module_name(name: &str) -> bool {
        name.starts_with("rabbit_") && QueueType::named(name).is_some()
    }

    /// Whether a plugin or a commercial edition has a type of this name.
    pub fn is_from_plugin(name: &str) -> bool {
        matches!(name, "rabbit_mqtt_qos0_queue" | "jms" | "delayed")
    }

    /// Whether such a queue must be durable and not auto-delete.
    pub fn is_always_durable(self) -> bool {
        self != QueueType::Classic
    }
}
