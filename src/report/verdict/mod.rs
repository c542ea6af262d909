//! The views of a verdict, and the words that they share.

pub mod github;
pub mod html;
pub mod json;
pub mod junit;
pub mod markdown;
mod picture;
pub mod terminal;

use crate::{
    exit::{Exit, Status},
    history::{Alteration, Problem, Receipt},
    judge::{CaseVerdict, Verdict},
    rabbitmq::{Fate, Outcome},
    text::{count, printable, queue_list},
};
use std::{collections::HashSet, path::PathBuf};

/// Where a run's evidence is.
pub struct Sealed {
    pub folder: PathBuf,
    pub digest: String,
}

/// A line of a case's story, and the place in a file that it is about.
pub struct Line {
    pub text: String,
    pub place: Option<String>,
}

fn place(file: Option<&String>, line: usize) -> Option<String> {
    file.filter(|_| line > 0)
        .map(|file| format!("{file}:{line}"))
}

/// The line of the case, or of the step at which it went wrong.
fn contract_line(case: &CaseVerdict) -> usize {
    case.step(case.at).map_or(case.case.line, |step| step.line)
}

fn title(case: &CaseVerdict) -> String {
    case.drill.map_or_else(
        || case.case.name.clone(),
        |drill| format!("{drill}: {}", case.case.name),
    )
}

/// What the publisher saw, or is predicted to.
fn answer(verdict: &Verdict, case: &CaseVerdict) -> String {
    match case.attempt {
        Some(attempt) => attempt.summary(),
        None if verdict.predicted_for.is_some() && case.outcome == Outcome::Unknown => {
            "unpredictable".into()
        }
        None if verdict.predicted_for.is_some() => format!("predicted: {}", case.outcome.name()),
        None => "not published".into(),
    }
}

/// What was expected, what happened, and why, for a case that did not pass.
fn story(verdict: &Verdict, case: &CaseVerdict) -> Vec<Line> {
    let plain = |text: String| Line { text, place: None };
    let mut lines = vec![plain(format!(
        "{}   {}",
        case.case.message,
        answer(verdict, case)
    ))];
    lines.extend(
        case.case
            .then
            .iter()
            .take(case.at)
            .map(|step| plain(format!("then {step}"))),
    );
    lines.push(plain(format!(
        "expected  {}",
        queue_list(case.expected(case.at))
    )));
    if let Some(hop) = case
        .hops
        .get(case.at)
        .filter(|hop| !matches!(hop.fate, Fate::Stayed | Fate::NoCopy))
    {
        let label = if verdict.predicted_for.is_some() {
            "predicted"
        } else {
            "reached  "
        };
        lines.push(plain(format!("{label} {}", queue_list(&hop.queues()))));
        lines.extend(
            hop.receipts
                .first()
                .and_then(|receipt| deaths(receipt))
                .map(|text| plain(format!("x-death   {text}"))),
        );
    }
    lines.extend(reasons(verdict, case));
    lines
}

/// The judge's reasons. Where the model can say why a queue is missing or unexpected, its sentence stands in.
fn reasons(verdict: &Verdict, case: &CaseVerdict) -> Vec<Line> {
    let explained = case
        .explanation
        .as_ref()
        .map_or(&[][..], |explanation| &explanation.reasons);
    let is_explained = |reason: &str| explained.iter().any(|why| why.text.starts_with(reason));
    let own = case.reasons.iter().filter(|reason| !is_explained(reason));
    let own = own.map(|reason| Line {
        text: reason.clone(),
        place: None,
    });
    let file = verdict.run.definitions.as_ref();
    own.chain(explained.iter().map(|why| Line {
        text: why.text.clone(),
        place: place(file, why.line),
    }))
    .collect()
}

/// `wait expired x1, work rejected x1`
fn deaths(receipt: &Receipt) -> Option<String> {
    let entries: Vec<_> = receipt
        .deaths
        .iter()
        .map(|d| format!("{} {} x{}", d.queue, d.reason, d.count))
        .collect();
    (!entries.is_empty()).then(|| entries.join(", "))
}

/// Failures, then holds, without the cases that are held only because the whole run was stopped or disturbed.
fn worth_telling<'v, 'a>(verdict: &'v Verdict<'a>) -> Vec<&'v CaseVerdict<'a>> {
    let is_whole = verdict.problems.is_empty();
    let has_own_cause = |case: &CaseVerdict| {
        case.attempt
            .is_some_and(|a| a.sent && a.outcome() == Outcome::Unknown)
    };
    let of = |status| {
        verdict
            .cases
            .iter()
            .filter(move |case| case.status == status)
    };
    let held =
        of(Status::Hold).filter(|case| is_whole || case.caveat.is_some() || has_own_cause(case));
    of(Status::Fail).chain(held).collect()
}

fn problem_label(problem: &Problem) -> &'static str {
    match problem.exit {
        Exit::Violated => "FAIL",
        Exit::Interference => "DISTURBED",
        Exit::Unknown => "HOLD",
        Exit::Signal(_) => "STOPPED",
        _ => "SETUP",
    }
}

/// `4 passed, 1 failed on RabbitMQ 4.1.3`
pub fn tally(verdict: &Verdict) -> String {
    let drills = verdict.drills();
    let number = |status| match drills.is_empty() {
        true => verdict.count(status),
        false => drills
            .iter()
            .filter(|(_, theirs, _)| *theirs == status)
            .count(),
    };
    let mut text = format!(
        "{} passed, {} failed",
        number(Status::Pass),
        number(Status::Fail)
    );
    if number(Status::Hold) > 0 {
        text += &format!(", {} held", number(Status::Hold));
    }
    if !verdict.problems.is_empty() {
        text += &format!(
            ", {} with the run",
            count(verdict.problems.len(), "problem")
        );
    }
    let mut versions: Vec<_> = verdict
        .brokers
        .iter()
        .map(|broker| broker.rabbitmq_version.as_str())
        .collect();
    versions.dedup();
    match verdict.predicted_for {
        Some(series) => format!("{text}, as predicted for RabbitMQ {series}; no broker was asked"),
        None if versions.is_empty() => text,
        None => format!("{text} on RabbitMQ {}", versions.join(" and ")),
    }
}

/// Each distinct change to a clone, with the first stage that has it.
fn alterations(verdict: &Verdict) -> Vec<Line> {
    let mut seen = HashSet::new();
    let all = verdict
        .stages
        .iter()
        .flat_map(|stage| stage.alterations.iter().map(move |one| (&stage.name, one)));
    let line = |(
        stage,
        Alteration {
            subject,
            line,
            change,
        },
    ): (&String, &Alteration)| Line {
        text: format!("{subject}: {change} ({stage})"),
        place: place(verdict.run.definitions.as_ref(), *line),
    };
    all.filter(|(_, one)| seen.insert((&one.subject, &one.change)))
        .map(line)
        .collect()
}

/// A sentence on coverage, and what no case would miss.
fn coverage(verdict: &Verdict) -> Option<(String, Vec<Line>)> {
    let coverage = verdict.coverage?;
    let (percent, total) = (coverage.percent().floor(), coverage.total);
    let sentence = match coverage.unnoticed.len() {
        0 => format!("Predicted coverage: 100% of {}.", count(total, "route")),
        left => format!(
            "Predicted coverage: {percent}%. No case would notice the removal of {left} of {}:",
            count(total, "route")
        ),
    };
    let file = verdict.run.definitions.as_ref();
    Some((
        sentence,
        coverage
            .unnoticed
            .iter()
            .map(|one| Line {
                text: one.text.clone(),
                place: place(file, one.line),
            })
            .collect(),
    ))
}

/// The first `most` of `lines`, and a line that counts the rest.
fn at_most(most: usize, mut lines: Vec<Line>) -> Vec<Line> {
    let rest = lines.len().saturating_sub(most);
    lines.truncate(most);
    lines.extend((rest > 0).then(|| Line {
        text: format!("and {rest} more"),
        place: None,
    }));
    lines
}

impl std::fmt::Display for Line {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&printable(&self.text))?;
        self.place
            .iter()
            .try_for_each(|place| write!(f, "   {}", printable(place)))
    }
}
