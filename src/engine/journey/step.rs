//! Takes steps: lets go of each copy in its step's way, and finds out whether it left its queue.

use super::HeldCopy;
use crate::{
    contract::Step,
    engine::{
        observer::{Observer, ReceivedCopy},
        stage::Stage,
    },
    rabbitmq::{Action, Fate, settings::DEFAULT_DELIVERY_LIMIT},
};
use anyhow::Result;
use std::time::{Duration, Instant};

/// How long an expected copy may take to arrive.
pub const ARRIVAL_WAIT: Duration = Duration::from_secs(2);

/// More than the default delivery limit. Any other limit has been lowered in the clone.
const MAX_REQUEUES: i64 = DEFAULT_DELIVERY_LIMIT + 5;

/// The label of the marker that pushes a copy past its queue's length limit.
const FILLER: &str = "filler";

/// A step that is being taken.
pub struct ActiveStep<'a> {
    /// The position of its journey in the batch.
    pub journey: usize,
    /// [`Fate::Moved`] until something shows otherwise.
    pub fate: Fate,
    step: &'a Step,
    held: HeldCopy,
}

/// Lets go of the copy of each step, and sets the step's fate. An `exhaust` step takes several
/// rounds, and any other step one.
pub async fn release_copies(
    observer: &mut Observer<'_>,
    stage: &Stage<'_>,
    steps: &mut [ActiveStep<'_>],
) -> Result<()> {
    let mut unfinished: Vec<_> = steps.iter_mut().collect();
    for round in 1..=MAX_REQUEUES {
        for step in &unfinished {
            step.release_copy(observer).await?;
        }
        let mut queues: Vec<_> = unfinished.iter().map(|step| step.held.copy.queue).collect();
        queues.sort_unstable();
        queues.dedup();
        // With 32 commands to a quorum queue under way, the channel keeps further rejects back and
        // a marker overtakes them. They have gone out by the time that marker is confirmed, so a
        // second marker is behind them all.
        observer.barrier(&queues).await?;
        observer.barrier(&queues).await?;

        let mut to_repeat = Vec::new();
        for step in unfinished {
            match step.find_redelivery(observer) {
                Some(position) if step.action() == Action::Exhaust && round < MAX_REQUEUES => {
                    step.held.copy = observer.unrecorded.remove(position);
                    to_repeat.push(step);
                }
                Some(_) => step.fate = Fate::Stayed,
                None if step.may_have_expired_instead(stage) => step.fate = Fate::Unclear,
                None => {}
            }
        }
        unfinished = to_repeat;
        if unfinished.is_empty() {
            break;
        }
    }
    Ok(())
}

/// Receives until each copy that moved is in every queue that its step expects, or until
/// none has come for [`ARRIVAL_WAIT`]. A copy that does not come is no error here: the judge reports it.
pub async fn await_expected_copies(
    observer: &mut Observer<'_>,
    steps: &[ActiveStep<'_>],
) -> Result<()> {
    let mut deadline = Instant::now() + ARRIVAL_WAIT;
    for active in steps.iter().filter(|active| active.fate == Fate::Moved) {
        let attempt = active.held.copy.receipt.publish_attempt_id;
        // Each entry lists the queues of which one must get a copy.
        let mut awaited: Vec<_> = active.step.queues.chunks(1).collect();
        if !active.step.rules.one_of.is_empty() {
            awaited.push(&active.step.rules.one_of);
        }
        for queues in awaited {
            let is_expected = |copy: &ReceivedCopy| {
                copy.receipt.publish_attempt_id == attempt && queues.contains(&copy.receipt.queue)
            };
            while !observer.unrecorded.iter().any(is_expected) {
                let time_left = deadline.saturating_duration_since(Instant::now());
                if time_left.is_zero() || !observer.receive(time_left).await? {
                    break;
                }
                if observer.unrecorded.last().is_some_and(is_expected) {
                    deadline = Instant::now() + ARRIVAL_WAIT;
                }
            }
        }
    }
    Ok(())
}

impl<'a> ActiveStep<'a> {
    pub(super) fn new(journey: usize, step: &'a Step, held: HeldCopy) -> ActiveStep<'a> {
        ActiveStep {
            journey,
            fate: Fate::Moved,
            step,
            held,
        }
    }

    pub fn action(&self) -> Action {
        self.step.action
    }

    async fn release_copy(&self, observer: &mut Observer<'_>) -> Result<()> {
        let copy = &self.held.copy;
        match self.action() {
            Action::Reject => observer.reject_without_requeue(copy).await,
            Action::Expire | Action::Exhaust => observer.requeue(copy).await,
            // Only a ready message counts towards the length, so our consumer must be away while
            // the filler arrives.
            Action::Overflow => {
                observer.cancel_consumer(copy.queue).await?;
                observer.requeue(copy).await?;
                observer.send_markers(&[copy.queue], FILLER).await?;
                observer.start_consumers(&[copy.queue]).await
            }
        }
    }

    /// Where the copy stands among the unrecorded ones, if its queue has delivered it again. A copy
    /// that is back with no new death has not left the queue, unless a link has brought it back.
    fn find_redelivery(&self, observer: &Observer) -> Option<usize> {
        let released = &self.held.copy;
        observer.unrecorded.iter().position(|copy| {
            copy.queue == released.queue
                && copy.is_redelivered
                && copy.receipt.publish_attempt_id == released.receipt.publish_attempt_id
                && copy.receipt.deaths == released.receipt.deaths
        })
    }

    /// Whether the lowered TTL, and not the limit, may be what took the copy out of its queue.
    fn may_have_expired_instead(&self, stage: &Stage) -> bool {
        matches!(self.action(), Action::Overflow | Action::Exhaust)
            && stage.ttl_may_come_first
            && self.held.enqueued_after.elapsed() >= stage.ttl
    }
}
