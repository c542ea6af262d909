//! Problems of shovels and federation links.
//!
//! `setup.rs` asks whether each link starts, and `journeys.rs` follows messages across those that
//! do. `linked.rs` tells the other checks what links do in a vhost.

mod journeys;
mod linked;
mod losses;
mod setup;

pub(super) use linked::Linked;

use super::{About, Code, Finding, Problem, Severity, dead_letters::Undelivered};
use crate::{
    model::links::{
        Link, LinkDoubt, LinkFault, LinkName, NetworkModel, Obstacle, Source, UnlinkedCause,
    },
    rabbitmq::Action,
    topology::{ObjectKey, QueueName, VhostId},
};

/// Queues are named as seen from the vhost that declares the link.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum LinkProblem {
    CannotStart {
        link: LinkName,
        fault: LinkFault,
    },
    /// What the link publishes comes to no queue.
    Undelivered {
        link: LinkName,
        obstacle: Obstacle,
        fate: Undelivered,
        /// An exchange whose name is like that of the missing one.
        similar: Option<String>,
        extent: Extent,
    },
    /// A message comes back to the first of these links as it was.
    Loop {
        links: Vec<LinkName>,
    },
    /// `queue` gets several copies of one message, the last of them by `link`.
    Doubles {
        link: LinkName,
        queue: QueueName,
        copies: usize,
    },
    /// A message that the shovel has put in `queue` is dead-lettered from there to no queue.
    LostOnDeparture {
        link: LinkName,
        queue: QueueName,
        action: Action,
        exchange: String,
        key: String,
    },
    /// A policy, a set or an upstream yields no link.
    Unlinked(UnlinkedCause),
    /// The link names a vhost that the sources of a whole broker lack.
    VhostMissing {
        link: LinkName,
        vhost: String,
    },
    /// The upstream exchange matches the bindings of the downstream one by another type's rules.
    TypesDiffer {
        link: LinkName,
        upstream_type: String,
        downstream_type: String,
    },
    /// What crosses the link cannot be predicted.
    Unchecked {
        link: LinkName,
        doubt: LinkDoubt,
    },
    /// An exchange, a queue or a key in its settings is a placeholder that has no value.
    Placeholder {
        link: LinkName,
    },
    /// The source did not let the links of this vhost be read.
    Unread,
    QueueFederation {
        link: LinkName,
    },
    /// No source declares a queue that the shovel names, so the shovel does.
    DeclaresQueue {
        link: LinkName,
        queue: String,
        similar: Option<String>,
    },
    /// The shovel binds the empty key on this topic exchange, as it does when it is given none.
    EmptySourceKey {
        exchange: String,
    },
    /// The binding needs this exchange or queue, which only a link declares.
    BindingNeedsLink {
        object: ObjectKey,
    },
    /// The search ran out of budget before it had tried every kind of message.
    SearchIncomplete,
}

/// How sure it is that real messages come to no queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extent {
    /// It is so for all that the link takes, or for a key that a binding spells out.
    Certain,
    /// It is so for some keys or headers, which nobody may send.
    SomeMessages,
    /// No source binds anything to the exchange. Applications may do that.
    NothingBound,
}

impl LinkProblem {
    pub(super) fn code(&self) -> Code {
        match self {
            Self::CannotStart { .. }
            | Self::Undelivered {
                obstacle: Obstacle::Refused(_),
                ..
            } => Code::LinkBroken,
            Self::Undelivered { .. } => Code::LinkMessageLost,
            Self::Loop { .. } => Code::LinkLoop,
            Self::Doubles { .. } => Code::LinkDoubles,
            Self::LostOnDeparture { .. } => Code::LinkReplayLost,
            Self::Unlinked(UnlinkedCause::UpstreamUnused) => Code::UpstreamUnused,
            Self::Unlinked(_) | Self::VhostMissing { .. } => Code::LinkMissing,
            Self::TypesDiffer { .. } => Code::FederationTypesDiffer,
            Self::Unchecked { .. } | Self::Placeholder { .. } | Self::Unread => Code::LinkUnchecked,
            Self::QueueFederation { .. } => Code::QueueFederation,
            Self::DeclaresQueue { .. } => Code::LinkDeclaresQueue,
            Self::EmptySourceKey { .. } => Code::EmptyKeyOnTopic,
            Self::BindingNeedsLink { .. } => Code::BindingNeedsLink,
            Self::SearchIncomplete => Code::NotChecked,
        }
    }

    pub(super) fn severity(&self) -> Severity {
        match self {
            Self::Undelivered { extent, .. } if *extent != Extent::Certain => Severity::Warning,
            _ => self.code().severity(),
        }
    }
}

/// Adds the findings about the links that the `chosen` vhosts declare. `findings` has all others.
pub(super) fn check(network: &NetworkModel, chosen: &[VhostId], findings: &mut Vec<Finding>) {
    setup::check(network, chosen, findings);
    let mut links = network.plan.links.iter();
    if links.any(|link| chosen.contains(&link.declared_in)) {
        journeys::check(network, chosen, findings);
    }
}

/// A finding that stands where the shovel or the upstream is declared.
fn finding(network: &NetworkModel, link: &Link, problem: LinkProblem) -> Finding {
    let about = About::Object(link.name.key());
    Finding {
        vhost: vhost_name(network, link.declared_in),
        ..Finding::new(about, link.location.clone(), Problem::Link(problem))
    }
}

/// Whether a name in the link's settings is yet to be filled in. What it seems to lack may then exist.
fn has_placeholder(link: &Link) -> bool {
    let (source, source_key) = match &link.source {
        Source::Queue(name) => (name, None),
        Source::Exchange { name, key } => (name, key.as_ref()),
    };
    let names = [
        Some(source),
        source_key,
        link.exchange.as_ref(),
        link.key.as_ref(),
    ];
    let mut names = names.into_iter().flatten();
    names.any(|name| name.contains("${") || name.contains("{{"))
}

/// As a finding has it.
fn vhost_name(network: &NetworkModel, vhost: VhostId) -> Option<String> {
    network.plan.network.vhosts[vhost].topology.vhost.clone()
}
