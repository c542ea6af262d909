//! Finds the policies that can spoil a run, so that the run can name them.
//!
//! The model is not asked which policy wins, because it must have no say in what is observed.

use crate::{
    error,
    rabbitmq::{PolicyPattern, values::TTL_THAT_CRASHES_MS},
    topology::{Policy, Topology},
};
use anyhow::Result;
use serde_json::Value;

/// The settings by which a queue discards a message that nobody has taken.
const DISCARDING_KEYS: [&str; 3] = ["message-ttl", "max-length", "max-length-bytes"];

/// The policies whose TTL crashes a queue as soon as a message has to wait in it.
pub fn with_crashing_ttl(topology: &Topology) -> Vec<Policy> {
    let has_crashing_ttl = |policy: &&Policy| {
        let ttl = policy.definition.get("message-ttl").and_then(Value::as_f64);
        ttl.is_some_and(|ttl| ttl >= TTL_THAT_CRASHES_MS as f64)
    };
    topology
        .all_policies()
        .filter(has_crashing_ttl)
        .cloned()
        .collect()
}

pub fn discards_messages(policy: &Policy) -> bool {
    DISCARDING_KEYS
        .iter()
        .any(|key| policy.definition.contains_key(*key))
}

/// The first queue that the pattern of `policy` may match.
pub fn queue_under<'a>(topology: &'a Topology, policy: &Policy) -> Option<&'a str> {
    let pattern = PolicyPattern::new(&policy.pattern);
    let mut names = topology.queues.iter().map(|queue| queue.name.as_str());
    names.find(|name| may_match(&pattern, name))
}

/// Fails if one of the broker's own operator policies and one of `topology` have the same priority
/// for some queue. The broker then applies either, so a result would be a matter of chance.
pub fn require_no_tie(preset: &[Policy], topology: &Topology) -> Result<()> {
    for theirs in preset {
        for ours in &topology.operator_policies {
            if ours.priority == theirs.priority
                && let Some(queue) = queue_under_both(topology, ours, theirs)
            {
                return Err(error::no_answer(format!(
                    "{}: operator {ours} and the broker's own operator {theirs} both match queue \
                     {queue} with priority {}, so the broker may apply either",
                    ours.location, ours.priority
                )));
            }
        }
    }
    Ok(())
}

fn queue_under_both<'a>(topology: &'a Topology, one: &Policy, other: &Policy) -> Option<&'a str> {
    let one = PolicyPattern::new(&one.pattern);
    let other = PolicyPattern::new(&other.pattern);
    let mut names = topology.queues.iter().map(|queue| queue.name.as_str());
    names.find(|name| may_match(&one, name) && may_match(&other, name))
}

/// An unknown answer counts as a match.
fn may_match(pattern: &PolicyPattern, name: &str) -> bool {
    pattern.matches(name).unwrap_or(true)
}
