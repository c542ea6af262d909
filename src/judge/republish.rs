//! Whether an attempt may be sent again without risking a duplicate.

use crate::{
    error::ErrorKind,
    history::{Attempt, AttemptId, Decision, History, Record},
};
use anyhow::Result;
use std::collections::HashSet;

/// Why an attempt stands in the way of a republish.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Obstacle {
    /// The attempt to be sent again was accepted.
    Accepted,
    /// A later attempt at the same message was accepted.
    RepublishAccepted,
    /// It was on hold, and has since been found in the queue.
    Found,
    /// The attempt to be sent again never left, so no broker has said what needs repair.
    NeverSent,
    MayHaveArrived,
}

/// Refuses to send `earlier` again unless it, and every attempt that followed from it, is known to
/// have failed.
pub fn may_republish(history: &History, earlier: &Attempt) -> Result<()> {
    match first_obstacle(history, earlier.id()) {
        Some((attempt, obstacle)) => Err(obstacle.refusal(attempt)),
        None => Ok(()),
    }
}

/// The attempts on hold that a receipt has shown to have arrived.
pub fn resolved(history: &History) -> HashSet<AttemptId> {
    let ids = history.records.iter().filter_map(|record| match record {
        Record::Resolved { publish_attempt_id } => Some(*publish_attempt_id),
        _ => None,
    });
    ids.collect()
}

/// Looks at `earlier`, at its republishes, and at theirs in turn.
pub(super) fn first_obstacle(
    history: &History,
    earlier: AttemptId,
) -> Option<(&Attempt, Obstacle)> {
    let mut related = HashSet::from([earlier]);
    for attempt in &history.attempts {
        let repeated = attempt.intent.republish_of;
        if attempt.id() == earlier || repeated.is_some_and(|id| related.contains(&id)) {
            related.insert(attempt.id());
            if let Some(obstacle) = Obstacle::of(attempt, earlier, history) {
                return Some((attempt, obstacle));
            }
        }
    }
    None
}

impl Obstacle {
    fn of(attempt: &Attempt, earlier: AttemptId, history: &History) -> Option<Obstacle> {
        let is_republish = attempt.id() != earlier;
        match attempt.decision {
            Decision::Repair => None,
            Decision::Accept if is_republish => Some(Obstacle::RepublishAccepted),
            Decision::Accept => Some(Obstacle::Accepted),
            Decision::Hold if is_republish && !attempt.sent => None,
            Decision::Hold if resolved(history).contains(&attempt.id()) => Some(Obstacle::Found),
            Decision::Hold if attempt.sent => Some(Obstacle::MayHaveArrived),
            Decision::Hold => Some(Obstacle::NeverSent),
        }
    }

    fn refusal(self, attempt: &Attempt) -> anyhow::Error {
        let kind = match self {
            Obstacle::Accepted => ErrorKind::BadInput,
            _ => ErrorKind::NoAnswer,
        };
        let state = match self {
            Obstacle::Accepted => "was accepted",
            Obstacle::RepublishAccepted => "already republished it, and was accepted",
            Obstacle::Found => "was found in the queue",
            Obstacle::NeverSent => "is on hold, with no answer from a broker to repair",
            Obstacle::MayHaveArrived => "is on hold, and may have reached a queue",
        };
        kind.because(format!(
            "attempt {} {state} ({}). Sending it again risks a duplicate. Nothing was sent; \
             `routeproof drain` shows what arrived, and --allow-duplicate sends it anyway",
            attempt.id(),
            attempt.summary()
        ))
    }
}
