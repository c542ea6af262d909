//! Keeps temporary queues, replies to them and frameworks' housekeeping from causing findings.

use crate::{
    rabbitmq::{
        headers::EXTRA_KEY_HEADERS,
        housekeeping::{is_housekeeping, is_reply_address},
    },
    topology::{Destination, ObjectKey, Queue, Topology, recorded::RecordedPublish},
};
use std::collections::HashSet;

/// Whether a queue that is not exclusive still goes away with its client.
pub fn is_temporary(queue: &Queue) -> bool {
    queue.auto_delete || is_reply_address(&queue.name)
}

/// Removes what no verdict may rest on, and lists the temporary queues. Those stay in the topology,
/// since a broadcast that reaches one is not lost. `exclusive` names the exclusive queues.
pub fn set_aside(topology: &mut Topology, exclusive: &HashSet<&str>) {
    remove_housekeeping(topology);
    let temporary: HashSet<String> = topology
        .queues
        .iter()
        .filter(|queue| exclusive.contains(queue.name.as_str()) || is_temporary(queue))
        .map(|queue| queue.name.clone())
        .collect();
    let is_temporary = |queue: &str| temporary.contains(queue) || is_reply_address(queue);

    let recorded = &mut topology.recorded;
    recorded
        .publishes
        .retain(|publish| !goes_by_name_only(publish) || !is_temporary(&publish.key));
    recorded
        .consumed
        .retain(|consumed| !is_temporary(&consumed.queue));
    topology
        .needs
        .retain(|need| !matches!(&need.object, ObjectKey::Queue(queue) if is_temporary(queue)));

    remove_unbound_reply_queues(topology);
    let remaining = topology.queues.iter().map(|queue| queue.name.clone());
    topology.recorded.temporary_queues =
        remaining.filter(|name| temporary.contains(name)).collect();
}

fn remove_housekeeping(topology: &mut Topology) {
    topology
        .exchanges
        .retain(|exchange| !is_housekeeping(&exchange.name));
    topology
        .queues
        .retain(|queue| !is_housekeeping(&queue.name));
    topology.bindings.retain(|binding| {
        !is_housekeeping(&binding.source) && !is_housekeeping(&binding.destination)
    });
    topology.needs.retain(|need| {
        !matches!(&need.object, ObjectKey::Exchange(name) | ObjectKey::Queue(name) if is_housekeeping(name))
    });

    let recorded = &mut topology.recorded;
    recorded.publishes.retain(|publish| {
        let addressed = if goes_by_name_only(publish) {
            &publish.key
        } else {
            &publish.exchange
        };
        !is_housekeeping(addressed)
    });
    recorded
        .consumed
        .retain(|consumed| !is_housekeeping(&consumed.queue));
}

/// Whether the only queue that the message can reach is the one that its key names.
fn goes_by_name_only(publish: &RecordedPublish) -> bool {
    let has_header = |name: &&str| publish.headers.contains_key(*name);
    publish.exchange.is_empty() && !EXTRA_KEY_HEADERS.iter().any(has_header)
}

/// Only replies reach such a queue, and they have been removed.
fn remove_unbound_reply_queues(topology: &mut Topology) {
    let bound: HashSet<&str> = topology
        .bindings
        .iter()
        .filter(|binding| binding.destination_type == Destination::Queue)
        .map(|binding| binding.destination.as_str())
        .collect();
    topology
        .queues
        .retain(|queue| !is_reply_address(&queue.name) || bound.contains(queue.name.as_str()));
}
