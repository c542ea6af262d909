//! A verdict as annotations on the lines of its contract and its definitions.

use super::{
    case::{contract_location, details, title},
    line::Line,
    run::cases_to_detail,
    sentences::problem_lines,
};
use crate::{
    exit::Status,
    judge::{CaseVerdict, RunProblem, Verdict},
    report::annotation::{Annotation, Level},
    source::Location,
};

/// One for each problem, for each reason why the file would not import, and for each case that did
/// not pass. A run without a contract has no file to annotate.
pub fn annotations(verdict: &Verdict) -> Vec<Annotation> {
    let Some(contract) = &verdict.run.contract else {
        return Vec::new();
    };
    let mut annotations = Vec::new();
    for problem in &verdict.problems {
        annotations.push(of_problem(problem, contract));
    }
    for refusal in verdict.import_refused() {
        annotations.push(of_import_refusal(Line::about_definitions(verdict, refusal)));
    }
    for case in cases_to_detail(verdict) {
        annotations.push(of_case(verdict, case));
    }
    annotations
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

fn of_import_refusal(line: Line) -> Annotation {
    Annotation {
        level: Level::Warning,
        rule: "import-refused",
        title: "The file would not import".into(),
        lines: vec![line.text],
        location: line.location,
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
        title: title(case),
        lines: details(verdict, case).iter().map(Line::to_string).collect(),
        location: contract_location(verdict, case),
        fingerprint: Some(title(case)),
    }
}
