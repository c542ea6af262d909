//! What a running broker has counted in one vhost.

use serde::Deserialize;

#[derive(Default)]
pub struct Counters {
    pub totals: MessageStats,
    pub exchanges: Vec<Counted>,
    pub queues: Vec<Counted>,
}

/// A vhost, an exchange or a queue, as the management API lists it.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Counted {
    pub name: String,
    /// `None` until a queue has first reported.
    pub messages: Option<u64>,
    pub message_stats: MessageStats,
}

/// The API leaves a counter out until it has counted something.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub struct MessageStats {
    pub publish: u64,
    pub publish_in: u64,
    pub publish_out: u64,
    pub deliver_get: u64,
    pub drop_unroutable: u64,
    pub return_unroutable: u64,
}
