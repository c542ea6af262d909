//! A verdict for a program.

use super::{Sealed, reasons};
use crate::{
    exit::Status,
    history::{Coverage, Death, Stage},
    judge::{CaseVerdict, Verdict},
    rabbitmq::{Action, Fate, Outcome},
};
use serde::Serialize;
use serde_json::{Value, json};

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
}

#[derive(Serialize)]
struct Case<'a> {
    name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    drill: Option<&'a str>,
    line: usize,
    verdict: Status,
    outcome: &'static str,
    /// `None` if they could not be observed, which is not the same as none.
    queues: Option<Vec<&'a str>>,
    then: Vec<Step<'a>>,
    reasons: Vec<String>,
}

#[derive(Serialize)]
struct Step<'a> {
    action: Action,
    queue: &'a str,
    fate: Fate,
    queues: Vec<&'a str>,
    x_death: &'a [Death],
}

pub fn report<'a>(verdict: &'a Verdict, sealed: Option<&Sealed>) -> Report<'a> {
    let drill = |(name, status, _)| json!({"name": name, "verdict": status});
    let coverage =
        |c: &Coverage| json!({"percent": c.percent(), "total": c.total, "unnoticed": c.unnoticed});
    let version = verdict
        .brokers
        .first()
        .map(|broker| broker.rabbitmq_version.clone());
    Report {
        verdict: verdict.status,
        exit_code: verdict.exit.code(),
        predicted: verdict.predicted_for.is_some(),
        rabbitmq: version.or(verdict.predicted_for.map(|series| series.to_string())),
        evidence: sealed.map(|sealed| sealed.folder.display().to_string()),
        digest: sealed.map(|sealed| format!("sha256:{}", sealed.digest)),
        problems: verdict
            .problems
            .iter()
            .map(|p| json!({"exit_code": p.exit.code(), "message": p.message}))
            .collect(),
        drills: (verdict.run.command == "drill")
            .then(|| verdict.drills().into_iter().map(drill).collect()),
        cases: verdict.cases.iter().map(|one| case(verdict, one)).collect(),
        coverage: verdict.coverage.map(coverage),
        stages: &verdict.stages,
        notes: &verdict.notes,
    }
}

fn case<'a>(verdict: &Verdict, case: &'a CaseVerdict) -> Case<'a> {
    let steps = case
        .case
        .then
        .iter()
        .zip(case.hops.iter().skip(1))
        .map(|(step, hop)| Step {
            action: step.action,
            queue: &step.queue,
            fate: hop.fate,
            queues: hop.queues(),
            x_death: hop.receipts.first().map_or(&[], |receipt| &receipt.deaths),
        });
    let is_unpredictable = verdict.predicted_for.is_some() && case.outcome == Outcome::Unknown;
    Case {
        name: &case.case.name,
        drill: case.drill,
        line: case.case.line,
        verdict: case.status,
        outcome: if is_unpredictable {
            "unpredictable"
        } else {
            case.outcome.name()
        },
        queues: case.hops.first().map(|hop| hop.queues()),
        then: steps.collect(),
        reasons: reasons(verdict, case)
            .into_iter()
            .map(|line| {
                line.place
                    .map_or(line.text.clone(), |at| format!("{} ({at})", line.text))
            })
            .collect(),
    }
}
