//! Looks for a message that takes a way on one side, and fares differently on the other.

use super::{
    Example, NEW, OLD,
    cause::Cause,
    delta::Delta,
    group::Groups,
    walk::{Fork, Taken, Way},
};
use crate::{
    contract::Message,
    model::{
        Target,
        graph::add_reachable,
        journey::{Hop, Journey},
        route::{Edge, Via},
        search::{Search, Shape, Start},
    },
    rabbitmq::{Action, Fate, MAX_NAME},
    text::shown,
};
use std::collections::{BTreeSet, HashSet, VecDeque};

/// Of the bindings that overlap a loss, this many are tried for further examples, and this many are kept.
const VARIANTS_TRIED: usize = 200;
const VARIANTS_KEPT: usize = 2;

pub struct Prober<'d, 'm, 't> {
    delta: &'d Delta<'m, 't>,
    search: &'d Search,
    /// Further examples have a budget of their own, so that they cannot make the search incomplete.
    spare: Search,
    /// Publishes that end alike and use no alternate. A wide fanout would try the same one for each of its queues.
    alike: HashSet<String>,
    pub groups: Groups<'t>,
    pub left_out: BTreeSet<String>,
}

/// One message on both sides.
struct Trial<'a> {
    journeys: [Journey<'a>; 2],
    example: Example,
}

impl<'d, 'm, 't> Prober<'d, 'm, 't> {
    pub fn new(delta: &'d Delta<'m, 't>, search: &'d Search) -> Self {
        Prober {
            delta,
            search,
            spare: search.clone(),
            alike: HashSet::new(),
            groups: Groups::default(),
            left_out: BTreeSet::new(),
        }
    }

    /// If any message takes `way` to its queue on `side` and does not get there on the other side, this finds one.
    pub fn probe(&mut self, fork: &Fork<'t>, side: usize, way: &Way<'t>) {
        let goal = way
            .rest
            .map(|queue| self.delta.models[side].queues[queue].name);
        if self.groups.is_settled(&way.causes, side, goal) {
            return;
        }
        let (delta, search) = (self.delta, self.search);
        let mut trails = fork.trails.each_ref();
        trails[side] = &way.trail;
        let (mut pending, mut seen) = (VecDeque::from([way.trail.shape.clone()]), HashSet::new());
        while let Some(shape) = pending.pop_front().filter(|_| !self.search.is_spent()) {
            for message in search
                .examples(fork.entry, &shape)
                .filter(|message| delta.escapes(trails, message))
            {
                if message.key.len() > MAX_NAME {
                    self.left_out.insert(format!(
                        "keys near the limit of {MAX_NAME} bytes on exchange {}",
                        shown(fork.entry)
                    ));
                    continue;
                }
                let publish = fork.steps.is_empty().then(|| format!("{message:?}"));
                if publish
                    .as_ref()
                    .is_some_and(|publish| self.alike.contains(publish))
                {
                    continue;
                }
                let Some(trial) = self.try_message(search, fork, &message) else {
                    self.give_up(&message);
                    continue;
                };
                let mut hops = trial.journeys.iter().flat_map(|journey| &journey.hops);
                let is_plain = hops.all(|hop| alternates_needed(hop, None).is_empty());
                self.alike
                    .extend(publish.filter(|_| is_plain && !trial.example.differs()));
                let shows_it = match goal {
                    Some(queue) => trial.example.only(side).contains(&queue),
                    None if way
                        .trail
                        .edges
                        .last()
                        .is_some_and(|edge| edge.to.queue().is_some()) =>
                    {
                        trial.example.outcome_differs()
                            || trial.example.differs() && !fork.causes.is_empty()
                    }
                    None => trial.example.differs(),
                };
                if shows_it {
                    let is_first = !self.groups.knows(&way.causes);
                    let is_loss = trial.example.is_loss();
                    self.record(&way.causes, trial, false);
                    if let (true, Some(queue)) = (is_loss && is_first && side == OLD, goal) {
                        self.variants(fork, way, &shape, queue);
                    }
                    return;
                }
                // The message gets there on both sides. More words or headers can only stop that at an alternate.
                let narrower = self.blocked(fork, 1 - side, way, &shape, &trial);
                pending.extend(
                    narrower
                        .into_iter()
                        .filter(|shape| seen.insert(shape.clone())),
                );
                let is_missed = goal.is_some_and(|queue| {
                    !trial.example.queues(side).iter().any(|name| name == queue)
                });
                if is_missed {
                    self.give_up(&message);
                }
            }
        }
    }

    /// A message that cannot be made to take its way proves nothing about that way.
    fn give_up(&mut self, message: &Message) {
        if !message.headers.contains_key("CC")
            && !message.headers.contains_key("BCC")
            && !self.search.is_spent()
        {
            self.left_out.insert(format!(
                "some messages on exchange {} could not be followed",
                shown(&message.exchange)
            ));
        }
    }

    /// The parts of `shape` that match a binding where the `other` side used an alternate to get to the way's queue.
    fn blocked(
        &self,
        fork: &Fork<'t>,
        other: usize,
        way: &Way<'t>,
        shape: &Shape<'t>,
        trial: &Trial,
    ) -> Vec<Shape<'t>> {
        let (model, own) = (self.delta.models[other], self.delta.models[1 - other]);
        let Some(hop) = trial.journeys[other].hops.last() else {
            return Vec::new();
        };
        let goal = way
            .rest
            .and_then(|queue| model.queue(own.queues[queue].name));
        let key = fork.trails[other].key;
        let mut shapes = Vec::new();
        for exchange in alternates_needed(hop, goal) {
            let start = Start {
                exchange,
                key: key.filter(|_| hop.legs.len() == 1),
                has_died: !fork.steps.is_empty(),
            };
            // Where this side must miss the same bindings with the same key, only the others are worth trying.
            let twin = own.exchange(model.exchanges[exchange].name);
            let is_avoided = hop.legs.len() == 1
                && twin.is_some_and(|twin| way.trail.avoided.contains(&(twin, key)));
            for binding in model.candidates(self.search, exchange, start, shape) {
                if exchange != crate::model::DEFAULT_EXCHANGE
                    && (!is_avoided || self.delta.bindings[other][binding])
                {
                    shapes.extend(model.narrow(self.search, shape, &model.edge(binding), start));
                }
            }
        }
        self.search.spend(shapes.len());
        shapes
    }

    /// A lost message that also matches another binding is not returned, which is how a loss comes to be silent.
    fn variants(&mut self, fork: &Fork<'t>, way: &Way<'t>, shape: &Shape<'t>, queue: &str) {
        let ways = fork.ways(self.delta, &self.spare, NEW, shape, |_, _| true);
        let mut kept = 0;
        let mut shapes = HashSet::new();
        let others = ways
            .iter()
            .filter(|other| other.rest.is_some() && shapes.insert(&other.trail.shape));
        for other in others.take(VARIANTS_TRIED) {
            let Some(message) = self.spare.examples(fork.entry, &other.trail.shape).next() else {
                return;
            };
            let trial = self
                .try_message(&self.spare, fork, &message)
                .filter(|_| message.key.len() <= MAX_NAME);
            // An example that also shows a second change would blur this one.
            let is_apt = |trial: &Trial| {
                other.causes == fork.causes && trial.example.only(OLD).contains(&queue)
            };
            if let Some(trial) = trial.filter(is_apt) {
                kept += usize::from(self.record(&way.causes, trial, true));
            }
            if kept == VARIANTS_KEPT {
                return;
            }
        }
    }

    fn record(&mut self, causes: &[Cause<'t>], trial: Trial, is_variant: bool) -> bool {
        let taken = [OLD, NEW].into_iter().flat_map(|side| {
            let legs = trial.journeys[side]
                .hops
                .last()
                .into_iter()
                .flat_map(|hop| &hop.legs);
            legs.flat_map(|leg| &leg.route.edges)
                .map(move |edge| (side, edge))
        });
        let taken: Vec<_> = taken
            .filter_map(|(side, edge)| self.delta.cause(side, edge))
            .collect();
        self.groups
            .add(self.delta, causes, taken, trial.example, is_variant)
    }

    /// `None` if either side is unpredictable, or has no copy for some step.
    fn try_message<'a>(
        &self,
        search: &Search,
        fork: &Fork<'t>,
        message: &'a Message,
    ) -> Option<Trial<'a>>
    where
        't: 'a,
    {
        let steps = self.steps(search, fork, message)?;
        let journeys = self
            .delta
            .models
            .map(|model| model.travel(message, steps.iter().copied(), None));
        let hops = || journeys.iter().flat_map(|journey| &journey.hops);
        search.spend(4 + hops().map(Hop::work).sum::<usize>() / 2);
        if hops().any(|hop| hop.uncertainty_when_alone().is_some() || hop.fate == Fate::NoCopy) {
            return None;
        }
        let cases = [OLD, NEW]
            .map(|side| self.delta.models[side].case_for(message, &steps, &journeys[side]));
        let fates = journeys
            .each_ref()
            .map(|journey| journey.hops.last().map_or(Fate::Moved, |hop| hop.fate));
        Some(Trial {
            journeys,
            example: Example { cases, fates },
        })
    }

    /// A step takes a queue's oldest copy, so it is repeated until it has taken the one that the last hop brought.
    fn steps(
        &self,
        search: &Search,
        fork: &Fork<'t>,
        message: &Message,
    ) -> Option<Vec<(Action, &'t str)>> {
        let (model, mut steps) = (self.delta.models[OLD], Vec::new());
        for &Taken {
            action,
            queue: name,
            key,
            ref barred,
        } in &fork.steps
        {
            let journey = model.travel(message, steps.iter().copied(), None);
            let queue = model.queue(name)?;
            let (last, earlier) = journey.hops.split_last()?;
            let before = earlier
                .iter()
                .flat_map(|hop| &hop.copies)
                .filter(|(holder, _)| *holder == queue)
                .count();
            let mut fresh = last.copies.iter().filter(|(holder, _)| *holder == queue);
            let position = fresh.position(|(_, envelope)| {
                envelope.keys[0] == key.unwrap_or(&message.key)
                    && envelope.barred.iter().rev().eq(barred)
            })?;
            let gone = steps.iter().filter(|(_, left)| *left == name).count();
            steps.extend(std::iter::repeat_n(
                (action, name),
                (before + position + 1).saturating_sub(gone),
            ));
            if !search.spend(steps.len() * steps.len() / 4) {
                return None;
            }
        }
        Some(steps)
    }
}

/// The exchanges whose alternates the hop used to get to `goal`. None if it also got there without any.
fn alternates_needed(hop: &Hop, goal: Option<usize>) -> Vec<usize> {
    let edges = || hop.legs.iter().flat_map(|leg| &leg.route.edges);
    let mut alternates: Vec<&Edge> = edges().filter(|edge| edge.via == Via::Alternate).collect();
    if let ([leg], Some(goal), false) = (&hop.legs[..], goal, alternates.is_empty()) {
        let upstream = |by_alternates: bool| {
            let mut found = HashSet::new();
            add_reachable(&mut found, [Target::Queue(goal)], |target| {
                let ways_in = edges().filter(|edge| {
                    edge.to == target && (by_alternates || edge.via != Via::Alternate)
                });
                ways_in.map(|edge| Target::Exchange(edge.from)).collect()
            });
            found
        };
        let is_bound = leg
            .route
            .exchanges
            .first()
            .is_some_and(|&id| upstream(false).contains(&Target::Exchange(id)));
        let upstream = upstream(true);
        alternates.retain(|edge| !is_bound && upstream.contains(&edge.to));
    }
    alternates.into_iter().map(|edge| edge.from).collect()
}
