//! Runs the shovels and federation links of a stage, for cases with `links = true`.
//!
//! `scope` finds the vhosts that a message can reach over links, and each gets a sandbox. `shovels`
//! and `federation` work out which links those should have, with URIs from `ends`. `start` starts
//! them, and `drain` proves that they have forwarded everything. A link that cannot run has its
//! source watched by `stand_in`, and `holds` holds each case whose message came there.

mod drain;
mod ends;
mod evidence;
mod federation;
mod holds;
mod link;
mod scope;
mod shovels;
mod stand_in;
mod start;
mod watch;

pub use holds::hold_all;
pub use scope::Scope;

use super::Session;
use crate::{
    broker::{Address, links::LinkSandbox},
    history::AttemptId,
    topology::{QueueName, Topology},
};
use drain::Traffic;
use link::{Intake, LinkPlan};
use std::time::Duration;
use watch::Watch;

/// A position in [`Scope::vhosts`], and so among the sandboxes of a stage.
type Position = usize;

/// The links of one stage, from their start to their end.
pub struct StageLinks<'a> {
    session: &'a Session<'a>,
    scope: &'a Scope<'a>,
    sandboxes: Vec<LinkSandbox>,
    plan: LinkPlan,
    /// The indices of the stage's cases.
    cases: Vec<usize>,
    watch: Watch,
    traffic: Traffic,
    timeout: Duration,
}

/// One vhost of the scope, with its clone.
pub struct ClonedVhost<'a> {
    pub sandbox: LinkSandbox,
    pub address: &'a Address,
    /// What the broker had after the import.
    pub topology: &'a Topology,
}

impl StageLinks<'_> {
    /// The queues from which a shovel takes. No copy rests there, and no other consumer may compete.
    pub fn source_queues(&self) -> Vec<QueueName> {
        let mut queues = Vec::new();
        for link in &self.plan.links {
            if let Intake::Queue(name) = &link.intake {
                queues.push(self.scope.queue_name(link.source, name));
            }
        }
        queues
    }

    /// The id of the markers that are sent through links. They can land in any queue.
    pub fn marker_id(&self) -> AttemptId {
        *self.watch.marker_id
    }
}
