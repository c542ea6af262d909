//! What an exchange or a queue makes of a message's own properties.

use crate::{
    contract::Properties,
    model::{ExchangeId, Model, QueueId, envelope::Envelope},
    rabbitmq::{Action, Behaviour, HIGHEST_NORMAL_PRIORITY, QueueType, exchange_types::HashInput},
};
use serde_json::Value;

#[derive(Clone, Debug)]
pub enum PropertyEffect {
    /// The message expires after this many milliseconds, if it is at the head of the queue by then.
    ExpiresAtHead(u64),
    StreamIgnoresExpiration,
    PriorityIgnored,
    /// The priority that counts, which is at most the queue's `x-max-priority`.
    PriorityCounts(u64),
    /// A quorum queue has only two.
    PriorityIsHigh,
    PriorityIsNormal,
    /// A consistent-hash exchange picks by this, and not by the key.
    Hashed(HashInput),
    /// The same, and the message has no value for it.
    HashedButAbsent(HashInput),
}

/// Why a queue cannot keep a message even for a moment.
#[derive(Clone, Copy, Debug)]
pub enum NoRoom {
    /// Its TTL or its length limit is 0.
    LimitOfZero,
    ExpirationOfZero,
    TooLarge {
        size: u64,
        max_bytes: i64,
    },
}

impl NoRoom {
    /// For a queue from which the message leaves by `action` as it arrives. A nack is an overflow.
    pub fn of(model: &Model, queue: QueueId, envelope: &Envelope, action: Action) -> NoRoom {
        let settings = model.settings(queue).first();
        match (action, envelope.size, settings.max_bytes) {
            (Action::Expire, ..) if settings.ttl != Some(0) => NoRoom::ExpirationOfZero,
            (Action::Overflow, Some(size), Some(max_bytes)) if settings.length != Some(0) => {
                NoRoom::TooLarge { size, max_bytes }
            }
            _ => NoRoom::LimitOfZero,
        }
    }
}

/// For a copy that rests in `queue`.
pub fn in_queue(
    model: &Model,
    queue: QueueId,
    envelope: &Envelope,
    properties: &Properties,
) -> Vec<PropertyEffect> {
    let node = &model.queues[queue];
    let mut effects = Vec::new();
    match envelope.expiration {
        Some(_) if node.kind == Some(QueueType::Stream) => {
            effects.push(PropertyEffect::StreamIgnoresExpiration);
        }
        Some(milliseconds) => effects.push(PropertyEffect::ExpiresAtHead(milliseconds)),
        None => {}
    }
    if let Some(priority) = properties.priority {
        let most = node.declared.arguments.get("x-max-priority");
        effects.push(match (node.kind, most.and_then(Value::as_u64)) {
            (Some(QueueType::Classic), Some(most @ 1..)) => {
                PropertyEffect::PriorityCounts(most.min(priority.into()))
            }
            (Some(QueueType::Quorum), _) if model.series.has(Behaviour::QuorumPriorities) => {
                if priority > HIGHEST_NORMAL_PRIORITY {
                    PropertyEffect::PriorityIsHigh
                } else {
                    PropertyEffect::PriorityIsNormal
                }
            }
            _ => PropertyEffect::PriorityIgnored,
        });
    }
    effects
}

/// `None` unless `exchange` hashes something other than the key.
pub fn in_exchange(
    model: &Model,
    exchange: ExchangeId,
    envelope: &Envelope,
    properties: &Properties,
) -> Option<PropertyEffect> {
    let declared = model.exchanges[exchange].declared?;
    let input = HashInput::of(&declared.kind, &declared.arguments)?;
    let is_present = match &input {
        HashInput::Header(name) => envelope.headers.contains_key(name),
        HashInput::Property(name) => properties.stated().iter().any(|(own, _)| own == name),
    };
    Some(if is_present {
        PropertyEffect::Hashed(input)
    } else {
        PropertyEffect::HashedButAbsent(input)
    })
}
