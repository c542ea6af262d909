//! A verdict for a pull-request comment or a job summary.

use super::{
    Sealed,
    case::{contract_location, details, title},
    line::{Line, at_most},
    run::{alterations, cases_to_detail, coverage, tally},
    sentences::{problem_label, problem_lines},
};
use crate::{
    judge::{CaseVerdict, Verdict},
    report::{GITHUB_COMMENT_LIMIT, markdown_table},
    text::{count, markdown},
};

/// The part of a comment that is kept for the last case, the folded lists and the evidence.
const RESERVED_BYTES: usize = 15_536;
const MAX_FOLDED_LINES: usize = 20;

pub fn render(verdict: &Verdict, sealed: Option<&Sealed>) -> String {
    let mut text = format!(
        "## routeproof {}: {}\n\n{}.\n\n",
        verdict.run.command,
        verdict.status.name().to_uppercase(),
        markdown(&tally(verdict))
    );
    for problem in &verdict.problems {
        for line in problem_lines(problem) {
            text += &format!("**{}** {}\n\n", problem_label(problem), markdown(&line));
        }
    }
    text += &drill_table(verdict);
    add_cases_that_fit(verdict, &mut text);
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

fn add_cases_that_fit(verdict: &Verdict, text: &mut String) {
    let cases = cases_to_detail(verdict);
    for (shown, case) in cases.iter().enumerate() {
        if text.len() > GITHUB_COMMENT_LIMIT - RESERVED_BYTES {
            let rest = count(cases.len() - shown, "more case");
            *text += &format!("And {rest} that did not pass.\n\n");
            return;
        }
        *text += &case_in_detail(verdict, case);
    }
}

fn case_in_detail(verdict: &Verdict, case: &CaseVerdict) -> String {
    let heading = Line {
        text: title(case),
        location: contract_location(verdict, case),
    };
    format!(
        "**{}** {}\n\n{}\n",
        case.status.name().to_uppercase(),
        inline(&heading),
        list(&details(verdict, case))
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
    let text = markdown(&line.text);
    match &line.location {
        Some(location) => format!("{text} ({})", markdown(&location.to_string())),
        None => text,
    }
}
