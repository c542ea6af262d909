//! Tests cases against clones of a topology, one stage after another.

use super::{
    IndexedCase, Session,
    clone::TopologyClone,
    journey,
    observer::{DEAD_LETTER_WAIT, Observer},
    publish::{self, Clients, Destination, Group, Pool},
    stage::{
        self, Stage,
        stand_in::{self, Tripwires},
    },
};
use crate::{
    broker::{Broker, Kind},
    error,
    progress::{bar, spinner},
    rabbitmq::{Series, names, plugins::DELAYED_MESSAGES},
    text::printable,
    topology::{InNetwork, Object, Topology},
};
use anyhow::Result;
use std::collections::HashSet;
use tracing::debug;

/// How often the queues are read again while dead letters keep arriving.
const MAX_PASSES: usize = 40;

/// The label of the marker that is put at the head of each queue before the probes. Whoever purges
/// a queue, or takes from it and leaves again, takes that marker first.
const CANARY: &str = "canary";

/// The cases for one topology, and where to test them.
pub struct Plan<'a> {
    pub broker: &'a Broker,
    pub series: Series,
    /// Tells the stages of this topology from those of another in the same run.
    pub stage_prefix: &'a str,
    pub topology: &'a Topology,
    /// Where `topology` stands among the vhosts that links join. `None` if no link is to run.
    pub in_network: Option<InNetwork<'a>>,
    pub cases: &'a [IndexedCase<'a>],
}

impl Plan<'_> {
    pub async fn run(&self, session: &Session<'_>) -> Result<()> {
        require_usable_names(self.topology)?;
        let destination = Destination {
            broker: self.broker,
            topology: self.topology,
            in_network: self.in_network,
        };
        for group in publish::groups(session.journal, &destination, self.cases) {
            let plan = Plan {
                stage_prefix: &format!("{}{}", self.stage_prefix, group.prefix),
                cases: &group.cases,
                ..*self
            };
            plan.run_group(session, &group).await?;
        }
        Ok(())
    }

    async fn run_group(&self, session: &Session<'_>, group: &Group<'_>) -> Result<()> {
        // The first stage finds these, and the stages with steps can then consume from them.
        let mut without_zero_limit = HashSet::new();
        let needs_stand_ins = self.needs_stand_ins().await?;
        for mut stage in stage::split(self.topology, self.cases, self.series) {
            let mut tripwires = Tripwires::default();
            if needs_stand_ins {
                tripwires = stand_in::install(&mut stage.topology, &mut stage.alterations);
            }
            self.run_stage(session, stage, &tripwires, &mut without_zero_limit)
                .await?;
            // The later stages have limits of zero that the first may lack.
            if group.is_oversized {
                without_zero_limit.clear();
            }
        }
        Ok(())
    }

    /// A broker that the user names is meant to be like production, so a plugin that it lacks is a
    /// fault of the setup.
    async fn needs_stand_ins(&self) -> Result<bool> {
        if self.broker.kind == Kind::Named || !stand_in::is_needed_by(self.topology) {
            return Ok(false);
        }
        let plugins = self.broker.info().await?.plugins.unwrap_or_default();
        Ok(!plugins.iter().any(|plugin| plugin == DELAYED_MESSAGES))
    }

    async fn run_stage(
        &self,
        session: &Session<'_>,
        mut stage: Stage<'_>,
        tripwires: &Tripwires,
        without_zero_limit: &mut HashSet<String>,
    ) -> Result<()> {
        let name = format!("{}{}", self.stage_prefix, stage.kind.name());
        debug!(stage = name, cases = stage.cases.len(), "starting a stage");
        let mut alterations = std::mem::take(&mut stage.alterations);
        alterations.extend(publish::alterations(&stage.cases, stage.ttl));
        let clone =
            TopologyClone::create(session, self.broker, &name, &stage.topology, alterations)
                .await?;
        let sandbox = &clone.sandbox.address;
        let clients = Clients::prepare(
            &session.users,
            self.broker,
            self.topology,
            sandbox,
            &stage.cases,
        )
        .await?;
        let (connection, mut observer) = tokio::try_join!(clone.connect(), Observer::open(&clone))?;
        let pool = Pool::for_stage(session.journal, &connection, clients, stage.ttl);

        let work = async {
            if stage.has_steps() {
                observer.treat_as_ordinary(without_zero_limit);
                return journey::run(&clone, &mut observer, &pool, &stage).await;
            }
            test_routes(&clone, &mut observer, &pool, &stage.cases).await?;
            let has_later_stages = stage.cases.len() < self.cases.len();
            if has_later_stages {
                *without_zero_limit = observer
                    .find_queues_without_zero_limit(DEAD_LETTER_WAIT)
                    .await?;
            }
            Ok(())
        };
        let worked = work.await;

        let indices: Vec<_> = stage.cases.iter().map(|case| case.index).collect();
        // The caveats must be on disk by the time that the cases count as observed.
        tripwires.hold_cases_that_tripped(session.journal, &indices);
        let concluded = clone.conclude(worked, indices).await;
        let (closed, (), ()) = tokio::join!(observer.close(), pool.close(), connection.close());
        drop(pool);
        clone.remove().await;
        debug!(stage = name, is_observed = concluded.is_ok(), "stage ended");
        concluded.and(closed)
    }
}

/// The import takes some names that no client can use, so such an object could not be tested.
fn require_usable_names(topology: &Topology) -> Result<()> {
    let is_unusable = |object: &Object| match object {
        Object::Queue(queue) => !names::is_usable_queue_name(&queue.name),
        Object::Exchange(exchange) => !names::is_usable_exchange_name(&exchange.name),
        _ => false,
    };
    let Some(object) = topology.objects().find(is_unusable) else {
        return Ok(());
    };
    Err(error::topology_refused(format!(
        "{}: {}: no client can use a name that is empty or holds a line break",
        object.location(),
        printable(&object.key().to_string())
    )))
}

/// Publishes cases that have no steps, and reads every queue.
async fn test_routes(
    clone: &TopologyClone<'_>,
    observer: &mut Observer<'_>,
    pool: &Pool<'_>,
    cases: &[IndexedCase<'_>],
) -> Result<()> {
    if cases.is_empty() {
        return Ok(());
    }
    let queues = observer.ordinary_queues();
    if let Some(&queue) = observer.send_markers(&queues, CANARY).await?.first() {
        let name = &observer.queues[queue].name;
        return Err(error::no_answer(format!("queue {name} refused our marker")));
    }
    pool.publish(cases, &bar("publishing", cases.len())).await?;
    collect(clone, observer).await?;
    if pool.has_sent_zero_expiration() {
        let why = "A message with an expiration of 0 can dead-letter while the queues are read.";
        collect_dead_letters(clone, observer, why).await?;
    }
    for queue in queues {
        if !observer.take_marker(queue, CANARY) {
            let name = &observer.queues[queue].name;
            let why = format!("somebody took messages from queue {name}");
            return Err(error::interference(why));
        }
    }
    Ok(())
}

/// Empties every queue. Every publish must have had its answer.
pub(super) async fn collect(clone: &TopologyClone<'_>, observer: &mut Observer<'_>) -> Result<()> {
    let _spinner = spinner("collecting from every queue");
    let ordinary_queues = observer.ordinary_queues();
    observer.require_no_foreign_consumer(|_| 0).await?;
    observer.start_consumers(&ordinary_queues).await?;
    observer.barrier(&ordinary_queues).await?;
    if observer.zero_limit_queues().is_empty() {
        return observer.record_and_ack().await;
    }

    let why = "A queue with a limit of zero can dead-letter after the confirm.";
    collect_dead_letters(clone, observer, why).await
}

/// Reads the queues again until nothing more arrives. `why` is a sentence for the evidence.
async fn collect_dead_letters(
    clone: &TopologyClone<'_>,
    observer: &mut Observer<'_>,
    why: &str,
) -> Result<()> {
    let ordinary_queues = observer.ordinary_queues();
    let zero_limit_queues = observer.zero_limit_queues();
    let journal = clone.session.journal;
    journal.note(format!(
        "{why} The queues were read until nothing had arrived for {DEAD_LETTER_WAIT:?}."
    ));
    for _ in 0..MAX_PASSES {
        observer.record_and_ack().await?;
        let records_before = journal.history().records.len();
        tokio::time::sleep(DEAD_LETTER_WAIT).await;
        observer.drain(&zero_limit_queues).await?;
        observer.barrier(&ordinary_queues).await?;
        // The observer records by itself when a consumer's prefetch is used up.
        let has_new_records = journal.history().records.len() != records_before;
        if observer.unrecorded.is_empty() && !has_new_records {
            return observer.record_and_ack().await;
        }
    }
    Err(error::no_answer(
        "messages kept arriving after the last publish",
    ))
}
