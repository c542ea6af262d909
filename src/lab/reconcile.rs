//! Matches the messages that a drain found to the attempts since the last reset.

use super::interference::Interference;
use crate::{
    history::{Attempt, AttemptId, Decision, Receipt, Record},
    rabbitmq::Outcome,
};
use std::collections::HashSet;

#[derive(Default)]
pub struct Reconciled {
    pub interference: Vec<Interference>,
    /// The attempts on hold whose messages were found.
    pub resolved: Vec<AttemptId>,
}

/// `earlier_records` are those from before the drain, and `received` is what it found.
pub fn reconcile(
    attempts: &[Attempt],
    earlier_records: &[Record],
    received: &[Receipt],
) -> Reconciled {
    let mut matcher = Matcher::since_last_reset(attempts, earlier_records);
    for receipt in received {
        matcher.match_receipt(receipt);
    }
    matcher.report_missing_messages();
    matcher.result
}

struct Matcher<'a> {
    /// The attempts since the last reset.
    attempts: Vec<&'a Attempt>,
    found_by_earlier_drains: HashSet<AttemptId>,
    found_by_this_drain: HashSet<AttemptId>,
    result: Reconciled,
}

impl<'a> Matcher<'a> {
    fn since_last_reset(attempts: &'a [Attempt], records: &[Record]) -> Matcher<'a> {
        let last_reset = records
            .iter()
            .rposition(|record| matches!(record, Record::Reset { .. }));
        let since_reset = &records[last_reset.unwrap_or(0)..];
        let intended: HashSet<AttemptId> = since_reset
            .iter()
            .filter_map(Record::intent)
            .map(|intent| intent.publish_attempt_id)
            .collect();
        Matcher {
            attempts: attempts
                .iter()
                .filter(|attempt| intended.contains(&attempt.id()))
                .collect(),
            found_by_earlier_drains: since_reset
                .iter()
                .filter_map(Record::receipt)
                .filter_map(|receipt| receipt.publish_attempt_id)
                .collect(),
            found_by_this_drain: HashSet::new(),
            result: Reconciled::default(),
        }
    }

    fn match_receipt(&mut self, receipt: &Receipt) {
        let details = match &receipt.lab {
            Some(details) if details.identity_match => details,
            _ => {
                let body_sha256 = receipt.body_sha256.clone();
                return self.report(Interference::ForeignMessage { body_sha256 });
            }
        };
        let Some(attempt) = self.attempt_that_sent(receipt) else {
            return self.report(Interference::StaleCopy);
        };
        let id = attempt.id();
        let is_second_in_this_drain = !self.found_by_this_drain.insert(id);
        // A drain that was killed between its receipt and its ack leaves the same copy to be
        // redelivered, and that is no second copy.
        let was_taken_before = self.found_by_earlier_drains.contains(&id) && !details.redelivered;

        if is_second_in_this_drain || was_taken_before {
            self.report(Interference::DoubledCopy(id));
        } else if attempt.decision == Decision::Repair || !attempt.sent {
            self.report(Interference::CopyOfFailedAttempt {
                attempt: id,
                summary: attempt.summary(),
            });
        } else if attempt.decision == Decision::Hold {
            self.result.resolved.push(id);
        }
    }

    fn attempt_that_sent(&self, receipt: &Receipt) -> Option<&'a Attempt> {
        let id = receipt.publish_attempt_id?;
        let mut attempts = self.attempts.iter().copied();
        attempts.find(|attempt| attempt.id() == id)
    }

    fn report_missing_messages(&mut self) {
        for attempt in &self.attempts {
            let id = attempt.id();
            let was_found = self.found_by_this_drain.contains(&id)
                || self.found_by_earlier_drains.contains(&id);
            if reached_the_queue(attempt) && !was_found {
                self.result.interference.push(Interference::MessageGone(id));
            }
        }
    }

    fn report(&mut self, interference: Interference) {
        self.result.interference.push(interference);
    }
}

/// An attempt that is confirmed and yet on hold is known to have arrived only if the queue grew.
fn reached_the_queue(attempt: &Attempt) -> bool {
    attempt.decision == Decision::Accept
        || (attempt.outcome() == Outcome::Confirmed && queue_grew(attempt))
}

fn queue_grew(attempt: &Attempt) -> bool {
    let Some(fields) = &attempt.lab else {
        return false;
    };
    match (&fields.queue_before, &fields.queue_after) {
        (Some(before), Some(after)) => after.message_count > before.message_count,
        _ => false,
    }
}
