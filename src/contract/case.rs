//! One message, and what is expected of it.

use crate::{
    rabbitmq::{Action, Outcome},
    source::Location,
    text::shown,
    topology::{QueueGlob, QueueName, Table},
};
use serde_json::Value;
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
    /// Where it is published. `None` for the vhost of the contract.
    pub vhost: Option<String>,
    /// Whether shovels and federation run. The queues named are then where copies come to rest.
    pub links: bool,
    pub message: Message,
    pub outcome: Outcome,
    /// The queues that get the publish, sorted, with a name for each copy.
    pub queues: Vec<QueueName>,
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
    pub properties: Properties,
    /// Whose permissions apply. `None` for a publisher that may do anything.
    pub user: Option<String>,
    /// The topic, if an MQTT client publishes it. `exchange` and `key` are then what the broker
    /// makes of that.
    pub mqtt: Option<String>,
}

/// What a message has beside its headers, as far as it can change where the message goes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Properties {
    /// In milliseconds.
    pub expiration: Option<u64>,
    pub priority: Option<u8>,
    pub message_id: Option<String>,
    pub correlation_id: Option<String>,
    pub user_id: Option<String>,
    /// The length of the body in bytes.
    pub size: Option<u64>,
}

/// Something that happens to one queue's copy, and where it goes next.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub action: Action,
    pub queue: QueueName,
    /// The queues that get it next, sorted, with a name for each copy.
    pub queues: Vec<QueueName>,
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
    pub never: Vec<QueueName>,
    /// Exactly one of these must get a copy, if there are any. Sorted.
    pub one_of: Vec<QueueName>,
}

impl QueueRules {
    /// Whether a hop whose copies `reached` these queues, one name for each copy, meets these rules and
    /// gives each queue a copy for each time that it is `listed`. This serves predictions; the judge has a check of its own.
    pub fn are_met(&self, listed: &[QueueName], reached: &[QueueName]) -> bool {
        let copies_in = |queues: &[QueueName]| {
            reached
                .iter()
                .filter(|queue| queues.contains(queue))
                .count()
        };
        let is_named = |queue: &QueueName| listed.contains(queue) || self.one_of.contains(queue);
        let is_reached = |glob: QueueGlob| reached.iter().any(|queue| glob.matches(queue));
        listed
            .chunk_by(|a, b| a == b)
            .all(|copies| copies_in(&copies[..1]) == copies.len())
            && (self.one_of.is_empty() || copies_in(&self.one_of) == 1)
            && (self.allows_others || reached.iter().all(is_named))
            && !self.never.iter().map(QueueGlob::new).any(is_reached)
    }
}

impl Case {
    /// A case without steps that stands in no contract.
    pub fn built_in(name: &str, message: Message, outcome: Outcome, queues: &[&str]) -> Case {
        let queues = queues.iter().map(|queue| QueueName::from(*queue)).collect();
        Case {
            name: name.into(),
            location: None,
            vhost: None,
            links: false,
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

    /// Every queue that the case or one of its steps names.
    pub fn queue_names_mut(&mut self) -> Vec<&mut QueueName> {
        let mut names = Vec::from_iter(&mut self.queues);
        names.extend(self.rules.never.iter_mut().chain(&mut self.rules.one_of));
        for step in &mut self.then {
            names.push(&mut step.queue);
            names.extend(&mut step.queues);
            names.extend(step.rules.never.iter_mut().chain(&mut step.rules.one_of));
        }
        names
    }

    /// Puts each list of queues back in order, after a name has changed.
    pub fn sort_queues(&mut self) {
        let steps = self
            .then
            .iter_mut()
            .map(|step| (&mut step.queues, &mut step.rules));
        for (queues, rules) in steps.chain([(&mut self.queues, &mut self.rules)]) {
            queues.sort();
            rules.never.sort();
            rules.one_of.sort();
        }
    }

    /// What each step does, and in which queue.
    pub fn actions(&self) -> impl Iterator<Item = (Action, &str)> + Clone {
        self.then
            .iter()
            .map(|step| (step.action, step.queue.name.as_str()))
    }
}

impl Step {
    pub fn new(action: Action, queue: impl Into<QueueName>, queues: Vec<QueueName>) -> Step {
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
            properties: Properties::default(),
            user: None,
            mqtt: None,
        }
    }
}

impl Properties {
    /// Each property that has a value, under its key in a contract.
    pub fn stated(&self) -> Vec<(&'static str, Value)> {
        let all = [
            ("expiration", self.expiration.map(Value::from)),
            ("priority", self.priority.map(Value::from)),
            ("message_id", self.message_id.clone().map(Value::from)),
            (
                "correlation_id",
                self.correlation_id.clone().map(Value::from),
            ),
            ("user_id", self.user_id.clone().map(Value::from)),
            ("size", self.size.map(Value::from)),
        ];
        all.into_iter()
            .filter_map(|(name, value)| Some((name, value?)))
            .collect()
    }
}

/// `orders <- order.eu.created {"tier":1}`
impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.mqtt {
            Some(topic) => write!(f, "mqtt {topic}")?,
            None => write!(f, "{} <- {}", shown(&self.exchange), shown(&self.key))?,
        }
        if !self.headers.is_empty() {
            write!(f, " {}", Value::Object(self.headers.clone()))?;
        }
        for (name, value) in self.properties.stated() {
            write!(f, " {name}={value}")?;
        }
        if let Some(user) = &self.user {
            write!(f, " as user {}", shown(user))?;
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
