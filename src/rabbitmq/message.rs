//! What can happen to a message: the broker's answer to a publish, and the ways out of a queue.
//!
//! The serialized names are those of contracts, ledgers and JSON output, so they never change.

use super::{Behaviour, Series, SeriesRange, upgrade::Row};
use serde::{Deserialize, Serialize};

/// The longest `expiration` that a message may have, which is ten years.
pub const MAX_EXPIRATION_MS: u64 = 315_360_000_000;

/// A quorum queue takes every priority above this for high.
pub const HIGHEST_NORMAL_PRIORITY: u8 = 4;

/// The largest body that a broker takes by default, in bytes.
pub fn max_message_size(series: Series) -> u64 {
    if series.has(Behaviour::SmallMessageSizeLimit) {
        16 << 20
    } else {
        128 << 20
    }
}

impl SeriesRange {
    /// Where a quorum queue uses its default delivery limit in place of one that is no integer.
    /// Elsewhere it compares its count with a float as it stands, and never reaches any other value.
    pub const DELIVERY_LIMIT_MUST_BE_AN_INTEGER: SeriesRange = Row::LimitAsFloat.since();

    /// Where a policy's `expires` beats a quorum queue's `x-expires`, even if that is shorter.
    pub const QUORUM_EXPIRES_BY_POLICY: SeriesRange = Row::ExpiresBesidePolicy.before();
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

/// One of the four reasons for which a queue dead-letters a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    /// A consumer rejects it without requeue.
    Reject,
    /// It outlives the queue's TTL.
    Expire,
    /// A newer message pushes it past the length limit.
    Overflow,
    /// It is requeued until a quorum queue's delivery limit.
    Exhaust,
}

/// What an [`Action`] did to the copy of a message in one queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fate {
    /// The copy left the queue. It may have reached no other.
    Moved,
    /// The queue has no setting by which this action moves a message.
    Stayed,
    /// The queue held no copy to act on.
    NoCopy,
    /// It is not known that the action moved the copy: a shortened TTL may have come first.
    Unclear,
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
    pub const ALL: [Action; 4] = [
        Action::Reject,
        Action::Expire,
        Action::Overflow,
        Action::Exhaust,
    ];

    /// As a contract spells it.
    pub fn name(self) -> &'static str {
        match self {
            Action::Reject => "reject",
            Action::Expire => "expire",
            Action::Overflow => "overflow",
            Action::Exhaust => "exhaust",
        }
    }

    /// The reason that the broker writes in the `x-death` header.
    pub fn reason(self) -> &'static str {
        match self {
            Action::Reject => "rejected",
            Action::Expire => "expired",
            Action::Overflow => "maxlen",
            Action::Exhaust => "delivery_limit",
        }
    }
}
