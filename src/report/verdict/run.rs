//! What the views say about a run as a whole.

use super::{
    line::{Line, location},
    sentences::selection,
};
use crate::{
    exit::Status,
    judge::{CaseVerdict, Verdict},
    rabbitmq::Outcome,
    text::{count, some_of},
};
use std::collections::{BTreeMap, HashSet};

/// A sentence, and the lines that it introduces.
pub struct Section {
    pub heading: String,
    pub lines: Vec<Line>,
}

/// `4 passed, 1 failed on RabbitMQ 4.1.3`, and what else a reader must know beside those numbers.
pub fn tally(verdict: &Verdict) -> String {
    let tally = counts_and_broker(verdict);
    if verdict.import_refused().is_empty() {
        return tally;
    }
    format!("{tally}; the file would not import")
}

fn counts_and_broker(verdict: &Verdict) -> String {
    let counts = counts(verdict);
    if let Some(series) = verdict.predicted_for {
        return format!("{counts}, as predicted for RabbitMQ {series}; no broker was asked");
    }
    let mut versions: Vec<_> = verdict
        .brokers
        .iter()
        .map(|broker| broker.rabbitmq_version.as_str())
        .collect();
    versions.dedup();
    if versions.is_empty() {
        return counts;
    }
    format!("{counts} on RabbitMQ {}", versions.join(" and "))
}

/// Counts the drills of a run that has any, and otherwise its cases.
fn counts(verdict: &Verdict) -> String {
    let drills = verdict.drills();
    let statuses: Vec<_> = if drills.is_empty() {
        verdict.cases.iter().map(|case| case.status).collect()
    } else {
        drills.iter().map(|drill| drill.status).collect()
    };
    let mut text = count_statuses(&statuses);
    if !verdict.problems.is_empty() {
        let problems = count(verdict.problems.len(), "problem");
        text += &format!(", {problems} with the run");
    }
    if let Some(chosen) = verdict.selection {
        text += &format!(", testing {}", selection(chosen));
    }
    text
}

/// `4 passed, 1 failed`, and the held if there are any.
fn count_statuses(statuses: &[Status]) -> String {
    let number_with = |wanted| statuses.iter().filter(|&&status| status == wanted).count();
    let passed = number_with(Status::Pass);
    let failed = number_with(Status::Fail);
    match number_with(Status::Hold) {
        0 => format!("{passed} passed, {failed} failed"),
        held => format!("{passed} passed, {failed} failed, {held} held"),
    }
}

/// The failed cases, and then the held ones. A problem with the run can hold every case, so then
/// only those with a cause of their own are listed.
pub fn cases_to_detail<'v, 'a>(verdict: &'v Verdict<'a>) -> Vec<&'v CaseVerdict<'a>> {
    let held = verdict
        .cases_with(Status::Hold)
        .filter(|case| verdict.problems.is_empty() || has_own_cause_to_be_held(case));
    verdict.cases_with(Status::Fail).chain(held).collect()
}

fn has_own_cause_to_be_held(case: &CaseVerdict) -> bool {
    let was_not_answered = case
        .attempt
        .is_some_and(|attempt| attempt.sent && attempt.outcome() == Outcome::Unknown);
    case.caveat.is_some() || was_not_answered
}

/// Why RabbitMQ would refuse the definitions, if it would.
pub fn import_refusals(verdict: &Verdict) -> Option<Section> {
    let refusals = verdict.import_refused();
    if refusals.is_empty() {
        return None;
    }
    let lines = refusals
        .iter()
        .map(|refusal| Line::about_definitions(verdict, refusal));
    Some(Section {
        heading: "The file would not import as it is written, the model predicts:".into(),
        lines: lines.collect(),
    })
}

/// What is said beside the verdicts of cases. Cases with the same note share a line.
pub fn case_notes(verdict: &Verdict) -> Option<Section> {
    let mut cases_by_note = BTreeMap::<&str, Vec<&str>>::new();
    for case in &verdict.cases {
        for note in &case.notes {
            cases_by_note.entry(note).or_default().push(&case.case.name);
        }
    }
    if cases_by_note.is_empty() {
        return None;
    }
    let lines = cases_by_note
        .iter()
        .map(|(note, cases)| Line::plain(format!("{}: {note}", some_of(cases))));
    Some(Section {
        heading: "What these cases do not show:".into(),
        lines: lines.collect(),
    })
}

/// A count for each owner who has a case that did not pass, if there is such an owner.
pub fn owners(verdict: &Verdict) -> Option<Section> {
    let mut statuses = BTreeMap::<&str, Vec<Status>>::new();
    for case in &verdict.cases {
        if let Some(owner) = &case.case.owner {
            statuses.entry(owner).or_default().push(case.status);
        }
    }
    statuses.retain(|_, statuses| statuses.iter().any(|&status| status != Status::Pass));
    if statuses.is_empty() {
        return None;
    }
    let lines = statuses
        .iter()
        .map(|(owner, statuses)| Line::plain(format!("{owner}: {}", count_statuses(statuses))));
    Some(Section {
        heading: "By owner:".into(),
        lines: lines.collect(),
    })
}

/// Each distinct change to a clone, with the first stage that has it.
pub fn alterations(verdict: &Verdict) -> Vec<Line> {
    let mut seen = HashSet::new();
    let mut lines = Vec::new();
    for stage in &verdict.stages {
        for alteration in &stage.alterations {
            let subject = &alteration.subject;
            let change = &alteration.change;
            if seen.insert((subject, change)) {
                lines.push(Line {
                    text: format!("{subject}: {change} ({})", stage.name),
                    location: location(
                        alteration
                            .file
                            .as_deref()
                            .or(verdict.run.definitions.as_deref()),
                        alteration.line,
                    ),
                });
            }
        }
    }
    lines
}

/// A sentence on coverage, and the routes whose removal no case would notice.
pub fn coverage(verdict: &Verdict) -> Option<Section> {
    let coverage = verdict.coverage?;
    let routes = count(coverage.total, "route");
    let heading = match coverage.unnoticed.len() {
        _ if coverage.total == 0 => "Predicted coverage: there is no route to cover.".to_owned(),
        0 => format!("Predicted coverage: 100% of {routes}."),
        unnoticed => format!(
            "Predicted coverage: {}%. No case would notice the removal of {unnoticed} of {routes}:",
            coverage.percent().floor()
        ),
    };
    let lines = coverage
        .unnoticed
        .iter()
        .map(|route| Line::about_definitions(verdict, route))
        .collect();
    Some(Section { heading, lines })
}
