//! The queues and messages that clients and frameworks use for their own housekeeping.

use uuid::Uuid;

/// The queue from which a client of direct reply-to consumes. Replies are keyed by this name, a dot
/// and a token.
pub const DIRECT_REPLY_TO: &str = "amq.rabbitmq.reply-to";

/// What stands before the random end of a queue's name, where the broker, Spring AMQP, Spring Cloud
/// Stream or MassTransit has made the name up.
const BEFORE_RANDOM_ENDS: [&str; 5] = [
    "amq.gen-",
    "amq.rabbitmq.reply-to.",
    "spring.gen-",
    ".anonymous.",
    "_bus_",
];

/// The shortest of those random ends.
const MIN_RANDOM_BYTES: usize = 22;

/// Whether this exchange or queue carries Celery's remote control or its events. Their traffic
/// depends on timing and on the host's name, and a healthy run leaves some of it unrouted.
pub fn is_housekeeping(name: &str) -> bool {
    name.ends_with(".pidbox") || name == "celeryev" || name.starts_with("celeryev.")
}

/// Whether the name alone shows that a queue was made for one client, as for its replies.
pub fn is_reply_address(name: &str) -> bool {
    super::names::is_server_named(name)
        || name.starts_with(DIRECT_REPLY_TO)
        || name.starts_with("spring.gen-")
        || Uuid::try_parse(name).is_ok()
}

/// The name up to its random end, if the broker or a framework has made it up.
pub fn without_random_end(name: &str) -> Option<&str> {
    BEFORE_RANDOM_ENDS.iter().find_map(|marker| {
        let (start, end) = name.split_at(name.find(marker)? + marker.len());
        // The random ends are base64 or base32. A name that a person chose has no capital or digit.
        let looks_random = end.len() >= MIN_RANDOM_BYTES
            && end.contains(|c: char| c.is_ascii_uppercase() || c.is_ascii_digit());
        (looks_random || start.starts_with("amq.")).then_some(start)
    })
}
