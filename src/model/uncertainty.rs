//! Why the model gives no answer for some message.

use super::{
    access::UnknownAccess,
    links::{LinkDoubt, LinkName},
};
use crate::source::Location;

#[derive(Clone, Debug)]
pub struct Uncertainty {
    pub kind: UncertaintyKind,
    pub cause: UncertaintyCause,
    /// Of the object that is the cause, if one is.
    pub location: Option<Location>,
}

/// The variants are in order of gravity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum UncertaintyKind {
    /// The answer holds for a lone message, but not for one that arrives behind others.
    DependsOnOtherMessages,
    /// The broker always does the same, but the model does not know what that is.
    NotModelled,
    /// The broker itself is arbitrary, so that even a live run proves nothing.
    Chance,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum UncertaintyCause {
    /// The exchange is of a plugin whose rules are not known.
    PluginExchange {
        exchange: String,
        type_name: String,
    },
    /// A hash or random exchange has several destinations.
    ExchangePicksOne {
        exchange: String,
        type_name: String,
    },
    UnknownQueueType {
        queue: String,
        type_name: String,
    },
    /// Policies of equal priority match the exchange or queue `object`, and differ in what matters.
    PolicyTie {
        policies: Vec<String>,
        object: String,
    },
    /// It is not known whether the pattern of this policy matches the exchange or queue `object`.
    UnreadablePattern {
        policy: String,
        object: String,
    },
    /// A quorum queue with a length limit of 0 takes a few messages before it starts to nack.
    QuorumOvershoot {
        queue: String,
    },
    /// Queues with a limit of 0 pass the message on more often than the model follows.
    TooManyLegs,
    /// A quorum queue takes one message that is above its limit on bytes, and then nacks.
    OversizedInQuorum {
        queue: String,
    },
    /// It is not known whether the user may publish the message.
    Access(Box<UnknownAccess>),
    Link {
        link: Box<LinkName>,
        doubt: Box<LinkDoubt>,
    },
    /// The source did not let the shovels and upstreams of this vhost be read.
    LinksUnread {
        vhost: String,
    },
    /// Links pass the message on more often than the model follows.
    TooManyCrossings,
}

impl From<UnknownAccess> for Uncertainty {
    fn from(unknown: UnknownAccess) -> Uncertainty {
        Uncertainty {
            kind: UncertaintyKind::NotModelled,
            location: unknown.location.clone(),
            cause: UncertaintyCause::Access(unknown.into()),
        }
    }
}

/// Keeps the graver of the two in `kept`, or else the earlier.
pub fn keep_gravest(kept: &mut Option<Uncertainty>, new: Uncertainty) {
    if kept.as_ref().is_none_or(|kept| kept.kind < new.kind) {
        *kept = Some(new);
    }
}
