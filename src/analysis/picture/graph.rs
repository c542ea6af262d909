//! Everything that can be drawn of a topology, or of two versions of one.

use super::{EdgeKind, Mark, Node, NodeKey, Place};
use crate::{
    model::{ExchangeId, ExchangeKind, Model, QueueId, Target},
    topology::{Binding, Destination, ObjectKey, Table},
};
use serde_json::Value;
use std::collections::{HashMap, HashSet};

/// A position in [`Graph::nodes`].
pub(super) type NodeId = usize;
/// A position in [`Graph::routes`].
pub(super) type RouteId = usize;

/// Unlike the model, it also has what is referred to and does not exist, since that is worth seeing.
#[derive(Default)]
pub struct Graph {
    pub(super) nodes: Vec<GraphNode>,
    pub(super) routes: Vec<Route>,
    node_ids: HashMap<NodeKey, NodeId>,
    route_ids: HashMap<RouteKey, RouteId>,
    /// Of the vhost that is being added.
    pub(super) place: Option<Place>,
}

pub(super) struct GraphNode {
    pub node: Node,
    /// False for an exchange that every vhost has, unless a route starts or ends at it.
    pub is_in_use: bool,
    pub outgoing: Vec<RouteId>,
    pub incoming: Vec<RouteId>,
}

/// One binding, alternate, dead-letter route or link.
pub(super) struct Route {
    pub key: RouteKey,
    pub mark: Option<Mark>,
    /// The policy that sets it.
    pub policy: Option<String>,
    /// The shovel or the upstream, for a link.
    pub link: Option<ObjectKey>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct RouteKey {
    pub from: NodeId,
    pub to: NodeId,
    pub kind: EdgeKind,
    pub routing_key: Option<String>,
    pub arguments: Table,
}

/// What one version of a topology has.
#[derive(Default)]
pub(super) struct Version {
    nodes: HashSet<NodeId>,
    routes: HashSet<RouteId>,
}

impl Graph {
    pub fn of(model: &Model) -> Graph {
        let mut graph = Graph::default();
        graph.add(model, |_| false);
        graph
    }

    /// Both versions in one graph, with what only one of them has marked as added or removed.
    pub fn of_change(old: &Model, new: &Model) -> Graph {
        let mut graph = Graph::default();
        let old = graph.add(old, |_| false);
        let new = graph.add(new, |_| false);
        for &id in new.nodes.difference(&old.nodes) {
            graph.nodes[id].node.mark = Some(Mark::Added);
        }
        for &id in old.nodes.difference(&new.nodes) {
            graph.nodes[id].node.mark = Some(Mark::Removed);
        }
        for &id in new.routes.difference(&old.routes) {
            graph.routes[id].mark = Some(Mark::Added);
        }
        for &id in old.routes.difference(&new.routes) {
            graph.routes[id].mark = Some(Mark::Removed);
        }
        graph
    }

    /// Every exchange and queue, whether it exists or is only referred to.
    pub fn node_keys(&self) -> impl Iterator<Item = &NodeKey> {
        self.nodes.iter().map(|entry| &entry.node.key)
    }

    /// The node of an exchange or a queue.
    pub(super) fn node_of(&self, object: &ObjectKey, place: &Option<Place>) -> Option<NodeId> {
        let key = match object {
            ObjectKey::Exchange(name) => NodeKey::exchange(name),
            ObjectKey::Queue(name) => NodeKey::queue(name),
            _ => return None,
        };
        let place = place.clone();
        self.node_ids.get(&NodeKey { place, ..key }).copied()
    }

    /// The route of a binding, or those that a policy, a shovel or an upstream makes.
    pub(super) fn routes_of(&self, object: &ObjectKey, place: &Option<Place>) -> Vec<RouteId> {
        match object {
            ObjectKey::Binding(binding) => {
                let Some(source) =
                    self.node_of(&ObjectKey::Exchange(binding.source.clone()), place)
                else {
                    return Vec::new();
                };
                let is_this_binding = |id: &RouteId| {
                    let route = &self.routes[*id].key;
                    let destination = &self.nodes[route.to].node.key;
                    route.kind == EdgeKind::Binding
                        && destination.name == binding.destination
                        && destination.kind == binding.destination_type
                        && route.routing_key.as_ref() == Some(&binding.routing_key)
                        && route.arguments == binding.arguments
                };
                let outgoing = self.nodes[source].outgoing.iter().copied();
                outgoing.filter(is_this_binding).collect()
            }
            ObjectKey::Policy(_, name) => (0..self.routes.len())
                .filter(|&id| self.routes[id].policy.as_ref() == Some(name))
                .collect(),
            ObjectKey::Parameter { .. } => (0..self.routes.len())
                .filter(|&id| self.routes[id].link.as_ref() == Some(object))
                .collect(),
            _ => Vec::new(),
        }
    }

    /// What to write beside a route. A key that the exchange ignores is left out.
    pub(super) fn shown_key(&self, route: &RouteKey) -> Option<String> {
        let key = route.routing_key.as_deref()?;
        if route.kind != EdgeKind::Binding {
            return Some(key.to_owned());
        }
        let source_type = self.nodes[route.from].node.type_name.as_deref();
        let arguments = Value::Object(route.arguments.clone());
        match source_type.map(ExchangeKind::of_type) {
            Some(ExchangeKind::Fanout) => None,
            Some(ExchangeKind::Headers) => Some(arguments.to_string()),
            _ if route.arguments.is_empty() => Some(key.to_owned()),
            _ => Some(format!("{key} {arguments}")),
        }
    }

    /// `is_left_out` says which queues are not drawn, nor any route to or from them.
    pub(super) fn add(&mut self, model: &Model, is_left_out: impl Fn(QueueId) -> bool) -> Version {
        let mut version = Version::default();
        for exchange in &model.exchanges {
            let id = self.declare(NodeKey::exchange(exchange.name), exchange.type_name);
            self.nodes[id].is_in_use |= exchange.is_in_use();
            version.nodes.insert(id);
        }
        let queues: Vec<_> = (0..model.queues.len())
            .filter(|&queue| !is_left_out(queue))
            .collect();
        for queue in queues.iter().map(|&queue| &model.queues[queue]) {
            let type_name = model.topology.queue_type(queue.declared);
            let id = self.declare(NodeKey::queue(queue.name), type_name);
            self.nodes[id].is_in_use = true;
            version.nodes.insert(id);
        }

        let mut routes = Vec::new();
        for binding in &model.topology.bindings {
            // The default exchange takes no bindings.
            let queue = model.target(binding).and_then(Target::queue);
            if !binding.source.is_empty() && !queue.is_some_and(&is_left_out) {
                routes.push(self.binding(binding));
            }
        }
        for exchange in 0..model.exchanges.len() {
            routes.extend(self.alternates(model, exchange));
        }
        for queue in queues {
            routes.extend(self.dead_letter_routes(model, queue));
        }
        for mut route in routes {
            let ends = [route.key.from, route.key.to];
            if !ends.iter().all(|end| version.nodes.contains(end)) {
                route.mark = Some(Mark::Broken);
            }
            version.routes.insert(self.add_route(route));
        }
        version
    }

    fn binding(&mut self, binding: &Binding) -> Route {
        let destination = match binding.destination_type {
            Destination::Exchange => NodeKey::exchange(&binding.destination),
            Destination::Queue => NodeKey::queue(&binding.destination),
        };
        let key = RouteKey {
            from: self.refer_to(NodeKey::exchange(&binding.source)),
            to: self.refer_to(destination),
            kind: EdgeKind::Binding,
            routing_key: Some(binding.routing_key.clone()),
            arguments: binding.arguments.clone(),
        };
        Route {
            key,
            mark: None,
            policy: None,
            link: None,
        }
    }

    /// There are several only if policies tie.
    fn alternates(&mut self, model: &Model, exchange: ExchangeId) -> Vec<Route> {
        let mut routes = Vec::new();
        for alternate in model.alternates(exchange).options().flatten() {
            let key = RouteKey {
                from: self.refer_to(NodeKey::exchange(model.exchanges[exchange].name)),
                to: self.refer_to(NodeKey::exchange(alternate.exchange)),
                kind: EdgeKind::Alternate,
                routing_key: None,
                arguments: Table::new(),
            };
            let is_uncertain = model.alternate(exchange).is_err();
            routes.push(Route {
                key,
                mark: is_uncertain.then_some(Mark::Uncertain),
                policy: alternate.origin.policy_name(),
                link: None,
            });
        }
        routes
    }

    /// There are several only if policies tie. A route through the default exchange is drawn
    /// straight to the queue that its key names.
    fn dead_letter_routes(&mut self, model: &Model, queue: QueueId) -> Vec<Route> {
        let name = model.queues[queue].name;
        let mut routes = Vec::new();
        for (dead_letter, _) in model.dead_letters(queue) {
            let destination = match dead_letter.key {
                Some(key) if dead_letter.exchange.is_empty() => NodeKey::queue(key),
                _ => NodeKey::exchange(dead_letter.exchange),
            };
            let key = RouteKey {
                from: self.refer_to(NodeKey::queue(name)),
                to: self.refer_to(destination),
                kind: EdgeKind::DeadLetter,
                routing_key: dead_letter.key.map(str::to_owned),
                arguments: Table::new(),
            };
            let agreed = model
                .settings(queue)
                .agreed(name, |settings| settings.dead_letter);
            routes.push(Route {
                key,
                mark: agreed.is_err().then_some(Mark::Uncertain),
                policy: dead_letter.origin.policy_name(),
                link: None,
            });
        }
        routes
    }

    pub(super) fn declare(&mut self, key: NodeKey, type_name: &str) -> NodeId {
        let id = self.refer_to(key);
        let node = &mut self.nodes[id].node;
        node.type_name = Some(type_name.to_owned());
        node.mark = None;
        id
    }

    /// The node with this key. It counts as missing until it is declared.
    pub(super) fn refer_to(&mut self, mut key: NodeKey) -> NodeId {
        if key.place.is_none() {
            key.place = self.place.clone();
        }
        *self.node_ids.entry(key).or_insert_with_key(|key| {
            self.nodes.push(GraphNode {
                node: Node::missing(key.clone()),
                is_in_use: false,
                outgoing: Vec::new(),
                incoming: Vec::new(),
            });
            self.nodes.len() - 1
        })
    }

    /// A route that the graph has already is replaced, so that the newer version's mark stands.
    pub(super) fn add_route(&mut self, route: Route) -> RouteId {
        if let Some(&id) = self.route_ids.get(&route.key) {
            self.routes[id] = route;
            return id;
        }
        let id = self.routes.len();
        let RouteKey { from, to, .. } = route.key;
        self.nodes[from].outgoing.push(id);
        self.nodes[from].is_in_use = true;
        self.nodes[to].incoming.push(id);
        self.nodes[to].is_in_use = true;
        self.route_ids.insert(route.key.clone(), id);
        self.routes.push(route);
        id
    }
}
