//! The entries of a route tree.

use super::{BindingCondition, NearMiss, Outlook, Refusal, StepEffect, UnknownName};
use crate::{
    analysis::departure::DeadLetterRoute,
    model::Uncertainty,
    rabbitmq::{Action, settings::PolicyKind},
    source::Location,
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
        queue: String,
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
    /// The queue has a length limit of 0, and refuses the message.
    Nacks,
    /// The message expires or overflows at once, since the TTL or the length limit is 0.
    LeavesOnArrival {
        action: Action,
        route: Option<DeadLetterRoute>,
    },
    Outlook(Box<Outlook>),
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
    Exchange { name: String, type_name: String },
    Queue { name: String, type_name: String },
}

/// Whether the tree goes on below a node, and if not, why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visit {
    First,
    /// The node stands earlier in the tree.
    Repeated,
    TooDeep,
}
