//! Which headers have a value that a route depends on, for a message to a given exchange.
//!
//! This goes by names and not through the model, since an application may bind to an exchange that
//! only another service declares.

use crate::{
    model::headers::Condition,
    rabbitmq::{
        PREDECLARED,
        exchange_types::{ExchangeKind, delayed_type},
    },
    topology::{Binding, Destination, Exchange, Table, Topology},
};
use serde_json::Value;
use std::collections::{HashMap, HashSet};

/// An exchange or a queue.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Node<'t> {
    kind: Destination,
    name: &'t str,
}

#[derive(Default)]
pub struct HeaderReaders<'t> {
    /// Where a message can go next, whatever its key.
    next: HashMap<Node<'t>, Vec<Node<'t>>>,
    /// The alternate and dead-letter exchanges of policies. Any message is taken to reach them.
    of_policies: Vec<Node<'t>>,
    headers_read: HashMap<Node<'t>, Vec<&'t str>>,
}

impl<'t> HeaderReaders<'t> {
    pub fn of(topologies: [&'t Topology; 2]) -> HeaderReaders<'t> {
        let mut readers = HeaderReaders::default();
        for topology in topologies {
            readers.add_objects(topology);
        }
        let others = exchanges_that_match_no_headers(topologies);
        for binding in topologies.iter().flat_map(|topology| &topology.bindings) {
            let source = Node::exchange(&binding.source);
            let destination = Node {
                kind: binding.destination_type,
                name: &binding.destination,
            };
            readers.add_route(source, destination);
            if !others.contains(source.name) {
                let read = readers.headers_read.entry(source).or_default();
                read.extend(compared_headers(binding));
            }
        }
        readers
    }

    /// The headers that are read at `exchange`, or anywhere that a message can get to from there.
    pub fn read_from(&self, exchange: &'t str) -> HashSet<&'t str> {
        let mut headers = HashSet::new();
        let mut visited = HashSet::new();
        let mut pending = self.of_policies.clone();
        pending.push(Node::exchange(exchange));
        while let Some(node) = pending.pop() {
            if visited.insert(node) {
                headers.extend(self.headers_read.get(&node).into_iter().flatten().copied());
                pending.extend(self.next.get(&node).into_iter().flatten().copied());
            }
        }
        headers
    }

    fn add_objects(&mut self, topology: &'t Topology) {
        for exchange in &topology.exchanges {
            let node = Node::exchange(&exchange.name);
            if let Some(alternate) = exchange_under("alternate-exchange", &exchange.arguments) {
                self.add_route(node, alternate);
            }
            if let Some(header) = hashed_header(exchange) {
                self.headers_read.entry(node).or_default().push(header);
            }
        }
        for queue in &topology.queues {
            let node = Node {
                kind: Destination::Queue,
                name: &queue.name,
            };
            self.add_route(Node::exchange(""), node);
            if let Some(exchange) = exchange_under("x-dead-letter-exchange", &queue.arguments) {
                self.add_route(node, exchange);
            }
        }
        for policy in &topology.policies {
            for key in ["alternate-exchange", "dead-letter-exchange"] {
                if let Some(exchange) = exchange_under(key, &policy.definition) {
                    self.of_policies.push(exchange);
                }
            }
        }
    }

    fn add_route(&mut self, from: Node<'t>, to: Node<'t>) {
        self.next.entry(from).or_default().push(to);
    }
}

impl<'t> Node<'t> {
    fn exchange(name: &'t str) -> Node<'t> {
        Node {
            kind: Destination::Exchange,
            name,
        }
    }
}

/// The headers whose values `binding` compares, if its source is a headers exchange.
pub fn compared_headers(binding: &Binding) -> impl Iterator<Item = &str> {
    let terms = Condition::of(&binding.arguments).terms.into_iter();
    terms
        .filter(|(_, wanted)| !wanted.is_null())
        .map(|(name, _)| name)
}

/// The header that a hash exchange reads in place of the key.
pub fn hashed_header(exchange: &Exchange) -> Option<&str> {
    let header = exchange.arguments.get("hash-header")?.as_str()?;
    (kind_of(exchange) == ExchangeKind::OneOf).then_some(header)
}

fn kind_of(exchange: &Exchange) -> ExchangeKind {
    let inner = delayed_type(&exchange.kind, &exchange.arguments);
    ExchangeKind::of_type(inner.unwrap_or(&exchange.kind))
}

/// An exchange that nothing here declares may be of any type, and is not among these.
fn exchanges_that_match_no_headers(topologies: [&Topology; 2]) -> HashSet<&str> {
    let mut names = HashSet::new();
    for exchange in &PREDECLARED {
        if ExchangeKind::of_type(exchange.type_name) != ExchangeKind::Headers {
            names.insert(exchange.name);
        }
    }
    for exchange in topologies.iter().flat_map(|topology| &topology.exchanges) {
        if kind_of(exchange) != ExchangeKind::Headers {
            names.insert(exchange.name.as_str());
        }
    }
    names
}

fn exchange_under<'t>(key: &str, settings: &'t Table) -> Option<Node<'t>> {
    settings
        .get(key)
        .and_then(Value::as_str)
        .map(Node::exchange)
}
