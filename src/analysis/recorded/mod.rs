//! Where a recorded message goes, or why that is not known. `lint`, `diff` and `init` all ask this.
//!
//! A recording leaves out the values of most headers, and replaces the ids in a key. So the model
//! routes a stand-in that matches only the bindings which every such message matches, and
//! `doubts.rs` finds those that the real one may match too.

mod doubts;

use crate::{
    contract::Message,
    model::{
        BindingId, ExchangeId, ExchangeKind, Model, QueueId, Target, Uncertainty, UncertaintyCause,
        envelope::Envelope,
        graph::add_reachable,
        refusal::{Admission, PublishRefusal},
        route::{Edge, Via},
    },
    topology::{BindingKey, DeclaredBy, Topology, recorded::RecordedPublish},
};
use doubts::Doubts;
pub use doubts::stand_in;
use std::collections::{BTreeSet, HashSet};

/// Routes recorded messages through one vhost.
pub struct Router<'m, 't> {
    model: &'m Model<'t>,
    doubts: Doubts<'m, 't>,
}

#[derive(Default)]
pub struct RecordedRoute {
    /// With one, the message takes nothing.
    pub refusal: Option<PublishRefusal>,
    /// What it surely takes as it is published.
    pub certain: Reach,
    /// That, and all that lies behind `unknowns` or behind a hash or random exchange.
    pub possible: Reach,
    /// What it may take once queues have dead-lettered it.
    pub later: Reach,
    pub unknowns: Vec<Unknown>,
    /// Whether a temporary queue that the model lacks may get it. From 4.3 it has no transient
    /// queue, though the broker still allows an exclusive one.
    pub reaches_temporary_queue: bool,
    /// The exchange whose alternate takes it, if it reaches a queue in no other way.
    pub alternate: Option<ExchangeId>,
}

#[derive(Clone, Default)]
pub struct Reach {
    pub exchanges: BTreeSet<ExchangeId>,
    pub bindings: BTreeSet<BindingId>,
    pub queues: BTreeSet<QueueId>,
}

/// Why it is not known whether the message takes some way.
#[derive(Clone, Debug)]
pub enum Unknown {
    HeaderNotKept { header: String, edge: Edge },
    IdCollapsed { edge: Edge },
    Model(Uncertainty),
}

/// An [`Unknown`] by names, so that it can be shown and compared without its model.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Cause {
    HeaderNotKept {
        header: String,
        way: Way,
    },
    IdCollapsed {
        way: Way,
    },
    /// No source declares this exchange, though one says that it exists.
    DeclaredElsewhere {
        exchange: String,
    },
    Model(UncertaintyCause),
}

/// A way that a message may take.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Way {
    Binding(BindingKey),
    /// Through the default exchange, to the queue of this name.
    Queue(String),
}

/// The recorded message as a case would publish it, with the headers whose values were kept.
pub fn message(publish: &RecordedPublish) -> Message {
    Message {
        headers: publish.headers.clone(),
        ..Message::new(&publish.exchange, &publish.key)
    }
}

/// The queues that last only as long as a recorded application, but for those that a deployment
/// declares too.
pub fn temporary_queues(topology: &Topology) -> HashSet<&str> {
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

impl<'m, 't> Router<'m, 't> {
    pub fn new(model: &'m Model<'t>) -> Self {
        Router {
            model,
            doubts: Doubts::new(model),
        }
    }

    pub fn route(&self, publish: &RecordedPublish) -> RecordedRoute {
        let message = stand_in(publish);
        if let Admission::Refused(refusal) = self.model.admission(&message) {
            return RecordedRoute {
                refusal: Some(refusal),
                ..RecordedRoute::default()
            };
        }
        let (Some(start), Some(envelope)) = (
            self.model.exchange(&publish.exchange),
            Envelope::published(&message),
        ) else {
            return RecordedRoute::default();
        };
        let mut route = self.pass(start, &envelope, publish);
        route.later = self.after_dead_lettering(&route.possible, envelope, publish);
        route
    }

    /// One pass through exchanges, from `start`.
    fn pass(
        &self,
        start: ExchangeId,
        envelope: &Envelope,
        publish: &RecordedPublish,
    ) -> RecordedRoute {
        let model = self.model;
        let routed = model.route(start, &envelope.keys, &envelope.headers, None);
        let mut route = RecordedRoute::default();
        // The edges that the real message may take and the stand-in does not.
        let mut open = Vec::new();
        for &exchange in &routed.exchanges {
            route.reaches_temporary_queue |=
                (self.doubts).may_reach_temporary_queue(exchange, envelope, publish);
            if let Some(uncertainty) = model.exchange_uncertainty(exchange) {
                open.extend(self.edges_from(exchange));
                if model.exchanges[exchange].kind != ExchangeKind::OneOf {
                    route.unknowns.push(Unknown::Model(uncertainty));
                }
                continue;
            }
            for unknown in self.doubts.at(exchange, envelope, publish) {
                open.extend(unknown.edge());
                route.unknowns.push(unknown);
            }
            if let Err(uncertainty) = model.alternate(exchange)
                && routed.edges.iter().all(|edge| edge.from != exchange)
            {
                open.extend(self.alternate_edges(exchange));
                route.unknowns.push(Unknown::Model(uncertainty));
            }
        }

        // A binding that may match may keep the message from the alternate.
        let in_doubt: HashSet<_> = open.iter().map(|edge| edge.from).collect();
        route.certain = Reach::along(start, &routed.edges, |edge| {
            edge.via != Via::Alternate || !in_doubt.contains(&edge.from)
        });
        let mut possible = routed.edges.clone();
        possible.extend(self.edges_behind(&open));
        possible.extend(open);
        route.possible = Reach::along(start, &possible, |_| true);
        if let Some(first) = routed.edges.iter().find(|edge| edge.via == Via::Alternate)
            && !route.possible.queues.is_empty()
        {
            let by_bindings = Reach::along(start, &possible, |edge| edge.via != Via::Alternate);
            route.alternate = by_bindings.queues.is_empty().then_some(first.from);
        }
        route
    }

    /// Follows the message out of each queue of `reached` that dead-letters, and on from there.
    fn after_dead_lettering<'a>(
        &self,
        reached: &Reach,
        published: Envelope<'a>,
        publish: &RecordedPublish,
    ) -> Reach
    where
        't: 'a,
    {
        let model = self.model;
        let mut later = Reach::default();
        let mut followed = HashSet::new();
        let mut pending = vec![(reached.queues.clone(), published)];
        while let Some((queues, envelope)) = pending.pop() {
            for queue in queues {
                let name = model.queues[queue].name;
                for (route, settings) in model.dead_letters(queue) {
                    let next = envelope.dead_lettered(queue, name, settings.usual_action(), route);
                    if let Some(start) = model.exchange(route.exchange)
                        && followed.insert((queue, start, next.routing_key()))
                    {
                        let possible = self.pass(start, &next, publish).possible;
                        later.add(&possible);
                        pending.push((possible.queues, next));
                    }
                }
            }
        }
        later
    }

    /// Every edge that can be reached from the ends of `edges`, whatever the message.
    fn edges_behind(&self, edges: &[Edge]) -> Vec<Edge> {
        let mut behind = HashSet::new();
        let ends = edges.iter().map(|edge| edge.to);
        add_reachable(&mut behind, ends, |target| match target {
            Target::Exchange(exchange) => self.model.successors(exchange).collect(),
            Target::Queue(_) => Vec::new(),
        });
        let mut found = Vec::new();
        for target in behind {
            if let Target::Exchange(exchange) = target {
                found.extend(self.edges_from(exchange));
            }
        }
        found
    }

    fn edges_from(&self, exchange: ExchangeId) -> Vec<Edge> {
        let bindings = self.model.exchanges[exchange].outgoing.iter();
        let mut edges: Vec<_> = bindings.map(|&id| self.model.edge(id)).collect();
        // A hash or random exchange that has a binding always uses one.
        if edges.is_empty() || self.model.exchanges[exchange].kind != ExchangeKind::OneOf {
            edges.extend(self.alternate_edges(exchange));
        }
        edges
    }

    fn alternate_edges(&self, from: ExchangeId) -> Vec<Edge> {
        let via = Via::Alternate;
        let targets = self.model.alternate_targets(from);
        targets.map(|to| Edge { from, via, to }).collect()
    }
}

impl RecordedRoute {
    /// Whether it is certain that no queue gets the message.
    pub fn is_lost(&self) -> bool {
        self.possible.queues.is_empty() && self.unknowns.is_empty() && !self.reaches_temporary_queue
    }
}

impl Reach {
    /// All that the `edges` which are `taken` lead to from `start`.
    fn along(start: ExchangeId, edges: &[Edge], taken: impl Fn(&Edge) -> bool) -> Reach {
        let mut reach = Reach::default();
        let mut pending = vec![start];
        while let Some(from) = pending.pop() {
            if !reach.exchanges.insert(from) {
                continue;
            }
            for edge in edges.iter().filter(|edge| edge.from == from && taken(edge)) {
                if let Via::Binding(binding) = edge.via {
                    reach.bindings.insert(binding);
                }
                match edge.to {
                    Target::Exchange(next) => pending.push(next),
                    Target::Queue(queue) => {
                        reach.queues.insert(queue);
                    }
                }
            }
        }
        reach
    }

    pub fn add(&mut self, other: &Reach) {
        self.exchanges.extend(&other.exchanges);
        self.bindings.extend(&other.bindings);
        self.queues.extend(&other.queues);
    }
}

impl Unknown {
    fn edge(&self) -> Option<Edge> {
        match self {
            Unknown::HeaderNotKept { edge, .. } | Unknown::IdCollapsed { edge } => Some(*edge),
            Unknown::Model(_) => None,
        }
    }
}

impl Cause {
    pub fn of(model: &Model, unknown: &Unknown) -> Cause {
        let way = |edge: &Edge| match edge.via {
            Via::Binding(binding) => Way::Binding(model.bindings[binding].declared.key()),
            Via::Name | Via::Alternate => Way::Queue(model.name(edge.to).to_owned()),
        };
        match unknown {
            Unknown::HeaderNotKept { header, edge } => Cause::HeaderNotKept {
                header: header.clone(),
                way: way(edge),
            },
            Unknown::IdCollapsed { edge } => Cause::IdCollapsed { way: way(edge) },
            Unknown::Model(uncertainty) => match &uncertainty.cause {
                UncertaintyCause::PluginExchange { exchange, .. }
                    if is_declared_elsewhere(model, exchange) =>
                {
                    let exchange = exchange.clone();
                    Cause::DeclaredElsewhere { exchange }
                }
                cause => Cause::Model(cause.clone()),
            },
        }
    }
}

/// Whether nothing is known of the exchange but that it exists.
pub fn is_declared_elsewhere(model: &Model, exchange: &str) -> bool {
    let declared = model
        .exchange(exchange)
        .and_then(|id| model.exchanges[id].declared);
    declared.is_some_and(|declared| declared.declared_by == DeclaredBy::Elsewhere)
}
