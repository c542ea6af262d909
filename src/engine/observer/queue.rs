//! What the observer knows about each queue, and how that queue can be read.

use crate::engine::zero_limit;
use crate::{
    rabbitmq::QueueType,
    topology::{Queue, QueueName, Topology, VhostName},
};

/// A position in the observer's list of queues.
pub type QueueIndex = usize;

pub struct ObservedQueue {
    /// In its own vhost.
    pub name: String,
    /// As cases name it.
    pub known_as: QueueName,
    pub is_stream: bool,
    /// A TTL or a length limit of zero may apply, so the queue may drop a message as it arrives.
    pub may_have_zero_limit: bool,
    /// A stream, or a quorum queue with a single active consumer, closes the connection on
    /// `basic.get`.
    pub(super) supports_get: bool,
    /// How many of our consumers have been cancelled. It tells the end of a cancelled consumer
    /// from a failure of the current one.
    pub(super) generation: usize,
    pub(super) unacked: u16,
}

impl ObservedQueue {
    pub(super) fn all_of(topology: &Topology, vhost: Option<&VhostName>) -> Vec<ObservedQueue> {
        let zero_limit_queues = zero_limit::queues_that_may_have_one(topology);
        let observe = |queue: &Queue| {
            let queue_type = topology.known_queue_type(queue);
            let supports_get = match queue_type {
                Some(QueueType::Classic) => true,
                Some(QueueType::Stream) => false,
                Some(QueueType::Quorum) | None => !has_single_active_consumer(queue),
            };
            let is_stream = queue_type == Some(QueueType::Stream);
            ObservedQueue {
                name: queue.name.clone(),
                known_as: QueueName::new(vhost.cloned(), &queue.name),
                is_stream,
                may_have_zero_limit: !is_stream && zero_limit_queues.contains(queue.name.as_str()),
                supports_get,
                generation: 0,
                unacked: 0,
            }
        };
        topology.queues.iter().map(observe).collect()
    }
}

fn has_single_active_consumer(queue: &Queue) -> bool {
    let argument = queue.arguments.get("x-single-active-consumer");
    argument.is_some_and(|value| *value != false)
}
