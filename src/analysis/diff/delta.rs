//! What differs in structure, and what leads there.

use super::{NEW, OLD, cause::Cause};
use crate::{
    contract::Message,
    model::{
        DEFAULT_EXCHANGE, ExchangeKind, Model, Target,
        graph::add_reachable,
        route::{Edge, Via},
        traffic::Arrival,
    },
    rabbitmq::Action,
};
use std::collections::{HashMap, HashSet};

/// An overflow or a delivery limit sends a message the same way as these do.
pub const ACTIONS: [Action; 2] = [Action::Expire, Action::Reject];

pub struct Delta<'m, 't> {
    pub models: [&'m Model<'t>; 2],
    /// For each side, its bindings that the other lacks.
    pub bindings: [Vec<bool>; 2],
    /// Exchanges of which some binding differs.
    rebound: HashSet<&'t str>,
    /// Exchanges whose alternate differs.
    realternated: HashSet<&'t str>,
    /// Queues that one side lacks, or that treat a message differently.
    requeued: HashSet<&'t str>,
    /// Exchanges that can be published to on one side only.
    pub one_sided: HashSet<&'t str>,
    /// Exchanges that publishers use on both sides. What is dead-lettered there could be published there.
    pub fronts: HashSet<&'t str>,
    /// For each side, what a message can pass on its way to a difference.
    hot: [HashSet<Target>; 2],
}

impl<'m, 't> Delta<'m, 't> {
    pub fn new(models: [&'m Model<'t>; 2]) -> Delta<'m, 't> {
        let bindings = models.map(|model| vec![false; model.bindings.len()]);
        let (rebound, realternated, requeued, one_sided, fronts, hot) = Default::default();
        let mut delta = Delta {
            models,
            bindings,
            rebound,
            realternated,
            requeued,
            one_sided,
            fronts,
            hot,
        };
        for name in delta.exchange_names() {
            delta.compare_exchange(name);
        }
        for name in models
            .iter()
            .flat_map(|model| &model.queues)
            .map(|queue| queue.name)
        {
            let [old, new] = models.map(|model| {
                let queue = model.queue(name)?;
                Some((
                    model.on_arrival(queue).ok(),
                    ACTIONS.map(|action| model.old_departure(queue, action).ok()),
                ))
            });
            if old != new {
                delta.requeued.insert(name);
            }
        }
        if !delta.is_empty() {
            delta.find_fronts();
            delta.hot = [OLD, NEW].map(|side| delta.find_hot(side));
        }
        delta
    }

    pub fn is_empty(&self) -> bool {
        [
            &self.rebound,
            &self.realternated,
            &self.requeued,
            &self.one_sided,
        ]
        .iter()
        .all(|names| names.is_empty())
    }

    /// Of both sides, each once.
    pub fn exchange_names(&self) -> Vec<&'t str> {
        let [old, new] = self.models;
        let added = new
            .exchanges
            .iter()
            .filter(|exchange| old.exchange(exchange.name).is_none());
        old.exchanges
            .iter()
            .chain(added)
            .map(|exchange| exchange.name)
            .collect()
    }

    fn compare_exchange(&mut self, name: &'t str) {
        let models = self.models;
        let identity = |side: usize, binding: usize| {
            let (model, link) = (models[side], &models[side].bindings[binding]);
            let kind = model.exchanges[link.from].kind;
            let key = (!matches!(kind, ExchangeKind::Fanout | ExchangeKind::Headers))
                .then_some(&link.declared.routing_key);
            let arguments = (kind == ExchangeKind::Headers).then_some(&link.declared.arguments);
            (
                kind as u8,
                key,
                arguments,
                link.declared.destination_type,
                &link.declared.destination,
            )
        };
        let lists = models.map(|model| {
            model
                .exchange(name)
                .map_or(&[][..], |id| &model.exchanges[id].outgoing)
        });
        // Most edits leave both ends of the list alone. To count a binding as changed when it is not costs only time.
        let is_same = |(old, new): &(&usize, &usize)| identity(OLD, **old) == identity(NEW, **new);
        let head = lists[OLD]
            .iter()
            .zip(lists[NEW])
            .take_while(is_same)
            .count();
        let lists = lists.map(|list| &list[head..]);
        let tail = lists[OLD]
            .iter()
            .rev()
            .zip(lists[NEW].iter().rev())
            .take_while(is_same)
            .count();
        let lists = lists.map(|list| &list[..list.len() - tail]);
        for side in [OLD, NEW] {
            let others: HashSet<_> = lists[1 - side]
                .iter()
                .map(|&binding| identity(1 - side, binding))
                .collect();
            for &binding in lists[side]
                .iter()
                .filter(|&&binding| !others.contains(&identity(side, binding)))
            {
                self.bindings[side][binding] = true;
                self.rebound.insert(name);
            }
        }
        let [old, new] = models.map(|model| {
            let alternate = model.alternate(model.exchange(name)?).ok()??;
            model
                .exchange(alternate.exchange)
                .map(|_| alternate.exchange)
        });
        if old != new {
            self.realternated.insert(name);
        }
        if models[OLD].publishable_exchange(name).is_some()
            != models[NEW].publishable_exchange(name).is_some()
        {
            self.one_sided.insert(name);
        }
    }

    /// Where queues shed at once, a dead letter's past decides which it can enter, so a publish cannot stand in for it.
    fn find_fronts(&mut self) {
        let sheds = |model: &Model, queue| {
            model
                .on_arrival(queue)
                .is_ok_and(|on_arrival| on_arrival.old_sheds().is_some())
        };
        if !self
            .models
            .iter()
            .any(|model| (0..model.queues.len()).any(|queue| sheds(model, queue)))
        {
            let names = self.models[OLD]
                .publisher_exchanges()
                .into_iter()
                .map(|id| self.models[OLD].exchanges[id].name);
            self.fronts = names
                .filter(|name| !self.one_sided.contains(name))
                .collect();
        }
    }

    fn find_hot(&self, side: usize) -> HashSet<Target> {
        let model = self.models[side];
        let mut feeders = HashMap::<Target, Vec<Target>>::new();
        for from in 0..model.exchanges.len() {
            let alternates = model.alternates(from).options().flatten();
            for to in alternates.filter_map(|alternate| model.exchange(alternate.exchange)) {
                feeders
                    .entry(Target::Exchange(to))
                    .or_default()
                    .push(Target::Exchange(from));
            }
        }
        let exchanges = self.rebound.iter().chain(&self.realternated);
        let mut seeds: Vec<_> = exchanges
            .filter_map(|name| model.exchange(name))
            .map(Target::Exchange)
            .collect();
        seeds.extend(
            self.requeued
                .iter()
                .filter_map(|name| model.queue(name))
                .map(Target::Queue),
        );
        seeds.extend((!self.requeued.is_empty()).then_some(Target::Exchange(DEFAULT_EXCHANGE)));
        for queue in 0..model.queues.len() {
            for (route, _) in model.dead_letters(queue) {
                let by_name = route
                    .key
                    .filter(|_| route.exchange.is_empty())
                    .and_then(|key| model.queue(key));
                match by_name
                    .map(Target::Queue)
                    .or(model.exchange(route.exchange).map(Target::Exchange))
                {
                    Some(_) if self.fronts.contains(route.exchange) => {}
                    Some(to) => feeders.entry(to).or_default().push(Target::Queue(queue)),
                    None if self.models[1 - side].exchange(route.exchange).is_some() => {
                        seeds.push(Target::Queue(queue))
                    }
                    None => {}
                }
            }
        }
        let mut hot = HashSet::new();
        add_reachable(&mut hot, seeds, |target| {
            let (incoming, by_name) = match target {
                Target::Exchange(exchange) => (&model.exchanges[exchange].incoming, None),
                Target::Queue(queue) => (&model.queues[queue].incoming, Some(DEFAULT_EXCHANGE)),
            };
            let sources = incoming
                .iter()
                .map(|&binding| model.bindings[binding].from)
                .chain(by_name);
            sources
                .map(Target::Exchange)
                .chain(feeders.get(&target).into_iter().flatten().copied())
                .collect()
        });
        hot
    }

    /// Whether no binding keeps `message` from the alternates on either side's trail.
    pub fn escapes(&self, trails: [&Arrival; 2], message: &Message) -> bool {
        self.models
            .iter()
            .zip(trails)
            .all(|(model, trail)| model.reaches_its_alternates(trail, message))
    }

    pub fn is_hot(&self, side: usize, target: Target) -> bool {
        self.hot[side].contains(&target)
    }

    /// The difference that `edge` of this side is, if it is one.
    pub fn cause(&self, side: usize, edge: &Edge) -> Option<Cause<'t>> {
        let model = self.models[side];
        let from = model.exchanges[edge.from].name;
        match edge.via {
            Via::Binding(binding) if self.bindings[side][binding] => {
                Some(Cause::Binding(side, binding))
            }
            Via::Alternate if self.realternated.contains(from) => Some(Cause::Alternate(from)),
            _ => {
                let name = model.queues[edge.to.queue()?].name;
                let on_arrival =
                    |model: &'m Model<'t>| Some(model.on_arrival(model.queue(name)?).ok());
                let differs = self.requeued.contains(name)
                    && on_arrival(model) != on_arrival(self.models[1 - side]);
                differs.then_some(Cause::Queue(name))
            }
        }
    }

    /// Whether a message might take `edge` on this side and not on the other, or be received differently.
    pub fn is_suspect(&self, side: usize, edge: &Edge) -> bool {
        let may_be_bound = edge.via == Via::Alternate
            && self
                .rebound
                .contains(self.models[side].exchanges[edge.from].name);
        may_be_bound || self.cause(side, edge).is_some()
    }
}
