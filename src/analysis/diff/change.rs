//! A change in routing, and the example messages that show it.

use super::{
    cause::Cause,
    sides::{Placed, Side, Sides},
};
use crate::topology::QueueName;
use crate::{
    contract::{Case, Message, Step},
    rabbitmq::{Fate, Outcome},
};
use std::collections::BTreeSet;

/// Everything that follows from one cause, or from a few that belong together.
pub struct Change {
    /// The same for the same causes and effects, wherever they stand in the files.
    pub id: String,
    /// Those of the old side come first.
    pub causes: Vec<Placed<Cause>>,
    /// The queues that lose some messages.
    pub lost: BTreeSet<String>,
    /// The queues that gain some messages.
    pub gained: BTreeSet<String>,
    /// Gravest first, and never empty. Every queue that loses or gains is in one.
    pub examples: Vec<Example>,
}

/// One message with the same steps on both sides.
pub struct Example {
    /// What each side is predicted to do. They differ in the last hop.
    pub cases: Sides<Case>,
    /// What the last hop does to the copy. A contract cannot expect [`Fate::Stayed`], so a case
    /// that ends in it cannot pass as written.
    pub fates: Sides<Fate>,
    /// The unpredictable exchanges that the message also goes to, alike on both sides. The queues
    /// behind them are not in `cases`.
    pub not_followed_through: BTreeSet<String>,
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
    /// The gravest effect that an example shows.
    pub fn effect(&self) -> Effect {
        self.examples.first().map_or(Effect::Gain, Example::effect)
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
    pub fn extra_queues(&self, side: Side) -> Vec<&str> {
        let others = self.queues(side.other());
        let copies_on_other_side = |name| {
            others.partition_point(|other| other <= name)
                - others.partition_point(|other| other < name)
        };
        self.queues(side)
            .chunk_by(|a, b| a == b)
            .filter(|copies| copies.len() > copies_on_other_side(&copies[0]))
            .map(|copies| copies[0].name.as_str())
            .collect()
    }

    pub fn lost(&self) -> Vec<&str> {
        self.extra_queues(Side::Old)
    }

    pub fn gained(&self) -> Vec<&str> {
        self.extra_queues(Side::New)
    }

    pub fn effect(&self) -> Effect {
        if self.lost().is_empty() && !self.publish_starts_to_fail() {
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

    /// Whether a publish that was possible has a new outcome other than delivery.
    fn publish_starts_to_fail(&self) -> bool {
        let Sides { old, new } = &self.cases;
        let is_delivered = new.outcome == Outcome::Confirmed && !new.queues.is_empty();
        self.outcome_differs() && old.outcome != Outcome::ChannelError && !is_delivered
    }
}
