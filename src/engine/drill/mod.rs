//! Faults, injected on purpose.
//!
//! A drill is a few cases, and the facts that show that its fault really happened.

pub mod catalog;
mod node;
mod routing;
mod wire;

use super::{
    Session,
    clone::TopologyClone,
    gate::collect,
    observer::Observer,
    publish::{Pool, probe},
};
use crate::{
    broker::{Broker, amqp::Connection, node::Node},
    contract::Case,
    error::ErrorKind,
    evidence::Journal,
    exit::Exit,
    history::{Attempt, Decision, Fact, Intent, Record},
    progress::bar,
};
use anyhow::{Context, Result};
use catalog::Drill;
use tracing::debug;

/// One drill under way, in a sandbox of its own.
struct DrillRun<'a> {
    drill: Drill,
    clone: TopologyClone<'a>,
    /// The indices of its cases so far.
    cases: Vec<usize>,
}

#[derive(PartialEq, Eq)]
enum Ending {
    Completed,
    /// A problem was recorded, and the drill's cases are held.
    CutShort,
}

/// Runs `drills`. One that cannot finish is held and the others still run, unless the broker gives
/// no sandbox.
pub async fn run(session: &Session<'_>, drills: &[Drill]) -> Result<()> {
    let (on_own_node, on_any_broker): (Vec<Drill>, Vec<Drill>) =
        drills.iter().partition(|drill| drill.needs_own_node());
    let progress = bar("drills", drills.len());
    // A throwaway node that is in good order serves the next drill too.
    let mut reusable = None;
    if !on_any_broker.is_empty() {
        let (broker, throwaway) = session.access.any(&[]).await?;
        session.record_broker(&broker).await?;
        for drill in on_any_broker {
            run_one(session, &broker, None, drill).await?;
            progress.inc(1);
        }
        reusable = throwaway.map(|node| (broker, node));
    }
    for drill in on_own_node {
        let (broker, mut node) = match reusable.take() {
            Some(running) => running,
            None => session.access.throwaway(&[]).await?,
        };
        session.record_broker(&broker).await?;
        if run_one(session, &broker, Some(&mut node), drill).await? == Ending::Completed {
            reusable = Some((broker, node));
        }
        progress.inc(1);
    }
    Ok(())
}

async fn run_one(
    session: &Session<'_>,
    broker: &Broker,
    own_node: Option<&mut Node>,
    drill: Drill,
) -> Result<Ending> {
    let name = drill.name();
    debug!(drill = name, "starting a drill");
    let topology = drill.topology()?;
    let mut run = DrillRun {
        drill,
        clone: TopologyClone::create(session, broker, name, &topology, Vec::new()).await?,
        cases: Vec::new(),
    };
    let worked = run.perform(broker, own_node).await;
    let concluded = run.clone.conclude(worked, run.cases).await;
    run.clone.remove().await;

    let Err(error) = concluded else {
        return Ok(Ending::Completed);
    };
    let kind = ErrorKind::of(&error);
    if kind == ErrorKind::Setup {
        return Err(error);
    }
    let message = format!("drill {name}: {error:#}");
    session.journal.problem(Exit::from(kind), message);
    Ok(Ending::CutShort)
}

impl<'a> DrillRun<'a> {
    /// Injects the fault, and then reads every queue.
    async fn perform(&mut self, broker: &Broker, own_node: Option<&mut Node>) -> Result<()> {
        self.inject_fault(broker, own_node).await?;
        let mut observer = Observer::open(&self.clone).await?;
        let collected = collect(&self.clone, &mut observer).await;
        let closed = observer.close().await;
        collected.and(closed)?;
        if self.drill == Drill::LostConfirm {
            wire::count_copies(self);
        }
        Ok(())
    }

    async fn inject_fault(&mut self, broker: &Broker, own_node: Option<&mut Node>) -> Result<()> {
        let no_node = "this drill needs a throwaway node";
        match self.drill {
            Drill::CutBeforePublish => wire::cut_before_publish(self).await,
            Drill::LostConfirm => wire::lost_confirm(self).await,
            Drill::LostReturn => wire::lost_return(self).await,
            Drill::Nack => routing::nack(self).await,
            Drill::PartialNack => routing::partial_nack(self).await,
            Drill::RemovedBinding => routing::removed_binding(self).await,
            Drill::RetryCap => routing::retry_cap(self).await,
            Drill::Blocked => node::blocked(self, broker, own_node.context(no_node)?).await,
            Drill::Restart => node::restart(self, own_node.context(no_node)?).await,
        }
    }

    fn journal(&self) -> &'a Journal {
        self.clone.session.journal
    }

    /// Records `case` as a part of this drill, and gives its index.
    fn add_case(&mut self, case: &Case) -> usize {
        let index = self.journal().plan(case, Some(self.drill.name()));
        self.cases.push(index);
        index
    }

    /// Publishes `case` as a new message.
    async fn publish(&mut self, connection: &Connection, case: &Case) -> Result<Attempt> {
        let intent = probe(self.add_case(case), &case.message);
        self.attempt(connection, case, intent).await
    }

    /// Publishes `case` as another attempt at an `earlier` message.
    async fn republish(
        &mut self,
        connection: &Connection,
        case: &Case,
        earlier: &Intent,
    ) -> Result<Attempt> {
        let intent = earlier.again(&case.message, Some(self.add_case(case)));
        self.attempt(connection, case, intent).await
    }

    async fn attempt(
        &self,
        connection: &Connection,
        case: &Case,
        intent: Intent,
    ) -> Result<Attempt> {
        let journal = self.journal();
        let intent = journal.intend(intent)?;
        let pool = Pool::new(journal, connection);
        let attempt = pool.attempt(intent, &case.message).await;
        journal.finish(attempt.clone());
        journal.sync()?;
        Ok(attempt)
    }

    /// Records something that the latest case must show. The judge compares the two values.
    fn record_fact(&self, what: &str, expected: impl ToString, observed: impl ToString) {
        if let Some(&case) = self.cases.last() {
            self.journal().record(Record::Fact(Fact {
                case,
                what: what.into(),
                expected: expected.to_string(),
                observed: observed.to_string(),
            }));
        }
    }

    fn record_decision(&self, expected: Decision, attempt: &Attempt) {
        self.record_fact("decision", expected.name(), attempt.decision.name());
    }
}
