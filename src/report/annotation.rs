//! Results that point at lines of files, as SARIF and as annotations for GitHub Actions.
//!
//! `lint`, `check` and `diff` each turn their results into [`Annotation`]s, and share the rest.

use crate::{source::Location, text::printable};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use std::collections::BTreeSet;

/// GitHub shows no more than this for a job.
const MAX_FOR_GITHUB: usize = 50;

/// What a path needs escaped to be a URI reference.
const ESCAPED_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

#[derive(Clone, Debug)]
pub struct Annotation {
    pub level: Level,
    /// The stable name of this kind of result, such as a lint code.
    pub rule: &'static str,
    pub title: String,
    /// Not escaped.
    pub lines: Vec<String>,
    pub location: Option<Location>,
    /// The same for the same result in a later run, wherever it then stands in its file.
    pub fingerprint: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Error,
    Warning,
    Note,
}

/// A SARIF 2.1.0 log of one run.
pub fn sarif(annotations: &[Annotation]) -> Value {
    let rules: BTreeSet<_> = annotations
        .iter()
        .map(|annotation| annotation.rule)
        .collect();
    let rules: Vec<_> = rules.into_iter().map(|id| json!({"id": id})).collect();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "routeproof",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": rules,
            }},
            "results": annotations.iter().map(sarif_result).collect::<Value>(),
        }],
    })
}

fn sarif_result(annotation: &Annotation) -> Value {
    let level = match annotation.level {
        Level::Error => "error",
        Level::Warning => "warning",
        Level::Note => "note",
    };
    let lines: Vec<_> = annotation
        .lines
        .iter()
        .map(|line| printable(line))
        .collect();
    // In a SARIF message, square brackets make a link.
    let text = lines.join("\n").replace('[', "\\[").replace(']', "\\]");
    let mut result = json!({"ruleId": annotation.rule, "level": level, "message": {"text": text}});
    if let Some(location) = annotation
        .location
        .as_ref()
        .filter(|location| location.is_in_a_file())
    {
        let scheme = if location.file.starts_with('/') {
            "file://"
        } else {
            ""
        };
        let uri = format!(
            "{scheme}{}",
            utf8_percent_encode(&location.file, ESCAPED_IN_PATHS)
        );
        result["locations"] = json!([{"physicalLocation": {
            "artifactLocation": {"uri": uri},
            "region": {"startLine": location.line.unwrap_or(1)},
        }}]);
    }
    if let Some(fingerprint) = &annotation.fingerprint {
        result["partialFingerprints"] = json!({"routeproof/v1": fingerprint});
    }
    result
}

/// One workflow command for each of the first annotations.
pub fn github(annotations: &[Annotation]) -> Vec<String> {
    annotations
        .iter()
        .take(MAX_FOR_GITHUB)
        .map(workflow_command)
        .collect()
}

fn workflow_command(annotation: &Annotation) -> String {
    let command = match annotation.level {
        Level::Error => "error",
        Level::Warning => "warning",
        Level::Note => "notice",
    };
    let mut properties = Vec::new();
    if let Some(location) = annotation
        .location
        .as_ref()
        .filter(|location| location.is_in_a_file())
    {
        properties.push(format!("file={}", escape_property(&location.file)));
        if let Some(line) = location.line {
            properties.push(format!("line={line}"));
        }
    }
    if !annotation.title.is_empty() {
        properties.push(format!("title={}", escape_property(&annotation.title)));
    }
    // A command takes one line, so the line breaks of its message are encoded.
    let lines: Vec<_> = annotation.lines.iter().map(|line| escape(line)).collect();
    format!(
        "::{command} {}::{}",
        properties.join(","),
        lines.join("%0A")
    )
}

fn escape(text: &str) -> String {
    printable(text).replace('%', "%25")
}

/// A colon or a comma would end a property such as `file` or `title`.
fn escape_property(text: &str) -> String {
    escape(text).replace(':', "%3A").replace(',', "%2C")
}
