//! A verdict for a person at a terminal.

use super::{
    Sealed,
    case::{contract_location, details, owner_heading, title},
    causes::{Outline, SharedFinding, unexplained_note},
    line::{Line, at_most},
    run::{alterations, case_notes, coverage, import_refusals, owners, tally},
    sentences::{problem_label, problem_lines},
};
use crate::{
    exit::Status,
    judge::{CaseVerdict, RunProblem, Verdict},
    text::{count, printable, queue_list},
};
use anstyle::{AnsiColor, Style};

/// A run of more cases than this does not list those that passed.
const MAX_CASES_LISTED: usize = 20;
const MAX_CASES_IN_DETAIL: usize = 50;
const MAX_FINDINGS: usize = 20;
const MAX_SECTION_LINES: usize = 10;
const MAX_OWNERS: usize = 50;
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
    if let Some(notes) = case_notes(verdict) {
        paragraphs.push(section(&notes.heading, notes.lines));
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
    if let Some(owners) = owners(verdict) {
        let lines = at_most(MAX_OWNERS, owners.lines);
        paragraphs.push(format!("{}\n{}", owners.heading, indented(&lines)));
    }
    if let Some(refusals) = import_refusals(verdict) {
        paragraphs.push(section(&refusals.heading, refusals.lines));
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

/// A paragraph for each cause that several cases share, and then one for each other case.
fn failures_and_holds(verdict: &Verdict) -> Vec<String> {
    let Outline { shared, single } = Outline::of(verdict);
    let mut paragraphs = Vec::new();
    for finding in shared.iter().take(MAX_FINDINGS) {
        paragraphs.push(shared_finding(verdict, finding));
    }
    if shared.len() > MAX_FINDINGS {
        let rest = count(shared.len() - MAX_FINDINGS, "more cause");
        paragraphs.push(format!("and {rest} of several cases each\n"));
    }

    let mut previous = None;
    for &case in single.iter().take(MAX_CASES_IN_DETAIL) {
        if let Some(heading) = owner_heading(previous, case) {
            paragraphs.push(format!("{}:\n", printable(&heading)));
        }
        paragraphs.push(case_in_detail(verdict, case));
        previous = Some(case);
    }
    if single.len() > MAX_CASES_IN_DETAIL {
        let rest = single.len() - MAX_CASES_IN_DETAIL;
        paragraphs.push(format!("and {rest} more that did not pass\n"));
    }
    if let Some(note) = unexplained_note(verdict) {
        paragraphs.push(note + "\n");
    }
    paragraphs
}

fn shared_finding(verdict: &Verdict, shared: &SharedFinding) -> String {
    let style = style(Status::Fail);
    let mut text = String::new();
    for heading in at_most(MAX_SECTION_LINES, shared.finding.headings(verdict)) {
        text += &format!("{style}CAUSE{style:#}  {heading}\n");
    }
    text += &indented(&shared.finding.remarks());
    for example in &shared.examples {
        for line in case_in_detail(verdict, example).lines() {
            text += &format!("  {line}\n");
        }
    }
    if let Some(rest) = shared.rest() {
        text += &format!("  {rest}\n");
    }
    text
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
