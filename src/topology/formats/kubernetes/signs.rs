//! Tells what a text is about where it cannot be parsed, or where only names can be seen.

use super::kinds::{CLUSTER_REFERENCE, GROUP, Kind, OTHER_KINDS};
use crate::topology::formats::{
    definitions::{Resemblance, resemblance},
    yaml::Document,
};

/// What a document that cannot be parsed seems to hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    /// Operator resources or definitions that could affect routing.
    Routing,
    /// Only users or permissions.
    Access(Kind),
    /// A Kubernetes resource that has nothing to do with a topology.
    OtherResource,
    Unknown,
}

pub fn subject(document: Document) -> Subject {
    let lines = || {
        let lines = document.text.lines();
        lines.filter(|line| !line.trim_start().starts_with('#'))
    };
    let values_of = |key| lines().filter_map(move |line| value_of(line, key));
    let has_reference = lines().any(|line| line.contains(CLUSTER_REFERENCE));
    let is_in_group = values_of("apiVersion")
        .any(|version| is_in_group(version) || (has_reference && has_template(version)));
    let kinds: Vec<_> = values_of("kind").collect();
    if is_in_group {
        let known: Vec<_> = kinds.iter().filter_map(|kind| Kind::named(kind)).collect();
        if known.iter().any(|kind| !kind.is_about_access()) {
            return Subject::Routing;
        }
        if let Some(&kind) = known.first() {
            return Subject::Access(kind);
        }
        if !kinds.iter().any(|kind| OTHER_KINDS.contains(kind)) {
            return Subject::Routing;
        }
    }
    let is_holder = kinds
        .iter()
        .any(|kind| matches!(*kind, "ConfigMap" | "Secret"));
    let names_definitions = lines().any(|line| {
        let key = line.split_once(':').map(|(key, _)| unquoted(key));
        key.is_some_and(|key| key.ends_with(".json") && is_name_of_definitions(key))
    });
    let uncommented = Vec::from_iter(lines()).join("\n");
    if (is_holder && names_definitions) || has_definitions(&uncommented) {
        Subject::Routing
    } else if kinds.is_empty() {
        Subject::Unknown
    } else {
        Subject::OtherResource
    }
}

/// Whether definitions JSON stands anywhere in `text`.
fn has_definitions(text: &str) -> bool {
    // A stray brace makes the text broken JSON, which is judged by the keys that it has anywhere.
    text.contains('"') && resemblance(&format!("{{{{{text}")) == Resemblance::Definitions
}

/// The value of `key` on this line of YAML or JSON.
fn value_of<'t>(line: &'t str, key: &str) -> Option<&'t str> {
    let (_, rest) = line.split_once(key)?;
    let value = rest
        .trim_start_matches(['"', '\'', ' '])
        .strip_prefix(':')?;
    let value = value.split([',', '#']).next().unwrap_or(value);
    Some(unquoted(value))
}

fn unquoted(text: &str) -> &str {
    text.trim().trim_matches(['"', '\''])
}

pub fn is_in_group(api_version: &str) -> bool {
    api_version.split('/').next() == Some(GROUP)
}

/// Whether it has an action of Go's templates, or a statement of Jinja's or ERB's.
pub fn has_template(text: &str) -> bool {
    let has = |open, close| {
        text.split_once(open)
            .is_some_and(|(_, rest)| rest.contains(close))
    };
    has("{{", "}}") || has("{%", "%}") || has("<%", "%>")
}

/// The first line of a template in a document, outside comments.
pub fn template_line(document: Document) -> Option<usize> {
    let (number, _) = document.lines().find(|(_, line)| {
        let line = line.trim_start();
        !line.starts_with('#') && (line.starts_with("{{") || has_template(line))
    })?;
    Some(number)
}

/// The line of a template's `if`, `range` or `for` that this document does not end.
pub fn unclosed_block_line(document: Document) -> Option<usize> {
    if !document.text.contains("{{") && !document.text.contains("{%") {
        return None;
    }
    let mut open = Vec::new();
    for (number, line) in document.lines() {
        let actions = line.split("{{").skip(1).chain(line.split("{%").skip(1));
        for action in actions {
            let words = action.trim_start_matches(['-', ' ']);
            match words.split([' ', '}', '-', '%']).next() {
                Some("if" | "range" | "with" | "define" | "for") => open.push(number),
                Some("end" | "endif" | "endfor") => open.truncate(open.len().saturating_sub(1)),
                _ => {}
            }
        }
    }
    open.first().copied()
}

/// The first line with a directive of ytt, whose templates are valid YAML with code in comments.
pub fn ytt_line(document: Document) -> Option<usize> {
    let (number, _) = document.lines().find(|(_, line)| line.contains("#@ "))?;
    Some(number)
}

pub fn is_encrypted(text: &str) -> bool {
    text.starts_with("ENC[")
}

/// Whether it is a reference that a secret manager's plugin replaces at deployment.
pub fn is_secret_reference(text: &str) -> bool {
    text.contains("<path:") || text.starts_with("ref+") || text.starts_with("vault:")
}

pub fn mentions_rabbitmq(name: &str) -> bool {
    let name = name.to_lowercase();
    name.contains("rabbit") || name.contains("rmq")
}

/// Whether people give this name to RabbitMQ's definitions, as a file or as a Secret.
pub fn is_name_of_definitions(name: &str) -> bool {
    let name = name.to_lowercase().replace('_', "-");
    let stem = name.strip_suffix(".json").unwrap_or(&name);
    stem == "definitions"
        || name == "defs.json"
        || stem.contains("load-definition")
        || (mentions_rabbitmq(stem) && (stem.contains("definition") || stem.contains("defs")))
}
