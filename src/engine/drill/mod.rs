//! Faults, injected on purpose. A drill is a few cases, and the facts that show that its fault really happened.

pub mod catalog;
mod node;
mod routing;
mod wire;

use super::{
    Session,
    drill::catalog::Drill,
    gate::collect,
    publish::{Pool, probe},
    replica::Replica,
    watch::Watch,
};
use crate::{
    broker::{Broker, amqp::Connection},
    contract::Case,
    exit::Exit,
    history::{Attempt, Fact, Intent, Record},
    progress::bar,
};
use anyhow::Result;

/// One drill under way, in a sandbox of its own.
struct Exercise<'a> {
    drill: Drill,
    replica: Replica<'a>,
    /// The indices of its cases so far.
    cases: Vec<usize>,
}

/// A drill that cannot finish is held, and the others still run, unless the broker gives no sandbox.
pub async fn run(session: &Session<'_>, drills: &[Drill]) -> Result<()> {
    let (own_node, any_broker): (Vec<_>, Vec<_>) = drills
        .iter()
        .copied()
        .partition(|drill| drill.needs_own_node());
    let progress = bar("drills", drills.len());
    let mut spare = None;
    if !any_broker.is_empty() {
        let (broker, throwaway) = session.access.any(&[]).await?;
        session.record_broker(&broker).await?;
        for drill in any_broker {
            exercise(session, &broker, drill, async |exercise| match drill {
                Drill::Nack | Drill::PartialNack => routing::nack(exercise).await,
                Drill::RemovedBinding => routing::removed_binding(exercise).await,
                Drill::RetryCap => routing::retry_cap(exercise).await,
                _ => wire::cut(exercise).await,
            })
            .await?;
            progress.inc(1);
        }
        spare = throwaway.map(|node| (broker, node));
    }
    for drill in own_node {
        let (broker, mut node) = match spare.take() {
            Some(spare) => spare,
            None => session.access.throwaway(&[]).await?,
        };
        session.record_broker(&broker).await?;
        let is_sound = exercise(session, &broker, drill, async |exercise| match drill {
            Drill::Blocked => node::blocked(exercise, &broker, &node).await,
            _ => node::restart(exercise, &mut node).await,
        })
        .await?;
        spare = is_sound.then_some((broker, node));
        progress.inc(1);
    }
    Ok(())
}

/// Says whether the drill ran to its end.
async fn exercise<'a>(
    session: &'a Session<'a>,
    broker: &Broker,
    drill: Drill,
    work: impl AsyncFnOnce(&mut Exercise<'a>) -> Result<()>,
) -> Result<bool> {
    let replica = Replica::create(
        session,
        broker,
        drill.name(),
        &drill.topology()?,
        Vec::new(),
    )
    .await?;
    let mut exercise = Exercise {
        drill,
        replica,
        cases: Vec::new(),
    };
    let work = async {
        work(&mut exercise).await?;
        let mut watch = Watch::open(&exercise.replica).await?;
        let collected = collect(&exercise.replica, &mut watch).await;
        collected.and(watch.close().await)
    };
    let work = work.await;
    if work.is_ok() && drill == Drill::LostConfirm {
        wire::count_copies(&exercise);
    }
    let concluded = exercise.replica.conclude(work, exercise.cases).await;
    exercise.replica.remove().await;
    match concluded {
        Err(error) if Exit::of(&error) != Exit::Setup => {
            session.journal.problem(
                Exit::of(&error),
                format!("drill {}: {error:#}", drill.name()),
            );
            Ok(false)
        }
        concluded => concluded.map(|()| true),
    }
}

impl Exercise<'_> {
    async fn connect(&self) -> Result<Connection> {
        Connection::open(&self.replica.sandbox.address).await
    }

    fn plan(&mut self, case: &Case) -> usize {
        let index = self
            .replica
            .session
            .journal
            .plan(case, Some(self.drill.name()));
        self.cases.push(index);
        index
    }

    /// Publishes `case`, as a new message or as another attempt at an `earlier` one.
    async fn publish(
        &mut self,
        link: &Connection,
        case: &Case,
        earlier: Option<&Intent>,
    ) -> Result<Attempt> {
        let (journal, index) = (self.replica.session.journal, self.plan(case));
        let intent = earlier.map_or_else(
            || probe(index, &case.message),
            |e| e.again(&case.message, Some(index)),
        );
        let attempt = Pool::new(journal, link)
            .attempt(journal.intend(intent)?, &case.message)
            .await;
        journal.finish(attempt.clone());
        journal.sync().map(|()| attempt)
    }

    /// Records something that the latest case must show.
    fn fact(&self, what: &str, expected: impl ToString, observed: impl ToString) {
        let (expected, observed) = (expected.to_string(), observed.to_string());
        let fact = self.cases.last().map(|&case| Fact {
            case,
            what: what.into(),
            expected,
            observed,
        });
        fact.into_iter()
            .for_each(|fact| self.replica.session.journal.record(Record::Fact(fact)));
    }
}
