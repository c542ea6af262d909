//! The parts of a message that routing looks at, and how dead-lettering changes them.

use super::{QueueId, settings::DeadLetter};
use crate::{
    contract::Message,
    rabbitmq::{
        Action,
        headers::{BCC, EXTRA_KEY_HEADERS, X_DELAY},
    },
    topology::Table,
};
use serde_json::Value;
use std::borrow::Cow;

/// One copy of a message, as an exchange sees it.
#[derive(Clone)]
pub struct Envelope<'a> {
    pub exchange: &'a str,
    /// The routing key, and then those of CC and BCC. Never empty.
    pub keys: Vec<&'a str>,
    pub headers: Cow<'a, Table>,
    /// The queues that it has left since it was last rejected. The broker takes a return to one of
    /// these for a cycle, and drops the copy.
    pub barred: Vec<QueueId>,
    has_died: bool,
}

impl<'a> Envelope<'a> {
    /// `None` if CC or BCC is not an array, for which the broker closes the channel.
    pub fn published(message: &'a Message) -> Option<Envelope<'a>> {
        let mut keys = vec![message.key.as_str()];
        for extra_keys in EXTRA_KEY_HEADERS
            .into_iter()
            .filter_map(|name| message.headers.get(name))
        {
            keys.extend(extra_keys.as_array()?.iter().filter_map(Value::as_str));
        }
        let mut headers = Cow::Borrowed(&message.headers);
        if headers.contains_key(BCC) {
            headers.to_mut().remove(BCC);
        }
        Some(Envelope {
            exchange: &message.exchange,
            keys,
            headers,
            barred: Vec::new(),
            has_died: false,
        })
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
