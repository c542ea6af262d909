//! Names that RabbitMQ reserves, declares itself, or cannot use.

/// The longest name or routing key that AMQP can carry, in bytes.
pub const MAX_NAME: usize = 255;

/// The vhost that a new broker has.
pub const DEFAULT_VHOST: &str = "/";

/// An exchange that the broker declares in every vhost.
pub struct PredeclaredExchange {
    pub name: &'static str,
    pub type_name: &'static str,
    pub internal: bool,
}

/// The default exchange comes first.
#[rustfmt::skip]
pub const PREDECLARED: [PredeclaredExchange; 7] = [
    PredeclaredExchange { name: "",                   type_name: "direct",  internal: false },
    PredeclaredExchange { name: "amq.direct",         type_name: "direct",  internal: false },
    PredeclaredExchange { name: "amq.fanout",         type_name: "fanout",  internal: false },
    PredeclaredExchange { name: "amq.headers",        type_name: "headers", internal: false },
    PredeclaredExchange { name: "amq.match",          type_name: "headers", internal: false },
    PredeclaredExchange { name: "amq.rabbitmq.trace", type_name: "topic",   internal: true },
    PredeclaredExchange { name: "amq.topic",          type_name: "topic",   internal: false },
];

/// Whether only the broker may declare an exchange or a queue of this name. The import skips one
/// without an error.
pub fn is_reserved(name: &str) -> bool {
    name.starts_with("amq.")
}

/// Whether the broker made up this queue name for a client that gave none. Such a queue belonged
/// to one connection: an export may list it, and no import can declare it.
pub fn is_server_named(queue: &str) -> bool {
    queue.starts_with("amq.gen-")
}

/// Whether a plugin declared this queue, for a client's session or a federation link, and decides
/// how long it lives.
pub fn is_plugin_queue(queue: &str) -> bool {
    [
        "mqtt-subscription-",
        "mqtt-will-",
        "stomp-subscription-",
        super::links::FEDERATION_PREFIX,
    ]
    .iter()
    .any(|prefix| queue.starts_with(prefix))
}

/// Whether this is one of the two exchanges on which the broker publishes its own logs and events.
/// They exist in one vhost alone.
pub fn is_broker_event_exchange(exchange: &str) -> bool {
    matches!(exchange, "amq.rabbitmq.log" | "amq.rabbitmq.event")
}

/// Whether a client can name this exchange. The import takes a name with a line break, but the
/// broker strips line breaks from the names that clients give it.
pub fn is_usable_exchange_name(name: &str) -> bool {
    !name.contains(['\n', '\r'])
}

/// Whether a client can name this queue. To a client the empty name means its latest queue.
pub fn is_usable_queue_name(name: &str) -> bool {
    !name.is_empty() && is_usable_exchange_name(name)
}
