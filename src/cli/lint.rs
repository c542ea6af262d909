//! `lint`: ways in which a topology loses messages.

use super::{
    input,
    options::{Format, Options},
    output,
};
use crate::{
    analysis::{
        lint,
        lint::{Code, Finding, Severity},
    },
    exit::Exit,
    rabbitmq::Series,
    report::lint::Findings,
    text,
    topology::Vars,
};
use anyhow::Result;

#[derive(clap::Args)]
pub struct Args {
    /// A definitions file, - for stdin, or the address of a management API
    topology: String,
    #[command(flatten)]
    levels: Levels,
}

// Which findings fail the command, and which are listed.
#[derive(clap::Args)]
pub struct Levels {
    /// Makes findings with this code errors, or all warnings
    #[arg(long, value_name = "CODE|warnings", value_parser = denial)]
    deny: Vec<Denial>,
    /// Hides findings with this code, or only those about one subject
    #[arg(long, value_name = "CODE[:SUBJECT]", value_parser = allowance)]
    allow: Vec<Allowance>,
    /// Lists notes, which are otherwise only counted
    #[arg(long)]
    notes: bool,
}

#[derive(Clone, PartialEq)]
enum Denial {
    Warnings,
    Code(Code),
}

#[derive(Clone)]
struct Allowance {
    code: Code,
    subject: Option<String>,
    written: String,
}

pub async fn run(args: Args, options: &Options) -> Result<Exit> {
    let definitions = input::definitions(&args.topology, options, &Vars::new()).await?;
    let series = options.model_series();
    let mut findings = lint::lint_syntax(&definitions);
    for topology in definitions.select_all(options.vhost.as_deref())? {
        findings.extend(lint::lint(&topology, series));
    }
    args.levels.report(findings, series, options.format)
}

impl Levels {
    /// Prints the findings that are not allowed. An error is 26; otherwise something that could not be told is 22.
    pub fn report(&self, findings: Vec<Finding>, series: Series, format: Format) -> Result<Exit> {
        let unused = self
            .allow
            .iter()
            .filter(|allowance| !findings.iter().any(|finding| allowance.covers(finding)));
        let unused_allowances = unused.map(|allowance| allowance.written.clone()).collect();
        let total = findings.len();
        let kept = findings
            .into_iter()
            .filter(|finding| !self.allow.iter().any(|allowance| allowance.covers(finding)));
        let mut listed: Vec<_> = kept
            .map(|finding| (self.severity(finding.code), finding))
            .collect();
        listed.sort_by_key(|(severity, finding)| (*severity, finding.line));
        let exit = Exit::worst(listed.iter().map(|(severity, finding)| match severity {
            Severity::Error => Exit::Violated,
            _ if finding.code.is_unknown() => Exit::Unknown,
            _ => Exit::Accept,
        }));
        let (allowed, series) = (total - listed.len(), series.to_string());
        let view = Findings {
            listed,
            allowed,
            unused_allowances,
            shows_notes: self.notes,
            series,
        };
        match format {
            Format::Human => output::print(&view.human())?,
            Format::Json => output::json(&view.json())?,
            Format::Markdown => output::print(&view.markdown())?,
        }
        Ok(exit)
    }

    fn severity(&self, code: Code) -> Severity {
        let as_warning =
            code.severity() == Severity::Warning && self.deny.contains(&Denial::Warnings);
        if as_warning || self.deny.contains(&Denial::Code(code)) {
            Severity::Error
        } else {
            code.severity()
        }
    }
}

impl Allowance {
    fn covers(&self, finding: &Finding) -> bool {
        self.code == finding.code
            && self
                .subject
                .as_ref()
                .is_none_or(|subject| *subject == finding.subject)
    }
}

fn code(name: &str) -> Result<Code, String> {
    let names = || Code::ALL.iter().map(|code| code.name());
    Code::ALL
        .iter()
        .copied()
        .find(|code| code.name() == name)
        .ok_or_else(|| match text::nearest(name, names()) {
            Some(meant) => format!("no such code; did you mean {meant}?"),
            None => format!("the codes are {}", names().collect::<Vec<_>>().join(", ")),
        })
}

fn denial(text: &str) -> Result<Denial, String> {
    if text == "warnings" {
        Ok(Denial::Warnings)
    } else {
        code(text).map(Denial::Code)
    }
}

fn allowance(text: &str) -> Result<Allowance, String> {
    let (name, subject) = text
        .split_once(':')
        .map_or((text, None), |(name, subject)| (name, Some(subject.into())));
    Ok(Allowance {
        code: code(name)?,
        subject,
        written: text.into(),
    })
}
