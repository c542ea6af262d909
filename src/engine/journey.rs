//! Walks `then` steps.
//!
//! Our consumers hold every copy unacknowledged, where no TTL or limit can touch it. A step lets go of one copy, and the
//! broker decides what becomes of it.

use super::{
    gate::DEAD_LETTER_WAIT,
    publish::Pool,
    replica::Replica,
    stage::Stage,
    watch::{Copy, Watch},
};
use crate::{
    contract::{Case, Step},
    exit::Exit,
    history::{AttemptId, Record},
    progress::bar,
    rabbitmq::{Action, Fate},
};
use anyhow::Result;
use indicatif::ProgressBar;
use std::time::{Duration, Instant};
use tokio::time::sleep;

/// How long an expected copy may take to arrive.
const ARRIVAL_WAIT: Duration = Duration::from_secs(2);
/// The wait for unexpected copies where one node dead-letters, and does so before it passes our marker on.
const SHORT_WAIT: Duration = Duration::from_millis(25);
/// More than RabbitMQ 4's default delivery limit of 20. Any other limit has been lowered.
const MAX_REQUEUES: usize = 25;

struct Journey<'a> {
    index: usize,
    case: &'a Case,
    attempt: AttemptId,
    /// Each with the time from which its TTL can have run.
    held: Vec<(Copy, Instant)>,
    is_over: bool,
}

/// A step under way.
struct Move<'a> {
    journey: usize,
    step: &'a Step,
    copy: Copy,
    since: Instant,
    fate: Fate,
}

struct Walker<'a, 'w> {
    watch: &'a mut Watch<'w>,
    stage: &'a Stage<'a>,
    attached: Vec<usize>,
    quiet: Duration,
    /// When the copies that are now arriving set out, at the earliest.
    departure: Instant,
}

pub async fn walk(
    replica: &Replica<'_>,
    watch: &mut Watch<'_>,
    pool: &Pool<'_>,
    stage: &Stage<'_>,
) -> Result<()> {
    let journal = replica.session.journal;
    let (attached, shedding) = (
        watch.those(|queue| !queue.sheds),
        watch.those(|queue| queue.sheds),
    );
    let is_ordered =
        shedding.is_empty() && !replica.is_clustered() && !stage.dead_letters_at_least_once();
    let quiet = if is_ordered {
        SHORT_WAIT
    } else {
        DEAD_LETTER_WAIT
    };
    journal.note(format!(
        "After each step, expected copies had up to {ARRIVAL_WAIT:?} to arrive. \
         Every queue was then read behind a barrier, {quiet:?} later."
    ));
    watch.attach(&attached).await?;
    let mut walker = Walker {
        watch,
        stage,
        attached,
        quiet,
        departure: Instant::now(),
    };
    let progress = bar("following journeys", stage.cases.len());
    let walked = async {
        for batch in stage.cases.chunks(stage.width()) {
            (walker.watch.hop, walker.departure) = (0, Instant::now());
            let attempts = pool.publish(batch, &ProgressBar::hidden()).await?;
            let journey = |(&(index, case), attempt)| Journey {
                index,
                case,
                attempt,
                held: Vec::new(),
                is_over: false,
            };
            let mut journeys: Vec<_> = batch.iter().zip(attempts).map(journey).collect();
            if !shedding.is_empty() {
                sleep(quiet).await;
            }
            walker.gather(&mut journeys).await?;
            for hop in 1..=batch
                .iter()
                .map(|(_, case)| case.then.len())
                .max()
                .unwrap_or(0)
            {
                for (case, fate) in walker.take_steps(&mut journeys, hop).await? {
                    journal.record(Record::Step { case, hop, fate });
                }
            }
            walker.watch.sweep(&shedding).await?;
            walker.watch.settle().await?;
            progress.inc(batch.len() as u64);
        }
        // A quorum queue counts a cancelled consumer until it has processed that consumer's acks.
        walker.watch.barrier(&walker.attached).await?;
        walker.watch.settle().await
    };
    let walked = walked.await;
    let alone = watch
        .require_no_intruder(|queue| u32::from(!queue.sheds))
        .await;
    if alone
        .as_ref()
        .is_err_and(|error| Exit::of(error) == Exit::Interference)
    {
        return alone;
    }
    walked.and(alone)
}

impl Walker<'_, '_> {
    /// Reads every queue behind a barrier, and hands each copy to its journey.
    async fn gather(&mut self, journeys: &mut [Journey<'_>]) -> Result<()> {
        self.watch.barrier(&self.attached).await?;
        for copy in self.watch.record()? {
            if let Some(journey) = journeys
                .iter_mut()
                .find(|j| Some(j.attempt) == copy.receipt.publish_attempt_id)
            {
                journey.held.push((copy, self.departure));
            }
        }
        Ok(())
    }

    /// Takes step number `hop` of every journey that has one, and gives each case's index with its copy's fate.
    async fn take_steps(
        &mut self,
        journeys: &mut [Journey<'_>],
        hop: usize,
    ) -> Result<Vec<(usize, Fate)>> {
        self.watch.hop = hop;
        let (mut moves, mut fates) = (Vec::new(), Vec::new());
        for (number, journey) in journeys
            .iter_mut()
            .enumerate()
            .filter(|(_, journey)| !journey.is_over)
        {
            let Some(step) = journey.case.then.get(hop - 1) else {
                continue;
            };
            match journey
                .held
                .iter()
                .position(|(copy, _)| copy.receipt.queue == step.queue)
            {
                Some(at) if !self.watch.queues[journey.held[at].0.queue].is_stream => {
                    let (copy, since) = journey.held.remove(at);
                    moves.push(Move {
                        journey: number,
                        step,
                        copy,
                        since,
                        fate: Fate::Moved,
                    });
                }
                found => {
                    journey.is_over = true;
                    fates.push((
                        journey.index,
                        if found.is_some() {
                            Fate::Stayed
                        } else {
                            Fate::NoCopy
                        },
                    ));
                }
            }
        }
        if moves.is_empty() {
            return Ok(fates);
        }
        self.release(&mut moves).await?;
        self.await_arrivals(&moves).await?;
        self.gather(journeys).await?;
        for Move { journey, fate, .. } in moves {
            journeys[journey].is_over = fate != Fate::Moved;
            fates.push((journeys[journey].index, fate));
        }
        Ok(fates)
    }

    /// Lets go of each copy in its step's way, and finds out whether its queue let it go too.
    async fn release(&mut self, moves: &mut [Move<'_>]) -> Result<()> {
        if moves.iter().any(|one| one.step.action == Action::Expire) {
            // The TTL runs while we hold a copy, and the queue acts on it when it has the copy back.
            sleep(self.stage.ttl + Duration::from_millis(20)).await;
        }
        self.departure = Instant::now();
        let mut under_way: Vec<_> = moves.iter_mut().collect();
        for round in 1..=MAX_REQUEUES {
            for Move { step, copy, .. } in under_way.iter().map(|one| &**one) {
                if step.action == Action::Overflow {
                    self.watch.detach(copy.queue).await?;
                    self.watch.reject(copy, true).await?;
                    self.watch.mark(&[copy.queue], "filler").await?;
                    self.watch.attach(&[copy.queue]).await?;
                } else {
                    self.watch
                        .reject(copy, step.action != Action::Reject)
                        .await?;
                }
            }
            let mut sources: Vec<_> = under_way.iter().map(|one| one.copy.queue).collect();
            sources.sort_unstable();
            sources.dedup();
            // With 32 commands to a quorum queue under way, the channel keeps further rejects back and a marker overtakes
            // them. They have gone out by the time that marker is confirmed, so a second one is behind them all.
            self.watch.barrier(&sources).await?;
            self.watch.barrier(&sources).await?;
            under_way.retain_mut(|one| self.is_to_be_requeued(one, round));
            if under_way.is_empty() {
                break;
            }
        }
        Ok(())
    }

    /// A copy that is back from its queue with no new death has not left it.
    fn is_to_be_requeued(&mut self, one: &mut Move, round: usize) -> bool {
        let (held, action) = (&one.copy, one.step.action);
        let is_same = |copy: &Copy| {
            let (now, then) = (&copy.receipt, &held.receipt);
            copy.queue == held.queue
                && now.publish_attempt_id == then.publish_attempt_id
                && now.deaths == then.deaths
        };
        match self.watch.arrived.iter().position(is_same) {
            Some(at) if action == Action::Exhaust && round < MAX_REQUEUES => {
                one.copy = self.watch.arrived.remove(at);
                return true;
            }
            Some(_) => one.fate = Fate::Stayed,
            None if matches!(action, Action::Reject | Action::Expire) => {}
            None if self.stage.ttl_competes && one.since.elapsed() >= self.stage.ttl => {
                one.fate = Fate::Unclear
            }
            None => {}
        }
        false
    }

    async fn await_arrivals(&mut self, moves: &[Move<'_>]) -> Result<()> {
        let deadline = Instant::now() + ARRIVAL_WAIT;
        for one in moves.iter().filter(|one| one.fate == Fate::Moved) {
            let attempt = one.copy.receipt.publish_attempt_id;
            for queue in &one.step.queues {
                let is_it = |copy: &Copy| {
                    copy.receipt.publish_attempt_id == attempt && copy.receipt.queue == *queue
                };
                while !self.watch.arrived.iter().any(is_it)
                    && Instant::now() < deadline
                    && self
                        .watch
                        .receive(deadline.saturating_duration_since(Instant::now()))
                        .await?
                {}
            }
        }
        sleep(self.quiet).await;
        Ok(())
    }
}
