//! Everything that arrives in queues when publishers use the exchanges that are meant for them.
//!
//! A definitions file does not say which those are. An exchange is taken to be one unless dead letters or an alternate
//! lead to it, and such an exchange is too if a queue that has consumers would otherwise get nothing.

use super::{
    DEFAULT, Model, Target,
    route::Edge,
    search::{Path, Search, Shape, Start},
    settings::Settings,
};
use crate::plan::{Action, Message};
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
    pub fn published(entry: usize, is_unusual: bool) -> Arrival<'t> {
        let (shape, left, edges, avoided) = (Shape::everything(), Vec::new(), Vec::new(), BTreeSet::new());
        Arrival { queue: 0, entry, shape, key: None, left, edges, is_unusual, avoided }
    }

    /// Where `path` leads to a queue, the arrival there.
    pub fn along(&self, path: Path<'t>) -> Option<Arrival<'t>> {
        path.end.queue().map(|_| self.after(path))
    }

    /// Those of the messages that take `path`. If it ends at an exchange, `queue` stays as it was.
    pub fn after(&self, path: Path<'t>) -> Arrival<'t> {
        let queue = path.end.queue().unwrap_or(self.queue);
        let avoided = self.avoided.iter().copied().chain(path.avoided().map(|from| (from, self.key))).collect();
        Arrival { queue, shape: path.shape, edges: path.edges, avoided, left: self.left.clone(), ..*self }
    }

    /// The same messages as they leave their queue.
    pub fn leaving(&self, settings: &Settings<'t>) -> Arrival<'t> {
        let mut next = self.clone();
        next.left.push((self.queue, usual_action(settings)));
        next.key = settings.dead_letter.and_then(|route| route.key).or(self.key);
        next
    }

    /// The queues that they have left since they were last rejected.
    pub fn barred(&self) -> Vec<usize> {
        self.left.iter().rev().take_while(|(_, action)| *action != Action::Reject).map(|(queue, _)| *queue).collect()
    }

    /// The queue that a retry would be meant for: the last to reject them, or else the first that they were in.
    pub fn origin(&self) -> Option<usize> {
        self.left.iter().rfind(|(_, action)| *action == Action::Reject).or(self.left.first()).map(|(queue, _)| *queue)
    }
}

/// The way out of a queue that its settings suggest.
pub fn usual_action(settings: &Settings) -> Action {
    match settings.welcome().sheds {
        Some((action, _)) => action,
        None if settings.ttl.is_some() => Action::Expire,
        None => Action::Reject,
    }
}

impl<'t> Model<'t> {
    /// The queues that alternate exchanges and dead-letter routes feed and publishers do not, sorted.
    /// A queue in which messages wait to expire and move on is not one.
    pub fn catch_queues(&self) -> Vec<&'t str> {
        let direct = self.reach(self.entries().into_iter().map(Target::Exchange), |target| self.bound_to(target));
        let caught = self.reach(self.catchers(), |target| self.bound_to(target));
        let rests = |queue: &usize| self.dead_letters(*queue).iter().all(|(_, settings)| settings.ttl.is_none());
        let queues = caught.difference(&direct).filter_map(|target| target.queue()).filter(rests);
        let mut names: Vec<_> = queues.map(|queue| self.queues[queue].name).collect();
        names.sort_unstable();
        names
    }

    /// The exchanges that publishers are taken to use, those that no binding leads to first.
    pub(super) fn entries(&self) -> Vec<usize> {
        let serving = self.reach(self.catchers(), |target| self.bound_to(target));
        let is_used = |&id: &usize| {
            let node = &self.exchanges[id];
            id != DEFAULT && !node.internal && (node.declared.is_some() || !node.outgoing.is_empty())
        };
        let (behind, mut entries): (Vec<_>, Vec<_>) =
            (0..self.exchanges.len()).filter(is_used).partition(|&id| serving.contains(&Target::Exchange(id)));
        let mut reached = HashSet::new();
        let onward = |target| match target {
            Target::Exchange(exchange) => self.successors(exchange).collect(),
            Target::Queue(queue) => self.dead_letter_targets(queue),
        };
        extend(&mut reached, entries.iter().copied().map(Target::Exchange), onward);
        let is_worked = |queue| self.dead_letters(queue).iter().any(|(_, settings)| settings.ttl.is_none());
        for exchange in behind {
            let mut queues = self.successors(exchange).filter(|target| !reached.contains(target));
            if queues.any(|target| target.queue().is_some_and(is_worked)) {
                extend(&mut reached, [Target::Exchange(exchange)], onward);
                entries.push(exchange);
            }
        }
        entries.sort_by_key(|&id| (!self.exchanges[id].incoming.is_empty(), id));
        entries
    }

    /// Where alternates and dead-letter routes lead.
    pub(super) fn catchers(&self) -> Vec<Target> {
        let alternates = (0..self.exchanges.len()).flat_map(|id| self.alternates(id).options().flatten());
        let alternates = alternates.filter_map(|alternate| self.exchange(alternate.exchange)).map(Target::Exchange);
        alternates.chain((0..self.queues.len()).flat_map(|queue| self.dead_letter_targets(queue))).collect()
    }

    fn dead_letter_targets(&self, queue: usize) -> Vec<Target> {
        let targets = self.dead_letters(queue).into_iter().filter_map(|(route, _)| match route.exchange {
            "" => self.queue(route.key?).map(Target::Queue),
            name => self.exchange(name).map(Target::Exchange),
        });
        targets.collect()
    }

    fn bound_to(&self, target: Target) -> Vec<Target> {
        let Target::Exchange(exchange) = target else { return Vec::new() };
        self.exchanges[exchange].outgoing.iter().map(|&binding| self.bindings[binding].to).collect()
    }

    fn reach(&self, from: impl IntoIterator<Item = Target>, onward: impl Fn(Target) -> Vec<Target>) -> HashSet<Target> {
        let mut reached = HashSet::new();
        extend(&mut reached, from, onward);
        reached
    }

    /// Visits arrivals at the queues that are `wanted`, which must include all that dead-letter, each with an example.
    pub(super) fn traffic(
        &self,
        search: &Search,
        wanted: impl Fn(usize) -> bool,
        mut visit: impl FnMut(&Arrival<'t>, Message),
    ) {
        let entries = self.entries();
        let is_entry: HashSet<_> = entries.iter().copied().collect();
        let (mut seen, mut fed) = (HashSet::new(), HashSet::new());
        let mut run = |first: Arrival<'t>, only: Option<usize>, fed: &mut HashSet<usize>| {
            let follow = |_, edge: &Edge| {
                edge.to.queue().is_none_or(|q| wanted(q) && only.is_none_or(|only| only == q)).then_some(false)
            };
            let mut shape = Shape::everything();
            if let (DEFAULT, Some(queue)) = (first.entry, only) {
                shape.key = super::pattern::literal(self.queues[queue].name);
            }
            let paths = self.paths(search, Start::publish(first.entry), &shape, follow);
            let mut pending: VecDeque<_> = paths.into_iter().filter_map(|path| first.along(path)).collect();
            while let Some(arrival) = pending.pop_front().filter(|arrival| search.spend(1 + arrival.left.len())) {
                let Some(example) = self.examples(search, &arrival).next() else { continue };
                fed.insert(arrival.queue);
                visit(&arrival, example);
                for (route, settings) in self.dead_letters(arrival.queue) {
                    let Some(exchange) = self.exchange(route.exchange) else { continue };
                    let next = arrival.leaving(settings);
                    let key = next.key.map_or_else(|| next.shape.key.clone(), super::pattern::literal);
                    let barred = next.barred();
                    let state = (key, next.shape.headers.clone(), next.avoided.clone(), next.origin(), barred.clone());
                    if !seen.insert((exchange, state)) {
                        continue;
                    }
                    // What returns to an entry could have been published there, but for the expiries behind it.
                    let is_new = |queue| {
                        let expires = || self.settings(queue).options().any(|s| usual_action(s) != Action::Reject);
                        let is_known = is_entry.contains(&exchange) && (barred.is_empty() || !expires());
                        wanted(queue) && !is_known && !barred.contains(&queue)
                    };
                    let follow = |_, edge: &Edge| edge.to.queue().is_none_or(is_new).then_some(false);
                    let paths =
                        self.paths(search, Start { exchange, key: next.key, has_died: true }, &next.shape, follow);
                    let affordable = paths.into_iter().take_while(|_| search.spend(next.left.len() / 4));
                    pending.extend(affordable.filter_map(|path| next.along(path)));
                }
            }
        };
        for entry in entries {
            run(Arrival::published(entry, false), None, &mut fed);
        }
        let mut starved: Vec<_> = (0..self.queues.len()).filter(|&q| !self.dead_letters(q).is_empty()).collect();
        let waits = |queue: usize| self.settings(queue).options().any(|settings| settings.ttl.is_some());
        starved.sort_by_key(|&queue| waits(queue));
        for queue in starved {
            if fed.contains(&queue) {
                continue;
            }
            let mut sources: Vec<_> = self.queues[queue].incoming.iter().map(|&id| self.bindings[id].from).collect();
            sources.retain(|&source| !self.exchanges[source].internal);
            sources.sort_unstable();
            sources.dedup();
            for source in sources {
                run(Arrival::published(source, waits(queue)), Some(queue), &mut fed);
            }
            if !fed.contains(&queue) {
                run(Arrival::published(DEFAULT, !self.queues[queue].incoming.is_empty()), Some(queue), &mut fed);
            }
        }
    }

    /// The plainest messages that arrive in this way.
    pub(super) fn examples<'a>(
        &'a self,
        search: &'a Search,
        arrival: &'a Arrival,
    ) -> impl Iterator<Item = Message> + 'a {
        let examples = search.examples(self.exchanges[arrival.entry].name, &arrival.shape);
        examples.filter(|message| message.key.len() <= crate::plan::MAX_NAME && self.escapes(arrival, message))
    }

    /// Whether no binding keeps `message` from the alternates on the way to `arrival`.
    pub(super) fn escapes(&self, arrival: &Arrival, message: &Message) -> bool {
        let mut avoided = arrival.avoided.iter();
        avoided.all(|&(at, key)| self.matching(at, &[key.unwrap_or(&message.key)], &message.headers).is_empty())
    }

    /// The steps that a contract would write for these departures. A queue that sheds at once needs none.
    pub(super) fn steps(&self, left: &[(usize, Action)]) -> Vec<(Action, &'t str)> {
        let rested = left.iter().filter(|(queue, _)| self.settings(*queue).first().welcome().sheds.is_none());
        rested.map(|&(queue, action)| (action, self.queues[queue].name)).collect()
    }
}

/// Adds `from`, and all that follows from it.
pub fn extend<T: Copy + Eq + std::hash::Hash>(
    reached: &mut HashSet<T>,
    from: impl IntoIterator<Item = T>,
    onward: impl Fn(T) -> Vec<T>,
) {
    let mut pending: Vec<_> = from.into_iter().collect();
    while let Some(next) = pending.pop() {
        if reached.insert(next) {
            pending.extend(onward(next));
        }
    }
}
