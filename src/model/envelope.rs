//! The parts of a message that routing looks at, and how dead-lettering changes them.

use super::{QueueId, settings::DeadLetter};
use crate::{
    contract::Message,
    rabbitmq::{
        Action,
        headers::{BCC, CC, EXTRA_KEY_HEADERS, X_DELAY},
    },
    topology::{Table, VhostId},
};
use serde_json::Value;
use std::borrow::Cow;

/// One copy of a message, as an exchange sees it.
#[derive(Clone, PartialEq)]
pub struct Envelope<'a> {
    pub exchange: &'a str,
    /// The routing key, and then those of CC and BCC. Never empty.
    pub keys: Vec<&'a str>,
    pub headers: Cow<'a, Table>,
    /// The queues that it has left since it was last rejected. The broker takes a return to one of
    /// these for a cycle, and drops the copy.
    pub barred: Vec<QueueId>,
    has_died: bool,
    /// The CC header, which routes again when a link publishes the copy.
    pub cc: Option<&'a Value>,
    /// In milliseconds. Dead-lettering removes it.
    pub expiration: Option<u64>,
    /// Of the body, in bytes.
    pub size: Option<u64>,
    pub user_id: Option<&'a str>,
    /// The vhosts that it has left over federation links.
    pub received_from: Vec<VhostId>,
}

/// The properties by which a queue treats one message otherwise than the next.
#[derive(Clone, Copy, Debug, Default)]
pub struct OwnLimits {
    pub expiration: Option<u64>,
    pub size: Option<u64>,
}

impl<'a> Envelope<'a> {
    /// `None` if CC or BCC is not an array, for which the broker closes the channel.
    pub fn published(message: &'a Message) -> Option<Envelope<'a>> {
        malformed_header(message)
            .is_none()
            .then(|| Envelope::of(message))
    }

    /// Over MQTT, CC and BCC are headers like any other.
    pub(super) fn of(message: &'a Message) -> Envelope<'a> {
        let cc = message.headers.get(CC);
        let mut keys = vec![message.key.as_str()];
        let mut headers = Cow::Borrowed(&message.headers);
        if message.mqtt.is_none() {
            keys.extend(keys_in(cc));
            if let Some(bcc) = message.headers.get(BCC) {
                keys.extend(keys_in(Some(bcc)));
                headers.to_mut().remove(BCC);
            }
        }
        Envelope {
            exchange: &message.exchange,
            keys,
            headers,
            barred: Vec::new(),
            has_died: false,
            cc,
            expiration: message.properties.expiration,
            size: message.properties.size,
            user_id: message.properties.user_id.as_deref(),
            received_from: Vec::new(),
        }
    }

    /// The copy as a consumer publishes it again. To the broker that is a new message.
    pub fn republished(&self, exchange: &'a str, key: &'a str) -> Envelope<'a> {
        Envelope {
            exchange,
            keys: [key].into_iter().chain(keys_in(self.cc)).collect(),
            barred: Vec::new(),
            has_died: false,
            ..self.clone()
        }
    }

    pub fn own_limits(&self) -> OwnLimits {
        OwnLimits {
            expiration: self.expiration,
            size: self.size,
        }
    }

    pub fn routing_key(&self) -> &'a str {
        self.keys[0]
    }

    /// The copy as a delayed-message exchange routes it in the end. Its delay is negated, so that
    /// no such exchange holds it back again.
    pub fn after_delay(&self, milliseconds: u32) -> Envelope<'a> {
        let mut next = self.clone();
        let negated = -i64::from(milliseconds);
        next.headers.to_mut().insert(X_DELAY.into(), negated.into());
        next
    }

    /// The copy as `queue`, which has this name, sends it on by `route`.
    pub fn dead_lettered(
        &self,
        queue: QueueId,
        queue_name: &str,
        action: Action,
        route: DeadLetter<'a>,
    ) -> Envelope<'a> {
        let mut next = Envelope {
            exchange: route.exchange,
            has_died: true,
            expiration: None,
            ..self.clone()
        };
        if let Some(key) = route.key {
            next.keys = vec![key];
        }
        if action == Action::Reject {
            next.barred.clear();
        } else {
            // Every leg keeps its list, so the list gets no spare capacity.
            next.barred = [&self.barred[..], &[queue]].concat();
        }
        let death = Death {
            queue: queue_name,
            action,
            exchange: self.exchange,
            is_first: !self.has_died,
        };
        death.write_to(next.headers.to_mut());
        next
    }
}

/// CC or BCC, if an AMQP client sends it with a value that is not an array.
pub(super) fn malformed_header(message: &Message) -> Option<&'static str> {
    EXTRA_KEY_HEADERS.into_iter().find(|header| {
        let value = message.headers.get(*header);
        message.mqtt.is_none() && value.is_some_and(|value| !value.is_array())
    })
}

/// The keys in a CC or BCC header.
fn keys_in(header: Option<&Value>) -> impl Iterator<Item = &str> {
    let items = header.and_then(Value::as_array).into_iter().flatten();
    items.filter_map(Value::as_str)
}

/// One dead-lettering of a message.
pub struct Death<'a> {
    pub queue: &'a str,
    pub action: Action,
    /// The exchange that the message had been sent to.
    pub exchange: &'a str,
    pub is_first: bool,
}

impl Death<'_> {
    /// Writes the `x-first-death-` and `x-last-death-` headers, which a `-with-x` binding can match.
    pub fn write_to(&self, headers: &mut Table) {
        for (field, value) in [
            ("queue", self.queue),
            ("reason", self.action.reason()),
            ("exchange", self.exchange),
        ] {
            if self.is_first {
                headers.insert(format!("x-first-death-{field}"), value.into());
            }
            headers.insert(format!("x-last-death-{field}"), value.into());
        }
    }
}
