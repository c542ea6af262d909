//! Turns a contract's types into stored ones. No other file of `history/` knows a contract.

use super::{
    AttemptId, Intent, Located, MessageId, StoredCase, StoredMessage, StoredRules, StoredStep, now,
    sha256,
};
use crate::{
    contract::{Case, Message, Properties, QueueRules, Step},
    source::Location,
};
use std::fmt;

/// A location as records store it: the line alone, or 0 for none.
pub fn stored_line(location: Option<&Location>) -> usize {
    location.and_then(|location| location.line).unwrap_or(0)
}

/// The file of a location that has a line.
pub fn stored_file(location: Option<&Location>) -> Option<String> {
    Some(location?.with_line()?.file.to_string())
}

impl Located {
    pub fn new(text: impl Into<String>, location: Option<&Location>) -> Located {
        Located {
            text: text.into(),
            file: stored_file(location),
            line: stored_line(location),
        }
    }
}

impl From<&Case> for StoredCase {
    fn from(case: &Case) -> StoredCase {
        StoredCase {
            name: case.name.clone(),
            line: stored_line(case.location.as_ref()),
            message: StoredMessage::from(&case.message),
            outcome: case.outcome,
            file: None,
            vhost: case.vhost.clone(),
            links: case.links,
            owner: case.owner.clone(),
            rules: StoredRules::from(&case.rules),
            queues: case.queues.clone(),
            then: case.then.iter().map(StoredStep::from).collect(),
        }
    }
}

impl From<&QueueRules> for StoredRules {
    fn from(rules: &QueueRules) -> StoredRules {
        StoredRules {
            allows_others: rules.allows_others,
            never: rules.never.clone(),
            one_of: rules.one_of.clone(),
        }
    }
}

impl From<&Message> for StoredMessage {
    fn from(message: &Message) -> StoredMessage {
        StoredMessage {
            exchange: message.exchange.clone(),
            key: message.key.clone(),
            headers: message.headers.clone(),
            mandatory: message.mandatory,
            persistent: message.persistent,
            properties: (message.properties.stated().into_iter())
                .map(|(name, value)| (name.to_owned(), value))
                .collect(),
            user: message.user.clone(),
            mqtt: message.mqtt.clone(),
        }
    }
}

impl From<&Step> for StoredStep {
    fn from(step: &Step) -> StoredStep {
        StoredStep {
            action: step.action,
            queue: step.queue.clone(),
            queues: step.queues.clone(),
            rules: StoredRules::from(&step.rules),
            key: step.key.clone(),
            stays: step.stays,
            line: stored_line(step.location.as_ref()),
        }
    }
}

/// The same text as for a contract's message.
impl fmt::Display for StoredMessage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let number = |name: &str| self.properties.get(name)?.as_u64();
        let text = |name: &str| Some(self.properties.get(name)?.as_str()?.to_owned());
        let message = Message {
            headers: self.headers.clone(),
            properties: Properties {
                expiration: number("expiration"),
                priority: number("priority").and_then(|priority| priority.try_into().ok()),
                message_id: text("message_id"),
                correlation_id: text("correlation_id"),
                user_id: text("user_id"),
                size: number("size"),
            },
            user: self.user.clone(),
            mqtt: self.mqtt.clone(),
            ..Message::new(&self.exchange, &self.key)
        };
        message.fmt(f)
    }
}

/// The same text as for a contract's step.
impl fmt::Display for StoredStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Step::new(self.action, self.queue.clone(), Vec::new()).fmt(f)
    }
}

impl Intent {
    /// A first attempt at `message`, for the case with the index `case` if it tests one.
    pub fn new(id: MessageId, body: String, message: &Message, case: Option<usize>) -> Intent {
        Intent {
            ts_started: now(),
            logical_message_id: id,
            publish_attempt_id: AttemptId::new(),
            payload_sha256: sha256(&body),
            payload_utf8: body,
            padded_to: None,
            exchange: message.exchange.clone(),
            routing_key: message.key.clone(),
            mandatory: message.mandatory,
            case,
            republish_of: None,
            allow_duplicate: false,
        }
    }

    /// A new attempt with the same logical id and body, linked to this one.
    pub fn again(&self, message: &Message, case: Option<usize>) -> Intent {
        let fresh = Intent::new(
            self.logical_message_id.clone(),
            self.payload_utf8.clone(),
            message,
            case,
        );
        Intent {
            republish_of: Some(self.publish_attempt_id),
            ..fresh
        }
    }
}
