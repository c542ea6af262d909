//! Finds the queues that may shed a message as it arrives, without the model, which must have no say in observing.

use crate::topology::{Table, Topology};
use std::collections::HashSet;

/// The queues that a limit of zero may apply to, which would shed a message as it arrives. It errs towards too many.
pub fn may_shed(topology: &Topology) -> HashSet<&str> {
    let policies = topology
        .all_policies()
        .filter(|policy| has_zero_limit(&policy.definition, ""));
    let patterns: Vec<_> = policies
        .map(|policy| fancy_regex::Regex::new(&policy.pattern).ok())
        .collect();
    // The broker matches bytes, where this matches characters.
    let may_match = |name: &str| {
        let matches = |pattern: &fancy_regex::Regex| {
            !name.is_ascii() || pattern.is_match(name).unwrap_or(true)
        };
        patterns
            .iter()
            .any(|pattern| pattern.as_ref().is_none_or(matches))
    };
    let queues = topology
        .queues
        .iter()
        .filter(|queue| has_zero_limit(&queue.arguments, "x-") || may_match(&queue.name));
    queues.map(|queue| queue.name.as_str()).collect()
}

fn has_zero_limit(settings: &Table, prefix: &str) -> bool {
    let limits = ["message-ttl", "max-length", "max-length-bytes"];
    settings.iter().any(|(key, value)| {
        *value == 0
            && key
                .strip_prefix(prefix)
                .is_some_and(|key| limits.contains(&key))
    })
}
