//! Finds the queues to which a TTL or a length limit of zero may apply.
//!
//! Such a queue drops or refuses a message as it arrives, unless a consumer is waiting. The model
//! is not asked, because it must have no say in what is observed.

use crate::{
    rabbitmq::{policy_pattern::PatternIndex, settings::IMMEDIATE_AT_ZERO},
    topology::{Table, Topology},
};
use std::collections::HashSet;

/// It errs towards too many: every policy that may match counts, whether or not it would win.
pub fn queues_that_may_have_one(topology: &Topology) -> HashSet<&str> {
    let patterns = topology
        .all_policies()
        .filter(|policy| has_zero_limit(&policy.definition, ""))
        .map(|policy| policy.pattern.as_str());
    let patterns = PatternIndex::new(patterns);
    topology
        .queues
        .iter()
        .filter(|queue| {
            has_zero_limit(&queue.arguments, "x-") || any_may_match(&patterns, &queue.name)
        })
        .map(|queue| queue.name.as_str())
        .collect()
}

pub fn may_be_in(topology: &Topology) -> bool {
    !queues_that_may_have_one(topology).is_empty()
}

/// An unknown answer counts as a match.
fn any_may_match(patterns: &PatternIndex, name: &str) -> bool {
    let may_match = |position| patterns.matches(position, name).unwrap_or(true);
    patterns.candidates(name).into_iter().any(may_match)
}

/// `prefix` is what stands before a setting's name: `x-` among arguments, and nothing in a policy.
fn has_zero_limit(settings: &Table, prefix: &str) -> bool {
    settings.iter().any(|(key, value)| {
        let name = key.strip_prefix(prefix);
        *value == 0 && name.is_some_and(|name| IMMEDIATE_AT_ZERO.contains(&name))
    })
}
