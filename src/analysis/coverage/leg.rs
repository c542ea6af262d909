//! The edges of one leg, arranged to show which of them the message could do without.

use crate::model::{
    ExchangeId, Model, QueueId, Target,
    graph::add_reachable,
    journey::Leg,
    route::{Edge, Route, Via},
};
use std::{
    cell::OnceCell,
    collections::{HashMap, HashSet},
};

pub struct LegShape<'l> {
    route: &'l Route,
    /// Each list is in the order in which the exchanges were visited.
    edges_into: HashMap<Target, Vec<&'l Edge>>,
    backed_by_alternate: HashSet<&'l Edge>,
    /// The position of each exchange in the order of the visits.
    visit_order: OnceCell<HashMap<ExchangeId, usize>>,
}

impl<'l> LegShape<'l> {
    pub fn of(model: &Model, leg: &'l Leg) -> LegShape<'l> {
        let edges = &leg.route.edges;
        let mut edges_into = HashMap::<Target, Vec<&Edge>>::new();
        for edge in edges {
            edges_into.entry(edge.to).or_default().push(edge);
        }
        let mut backed_by_alternate = HashSet::new();
        for edges_of_one_exchange in edges.chunk_by(|a, b| a.from == b.from) {
            if let [edge] = edges_of_one_exchange
                && edge.via != Via::Alternate
                && !matches!(model.alternate(edge.from), Ok(None))
            {
                backed_by_alternate.insert(edge);
            }
        }
        LegShape {
            route: &leg.route,
            edges_into,
            backed_by_alternate,
            visit_order: OnceCell::new(),
        }
    }

    /// Whether `edge` is the only binding that matches on an exchange that may have an alternate.
    /// Without it the alternate takes over, and may reach any queues. Without any other edge, the
    /// message can only reach fewer.
    pub fn is_backed_by_alternate(&self, edge: &Edge) -> bool {
        self.backed_by_alternate.contains(edge)
    }

    /// Edges without which the message certainly misses one of `queues`. It walks back from each
    /// for as long as there is only one way in.
    pub fn indispensable_edges(&self, queues: &[QueueId]) -> Vec<&'l Edge> {
        let mut edges = Vec::new();
        let mut walked = HashSet::new();
        for &queue in queues {
            let mut target = Target::Queue(queue);
            while walked.insert(target)
                && let [edge] = *self.edges_into(target)
            {
                if !self.is_backed_by_alternate(edge) {
                    edges.push(edge);
                }
                if self.route.exchanges.first() == Some(&edge.from) {
                    break;
                }
                target = Target::Exchange(edge.from);
            }
        }
        edges
    }

    /// Whether the message certainly comes to the end of `edge` in another way too. The way to an
    /// exchange that was visited earlier cannot lead through one that was visited later.
    pub fn is_redundant(&self, edge: &Edge) -> bool {
        let other = self
            .edges_into(edge.to)
            .iter()
            .find(|other| **other != edge);
        match edge.to {
            Target::Queue(_) => other.is_some(),
            Target::Exchange(exchange) => {
                self.route.exchanges.first() == Some(&exchange)
                    || other.is_some_and(|other| self.is_visited_before(other.from, exchange))
            }
        }
    }

    /// `targets`, and every exchange from which the message goes on to one of them.
    pub fn on_the_way_to(&self, targets: impl Iterator<Item = Target>) -> HashSet<Target> {
        let mut found = HashSet::new();
        add_reachable(&mut found, targets, |target| {
            let edges = self.edges_into(target).iter();
            edges.map(|edge| Target::Exchange(edge.from)).collect()
        });
        found
    }

    fn edges_into(&self, target: Target) -> &[&'l Edge] {
        self.edges_into.get(&target).map_or(&[], Vec::as_slice)
    }

    fn is_visited_before(&self, earlier: ExchangeId, later: ExchangeId) -> bool {
        let order = self
            .visit_order
            .get_or_init(|| self.route.exchanges.iter().copied().zip(0..).collect());
        match (order.get(&earlier), order.get(&later)) {
            (Some(earlier), Some(later)) => earlier < later,
            _ => false,
        }
    }
}
