//! A verdict as annotations on the lines of its contract and its definitions.

use super::{
    case::{contract_location, details, heading, title},
    causes::{Outline, SharedFinding, unexplained_note},
    line::{Line, at_most},
    run::{cases_to_detail, import_refusals},
    sentences::{problem_lines, selection_note},
};
use crate::{
    exit::Status,
    judge::{CaseVerdict, RunProblem, Verdict},
    report::annotation::{Annotation, Level},
    source::Location,
    text::count,
};

/// GitHub shows few annotations, and those about the import must leave room for the failures.
const MAX_REFUSALS_FOR_GITHUB: usize = 5;
const MAX_CAUSES_IN_ONE: usize = 10;

/// Those about the run, and one for each case that did not pass. A run without a contract has no
/// file to annotate.
pub fn for_each_case(verdict: &Verdict) -> Vec<Annotation> {
    let Some(contract) = &verdict.run.contract else {
        return Vec::new();
    };
    let mut annotations = about_the_run(verdict, contract, usize::MAX);
    for case in cases_to_detail(verdict) {
        annotations.push(of_case(verdict, case));
    }
    annotations
}

/// The same, but cases that share a cause have one annotation, on the line of that cause.
pub fn for_each_cause(verdict: &Verdict) -> Vec<Annotation> {
    let Some(contract) = &verdict.run.contract else {
        return Vec::new();
    };
    let mut annotations = about_the_run(verdict, contract, MAX_REFUSALS_FOR_GITHUB);
    if let Some(note) = unexplained_note(verdict) {
        annotations.push(of_note("cases-unexplained", note, contract));
    }
    let outline = Outline::of(verdict);
    for finding in &outline.shared {
        annotations.push(of_finding(verdict, finding));
    }
    for case in outline.single {
        annotations.push(of_case(verdict, case));
    }
    annotations
}

/// One for each problem, for each reason why the file would not import, and for a choice of cases.
fn about_the_run(verdict: &Verdict, contract: &str, most_refusals: usize) -> Vec<Annotation> {
    let mut annotations = Vec::new();
    for problem in &verdict.problems {
        annotations.push(of_problem(problem, contract));
    }
    if let Some(refusals) = import_refusals(verdict) {
        for line in at_most(most_refusals, refusals.lines) {
            annotations.push(of_import_refusal(verdict, &refusals.heading, line));
        }
    }
    if let Some(chosen) = verdict.selection {
        annotations.push(of_note("cases-chosen", selection_note(chosen), contract));
    }
    annotations
}

fn of_note(rule: &'static str, text: String, contract: &str) -> Annotation {
    Annotation {
        level: Level::Note,
        rule,
        title: String::new(),
        lines: vec![text],
        location: Some(Location::of_file(contract)),
        fingerprint: None,
    }
}

fn of_problem(problem: &RunProblem, contract: &str) -> Annotation {
    Annotation {
        level: Level::Error,
        rule: "run-problem",
        title: String::new(),
        lines: problem_lines(problem),
        location: Some(Location::of_file(contract)),
        fingerprint: None,
    }
}

/// SARIF shows no title, so the message starts with `heading`.
fn of_import_refusal(verdict: &Verdict, heading: &str, line: Line) -> Annotation {
    let whole_file = verdict.run.definitions.as_deref().map(Location::of_file);
    Annotation {
        level: Level::Warning,
        rule: "import-refused",
        title: "The file would not import".into(),
        lines: vec![heading.to_owned(), line.text],
        location: line.location.or(whole_file),
        fingerprint: None,
    }
}

/// A cause that has no line, such as a queue that does not exist, is put on its first case.
fn of_finding(verdict: &Verdict, shared: &SharedFinding) -> Annotation {
    let finding = &shared.finding;
    let mut lines = at_most(MAX_CAUSES_IN_ONE, finding.headings(verdict));
    let cause_location = lines.iter().find_map(|line| line.location.clone());
    lines.extend(finding.remarks());
    for example in &shared.examples {
        lines.push(heading(verdict, example));
        for mut line in details(verdict, example) {
            line.text.insert_str(0, "  ");
            lines.push(line);
        }
    }
    if let Some(rest) = shared.rest() {
        lines.push(Line::plain(rest));
    }
    Annotation {
        level: Level::Error,
        rule: "case-failed",
        title: format!(
            "Predicted cause of {}",
            count(finding.cases.len(), "failed case")
        ),
        lines: lines.iter().map(Line::to_string).collect(),
        location: cause_location.or_else(|| contract_location(verdict, finding.cases[0])),
        fingerprint: None,
    }
}

fn of_case(verdict: &Verdict, case: &CaseVerdict) -> Annotation {
    let has_failed = case.status == Status::Fail;
    Annotation {
        level: if has_failed {
            Level::Error
        } else {
            Level::Warning
        },
        rule: if has_failed {
            "case-failed"
        } else {
            "case-held"
        },
        title: match &case.case.owner {
            Some(owner) => format!("{} (owner {owner})", title(case)),
            None => title(case),
        },
        lines: details(verdict, case).iter().map(Line::to_string).collect(),
        location: contract_location(verdict, case),
        // A name is unique only in its file.
        fingerprint: Some(match &case.case.file {
            Some(file) => format!("{file}: {}", title(case)),
            None => title(case),
        }),
    }
}
