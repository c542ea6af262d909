//! Finds every path through exchanges that some message of a shape can take.

use super::{Search, Shape};
use crate::{
    model::{
        BindingId, DEFAULT_EXCHANGE, ExchangeId, ExchangeKind, Model, Target,
        headers::{Condition, Term},
        pattern::{self, Word},
        route::{Edge, Index, Via},
    },
    rabbitmq::headers::is_set_by_dead_lettering,
};
use std::collections::{HashSet, VecDeque};

/// Where messages set out on one leg: after a publish, or after a queue has dead-lettered them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Start<'t> {
    pub exchange: ExchangeId,
    /// The dead-letter key that has replaced the publisher's.
    pub key: Option<&'t str>,
    /// Whether they have been dead-lettered, and so carry the broker's `x-death` headers.
    pub has_died: bool,
}

/// Edges in a row from a start. Messages of `shape` take them, unless a binding keeps a message from
/// an alternate that is among them.
#[derive(Clone, Debug)]
pub struct Path<'t> {
    pub shape: Shape<'t>,
    pub edges: Vec<Edge>,
    pub end: Target,
    /// What the caller of [`Model::marked_paths`] has noted about the edges so far.
    pub marked: bool,
}

impl Start<'_> {
    pub fn publish(exchange: ExchangeId) -> Self {
        Start {
            exchange,
            key: None,
            has_died: false,
        }
    }
}

impl Path<'_> {
    /// The exchanges that the path leaves by their alternate, where no binding may match.
    pub fn avoided(&self) -> impl Iterator<Item = ExchangeId> {
        self.edges
            .iter()
            .filter(|edge| edge.via == Via::Alternate)
            .map(|edge| edge.from)
    }

    /// The broker visits each exchange once, so no path comes back to one.
    fn has_visited(&self, target: Target) -> bool {
        self.end == target
            || self
                .edges
                .iter()
                .any(|edge| Target::Exchange(edge.from) == target)
    }
}

impl<'t> Model<'t> {
    /// Every path from `start` for messages of `shape`, to queues and to exchanges, shortest first.
    /// It takes only the edges that `follow` allows.
    pub fn paths(
        &self,
        search: &Search,
        start: Start<'t>,
        shape: &Shape<'t>,
        follow: impl Fn(&Edge) -> bool,
    ) -> Vec<Path<'t>> {
        self.marked_paths(search, start, shape, |_, edge| {
            follow(edge).then_some(false)
        })
    }

    /// Like [`Model::paths`], for a caller that must know whether a path has passed some kind of edge.
    /// `follow` is given a path's mark and its next edge. It gives the new mark, or `None` to leave
    /// that edge out.
    pub fn marked_paths(
        &self,
        search: &Search,
        start: Start<'t>,
        shape: &Shape<'t>,
        follow: impl Fn(bool, &Edge) -> Option<bool>,
    ) -> Vec<Path<'t>> {
        // Half of the budget is kept for the caller to try the paths with.
        let reserve = search.budget.get() / 2;
        let mut found = vec![Path {
            shape: shape.clone(),
            edges: Vec::new(),
            end: Target::Exchange(start.exchange),
            marked: false,
        }];
        let mut seen = HashSet::new();
        // The paths that end at an exchange and have not been extended yet, by their position in `found`.
        let mut pending = VecDeque::from([(0, start.exchange)]);
        while let Some((position, from)) = pending.pop_front()
            && !search.is_spent()
        {
            let path = found[position].clone();
            for edge in self.edges_to_try(search, from, start, &path) {
                if path.has_visited(edge.to) {
                    continue;
                }
                let Some(marked) = follow(path.marked, &edge) else {
                    continue;
                };
                for shape in self.narrow(search, &path.shape, &edge, start) {
                    if !search.spend(2 + path.edges.len() / 8) || search.budget.get() < reserve {
                        search.has_skipped_paths.set(true);
                        return found;
                    }
                    let longer = Path {
                        shape,
                        edges: [&path.edges[..], &[edge]].concat(),
                        end: edge.to,
                        marked,
                    };
                    if let Target::Exchange(exchange) = edge.to {
                        // The same messages go on from an exchange in the same way, however they came.
                        let avoided: Vec<_> = longer.avoided().collect();
                        if !seen.insert((exchange, longer.shape.clone(), avoided, marked)) {
                            continue;
                        }
                        pending.push_back((found.len(), exchange));
                    }
                    found.push(longer);
                }
            }
        }
        found
    }

    /// The edges out of `from`, the end of `path`, that the key does not rule out.
    fn edges_to_try(
        &self,
        search: &Search,
        from: ExchangeId,
        start: Start<'t>,
        path: &Path<'t>,
    ) -> Vec<Edge> {
        let mut edges = Vec::new();
        if from != DEFAULT_EXCHANGE {
            let bindings = self.candidates(search, from, start, &path.shape);
            edges.extend(bindings.into_iter().map(|binding| self.edge(binding)));
        } else if path.edges.is_empty() {
            let queues = self.candidates(search, from, start, &path.shape);
            return queues.into_iter().map(Edge::by_name).collect();
        }
        let every_message_matches = !edges.is_empty()
            && matches!(
                self.exchanges[from].kind,
                ExchangeKind::Fanout | ExchangeKind::OneOf
            );
        if !every_message_matches {
            edges.extend(self.alternate_targets(from).map(|to| Edge {
                from,
                via: Via::Alternate,
                to,
            }));
        }
        edges
    }

    /// The bindings of an exchange that the key does not rule out. For the default exchange, which has
    /// none, the queues.
    pub fn candidates(
        &self,
        search: &Search,
        exchange: ExchangeId,
        start: Start,
        shape: &Shape,
    ) -> Vec<usize> {
        let node = &self.exchanges[exchange];
        let key = start
            .key
            .map_or_else(|| shape.key.clone(), pattern::literal);
        let routes_by_key = matches!(
            node.kind,
            ExchangeKind::Direct | ExchangeKind::Topic | ExchangeKind::Plugin
        );
        if routes_by_key
            && key != [Word::Any]
            && let Index::Keys(trie) = self.index(exchange)
        {
            let overlap = trie.overlapping(&key);
            search.spend(1 + (overlap.work + overlap.pattern_ids.len()) / 8);
            return overlap.pattern_ids;
        }
        let all = if exchange == DEFAULT_EXCHANGE {
            (0..self.queues.len()).collect()
        } else {
            node.outgoing.clone()
        };
        search.spend(1 + all.len() / 8);
        all
    }

    /// The parts of `shape` that take `edge`, which is one of the [`Model::candidates`].
    pub fn narrow(
        &self,
        search: &Search,
        shape: &Shape<'t>,
        edge: &Edge,
        start: Start,
    ) -> Vec<Shape<'t>> {
        let wanted_key = match edge.via {
            Via::Binding(binding) if self.exchanges[edge.from].kind == ExchangeKind::Headers => {
                return self.narrow_by_headers(shape, binding, start);
            }
            // A dead-letter key is the same for all the messages, and it made this edge a candidate.
            _ if start.key.is_some() => return vec![shape.clone()],
            Via::Alternate => return vec![shape.clone()],
            Via::Binding(binding) => self.pattern(binding),
            Via::Name => pattern::literal(self.name(edge.to)),
        };
        let keys = pattern::intersect(&shape.key, &wanted_key, || search.spend(1));
        keys.into_iter()
            .map(|key| Shape {
                key,
                headers: shape.headers.clone(),
            })
            .collect()
    }

    fn narrow_by_headers(
        &self,
        shape: &Shape<'t>,
        binding: BindingId,
        start: Start,
    ) -> Vec<Shape<'t>> {
        // A publisher has no say in the headers that the broker writes when it dead-letters.
        let is_up_to_the_publisher =
            |(name, _): &Term| !(start.has_died && is_set_by_dead_lettering(name));
        let meeting = |terms: &[Term<'t>]| {
            shape.meeting(terms.iter().copied().filter(is_up_to_the_publisher))
        };
        let condition = Condition::of(&self.bindings[binding].declared.arguments);
        if condition.any {
            condition.terms.chunks(1).filter_map(meeting).collect()
        } else {
            meeting(&condition.terms).into_iter().collect()
        }
    }
}
