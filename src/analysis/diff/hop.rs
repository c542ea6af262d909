//! One hop of the search, and the paths that messages can take within it.
//!
//! A hop is a publish, or a reject or an expiry after it, up to the queues that keep the message.

use super::{
    differences::{Difference, Differences},
    sides::{Side, Sides},
};
use crate::{
    contract::Message,
    model::{
        DEFAULT_EXCHANGE, ExchangeId, Model, QueueId, Target,
        route::Edge,
        search::{Path, Search, Shape, Start},
        traffic::Arrival,
    },
    rabbitmq::Action,
};
use std::collections::VecDeque;

/// Some messages as they set out on a hop on both sides, after the same steps.
pub struct HopStart<'t> {
    /// The exchange to which they were published.
    pub published_to: &'t str,
    /// The rejects and expiries since then. The last one begins this hop.
    pub steps: Vec<PastStep<'t>>,
    /// How they came this far. Both have the same shape.
    pub arrivals: Sides<Arrival<'t>>,
    /// Where the hop begins. `None` on a side where the messages reach no exchange.
    pub exchanges: Sides<Option<ExchangeId>>,
    /// Why the two sides set out differently. Empty if they do not.
    pub causes: Vec<Difference<'t>>,
}

/// A reject or an expiry, with what tells its copy from others in that queue on the old side.
#[derive(Clone)]
pub struct PastStep<'t> {
    pub action: Action,
    pub queue: &'t str,
    /// The dead-letter key that the copy carries in place of the publisher's.
    pub key: Option<&'t str>,
    /// The queues that the copy cannot enter again, since RabbitMQ would see a dead-letter cycle.
    pub barred: Vec<QueueId>,
}

/// How far one side takes some of the messages within a hop.
pub struct HopPath<'t> {
    pub arrival: Arrival<'t>,
    /// The queue that keeps them, if the path ends in one.
    pub kept_by: Option<QueueId>,
    /// The other side may not have this path.
    pub may_differ: bool,
    /// The differences that lie on it.
    pub causes: Vec<Difference<'t>>,
}

/// An edge that a path could take next.
#[derive(Clone, Copy)]
pub struct NextEdge {
    pub to: Target,
    /// The other side may not have the path that ends in this edge.
    pub may_differ: bool,
}

/// Lists the paths of one side.
pub struct PathLister<'a, 't> {
    pub differences: &'a Differences<'a, 't>,
    pub search: &'a Search,
    pub side: Side,
}

impl<'t> HopStart<'t> {
    /// Every message that can be published to `exchange`.
    pub fn publish(differences: &Differences<'_, 't>, exchange: &'t str) -> HopStart<'t> {
        let exchanges = differences
            .models
            .map(|model| model.publishable_exchange(exchange));
        let mut causes = Vec::new();
        if differences.publishable_on_one_side.contains(exchange) {
            causes.push(Difference::Exchange(exchange));
        }
        HopStart {
            published_to: exchange,
            steps: Vec::new(),
            arrivals: exchanges.map(|id| Arrival::published(id.unwrap_or(DEFAULT_EXCHANGE))),
            exchanges,
            causes,
        }
    }

    /// The path on which the messages of `shape` have not taken any edge yet.
    pub fn empty_path(&self, side: Side, shape: &Shape<'t>) -> HopPath<'t> {
        HopPath {
            arrival: Arrival {
                shape: shape.clone(),
                ..self.arrivals[side].clone()
            },
            kept_by: None,
            may_differ: !self.causes.is_empty(),
            causes: self.causes.clone(),
        }
    }
}

impl<'t> PathLister<'_, 't> {
    /// The paths of the messages of `shape` that take only wanted edges. A path goes on through a
    /// queue that dead-letters messages as they arrive.
    pub fn paths(
        &self,
        hop: &HopStart<'t>,
        shape: &Shape<'t>,
        is_wanted: impl Fn(NextEdge) -> bool,
    ) -> Vec<HopPath<'t>> {
        let Some(first_exchange) = hop.exchanges[self.side] else {
            return Vec::new();
        };
        let mut paths = Vec::new();
        let mut pending = VecDeque::from([(first_exchange, hop.empty_path(self.side, shape))]);
        while let Some((exchange, so_far)) = pending.pop_front() {
            for leg in self.legs(exchange, &so_far, &is_wanted) {
                if !self.matters(&leg) || !self.search.spend(so_far.arrival.left.len() / 2) {
                    continue;
                }
                let end = leg.end.queue();
                let mut path = self.extended(&so_far, leg);
                let on_arrival = end.and_then(|queue| self.model().on_arrival(queue).ok());
                if let Some(on_arrival) = on_arrival {
                    if on_arrival.keeps() {
                        path.kept_by = end;
                    } else if let Some(route) = on_arrival.drops.and_then(|drop| drop.dead_letter)
                        && let Some(next) = self.model().exchange(route.exchange)
                    {
                        pending.push_back((next, self.dead_lettered(&path, route.exchange)));
                    }
                }
                paths.push(path);
            }
        }
        paths
    }

    fn model(&self) -> &Model<'t> {
        self.differences.models[self.side]
    }

    /// Each pass through exchanges that starts at `exchange`. One that may differ is marked.
    fn legs(
        &self,
        exchange: ExchangeId,
        so_far: &HopPath<'t>,
        is_wanted: impl Fn(NextEdge) -> bool,
    ) -> Vec<Path<'t>> {
        let barred = so_far.arrival.barred();
        let follow = |is_marked: bool, edge: &Edge| {
            let next = NextEdge {
                to: edge.to,
                may_differ: is_marked
                    || so_far.may_differ
                    || self.differences.may_differ_at(self.side, edge),
            };
            let is_barred = || edge.to.queue().is_some_and(|queue| barred.contains(&queue));
            (is_wanted(next) && !is_barred()).then_some(next.may_differ)
        };
        let start = Start {
            exchange,
            key: so_far.arrival.key,
            has_died: !so_far.arrival.left.is_empty(),
        };
        self.model()
            .marked_paths(self.search, start, &so_far.arrival.shape, follow)
    }

    /// A leg that ends at an exchange matters only if its last edge is a difference, since that
    /// edge could keep a message from an alternate.
    fn matters(&self, leg: &Path) -> bool {
        let is_difference = |edge| self.differences.at_edge(self.side, edge).is_some();
        leg.end.queue().is_some() || leg.edges.last().is_some_and(is_difference)
    }

    fn extended(&self, so_far: &HopPath<'t>, leg: Path<'t>) -> HopPath<'t> {
        let mut causes = so_far.causes.clone();
        for edge in &leg.edges {
            causes.extend(self.differences.at_edge(self.side, edge));
        }
        HopPath {
            may_differ: leg.marked,
            arrival: so_far.arrival.after(leg),
            kept_by: None,
            causes,
        }
    }

    /// The same messages, once the queue at the end of `path` has passed them on to `exchange`.
    fn dead_lettered(&self, path: &HopPath<'t>, exchange: &str) -> HopPath<'t> {
        let settings = self.model().settings(path.arrival.queue).first();
        let other_model = self.differences.models[self.side.other()];
        HopPath {
            arrival: path.arrival.leaving(settings),
            kept_by: None,
            may_differ: path.may_differ || other_model.exchange(exchange).is_none(),
            causes: path.causes.clone(),
        }
    }
}

/// Whether `message` really comes as far as `arrivals` say. A shape tells which bindings a message
/// matches, and not that it misses those that would keep it from an alternate on its way.
pub fn reaches_all_alternates(
    models: Sides<&Model>,
    arrivals: Sides<&Arrival>,
    message: &Message,
) -> bool {
    Side::BOTH
        .into_iter()
        .all(|side| models[side].reaches_its_alternates(arrivals[side], message))
}
