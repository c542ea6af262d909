//! Tests of the judge on histories that are written by hand, and the means to write them.

mod publishes;
mod republishing;
mod rules;
mod runs;
mod steps;

use super::{Reason, judge};
use crate::{
    contract::{Case, Message},
    exit::Status,
    history::{Answer, Attempt, History, Intent, MessageId, Planned, Receipt, Record},
    rabbitmq::Outcome,
};

/// A case that expects a confirm and `queues`.
fn expecting(queues: &[&str]) -> Case {
    Case::built_in("case", Message::new("x", "k"), Outcome::Confirmed, queues)
}

fn intent(case: Option<usize>) -> Intent {
    let message = Message::new("x", "k");
    Intent::new(MessageId("m".into()), "body".into(), &message, case)
}

/// A copy of the message of `intent`, found in `queue` after the publish.
fn receipt(intent: &Intent, queue: &str) -> Receipt {
    Receipt {
        queue: queue.into(),
        publish_attempt_id: Some(intent.publish_attempt_id),
        body_sha256: intent.payload_sha256.clone(),
        ..Receipt::default()
    }
}

/// Adds a case that was published, got `answer`, and was observed in the queues `found`.
fn add_case(history: &mut History, case: &Case, answer: Answer, found: &[&str]) {
    let index = history.attempts.len();
    let intent = intent(Some(index));
    history.records.push(Record::Case(Planned {
        index,
        drill: None,
        case: case.into(),
    }));
    history.records.push(Record::Intent(intent.clone()));
    for queue in found {
        let copy = receipt(&intent, queue);
        history.records.push(Record::Receipt(copy));
    }
    let cases = vec![index];
    history.records.push(Record::Observed { cases });
    history.attempts.push(Attempt::new(intent, answer));
}

fn history_of(case: &Case, answer: Answer, found: &[&str]) -> History {
    let mut history = History::default();
    add_case(&mut history, case, answer, found);
    history
}

/// The history of one confirmed case that expects the queue `a`.
fn found_in(found: &[&str]) -> History {
    history_of(&expecting(&["a"]), Answer::Confirmed, found)
}

fn missing(queue: &str) -> Reason {
    let queue = queue.into();
    Reason::MissingQueue { queue }
}

fn unexpected(queue: &str) -> Reason {
    let queue = queue.into();
    Reason::UnexpectedQueue { queue }
}

/// Checks the first case, and that the run ends as that case does.
#[track_caller]
fn assert_judged(history: &History, status: Status, reasons: &[Reason]) {
    let verdict = judge(history);
    assert_eq!(verdict.cases[0].reasons, reasons);
    assert_eq!(verdict.cases[0].status, status);
    assert_eq!(verdict.status, status);
    assert_eq!(verdict.exit, status.into());
}

#[track_caller]
fn assert_passes(history: &History) {
    assert_judged(history, Status::Pass, &[]);
}

#[track_caller]
fn assert_fails(history: &History, reasons: &[Reason]) {
    assert_judged(history, Status::Fail, reasons);
}

#[track_caller]
fn assert_held(history: &History, reason: Reason) {
    assert_judged(history, Status::Hold, &[reason]);
}
