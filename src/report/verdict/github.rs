//! Annotations that GitHub Actions shows on the contract's lines.

use super::{contract_line, story, title, worth_telling};
use crate::{exit::Status, judge::Verdict, text::printable};

/// GitHub shows no more than this for a job.
const MAX_ANNOTATIONS: usize = 50;

pub fn annotations(verdict: &Verdict) -> Vec<String> {
    let Some(contract) = &verdict.run.contract else {
        return Vec::new();
    };
    let file = property(contract.strip_prefix("./").unwrap_or(contract));
    let cases = worth_telling(verdict).into_iter().map(|case| {
        let level = if case.status == Status::Fail {
            "error"
        } else {
            "warning"
        };
        let lines: Vec<_> = story(verdict, case)
            .iter()
            .map(|line| data(&line.to_string()))
            .collect();
        format!(
            "::{level} file={file},line={},title={}::{}",
            contract_line(case),
            property(&title(case)),
            lines.join("%0A")
        )
    });
    let problems = verdict.problems.iter().map(|problem| {
        format!(
            "::error file={file}::{}",
            problem
                .message
                .lines()
                .map(data)
                .collect::<Vec<_>>()
                .join("%0A")
        )
    });
    problems.chain(cases).take(MAX_ANNOTATIONS).collect()
}

fn data(text: &str) -> String {
    printable(text).replace('%', "%25")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
