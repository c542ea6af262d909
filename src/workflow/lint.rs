//! The use case of `lint`: find the problems of a topology, and decide which of them fail it.

use super::inputs::{TopologyReader, series_to_predict};
use crate::{
    analysis::lint::{Code, Finding, Severity, lint, syntax::lint_json},
    exit::Status,
    rabbitmq::Series,
    report::lint::{Listed, Listing},
    topology::Vars,
};
use anyhow::Result;
use std::fmt;

/// The user's changes to which findings count, and how much.
pub struct Levels {
    pub denials: Vec<Denial>,
    pub allowances: Vec<Allowance>,
}

/// Findings that `--deny` makes errors.
#[derive(Clone, Copy)]
pub enum Denial {
    Warnings,
    Code(Code),
}

/// Findings that `--allow` hides.
#[derive(Clone)]
pub struct Allowance {
    pub code: Code,
    /// `None` for every subject.
    pub subject: Option<String>,
}

/// The result of `lint` or `audit`.
pub struct Linted {
    pub listing: Listing,
    pub status: Status,
}

/// Lints every vhost of `source`, or the one that the user chose.
pub async fn run(
    source: &str,
    reader: &TopologyReader,
    chosen_series: Option<Series>,
    levels: &Levels,
) -> Result<Linted> {
    let definitions = reader.read(source, &Vars::new()).await?;
    let series = series_to_predict(chosen_series);
    let mut findings = lint_json(&definitions);
    for topology in definitions.select_all(reader.vhost.as_deref())? {
        findings.extend(lint(&topology, series));
    }
    Ok(levels.apply(findings, series))
}

impl Levels {
    /// Drops the findings that are allowed, and gives the rest their severities and their order.
    pub(super) fn apply(&self, findings: Vec<Finding>, series: Series) -> Linted {
        let unused_allowances = self.unused_allowances(&findings);
        let found = findings.len();
        let mut listed: Vec<_> = findings
            .into_iter()
            .filter(|finding| !self.allows(finding))
            .map(|finding| Listed {
                severity: self.severity(finding.code),
                finding,
            })
            .collect();
        listed.sort_by_cached_key(|listed| (listed.severity, listed.finding.location.line));
        Linted {
            status: listed.iter().map(status).max().unwrap_or(Status::Pass),
            listing: Listing {
                allowed: found - listed.len(),
                listed,
                unused_allowances,
                series,
            },
        }
    }

    fn allows(&self, finding: &Finding) -> bool {
        self.allowances
            .iter()
            .any(|allowance| allowance.covers(finding))
    }

    fn unused_allowances(&self, findings: &[Finding]) -> Vec<String> {
        self.allowances
            .iter()
            .filter(|allowance| !findings.iter().any(|finding| allowance.covers(finding)))
            .map(Allowance::to_string)
            .collect()
    }

    fn severity(&self, code: Code) -> Severity {
        if self.denials.iter().any(|denial| denial.covers(code)) {
            Severity::Error
        } else {
            code.severity()
        }
    }
}

/// An error fails the command. Something that could not be told keeps it from passing.
fn status(listed: &Listed) -> Status {
    if listed.severity == Severity::Error {
        Status::Fail
    } else if listed.finding.code.is_unknown() {
        Status::Hold
    } else {
        Status::Pass
    }
}

impl Denial {
    fn covers(self, code: Code) -> bool {
        match self {
            Denial::Warnings => code.severity() == Severity::Warning,
            Denial::Code(denied) => denied == code,
        }
    }
}

impl Allowance {
    fn covers(&self, finding: &Finding) -> bool {
        let subject = self.subject.as_ref();
        self.code == finding.code && subject.is_none_or(|subject| *subject == finding.subject)
    }
}

/// `CODE` or `CODE:SUBJECT`, as it is written after `--allow`.
impl fmt::Display for Allowance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.subject {
            Some(subject) => write!(f, "{}:{subject}", self.code.name()),
            None => f.write_str(self.code.name()),
        }
    }
}
