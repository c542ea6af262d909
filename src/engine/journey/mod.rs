//! Follows journeys: cases whose message takes `then` steps after it has been published.
//!
//! Our consumers hold every copy unacknowledged, where no TTL or limit can touch it. A step lets go
//! of one copy, and the broker decides what becomes of it.

mod batches;
mod step;

use super::{
    IndexedCase,
    clone::TopologyClone,
    observer::{DEAD_LETTER_WAIT, Observer, QueueIndex, ReceivedCopy},
    publish::Pool,
    stage::Stage,
};
use crate::{
    contract::{Case, Step},
    error::ErrorKind,
    evidence::Journal,
    history::{AttemptId, Record},
    progress::bar,
    rabbitmq::{Action, Fate},
    topology::QueueName,
};
use anyhow::Result;
use indicatif::ProgressBar;
use std::time::{Duration, Instant};
use step::{ARRIVAL_WAIT, ActiveStep};
use tokio::time::sleep;
use tracing::debug;

/// The wait for unexpected copies where one node dead-letters, and does so before it passes our
/// marker on.
const SHORT_WAIT: Duration = Duration::from_millis(25);

/// How much longer than its TTL a copy is held before an `expire` step gives it back.
const TTL_MARGIN: Duration = Duration::from_millis(20);

/// One case under way.
struct Journey<'a> {
    case_index: usize,
    case: &'a Case,
    attempt: AttemptId,
    held: Vec<HeldCopy>,
    is_over: bool,
}

struct HeldCopy {
    copy: ReceivedCopy,
    /// The earliest time at which the copy can have entered its queue, and its TTL have started.
    enqueued_after: Instant,
}

/// What a step did to the copy of one case.
struct StepResult {
    case_index: usize,
    fate: Fate,
}

/// Takes the journeys of one stage through their steps, a batch at a time.
struct Runner<'a, 'journal> {
    journal: &'a Journal,
    observer: &'a mut Observer<'journal>,
    stage: &'a Stage<'a>,
    /// The queues on which a consumer of ours waits.
    ordinary_queues: Vec<QueueIndex>,
    zero_limit_queues: Vec<QueueIndex>,
    /// How long copies that no case expects get to arrive.
    wait_for_unexpected: Duration,
    /// The earliest time at which the copies that are arriving can have been sent on their way.
    released_after: Instant,
}

/// Publishes the cases of `stage`, takes their steps, and records what each step did.
pub async fn run(
    clone: &TopologyClone<'_>,
    observer: &mut Observer<'_>,
    pool: &Pool<'_>,
    stage: &Stage<'_>,
) -> Result<()> {
    let journal = clone.session.journal;
    let ordinary_queues = observer.ordinary_queues();
    let zero_limit_queues = observer.zero_limit_queues();
    let barrier_orders_dead_letters = zero_limit_queues.is_empty()
        && !clone.is_clustered()
        && !stage.dead_letters_at_least_once();
    let wait_for_unexpected = if barrier_orders_dead_letters {
        SHORT_WAIT
    } else {
        DEAD_LETTER_WAIT
    };
    journal.note(format!(
        "After each step, expected copies had up to {ARRIVAL_WAIT:?} to arrive. \
         Every queue was then read behind a barrier, {wait_for_unexpected:?} later."
    ));
    observer.start_consumers(&ordinary_queues).await?;
    observer.settle_links().await?;
    let mut runner = Runner {
        journal,
        observer,
        stage,
        ordinary_queues,
        zero_limit_queues,
        wait_for_unexpected,
        released_after: Instant::now(),
    };
    let progress = bar("following journeys", stage.cases.len());
    let followed = runner.follow_all(pool, &progress).await;

    let checked = observer
        .require_no_foreign_consumer(|queue| if queue.may_have_zero_limit { 0 } else { 1 })
        .await;
    match checked {
        // Somebody else's consumer would explain any failure of the journeys, so it comes first.
        Err(error) if ErrorKind::of(&error) == ErrorKind::Interference => Err(error),
        checked => followed.and(checked),
    }
}

impl Runner<'_, '_> {
    async fn follow_all(&mut self, pool: &Pool<'_>, progress: &ProgressBar) -> Result<()> {
        for batch in batches::of(self.stage) {
            self.follow_batch(pool, batch).await?;
            progress.inc(batch.len() as u64);
        }
        // A quorum queue counts a cancelled consumer until it has processed that consumer's acks.
        self.observer.barrier(&self.ordinary_queues).await?;
        self.observer.record_and_ack().await
    }

    async fn follow_batch(&mut self, pool: &Pool<'_>, batch: &[IndexedCase<'_>]) -> Result<()> {
        self.observer.hop = 0;
        self.released_after = Instant::now();
        let attempts = pool.publish(batch, &ProgressBar::hidden()).await?;
        let mut journeys: Vec<_> = batch
            .iter()
            .zip(attempts)
            .map(|(indexed, attempt)| Journey::new(*indexed, attempt))
            .collect();
        // A queue with a limit of zero can dead-letter after the confirm.
        if !self.zero_limit_queues.is_empty() {
            sleep(self.wait_for_unexpected).await;
        }
        self.collect_copies(&mut journeys).await?;

        let step_counts = batch.iter().map(|indexed| indexed.case.then.len());
        for hop in 1..=step_counts.max().unwrap_or(0) {
            for result in self.take_steps(&mut journeys, hop).await? {
                self.journal.record(Record::Step {
                    case: result.case_index,
                    hop,
                    fate: result.fate,
                });
            }
        }
        self.observer.drain(&self.zero_limit_queues).await?;
        self.observer.record_and_ack().await
    }

    /// Reads the queues behind a barrier, and hands each copy to its journey.
    async fn collect_copies(&mut self, journeys: &mut [Journey<'_>]) -> Result<()> {
        self.observer.drain_links().await?;
        self.observer.barrier(&self.ordinary_queues).await?;
        for copy in self.observer.record()? {
            let owner = journeys
                .iter_mut()
                .find(|journey| Some(journey.attempt) == copy.receipt.publish_attempt_id);
            if let Some(journey) = owner {
                journey.held.push(HeldCopy {
                    copy,
                    enqueued_after: self.released_after,
                });
            }
        }
        Ok(())
    }

    /// Takes step number `hop`, counted from 1, of every journey that has one.
    async fn take_steps(
        &mut self,
        journeys: &mut [Journey<'_>],
        hop: usize,
    ) -> Result<Vec<StepResult>> {
        self.observer.hop = hop;
        let mut results = Vec::new();
        let mut steps = Vec::new();
        for (position, journey) in journeys.iter_mut().enumerate() {
            let Some(step) = journey.step(hop) else {
                continue;
            };
            match journey.take_copy(&step.queue, self.observer) {
                Ok(held) => steps.push(ActiveStep::new(position, step, held)),
                Err(fate) => results.push(journey.end_step(fate)),
            }
        }
        if steps.is_empty() {
            return Ok(results);
        }

        debug!(hop, journeys = steps.len(), "taking steps");
        if steps.iter().any(|step| step.action() == Action::Expire) {
            // The TTL runs while we hold a copy, and the queue acts on it after the requeue.
            sleep(self.stage.ttl + TTL_MARGIN).await;
        }
        self.released_after = Instant::now();
        step::release_copies(self.observer, self.stage, &mut steps).await?;
        step::await_expected_copies(self.observer, &steps).await?;
        sleep(self.wait_for_unexpected).await;
        self.collect_copies(journeys).await?;
        for step in steps {
            results.push(journeys[step.journey].end_step(step.fate));
        }
        Ok(results)
    }
}

impl<'a> Journey<'a> {
    fn new(indexed: IndexedCase<'a>, attempt: AttemptId) -> Journey<'a> {
        Journey {
            case_index: indexed.index,
            case: indexed.case,
            attempt,
            held: Vec::new(),
            is_over: false,
        }
    }

    fn step(&self, hop: usize) -> Option<&'a Step> {
        if self.is_over {
            return None;
        }
        self.case.then.get(hop - 1)
    }

    /// The copy that a step in `queue` acts on, or the fate of a step that has none to act on.
    fn take_copy(&mut self, queue: &QueueName, observer: &Observer) -> Result<HeldCopy, Fate> {
        let position = self
            .held
            .iter()
            .position(|held| held.copy.receipt.queue == *queue)
            .ok_or(Fate::NoCopy)?;
        // A stream never dead-letters.
        if observer.queues[self.held[position].copy.queue].is_stream {
            return Err(Fate::Stayed);
        }
        Ok(self.held.remove(position))
    }

    /// The journey goes on only if the step has moved its copy.
    fn end_step(&mut self, fate: Fate) -> StepResult {
        self.is_over = fate != Fate::Moved;
        StepResult {
            case_index: self.case_index,
            fate,
        }
    }
}
