//! Whether an attempt may be sent again without risking a duplicate.

use crate::{
    error::ErrorKind,
    history::{Attempt, AttemptId, Decision, History, Record},
};
use anyhow::Result;
use std::collections::HashSet;

/// Refuses to send `earlier` again unless it, and every attempt that followed from it, is known to have failed.
pub fn may_republish(history: &History, earlier: &Attempt) -> Result<()> {
    let mut line = HashSet::from([earlier.id()]);
    for attempt in &history.attempts {
        if attempt.id() != earlier.id()
            && !attempt
                .intent
                .republish_of
                .is_some_and(|id| line.contains(&id))
        {
            continue;
        }
        line.insert(attempt.id());
        let (exit, risk) = match attempt.decision {
            Decision::Repair => continue,
            Decision::Hold if !attempt.sent && attempt.id() != earlier.id() => continue,
            Decision::Accept if attempt.id() == earlier.id() => {
                (ErrorKind::BadInput, "was accepted")
            }
            Decision::Accept => (
                ErrorKind::NoAnswer,
                "already republished it, and was accepted",
            ),
            Decision::Hold if resolved(history).contains(&attempt.id()) => {
                (ErrorKind::NoAnswer, "was found in the queue")
            }
            Decision::Hold if !attempt.sent => (
                ErrorKind::NoAnswer,
                "is on hold, with no answer from a broker to repair",
            ),
            Decision::Hold => (
                ErrorKind::NoAnswer,
                "is on hold, and may have reached a queue",
            ),
        };
        return Err(exit.because(format!(
            "attempt {} {risk} ({}). Sending it again risks a duplicate. Nothing was sent; \
             `routeproof drain` shows what arrived, and --allow-duplicate sends it anyway",
            attempt.id(),
            attempt.summary()
        )));
    }
    Ok(())
}

/// The attempts on hold that a receipt has shown to have arrived.
pub fn resolved(history: &History) -> HashSet<AttemptId> {
    let ids = history.records.iter().filter_map(|record| match record {
        Record::Resolved { publish_attempt_id } => Some(*publish_attempt_id),
        _ => None,
    });
    ids.collect()
}
