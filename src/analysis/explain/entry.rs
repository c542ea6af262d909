//! The entries of a route tree.

use super::{
    BindingCondition, LinkMet, NearMiss, NoRoom, Outlook, PropertyEffect, Refusal, StepEffect,
    UnknownName,
};
use crate::{
    analysis::departure::DeadLetterRoute,
    model::{
        Uncertainty,
        links::{CrossingResult, LinkName},
    },
    rabbitmq::{Action, settings::PolicyKind},
    source::Location,
    topology::QueueName,
};

/// One entry of a tree that is stored as a list. Its parent is the last before it of lower depth.
#[derive(Clone, Debug)]
pub struct Entry {
    pub depth: usize,
    pub kind: EntryKind,
    pub location: Option<Location>,
}

#[derive(Clone, Debug)]
pub enum EntryKind {
    Refused(Refusal),
    /// A step of a case. The route that follows from it stands below.
    Step {
        action: Action,
        queue: QueueName,
        effect: StepEffect,
    },
    /// The message comes to an exchange or a queue.
    Reached {
        way: Way,
        node: Node,
        visit: Visit,
    },
    NoSuchDeadLetterExchange(UnknownName),
    Unpredictable(Uncertainty),
    /// The tree has reached its size limit.
    RestLeftOut,
    Property(PropertyEffect),

    // These stand below an exchange.
    /// The exchange is the default one, and the key names no queue.
    NoSuchQueue(UnknownName),
    /// The exchange is a delayed-message exchange. The route that follows the delay stands below.
    Delayed {
        milliseconds: u32,
    },
    /// The alternate of a delayed-message exchange gets the message without waiting.
    AlternateGetsExtraCopy,
    NoBindings,
    NoBindingMatches,
    NearMiss(Box<NearMiss>),
    /// The binding is one that a link makes.
    NearMissOfLink(Box<NearMiss>, LinkName),
    NoSuchAlternate {
        exchange: String,
    },

    // These stand below a queue.
    /// The message returns to a queue that it has left, and was not rejected in between.
    DeadLetterCycle,
    PolicyApplies {
        kind: PolicyKind,
        policy: String,
        /// The policies that match too, and have a lower priority.
        outranked: Vec<String>,
    },
    /// Another policy of the same priority matches too.
    PolicyTies {
        kind: PolicyKind,
        policy: String,
        outranked: Vec<String>,
    },
    /// The policy would apply, but has `key`, which this type of queue lacks.
    PolicyDisqualified {
        kind: PolicyKind,
        policy: String,
        key: String,
    },
    /// The queue refuses the message.
    Nacks(NoRoom),
    /// The message expires or overflows at once.
    LeavesOnArrival {
        why: NoRoom,
        action: Action,
        route: Option<DeadLetterRoute>,
    },
    Outlook(Box<Outlook>),
    /// A link consumes the queue. The route beyond it stands below.
    Link(Box<LinkMet>, Box<CrossingResult>),
}

/// How a message comes to an exchange or a queue.
#[derive(Clone, Debug)]
pub enum Way {
    /// It is published or dead-lettered to this exchange.
    Sent,
    Binding(BindingCondition),
    /// `policy` names the alternate exchange. It is `None` if an argument does.
    Alternate {
        policy: Option<String>,
    },
    /// The default exchange delivers to the queue that the key names.
    Name,
}

#[derive(Clone, Debug)]
pub enum Node {
    DefaultExchange,
    Exchange {
        name: String,
        type_name: String,
    },
    Queue {
        name: String,
        type_name: String,
    },
    /// A queue that a link declares for itself.
    LinkQueue,
}

/// Whether the tree goes on below a node, and if not, why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visit {
    First,
    /// The node stands earlier in the tree.
    Repeated,
    TooDeep,
}
