//! How the MQTT plugin turns a publish into one that exchanges route.

/// The exchange to which it publishes, unless `mqtt.exchange` names another.
pub const EXCHANGE: &str = "amq.topic";

/// The reason code in the PUBACK of a message that reached no queue.
pub const NO_MATCHING_SUBSCRIBERS: u16 = 0x10;

/// The longest text in an MQTT packet.
pub const MAX_TEXT_BYTES: usize = 65_535;

/// MQTT has no vhosts, so a client names one in its login.
pub fn login(vhost: &str, user: &str) -> String {
    format!("{vhost}:{user}")
}

/// `a/b.c` is routed as `a.b.c`.
pub fn routing_key(topic: &str) -> String {
    topic.replace('/', ".")
}

/// Whether a client may publish to `topic`. Wildcards are for subscriptions.
pub fn is_topic_name(topic: &str) -> bool {
    !topic.is_empty() && !topic.contains(['+', '#'])
}
