//! Fills the `${NAME}` placeholders that Flux and `envsubst` fill at deployment.

use super::{
    kinds::{CLUSTER_REFERENCE, Kind},
    problem::{Cause, Problem},
};
use crate::{
    source::Location,
    topology::{Vars, formats::yaml::Node},
};
use std::ops::Range;

struct Placeholder<'t> {
    range: Range<usize>,
    name: &'t str,
    /// From `${NAME:=default}` or `${NAME:-default}`.
    default: Option<&'t str>,
}

/// The name of the first placeholder in `text`.
pub fn first_name(text: &str) -> Option<&str> {
    find(text).map(|placeholder| placeholder.name)
}

/// A placeholder that has neither a value nor a default stays.
pub fn fill(mut text: &str, vars: &Vars) -> String {
    let mut filled = String::new();
    while let Some(placeholder) = find(text) {
        let given = vars.get(placeholder.name).map(String::as_str);
        let written = &text[placeholder.range.clone()];
        filled.push_str(&text[..placeholder.range.start]);
        filled.push_str(given.or(placeholder.default).unwrap_or(written));
        text = &text[placeholder.range.end..];
    }
    filled + text
}

/// A placeholder on which the resource's declaration depends. One in a namespace or a cluster
/// reference needs no value, since it tells brokers apart as it stands.
pub fn find_unfilled(kind: Kind, resource: &Node, file: &Location) -> Option<Problem> {
    let fields = resource.get("spec")?.members();
    let mut used: Vec<_> = fields
        .filter(|(key, _)| *key != CLUSTER_REFERENCE)
        .map(|(_, member)| &member.value)
        .collect();
    if kind == Kind::SuperStream {
        used.extend(resource.at(&["metadata", "name"]));
    }
    let has_placeholder = |text: &str| find(text).is_some();
    let found = used
        .iter()
        .find_map(|node| node.find_text(&has_placeholder))?;
    let name = first_name(found.text)?.to_owned();
    Some(Problem {
        location: file.at_line(found.line),
        cause: Cause::Unfilled { name },
    })
}

fn find(text: &str) -> Option<Placeholder<'_>> {
    let start = text.find("${")?;
    let length = text[start..].find('}')?;
    let body = &text[start + "${".len()..start + length];
    let (name, default) = match body.split_once(":=").or_else(|| body.split_once(":-")) {
        Some((name, default)) => (name, Some(default)),
        None => (body, None),
    };
    Some(Placeholder {
        range: start..start + length + "}".len(),
        name,
        default,
    })
}
