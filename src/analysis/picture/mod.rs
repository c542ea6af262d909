//! A part of a topology that is small enough to draw.
//!
//! A [`Graph`] holds all of a topology, or of two versions of one. A [`Picture`] is cut from it,
//! within a [`Limit`], and says how much it leaves out. `report/picture` draws it.

mod cut;
mod failure;
mod graph;
mod links;
mod neighbourhood;

pub use failure::FailedHop;
pub use graph::Graph;
pub use links::NetworkView;

use crate::{
    model::links::LinkKind,
    topology::{Destination, ObjectKey, QueueName, Unresolved, VhostName},
};

#[derive(Clone, Debug, Default)]
pub struct Picture {
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
    /// How many exchanges and queues belong in the picture, and had no room.
    pub nodes_left_out: usize,
}

/// An exchange or a queue.
#[derive(Clone, Debug)]
pub struct Node {
    pub key: NodeKey,
    /// Such as `topic` or `quorum`. `None` if something refers to it, and it does not exist.
    pub type_name: Option<String>,
    pub mark: Option<Mark>,
    /// Whether the picture is about this node.
    pub is_focus: bool,
    /// How many of its bindings, alternates and dead-letter routes, in or out, are not drawn.
    pub routes_left_out: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NodeKey {
    pub kind: Destination,
    pub name: String,
    /// `None` in the vhost that the picture is of.
    pub place: Option<Place>,
}

/// Where an exchange or a queue is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    Vhost(VhostName),
    /// At an end of a link that leads to no known vhost.
    Unresolved(Unresolved),
}

/// All the routes of one kind and mark from one node to another.
#[derive(Clone, Debug)]
pub struct Edge {
    /// A position in [`Picture::nodes`].
    pub from: usize,
    /// A position in [`Picture::nodes`].
    pub to: usize,
    pub kind: EdgeKind,
    pub mark: Option<Mark>,
    /// The first few keys: those that the bindings match, or the one that a dead letter is given.
    /// The key of a binding is followed by its arguments.
    pub keys: Vec<String>,
    pub keys_left_out: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum EdgeKind {
    Binding,
    Alternate,
    DeadLetter,
    Link(LinkKind),
    /// A case expects a message to go this way, and it did not.
    Expected,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mark {
    Added,
    Removed,
    /// It is blamed for a failure, or leads to something that does not exist.
    Broken,
    /// It depends on which policy applies or on where a link leads, and that cannot be predicted.
    Uncertain,
}

/// An object that a picture is about. A policy stands for the routes that it sets.
#[derive(Clone, Debug)]
pub struct Focus {
    pub object: ObjectKey,
    pub place: Option<Place>,
    /// It replaces the mark that the object has in the graph.
    pub mark: Option<Mark>,
}

/// The most that a picture may hold.
#[derive(Clone, Copy, Debug)]
pub struct Limit {
    pub nodes: usize,
    pub edges: usize,
}

impl Limit {
    /// For a picture that stands beside a finding.
    pub const SMALL: Limit = Limit {
        nodes: 12,
        edges: 20,
    };
}

impl Focus {
    pub fn on(object: ObjectKey) -> Focus {
        Focus {
            object,
            place: None,
            mark: None,
        }
    }

    pub fn on_node(key: &NodeKey) -> Focus {
        Focus {
            place: key.place.clone(),
            ..Focus::on(key.object())
        }
    }

    pub fn broken(object: ObjectKey) -> Focus {
        Focus {
            object,
            place: None,
            mark: Some(Mark::Broken),
        }
    }
}

impl NodeKey {
    pub fn exchange(name: &str) -> NodeKey {
        NodeKey {
            kind: Destination::Exchange,
            name: name.to_owned(),
            place: None,
        }
    }

    pub fn queue(name: &str) -> NodeKey {
        NodeKey {
            kind: Destination::Queue,
            name: name.to_owned(),
            place: None,
        }
    }

    /// For a queue as a case names it.
    pub fn named(queue: &QueueName) -> NodeKey {
        NodeKey {
            place: queue.vhost.as_deref().cloned().map(Place::Vhost),
            ..NodeKey::queue(&queue.name)
        }
    }

    pub fn object(&self) -> ObjectKey {
        match self.kind {
            Destination::Exchange => ObjectKey::Exchange(self.name.clone()),
            Destination::Queue => ObjectKey::Queue(self.name.clone()),
        }
    }
}

impl Picture {
    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }
}

impl Node {
    fn missing(key: NodeKey) -> Node {
        Node {
            key,
            type_name: None,
            mark: Some(Mark::Broken),
            is_focus: false,
            routes_left_out: 0,
        }
    }
}
