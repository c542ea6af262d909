//! One clone of a topology in a sandbox, read back before and after it is used.
//!
//! Where links are to run, it comes with a clone of each vhost to which they lead.

use super::{Session, links::ClonedVhost, policies, stage::StageVhost};
use crate::{
    broker::{
        Broker, Kind,
        additions::Additions,
        amqp::Connection,
        live::{Live, NodeStates},
        sandbox::{Filled, Sandbox},
    },
    error::{self, ErrorKind},
    history::{Alteration, Record, Stage},
    progress::spinner,
    text::count,
    topology::{Policy, Topology, VhostName},
};
use anyhow::{Context, Result};
use futures_util::future::{join_all, try_join_all};
use serde_json::json;

const MAX_CHANGES_SHOWN: usize = 10;

/// More vhosts at once could keep a small machine from answering in time.
const MAX_CONCURRENT_IMPORTS: usize = 12;

pub struct TopologyClone<'a> {
    pub session: &'a Session<'a>,
    pub sandbox: Sandbox,
    /// How cases name this vhost. `None` for the one in which they are published.
    pub name: Option<VhostName>,
    /// The clones of the vhosts to which links lead from this one.
    linked: Vec<TopologyClone<'a>>,
    /// What the broker had after the import, and must still have at the end.
    pub baseline: Live,
    /// The operator policies in the baseline that the broker has set.
    preset_policies: Vec<Policy>,
    /// The imported policies that crash a queue, with their places in the user's file.
    crashing_policies: Vec<Policy>,
    nodes_before: NodeStates,
    stage_name: String,
}

impl<'a> TopologyClone<'a> {
    /// `alterations` says how `topology` differs from the user's, and is only recorded.
    pub async fn create(
        session: &'a Session<'a>,
        broker: &Broker,
        stage_name: &str,
        topology: &Topology,
        alterations: Vec<Alteration>,
    ) -> Result<TopologyClone<'a>> {
        let _spinner = spinner("cloning the topology");
        let lent_vhost = match broker.kind {
            // The vhost that the user lent is on another broker.
            Kind::Throwaway => None,
            Kind::Named | Kind::Kept => session.lent_vhost.as_deref(),
        };
        save_topology(session, stage_name, "tested", topology)?;
        let sandbox = Sandbox::create(broker, lent_vhost, topology, &session.cleanup).await?;
        TopologyClone::fill(session, sandbox, stage_name, topology, alterations).await
    }

    /// Clones `vhosts` side by side, into sandboxes in which links may run. The stage of the second
    /// is recorded as `STAGE-2`, and so on.
    pub async fn create_for_links(
        session: &'a Session<'a>,
        broker: &Broker,
        stage_name: &str,
        vhosts: &[StageVhost],
    ) -> Result<TopologyClone<'a>> {
        let _spinner = spinner("cloning the vhosts that links join");
        let create = async |(position, vhost): (usize, &StageVhost)| {
            let stage_name = match position {
                0 => stage_name.to_owned(),
                _ => format!("{stage_name}-{}", position + 1),
            };
            let topology = &vhost.topology;
            save_topology(session, &stage_name, "tested", topology)?;
            let sandbox = Sandbox::create_for_links(broker, topology, &session.cleanup).await?;
            let alterations = vhost.alterations.clone();
            let mut clone =
                TopologyClone::fill(session, sandbox, &stage_name, topology, alterations).await?;
            clone.name = vhost.name.clone();
            anyhow::Ok(clone)
        };
        let mut clones = Vec::new();
        for batch in Vec::from_iter(vhosts.iter().enumerate()).chunks(MAX_CONCURRENT_IMPORTS) {
            clones.extend(try_join_all(batch.iter().copied().map(&create)).await?);
        }
        let mut clones = clones.into_iter();
        let mut first = clones.next().context("a stage has no vhost")?;
        first.linked = clones.collect();
        Ok(first)
    }

    async fn fill(
        session: &'a Session<'a>,
        sandbox: Sandbox,
        stage_name: &str,
        topology: &Topology,
        alterations: Vec<Alteration>,
    ) -> Result<TopologyClone<'a>> {
        session.journal.record(Record::Stage(Stage {
            name: stage_name.into(),
            vhost: sandbox.address.vhost().to_owned(),
            alterations,
        }));
        session.journal.sync()?;

        let nodes_before = sandbox.nodes().await?;
        let Filled {
            live: baseline,
            additions,
        } = match sandbox.fill(topology).await {
            Ok(filled) => filled,
            Err(import_error) => {
                // A node that fails during the import makes the broker refuse objects that are
                // sound, so a change in the cluster is reported in place of the refusal.
                let nodes_now = sandbox.nodes().await;
                sandbox.leave().await;
                require_same_nodes(&nodes_before, &nodes_now?)?;
                return Err(import_error);
            }
        };
        save_topology(session, stage_name, "before", &baseline.topology)?;
        require_same_topology(topology, &additions.removed_from(&baseline.topology))?;
        report_additions(session, &additions);
        policies::require_no_tie(&additions.operator_policies, topology)?;
        Ok(TopologyClone {
            session,
            sandbox,
            name: None,
            linked: Vec::new(),
            baseline,
            preset_policies: additions.operator_policies,
            crashing_policies: policies::with_crashing_ttl(topology),
            nodes_before,
            stage_name: stage_name.into(),
        })
    }

    /// This clone, and then those to which links lead.
    pub fn vhosts(&self) -> impl Iterator<Item = &TopologyClone<'a>> {
        std::iter::once(self).chain(&self.linked)
    }

    /// It is empty unless the clone was created for links.
    pub fn vhosts_for_links(&self) -> Vec<ClonedVhost<'_>> {
        let mut vhosts = Vec::new();
        for clone in self.vhosts() {
            vhosts.extend(clone.sandbox.for_links().map(|sandbox| ClonedVhost {
                sandbox,
                address: &clone.sandbox.address,
                topology: &clone.baseline.topology,
            }));
        }
        vhosts
    }

    /// Reads the baseline again, since links declare the queues and exchanges that they miss.
    pub async fn accept_what_links_declared(&mut self) -> Result<()> {
        let read = try_join_all(self.vhosts().map(|clone| clone.sandbox.read())).await?;
        for (clone, live) in self.vhosts().zip(&read) {
            save_topology(self.session, &clone.stage_name, "linked", &live.topology)?;
        }
        let linked = self.linked.iter_mut().map(|clone| &mut clone.baseline);
        for (baseline, live) in std::iter::once(&mut self.baseline).chain(linked).zip(read) {
            *baseline = live;
        }
        Ok(())
    }

    pub async fn connect(&self) -> Result<Connection> {
        Connection::open(&self.sandbox.address).await
    }

    pub fn is_clustered(&self) -> bool {
        self.nodes_before.len() > 1
    }

    /// Records `cases` as observed, but only if `work` succeeded and no object, node or leader has
    /// changed under it. A lost node can nack or drop a message that the topology routes well.
    pub async fn conclude(&self, work: Result<()>, cases: Vec<usize>) -> Result<()> {
        let blame = |error| {
            self.vhosts()
                .fold(error, |error, clone| clone.blame_policy(error))
        };
        let work = work.map_err(blame);
        let read_again = async |clone: &TopologyClone<'_>| {
            let read = clone.require_undisturbed().await;
            read.map_err(|disturbance| clone.blame_crash(disturbance))
        };
        if let Err(disturbance) = try_join_all(self.vhosts().map(read_again)).await {
            // Only one error can be returned, so the other is recorded here.
            if let Err(error) = &work {
                self.session.record_problem(error);
            }
            return Err(disturbance);
        }
        work?;
        self.session.journal.record(Record::Observed { cases });
        self.session.journal.sync()
    }

    /// A message or a queue that vanishes looks like somebody's doing, although a policy can be
    /// the cause.
    fn blame_policy(&self, error: anyhow::Error) -> anyhow::Error {
        let error = self.blame_crash(error);
        let mut discarding = self
            .preset_policies
            .iter()
            .filter(|policy| policies::discards_messages(policy));
        if ErrorKind::of(&error) == ErrorKind::Interference
            && let Some(policy) = discarding.find(|policy| self.queue_under(policy).is_some())
        {
            return error::no_answer(format!(
                "the broker's own operator {policy} sets {}, and may have discarded messages; \
                 otherwise {error:#}",
                json!(policy.definition)
            ));
        }
        error
    }

    /// What a crash looks like depends on how soon the queue is back.
    fn blame_crash(&self, error: anyhow::Error) -> anyhow::Error {
        if !matches!(
            ErrorKind::of(&error),
            ErrorKind::Interference | ErrorKind::NoAnswer
        ) {
            return error;
        }
        for policy in &self.crashing_policies {
            if let Some(queue) = self.queue_under(policy) {
                return error::topology_refused(format!(
                    "{}: the message-ttl of {policy} is more than an Erlang timer can hold, so \
                     queue {queue} crashes when a message has to wait in it. Remove the key, or \
                     set at most 315360000000, which is ten years. It looked as if {error:#}",
                    policy.location
                ));
            }
        }
        error
    }

    fn queue_under(&self, policy: &Policy) -> Option<&str> {
        policies::queue_under(&self.baseline.topology, policy)
    }

    async fn require_undisturbed(&self) -> Result<()> {
        let nodes_now = self.sandbox.nodes().await.map_err(cannot_read_again)?;
        let now = self.sandbox.read().await.map_err(cannot_read_again)?;
        save_topology(self.session, &self.stage_name, "after", &now.topology)?;
        require_same_nodes(&self.nodes_before, &nodes_now)?;
        require_same_topology(&self.baseline.topology, &now.topology)?;
        for (queue, placement) in &now.placements {
            if self.baseline.placements.get(queue) != Some(placement) {
                return Err(error::no_answer(format!(
                    "queue {queue} moved or failed during the run; now: {placement}"
                )));
            }
        }
        Ok(())
    }

    pub async fn remove(self) {
        let _spinner = spinner("removing the sandbox");
        let leave = async |clone: &TopologyClone<'_>| {
            let topology = &clone.baseline.topology;
            let cleanup = &self.session.cleanup;
            clone.sandbox.leave_after_deleting(topology, cleanup).await;
        };
        join_all(self.vhosts().map(leave)).await;
        self.session.clean_up().await;
    }
}

fn report_additions(session: &Session, additions: &Additions) {
    for policy in &additions.operator_policies {
        session.warn(format!(
            "The broker has set operator {policy} in the sandbox, and it was kept: \
             queues that match {} get {}.",
            policy.pattern,
            json!(policy.definition)
        ));
    }
    if !additions.shards.is_empty() {
        session.warn(format!(
            "The sharding plugin has added {} to the sandbox, named after this broker's nodes. \
             They were kept and read like any other.",
            count(additions.shards.len(), "queue")
        ));
    }
}

/// Adds `topology.STAGE.SUFFIX.json` to the evidence.
fn save_topology(session: &Session, stage: &str, suffix: &str, topology: &Topology) -> Result<()> {
    let file_name = format!("topology.{stage}.{suffix}.json");
    session.journal.attach(&file_name, |file| {
        serde_json::to_writer_pretty(&mut *file, topology)?;
        Ok(file.write_all(b"\n")?)
    })
}

fn cannot_read_again(error: anyhow::Error) -> anyhow::Error {
    match ErrorKind::of(&error) {
        ErrorKind::Interference => error,
        _ => error::no_answer(format!("the topology could not be read again: {error:#}")),
    }
}

fn require_same_nodes(before: &NodeStates, now: &NodeStates) -> Result<()> {
    for node in before.keys().chain(now.keys()) {
        if before.get(node) != now.get(node) {
            let state = now.get(node).map_or("gone", String::as_str);
            return Err(error::no_answer(format!(
                "the cluster changed during the run: node {node} is now {state}"
            )));
        }
    }
    Ok(())
}

fn require_same_topology(before: &Topology, after: &Topology) -> Result<()> {
    let removed = before
        .not_in(after)
        .into_iter()
        .map(|object| format!("{} was removed or changed", object.key()));
    let added = after
        .not_in(before)
        .into_iter()
        .map(|object| format!("{} appeared", object.key()));
    let changes: Vec<_> = removed.chain(added).take(MAX_CHANGES_SHOWN).collect();
    if changes.is_empty() {
        return Ok(());
    }
    Err(error::interference(format!(
        "the topology changed during the run: {}",
        changes.join("; ")
    )))
}
