//! The plugins that a topology or a case can need.

pub struct Plugin {
    pub name: &'static str,
    /// The exchange types and policy keys that it adds.
    pub adds: &'static [&'static str],
}

/// RabbitMQ does not bundle this one.
pub const DELAYED_MESSAGES: &str = "rabbitmq_delayed_message_exchange";

/// What runs links of each kind, and what reports their status through the management API.
pub const SHOVEL: [&str; 2] = ["rabbitmq_shovel", "rabbitmq_shovel_management"];
pub const FEDERATION: [&str; 2] = ["rabbitmq_federation", "rabbitmq_federation_management"];

pub const MQTT: &str = "rabbitmq_mqtt";

#[rustfmt::skip]
pub const PLUGINS: [Plugin; 8] = [
    Plugin { name: "rabbitmq_consistent_hash_exchange", adds: &["x-consistent-hash"] },
    Plugin { name: "rabbitmq_random_exchange",          adds: &["x-random"] },
    Plugin { name: "rabbitmq_recent_history_exchange",  adds: &["x-recent-history"] },
    Plugin { name: "rabbitmq_jms_topic_exchange",       adds: &["x-jms-topic"] },
    Plugin { name: "rabbitmq_sharding",                 adds: &["x-modulus-hash", "shards-per-node"] },
    Plugin { name: DELAYED_MESSAGES,                    adds: &["x-delayed-message"] },
    Plugin { name: "rabbitmq_message_deduplication",    adds: &["x-message-deduplication"] },
    Plugin {
        name: "rabbitmq_federation",
        adds: &["x-federation-upstream", "federation-upstream", "federation-upstream-set",
                "federation-upstream-pattern"],
    },
];
