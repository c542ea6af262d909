//! The queues that last only as long as a recorded application. They cause no finding.

use super::{About, Finding};
use crate::topology::{DeclaredBy, Destination, ObjectKey, Topology};
use std::collections::HashSet;

/// The names of the temporary queues, but for those that a deployment declares too.
pub(super) fn queues(topology: &Topology) -> HashSet<&str> {
    let names = topology.recorded.temporary_queues.iter();
    let mut names: HashSet<_> = names.map(String::as_str).collect();
    if !names.is_empty() {
        for queue in &topology.queues {
            if queue.declared_by != DeclaredBy::Client {
                names.remove(queue.name.as_str());
            }
        }
    }
    names
}

/// Drops the findings about temporary queues and their bindings.
pub(super) fn drop_findings(topology: &Topology, findings: &mut Vec<Finding>) {
    let temporary = queues(topology);
    if temporary.is_empty() {
        return;
    }
    findings.retain(|finding| match &finding.about {
        About::Object(ObjectKey::Queue(name)) => !temporary.contains(name.as_str()),
        About::Object(ObjectKey::Binding(binding)) => {
            binding.destination_type == Destination::Exchange
                || !temporary.contains(binding.destination.as_str())
        }
        _ => true,
    });
}
