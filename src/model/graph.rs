//! The shape of the graph, whatever the message: what leads where, and which exchanges publishers use.
//!
//! A definitions file does not say which exchanges publishers use. An exchange is taken to be one
//! unless dead letters or an alternate lead to it. Such an exchange is taken to be one too if a
//! queue that has consumers would otherwise get nothing. Publishers enter a delay ladder at its first
//! level, and it says nothing about the exchanges behind it.

use super::{DEFAULT_EXCHANGE, ExchangeId, ExchangeKind, Model, QueueId, Target};
use std::{
    collections::{HashMap, HashSet},
    hash::Hash,
};

/// Adds `from` to `reached`, with all that `next` leads to from there.
pub fn add_reachable<T: Copy + Eq + Hash>(
    reached: &mut HashSet<T>,
    from: impl IntoIterator<Item = T>,
    next: impl Fn(T) -> Vec<T>,
) {
    let mut pending: Vec<_> = from.into_iter().collect();
    while let Some(node) = pending.pop() {
        if reached.insert(node) {
            pending.extend(next(node));
        }
    }
}

impl<'t> Model<'t> {
    /// The exchanges and queues that `exchange` can pass a message to, by a binding or as its alternate.
    pub fn successors(&self, exchange: ExchangeId) -> impl Iterator<Item = Target> {
        self.binding_targets(exchange)
            .chain(self.alternate_targets(exchange))
    }

    /// The exchanges that exist and are the alternate of `exchange` under some policy that ties.
    pub fn alternate_targets(&self, exchange: ExchangeId) -> impl Iterator<Item = Target> {
        let alternates = self.alternates(exchange).options().flatten();
        alternates
            .filter_map(|alternate| self.exchange(alternate.exchange))
            .map(Target::Exchange)
    }

    /// Where alternate exchanges and dead-letter routes lead.
    pub fn fallback_targets(&self) -> Vec<Target> {
        let alternates =
            (0..self.exchanges.len()).flat_map(|exchange| self.alternate_targets(exchange));
        let dead_letters = (0..self.queues.len()).flat_map(|queue| self.dead_letter_targets(queue));
        alternates.chain(dead_letters).collect()
    }

    /// The exchanges that publishers are taken to use. Those that no binding leads to come first.
    pub fn publisher_exchanges(&self) -> Vec<ExchangeId> {
        let ladders = self.ladders();
        let inside_ladders: HashSet<_> = ladders
            .iter()
            .flat_map(|ladder| ladder.exchanges().skip(1))
            .map(Target::Exchange)
            .collect();
        let mut fallbacks = self.fallback_targets();
        fallbacks.retain(|target| !inside_ladders.contains(target));
        let behind_fallbacks = self.reachable_by_bindings(fallbacks);
        let (doubtful, mut chosen): (Vec<_>, Vec<_>) = (0..self.exchanges.len())
            .filter(|&id| {
                id != DEFAULT_EXCHANGE
                    && !self.exchanges[id].internal
                    && self.exchanges[id].is_in_use()
                    && !inside_ladders.contains(&Target::Exchange(id))
            })
            .partition(|&id| behind_fallbacks.contains(&Target::Exchange(id)));
        let next = |target| match target {
            Target::Exchange(exchange) => self.successors(exchange).collect(),
            Target::Queue(queue) => self.dead_letter_targets(queue),
        };
        let mut reached = HashSet::new();
        add_reachable(
            &mut reached,
            chosen.iter().copied().map(Target::Exchange),
            next,
        );
        for exchange in doubtful {
            let feeds_an_unreached_consumer = self
                .successors(exchange)
                .filter(|target| !reached.contains(target))
                .filter_map(Target::queue)
                .any(|queue| self.dead_letters_only_for_consumers(queue));
            if feeds_an_unreached_consumer {
                add_reachable(&mut reached, [Target::Exchange(exchange)], next);
                chosen.push(exchange);
            }
        }
        chosen.sort_by_key(|&id| (!self.exchanges[id].incoming.is_empty(), id));
        chosen
    }

    /// `exchanges` without those for which an earlier one stands. One stands for another if they pass
    /// every message to each other, both directly and through a third. A publish to either then reaches
    /// the same queues, even if any one binding is removed.
    pub fn without_equivalents(&self, mut exchanges: Vec<ExchangeId>) -> Vec<ExchangeId> {
        let partners = self.partners();
        let mut kept = HashSet::new();
        exchanges.retain(|&exchange| {
            let Some(own) = partners.get(&exchange) else {
                return true;
            };
            let stands_for_it = |other: &ExchangeId| {
                kept.contains(other) && partners.get(other).is_some_and(|its| !its.is_disjoint(own))
            };
            if own.iter().any(stands_for_it) {
                return false;
            }
            kept.insert(exchange);
            true
        });
        exchanges
    }

    /// For an exchange, the others that get every message from it and pass every message to it.
    fn partners(&self) -> HashMap<ExchangeId, HashSet<ExchangeId>> {
        let mut passes_all = HashSet::new();
        for binding in &self.bindings {
            let takes_all = match self.exchanges[binding.from].kind {
                ExchangeKind::Fanout => true,
                ExchangeKind::Topic => binding.declared.routing_key == "#",
                _ => false,
            };
            if let Target::Exchange(to) = binding.to
                && takes_all
                && to != binding.from
            {
                passes_all.insert((binding.from, to));
            }
        }
        let mut partners = HashMap::<_, HashSet<_>>::new();
        for &(from, to) in &passes_all {
            if passes_all.contains(&(to, from)) {
                partners.entry(from).or_default().insert(to);
            }
        }
        partners
    }

    /// The queues that alternate exchanges and dead-letter routes feed and publishers do not, sorted.
    /// A queue in which messages wait to expire and move on is not one.
    pub fn catch_queues(&self) -> Vec<&'t str> {
        let published = self
            .reachable_by_bindings(self.publisher_exchanges().into_iter().map(Target::Exchange));
        let caught = self.reachable_by_bindings(self.fallback_targets());
        let mut names: Vec<_> = caught
            .difference(&published)
            .filter_map(|target| target.queue())
            .filter(|&queue| {
                self.dead_letters(queue)
                    .iter()
                    .all(|(_, settings)| settings.ttl.is_none())
            })
            .map(|queue| self.queues[queue].name)
            .collect();
        names.sort_unstable();
        names
    }

    /// A dead-letter route without a TTL is there for rejects, so the queue must have consumers.
    fn dead_letters_only_for_consumers(&self, queue: QueueId) -> bool {
        self.dead_letters(queue)
            .iter()
            .any(|(_, settings)| settings.ttl.is_none())
    }

    /// The dead-letter exchanges of `queue`. For the default exchange, the queue that the key names.
    fn dead_letter_targets(&self, queue: QueueId) -> Vec<Target> {
        self.dead_letters(queue)
            .into_iter()
            .filter_map(|(route, _)| match route.exchange {
                "" => self.queue(route.key?).map(Target::Queue),
                name => self.exchange(name).map(Target::Exchange),
            })
            .collect()
    }

    fn binding_targets(&self, exchange: ExchangeId) -> impl Iterator<Item = Target> {
        self.exchanges[exchange]
            .outgoing
            .iter()
            .map(|&binding| self.bindings[binding].to)
    }

    fn reachable_by_bindings(&self, from: impl IntoIterator<Item = Target>) -> HashSet<Target> {
        let mut reached = HashSet::new();
        add_reachable(&mut reached, from, |target| match target {
            Target::Exchange(exchange) => self.binding_targets(exchange).collect(),
            Target::Queue(_) => Vec::new(),
        });
        reached
    }
}
