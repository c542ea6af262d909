//! The lab's results in words and as JSON.

use super::{
    archive::Archived,
    drain::Drained,
    fixture,
    interference::Interference,
    judge::AttemptResult,
    matrix::{Matrix, ScenarioResult},
    session::Reset,
    steps::Inspection,
};
use crate::{
    exit::Exit,
    history::{Attempt, AttemptId},
    text::count,
};
use serde_json::{Value, json};
use std::{fmt, path::Path};

impl fmt::Display for Interference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Interference::PolicySet(policy) => write!(f, "{policy} is set"),
            Interference::Missing(object) => write!(f, "{object} is missing"),
            Interference::ChangedDeclaration { object, found } => {
                write!(f, "{object} has a changed declaration: {found}")
            }
            Interference::ExtraBinding(binding) => write!(f, "{binding} is extra"),
            Interference::Consumers(number) => {
                let consumers = count(*number as usize, "consumer");
                write!(f, "queue {} has {consumers}", fixture::QUEUE)
            }
            Interference::MessageAfterReset => write!(f, "a message arrived at once"),
            Interference::ForeignMessage { body_sha256 } => write!(
                f,
                "a foreign message (sha256 {body_sha256}) is in the queue, and was left there"
            ),
            Interference::StaleCopy => write!(
                f,
                "a stale copy was in the queue: no attempt since the last reset sent it"
            ),
            Interference::DoubledCopy(attempt) => write!(f, "attempt {attempt} has a doubled copy"),
            Interference::CopyOfFailedAttempt { attempt, summary } => write!(
                f,
                "attempt {attempt} was in the queue, although it was {summary}"
            ),
            Interference::MessageGone(attempt) => {
                write!(f, "attempt {attempt} was accepted, and is gone")
            }
        }
    }
}

impl fmt::Display for AttemptResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            AttemptResult::Accepted => write!(f, "accepted; no drain has looked for it"),
            AttemptResult::AcceptedAndFound => write!(f, "accepted, and found in the queue"),
            AttemptResult::Resolved => write!(f, "resolved: found in the queue"),
            AttemptResult::SentLater { by } => write!(f, "made good by attempt {by}"),
            AttemptResult::OnHold => write!(f, "on hold: nothing shows that it arrived"),
            AttemptResult::Repaired { by } => write!(f, "failed, and was repaired by attempt {by}"),
            AttemptResult::NotRepaired => write!(f, "failed, and was not repaired"),
        }
    }
}

pub fn interference_line(interference: &Interference) -> String {
    format!("interference: {interference}")
}

pub fn reset_json(reset: &Reset) -> Value {
    let mut fields = json!(reset.new_queue.snapshot);
    fields["discarded_messages"] = reset.discarded_messages.into();
    fields
}

pub fn reset_line(reset: &Reset, vhost: &str) -> String {
    let messages = count(reset.discarded_messages as usize, "message");
    format!("the lab is reset in vhost {vhost}; {messages} discarded")
}

/// `repair: lab.direct <- work.typo: returned, then confirmed`
pub fn attempt_line(attempt: &Attempt) -> String {
    format!(
        "{}: {} <- {}: {}",
        attempt.decision.name(),
        attempt.intent.exchange,
        attempt.intent.routing_key,
        attempt.summary()
    )
}

pub fn inspection_json(inspection: &Inspection) -> Value {
    let on_hold: Vec<AttemptId> = inspection.on_hold.iter().map(Attempt::id).collect();
    let mut fields = json!(inspection.queue.snapshot);
    fields["on_hold"] = json!(on_hold);
    fields
}

pub fn inspection_lines(inspection: &Inspection) -> Vec<String> {
    let messages = count(inspection.queue.snapshot.message_count as usize, "message");
    let mut lines = vec![format!("{} holds {messages}", fixture::QUEUE)];
    for attempt in &inspection.on_hold {
        let id = attempt.id();
        lines.push(format!("on hold: attempt {id}: {}", attempt.summary()));
    }
    lines
}

pub fn drain_lines(drained: &Drained) -> Vec<String> {
    let messages = count(drained.received.len(), "message");
    let mut lines = vec![format!("found {messages} in {}", fixture::QUEUE)];
    for id in &drained.resolved {
        lines.push(format!("resolved: attempt {id} had arrived"));
    }
    // A changed topology does not spoil a drain, so it is only a warning here.
    for change in &drained.before.interference {
        lines.push(format!("warning: {change}"));
    }
    lines
}

pub fn archive_json(archived: &Archived) -> Value {
    json!({
        "evidence": archived.sealed.folder.display().to_string(),
        "digest": format!("sha256:{}", archived.sealed.digest),
        "verdict": archived.verdict,
    })
}

pub fn archive_lines(archived: &Archived) -> Vec<String> {
    vec![
        format!("Sealed {}", archived.sealed.folder.display()),
        format!("Verdict: {}; {}", archived.verdict.name(), archived.tally),
        format!("Bundle digest: sha256:{}", archived.sealed.digest),
    ]
}

pub fn matrix_json(matrix: &Matrix) -> Value {
    json!({
        "verdict": matrix.exit().status(),
        "rabbitmq": matrix.rabbitmq_version,
        "scenarios": matrix.scenarios,
    })
}

pub fn matrix_interference_lines(matrix: &Matrix) -> Vec<String> {
    let mut lines = Vec::new();
    for scenario in &matrix.scenarios {
        let name = &scenario.summary.scenario;
        for interference in &scenario.interference {
            lines.push(format!("interference: {name}: {interference}"));
        }
    }
    lines
}

/// A header, and for each scenario a row with the expected result beside the observed one.
pub fn matrix_rows(matrix: &Matrix) -> Vec<[String; 6]> {
    let header = [
        "scenario",
        "publish",
        "mandatory",
        "expected",
        "observed",
        "result",
    ];
    let mut rows = vec![header.map(String::from)];
    rows.extend(matrix.scenarios.iter().map(scenario_row));
    rows
}

fn scenario_row(scenario: &ScenarioResult) -> [String; 6] {
    let summary = &scenario.summary;
    let mandatory = if summary.mandatory { "yes" } else { "no" };
    let result = if summary.lab_expectation_met {
        "met"
    } else {
        "UNMET"
    };
    [
        summary.scenario.clone(),
        format!("{} <- {}", summary.exchange, summary.routing_key),
        mandatory.into(),
        answer_and_count(scenario.expected_exit, summary.expected_received_count),
        answer_and_count(
            Exit::from(&scenario.attempt),
            summary.predrain_message_count,
        ),
        result.into(),
    ]
}

/// `returned (20), 0 queued`
fn answer_and_count(exit: Exit, queued: u32) -> String {
    let answer = match exit {
        Exit::Accept => "confirmed",
        Exit::Unroutable => "returned",
        Exit::Nack => "nacked",
        Exit::Interference => "disturbed",
        Exit::ChannelError => "channel error",
        _ => "unknown",
    };
    format!("{answer} ({}), {queued} queued", exit.code())
}

/// The line under the table.
pub fn matrix_conclusion(matrix: &Matrix, ledger: &Path) -> String {
    let mut text = format!("{} of {} met", matrix.number_met(), matrix.scenarios.len());
    if let Some(version) = &matrix.rabbitmq_version {
        text += &format!(" on RabbitMQ {version}");
    }
    text += ".";
    if matrix.are_all_met() {
        text += " typo_optional was confirmed, and no queue has it.";
    }
    text + &format!(" Ledger: {}", ledger.display())
}
