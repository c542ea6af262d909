//! Makes a picture of chosen nodes, and of the routes between them.

use super::{
    Edge, Graph, Limit, Mark, Node, Picture,
    graph::{NodeId, RouteId},
};
use std::collections::HashMap;

/// How many keys are written beside one edge.
const MAX_KEYS: usize = 4;

/// The nodes that a picture is to have.
pub(super) struct Selection {
    limit: Limit,
    nodes: Vec<NodeId>,
    /// Where each stands in `nodes`.
    positions: HashMap<NodeId, usize>,
    /// The nodes and routes that the picture is about, each with the mark that it is given.
    focus_nodes: HashMap<NodeId, Option<Mark>>,
    focus_routes: HashMap<RouteId, Option<Mark>>,
}

impl Selection {
    pub fn new(limit: Limit) -> Selection {
        Selection {
            limit,
            nodes: Vec::new(),
            positions: HashMap::new(),
            focus_nodes: HashMap::new(),
            focus_routes: HashMap::new(),
        }
    }

    pub fn has(&self, node: NodeId) -> bool {
        self.positions.contains_key(&node)
    }

    /// Adds `node` if there is room, and says whether the selection has it.
    pub fn add(&mut self, node: NodeId) -> bool {
        if !self.has(node) && self.nodes.len() < self.limit.nodes {
            self.positions.insert(node, self.nodes.len());
            self.nodes.push(node);
        }
        self.has(node)
    }

    /// Like [`Selection::add`].
    pub fn add_focus_node(&mut self, node: NodeId, mark: Option<Mark>) -> bool {
        let known = self.focus_nodes.entry(node).or_default();
        *known = known.or(mark);
        self.add(node)
    }

    pub fn add_focus_route(&mut self, route: RouteId, mark: Option<Mark>) {
        let known = self.focus_routes.entry(route).or_default();
        *known = known.or(mark);
    }

    /// How many neighbours a node of the focus may bring in from one direction. It leaves some room
    /// for the other direction, and for the rest of the focus.
    pub fn room_for_one_walk(&self) -> usize {
        let room = self.limit.nodes - self.nodes.len();
        (2 * room).div_ceil(3)
    }

    pub fn cut_from(&self, graph: &Graph) -> Picture {
        let mut picture = Picture {
            nodes: self.nodes.iter().map(|&id| self.node(graph, id)).collect(),
            ..Picture::default()
        };
        let mut edge_positions = HashMap::new();
        for id in self.routes_within(graph) {
            let route = &graph.routes[id];
            let from = self.positions[&route.key.from];
            let to = self.positions[&route.key.to];
            let kind = route.key.kind;
            let given_mark = self.focus_routes.get(&id).copied().flatten();
            let mark = given_mark.or(route.mark);

            let edge_key = (from, to, kind, mark);
            if !edge_positions.contains_key(&edge_key) && picture.edges.len() < self.limit.edges {
                edge_positions.insert(edge_key, picture.edges.len());
                picture.edges.push(Edge {
                    from,
                    to,
                    kind,
                    mark,
                    keys: Vec::new(),
                    keys_left_out: 0,
                });
            }
            let Some(&position) = edge_positions.get(&edge_key) else {
                continue;
            };
            if let Some(key) = graph.shown_key(&route.key) {
                picture.edges[position].add_key(key);
            }
            picture.nodes[from].routes_left_out -= 1;
            picture.nodes[to].routes_left_out -= 1;
        }
        picture
    }

    /// The node as it is before any of its routes is drawn.
    fn node(&self, graph: &Graph, id: NodeId) -> Node {
        let entry = &graph.nodes[id];
        let focus = self.focus_nodes.get(&id);
        Node {
            mark: focus.copied().flatten().or(entry.node.mark),
            is_focus: focus.is_some(),
            routes_left_out: entry.incoming.len() + entry.outgoing.len(),
            ..entry.node.clone()
        }
    }

    /// The routes that have both ends in the selection. Those of the focus come first, and then
    /// those with a mark, so that they are the last to be left out.
    fn routes_within(&self, graph: &Graph) -> Vec<RouteId> {
        let mut routes: Vec<_> = self
            .nodes
            .iter()
            .flat_map(|&node| graph.nodes[node].outgoing.iter().copied())
            .filter(|&route| self.has(graph.routes[route].key.to))
            .collect();
        routes.sort_by_key(|route| {
            let is_focus = self.focus_routes.contains_key(route);
            (!is_focus, graph.routes[*route].mark.is_none())
        });
        routes
    }
}

impl Edge {
    fn add_key(&mut self, key: String) {
        if self.keys.len() < MAX_KEYS {
            self.keys.push(key);
        } else {
            self.keys_left_out += 1;
        }
    }
}
