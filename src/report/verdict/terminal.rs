//! A verdict for a person at a terminal.

use super::{
    Sealed,
    case::{contract_location, details, title},
    line::{Line, at_most},
    run::{alterations, cases_to_detail, coverage, tally},
    sentences::{problem_label, problem_lines},
};
use crate::{
    exit::Status,
    judge::{CaseVerdict, RunProblem, Verdict},
    text::{printable, queue_list},
};
use anstyle::{AnsiColor, Style};

/// A run of more cases than this does not list those that passed.
const MAX_CASES_LISTED: usize = 20;
const MAX_CASES_IN_DETAIL: usize = 50;
const MAX_SECTION_LINES: usize = 10;
/// Titles are padded to this width, so that the locations after them line up.
const TITLE_WIDTH: usize = 48;

/// Leaves out setup problems and signals, which are errors of the command and go to stderr.
pub fn render(verdict: &Verdict, sealed: Option<&Sealed>) -> String {
    let mut paragraphs = vec![passes(verdict)];
    paragraphs.extend(failures_and_holds(verdict));
    for problem in &verdict.problems {
        if !problem.is_command_error() {
            paragraphs.push(problem_paragraph(problem));
        }
    }
    // Beside a run that observed nothing, alterations and coverage would only distract.
    if verdict.cases.iter().any(|case| !case.hops.is_empty()) {
        let altered = alterations(verdict);
        if !altered.is_empty() {
            paragraphs.push(section("Altered in the clone:", altered));
        }
        if let Some(coverage) = coverage(verdict) {
            paragraphs.push(section(&coverage.heading, coverage.lines));
        }
    }
    paragraphs.push(closing(verdict, sealed));
    paragraphs.retain(|paragraph| !paragraph.is_empty());
    paragraphs.join("\n")
}

/// Two lines: where the report is, and the digest that `verify --digest` takes.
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
    for drill in drills.iter().filter(|drill| drill.status == Status::Pass) {
        text += &format!("{}  {}\n", label(Status::Pass), drill.name);
        for case in drill.cases {
            text += &what_a_drill_showed(case);
        }
    }
    if drills.is_empty() && verdict.cases.len() <= MAX_CASES_LISTED {
        for case in verdict.cases_with(Status::Pass) {
            text += &format!("{}  {}\n", label(Status::Pass), printable(&case.case.name));
        }
    }
    text
}

fn what_a_drill_showed(case: &CaseVerdict) -> String {
    let queues = match case.hops.last() {
        Some(hop) => queue_list(&hop.queues()),
        None => String::new(),
    };
    let outcome = case.outcome.name();
    let mut text = format!("  {}: {outcome}; found in {queues}\n", case.case.name);
    for fact in &case.facts {
        text += &format!("    {}: {}\n", fact.what, printable(&fact.observed));
    }
    text
}

/// A paragraph for each case.
fn failures_and_holds(verdict: &Verdict) -> Vec<String> {
    let cases = cases_to_detail(verdict);
    let mut paragraphs: Vec<_> = cases
        .iter()
        .take(MAX_CASES_IN_DETAIL)
        .map(|case| case_in_detail(verdict, case))
        .collect();
    if cases.len() > MAX_CASES_IN_DETAIL {
        let rest = cases.len() - MAX_CASES_IN_DETAIL;
        paragraphs.push(format!("and {rest} more that did not pass\n"));
    }
    paragraphs
}

fn case_in_detail(verdict: &Verdict, case: &CaseVerdict) -> String {
    let heading = Line {
        text: format!("{:<TITLE_WIDTH$}", title(case)),
        location: contract_location(verdict, case),
    };
    format!(
        "{}  {}\n{}",
        label(case.status),
        heading.to_string().trim_end(),
        indented(&details(verdict, case))
    )
}

fn problem_paragraph(problem: &RunProblem) -> String {
    let style = style(match problem.exit().status() {
        Status::Fail => Status::Fail,
        Status::Hold | Status::Pass => Status::Hold,
    });
    let label = problem_label(problem);
    problem_lines(problem)
        .iter()
        .map(|line| format!("{style}{label}{style:#}  {}\n", printable(line)))
        .collect()
}

fn section(heading: &str, lines: Vec<Line>) -> String {
    let lines = at_most(MAX_SECTION_LINES, lines);
    format!("{heading}\n{}", indented(&lines))
}

fn closing(verdict: &Verdict, sealed: Option<&Sealed>) -> String {
    let tally = tally(verdict);
    match sealed {
        Some(sealed) => format!("{}. {}\n", printable(&tally), evidence(sealed)),
        None => format!("{}.\n", printable(&tally)),
    }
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

/// `PASS`, `HOLD` or `FAIL`, in its colour.
fn label(status: Status) -> String {
    let style = style(status);
    format!("{style}{}{style:#}", status.name().to_uppercase())
}
