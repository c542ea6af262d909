//! Judges the lab's ledgers: which attempts are on hold, and the verdict of an archive.

use super::fixture;
use crate::{
    contract::{Case, Message},
    exit::Status,
    history::{Attempt, AttemptId, Command, Decision, History, Receipt, Record},
    judge::{self, Verdict},
    rabbitmq::Outcome,
};
use std::collections::HashMap;

/// What became of an attempt that `publish` or `republish` made. `report.rs` has the sentence for
/// each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AttemptResult {
    /// It was accepted, and no drain has looked for the message.
    Accepted,
    AcceptedAndFound,
    /// It was on hold until a drain found the message.
    Resolved,
    /// It was never sent, and this republish of it arrived.
    SentLater {
        by: AttemptId,
    },
    OnHold,
    /// It failed, and this later attempt arrived.
    Repaired {
        by: AttemptId,
    },
    NotRepaired,
}

impl AttemptResult {
    fn status(self) -> Status {
        match self {
            AttemptResult::Accepted
            | AttemptResult::AcceptedAndFound
            | AttemptResult::Resolved
            | AttemptResult::SentLater { .. }
            | AttemptResult::Repaired { .. } => Status::Pass,
            AttemptResult::OnHold => Status::Hold,
            AttemptResult::NotRepaired => Status::Fail,
        }
    }
}

/// The attempts on hold that no drain has resolved.
pub fn attempts_on_hold(history: &History) -> Vec<&Attempt> {
    let resolved = judge::resolved(history);
    single_attempts(history)
        .filter(|attempt| attempt.decision == Decision::Hold && !resolved.contains(&attempt.id()))
        .collect()
}

/// Judges the history of any bundle, whether it is an archive of the lab or a run.
pub fn judge_bundle(history: &History) -> Verdict<'_> {
    let is_archive = history
        .records
        .iter()
        .any(|record| matches!(record, Record::Run(run) if run.command == Command::Archive));
    if is_archive {
        judge_archive(history)
    } else {
        judge::judge(history)
    }
}

/// The scenarios of `matrix` are judged like the cases of a run, and each single attempt is added
/// as one more case.
///
/// Foreign messages are not counted from the receipts, as they are for a run. They stay in the
/// queue for every drain to find, and the drains have recorded them as problems.
pub fn judge_archive(history: &History) -> Verdict<'_> {
    let mut verdict = Verdict::of_planned_cases(history);
    let receipts = judge::receipts_by_attempt(history);
    for JudgedAttempt { attempt, result } in judge_single_attempts(history, &receipts) {
        let found = receipts.get(&attempt.id()).map_or(&[][..], Vec::as_slice);
        verdict.add_decided(
            (&case_of(attempt)).into(),
            attempt,
            found,
            result.status(),
            result.to_string(),
        );
    }
    verdict.conclude()
}

/// The attempts of `publish` and `republish`. Those of `matrix` are settled by their scenarios.
fn single_attempts(history: &History) -> impl DoubleEndedIterator<Item = &Attempt> {
    let attempts = history.attempts.iter();
    attempts.filter(|attempt| attempt.intent.case.is_none())
}

struct JudgedAttempt<'a> {
    attempt: &'a Attempt,
    result: AttemptResult,
}

/// Goes from the last attempt to the first, since a later one can make up for an earlier one. The
/// results are in the order of the ledger.
fn judge_single_attempts<'a>(
    history: &'a History,
    receipts: &HashMap<AttemptId, Vec<&Receipt>>,
) -> Vec<JudgedAttempt<'a>> {
    let mut later = LaterArrivals::default();
    let mut judged = Vec::new();
    for attempt in single_attempts(history).rev() {
        let was_found = receipts.contains_key(&attempt.id());
        let result = match attempt.decision {
            Decision::Accept if was_found => AttemptResult::AcceptedAndFound,
            Decision::Accept => AttemptResult::Accepted,
            Decision::Hold if was_found => AttemptResult::Resolved,
            Decision::Hold => later.result_of_held(attempt),
            Decision::Repair => later.result_of_failed(),
        };
        if attempt.decision == Decision::Accept || was_found {
            later.add(attempt);
        }
        judged.push(JudgedAttempt { attempt, result });
    }
    judged.reverse();
    judged
}

/// The attempts that came after the one being judged, and whose messages arrived.
#[derive(Default)]
struct LaterArrivals {
    earliest: Option<AttemptId>,
    /// Those that `republish` made, by the attempt that each repeats.
    republished: HashMap<AttemptId, AttemptId>,
}

impl LaterArrivals {
    fn add(&mut self, attempt: &Attempt) {
        self.earliest = Some(attempt.id());
        if let Some(original) = attempt.intent.republish_of {
            self.republished.insert(original, attempt.id());
        }
    }

    /// An attempt that was sent stays on hold, since the message may have arrived twice.
    fn result_of_held(&self, attempt: &Attempt) -> AttemptResult {
        match self.republished.get(&attempt.id()) {
            Some(&by) if !attempt.sent => AttemptResult::SentLater { by },
            _ => AttemptResult::OnHold,
        }
    }

    /// The lab has one logical message, so after a known failure any later arrival is a repair.
    fn result_of_failed(&self) -> AttemptResult {
        match self.earliest {
            Some(by) => AttemptResult::Repaired { by },
            None => AttemptResult::NotRepaired,
        }
    }
}

/// Every single attempt is meant to be confirmed and to reach the lab's queue.
fn case_of(attempt: &Attempt) -> Case {
    let intent = &attempt.intent;
    let message = Message {
        mandatory: intent.mandatory,
        ..fixture::optional_message(&intent.exchange, &intent.routing_key)
    };
    let name = format!("attempt {}", attempt.id());
    Case::built_in(&name, message, Outcome::Confirmed, &[fixture::QUEUE])
}
