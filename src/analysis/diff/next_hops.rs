//! The rejects and expiries that can follow a hop and are worth searching.

use super::{
    differences::{Difference, Differences, SEARCHED_ACTIONS},
    hop::{HopPath, HopStart, NextEdge, PastStep, PathLister, reaches_all_alternates},
    scope::Scope,
    sides::{Side, Sides},
};
use crate::{
    model::{QueueId, Target, search::Search, settings::Departure, traffic::Arrival},
    rabbitmq::Action,
};

/// Finds the hops that follow `hop`.
pub struct NextHops<'a, 't> {
    pub differences: &'a Differences<'a, 't>,
    pub scope: &'a Scope<'t>,
    pub search: &'a Search,
    pub hop: &'a HopStart<'t>,
}

/// Messages that have come to the queue of the same name on both sides.
struct Queued<'a, 't> {
    queue_name: &'t str,
    queues: Sides<QueueId>,
    /// Both have the same shape.
    arrivals: Sides<Arrival<'t>>,
    /// The differences that they met on their way there.
    causes: Sides<&'a [Difference<'t>]>,
}

impl<'t> NextHops<'_, 't> {
    /// The hops of the messages that come to a queue by `old_path` on the old side, and to the
    /// same queue by any path on the new.
    pub fn after(&self, old_path: &HopPath<'t>) -> Vec<HopStart<'t>> {
        let Some(queues) = self.queue_worth_leaving(old_path) else {
            return Vec::new();
        };
        let mut hops = Vec::new();
        for new_path in self.new_paths_to(queues.new, old_path) {
            let queued = Queued {
                queue_name: self.differences.models.old.queues[queues.old].name,
                queues,
                arrivals: Sides {
                    old: Arrival {
                        shape: new_path.arrival.shape.clone(),
                        ..old_path.arrival.clone()
                    },
                    new: new_path.arrival,
                },
                causes: Sides {
                    old: &old_path.causes,
                    new: &new_path.causes,
                },
            };
            if self.has_a_message(&queued) {
                for action in SEARCHED_ACTIONS {
                    hops.extend(self.leave(&queued, action));
                }
            }
        }
        hops
    }

    /// The queue at the end of `old_path`, if both sides have it and leaving it can matter.
    fn queue_worth_leaving(&self, old_path: &HopPath) -> Option<Sides<QueueId>> {
        let models = self.differences.models;
        let old = old_path.kept_by?;
        let new = models.new.queue(models.old.queues[old].name)?;
        let can_matter = !models.old.dead_letters(old).is_empty()
            || self
                .scope
                .leads_to_difference(Side::Old, Target::Queue(old));
        can_matter.then_some(Sides { old, new })
    }

    /// The paths by which the new side brings some of the messages of `old_path` to `queue`.
    fn new_paths_to(&self, queue: QueueId, old_path: &HopPath<'t>) -> Vec<HopPath<'t>> {
        let passed_a_queue = old_path.arrival.left.len() > self.hop.arrivals.old.left.len();
        if !old_path.may_differ && !passed_a_queue {
            // The new side has this very path, and the old arrival already holds its conditions.
            return vec![HopPath {
                arrival: Arrival {
                    queue,
                    shape: old_path.arrival.shape.clone(),
                    ..self.hop.arrivals.new.clone()
                },
                kept_by: Some(queue),
                may_differ: false,
                causes: Vec::new(),
            }];
        }
        let may_pass_messages_on = |other: QueueId| {
            let on_arrival = self.differences.models.new.on_arrival(other);
            on_arrival.is_ok_and(|on_arrival| !on_arrival.keeps())
        };
        let may_lead_there = |edge: NextEdge| match edge.to {
            Target::Exchange(_) => true,
            Target::Queue(other) => other == queue || may_pass_messages_on(other),
        };
        let lister = PathLister {
            differences: self.differences,
            search: self.search,
            side: Side::New,
        };
        let mut paths = lister.paths(self.hop, &old_path.arrival.shape, may_lead_there);
        paths.retain(|path| path.kept_by == Some(queue));
        paths
    }

    /// Whether some message really takes the paths of both sides.
    fn has_a_message(&self, queued: &Queued) -> bool {
        let arrivals = queued.arrivals.as_ref();
        self.search
            .examples(self.hop.published_to, &arrivals.old.shape)
            .any(|message| reaches_all_alternates(self.differences.models, arrivals, &message))
    }

    /// The hop that `action` begins. `None` if it is unpredictable or cannot show a change.
    fn leave(&self, queued: &Queued<'_, 't>, action: Action) -> Option<HopStart<'t>> {
        let models = self.differences.models;
        let departures = Sides {
            old: models.old.departure(queued.queues.old, action).ok()?,
            new: models.new.departure(queued.queues.new, action).ok()?,
        };
        let mut next = self.hop_begun_by(queued, action, departures);
        next.causes = self.why_sides_set_out_differently(queued, departures, &next);
        let is_worth_searching =
            !next.causes.is_empty() || self.leads_to_difference(departures.old, &next);
        (is_worth_searching && self.search.spend(4 + next.steps.len())).then_some(next)
    }

    fn hop_begun_by(
        &self,
        queued: &Queued<'_, 't>,
        action: Action,
        departures: Sides<Departure<'t>>,
    ) -> HopStart<'t> {
        let routes = departures.map(Departure::dead_letter);
        let mut steps = self.hop.steps.clone();
        steps.push(PastStep {
            action,
            queue: queued.queue_name,
            key: queued.arrivals.old.key,
            barred: queued.arrivals.old.barred(),
        });
        let arrivals = Sides::from_fn(|side| {
            let mut arrival = queued.arrivals[side].clone();
            arrival.left.push((arrival.queue, action));
            arrival.key = routes[side].and_then(|route| route.key).or(arrival.key);
            arrival
        });
        let models = self.differences.models;
        HopStart {
            published_to: self.hop.published_to,
            steps,
            arrivals,
            exchanges: Sides::from_fn(|side| models[side].exchange(routes[side]?.exchange)),
            causes: Vec::new(),
        }
    }

    fn why_sides_set_out_differently(
        &self,
        queued: &Queued<'_, 't>,
        departures: Sides<Departure<'t>>,
        next: &HopStart<'t>,
    ) -> Vec<Difference<'t>> {
        if departures.differ() {
            return vec![Difference::Queue(queued.queue_name)];
        }
        if let Some(route) = departures.old.dead_letter()
            && next.exchanges.map(|exchange| exchange.is_some()).differ()
        {
            return vec![Difference::Exchange(route.exchange)];
        }
        if !self.copies_differ(next) {
            return Vec::new();
        }
        // The queue does the same on both sides, so the cause lies on the way to it.
        let mut causes = [queued.causes.old, queued.causes.new].concat();
        causes.sort_unstable();
        causes.dedup();
        if causes.is_empty() {
            causes.push(Difference::Queue(queued.queue_name));
        }
        causes
    }

    /// Whether the two copies carry different keys, or are barred from different queues.
    fn copies_differ(&self, next: &HopStart<'t>) -> bool {
        let barred_names = Sides::from_fn(|side| {
            let queues = &self.differences.models[side].queues;
            let barred = next.arrivals[side].barred().into_iter();
            barred.map(|queue| queues[queue].name).collect::<Vec<_>>()
        });
        next.arrivals.old.key != next.arrivals.new.key || barred_names.differ()
    }

    /// Whether the dead letters go on to a difference that no publish would meet in the same way.
    fn leads_to_difference(&self, old_departure: Departure, next: &HopStart) -> bool {
        let (Some(route), Some(exchange)) = (old_departure.dead_letter(), next.exchanges.old)
        else {
            return false;
        };
        let target = Target::Exchange(exchange);
        !self.scope.is_covered_by_publishes(route.exchange)
            && self.scope.leads_to_difference(Side::Old, target)
    }
}
