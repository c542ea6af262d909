//! `--allow` and `--deny`: the user's changes to which findings count, and how much.

use crate::{
    analysis::lint::{Code, Finding, Severity},
    contract::{LintSettings, Setting},
    error,
    glob::{NameGlob, has_wildcard},
    report::lint::UnusedAllowance,
    source::Location,
    text,
    topology::Topology,
};
use anyhow::Result;
use std::str::FromStr;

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
    /// `CODE` or `CODE:SUBJECT`, as the user wrote it.
    text: String,
    /// Where a contract has it. `None` for a flag.
    location: Option<Location>,
    codes: Vec<Code>,
    subjects: Subjects,
}

#[derive(Clone)]
enum Subjects {
    All,
    Named(String),
    Matching(NameGlob),
}

impl Levels {
    /// Adds those of a contract's `[lint]` table.
    pub(super) fn add_settings(&mut self, settings: &LintSettings) -> Result<()> {
        for setting in &settings.deny {
            self.denials.push(parse_setting("deny", setting)?);
        }
        for setting in &settings.allow {
            self.allowances.push(Allowance {
                location: Some(setting.location.clone()),
                ..parse_setting("allow", setting)?
            });
        }
        Ok(())
    }

    /// A subject such as `jobs.*` is a glob only if nothing has that very name. Otherwise allowing
    /// one queue would hide the findings of others.
    pub(super) fn prefer_exact_names(&mut self, topologies: &[&Topology], findings: &[Finding]) {
        for allowance in &mut self.allowances {
            let Subjects::Matching(glob) = &allowance.subjects else {
                continue;
            };
            let name = glob.as_str();
            if findings.iter().any(|finding| finding.subject == name)
                || topologies.iter().any(|topology| declares(topology, name))
            {
                allowance.subjects = Subjects::Named(name.to_owned());
            }
        }
    }

    pub(super) fn allows(&self, finding: &Finding) -> bool {
        self.allowances
            .iter()
            .any(|allowance| allowance.covers(finding))
    }

    pub(super) fn unused_allowances(&self, findings: &[Finding]) -> Vec<UnusedAllowance> {
        self.allowances
            .iter()
            .filter(|allowance| !findings.iter().any(|finding| allowance.covers(finding)))
            .map(|allowance| UnusedAllowance {
                text: allowance.text.clone(),
                location: allowance.location.clone(),
            })
            .collect()
    }

    pub(super) fn severity(&self, finding: &Finding) -> Severity {
        if self.denials.iter().any(|denial| denial.covers(finding)) {
            Severity::Error
        } else {
            finding.severity()
        }
    }
}

fn parse_setting<T: FromStr<Err = String>>(key: &str, setting: &Setting) -> Result<T> {
    let Setting { text, location } = setting;
    text.parse()
        .map_err(|why| error::bad_input(format!("{location}: `{text}` in `{key}`: {why}")))
}

/// Whether an object of `topology` has `subject` as its subject.
fn declares(topology: &Topology, subject: &str) -> bool {
    let is_binding = subject.contains("->")
        && topology
            .bindings
            .iter()
            .any(|binding| format!("{}->{}", binding.source, binding.destination) == subject);
    let exchanges = topology.exchanges.iter().map(|exchange| &exchange.name);
    let queues = topology.queues.iter().map(|queue| &queue.name);
    let policies = topology.all_policies().map(|policy| &policy.name);
    let mut names = exchanges.chain(queues).chain(policies);
    is_binding || names.any(|name| name == subject)
}

impl Denial {
    fn covers(self, finding: &Finding) -> bool {
        match self {
            Denial::Warnings => finding.severity() == Severity::Warning,
            Denial::Code(denied) => denied == finding.code,
        }
    }
}

impl FromStr for Denial {
    type Err = String;

    fn from_str(text: &str) -> Result<Denial, String> {
        if text == "warnings" {
            return Ok(Denial::Warnings);
        }
        parse_code(text).map(Denial::Code)
    }
}

impl Allowance {
    fn covers(&self, finding: &Finding) -> bool {
        self.codes.contains(&finding.code)
            && match &self.subjects {
                Subjects::All => true,
                Subjects::Named(name) => *name == finding.subject,
                Subjects::Matching(glob) => glob.matches(&finding.subject),
            }
    }
}

impl FromStr for Allowance {
    type Err = String;

    fn from_str(text: &str) -> Result<Allowance, String> {
        let (code, subjects) = match text.split_once(':') {
            None => (text, Subjects::All),
            Some((code, glob)) if has_wildcard(glob) => {
                (code, Subjects::Matching(NameGlob::new(glob)))
            }
            Some((code, name)) => (code, Subjects::Named(name.to_owned())),
        };
        Ok(Allowance {
            text: text.to_owned(),
            location: None,
            codes: codes_matching(code)?,
            subjects,
        })
    }
}

/// A glob leaves out the codes for what could not be told, so that only their own names turn a hold
/// into a pass.
fn codes_matching(text: &str) -> Result<Vec<Code>, String> {
    if let Some(code) = Code::named(text) {
        return Ok(vec![code]);
    }
    let glob = NameGlob::new(text);
    let codes: Vec<_> = Code::ALL
        .iter()
        .copied()
        .filter(|code| !code.is_unknown() && glob.matches(code.name()))
        .collect();
    if codes.is_empty() {
        return Err(no_such_code(text));
    }
    Ok(codes)
}

/// The error names the code that was probably meant.
pub fn parse_code(text: &str) -> Result<Code, String> {
    Code::named(text).ok_or_else(|| no_such_code(text))
}

fn no_such_code(name: &str) -> String {
    let names: Vec<_> = Code::ALL.iter().map(|code| code.name()).collect();
    match text::nearest(name, names.iter().copied()) {
        Some(meant) => format!("no such code; did you mean {meant}?"),
        None => format!("the codes are {}", names.join(", ")),
    }
}
