//! Tells the actions of a Helm or Jinja template from other braces, as in a policy's pattern.

use crate::source;
use regex::Regex;
use std::collections::BTreeSet;

/// How an action starts: `{{ .V`, `{{- in` or `{{na`.
const START_OF_ACTION: &str = r"\{\{-? *(\.[A-Za-z]|[$A-Za-z_][A-Za-z_])";

/// The distinct starts of the actions in a file. Few files have any.
pub fn actions(bytes: &[u8]) -> BTreeSet<String> {
    match str::from_utf8(bytes) {
        Ok(text) if !text.contains('\0') => actions_in(text),
        _ => source::decode(bytes.to_vec())
            .map_or_else(|_| BTreeSet::new(), |text| actions_in(&text)),
    }
}

fn actions_in(text: &str) -> BTreeSet<String> {
    let mut actions = BTreeSet::new();
    if text.contains("{{")
        && let Ok(start) = Regex::new(START_OF_ACTION)
    {
        actions.extend(start.find_iter(text).map(|found| found.as_str().to_owned()));
    }
    actions
}
