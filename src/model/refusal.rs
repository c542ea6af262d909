//! Whether the broker takes a publish, or closes the channel on it.

use super::{
    Model,
    access::{Access, Denial, UnknownAccess},
    envelope::{Envelope, malformed_header},
};
use crate::{
    contract::Message,
    rabbitmq::{Behaviour, MAX_EXPIRATION_MS, max_message_size},
};

#[derive(Clone, Debug)]
pub enum Admission {
    Taken,
    Refused(PublishRefusal),
    /// It depends on permissions that are not known.
    Unknown(UnknownAccess),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum PublishRefusal {
    NoSuchExchange(String),
    InternalExchange(String),
    /// `CC` or `BCC` has a value of another type.
    HeaderIsNotAnArray(&'static str),
    /// The message is larger than the series takes by default. Both are in bytes.
    TooLarge {
        size: u64,
        limit: u64,
    },
    ExpirationTooLong(u64),
    Denied(Denial),
}

impl Model<'_> {
    pub fn admission(&self, message: &Message) -> Admission {
        self.admission_of(message, &Envelope::of(message))
    }

    /// `envelope` is that of `message`.
    pub(super) fn admission_of(&self, message: &Message, envelope: &Envelope) -> Admission {
        let is_mqtt = message.mqtt.is_some();
        let refusal = if is_mqtt {
            self.mqtt_refusal(envelope)
        } else {
            self.refusal_to_anybody(envelope, malformed_header(message))
        };
        let Some(user) = &message.user else {
            return Admission::of(refusal, Access::Allowed);
        };
        let rights = self.rights(user);
        if let Some(unknown) = rights.why_incomplete() {
            return Admission::Unknown(unknown);
        }
        let access = if is_mqtt {
            rights.may_publish_by_mqtt(envelope.exchange, envelope.routing_key())
        } else {
            self.may_send(user, envelope)
        };
        Admission::of(refusal, access)
    }

    /// Whether `user` may publish this over AMQP.
    pub(super) fn may_send(&self, user: &str, envelope: &Envelope) -> Access {
        let rights = self.rights(user);
        let access = rights.may_publish(envelope.exchange, &envelope.keys);
        match envelope.user_id {
            Some(user_id) => access.and(rights.may_set_user_id(user_id)),
            None => access,
        }
    }

    /// Why an AMQP publish is refused, whoever sends it. The checks are in the broker's order.
    pub(super) fn refusal_to_anybody(
        &self,
        envelope: &Envelope,
        malformed_header: Option<&'static str>,
    ) -> Option<PublishRefusal> {
        if let Some(too_large) = envelope.size.and_then(|size| self.too_large(size)) {
            return Some(too_large);
        }
        let name = envelope.exchange;
        let Some(exchange) = self.exchange(name) else {
            return Some(PublishRefusal::NoSuchExchange(name.to_owned()));
        };
        if self.exchanges[exchange].internal {
            return Some(PublishRefusal::InternalExchange(name.to_owned()));
        }
        match envelope.expiration {
            Some(expiration) if expiration > MAX_EXPIRATION_MS => {
                Some(PublishRefusal::ExpirationTooLong(expiration))
            }
            _ => malformed_header.map(PublishRefusal::HeaderIsNotAnArray),
        }
    }

    /// The limit is on the whole packet, of which this counts the body and the topic.
    fn mqtt_refusal(&self, envelope: &Envelope) -> Option<PublishRefusal> {
        if !self.series.has(Behaviour::SmallMessageSizeLimit) {
            return None;
        }
        let topic = envelope.routing_key().len() as u64;
        self.too_large(envelope.size?.saturating_add(topic))
    }

    fn too_large(&self, size: u64) -> Option<PublishRefusal> {
        let limit = max_message_size(self.series);
        (size > limit).then_some(PublishRefusal::TooLarge { size, limit })
    }
}

impl Admission {
    /// The broker checks the right to write before it looks for the exchange.
    pub(super) fn of(refusal: Option<PublishRefusal>, access: Access) -> Admission {
        match (refusal, access) {
            (_, Access::Denied(denial)) => Admission::Refused(PublishRefusal::Denied(denial)),
            (Some(refusal), _) => Admission::Refused(refusal),
            (None, Access::Unknown(unknown)) => Admission::Unknown(unknown),
            (None, Access::Allowed) => Admission::Taken,
        }
    }
}
