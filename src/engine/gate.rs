//! Tests cases against clones of a topology.

use super::{
    Session, journey,
    publish::Pool,
    replica::Replica,
    stage::{Stage, stages},
    watch::Watch,
};
use crate::{
    broker::{Broker, amqp::Connection},
    contract::Case,
    error,
    progress::{bar, spinner},
    rabbitmq::Series,
    text::printable,
    topology::{Object, Topology},
};
use anyhow::Result;
use std::{collections::HashSet, time::Duration};

/// How long nothing must arrive before dead-lettering that no barrier orders is taken to be over.
pub const DEAD_LETTER_WAIT: Duration = Duration::from_millis(250);
const MAX_PASSES: usize = 40;
const CANARY: &str = "canary";

/// `prefix` tells the stages of one topology from those of another in the same run.
pub async fn run(
    session: &Session<'_>,
    (broker, series): (&Broker, Series),
    prefix: &str,
    topology: &Topology,
    cases: &[(usize, &Case)],
) -> Result<()> {
    require_reachable_names(topology)?;
    let mut keeping = HashSet::new();
    for mut stage in stages(topology, cases, series) {
        let (name, alterations) = (
            format!("{prefix}{}", stage.name),
            std::mem::take(&mut stage.alterations),
        );
        let replica = Replica::create(session, broker, &name, &stage.topology, alterations).await?;
        let (link, mut watch) = tokio::try_join!(
            Connection::open(&replica.sandbox.address),
            Watch::open(&replica)
        )?;
        let pool = Pool::new(session.journal, &link);
        let work = async {
            if stage.has_steps() {
                watch
                    .queues
                    .iter_mut()
                    .for_each(|queue| queue.sheds &= !keeping.contains(&queue.name));
                return journey::walk(&replica, &mut watch, &pool, &stage).await;
            }
            routes(&replica, &mut watch, &pool, &stage).await?;
            if stage.cases.len() < cases.len() {
                keeping = watch.scout(DEAD_LETTER_WAIT).await?;
            }
            Ok(())
        };
        let concluded = replica
            .conclude(
                work.await,
                stage.cases.iter().map(|(index, _)| *index).collect(),
            )
            .await;
        let (closed, ()) = tokio::join!(watch.close(), link.close());
        replica.remove().await;
        concluded.and(closed)?;
    }
    Ok(())
}

/// The import takes these names, but the broker strips line breaks from those that clients give it.
fn require_reachable_names(topology: &Topology) -> Result<()> {
    let is_unreachable = |object: &Object| match object {
        Object::Queue(queue) => queue.name.is_empty() || queue.name.contains(['\n', '\r']),
        Object::Exchange(exchange) => exchange.name.contains(['\n', '\r']),
        _ => false,
    };
    topology
        .objects()
        .find(is_unreachable)
        .map_or(Ok(()), |object| {
            let (place, name) = (topology.place(object.line()), object.to_string());
            let why = "no client can use a name that is empty or holds a line break";
            Err(error::topology_refused(format!(
                "{place}: {}: {why}",
                printable(&name)
            )))
        })
}

async fn routes(
    replica: &Replica<'_>,
    watch: &mut Watch<'_>,
    pool: &Pool<'_>,
    stage: &Stage<'_>,
) -> Result<()> {
    if stage.cases.is_empty() {
        return Ok(());
    }
    // Whoever purges a queue, or takes from it and leaves again, takes the canary at its head first.
    let guarded = watch.those(|queue| !queue.sheds);
    if let Some(&queue) = watch.mark(&guarded, CANARY).await?.first() {
        return Err(error::no_answer(format!(
            "queue {} refused our marker",
            watch.queues[queue].name
        )));
    }
    pool.publish(&stage.cases, &bar("publishing", stage.cases.len()))
        .await?;
    collect(replica, watch).await?;
    match guarded.into_iter().find(|queue| !watch.saw(*queue, CANARY)) {
        Some(queue) => Err(error::interference(format!(
            "somebody took messages from queue {}",
            watch.queues[queue].name
        ))),
        None => Ok(()),
    }
}

/// Empties every queue, once every publish has had its answer.
pub async fn collect(replica: &Replica<'_>, watch: &mut Watch<'_>) -> Result<()> {
    let _spinner = spinner("collecting from every queue");
    let (keeping, shedding) = (
        watch.those(|queue| !queue.sheds),
        watch.those(|queue| queue.sheds),
    );
    watch.require_no_intruder(|_| 0).await?;
    watch.attach(&keeping).await?;
    watch.barrier(&keeping).await?;
    if shedding.is_empty() {
        return watch.settle().await;
    }
    let journal = replica.session.journal;
    journal.note(format!(
        "A queue with a limit of zero can dead-letter after the confirm. \
         The queues were read until nothing had arrived for {DEAD_LETTER_WAIT:?}."
    ));
    for _ in 0..MAX_PASSES {
        watch.settle().await?;
        let recorded = journal.history().records.len();
        tokio::time::sleep(DEAD_LETTER_WAIT).await;
        watch.sweep(&shedding).await?;
        watch.barrier(&keeping).await?;
        if watch.arrived.is_empty() && journal.history().records.len() == recorded {
            return watch.settle().await;
        }
    }
    Err(error::no_answer(
        "messages kept arriving after the last publish",
    ))
}
