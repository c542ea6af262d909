//! One message, and what is expected of it.

use crate::{
    glob::NameGlob,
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
    /// The team that the case belongs to: its own `owner`, or else its file's.
    pub owner: Option<String>,
    pub message: Message,
    pub outcome: Outcome,
    /// The queues that each get exactly one copy of the publish, sorted.
    pub queues: Vec<String>,
    pub rules: QueueRules,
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

/// Something that happens to one queue's copy, and where it goes next.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub action: Action,
    pub queue: String,
    /// The queues that each get exactly one copy next, sorted.
    pub queues: Vec<String>,
    pub rules: QueueRules,
    /// The routing key that the copy must then carry.
    pub key: Option<String>,
    /// The copy must not leave its queue. A contract cannot ask this; `diff --prove` does, of a
    /// queue without a TTL.
    pub stays: bool,
    /// `None` for a step that routeproof made itself.
    pub location: Option<Location>,
}

/// What a case or a step asks of the queues that it does not list as getting a copy. By default it
/// asks that none of them gets one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct QueueRules {
    /// Whether other queues may get a copy, as with `reaches` in place of `queues`.
    pub allows_others: bool,
    /// Names or globs of queues that must get none, sorted.
    pub never: Vec<String>,
    /// Exactly one of these must get a copy, if there are any. Sorted.
    pub one_of: Vec<String>,
}

impl QueueRules {
    /// Whether a hop whose copies `reached` these queues, one name for each copy, meets these rules and
    /// gives each `listed` queue one copy. This serves predictions; the judge has a check of its own.
    pub fn are_met(&self, listed: &[String], reached: &[String]) -> bool {
        let copies_in = |queues: &[String]| {
            reached
                .iter()
                .filter(|queue| queues.contains(queue))
                .count()
        };
        let is_named = |queue: &String| listed.contains(queue) || self.one_of.contains(queue);
        let is_reached = |glob: NameGlob| reached.iter().any(|queue| glob.matches(queue));
        listed.chunks(1).all(|queue| copies_in(queue) == 1)
            && (self.one_of.is_empty() || copies_in(&self.one_of) == 1)
            && (self.allows_others || reached.iter().all(is_named))
            && !self
                .never
                .iter()
                .map(|text| NameGlob::new(text))
                .any(is_reached)
    }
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
            rules: QueueRules::default(),
            owner: None,
            then: Vec::new(),
        }
    }

    /// Whether the case or one of its steps has a `never`.
    pub fn has_never(&self) -> bool {
        !self.rules.never.is_empty() || self.then.iter().any(|step| !step.rules.never.is_empty())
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
            rules: QueueRules::default(),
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
