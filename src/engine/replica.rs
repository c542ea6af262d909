//! One clone of a topology in a sandbox, read back before and after it is used.

use super::Session;
use crate::{
    broker::{Broker, Kind, live::Live, sandbox::Sandbox},
    error,
    exit::Exit,
    history::{Alteration, Record, Stage},
    progress::spinner,
    topology::Topology,
};
use anyhow::Result;
use std::collections::BTreeMap;

pub struct Replica<'a> {
    pub session: &'a Session<'a>,
    pub sandbox: Sandbox,
    /// What the broker must still have at the end.
    pub baseline: Live,
    nodes: BTreeMap<String, String>,
    name: String,
}

impl<'a> Replica<'a> {
    pub async fn create(
        session: &'a Session<'a>,
        broker: &Broker,
        name: &str,
        topology: &Topology,
        alterations: Vec<Alteration>,
    ) -> Result<Replica<'a>> {
        let _spinner = spinner("cloning the topology");
        attach(session, name, "tested", topology)?;
        let lent = session
            .lent
            .as_deref()
            .filter(|_| broker.kind != Kind::Throwaway);
        let sandbox = Sandbox::create(broker, lent, topology, &session.cleanup).await?;
        let vhost = sandbox.address.vhost().to_owned();
        session.journal.record(Record::Stage(Stage {
            name: name.into(),
            vhost,
            alterations,
        }));
        session.journal.sync()?;
        let nodes = sandbox.nodes().await?;
        let baseline = match sandbox.fill(topology).await {
            Ok(baseline) => baseline,
            Err(error) => {
                // A node that fails during the import makes the broker refuse objects that are sound.
                let steady = sandbox
                    .nodes()
                    .await
                    .and_then(|now| require_steady(&nodes, &now));
                sandbox.leave().await;
                return steady.and(Err(error));
            }
        };
        attach(session, name, "before", &baseline.topology)?;
        require_same(topology, &baseline.topology)?;
        Ok(Replica {
            session,
            sandbox,
            baseline,
            nodes,
            name: name.into(),
        })
    }

    pub fn is_clustered(&self) -> bool {
        self.nodes.len() > 1
    }

    /// Reads the topology again. Only if `work` succeeded, and no node or leader has changed under it, do its `cases`
    /// count as observed: a lost node can nack or drop a message that the topology routes well.
    pub async fn conclude(&self, work: Result<()>, cases: Vec<usize>) -> Result<()> {
        let journal = self.session.journal;
        let undisturbed = self.compare().await;
        if let (Err(error), Err(_)) = (&work, &undisturbed) {
            journal.problem(Exit::of(error), format!("{error:#}"));
        }
        undisturbed.and(work)?;
        journal.record(Record::Observed { cases });
        journal.sync()
    }

    async fn compare(&self) -> Result<()> {
        let unknown = |why: String| error::no_answer(why);
        let unreadable = |error: anyhow::Error| match Exit::of(&error) {
            Exit::Interference => error,
            _ => unknown(format!("the topology could not be read again: {error:#}")),
        };
        let nodes = self.sandbox.nodes().await.map_err(unreadable)?;
        let now = self.sandbox.read().await.map_err(unreadable)?;
        attach(self.session, &self.name, "after", &now.topology)?;
        require_steady(&self.nodes, &nodes)?;
        require_same(&self.baseline.topology, &now.topology)?;
        match now
            .homes
            .iter()
            .find(|(queue, home)| self.baseline.homes.get(*queue) != Some(home))
        {
            Some((queue, home)) => Err(unknown(format!(
                "queue {queue} moved or failed during the run; now: {home}"
            ))),
            None => Ok(()),
        }
    }

    pub async fn remove(self) {
        let _spinner = spinner("removing the sandbox");
        self.sandbox.leave().await;
        self.session.clean_up().await;
    }
}

fn attach(session: &Session, stage: &str, when: &str, topology: &Topology) -> Result<()> {
    session
        .journal
        .attach(&format!("topology.{stage}.{when}.json"), |file| {
            serde_json::to_writer_pretty(&mut *file, topology)?;
            Ok(file.write_all(b"\n")?)
        })
}

fn require_steady(before: &BTreeMap<String, String>, now: &BTreeMap<String, String>) -> Result<()> {
    match before
        .keys()
        .chain(now.keys())
        .find(|node| before.get(*node) != now.get(*node))
    {
        Some(node) => {
            let state = now.get(node).map_or("gone", String::as_str);
            Err(error::no_answer(format!(
                "the cluster changed during the run: node {node} is now {state}"
            )))
        }
        None => Ok(()),
    }
}

fn require_same(before: &Topology, after: &Topology) -> Result<()> {
    let (gone, new) = (before.not_in(after), after.not_in(before));
    let gone = gone
        .iter()
        .map(|object| format!("{object} was removed or changed"));
    let changes: Vec<_> = gone
        .chain(new.iter().map(|object| format!("{object} appeared")))
        .take(10)
        .collect();
    if changes.is_empty() {
        return Ok(());
    }
    Err(error::interference(format!(
        "the topology changed during the run: {}",
        changes.join("; ")
    )))
}
