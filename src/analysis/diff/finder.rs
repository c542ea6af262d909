//! Looks for a message that takes a path on one side, and fares differently on the other.

use super::{
    change::Example,
    differences::Differences,
    group::{Candidate, Groups, MessageKey, Purpose},
    hop::{HopPath, HopStart, PathLister, reaches_all_alternates},
    left_out::SearchGap,
    sides::Side,
    trial::{Trial, alternates_needed},
};
use crate::{
    contract::Message,
    model::{
        DEFAULT_EXCHANGE,
        search::{Search, Shape, Start},
    },
    rabbitmq::{MAX_NAME, headers::EXTRA_KEY_HEADERS},
};
use std::collections::{BTreeSet, HashSet, VecDeque};

/// How many of the paths that overlap a loss are tried for variants of its example.
const MAX_VARIANTS_TRIED: usize = 200;
const MAX_VARIANTS_KEPT: usize = 2;

pub struct ExampleFinder<'a, 't> {
    differences: &'a Differences<'a, 't>,
    search: &'a Search,
    /// Variants have a budget of their own, so that they cannot make the search incomplete.
    variant_search: Search,
    /// Publishes that end the same on both sides and use no alternate. Without this, a wide fanout
    /// would try the same message once for each of its queues.
    unchanged_publishes: HashSet<MessageKey>,
    pub groups: Groups<'t>,
    pub gaps: BTreeSet<SearchGap>,
}

/// A path of one side, for which an example is wanted.
struct Goal<'a, 't> {
    hop: &'a HopStart<'t>,
    side: Side,
    path: &'a HopPath<'t>,
    /// The queue that keeps the messages of the path, if one does.
    queue: Option<&'t str>,
}

/// What came of trying one message.
enum Attempt<'t> {
    ExampleFound,
    /// The message shows no change, but one of these narrower shapes might.
    TryNext(Vec<Shape<'t>>),
}

impl<'a, 't> ExampleFinder<'a, 't> {
    pub fn new(differences: &'a Differences<'a, 't>, search: &'a Search) -> Self {
        ExampleFinder {
            differences,
            search,
            variant_search: search.clone(),
            unchanged_publishes: HashSet::new(),
            groups: Groups::default(),
            gaps: BTreeSet::new(),
        }
    }

    /// If any message takes `path` to its end on `side` and does not get there on the other side,
    /// this finds one and records it.
    pub fn look_along(&mut self, hop: &HopStart<'t>, side: Side, path: &HopPath<'t>) {
        let models = self.differences.models;
        let queue = path.kept_by.map(|queue| models[side].queues[queue].name);
        if queue.is_some_and(|queue| self.groups.has_gravest_example(&path.causes, side, queue)) {
            return;
        }
        let goal = Goal {
            hop,
            side,
            path,
            queue,
        };
        let mut arrivals = hop.arrivals.as_ref();
        arrivals[side] = &path.arrival;

        let search = self.search;
        let mut pending = VecDeque::from([path.arrival.shape.clone()]);
        let mut seen = HashSet::new();
        while !search.is_spent()
            && let Some(shape) = pending.pop_front()
        {
            for message in search.examples(hop.published_to, &shape) {
                if !reaches_all_alternates(models, arrivals, &message) {
                    continue;
                }
                let Attempt::TryNext(shapes) = self.attempt(&goal, &shape, &message) else {
                    return;
                };
                for narrower in shapes {
                    if seen.insert(narrower.clone()) {
                        pending.push_back(narrower);
                    }
                }
            }
        }
    }

    /// Tries `message`, which is one of the plainest of `shape`.
    fn attempt(
        &mut self,
        goal: &Goal<'_, 't>,
        shape: &Shape<'t>,
        message: &Message,
    ) -> Attempt<'t> {
        let Some(trial) = self.run_trial(goal.hop, message) else {
            return Attempt::TryNext(Vec::new());
        };
        if goal.is_shown_by(&trial.example) {
            self.record_with_variants(goal, shape, trial);
            return Attempt::ExampleFound;
        }
        let narrower = self.shapes_that_miss_an_alternate(goal, shape, &trial);
        if goal.is_missed_by(&trial.example) {
            self.note_not_followed(message);
        }
        Attempt::TryNext(narrower)
    }

    /// `None` if the message is known to show nothing, or if it cannot be tried, which is noted.
    fn run_trial<'m>(&mut self, hop: &HopStart<'t>, message: &'m Message) -> Option<Trial<'m>>
    where
        't: 'm,
    {
        if message.key.len() > MAX_NAME {
            self.gaps.insert(SearchGap::KeyTooLong {
                exchange: hop.published_to.to_owned(),
            });
            return None;
        }
        let publish = hop.steps.is_empty().then(|| MessageKey::of(message));
        if let Some(publish) = &publish
            && self.unchanged_publishes.contains(publish)
        {
            return None;
        }
        let Some(trial) = Trial::run(self.differences, self.search, hop, message) else {
            self.note_not_followed(message);
            return None;
        };
        if let Some(publish) = publish
            && !trial.uses_an_alternate()
            && !trial.example.differs()
        {
            self.unchanged_publishes.insert(publish);
        }
        Some(trial)
    }

    /// A message that cannot be made to take its path proves nothing about that path.
    fn note_not_followed(&mut self, message: &Message) {
        // Every report says that CC and BCC are not compared, and a spent budget is its own gap.
        let has_extra_keys = EXTRA_KEY_HEADERS
            .iter()
            .any(|name| message.headers.contains_key(*name));
        if !has_extra_keys && !self.search.is_spent() {
            self.gaps.insert(SearchGap::NotFollowed {
                exchange: message.exchange.clone(),
            });
        }
    }

    /// The message of `trial` gets to the goal on both sides. More words or headers can only stop
    /// that by matching a binding where the other side needed an alternate. This gives the parts
    /// of `shape` that match such a binding.
    fn shapes_that_miss_an_alternate(
        &self,
        goal: &Goal<'_, 't>,
        shape: &Shape<'t>,
        trial: &Trial,
    ) -> Vec<Shape<'t>> {
        let other_side = goal.side.other();
        let other_model = self.differences.models[other_side];
        let Some(last_hop) = trial.journeys[other_side].hops.last() else {
            return Vec::new();
        };
        let queue = goal.queue.and_then(|name| other_model.queue(name));
        // With several legs, it is not known which key the message had at an exchange.
        let has_one_leg = last_hop.legs.len() == 1;
        let key = goal.hop.arrivals[other_side].key;
        let mut shapes = Vec::new();
        for exchange in alternates_needed(last_hop, queue) {
            let start = Start {
                exchange,
                key: if has_one_leg { key } else { None },
                has_died: !goal.hop.steps.is_empty(),
            };
            // If the path needs the same alternate, its messages miss every binding that both
            // sides have there.
            let path_needs_it_too = has_one_leg
                && self.differences.models[goal.side]
                    .exchange(other_model.exchanges[exchange].name)
                    .is_some_and(|same| goal.path.arrival.avoided.contains(&(same, key)));
            for binding in other_model.candidates(self.search, exchange, start, shape) {
                // The candidates of the default exchange are queues, and not bindings.
                let may_match = exchange != DEFAULT_EXCHANGE
                    && (!path_needs_it_too
                        || self.differences.is_binding_changed(other_side, binding));
                if may_match {
                    let edge = other_model.edge(binding);
                    shapes.extend(other_model.narrow(self.search, shape, &edge, start));
                }
            }
        }
        self.search.spend(shapes.len());
        shapes
    }

    fn record_with_variants(&mut self, goal: &Goal<'_, 't>, shape: &Shape<'t>, trial: Trial) {
        let wants_variants = goal.side == Side::Old
            && trial.example.effect().is_loss()
            && !self.groups.has_example(&goal.path.causes);
        self.record(goal, trial, Purpose::ShowsPath);
        if wants_variants && let Some(queue) = goal.queue {
            self.record_variants(goal, shape, queue);
        }
    }

    /// Looks for messages that `lost_by` loses and that the new side delivers to some other queue.
    /// Such a message is not returned, which is how a loss comes to be silent.
    fn record_variants(&mut self, goal: &Goal<'_, 't>, shape: &Shape<'t>, lost_by: &str) {
        let hop = goal.hop;
        let lister = PathLister {
            differences: self.differences,
            search: &self.variant_search,
            side: Side::New,
        };
        let new_paths = lister.paths(hop, shape, |_| true);
        let mut seen = HashSet::new();
        let delivering = new_paths
            .iter()
            .filter(|path| path.kept_by.is_some() && seen.insert(&path.arrival.shape));
        let mut kept = 0;
        for path in delivering.take(MAX_VARIANTS_TRIED) {
            let search = &self.variant_search;
            let Some(message) = search
                .examples(hop.published_to, &path.arrival.shape)
                .next()
            else {
                return;
            };
            let Some(trial) = Trial::run(self.differences, search, hop, &message) else {
                continue;
            };
            // An example that also shows a second change would blur this one.
            let shows_only_this_loss =
                path.causes == hop.causes && trial.example.lost().contains(&lost_by);
            if shows_only_this_loss
                && message.key.len() <= MAX_NAME
                && self.record(goal, trial, Purpose::Variant)
            {
                kept += 1;
            }
            if kept == MAX_VARIANTS_KEPT {
                return;
            }
        }
    }

    /// Says whether the example was kept.
    fn record(&mut self, goal: &Goal<'_, 't>, trial: Trial, purpose: Purpose) -> bool {
        let candidate = Candidate {
            path_causes: &goal.path.causes,
            differences_met: trial.differences_met(self.differences),
            example: trial.example,
            purpose,
        };
        self.groups.add(self.differences, candidate)
    }
}

impl Goal<'_, '_> {
    /// Whether `example` differs in a way that this path accounts for.
    fn is_shown_by(&self, example: &Example) -> bool {
        if let Some(queue) = self.queue {
            return example.extra_queues(self.side).contains(&queue);
        }
        let last_edge = self.path.arrival.edges.last();
        let ends_in_a_queue = last_edge.is_some_and(|edge| edge.to.queue().is_some());
        if ends_in_a_queue && self.hop.causes.is_empty() {
            // The queue keeps nothing. What it dead-letters has paths of its own, so this path can
            // only change the answer to the publisher.
            example.outcome_differs()
        } else {
            example.differs()
        }
    }

    /// Whether the message did not reach the queue even on the side that has the path.
    fn is_missed_by(&self, example: &Example) -> bool {
        let reached = example.queues(self.side);
        self.queue
            .is_some_and(|queue| !reached.iter().any(|name| name == queue))
    }
}
