//! A verdict for a person at a terminal.

use super::{
    Line, Sealed, alterations, at_most, contract_line, coverage, place, problem_label, story,
    tally, title, worth_telling,
};
use crate::{
    exit::{Exit, Status},
    judge::Verdict,
    text::{printable, queue_list},
};
use anstyle::{AnsiColor, Style};

const MAX_PASSES_LISTED: usize = 20;
const MAX_STORIES: usize = 50;
const MAX_ASIDES: usize = 10;

/// Leaves out setup problems and signals, which are errors of the command and go to stderr.
pub fn render(verdict: &Verdict, sealed: Option<&Sealed>) -> String {
    let mut blocks = vec![passes(verdict)];
    let told = worth_telling(verdict);
    for case in told.iter().take(MAX_STORIES) {
        let place = place(verdict.run.contract.as_ref(), contract_line(case));
        let heading = Line {
            text: format!("{:<48}", title(case)),
            place,
        }
        .to_string();
        blocks.push(format!(
            "{}  {}\n{}",
            label(case.status),
            heading.trim_end(),
            indented(&story(verdict, case))
        ));
    }
    blocks.extend(
        (told.len() > MAX_STORIES)
            .then(|| format!("and {} more that did not pass\n", told.len() - MAX_STORIES)),
    );
    for problem in verdict
        .problems
        .iter()
        .filter(|problem| !matches!(problem.exit, Exit::Setup | Exit::Signal(_)))
    {
        let style = style(if problem.exit == Exit::Violated {
            Status::Fail
        } else {
            Status::Hold
        });
        let line = |line| {
            format!(
                "{style}{}{style:#}  {}\n",
                problem_label(problem),
                printable(line)
            )
        };
        blocks.push(problem.message.lines().map(line).collect());
    }
    if verdict.cases.iter().any(|case| !case.hops.is_empty()) {
        let altered = alterations(verdict);
        blocks.extend((!altered.is_empty()).then(|| {
            format!(
                "Altered in the clone:\n{}",
                indented(&at_most(MAX_ASIDES, altered))
            )
        }));
        blocks.extend(coverage(verdict).map(|(sentence, left)| {
            format!("{sentence}\n{}", indented(&at_most(MAX_ASIDES, left)))
        }));
    }
    blocks.push(format!(
        "{}.{}\n",
        printable(&tally(verdict)),
        sealed
            .map(|sealed| format!(" {}", evidence(sealed)))
            .unwrap_or_default()
    ));
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n")
}

pub fn evidence(sealed: &Sealed) -> String {
    let report = sealed.folder.join("report.html");
    format!(
        "Evidence: {}\nBundle digest: sha256:{}",
        printable(&report.to_string_lossy()),
        sealed.digest
    )
}

fn passes(verdict: &Verdict) -> String {
    let drills = verdict.drills();
    let mut text = String::new();
    for (name, _, cases) in drills
        .iter()
        .filter(|(_, status, _)| *status == Status::Pass)
    {
        text += &format!("{}  {name}\n", label(Status::Pass));
        for case in *cases {
            let queues = case
                .hops
                .last()
                .map(|hop| queue_list(&hop.queues()))
                .unwrap_or_default();
            text += &format!(
                "  {}: {}; found in {queues}\n",
                case.case.name,
                case.outcome.name()
            );
            text.extend(
                case.facts
                    .iter()
                    .map(|fact| format!("    {}: {}\n", fact.what, printable(&fact.observed))),
            );
        }
    }
    if drills.is_empty() && verdict.cases.len() <= MAX_PASSES_LISTED {
        let passed = verdict
            .cases
            .iter()
            .filter(|case| case.status == Status::Pass);
        text.extend(
            passed.map(|case| format!("{}  {}\n", label(Status::Pass), printable(&case.case.name))),
        );
    }
    text
}

fn indented(lines: &[Line]) -> String {
    lines.iter().map(|line| format!("  {line}\n")).collect()
}

fn style(status: Status) -> Style {
    let colour = match status {
        Status::Pass => AnsiColor::Green,
        Status::Hold => AnsiColor::Yellow,
        Status::Fail => AnsiColor::Red,
    };
    Style::new().bold().fg_color(Some(colour.into()))
}

fn label(status: Status) -> String {
    let style = style(status);
    format!("{style}{}{style:#}", status.name().to_uppercase())
}
