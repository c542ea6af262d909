//! Lays out a list of findings for a terminal, a program or a pull request.

use super::{Wording, wording};
use crate::{
    analysis::lint::{Example, Finding, Severity},
    rabbitmq::Series,
    text::{count, markdown, printable},
};
use anstyle::{AnsiColor, Style};
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// GitHub cuts a comment off at 65,536 characters.
const MAX_MARKDOWN_BYTES: usize = 55_000;

const MARKDOWN_HEADER: &str =
    "| Severity | Code | Where | Finding | Fix |\n|---|---|---|---|---|\n";

/// The findings that are left after `--allow`.
pub struct Listing {
    /// Gravest first.
    pub listed: Vec<Listed>,
    /// How many findings `--allow` hides.
    pub allowed: usize,
    /// Each `--allow` that matches no finding, as the user wrote it.
    pub unused_allowances: Vec<String>,
    pub series: Series,
}

pub struct Listed {
    pub finding: Finding,
    /// That of its code, unless `--deny` has raised it.
    pub severity: Severity,
}

/// How findings with the severity of a note are shown.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Notes {
    Listed,
    Counted,
}

impl Listing {
    pub fn human(&self, notes: Notes) -> String {
        let mut text = String::new();
        for listed in self.shown(notes) {
            text += &paragraph(listed);
            text.push('\n');
        }
        for line in self.closing_lines(notes) {
            text += &printable(&line);
            text.push('\n');
        }
        text
    }

    pub fn markdown(&self, notes: Notes) -> String {
        let closing: Vec<_> = self
            .closing_lines(notes)
            .iter()
            .map(|line| markdown(line))
            .collect();
        format!("{}{}\n", self.markdown_table(notes), closing.join("\n\n"))
    }

    /// Notes are always listed.
    pub fn json(&self) -> Value {
        json!({
            "rabbitmq": self.series.to_string(),
            "findings": self.listed.iter().map(finding_json).collect::<Value>(),
            "allowed": self.allowed,
            "unused_allowances": self.unused_allowances,
        })
    }

    /// The table and an empty line, or nothing if no finding is shown.
    fn markdown_table(&self, notes: Notes) -> String {
        let mut rows = String::new();
        for (position, listed) in self.shown(notes).enumerate() {
            if rows.len() > MAX_MARKDOWN_BYTES {
                let left_out = self.shown(notes).count() - position;
                rows += &format!("| | | | and {left_out} more | |\n");
                break;
            }
            rows += &markdown_row(listed);
        }
        if rows.is_empty() {
            return rows;
        }
        format!("{MARKDOWN_HEADER}{rows}\n")
    }

    fn shown(&self, notes: Notes) -> impl Iterator<Item = &Listed> {
        self.listed
            .iter()
            .filter(move |listed| notes == Notes::Listed || listed.severity != Severity::Note)
    }

    fn with_severity(&self, severity: Severity) -> impl Iterator<Item = &Listed> {
        self.listed
            .iter()
            .filter(move |listed| listed.severity == severity)
    }

    fn closing_lines(&self, notes: Notes) -> Vec<String> {
        let mut lines = Vec::new();
        for allowance in &self.unused_allowances {
            lines.push(format!(
                "--allow {allowance} is unused: no finding matches it."
            ));
        }
        if notes == Notes::Counted
            && let Some(line) = self.count_of_notes()
        {
            lines.push(line);
        }
        lines.push(self.totals());
        lines
    }

    /// `3 notes (1 exchange-unbound, 2 queue-unbound); --notes lists them.`
    fn count_of_notes(&self) -> Option<String> {
        let mut by_code = BTreeMap::<&str, usize>::new();
        for note in self.with_severity(Severity::Note) {
            *by_code.entry(note.finding.code.name()).or_default() += 1;
        }
        if by_code.is_empty() {
            return None;
        }
        let total = count(by_code.values().sum(), "note");
        let parts: Vec<_> = by_code
            .iter()
            .map(|(code, number)| format!("{number} {code}"))
            .collect();
        Some(format!(
            "{total} ({}); --notes lists them.",
            parts.join(", ")
        ))
    }

    /// `1 error, 2 warnings, 3 allowed for RabbitMQ 4.1.`
    fn totals(&self) -> String {
        let mut parts = vec![
            count(self.with_severity(Severity::Error).count(), "error"),
            count(self.with_severity(Severity::Warning).count(), "warning"),
        ];
        if self.allowed > 0 {
            parts.push(format!("{} allowed", self.allowed));
        }
        format!("{} for RabbitMQ {}.", parts.join(", "), self.series)
    }
}

/// One finding for a terminal: its message, and a labelled line for each detail.
fn paragraph(Listed { finding, severity }: &Listed) -> String {
    let Wording { message, fix } = wording(finding);
    let colour = match severity {
        Severity::Error => AnsiColor::Red,
        Severity::Warning => AnsiColor::Yellow,
        Severity::Note => AnsiColor::Cyan,
    };
    let style = Style::new().bold().fg_color(Some(colour.into()));
    let detail = |label: &str, value: &str| format!("  {label:<8} {}\n", printable(value));

    let mut text = format!(
        "{style}{}[{}]{style:#} {}\n",
        severity.name(),
        finding.code.name(),
        printable(&message)
    );
    text += &detail("at", &place(finding));
    if let Some(example) = &finding.example {
        text += &detail("example", &example_text(example));
    }
    text + &detail("fix", &fix)
}

fn markdown_row(Listed { finding, severity }: &Listed) -> String {
    let Wording { mut message, fix } = wording(finding);
    if let Some(example) = &finding.example {
        message += &format!(". Example: {}", example_text(example));
    }
    format!(
        "| {} | `{}` | {} | {} | {} |\n",
        severity.name(),
        finding.code.name(),
        markdown(&place(finding)),
        markdown(&message),
        markdown(&fix)
    )
}

fn finding_json(Listed { finding, severity }: &Listed) -> Value {
    let Wording { message, fix } = wording(finding);
    json!({
        "code": finding.code.name(),
        "severity": severity.name(),
        "subject": finding.subject,
        "message": message,
        "fix": fix,
        "example": finding.example.as_ref().map(example_json),
        "vhost": finding.vhost,
        "file": &*finding.location.file,
        "line": finding.location.line,
    })
}

fn example_json(Example { message, steps }: &Example) -> Value {
    let then: Vec<_> = steps
        .iter()
        .map(|(action, queue)| json!({action.name(): queue}))
        .collect();
    json!({
        "exchange": message.exchange,
        "key": message.key,
        "headers": message.headers,
        "then": then,
    })
}

/// `definitions.json:12 (vhost shop)`. The default vhost is not named.
fn place(finding: &Finding) -> String {
    match finding.vhost.as_deref() {
        None | Some("/") => finding.location.to_string(),
        Some(vhost) => format!("{} (vhost {vhost})", finding.location),
    }
}

/// `orders <- order.any.created, then reject billing`
fn example_text(example: &Example) -> String {
    let mut text = example.message.to_string();
    for (action, queue) in &example.steps {
        text += &format!(", then {} {queue}", action.name());
    }
    text
}
