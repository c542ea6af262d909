//! Chooses the nodes of a picture: those nearest to its focus, or as much of the whole as fits.

use super::{
    EdgeKind, Focus, Graph, Limit, Picture,
    cut::Selection,
    graph::{NodeId, RouteId},
};
use crate::model::ExchangeKind;
use std::collections::{HashSet, VecDeque};

/// How many routes are followed from the focus, in each direction.
const MAX_DISTANCE: usize = 3;

/// How many neighbours a node brings in that is not in the focus. Without this, a dead-letter
/// exchange that every queue shares would fill the picture.
const MAX_NEIGHBOURS: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Direction {
    /// Towards where messages come from.
    Upstream,
    /// Towards where messages go.
    Downstream,
}

/// A node whose neighbours in one direction are yet to be looked at.
struct Visit {
    node: NodeId,
    direction: Direction,
    distance: usize,
    /// The route that led here.
    by: Option<RouteId>,
}

impl Graph {
    /// All that is in use. If that is too much, it is the first exchanges, each with what lies
    /// downstream of it, so that the part which is drawn hangs together.
    pub fn whole(&self, limit: Limit) -> Picture {
        let in_use: Vec<_> = (0..self.nodes.len())
            .filter(|&id| self.nodes[id].is_in_use)
            .collect();
        let mut selection = Selection::new(limit);
        for &start in &in_use {
            let mut pending = VecDeque::from([start]);
            while let Some(node) = pending.pop_front() {
                if !selection.has(node) && selection.add(node) {
                    let outgoing = &self.nodes[node].outgoing;
                    pending.extend(outgoing.iter().map(|&route| self.routes[route].key.to));
                }
            }
        }
        let mut picture = selection.cut_from(self);
        picture.nodes_left_out = in_use.len() - picture.nodes.len();
        picture
    }

    /// The objects of `focus`, where their messages come from, and where they go. When room runs
    /// out, the earlier objects win.
    pub fn around(&self, focus: &[Focus], limit: Limit) -> Picture {
        let mut selection = Selection::new(limit);
        let mut pending = VecDeque::new();
        for Focus {
            object,
            place,
            mark,
        } in focus
        {
            if let Some(node) = self.node_of(object, place)
                && selection.add_focus_node(node, *mark)
            {
                pending.push_back(Visit::of_focus(node, Direction::Upstream));
                pending.push_back(Visit::of_focus(node, Direction::Downstream));
            }
            // A policy can set hundreds of routes. Those from the focus so far are the ones meant.
            let mut routes = self.routes_of(object, place);
            routes.sort_by_key(|&route| !selection.has(self.routes[route].key.from));
            for route in routes.into_iter().take(MAX_NEIGHBOURS) {
                let key = &self.routes[route].key;
                if selection.add(key.from) && selection.add(key.to) {
                    selection.add_focus_route(route, *mark);
                    pending.push_back(self.visit_by(route, Direction::Upstream, 1));
                    pending.push_back(self.visit_by(route, Direction::Downstream, 1));
                }
            }
        }
        self.spread(pending, &mut selection);
        selection.cut_from(self)
    }

    /// Adds neighbours to `selection`, the nearest first. A walk never turns round, so the other
    /// queues of an exchange upstream stay out.
    fn spread(&self, mut pending: VecDeque<Visit>, selection: &mut Selection) {
        let mut visited = HashSet::new();
        while let Some(visit) = pending.pop_front() {
            if visit.distance >= MAX_DISTANCE || !visited.insert((visit.node, visit.direction)) {
                continue;
            }
            let mut room = match visit.by {
                Some(_) => MAX_NEIGHBOURS,
                None => selection.room_for_one_walk(),
            };
            for route in self.routes_onward(&visit) {
                let next = self.visit_by(route, visit.direction, visit.distance + 1);
                if !selection.has(next.node) {
                    if room == 0 || !selection.add(next.node) {
                        continue;
                    }
                    room -= 1;
                }
                pending.push_back(next);
            }
        }
    }

    /// The routes on from a visit, the most telling first: those with a mark, and then alternates
    /// and dead-letter routes.
    fn routes_onward(&self, visit: &Visit) -> Vec<RouteId> {
        let node = &self.nodes[visit.node];
        let mut routes = match visit.direction {
            Direction::Upstream => node.incoming.clone(),
            Direction::Downstream => node.outgoing.clone(),
        };
        // At a dead-letter exchange that many queues share, the key tells which routes belong together.
        if let Some(by) = visit.by
            && node.node.type_name.as_deref().map(ExchangeKind::of_type)
                == Some(ExchangeKind::Direct)
            && routes
                .iter()
                .any(|&route| self.pass_on_dead_letters(by, route))
        {
            routes.retain(|&route| {
                self.pass_on_dead_letters(by, route) || self.routes[route].key.routing_key.is_none()
            });
        }
        routes.sort_by_key(|&id| {
            let route = &self.routes[id];
            (route.mark.is_none(), route.key.kind == EdgeKind::Binding)
        });
        routes
    }

    /// Whether one route gives dead letters the very key that the other is bound with.
    fn pass_on_dead_letters(&self, one: RouteId, other: RouteId) -> bool {
        let one = &self.routes[one].key;
        let other = &self.routes[other].key;
        [one.kind, other.kind].contains(&EdgeKind::DeadLetter)
            && one.routing_key == other.routing_key
    }

    /// A visit to the end of `route` that lies in `direction`.
    fn visit_by(&self, route: RouteId, direction: Direction, distance: usize) -> Visit {
        let key = &self.routes[route].key;
        Visit {
            node: match direction {
                Direction::Upstream => key.from,
                Direction::Downstream => key.to,
            },
            direction,
            distance,
            by: Some(route),
        }
    }
}

impl Visit {
    fn of_focus(node: NodeId, direction: Direction) -> Visit {
        Visit {
            node,
            direction,
            distance: 0,
            by: None,
        }
    }
}
