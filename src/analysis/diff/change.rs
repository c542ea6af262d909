//! A change, and the example messages that show it.

use super::{
    accept_id::accept_id,
    cause::Cause,
    sides::{Placed, Side, Sides},
    upgrade::{RefusedObject, SeriesChange, Subject},
};
use crate::{
    contract::{Case, Message, Step},
    model::links::LinkName,
    rabbitmq::{Fate, Outcome},
    source::Location,
    topology::{ObjectKey, QueueName, Topology, VhostId, VhostName},
};
use std::collections::BTreeSet;

/// One finding: everything that follows from one cause, or from a few that belong together.
///
/// Every kind of finding has this shape, so the gate, the accept list and each view treat all alike.
/// A new kind needs a [`ChangeKind`], its text in `accept_id`, and its words in `report::diff::kinds`.
pub struct Change {
    /// The same for the same causes and effects, wherever they stand in the files.
    pub id: String,
    pub kind: ChangeKind,
    /// The gravest, if it has several.
    pub effect: Effect,
    /// Those of the old side come first.
    pub causes: Vec<Placed<Cause>>,
    /// The queues of its own vhost that lose some messages.
    pub lost: BTreeSet<String>,
    /// The queues of its own vhost that gain some messages.
    pub gained: BTreeSet<String>,
    /// Recorded messages first, and then the gravest. There are none of a kind that no one message shows.
    pub examples: Vec<Example>,
}

pub enum ChangeKind {
    /// Messages go to other queues of the vhost. Every queue that loses or gains is in an example.
    Routing,
    /// The queue, or a binding that leads to it, got recorded messages and gets none.
    Starved {
        queue: String,
        /// Whether it is only the binding, since other recorded messages still reach the queue.
        gets_others: bool,
    },
    /// A recorded message that reached the queue has given way to one that nothing is bound for.
    KeyRenamed {
        queue: String,
    },
    CannotPublish {
        user: String,
        exchanges: BTreeSet<String>,
    },
    CannotRead {
        user: String,
        queues: BTreeSet<String>,
    },
    BeyondLink(Box<BeyondLink>),
    /// A link has gone, across which no message could be followed.
    LinkRemoved(LinkName),
    /// Two of the new sources declare this object differently.
    Conflict(ObjectKey),
    /// What only a comparison across series looks for.
    Series(Box<SeriesChange>),
}

/// Copies come to rest in other queues once shovels and federation have run.
pub struct BeyondLink {
    pub link: LinkName,
    /// The vhost in which the examples are published, and from which queues are named.
    pub start: Sides<VhostId>,
    /// Its name, if it is not the compared vhost that has this finding.
    pub published_in: Option<VhostName>,
    /// The queues that get more copies on each side.
    pub queues: Sides<BTreeSet<QueueName>>,
}

/// One message with the same steps on both sides.
#[derive(Clone)]
pub struct Example {
    /// What each side is predicted to do. They differ in the last hop.
    pub cases: Sides<Case>,
    /// What the last hop does to the copy. A contract cannot expect [`Fate::Stayed`], so a case
    /// that ends in it cannot pass as written.
    pub fates: Sides<Fate>,
    /// The unpredictable exchanges that the message also goes to, alike on both sides. The queues
    /// behind them are not in `cases`.
    pub not_followed_through: BTreeSet<String>,
    /// Where a recording has the message. `None` if the search has made it up.
    pub recorded_at: Option<Location>,
}

/// What a change means for a message. The gravest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// A loss of which the publisher is not told.
    SilentLoss,
    /// A queue loses the message, or a publish that was possible starts to fail.
    Loss,
    Gain,
}

impl Effect {
    pub fn is_loss(self) -> bool {
        self != Effect::Gain
    }

    pub fn is_silent(self) -> bool {
        self == Effect::SilentLoss
    }
}

impl Change {
    /// One that has no id, cause, queue or example yet.
    pub(super) fn new(kind: ChangeKind, effect: Effect) -> Change {
        Change {
            id: String::new(),
            kind,
            effect,
            causes: Vec::new(),
            lost: BTreeSet::new(),
            gained: BTreeSet::new(),
            examples: Vec::new(),
        }
    }

    /// The finished change, which is one of the vhost with these `topologies`.
    pub(super) fn with_id(mut self, topologies: Sides<&Topology>) -> Change {
        self.id = accept_id(topologies.map(|topology| topology.vhost.as_deref()), &self);
        self
    }

    pub fn is_of_routing(&self) -> bool {
        matches!(self.kind, ChangeKind::Routing)
    }

    pub fn of_series(&self) -> Option<&SeriesChange> {
        match &self.kind {
            ChangeKind::Series(change) => Some(change),
            _ => None,
        }
    }

    /// The objects that the new series refuses, if it is about such.
    pub fn refused(&self) -> &[RefusedObject] {
        match self.of_series().map(|change| &change.subject) {
            Some(Subject::Refused(objects)) => objects,
            _ => &[],
        }
    }

    /// The vhost of its examples, if that is not the compared vhost that has the change.
    pub fn published_in(&self) -> Option<&VhostName> {
        match &self.kind {
            ChangeKind::BeyondLink(beyond) => beyond.published_in.as_ref(),
            _ => None,
        }
    }

    /// Whether it concerns a message that an application was recorded sending.
    pub fn touches_recorded(&self) -> bool {
        matches!(
            self.kind,
            ChangeKind::Starved { .. } | ChangeKind::KeyRenamed { .. }
        ) || self
            .examples
            .first()
            .is_some_and(|example| example.recorded_at.is_some())
    }
}

impl Example {
    pub fn message(&self) -> &Message {
        &self.cases.old.message
    }

    /// The rejects and expiries after the publish. Their expected queues are the old side's.
    pub fn steps(&self) -> &[Step] {
        &self.cases.old.then
    }

    /// Where the message, or the copy that the last step acts on, ends up. The list is sorted, and
    /// has a name for each copy.
    pub fn queues(&self, side: Side) -> &[QueueName] {
        match self.cases[side].then.last() {
            Some(step) if self.fates[side] == Fate::Stayed => std::slice::from_ref(&step.queue),
            Some(step) => &step.queues,
            None => &self.cases[side].queues,
        }
    }

    /// The queues that get more copies on `side` than on the other, sorted.
    pub fn extra_queue_names(&self, side: Side) -> Vec<&QueueName> {
        let others = self.queues(side.other());
        let copies_on_other_side = |name| {
            others.partition_point(|other| other <= name)
                - others.partition_point(|other| other < name)
        };
        self.queues(side)
            .chunk_by(|a, b| a == b)
            .filter(|copies| copies.len() > copies_on_other_side(&copies[0]))
            .map(|copies| &copies[0])
            .collect()
    }

    /// Those of them that are in the vhost in which the message is published.
    pub fn extra_queues(&self, side: Side) -> Vec<&str> {
        let names = self.extra_queue_names(side).into_iter();
        names.filter_map(QueueName::local).collect()
    }

    pub fn lost(&self) -> Vec<&str> {
        self.extra_queues(Side::Old)
    }

    pub fn gained(&self) -> Vec<&str> {
        self.extra_queues(Side::New)
    }

    pub fn effect(&self) -> Effect {
        if self.extra_queue_names(Side::Old).is_empty() && !self.publish_starts_to_fail() {
            Effect::Gain
        } else if self.cases.new.outcome == Outcome::Confirmed || !self.steps().is_empty() {
            Effect::SilentLoss
        } else {
            Effect::Loss
        }
    }

    /// Whether the last hop is the publish, and the publisher gets another answer to it.
    pub(super) fn outcome_differs(&self) -> bool {
        self.steps().is_empty() && self.cases.old.outcome != self.cases.new.outcome
    }

    pub(super) fn differs(&self) -> bool {
        self.outcome_differs() || self.queues(Side::Old) != self.queues(Side::New)
    }

    /// Whether the sides differ in more than how many deliveries it takes.
    pub fn shows_a_change(&self) -> bool {
        self.differs() || self.fates.differ()
    }

    /// Whether a publish that was possible has a new outcome other than delivery.
    fn publish_starts_to_fail(&self) -> bool {
        let Sides { old, new } = &self.cases;
        let is_delivered = new.outcome == Outcome::Confirmed && !new.queues.is_empty();
        self.outcome_differs() && old.outcome != Outcome::ChannelError && !is_delivered
    }
}
