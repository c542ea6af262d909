//! Tests cases against clones of a topology, one stage after another.

use super::{
    IndexedCase, Session,
    clone::TopologyClone,
    journey,
    links::{self, Scope, StageLinks},
    observer::{DEAD_LETTER_WAIT, Observer},
    publish::{self, Clients, Destination, Group, Pool},
    stage::{
        self, Stage, StageVhost,
        stand_in::{self, Tripwires},
    },
};
use crate::{
    broker::{Broker, Kind},
    error,
    exit::Exit,
    progress::{bar, spinner},
    rabbitmq::{Series, names, plugins::DELAYED_MESSAGES},
    text::{count, printable},
    topology::{InNetwork, Object, QueueName, Topology},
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

/// The stages of one group of cases, which run one after another.
struct Stages<'a> {
    plan: Plan<'a>,
    session: &'a Session<'a>,
    /// `None` for cases that are tested without links.
    scope: Option<&'a Scope<'a>>,
    /// The first stage finds these, and the stages with steps can then consume from them.
    without_zero_limit: HashSet<QueueName>,
}

impl Plan<'_> {
    pub async fn run(&self, session: &Session<'_>) -> Result<()> {
        require_usable_names(self.topology)?;
        let cases = self.cases.iter().copied();
        let (linked, plain): (Vec<_>, Vec<_>) = cases.partition(|indexed| indexed.case.links);
        if linked.is_empty() || !plain.is_empty() {
            self.run_cases(session, &plain, None).await?;
        }
        if linked.is_empty() {
            return Ok(());
        }
        match self.scope_of_links(session, linked.len()) {
            Ok(scope) => self.run_cases(session, &linked, Some(&scope)).await,
            Err(reason) => {
                links::hold_all(session.journal, &indices_of(&linked), &reason);
                Ok(())
            }
        }
    }

    /// The error says why the cases with `links = true` are held.
    fn scope_of_links(&self, session: &Session<'_>, cases: usize) -> Result<Scope<'_>, String> {
        if self.broker.kind == Kind::Named {
            let message = format!(
                "{} with `links = true` cannot be tested on a broker that you name: routeproof \
                 creates shovels and federation links only on a private node. Leave out --url and \
                 ROUTEPROOF_URL, or predict with --offline",
                count(cases, "case")
            );
            session.journal.problem(Exit::Setup, message);
            return Err(
                "its links would have to be created, which is done only on a private node".into(),
            );
        }
        let scope = Scope::of(self.in_network.ok_or("this command runs no links")?);
        match scope.obstacle() {
            Some(reason) => Err(reason),
            None => Ok(scope),
        }
    }

    async fn run_cases(
        &self,
        session: &Session<'_>,
        cases: &[IndexedCase<'_>],
        scope: Option<&Scope<'_>>,
    ) -> Result<()> {
        let destination = Destination {
            broker: self.broker,
            topology: self.topology,
            in_network: self.in_network,
        };
        let links_prefix = if scope.is_some() { "links-" } else { "" };
        for group in publish::groups(session.journal, &destination, cases) {
            let stage_prefix = format!("{}{links_prefix}{}", self.stage_prefix, group.prefix);
            let mut stages = Stages {
                plan: Plan {
                    stage_prefix: &stage_prefix,
                    cases: &group.cases,
                    ..*self
                },
                session,
                scope,
                without_zero_limit: HashSet::new(),
            };
            stages.run(&group).await?;
        }
        Ok(())
    }
}

impl<'a> Stages<'a> {
    async fn run(&mut self, group: &Group<'_>) -> Result<()> {
        let vhosts = match self.scope {
            Some(scope) => scope.to_clone(),
            None => vec![StageVhost::new(self.plan.topology.clone())],
        };
        for linked in &vhosts[1..] {
            require_usable_names(&linked.topology)?;
        }
        let needs_stand_ins = self.needs_stand_ins(&vhosts).await?;
        for mut stage in stage::split(&vhosts, self.plan.cases, self.plan.series) {
            if stage.is_needless(self.plan.cases) {
                continue;
            }
            let mut tripwires = Vec::new();
            if needs_stand_ins {
                for vhost in &mut stage.vhosts {
                    tripwires.push(stand_in::install(
                        &mut vhost.topology,
                        &mut vhost.alterations,
                    ));
                }
            }
            let of_messages = publish::alterations(&stage.cases, stage.ttl);
            stage.vhosts[0].alterations.extend(of_messages);
            self.run_stage(&stage, &tripwires).await?;
            // The later stages have limits of zero that the first may lack.
            if group.is_oversized {
                self.without_zero_limit.clear();
            }
        }
        Ok(())
    }

    /// A broker that the user names is meant to be like production, so a plugin that it lacks is a
    /// fault of the setup.
    async fn needs_stand_ins(&self, vhosts: &[StageVhost]) -> Result<bool> {
        let broker = self.plan.broker;
        let mut topologies = vhosts.iter().map(|vhost| &vhost.topology);
        if broker.kind == Kind::Named || !topologies.any(stand_in::is_needed_by) {
            return Ok(false);
        }
        let plugins = broker.info().await?.plugins.unwrap_or_default();
        Ok(!plugins.iter().any(|plugin| plugin == DELAYED_MESSAGES))
    }

    async fn run_stage(&mut self, stage: &Stage<'_>, tripwires: &[Tripwires]) -> Result<()> {
        let Plan {
            broker, topology, ..
        } = self.plan;
        let session = self.session;
        let name = format!("{}{}", self.plan.stage_prefix, stage.kind.name());
        debug!(stage = name, cases = stage.cases.len(), "starting a stage");
        let mut clone = self.create_clone(&name, stage).await?;
        let sandbox = clone.sandbox.address.clone();
        let clients =
            Clients::prepare(&session.users, broker, topology, &sandbox, &stage.cases).await?;
        let links = self.start_links(&mut clone, stage).await?;
        let (connection, mut observer) =
            tokio::try_join!(clone.connect(), Observer::open_with(&clone, links))?;
        let pool = Pool::for_stage(session.journal, &connection, clients, stage.ttl);
        let mut worked = self.test(&clone, &mut observer, &pool, stage).await;

        // The caveats must be on disk by the time that the cases count as observed.
        let indices = indices_of(&stage.cases);
        for tripwires in tripwires {
            tripwires.hold_cases_that_tripped(session.journal, &indices);
        }
        if let Some(links) = &observer.links {
            links.conclude();
            worked = worked.and(links.save(&name));
        }
        let concluded = clone.conclude(worked, indices).await;
        let (closed, (), ()) = tokio::join!(observer.close(), pool.close(), connection.close());
        drop(pool);
        clone.remove().await;
        debug!(stage = name, is_observed = concluded.is_ok(), "stage ended");
        concluded.and(closed)
    }

    async fn create_clone(&self, name: &str, stage: &Stage<'_>) -> Result<TopologyClone<'a>> {
        let broker = self.plan.broker;
        if self.scope.is_some() {
            return TopologyClone::create_for_links(self.session, broker, name, &stage.vhosts)
                .await;
        }
        let vhost = &stage.vhosts[0];
        let alterations = vhost.alterations.clone();
        TopologyClone::create(self.session, broker, name, &vhost.topology, alterations).await
    }

    async fn start_links(
        &self,
        clone: &mut TopologyClone<'_>,
        stage: &Stage<'_>,
    ) -> Result<Option<StageLinks<'a>>> {
        let Some(scope) = self.scope else {
            return Ok(None);
        };
        let vhosts = clone.vhosts_for_links();
        let cases = indices_of(&stage.cases);
        let mut links =
            StageLinks::plan(self.session, self.plan.broker, scope, &vhosts, cases).await?;
        if let Err(error) = links.start(&vhosts).await {
            links.stop().await;
            return Err(error);
        }
        clone.accept_what_links_declared().await?;
        Ok(Some(links))
    }

    async fn test(
        &mut self,
        clone: &TopologyClone<'_>,
        observer: &mut Observer<'_>,
        pool: &Pool<'_>,
        stage: &Stage<'_>,
    ) -> Result<()> {
        if stage.has_steps() {
            observer.treat_as_ordinary(&self.without_zero_limit);
            return journey::run(clone, observer, pool, stage).await;
        }
        test_routes(clone, observer, pool, &stage.cases).await?;
        let has_later_stages = stage.cases.len() < self.plan.cases.len();
        if has_later_stages {
            self.without_zero_limit = observer
                .find_queues_without_zero_limit(DEAD_LETTER_WAIT)
                .await?;
        }
        Ok(())
    }
}

fn indices_of(cases: &[IndexedCase<'_>]) -> Vec<usize> {
    cases.iter().map(|case| case.index).collect()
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
        let name = &observer.queues[queue].known_as;
        return Err(error::no_answer(format!("queue {name} refused our marker")));
    }
    observer.settle_links().await?;
    pool.publish(cases, &bar("publishing", cases.len())).await?;
    collect(clone, observer).await?;
    if pool.has_sent_zero_expiration() {
        let why = "A message with an expiration of 0 can dead-letter while the queues are read.";
        collect_dead_letters(clone, observer, why).await?;
    }
    for queue in queues {
        if !observer.take_marker(queue, CANARY) {
            let name = &observer.queues[queue].known_as;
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
    observer.drain_links().await?;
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
        observer.drain_links().await?;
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
