//! What a broker puts into a sandbox by itself. It is kept, since a user's vhost would get it too.

use crate::topology::{Destination, Policy, Topology};
use std::collections::HashSet;

/// The policy key that makes `rabbitmq_sharding` declare queues and bind them to an exchange.
const SHARDS_PER_NODE: &str = "shards-per-node";

/// The plugin names each of its queues `sharding: EXCHANGE - NODE - NUMBER`.
const SHARD_PREFIX: &str = "sharding: ";

pub struct Additions {
    /// Those that the vhost had before the import, and that the import did not replace.
    /// `default_policies.operator` in `rabbitmq.conf` sets them in each new vhost.
    pub operator_policies: Vec<Policy>,
    /// The names of the queues that the sharding plugin has declared.
    pub shards: HashSet<String>,
}

impl Additions {
    /// The vhost had `preset` operator policies. Then it got `imported`, and has `found`.
    pub(super) fn find(preset: &[Policy], imported: &Topology, found: &Topology) -> Additions {
        let mut operator_policies = preset.to_vec();
        operator_policies.retain(|policy| !has_operator_policy(imported, &policy.name));
        Additions {
            operator_policies,
            shards: shards(imported, found),
        }
    }

    /// What is left of `found` without these additions.
    pub fn removed_from(&self, found: &Topology) -> Topology {
        let mut rest = found.clone();
        let is_added = |name: &str| {
            self.operator_policies
                .iter()
                .any(|added| added.name == name)
        };
        rest.operator_policies
            .retain(|policy| !is_added(&policy.name));
        rest.queues
            .retain(|queue| !self.shards.contains(&queue.name));
        rest.bindings.retain(|binding| {
            binding.destination_type == Destination::Exchange
                || !self.shards.contains(&binding.destination)
        });
        rest
    }
}

pub(super) fn has_operator_policy(topology: &Topology, name: &str) -> bool {
    let mut policies = topology.operator_policies.iter();
    policies.any(|policy| policy.name == name)
}

fn shards(imported: &Topology, found: &Topology) -> HashSet<String> {
    let mut policies = imported.policies.iter();
    if !policies.any(|policy| policy.definition.contains_key(SHARDS_PER_NODE)) {
        return HashSet::new();
    }
    let declared: HashSet<_> = imported.queues.iter().map(|queue| &queue.name).collect();
    found
        .queues
        .iter()
        .map(|queue| &queue.name)
        .filter(|name| name.starts_with(SHARD_PREFIX) && !declared.contains(name))
        .cloned()
        .collect()
}
