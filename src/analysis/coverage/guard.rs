//! The parts of a topology that one case guards.
//!
//! The sure test is to travel again without the part, but to do that for every part would take
//! quadratic time. So the shape of the route settles most, and only the rest are tested.

use super::{
    leg::LegShape,
    watch::{View, Watch},
};
use crate::{
    contract::Case,
    model::{
        Model, QueueId, Target,
        journey::{Hop, Journey, Leg},
        route::{Edge, RoutePart},
    },
    rabbitmq::Outcome,
};
use std::{cell::LazyCell, collections::HashSet};

/// Where the copies that a case depends on come from, in one leg.
#[derive(Default)]
struct Interest {
    /// The case notices if the leg does not reach one of these.
    certain: Vec<QueueId>,
    /// The case may notice that.
    possible: Vec<Target>,
}

/// Sorts the parts that the journeys of one case take.
struct Sorter<'s, 't> {
    model: &'s Model<'t>,
    case: &'s Case,
    guarded: &'s mut HashSet<RoutePart>,
    /// Those that only a journey without them can settle.
    unsettled: HashSet<RoutePart>,
}

/// Adds the parts that `case` guards. It has one of `journeys` for each way in which hash and random
/// exchanges can pick.
pub fn add_guarded_parts(
    model: &Model,
    case: &Case,
    journeys: &[Journey],
    guarded: &mut HashSet<RoutePart>,
) {
    let Some(first) = journeys.first() else {
        return;
    };
    let watches = Watch::each_hop(case);
    let watches = &watches[..decided_hops(model, &watches, journeys)];
    if watches.is_empty() {
        return;
    }
    let mut sorter = Sorter {
        model,
        case,
        guarded,
        unsettled: HashSet::new(),
    };
    for journey in journeys {
        for (position, watch) in watches.iter().enumerate() {
            sorter.sort_hop(journey, position, watch);
        }
    }

    let views = LazyCell::new(|| views(model, watches, first));
    let looks_different = |other: &Journey| {
        other.outcome != first.outcome || self::views(model, watches, other) != *views
    };
    for part in sorter.unsettled {
        if guarded.contains(&part) {
            continue;
        }
        let without = model.choices(&case.message, case.actions(), Some(part));
        if without.is_none_or(|journeys| journeys.iter().any(looks_different)) {
            guarded.insert(part);
        }
    }
}

/// How many hops from the start are predictable, and look the same to the case whatever is picked.
/// From the next hop on, the case is held with or without a part.
fn decided_hops(model: &Model, watches: &[Watch], journeys: &[Journey]) -> usize {
    let [first, others @ ..] = journeys else {
        return 0;
    };
    if others.is_empty() {
        return predictable_hops(first).count();
    }
    let of_first = views(model, watches, first);
    let hops_alike = |other: &Journey| {
        if other.outcome != first.outcome {
            return 0;
        }
        let pairs = of_first.iter().zip(views(model, watches, other));
        pairs.take_while(|(a, b)| *a == b).count()
    };
    others.iter().map(hops_alike).min().unwrap_or(0)
}

fn views(model: &Model, watches: &[Watch], journey: &Journey) -> Vec<View> {
    let hops = watches.iter().zip(predictable_hops(journey));
    hops.map(|(watch, hop)| watch.view(model, hop)).collect()
}

fn predictable_hops<'j, 'a>(journey: &'j Journey<'a>) -> impl Iterator<Item = &'j Hop<'a>> {
    journey
        .hops
        .iter()
        .take_while(|hop| hop.uncertainty_when_alone().is_none())
}

impl Sorter<'_, '_> {
    /// Goes from the last leg to the first, since a leg matters if one that follows from it does.
    fn sort_hop(&mut self, journey: &Journey, position: usize, watch: &Watch) {
        let hop = &journey.hops[position];
        let keeping: HashSet<_> = hop.copies.iter().map(|(queue, _)| *queue).collect();
        let mut interests: Vec<_> = hop.legs.iter().map(|_| Interest::default()).collect();
        for leg in hop.legs.iter().rev() {
            let mut interest = interests.pop().unwrap_or_default();
            for &queue in &leg.route.queues {
                if !keeping.contains(&queue) || leg.closes_a_cycle(queue) {
                    continue;
                }
                let name = self.model.queues[queue].name;
                if watch.sees(name) {
                    interest.certain.push(queue);
                } else if self.has_step_in(name, position) {
                    interest.possible.push(Target::Queue(queue));
                }
            }
            if position == 0 && leg.parent.is_none() {
                self.add_what_the_publisher_hears(journey.outcome, leg, &mut interest);
            }
            self.sort_leg(leg, &interest);
            if let Some(parent) = leg.parent {
                interest.pass_back(leg, &mut interests[parent]);
            }
        }
    }

    /// Whether a step after the hop at `position` needs a copy in this queue.
    fn has_step_in(&self, queue: &str, position: usize) -> bool {
        let mut later_steps = self.case.then.iter().skip(position);
        later_steps.any(|step| step.queue == queue)
    }

    /// A publish is nacked by any one queue, and returned only if it loses all of its queues.
    fn add_what_the_publisher_hears(&self, outcome: Outcome, leg: &Leg, interest: &mut Interest) {
        let mut queues = leg.route.queues.iter().copied();
        let deciding = if outcome == Outcome::Nacked {
            queues.find(|&queue| {
                self.model
                    .on_arrival_of(queue, &leg.envelope)
                    .is_ok_and(|does| does.nacks)
            })
        } else if interest.certain.is_empty() {
            queues.next()
        } else {
            None
        };
        interest.possible.extend(deciding.map(Target::Queue));
    }

    fn sort_leg(&mut self, leg: &Leg, interest: &Interest) {
        if let Some((queue, _)) = leg.source {
            if !interest.certain.is_empty() {
                self.guarded.insert(RoutePart::DeadLetter(queue));
            } else if !interest.possible.is_empty() {
                self.unsettled.insert(RoutePart::DeadLetter(queue));
            }
        }

        // Without one binding of an exchange that picks, it picks among the others.
        let removable_part = |edge: &Edge| {
            let is_picked = leg.route.picked_by.contains(&edge.from);
            if is_picked { None } else { edge.part() }
        };
        let shape = LegShape::of(self.model, leg);
        let indispensable = shape.indispensable_edges(&interest.certain);
        self.guarded
            .extend(indispensable.into_iter().filter_map(removable_part));

        let on_the_way = LazyCell::new(|| shape.on_the_way_to(interest.targets()));
        for edge in &leg.route.edges {
            let Some(part) = removable_part(edge).filter(|part| !self.guarded.contains(part))
            else {
                continue;
            };
            if shape.is_backed_by_alternate(edge)
                || (!shape.is_redundant(edge) && on_the_way.contains(&edge.to))
            {
                self.unsettled.insert(part);
            }
        }
    }
}

impl Interest {
    fn targets(&self) -> impl Iterator<Item = Target> {
        let certain = self.certain.iter().copied().map(Target::Queue);
        certain.chain(self.possible.iter().copied())
    }

    /// This is the interest in `leg`. It extends to the place in its parent at which it starts.
    fn pass_back(&self, leg: &Leg, in_parent: &mut Interest) {
        if self.certain.is_empty() && self.possible.is_empty() {
            return;
        }
        match leg.source {
            Some((queue, _)) if !self.certain.is_empty() => in_parent.certain.push(queue),
            Some((queue, _)) => in_parent.possible.push(Target::Queue(queue)),
            None => in_parent
                .possible
                .extend(leg.delayed_in.map(Target::Exchange)),
        }
    }
}
