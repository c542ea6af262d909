//! What to publish and what is expected of it.

pub mod contract;
pub mod drill;
pub mod lab;
pub mod shedding;
pub mod stage;
#[cfg(test)]
mod tests;

use crate::{text::shown, topology::Table};
use serde::{Deserialize, Serialize};
use std::fmt;

/// The header that carries a probe's attempt id.
pub const ATTEMPT_HEADER: &str = "publish_attempt_id";

/// The longest name or routing key that AMQP can carry, in bytes.
pub const MAX_NAME: usize = 255;

/// One message, and where it must go.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Case {
    pub name: String,
    /// In the contract; 0 for a built-in case.
    pub line: usize,
    pub message: Message,
    pub outcome: Outcome,
    /// Sorted.
    pub queues: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub then: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub exchange: String,
    pub key: String,
    /// A null value is an AMQP void.
    #[serde(default, skip_serializing_if = "Table::is_empty")]
    pub headers: Table,
    pub mandatory: bool,
    pub persistent: bool,
}

/// What the publisher sees.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Confirmed,
    Returned,
    Nacked,
    ChannelError,
    /// No answer came. Only a drill can expect this.
    Unknown,
}

/// Something that happens to one queue's copy, and the exact queues that it reaches next.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub action: Action,
    pub queue: String,
    /// Sorted. Empty means that the copy is lost.
    pub queues: Vec<String>,
    /// The routing key that the copy must then carry.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// The copy must not leave its queue. A contract cannot ask this; `diff --prove` does, of a queue without a TTL.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stays: bool,
    pub line: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Reject,
    Expire,
    Overflow,
    Exhaust,
}

impl Case {
    pub fn built_in(name: &str, message: Message, outcome: Outcome, queues: &[&str]) -> Case {
        let queues = queues.iter().map(|queue| (*queue).to_owned()).collect();
        Case { name: name.into(), line: 0, message, outcome, queues, then: Vec::new() }
    }
}

impl Step {
    pub fn new(action: Action, queue: &str, queues: Vec<String>) -> Step {
        Step { action, queue: queue.into(), queues, key: None, stays: false, line: 0 }
    }
}

impl Message {
    /// A mandatory, persistent message without headers.
    pub fn new(exchange: &str, key: &str) -> Message {
        Message { exchange: exchange.into(), key: key.into(), headers: Table::new(), mandatory: true, persistent: true }
    }
}

impl Outcome {
    /// As a contract spells it.
    pub fn name(self) -> &'static str {
        match self {
            Outcome::Confirmed => "confirmed",
            Outcome::Returned => "returned",
            Outcome::Nacked => "nacked",
            Outcome::ChannelError => "channel-error",
            Outcome::Unknown => "unknown",
        }
    }
}

impl Action {
    pub const ALL: [Action; 4] = [Action::Reject, Action::Expire, Action::Overflow, Action::Exhaust];

    /// As a contract spells it.
    pub fn name(self) -> &'static str {
        match self {
            Action::Reject => "reject",
            Action::Expire => "expire",
            Action::Overflow => "overflow",
            Action::Exhaust => "exhaust",
        }
    }

    /// The reason that the broker writes in `x-death`.
    pub fn reason(self) -> &'static str {
        match self {
            Action::Reject => "rejected",
            Action::Expire => "expired",
            Action::Overflow => "maxlen",
            Action::Exhaust => "delivery_limit",
        }
    }
}

/// `orders <- order.eu.created {"tier":1}`
impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} <- {}", shown(&self.exchange), shown(&self.key))?;
        if !self.headers.is_empty() {
            write!(f, " {}", serde_json::Value::Object(self.headers.clone()))?;
        }
        Ok(())
    }
}

/// `reject billing`
impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.action.name(), self.queue)
    }
}
