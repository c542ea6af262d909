//! Predicts what RabbitMQ does with a message, without a broker.
//!
//! The model is a graph. Its nodes are exchanges and queues, and its edges are bindings, alternate
//! exchanges and dead-letter routes. Indexes and policies are worked out when they are first
//! needed, so a question about one exchange costs nothing for the others.
//!
//! `route` and `journey` follow one message, and `choices` does so for each pick of a hash or
//! random exchange. `search` and `traffic` reason about all at once. `links` joins the models of
//! several vhosts by their shovels and federation links.

pub mod access;
mod choices;
pub mod envelope;
pub mod graph;
pub mod headers;
pub mod journey;
pub mod ladder;
pub mod links;
pub mod pattern;
mod picker;
pub mod policy;
pub mod refusal;
pub mod route;
pub mod search;
pub mod settings;
#[cfg(test)]
pub mod test_topologies;
pub mod traffic;
mod trie;
mod uncertainty;

pub use crate::rabbitmq::exchange_types::ExchangeKind;
pub use uncertainty::{Uncertainty, UncertaintyCause, UncertaintyKind};

use crate::{
    rabbitmq::{Behaviour, PREDECLARED, QueueType, Series, exchange_types, names},
    source::Location,
    text,
    topology::{Binding, DeclaredBy, Destination, Exchange, Queue, Topology},
};
use policy::{Policies, Resolved};
use route::Index;
use settings::{Alternate, Settings};
use std::{
    collections::{HashMap, HashSet},
    sync::OnceLock,
};

/// A position in [`Model::exchanges`].
pub type ExchangeId = usize;
/// A position in [`Model::queues`].
pub type QueueId = usize;
/// A position in [`Model::bindings`].
pub type BindingId = usize;

pub const DEFAULT_EXCHANGE: ExchangeId = 0;

/// How many names are compared with one that is missing, to find what was meant.
const MAX_NAMES_COMPARED: usize = 500;

/// A topology as one series of RabbitMQ would have it after an import.
pub struct Model<'t> {
    pub topology: &'t Topology,
    pub series: Series,
    pub exchanges: Vec<ExchangeNode<'t>>,
    pub queues: Vec<QueueNode<'t>>,
    /// Only those that the broker would create, each once.
    pub bindings: Vec<BindingEdge<'t>>,
    exchange_ids: HashMap<&'t str, ExchangeId>,
    queue_ids: HashMap<&'t str, QueueId>,
    policies: Policies<'t>,
    operator_policies: Policies<'t>,
}

pub struct ExchangeNode<'t> {
    pub name: &'t str,
    pub type_name: &'t str,
    /// For a delayed-message exchange, that of its `x-delayed-type`.
    pub kind: ExchangeKind,
    /// Whether it holds back a message that has an `x-delay`.
    pub is_delayed: bool,
    pub internal: bool,
    /// `None` for one that the broker declares.
    pub declared: Option<&'t Exchange>,
    /// The bindings of which it is the source.
    pub outgoing: Vec<BindingId>,
    /// The bindings of which it is the destination.
    pub incoming: Vec<BindingId>,
    index: OnceLock<Index<'t>>,
    alternate: OnceLock<Resolved<'t, Option<Alternate<'t>>>>,
}

pub struct QueueNode<'t> {
    pub name: &'t str,
    pub declared: &'t Queue,
    /// `None` for a type that RabbitMQ itself does not have.
    pub kind: Option<QueueType>,
    /// The bindings of which it is the destination.
    pub incoming: Vec<BindingId>,
    settings: OnceLock<Resolved<'t, Settings<'t>>>,
}

pub struct BindingEdge<'t> {
    pub declared: &'t Binding,
    pub from: ExchangeId,
    pub to: Target,
}

/// A node of the graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Target {
    Exchange(ExchangeId),
    Queue(QueueId),
}

/// Why the import passes over a queue without an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SkipReason {
    /// Its name starts with `amq.`.
    ReservedName,
    /// It is a quorum queue or a stream, and is transient or auto-delete.
    MustBeDurable,
    /// It is transient, and this series denies such queues.
    TransientDenied,
}

impl<'t> Model<'t> {
    /// Where a name is declared twice, the first declaration stands, as it does in an import.
    pub fn new(topology: &'t Topology, series: Series) -> Model<'t> {
        let mut model = Model {
            topology,
            series,
            exchanges: Vec::new(),
            queues: Vec::new(),
            bindings: Vec::with_capacity(topology.bindings.len()),
            exchange_ids: HashMap::new(),
            queue_ids: HashMap::new(),
            policies: Policies::new(&topology.policies),
            operator_policies: Policies::new(&topology.operator_policies),
        };
        model.add_exchanges();
        model.add_queues();
        model.add_bindings();
        model
    }

    fn add_exchanges(&mut self) {
        for exchange in &PREDECLARED {
            let node = ExchangeNode::new(exchange.name, exchange.type_name);
            self.add_exchange(ExchangeNode {
                internal: exchange.internal,
                ..node
            });
        }
        for exchange in &self.topology.exchanges {
            let node = ExchangeNode::new(&exchange.name, &exchange.kind);
            if exchange.is_predeclared() {
                // Those that are not in the model yet are the broker's own, for logs and events.
                self.add_exchange(ExchangeNode {
                    internal: true,
                    ..node
                });
            } else if !names::is_reserved(&exchange.name) {
                let delayed_type =
                    exchange_types::delayed_type(&exchange.kind, &exchange.arguments);
                self.add_exchange(ExchangeNode {
                    kind: delayed_type.map_or(node.kind, ExchangeKind::of_type),
                    is_delayed: delayed_type.is_some(),
                    internal: exchange.internal,
                    declared: Some(exchange),
                    ..node
                });
            }
        }
    }

    fn add_exchange(&mut self, node: ExchangeNode<'t>) {
        if !self.exchange_ids.contains_key(node.name) {
            self.exchange_ids.insert(node.name, self.exchanges.len());
            self.exchanges.push(node);
        }
    }

    fn add_queues(&mut self) {
        for queue in &self.topology.queues {
            if self.why_skipped(queue).is_some() || self.queue(&queue.name).is_some() {
                continue;
            }
            self.queue_ids.insert(&queue.name, self.queues.len());
            self.queues.push(QueueNode {
                name: &queue.name,
                declared: queue,
                kind: self.topology.known_queue_type(queue),
                incoming: Vec::new(),
                settings: OnceLock::new(),
            });
        }
    }

    fn add_bindings(&mut self) {
        let mut seen = HashSet::with_capacity(self.topology.bindings.len());
        for declared in &self.topology.bindings {
            let (Some(from), Some(to)) = (self.exchange(&declared.source), self.target(declared))
            else {
                continue;
            };
            let is_repeated = !seen.insert((from, to, &declared.routing_key, &declared.arguments));
            if from == DEFAULT_EXCHANGE || is_repeated {
                continue;
            }
            let id = self.bindings.len();
            self.bindings.push(BindingEdge { declared, from, to });
            self.exchanges[from].outgoing.push(id);
            match to {
                Target::Exchange(exchange) => self.exchanges[exchange].incoming.push(id),
                Target::Queue(queue) => self.queues[queue].incoming.push(id),
            }
        }
    }

    /// Why the import would pass over `queue` without an error, if it would.
    pub fn why_skipped(&self, queue: &Queue) -> Option<SkipReason> {
        let queue_type = self.topology.known_queue_type(queue);
        let is_lasting = queue.durable && !queue.auto_delete;
        if queue.declared_by == DeclaredBy::Client && queue.is_server_named() {
            // It is no part of an import: the broker names it for a client or a shovel that runs.
            None
        } else if names::is_reserved(&queue.name) {
            Some(SkipReason::ReservedName)
        } else if !is_lasting && queue_type.is_some_and(QueueType::is_always_durable) {
            Some(SkipReason::MustBeDurable)
        } else if !queue.durable && !self.series.has(Behaviour::TransientQueues) {
            Some(SkipReason::TransientDenied)
        } else {
            None
        }
    }

    pub fn exchange(&self, name: &str) -> Option<ExchangeId> {
        self.exchange_ids.get(name).copied()
    }

    pub fn queue(&self, name: &str) -> Option<QueueId> {
        self.queue_ids.get(name).copied()
    }

    /// The exchange, if it exists and a client may publish to it.
    pub fn publishable_exchange(&self, name: &str) -> Option<ExchangeId> {
        self.exchange(name)
            .filter(|&exchange| !self.exchanges[exchange].internal)
    }

    /// The destination of `binding`, if it exists.
    pub fn target(&self, binding: &Binding) -> Option<Target> {
        match binding.destination_type {
            Destination::Queue => self.queue(&binding.destination).map(Target::Queue),
            Destination::Exchange => self.exchange(&binding.destination).map(Target::Exchange),
        }
    }

    pub fn name(&self, target: Target) -> &'t str {
        match target {
            Target::Exchange(exchange) => self.exchanges[exchange].name,
            Target::Queue(queue) => self.queues[queue].name,
        }
    }

    /// The exchange of which `missing` is probably a misspelling.
    pub fn similar_exchange(&self, missing: &str) -> Option<&'t str> {
        similar_name(missing, self.exchanges.iter().map(|exchange| exchange.name))
    }

    /// The queue of which `missing` is probably a misspelling.
    pub fn similar_queue(&self, missing: &str) -> Option<&'t str> {
        similar_name(missing, self.queues.iter().map(|queue| queue.name))
    }
}

fn similar_name<'t>(missing: &str, names: impl Iterator<Item = &'t str>) -> Option<&'t str> {
    let of_similar_length = names.filter(|name| name.len().abs_diff(missing.len()) <= 2);
    text::nearest(missing, of_similar_length.take(MAX_NAMES_COMPARED))
}

impl<'t> ExchangeNode<'t> {
    fn new(name: &'t str, type_name: &'t str) -> ExchangeNode<'t> {
        ExchangeNode {
            name,
            type_name,
            kind: ExchangeKind::of_type(type_name),
            is_delayed: false,
            internal: false,
            declared: None,
            outgoing: Vec::new(),
            incoming: Vec::new(),
            index: OnceLock::new(),
            alternate: OnceLock::new(),
        }
    }

    /// `None` for an exchange that the broker declares.
    pub fn location(&self) -> Option<&'t Location> {
        self.declared.map(|exchange| &exchange.location)
    }

    /// Whether the topology declares it or binds something to it. Every vhost has exchanges that
    /// nobody uses.
    pub fn is_in_use(&self) -> bool {
        self.declared.is_some() || !self.outgoing.is_empty()
    }
}

impl Target {
    pub fn queue(self) -> Option<QueueId> {
        match self {
            Target::Queue(queue) => Some(queue),
            Target::Exchange(_) => None,
        }
    }
}
