//! The message that is published for a case, and how it differs from the one that the case states.

use crate::{
    broker::amqp::Delivery,
    contract::{Case, Message},
    engine::IndexedCase,
    history::{Alteration, Intent, MessageId, sha256, stored_file, stored_line},
    rabbitmq::{Action, MAX_EXPIRATION_MS},
    text::shown,
};
use std::{borrow::Cow, time::Duration};

/// How the body of every probe starts. A probe is the message that is published for a case.
const PROBE_PREFIX: &str = r#"{"routeproof":"#;

/// A time that no run reaches.
pub const UNREACHED_MS: u32 = 86_400_000;

/// The intent to publish a case's probe. Its body is unique to the case, and smaller than a
/// marker's, unless the message has a `size`: it is then cut, or padded with spaces.
pub fn probe(index: usize, message: &Message) -> Intent {
    let id = MessageId(format!("case-{index}"));
    let mut text = format!("{PROBE_PREFIX}{index}}}");
    let size = message.properties.size;
    let size = size.and_then(|size| usize::try_from(size).ok());
    text.truncate(size.unwrap_or(usize::MAX));
    let mut intent = Intent::new(id, text, message, Some(index));
    if size.is_some_and(|size| size > intent.payload_utf8.len()) {
        intent.padded_to = size;
        intent.payload_sha256 = sha256(intent.body());
    }
    intent
}

/// A body that was cut short says too little, so such a message must also have an attempt id.
pub fn is_probe(delivery: &Delivery) -> bool {
    let prefix = PROBE_PREFIX.as_bytes();
    delivery.body.starts_with(prefix)
        || (delivery.attempt.is_some() && prefix.starts_with(&delivery.body))
}

/// Whether the clone lowers the message's own `expiration`, for an `expire` step.
pub fn expires_by_itself(case: &Case) -> bool {
    let has_expire_step = case.then.iter().any(|step| step.action == Action::Expire);
    has_expire_step && alterable_expiration(&case.message).is_some()
}

/// The message to send in a stage that lowers TTLs to `ttl`.
pub(super) fn message_to_send(case: &Case, ttl: Duration) -> Cow<'_, Message> {
    let mut message = Cow::Borrowed(&case.message);
    if let Some(expiration) = alterable_expiration(&case.message) {
        let altered = if expires_by_itself(case) {
            ttl.as_millis().try_into().unwrap_or(expiration)
        } else {
            expiration.max(UNREACHED_MS.into())
        };
        message.to_mut().properties.expiration = Some(altered);
    }
    // A publisher that may do anything may set any `user_id`, which our own login may not. Only a
    // link could still act on it.
    if message.properties.user_id.is_some() && message.user.is_none() && !case.links {
        message.to_mut().properties.user_id = None;
    }
    message
}

/// Zero decides what becomes of the publish itself, and a value that the broker refuses must be
/// refused. So both are sent as they are.
fn alterable_expiration(message: &Message) -> Option<u64> {
    let expiration = message.properties.expiration;
    expiration.filter(|milliseconds| (1..=MAX_EXPIRATION_MS).contains(milliseconds))
}

/// How the messages that are sent differ from those that `cases` state.
pub fn alterations(cases: &[IndexedCase<'_>], ttl: Duration) -> Vec<Alteration> {
    let mut alterations = Vec::new();
    for IndexedCase { case, .. } in cases {
        let stated = &case.message.properties;
        let sent = &message_to_send(case, ttl).properties;
        let mut note = |change: String| {
            alterations.push(Alteration {
                subject: format!("case {}", shown(&case.name)),
                file: stored_file(case.location.as_ref()),
                line: stored_line(case.location.as_ref()),
                change,
            });
        };
        if let (Some(stated), Some(sent)) = (stated.expiration, sent.expiration)
            && stated != sent
        {
            note(format!("expiration {stated} -> {sent}"));
        }
        if stated.user_id != sent.user_id {
            note("user_id left out: without `user`, the publisher may set any".into());
        }
    }
    alterations
}
