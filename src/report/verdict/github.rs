//! Annotations that GitHub Actions shows on the contract's lines.

use super::{
    case::{contract_line, details, title},
    run::cases_to_detail,
    sentences::problem_lines,
};
use crate::{
    exit::Status,
    judge::{CaseVerdict, RunProblem, Verdict},
    text::printable,
};

/// GitHub shows no more than this for a job.
const MAX_ANNOTATIONS: usize = 50;

/// One workflow command for each problem, and for each case that did not pass. A run without a
/// contract has no file to annotate.
pub fn annotations(verdict: &Verdict) -> Vec<String> {
    let Some(contract) = &verdict.run.contract else {
        return Vec::new();
    };
    let file = escape_property(contract.strip_prefix("./").unwrap_or(contract));
    let problems = verdict
        .problems
        .iter()
        .map(|problem| problem_annotation(problem, &file));
    let cases = cases_to_detail(verdict)
        .into_iter()
        .map(|case| case_annotation(verdict, case, &file));
    problems.chain(cases).take(MAX_ANNOTATIONS).collect()
}

fn problem_annotation(problem: &RunProblem, file: &str) -> String {
    format!("::error file={file}::{}", message(&problem_lines(problem)))
}

fn case_annotation(verdict: &Verdict, case: &CaseVerdict, file: &str) -> String {
    let level = match case.status {
        Status::Fail => "error",
        Status::Hold | Status::Pass => "warning",
    };
    format!(
        "::{level} file={file},line={},title={}::{}",
        contract_line(case),
        escape_property(&title(case)),
        message(&details(verdict, case))
    )
}

/// A command takes one line, so the line breaks of its message are encoded.
fn message(lines: &[impl ToString]) -> String {
    let escaped: Vec<_> = lines.iter().map(|line| escape(&line.to_string())).collect();
    escaped.join("%0A")
}

fn escape(text: &str) -> String {
    printable(text).replace('%', "%25")
}

/// A colon or a comma would end a property such as `file` or `title`.
fn escape_property(text: &str) -> String {
    escape(text).replace(':', "%3A").replace(',', "%2C")
}
