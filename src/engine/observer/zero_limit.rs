//! Finds the queues to which a TTL or a length limit of zero may apply.
//!
//! Such a queue drops or refuses a message as it arrives, unless a consumer is waiting. The model
//! is not asked, because it must have no say in what is observed.

use crate::{
    rabbitmq::{PolicyPattern, settings::IMMEDIATE_AT_ZERO},
    topology::{Table, Topology},
};
use std::collections::HashSet;

/// It errs towards too many: every policy that may match counts, whether or not it would win.
pub fn queues_that_may_have_one(topology: &Topology) -> HashSet<&str> {
    let patterns: Vec<_> = topology
        .all_policies()
        .filter(|policy| has_zero_limit(&policy.definition, ""))
        .map(|policy| PolicyPattern::new(&policy.pattern))
        .collect();
    let is_under_policy = |name| patterns.iter().any(|pattern| may_match(pattern, name));
    topology
        .queues
        .iter()
        .filter(|queue| has_zero_limit(&queue.arguments, "x-") || is_under_policy(&queue.name))
        .map(|queue| queue.name.as_str())
        .collect()
}

/// An unknown answer counts as a match. So does any name that is not ASCII, where a match depends
/// on whether bytes or characters are compared.
fn may_match(pattern: &PolicyPattern, name: &str) -> bool {
    !name.is_ascii() || pattern.matches(name).unwrap_or(true)
}

/// `prefix` is what stands before a setting's name: `x-` among arguments, and nothing in a policy.
fn has_zero_limit(settings: &Table, prefix: &str) -> bool {
    settings.iter().any(|(key, value)| {
        let name = key.strip_prefix(prefix);
        *value == 0 && name.is_some_and(|name| IMMEDIATE_AT_ZERO.contains(&name))
    })
}
