//! One message, and what is expected of it.

use crate::{
    rabbitmq::{Action, Outcome},
    source::Location,
    text::shown,
    topology::Table,
};
use std::fmt;

/// The header that carries a probe's attempt id. A case may not set it.
pub const ATTEMPT_HEADER: &str = "publish_attempt_id";

/// One message, and where it must go.
#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    pub name: String,
    /// `None` for a case that routeproof made itself.
    pub location: Option<Location>,
    pub message: Message,
    pub outcome: Outcome,
    /// The exact queues that the publish reaches, sorted.
    pub queues: Vec<String>,
    pub then: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    pub exchange: String,
    pub key: String,
    /// A null value is an AMQP void.
    pub headers: Table,
    pub mandatory: bool,
    pub persistent: bool,
}

/// Something that happens to one queue's copy, and the exact queues that it reaches next.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub action: Action,
    pub queue: String,
    /// Sorted. Empty means that the copy is lost.
    pub queues: Vec<String>,
    /// The routing key that the copy must then carry.
    pub key: Option<String>,
    /// The copy must not leave its queue. A contract cannot ask this; `diff --prove` does, of a
    /// queue without a TTL.
    pub stays: bool,
    /// `None` for a step that routeproof made itself.
    pub location: Option<Location>,
}

impl Case {
    /// A case without steps that stands in no contract.
    pub fn built_in(name: &str, message: Message, outcome: Outcome, queues: &[&str]) -> Case {
        let queues = queues.iter().map(|queue| (*queue).to_owned()).collect();
        Case {
            name: name.into(),
            location: None,
            message,
            outcome,
            queues,
            then: Vec::new(),
        }
    }

    /// What each step does, and in which queue.
    pub fn actions(&self) -> impl Iterator<Item = (Action, &str)> + Clone {
        self.then
            .iter()
            .map(|step| (step.action, step.queue.as_str()))
    }
}

impl Step {
    pub fn new(action: Action, queue: &str, queues: Vec<String>) -> Step {
        Step {
            action,
            queue: queue.into(),
            queues,
            key: None,
            stays: false,
            location: None,
        }
    }
}

impl Message {
    /// A mandatory, persistent message without headers.
    pub fn new(exchange: &str, key: &str) -> Message {
        Message {
            exchange: exchange.into(),
            key: key.into(),
            headers: Table::new(),
            mandatory: true,
            persistent: true,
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
