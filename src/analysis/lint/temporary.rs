//! The queues that last only as long as a recorded application. They cause no finding.

use super::{About, Finding};
use crate::{
    analysis::recorded::temporary_queues,
    topology::{Destination, ObjectKey, Topology},
};

/// Drops the findings about temporary queues and their bindings.
pub(super) fn drop_findings(topology: &Topology, findings: &mut Vec<Finding>) {
    let temporary = temporary_queues(topology);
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
