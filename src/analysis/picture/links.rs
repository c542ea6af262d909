//! Adds shovels and federation links to a graph, with the vhosts that they join.

use super::{
    EdgeKind, Graph, Mark, NodeKey, Place,
    graph::{NodeId, Route, RouteKey},
};
use crate::{
    model::links::{End, Link, LinkKind, NetworkModel, Source},
    topology::{Destination, Table, VhostId, VhostName},
};
use std::collections::BTreeSet;

/// The type that is shown for an object in a vhost that is not known.
const UNKNOWN_TYPE: &str = "unknown";

/// What to draw of a network.
#[derive(Clone, Copy)]
pub struct NetworkView<'v, 't> {
    pub network: &'v NetworkModel<'t>,
    /// These are drawn whole. Of other vhosts, only the ends of their links are.
    pub vhosts: &'v [VhostId],
    /// The vhost whose objects are not labelled with it.
    pub home: Option<VhostId>,
}

impl Graph {
    pub fn of_network(view: NetworkView) -> Graph {
        let mut graph = Graph::default();
        for &vhost in view.vhosts {
            graph.place = view.place(vhost);
            let model = view.network.model(vhost);
            graph.add(model, |queue| view.network.is_private(vhost, queue));
        }
        graph.place = None;
        for link in &view.network.plan.links {
            if view.shows(link) {
                graph.add_link(view, link);
            }
        }
        graph
    }

    fn add_link(&mut self, view: NetworkView, link: &Link) {
        let (source, bound_with) = match &link.source {
            Source::Queue(queue) => (NodeKey::queue(queue), None),
            Source::Exchange { name, key } => (NodeKey::exchange(name), key.as_ref()),
        };
        let from = self.end_of_link(view, &link.from, source);
        let mut label = link.name.name.clone();
        if let Some(key) = bound_with {
            label += &format!(": {key}");
        }
        if let (Some(key), None) = (&link.key, link.destination_queue()) {
            label += &format!(" -> {key}");
        }
        for destination in view.destinations(link) {
            let to = self.end_of_link(view, &link.to, destination);
            let is_broken = link.fault.is_some() || self.nodes[to].node.type_name.is_none();
            let mark = if is_broken {
                Some(Mark::Broken)
            } else {
                link.doubt.as_ref().map(|_| Mark::Uncertain)
            };
            self.add_route(Route {
                key: RouteKey {
                    from,
                    to,
                    kind: EdgeKind::Link(link.name.kind),
                    routing_key: Some(label.clone()),
                    arguments: Table::new(),
                },
                mark,
                policy: link.policy.as_ref().map(|policy| policy.name.clone()),
                link: Some(link.name.key()),
            });
        }
    }

    fn end_of_link(&mut self, view: NetworkView, end: &End, mut key: NodeKey) -> NodeId {
        let vhost = match &end.vhost {
            Ok(vhost) => *vhost,
            Err(unresolved) => {
                key.place = Some(Place::Unresolved(unresolved.clone()));
                let id = self.declare(key, UNKNOWN_TYPE);
                self.nodes[id].node.mark = Some(Mark::Uncertain);
                return id;
            }
        };
        key.place = view.place(vhost);
        let model = view.network.model(vhost);
        let type_name = match key.kind {
            Destination::Exchange => model
                .exchange(&key.name)
                .map(|exchange| model.exchanges[exchange].type_name),
            Destination::Queue => model
                .queue(&key.name)
                .map(|queue| model.topology.queue_type(model.queues[queue].declared)),
        };
        match type_name {
            Some(type_name) => self.declare(key, type_name),
            None => self.refer_to(key),
        }
    }
}

impl NetworkView<'_, '_> {
    fn place(self, vhost: VhostId) -> Option<Place> {
        let network = &self.network.plan.network;
        let name = match self.home {
            Some(home) => network.name_from(home, vhost)?,
            None => VhostName {
                host: network.vhosts[vhost].host.map(str::to_owned),
                vhost: network.vhosts[vhost].name().to_owned(),
            },
        };
        Some(Place::Vhost(name))
    }

    /// A broad policy also federates the broker's own exchanges, which mostly nobody uses.
    fn shows(self, link: &Link) -> bool {
        let is_drawn = |end: &End| {
            end.vhost
                .as_ref()
                .is_ok_and(|vhost| self.vhosts.contains(vhost))
        };
        if !is_drawn(&link.from) && !is_drawn(&link.to) && !self.vhosts.contains(&link.declared_in)
        {
            return false;
        }
        let (LinkKind::ExchangeFederation, Some(name)) = (link.name.kind, &link.exchange) else {
            return true;
        };
        let model = self.network.model(link.declared_in);
        let exchange = model.exchange(name);
        exchange.is_some_and(|exchange| model.exchanges[exchange].is_in_use())
    }

    /// A shovel without a destination publishes to the namesake of the exchange that the message was
    /// sent to. That is taken to be the one in front of its queue.
    fn destinations(self, link: &Link) -> Vec<NodeKey> {
        if let Some(queue) = link.destination_queue() {
            return vec![NodeKey::queue(queue)];
        }
        let queue = match (&link.exchange, &link.source) {
            (Some(name), _) | (None, Source::Exchange { name, .. }) => {
                return vec![NodeKey::exchange(name)];
            }
            (None, Source::Queue(queue)) => queue,
        };
        let mut sources = BTreeSet::new();
        if let Ok(vhost) = link.from.vhost {
            let model = self.network.model(vhost);
            let bindings = model.queue(queue).map(|id| &model.queues[id].incoming);
            for &binding in bindings.into_iter().flatten() {
                sources.insert(model.bindings[binding].declared.source.as_str());
            }
        }
        if sources.is_empty() {
            return vec![NodeKey::queue(link.key.as_ref().unwrap_or(queue))];
        }
        sources.into_iter().map(NodeKey::exchange).collect()
    }
}
