//! One link, and why one that was asked for does not work.

use crate::{
    model::{
        Uncertainty, UncertaintyCause, UncertaintyKind,
        access::{Denial, UnknownAccess},
    },
    rabbitmq::links::AckMode,
    source::Location,
    topology::{
        ObjectKey, Unresolved, VhostId,
        links::{SHOVEL, UPSTREAM},
    },
};

/// A position in [`super::LinkPlan::links`].
pub type LinkId = usize;

/// A shovel, or the link between one federated exchange or queue and one upstream.
#[derive(Clone, Debug)]
pub struct Link {
    pub name: LinkName,
    pub declared_in: VhostId,
    /// Of the shovel or the upstream.
    pub location: Location,
    /// `None` for a shovel.
    pub policy: Option<FederationPolicy>,
    pub from: End,
    pub source: Source,
    pub to: End,
    /// The exchange to which it publishes. `None` for the one that the message was sent to.
    pub exchange: Option<String>,
    /// The key with which it publishes. `None` for the message's own.
    pub key: Option<String>,
    pub ack_mode: AckMode,
    /// It carries only messages that have crossed fewer federation links. A shovel ignores this.
    pub max_hops: usize,
    /// The `expiration` that it gives every message.
    pub expiration: Option<u64>,
    pub user_id: UserId,
    /// Why it certainly does not start.
    pub fault: Option<LinkFault>,
    /// Why nothing that comes to it can be predicted.
    pub doubt: Option<LinkDoubt>,
    /// The queue that it consumes. If its source is not resolved, each queue that it may mean.
    pub intakes: Vec<Intake>,
}

/// What tells one link from every other, in any version of a topology.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LinkName {
    pub kind: LinkKind,
    /// Of the shovel or the upstream.
    pub name: String,
    /// The vhost that declares it.
    pub vhost: String,
    /// `None` on our own broker.
    pub host: Option<String>,
    /// The downstream exchange or queue. `None` for a shovel.
    pub federated: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum LinkKind {
    Shovel,
    ExchangeFederation,
    QueueFederation,
}

#[derive(Clone, Debug)]
pub struct FederationPolicy {
    pub name: String,
    pub location: Location,
}

/// One of a link's two connections.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct End {
    pub vhost: Result<VhostId, Unresolved>,
    pub login: Login,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Login {
    /// It connects inside the node, where no permission is checked.
    None,
    User(String),
    /// The name is a placeholder, or the URIs of a list have different ones.
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// It moves the messages of this queue.
    Queue(String),
    /// It copies messages of this exchange. Federation has no key, and uses the downstream bindings.
    Exchange { name: String, key: Option<String> },
}

/// What a link does to a message's `user_id`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum UserId {
    Kept,
    Cleared,
    Set(String),
}

#[derive(Clone, Debug)]
pub struct Intake {
    pub vhost: VhostId,
    pub queue: String,
    /// Whether the link declares the queue for itself, under a name that no topology states.
    pub is_private: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum LinkFault {
    /// It has neither `src-queue` nor `src-exchange`.
    NoSource,
    TwoSources,
    TwoDestinations,
    /// The exchange is missing, or is the default exchange, to which nothing can be bound.
    NoSuchSourceExchange(String),
    /// The queue is missing, and the shovel is told not to declare it.
    NoSuchQueue(String),
    /// A stream cannot be consumed with `no-ack`.
    StreamWithoutAcks(String),
    Denied(Denial),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum LinkDoubt {
    Source(Unresolved),
    Destination(Unresolved),
    /// An end speaks this protocol, and not AMQP 0-9-1.
    Protocol(String),
    /// It has a `src-delete-after`.
    DeletesItself,
    Access(UnknownAccess),
    /// It logs in as [`Login::Unknown`].
    PlaceholderUser,
    /// It is not known whether the policy that asks for it applies.
    Policy(Box<UncertaintyCause>),
    /// A member of this upstream set has a `uri`, for which the broker refuses the set.
    RefusedSet(String),

    // These are doubts about one message.
    /// Two links consume one queue, and each message goes to one of them.
    SharedQueue {
        queue: String,
        other: LinkName,
    },
    /// The TTL or the length limit is 0, so the link gets the message only if it is ready for it.
    LeavesOnArrival {
        queue: String,
    },
    /// The message comes back to the link as it was, and so goes round for ever.
    Loops,
    /// One queue nacks the message and others take it, so each retry gives those another copy.
    Repeats,
}

/// A policy, an upstream or a set that does not yield a link that it seems to ask for.
#[derive(Clone, Debug)]
pub struct Unlinked {
    pub vhost: VhostId,
    pub declared: ObjectKey,
    pub location: Location,
    pub cause: UnlinkedCause,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum UnlinkedCause {
    NoSuchUpstream {
        name: String,
        similar: Option<String>,
    },
    NoSuchSet {
        name: String,
        similar: Option<String>,
    },
    /// The policy's set is empty, or its pattern matches no upstream.
    NoUpstreamChosen,
    /// The policy `winner` applies to `object` in its place, and does not federate.
    Outranked {
        object: Box<ObjectKey>,
        winner: String,
    },
    /// The policy applies to this exchange, and an internal exchange is never federated.
    InternalExchange(String),
    /// The policy matches no exchange and no queue.
    MatchesNothing,
    /// No policy chooses the upstream.
    UpstreamUnused,
}

impl Link {
    /// The queue to which it publishes by name, as with `dest-queue`.
    pub fn destination_queue(&self) -> Option<&str> {
        match self.exchange.as_deref() {
            Some("") => self.key.as_deref(),
            _ => None,
        }
    }

    pub fn uncertainty(&self, doubt: LinkDoubt) -> Uncertainty {
        let kind = match doubt {
            LinkDoubt::SharedQueue { .. }
            | LinkDoubt::LeavesOnArrival { .. }
            | LinkDoubt::Repeats
            | LinkDoubt::DeletesItself => UncertaintyKind::Chance,
            _ => UncertaintyKind::NotModelled,
        };
        Uncertainty {
            kind,
            cause: UncertaintyCause::Link {
                link: self.name.clone().into(),
                doubt: doubt.into(),
            },
            location: Some(self.location.clone()),
        }
    }

    /// Keeps an earlier doubt.
    pub(super) fn add_doubt(&mut self, doubt: LinkDoubt) {
        self.doubt.get_or_insert(doubt);
    }
}

impl LinkName {
    /// That of the shovel or the upstream.
    pub fn key(&self) -> ObjectKey {
        let component = match self.kind {
            LinkKind::Shovel => SHOVEL,
            LinkKind::ExchangeFederation | LinkKind::QueueFederation => UPSTREAM,
        };
        ObjectKey::Parameter {
            component: component.to_owned(),
            name: self.name.clone(),
        }
    }
}
