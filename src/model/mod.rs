//! Predicts what RabbitMQ does with a message, without a broker. It explains verdicts and never grants one.
//!
//! Exchanges, queues and bindings are known by their position in the model's lists. Indexes and policies are worked
//! out when they are first needed, so a question about one exchange costs nothing for the others.

mod caveat;
mod coverage;
pub mod diff;
pub mod draft;
mod explain;
mod headers;
pub mod journey;
pub mod lint;
mod miss;
mod pattern;
mod policy;
mod route;
mod search;
mod settings;
#[cfg(test)]
mod tests;
mod traffic;

pub use explain::Explained;
pub use lint::import_refusals;

use crate::{
    history::Located,
    series::Series,
    topology::{Binding, Destination, Exchange, PREDECLARED, Queue, QueueType, Topology},
};
use policy::{Policies, Resolved};
use route::Index;
use settings::{Alternate, Settings};
use std::{collections::HashMap, sync::OnceLock};

/// The position of the default exchange.
const DEFAULT: usize = 0;

pub struct Model<'t> {
    topology: &'t Topology,
    series: Series,
    exchanges: Vec<ExchangeNode<'t>>,
    queues: Vec<QueueNode<'t>>,
    /// Only those that the broker would create, each once.
    bindings: Vec<Link<'t>>,
    exchange_ids: HashMap<&'t str, usize>,
    queue_ids: HashMap<&'t str, usize>,
    policies: Policies<'t>,
    operator_policies: Policies<'t>,
}

struct ExchangeNode<'t> {
    name: &'t str,
    type_name: &'t str,
    kind: Kind,
    internal: bool,
    /// `None` for one that the broker declares.
    declared: Option<&'t Exchange>,
    outgoing: Vec<usize>,
    incoming: Vec<usize>,
    index: OnceLock<Index<'t>>,
    alternate: OnceLock<Resolved<'t, Option<Alternate<'t>>>>,
}

struct QueueNode<'t> {
    name: &'t str,
    declared: &'t Queue,
    /// `None` for a type that RabbitMQ itself does not have.
    kind: Option<QueueType>,
    incoming: Vec<usize>,
    settings: OnceLock<Resolved<'t, Settings<'t>>>,
}

struct Link<'t> {
    declared: &'t Binding,
    from: usize,
    to: Target,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Target {
    Exchange(usize),
    Queue(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Direct,
    Fanout,
    Topic,
    Headers,
    /// Picks one destination, by hash or at random.
    OneOf,
    Plugin,
}

/// Why the model gives no answer.
#[derive(Clone, Debug)]
struct Doubt {
    kind: DoubtKind,
    reason: String,
    line: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum DoubtKind {
    /// The answer holds for a lone message, but not behind others.
    Crowding,
    /// The broker is consistent, but the model does not know what it does.
    Ignorance,
    /// The broker itself is arbitrary.
    Chance,
}

impl<'t> Model<'t> {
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
        for (name, kind, internal) in PREDECLARED {
            model.add_exchange(name, kind, internal, None);
        }
        for exchange in &topology.exchanges {
            if exchange.is_predeclared() {
                model.add_exchange(&exchange.name, &exchange.kind, true, None);
            } else if !exchange.name.starts_with("amq.") {
                model.add_exchange(&exchange.name, &exchange.kind, exchange.internal, Some(exchange));
            }
        }
        for queue in &topology.queues {
            if model.why_skipped(queue).is_none() && model.queue(&queue.name).is_none() {
                model.queue_ids.insert(&queue.name, model.queues.len());
                model.queues.push(QueueNode {
                    name: &queue.name,
                    declared: queue,
                    kind: QueueType::named(topology.queue_type(queue)),
                    incoming: Vec::new(),
                    settings: OnceLock::new(),
                });
            }
        }
        let mut seen = std::collections::HashSet::with_capacity(topology.bindings.len());
        for declared in &topology.bindings {
            let (Some(from), Some(to)) = (model.exchange(&declared.source), model.target(declared)) else { continue };
            if from == DEFAULT || !seen.insert((from, to, &declared.routing_key, &declared.arguments)) {
                continue;
            }
            let id = model.bindings.len();
            model.bindings.push(Link { declared, from, to });
            model.exchanges[from].outgoing.push(id);
            match to {
                Target::Exchange(exchange) => model.exchanges[exchange].incoming.push(id),
                Target::Queue(queue) => model.queues[queue].incoming.push(id),
            }
        }
        model
    }

    /// The first declaration of a name stands.
    fn add_exchange(&mut self, name: &'t str, type_name: &'t str, internal: bool, declared: Option<&'t Exchange>) {
        if self.exchange_ids.contains_key(name) {
            return;
        }
        self.exchange_ids.insert(name, self.exchanges.len());
        self.exchanges.push(ExchangeNode {
            name,
            type_name,
            kind: match type_name {
                "direct" => Kind::Direct,
                "fanout" => Kind::Fanout,
                "topic" => Kind::Topic,
                "headers" => Kind::Headers,
                "x-consistent-hash" | "x-modulus-hash" | "x-random" | "x-local-random" => Kind::OneOf,
                _ => Kind::Plugin,
            },
            internal,
            declared,
            outgoing: Vec::new(),
            incoming: Vec::new(),
            index: OnceLock::new(),
            alternate: OnceLock::new(),
        });
    }

    /// Why the import would pass over `queue` without a word.
    fn why_skipped(&self, queue: &Queue) -> Option<&'static str> {
        let kind = QueueType::named(self.topology.queue_type(queue));
        if queue.name.starts_with("amq.") {
            Some("names that start with amq. are reserved")
        } else if matches!(kind, Some(QueueType::Quorum | QueueType::Stream)) && (!queue.durable || queue.auto_delete) {
            Some("a quorum queue or stream must be durable and not auto-delete")
        } else if !queue.durable && self.series >= Series(4, 3) {
            Some("transient queues are denied from 4.3")
        } else {
            None
        }
    }

    fn exchange(&self, name: &str) -> Option<usize> {
        self.exchange_ids.get(name).copied()
    }

    fn queue(&self, name: &str) -> Option<usize> {
        self.queue_ids.get(name).copied()
    }

    /// The exchange, if a client may publish to it.
    fn entrance(&self, name: &str) -> Option<usize> {
        self.exchange(name).filter(|&exchange| !self.exchanges[exchange].internal)
    }

    fn target(&self, binding: &Binding) -> Option<Target> {
        match binding.destination_type {
            Destination::Queue => self.queue(&binding.destination).map(Target::Queue),
            Destination::Exchange => self.exchange(&binding.destination).map(Target::Exchange),
        }
    }

    fn name(&self, target: Target) -> &'t str {
        match target {
            Target::Exchange(exchange) => self.exchanges[exchange].name,
            Target::Queue(queue) => self.queues[queue].name,
        }
    }
}

impl ExchangeNode<'_> {
    fn line(&self) -> usize {
        self.declared.map_or(0, |exchange| exchange.line)
    }
}

impl Target {
    fn queue(self) -> Option<usize> {
        if let Target::Queue(queue) = self { Some(queue) } else { None }
    }
}

fn at(line: usize, text: impl Into<String>) -> Located {
    Located { text: text.into(), line }
}

/// `a, b, c and 7 more`.
pub fn some_of(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 8;
    match names.len() {
        ..=SHOWN => crate::text::queue_list(names),
        all => format!("{} and {} more", crate::text::queue_list(&names[..SHOWN]), all - SHOWN),
    }
}
