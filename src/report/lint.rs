//! The findings of `lint` and `audit`, for a terminal, a program or a pull request.

use crate::{
    analysis::lint::{Example, Finding, Severity},
    text::{count, markdown as escape, printable},
};
use anstyle::{AnsiColor, Style};
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// GitHub cuts a comment off at 65,536 characters.
const MAX_MARKDOWN_BYTES: usize = 55_000;

pub struct Findings {
    /// Gravest first, each with the severity that `--deny` leaves it with.
    pub listed: Vec<(Severity, Finding)>,
    pub allowed: usize,
    pub unused_allowances: Vec<String>,
    /// Whether notes are listed, and not only counted.
    pub shows_notes: bool,
    pub series: String,
}

impl Findings {
    pub fn human(&self) -> String {
        let mut text = String::new();
        for (severity, finding) in self.shown() {
            let colour = match severity {
                Severity::Error => AnsiColor::Red,
                Severity::Warning => AnsiColor::Yellow,
                Severity::Note => AnsiColor::Cyan,
            };
            let style = Style::new().bold().fg_color(Some(colour.into()));
            let (name, code) = (severity.name(), finding.code.name());
            text += &format!(
                "{style}{name}[{code}]{style:#} {}\n",
                printable(&finding.message)
            );
            let example = finding
                .example
                .as_ref()
                .map(|example| ("example", example_text(example)));
            for (label, value) in [
                Some(("at", self.place(finding))),
                example,
                Some(("fix", finding.fix.clone())),
            ]
            .into_iter()
            .flatten()
            {
                text += &format!("  {label:<8} {}\n", printable(&value));
            }
            text.push('\n');
        }
        self.closing()
            .iter()
            .fold(text, |text, line| text + &printable(line) + "\n")
    }

    pub fn markdown(&self) -> String {
        let mut rows = String::new();
        for (position, (severity, finding)) in self.shown().enumerate() {
            if rows.len() > MAX_MARKDOWN_BYTES {
                rows += &format!("| | | | and {} more | |\n", self.shown().count() - position);
                break;
            }
            let example = finding
                .example
                .as_ref()
                .map(|example| format!(". Example: {}", example_text(example)));
            let [place, message, fix] = [
                self.place(finding),
                finding.message.clone() + &example.unwrap_or_default(),
                finding.fix.clone(),
            ]
            .map(|cell| escape(&cell));
            rows += &format!(
                "| {} | `{}` | {place} | {message} | {fix} |\n",
                severity.name(),
                finding.code.name()
            );
        }
        if !rows.is_empty() {
            rows = format!(
                "| Severity | Code | Where | Finding | Fix |\n|---|---|---|---|---|\n{rows}\n"
            );
        }
        let closing: Vec<_> = self.closing().iter().map(|line| escape(line)).collect();
        format!("{rows}{}\n", closing.join("\n\n"))
    }

    /// Notes are always listed.
    pub fn json(&self) -> Value {
        let example = |Example { message, steps }: &Example| {
            let then: Vec<_> = steps
                .iter()
                .map(|(action, queue)| json!({action.name(): queue}))
                .collect();
            json!({"exchange": message.exchange, "key": message.key, "headers": message.headers, "then": then})
        };
        let findings = self.listed.iter().map(|(severity, finding)| {
            json!({
                "code": finding.code.name(),
                "severity": severity.name(),
                "subject": finding.subject,
                "message": finding.message,
                "fix": finding.fix,
                "example": finding.example.as_ref().map(example),
                "vhost": finding.vhost,
                "file": finding.source,
                "line": (finding.line > 0).then_some(finding.line),
            })
        });
        json!({
            "rabbitmq": self.series,
            "findings": findings.collect::<Value>(),
            "allowed": self.allowed,
            "unused_allowances": self.unused_allowances,
        })
    }

    fn shown(&self) -> impl Iterator<Item = &(Severity, Finding)> {
        self.listed
            .iter()
            .filter(|(severity, _)| self.shows_notes || *severity != Severity::Note)
    }

    fn place(&self, finding: &Finding) -> String {
        let line = if finding.line == 0 {
            String::new()
        } else {
            format!(":{}", finding.line)
        };
        let vhost = finding
            .vhost
            .as_ref()
            .filter(|vhost| *vhost != "/")
            .map(|vhost| format!(" (vhost {vhost})"));
        format!("{}{line}{}", finding.source, vhost.unwrap_or_default())
    }

    fn closing(&self) -> Vec<String> {
        let unused = self
            .unused_allowances
            .iter()
            .map(|allowance| format!("--allow {allowance} is unused: no finding matches it."));
        let mut lines: Vec<_> = unused.collect();
        let of = |wanted| {
            self.listed
                .iter()
                .filter(move |(severity, _)| *severity == wanted)
        };
        let mut notes = BTreeMap::<_, usize>::new();
        of(Severity::Note)
            .for_each(|(_, finding)| *notes.entry(finding.code.name()).or_default() += 1);
        if !notes.is_empty() && !self.shows_notes {
            let kinds: Vec<_> = notes
                .iter()
                .map(|(code, number)| format!("{number} {code}"))
                .collect();
            lines.push(format!(
                "{} ({}); --notes lists them.",
                count(notes.values().sum(), "note"),
                kinds.join(", ")
            ));
        }
        let (errors, warnings) = (of(Severity::Error).count(), of(Severity::Warning).count());
        let allowed = if self.allowed == 0 {
            String::new()
        } else {
            format!(", {} allowed", self.allowed)
        };
        lines.push(format!(
            "{}, {}{allowed} for RabbitMQ {}.",
            count(errors, "error"),
            count(warnings, "warning"),
            self.series
        ));
        lines
    }
}

/// `orders <- order.any.created, then reject billing`
fn example_text(example: &Example) -> String {
    let steps = example
        .steps
        .iter()
        .map(|(action, queue)| format!(", then {} {queue}", action.name()));
    example.message.to_string() + &steps.collect::<String>()
}

/// What is wrong, as one sentence.
pub fn message(finding: &Finding) -> String {
    finding.message.clone()
}
