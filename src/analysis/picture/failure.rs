//! The picture of the cause of a failed case.

use super::{Edge, EdgeKind, Focus, Graph, Limit, Mark, Node, NodeKey, Picture, Place};
use crate::topology::{Destination, ObjectKey, QueueName};

/// How many of the missing queues are drawn, and how many of the unexpected.
const MAX_QUEUES: usize = 3;

/// A publish or a step that went wrong because of one object.
pub struct FailedHop<'a> {
    pub blamed: &'a ObjectKey,
    /// Of the blamed object.
    pub place: Option<Place>,
    /// The exchange of the publish, or the queue of the step.
    pub start: NodeKey,
    pub missing: &'a [QueueName],
    pub unexpected: &'a [QueueName],
}

impl Graph {
    /// The neighbourhood of the blamed object, which is marked as broken, with an edge to each
    /// queue that lacks its copy.
    pub fn around_failure(&self, hop: &FailedHop) -> Picture {
        let missing = hop.missing.iter().take(MAX_QUEUES);
        let missing: Vec<_> = missing
            .filter(|queue| !hop.blames_binding_to(queue))
            .collect();

        let mut focus = Vec::new();
        for queue in hop
            .unexpected
            .iter()
            .take(MAX_QUEUES)
            .chain(missing.clone())
        {
            focus.push(Focus::on_node(&NodeKey::named(queue)));
        }
        focus.push(Focus {
            place: hop.place.clone(),
            ..Focus::broken(hop.blamed.clone())
        });

        let mut picture = self.around(&focus, Limit::SMALL);
        // In the focus, the start would bring in routes that have nothing to do with the failure.
        // So it is put there only if the neighbourhood lacks it.
        if !missing.is_empty() && picture.position(&hop.start).is_none() {
            focus.insert(0, Focus::on_node(&hop.start));
            picture = self.around(&focus, Limit::SMALL);
        }
        for queue in missing {
            picture.add_expected(hop.start.clone(), NodeKey::named(queue));
        }
        picture
    }
}

impl FailedHop<'_> {
    /// Whether the blamed object is itself the edge from the start to `queue`.
    fn blames_binding_to(&self, queue: &QueueName) -> bool {
        let ObjectKey::Binding(binding) = self.blamed else {
            return false;
        };
        NodeKey::exchange(&binding.source) == self.start
            && binding.destination_type == Destination::Queue
            && *queue == *binding.destination
    }
}

impl Picture {
    /// Both ends have been looked for, so one that the picture lacks does not exist.
    fn add_expected(&mut self, from: NodeKey, to: NodeKey) {
        let edge = Edge {
            from: self.position_or_add(from),
            to: self.position_or_add(to),
            kind: EdgeKind::Expected,
            mark: Some(Mark::Broken),
            keys: Vec::new(),
            keys_left_out: 0,
        };
        self.edges.push(edge);
    }

    fn position(&self, key: &NodeKey) -> Option<usize> {
        self.nodes.iter().position(|node| node.key == *key)
    }

    fn position_or_add(&mut self, key: NodeKey) -> usize {
        if let Some(position) = self.position(&key) {
            return position;
        }
        self.nodes.push(Node::missing(key));
        self.nodes.len() - 1
    }
}
