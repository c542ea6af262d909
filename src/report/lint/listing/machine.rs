//! Lays out a listing for programs: as JSON, and as annotations for SARIF and GitHub.

use super::{Listed, Listing, View, entry::Entry};
use crate::{
    analysis::lint::{Example, Finding, Severity, grouping::Fingerprint},
    report::{
        annotation::{Annotation, Level},
        lint::{Wording, wording},
    },
};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

impl Listing {
    /// Every finding has an entry of its own, notes too.
    pub fn json(&self) -> Value {
        let unused_allowances = self.unused_allowances.iter();
        let unused_allowances: Vec<_> = unused_allowances.map(|unused| &unused.text).collect();
        json!({
            "rabbitmq": self.series.to_string(),
            "findings": self.listed.iter().map(finding_json).collect::<Value>(),
            "allowed": self.allowed,
            "unused_allowances": unused_allowances,
            "in_baseline": self.baselined.findings,
            "not_checked_in_baseline": self.baselined.unknown,
            "stale_baseline_entries": self.baselined.stale,
        })
    }

    pub fn annotations(&self, view: View) -> Vec<Annotation> {
        self.entries(view).iter().map(annotation).collect()
    }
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

fn example_json(
    Example {
        vhost,
        message,
        steps,
    }: &Example,
) -> Value {
    let then: Vec<_> = steps
        .iter()
        .map(|(action, queue)| json!({action.name(): queue}))
        .collect();
    let mut example = json!({
        "exchange": message.exchange,
        "key": message.key,
        "headers": message.headers,
        "then": then,
    });
    if let Some(elsewhere) = vhost {
        example["vhost"] = json!(elsewhere.vhost);
        example["host"] = json!(elsewhere.host);
    }
    example
}

fn annotation(entry: &Entry) -> Annotation {
    let Listed { finding, severity } = entry.first;
    let Wording { message, fix } = wording(finding);
    let mut lines = vec![message];
    if let Some(vhost) = &finding.vhost
        && vhost != "/"
    {
        lines.push(format!("vhost: {vhost}"));
    }
    if let Some(example) = entry.example() {
        lines.push(format!("example: {example}"));
    }
    if let Some(extent) = entry.extent() {
        lines.push(format!("in all: {extent}"));
    }
    lines.push(format!("fix: {fix}"));
    Annotation {
        level: match severity {
            Severity::Error => Level::Error,
            Severity::Warning => Level::Warning,
            Severity::Note => Level::Note,
        },
        rule: finding.code.name(),
        title: finding.code.name().to_owned(),
        lines,
        location: Some(finding.location.clone()),
        fingerprint: Some(digest(finding)),
    }
}

fn digest(finding: &Finding) -> String {
    let Fingerprint {
        vhost,
        code,
        object,
        detail,
    } = Fingerprint::of(finding);
    let text = json!([vhost, code, object, detail]).to_string();
    hex::encode(Sha256::digest(text))
}
