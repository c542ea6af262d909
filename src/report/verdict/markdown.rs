//! A verdict for a pull-request comment or a job summary.

use super::{
    Sealed,
    case::{details, heading, owner_heading},
    causes::{Outline, SharedFinding, unexplained_note},
    line::{Line, at_most},
    run::{alterations, case_notes, coverage, import_refusals, owners, tally},
    sentences::{problem_label, problem_lines},
};
use crate::{
    judge::{CaseVerdict, Verdict},
    report::{GITHUB_COMMENT_LIMIT, markdown_table, picture::shortened},
    text::{count, markdown},
};

/// The part of a comment that is kept for the folded lists and the evidence.
const RESERVED_BYTES: usize = 15_536;
const MAX_FOLDED_LINES: usize = 20;
/// For a list that is not folded.
const MAX_OPEN_LINES: usize = 10;
/// These two keep a case about thousands of queues from being too large to show at all.
const MAX_LINES_OF_A_CASE: usize = 60;
const MAX_LINE_CHARACTERS: usize = 2000;

pub fn render(verdict: &Verdict, sealed: Option<&Sealed>) -> String {
    let mut text = format!(
        "## routeproof {}: {}\n\n{}.\n\n",
        verdict.run.command,
        verdict.status.name().to_uppercase(),
        markdown(&tally(verdict))
    );
    if let Some(refusals) = import_refusals(verdict) {
        let reasons = list(&at_most(MAX_OPEN_LINES, refusals.lines));
        text += &format!("**{}**\n\n{reasons}\n", refusals.heading);
    }
    for problem in &verdict.problems {
        for line in problem_lines(problem) {
            text += &format!("**{}** {}\n\n", problem_label(problem), markdown(&line));
        }
    }
    text += &drill_table(verdict);
    if let Some(owners) = owners(verdict) {
        let counts = list(&at_most(MAX_FOLDED_LINES, owners.lines));
        text += &format!("{}\n\n{counts}\n", owners.heading);
    }
    let outline = Outline::of(verdict);
    add_findings_that_fit(verdict, &outline.shared, &mut text);
    add_cases_that_fit(verdict, &outline.single, &mut text);
    if let Some(note) = unexplained_note(verdict) {
        text += &format!("{note}\n\n");
    }
    if let Some(notes) = case_notes(verdict) {
        let lines = list(&at_most(MAX_OPEN_LINES, notes.lines));
        text += &format!("{}\n\n{lines}\n", notes.heading);
    }
    if let Some(coverage) = coverage(verdict) {
        text += &folded(&coverage.heading, coverage.lines);
    }
    let altered = alterations(verdict);
    if !altered.is_empty() {
        text += &folded("Altered in the clone", altered);
    }
    if let Some(Sealed { folder, digest }) = sealed {
        let folder = markdown(&folder.to_string_lossy());
        text += &format!("Evidence: {folder}, digest `sha256:{digest}`\n");
    }
    text
}

/// It is empty for a run without drills.
fn drill_table(verdict: &Verdict) -> String {
    let drills = verdict.drills();
    if drills.is_empty() {
        return String::new();
    }
    let mut rows = vec![["Drill", "Verdict"].map(String::from)];
    for drill in drills {
        rows.push([drill.name, drill.status.name()].map(String::from));
    }
    markdown_table(&rows) + "\n"
}

fn add_findings_that_fit(verdict: &Verdict, findings: &[SharedFinding], text: &mut String) {
    for (shown, finding) in findings.iter().enumerate() {
        if !add_if_it_fits(&shared_finding(verdict, finding), text) {
            let rest = count(findings.len() - shown, "more cause");
            *text += &format!("And {rest} of several cases each.\n\n");
            return;
        }
    }
}

fn add_cases_that_fit(verdict: &Verdict, cases: &[&CaseVerdict], text: &mut String) {
    let mut previous = None;
    for (shown, &case) in cases.iter().enumerate() {
        let mut entry = String::new();
        if let Some(heading) = owner_heading(previous, case) {
            entry += &format!("### {}\n\n", markdown(&heading));
        }
        entry += &case_in_detail(verdict, case);
        if !add_if_it_fits(&entry, text) {
            let rest = count(cases.len() - shown, "more case");
            *text += &format!("And {rest} that did not pass.\n\n");
            return;
        }
        previous = Some(case);
    }
}

/// Says whether `entry` was added.
fn add_if_it_fits(entry: &str, text: &mut String) -> bool {
    let fits = text.len() + entry.len() <= GITHUB_COMMENT_LIMIT - RESERVED_BYTES;
    if fits {
        *text += entry;
    }
    fits
}

/// The examples are folded, so that the causes can be taken in at a glance.
fn shared_finding(verdict: &Verdict, shared: &SharedFinding) -> String {
    let mut text = String::new();
    for heading in at_most(MAX_OPEN_LINES, shared.finding.headings(verdict)) {
        text += &format!("**CAUSE** {}\n\n", inline(&heading));
    }
    text += &list(&shared.finding.remarks());
    let examples = count(shared.examples.len(), "example");
    text += &format!("\n<details><summary>{examples}</summary>\n\n");
    for example in &shared.examples {
        text += &case_in_detail(verdict, example);
    }
    if let Some(rest) = shared.rest() {
        text += &format!("{rest}\n\n");
    }
    text + "</details>\n\n"
}

fn case_in_detail(verdict: &Verdict, case: &CaseVerdict) -> String {
    format!(
        "**{}** {}\n\n{}\n",
        case.status.name().to_uppercase(),
        inline(&heading(verdict, case)),
        list(&at_most(MAX_LINES_OF_A_CASE, details(verdict, case)))
    )
}

/// A list that opens on a click, or `summary` alone if there are no `lines`.
fn folded(summary: &str, lines: Vec<Line>) -> String {
    if lines.is_empty() {
        return format!("{summary}\n\n");
    }
    let list = list(&at_most(MAX_FOLDED_LINES, lines));
    format!("<details><summary>{summary}</summary>\n\n{list}\n</details>\n\n")
}

fn list(lines: &[Line]) -> String {
    let mut text = String::new();
    for line in lines {
        text += "- ";
        // A zero-width space keeps a name such as `- x` or `1. x` from starting a list of its own.
        if !line.text.starts_with(char::is_alphabetic) {
            text += "&#8203;";
        }
        text += &inline(line);
        text += "\n";
    }
    text
}

fn inline(line: &Line) -> String {
    let text = markdown(&shortened(&line.text, MAX_LINE_CHARACTERS));
    match &line.location {
        Some(location) => format!("{text} ({})", markdown(&location.to_string())),
        None => text,
    }
}
