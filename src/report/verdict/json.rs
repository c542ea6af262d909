//! A verdict for a program. Scripts depend on these keys, which `docs/formats.md` lists.

use super::{
    Sealed,
    case::{contract_file, is_unpredictable, reasons},
    line::Line,
    sentences::problem_text,
};
use crate::topology::QueueName;
use crate::{
    exit::Status,
    history::{Command, Coverage, Death, Located, Selection, Stage, StoredStep},
    judge::{CaseVerdict, Hop, RunProblem, Verdict},
    rabbitmq::{Action, Fate},
};
use serde::Serialize;
use serde_json::{Value, json};
use std::borrow::Cow;

#[derive(Serialize)]
pub struct Report<'a> {
    verdict: Status,
    exit_code: u8,
    predicted: bool,
    rabbitmq: Option<String>,
    evidence: Option<String>,
    digest: Option<String>,
    problems: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    drills: Option<Vec<Value>>,
    cases: Vec<Case<'a>>,
    coverage: Option<Value>,
    stages: &'a [&'a Stage],
    notes: &'a [&'a str],
    import_refused: &'a [Located],
    selection: Option<&'a Selection>,
}

/// What was found for a case, as opposed to what it expects.
#[derive(Serialize)]
struct Case<'a> {
    name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    drill: Option<&'a str>,
    file: Option<&'a str>,
    line: usize,
    owner: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    vhost: Option<&'a str>,
    verdict: Status,
    outcome: &'static str,
    /// `None` if they could not be observed, which is not the same as none.
    queues: Option<Vec<&'a QueueName>>,
    /// The steps as far as they were observed.
    then: Vec<Step<'a>>,
    reasons: Vec<String>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    notes: &'a [Cow<'a, str>],
}

#[derive(Serialize)]
struct Step<'a> {
    action: Action,
    queue: &'a QueueName,
    fate: Fate,
    queues: Vec<&'a QueueName>,
    x_death: &'a [Death],
}

pub fn report<'a>(verdict: &'a Verdict, sealed: Option<&Sealed>) -> Report<'a> {
    Report {
        verdict: verdict.status,
        exit_code: verdict.exit.code(),
        predicted: verdict.predicted_for.is_some(),
        rabbitmq: rabbitmq_version(verdict),
        evidence: sealed.map(|sealed| sealed.folder.display().to_string()),
        digest: sealed.map(|sealed| format!("sha256:{}", sealed.digest)),
        problems: verdict.problems.iter().map(problem).collect(),
        drills: drills(verdict),
        cases: verdict.cases.iter().map(|one| case(verdict, one)).collect(),
        coverage: verdict.coverage.map(coverage),
        stages: &verdict.stages,
        notes: &verdict.notes,
        import_refused: verdict.import_refused(),
        selection: verdict.selection,
    }
}

/// The version of the broker, or else the series that was predicted for.
fn rabbitmq_version(verdict: &Verdict) -> Option<String> {
    match verdict.brokers.first() {
        Some(broker) => Some(broker.rabbitmq_version.clone()),
        None => verdict.predicted_for.map(|series| series.to_string()),
    }
}

fn problem(problem: &RunProblem) -> Value {
    json!({"exit_code": problem.exit().code(), "message": problem_text(problem)})
}

/// `drill` has this key even if it could run none.
fn drills(verdict: &Verdict) -> Option<Vec<Value>> {
    if verdict.run.command != Command::Drill {
        return None;
    }
    let drills = verdict.drills().into_iter();
    let entries = drills.map(|drill| json!({"name": drill.name, "verdict": drill.status}));
    Some(entries.collect())
}

fn coverage(coverage: &Coverage) -> Value {
    json!({
        "percent": coverage.percent(),
        "total": coverage.total,
        "unnoticed": coverage.unnoticed,
    })
}

fn case<'a>(verdict: &'a Verdict, case: &'a CaseVerdict) -> Case<'a> {
    let outcome = if is_unpredictable(verdict, case) {
        "unpredictable"
    } else {
        case.outcome.name()
    };
    let hops_of_steps = case.hops.iter().skip(1);
    let steps = case.case.then.iter().zip(hops_of_steps);
    Case {
        name: &case.case.name,
        drill: case.drill,
        file: contract_file(verdict, case),
        owner: case.case.owner.as_deref(),
        vhost: case.case.vhost.as_deref(),
        notes: &case.notes,
        line: case.case.line,
        verdict: case.status,
        outcome,
        queues: case.hops.first().map(Hop::queues),
        then: steps.map(|(planned, hop)| step(planned, hop)).collect(),
        reasons: reasons(verdict, case).into_iter().map(reason).collect(),
    }
}

fn step<'a>(planned: &'a StoredStep, hop: &'a Hop) -> Step<'a> {
    Step {
        action: planned.action,
        queue: &planned.queue,
        fate: hop.fate,
        queues: hop.queues(),
        x_death: hop.receipts.first().map_or(&[], |receipt| &receipt.deaths),
    }
}

fn reason(line: Line) -> String {
    match line.location {
        Some(location) => format!("{} ({location})", line.text),
        None => line.text,
    }
}
