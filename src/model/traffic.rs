//! Everything that arrives in queues when publishers use the exchanges that are meant for them.
//!
//! A definitions file does not say which those are. An exchange is taken to be one unless dead letters or an alternate
//! lead to it, and such an exchange is too if a queue that has consumers would otherwise get nothing.

use super::{
    DEFAULT_EXCHANGE, Model,
    route::Edge,
    search::{Path, Search, Shape, Start},
    settings::Settings,
};
use crate::{contract::Message, rabbitmq::Action};
use std::collections::{BTreeSet, HashSet, VecDeque};

/// Messages of one shape that have come to a queue by one way.
#[derive(Clone)]
pub struct Arrival<'t> {
    pub queue: usize,
    pub entry: usize,
    pub shape: Shape<'t>,
    /// The dead-letter key that has replaced the publisher's.
    pub key: Option<&'t str>,
    /// The queues that they left on the way, and how.
    pub left: Vec<(usize, Action)>,
    /// Of the last leg.
    pub edges: Vec<Edge>,
    /// They were published to an exchange that seems to serve only dead letters.
    pub is_unusual: bool,
    /// The exchanges at which no binding may match, with the dead-letter key at that time.
    pub avoided: BTreeSet<(usize, Option<&'t str>)>,
}

impl<'t> Arrival<'t> {
    pub fn published(entry: usize) -> Arrival<'t> {
        let (shape, left, edges, avoided) =
            (Shape::everything(), Vec::new(), Vec::new(), BTreeSet::new());
        Arrival {
            queue: 0,
            entry,
            shape,
            key: None,
            left,
            edges,
            is_unusual: false,
            avoided,
        }
    }

    /// Where `path` leads to a queue, the arrival there.
    pub fn along(&self, path: Path<'t>) -> Option<Arrival<'t>> {
        path.end.queue().map(|_| self.after(path))
    }

    /// Those of the messages that take `path`. If it ends at an exchange, `queue` stays as it was.
    pub fn after(&self, path: Path<'t>) -> Arrival<'t> {
        let queue = path.end.queue().unwrap_or(self.queue);
        let avoided = self
            .avoided
            .iter()
            .copied()
            .chain(path.avoided().map(|from| (from, self.key)))
            .collect();
        Arrival {
            queue,
            shape: path.shape,
            edges: path.edges,
            avoided,
            left: self.left.clone(),
            ..*self
        }
    }

    /// The same messages as they leave their queue.
    pub fn leaving(&self, settings: &Settings<'t>) -> Arrival<'t> {
        let mut next = self.clone();
        next.left.push((self.queue, settings.usual_action()));
        next.key = settings
            .dead_letter
            .and_then(|route| route.key)
            .or(self.key);
        next
    }

    /// The queues that they have left since they were last rejected.
    pub fn barred(&self) -> Vec<usize> {
        self.left
            .iter()
            .rev()
            .take_while(|(_, action)| *action != Action::Reject)
            .map(|(queue, _)| *queue)
            .collect()
    }

    /// The queue that a retry would be meant for: the last to reject them, or else the first that they were in.
    pub fn origin(&self) -> Option<usize> {
        self.left
            .iter()
            .rfind(|(_, action)| *action == Action::Reject)
            .or(self.left.first())
            .map(|(queue, _)| *queue)
    }
}

impl<'t> Model<'t> {
    /// Visits arrivals at the queues that are `wanted`, which must include all that dead-letter, each with an example.
    pub fn visit_arrivals(
        &self,
        search: &Search,
        wanted: impl Fn(usize) -> bool,
        mut visit: impl FnMut(&Arrival<'t>, Message),
    ) {
        let entries = self.publisher_exchanges();
        let is_entry: HashSet<_> = entries.iter().copied().collect();
        let (mut seen, mut fed) = (HashSet::new(), HashSet::new());
        let mut run = |first: Arrival<'t>, only: Option<usize>, fed: &mut HashSet<usize>| {
            let follow = |_, edge: &Edge| {
                edge.to
                    .queue()
                    .is_none_or(|q| wanted(q) && only.is_none_or(|only| only == q))
                    .then_some(false)
            };
            let mut shape = Shape::everything();
            if let (DEFAULT_EXCHANGE, Some(queue)) = (first.entry, only) {
                shape.key = super::pattern::literal(self.queues[queue].name);
            }
            let paths = self.marked_paths(search, Start::publish(first.entry), &shape, follow);
            let mut pending: VecDeque<_> = paths
                .into_iter()
                .filter_map(|path| first.along(path))
                .collect();
            while let Some(arrival) = pending
                .pop_front()
                .filter(|arrival| search.spend(1 + arrival.left.len()))
            {
                let Some(example) = self.examples(search, &arrival).next() else {
                    continue;
                };
                fed.insert(arrival.queue);
                visit(&arrival, example);
                for (route, settings) in self.dead_letters(arrival.queue) {
                    let Some(exchange) = self.exchange(route.exchange) else {
                        continue;
                    };
                    let next = arrival.leaving(settings);
                    let key = next
                        .key
                        .map_or_else(|| next.shape.key.clone(), super::pattern::literal);
                    let barred = next.barred();
                    let state = (
                        key,
                        next.shape.headers.clone(),
                        next.avoided.clone(),
                        next.origin(),
                        barred.clone(),
                    );
                    if !seen.insert((exchange, state)) {
                        continue;
                    }
                    // What returns to an entry could have been published there, but for the expiries behind it.
                    let is_new = |queue| {
                        let expires = || {
                            self.settings(queue)
                                .options()
                                .any(|s| s.usual_action() != Action::Reject)
                        };
                        let is_known =
                            is_entry.contains(&exchange) && (barred.is_empty() || !expires());
                        wanted(queue) && !is_known && !barred.contains(&queue)
                    };
                    let follow =
                        |_, edge: &Edge| edge.to.queue().is_none_or(is_new).then_some(false);
                    let paths = self.marked_paths(
                        search,
                        Start {
                            exchange,
                            key: next.key,
                            has_died: true,
                        },
                        &next.shape,
                        follow,
                    );
                    let affordable = paths
                        .into_iter()
                        .take_while(|_| search.spend(next.left.len() / 4));
                    pending.extend(affordable.filter_map(|path| next.along(path)));
                }
            }
        };
        for entry in entries {
            run(Arrival::published(entry), None, &mut fed);
        }
        let mut starved: Vec<_> = (0..self.queues.len())
            .filter(|&q| !self.dead_letters(q).is_empty())
            .collect();
        let waits = |queue: usize| {
            self.settings(queue)
                .options()
                .any(|settings| settings.ttl.is_some())
        };
        starved.sort_by_key(|&queue| waits(queue));
        for queue in starved {
            if fed.contains(&queue) {
                continue;
            }
            let mut sources: Vec<_> = self.queues[queue]
                .incoming
                .iter()
                .map(|&id| self.bindings[id].from)
                .collect();
            sources.retain(|&source| !self.exchanges[source].internal);
            sources.sort_unstable();
            sources.dedup();
            for source in sources {
                run(
                    Arrival {
                        is_unusual: waits(queue),
                        ..Arrival::published(source)
                    },
                    Some(queue),
                    &mut fed,
                );
            }
            if !fed.contains(&queue) {
                run(
                    Arrival {
                        is_unusual: !self.queues[queue].incoming.is_empty(),
                        ..Arrival::published(DEFAULT_EXCHANGE)
                    },
                    Some(queue),
                    &mut fed,
                );
            }
        }
    }

    /// The plainest messages that arrive in this way.
    pub fn examples<'a>(
        &'a self,
        search: &'a Search,
        arrival: &'a Arrival,
    ) -> impl Iterator<Item = Message> + 'a {
        let examples = search.examples(self.exchanges[arrival.entry].name, &arrival.shape);
        examples.filter(|message| {
            message.key.len() <= crate::rabbitmq::MAX_NAME
                && self.reaches_its_alternates(arrival, message)
        })
    }

    /// Whether no binding keeps `message` from the alternates on the way to `arrival`.
    pub fn reaches_its_alternates(&self, arrival: &Arrival, message: &Message) -> bool {
        let mut avoided = arrival.avoided.iter();
        avoided.all(|&(at, key)| {
            self.matching(at, &[key.unwrap_or(&message.key)], &message.headers)
                .is_empty()
        })
    }

    /// The steps that a contract would write for these departures. A queue that sheds at once needs none.
    pub fn contract_steps(&self, left: &[(usize, Action)]) -> Vec<(Action, &'t str)> {
        let rested = left
            .iter()
            .filter(|(queue, _)| self.settings(*queue).first().on_arrival().drops.is_none());
        rested
            .map(|&(queue, action)| (action, self.queues[queue].name))
            .collect()
    }
}
