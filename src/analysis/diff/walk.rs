//! Follows messages through both topologies in step, a hop at a time.

use super::{
    NEW, OLD,
    cause::Cause,
    delta::{ACTIONS, Delta},
    probe::Prober,
};
use crate::{
    model::{
        DEFAULT_EXCHANGE, Target,
        route::Edge,
        search::{Search, Shape, Start},
        traffic::Arrival,
    },
    rabbitmq::Action,
};
use std::collections::{HashSet, VecDeque};

/// Messages as they set out on a hop on both sides, after the same steps.
#[derive(Clone)]
pub struct Fork<'t> {
    pub entry: &'t str,
    pub steps: Vec<Taken<'t>>,
    /// Both have the same shape.
    pub trails: [Arrival<'t>; 2],
    pub starts: [Option<usize>; 2],
    /// Why the two sides set out differently. Empty if they do not.
    pub causes: Vec<Cause<'t>>,
}

/// A step, and how to know the old side's copy among others in that queue.
#[derive(Clone)]
pub struct Taken<'t> {
    pub action: Action,
    pub queue: &'t str,
    pub key: Option<&'t str>,
    pub barred: Vec<usize>,
}

/// How far one side takes some of those messages within the hop.
pub struct Way<'t> {
    pub trail: Arrival<'t>,
    /// The queue that keeps them, if this way ends in one.
    pub rest: Option<usize>,
    /// The other side may not have this way.
    pub is_suspect: bool,
    pub causes: Vec<Cause<'t>>,
}

pub fn walk<'t>(delta: &Delta<'_, 't>, search: &Search, prober: &mut Prober<'_, '_, 't>) {
    // The first example of a change is the one that is kept, so natural entries and their journeys go first.
    let usual = delta.models.iter().flat_map(|model| {
        model
            .publisher_exchanges()
            .into_iter()
            .map(|id| model.exchanges[id].name)
    });
    let mut listed = HashSet::from([""]);
    let usual: Vec<_> = usual.filter(|name| listed.insert(name)).collect();
    let others: Vec<_> = delta
        .exchange_names()
        .into_iter()
        .filter(|name| listed.insert(name))
        .collect();
    let mut seen = HashSet::new();
    for entries in [usual, others, vec![""]] {
        let mut pending: VecDeque<_> = entries
            .into_iter()
            .map(|entry| Fork::publish(delta, entry))
            .collect();
        while let Some(fork) = pending.pop_front() {
            let was_complete = search.is_complete();
            for next in explore(delta, search, prober, &fork) {
                let state = next.trails.each_ref().map(|trail| {
                    (
                        trail.key.ok_or_else(|| trail.shape.key.clone()),
                        trail.avoided.clone(),
                        trail.barred(),
                    )
                });
                if seen.insert((
                    next.starts,
                    state,
                    next.trails[OLD].shape.headers.clone(),
                    next.causes.clone(),
                )) {
                    pending.push_back(next);
                }
            }
            if was_complete && !search.is_complete() {
                let entry = crate::text::shown(fork.entry);
                let gap = format!(
                    "the search ran out of budget at exchange {entry}: too many ways overlap"
                );
                prober.left_out.insert(gap);
            }
            if search.is_spent() {
                return;
            }
        }
    }
}

/// Probes this hop, and gives the hops that can follow it.
fn explore<'t>(
    delta: &Delta<'_, 't>,
    search: &Search,
    prober: &mut Prober<'_, '_, 't>,
    fork: &Fork<'t>,
) -> Vec<Fork<'t>> {
    let mut forks = Vec::new();
    for side in [OLD, NEW] {
        let is_wanted = |is_suspect, target| is_suspect || delta.is_hot(side, target);
        for way in fork.ways(delta, search, side, &fork.trails[side].shape, is_wanted) {
            if way.is_suspect {
                prober.probe(fork, side, &way);
            }
            if let (OLD, Some(queue)) = (side, way.rest) {
                forks.extend(onward(delta, search, fork, &way, queue));
            }
        }
    }
    if !fork.causes.is_empty() {
        let (trail, causes) = (fork.trails[OLD].clone(), fork.causes.clone());
        prober.probe(
            fork,
            OLD,
            &Way {
                trail,
                rest: None,
                is_suspect: true,
                causes,
            },
        );
    }
    forks
}

/// The rejects and expiries of messages that come to `queue` by `way` on the old side, and somehow on the new.
fn onward<'t>(
    delta: &Delta<'_, 't>,
    search: &Search,
    fork: &Fork<'t>,
    way: &Way<'t>,
    queue: usize,
) -> Vec<Fork<'t>> {
    let [old, new] = delta.models;
    let name = old.queues[queue].name;
    let Some(twin) = new.queue(name) else {
        return Vec::new();
    };
    if old.dead_letters(queue).is_empty() && !delta.is_hot(OLD, Target::Queue(queue)) {
        return Vec::new();
    }
    let is_wanted = |_, target: Target| {
        target.queue().is_none_or(|other| {
            other == twin
                || new
                    .on_arrival(other)
                    .is_ok_and(|on_arrival| !on_arrival.keeps())
        })
    };
    let mut forks = Vec::new();
    let partners = match way.is_suspect || way.trail.left.len() > fork.trails[OLD].left.len() {
        true => fork.ways(delta, search, NEW, &way.trail.shape, is_wanted),
        // The new side has this very way, and the old trail already holds its conditions.
        false => {
            let trail = Arrival {
                queue: twin,
                shape: way.trail.shape.clone(),
                ..fork.trails[NEW].clone()
            };
            vec![Way {
                trail,
                rest: Some(twin),
                is_suspect: false,
                causes: Vec::new(),
            }]
        }
    };
    for partner in partners
        .into_iter()
        .filter(|partner| partner.rest == Some(twin))
    {
        let arrived = [
            Arrival {
                shape: partner.trail.shape.clone(),
                ..way.trail.clone()
            },
            partner.trail,
        ];
        if !search
            .examples(fork.entry, &arrived[OLD].shape)
            .any(|message| delta.escapes(arrived.each_ref(), &message))
        {
            continue;
        }
        for action in ACTIONS {
            let (Ok(before), Ok(after)) = (
                old.old_departure(queue, action),
                new.old_departure(twin, action),
            ) else {
                continue;
            };
            let routes = [before.flatten(), after.flatten()];
            let mut next = Fork {
                trails: arrived.clone(),
                causes: Vec::new(),
                ..fork.clone()
            };
            next.steps.push(Taken {
                action,
                queue: name,
                key: way.trail.key,
                barred: way.trail.barred(),
            });
            for (side, trail) in next.trails.iter_mut().enumerate() {
                trail.left.push((trail.queue, action));
                trail.key = routes[side].and_then(|route| route.key).or(trail.key);
                next.starts[side] =
                    routes[side].and_then(|route| delta.models[side].exchange(route.exchange));
            }
            let [past_before, past_after] = [OLD, NEW].map(|side| {
                let barred = next.trails[side]
                    .barred()
                    .into_iter()
                    .map(|id| delta.models[side].queues[id].name);
                (next.trails[side].key, barred.collect::<Vec<_>>())
            });
            if before != after {
                next.causes.push(Cause::Queue(name));
            } else if next.starts[OLD].is_some() != next.starts[NEW].is_some() {
                next.causes
                    .extend(routes[OLD].map(|route| Cause::Exchange(route.exchange)));
            } else if past_before != past_after {
                next.causes = [&way.causes[..], &partner.causes[..]].concat();
                next.causes.sort_unstable();
                next.causes.dedup();
                next.causes
                    .extend(next.causes.is_empty().then_some(Cause::Queue(name)));
            }
            let is_covered = routes[OLD].is_none_or(|route| delta.fronts.contains(route.exchange));
            let leads_on = !is_covered
                && next.starts[OLD].is_some_and(|id| delta.is_hot(OLD, Target::Exchange(id)));
            if (leads_on || !next.causes.is_empty()) && search.spend(4 + next.steps.len()) {
                forks.push(next);
            }
        }
    }
    forks
}

impl<'t> Fork<'t> {
    fn publish(delta: &Delta<'_, 't>, entry: &'t str) -> Fork<'t> {
        let starts = delta.models.map(|model| model.publishable_exchange(entry));
        let trails = starts.map(|start| Arrival::published(start.unwrap_or(DEFAULT_EXCHANGE)));
        let causes = delta
            .one_sided
            .get(entry)
            .map(|name| Cause::Exchange(name))
            .into_iter()
            .collect();
        Fork {
            entry,
            steps: Vec::new(),
            trails,
            starts,
            causes,
        }
    }

    /// The ways of one side for messages of `shape`, on through queues that shed them at once.
    /// `is_wanted` is told whether a way is suspect, and where it goes next.
    pub fn ways(
        &self,
        delta: &Delta<'_, 't>,
        search: &Search,
        side: usize,
        shape: &Shape<'t>,
        is_wanted: impl Fn(bool, Target) -> bool,
    ) -> Vec<Way<'t>> {
        let model = delta.models[side];
        let trail = Arrival {
            shape: shape.clone(),
            ..self.trails[side].clone()
        };
        let first = Way {
            trail,
            rest: None,
            is_suspect: !self.causes.is_empty(),
            causes: self.causes.clone(),
        };
        let (mut ways, mut pending) = (
            Vec::new(),
            VecDeque::from_iter(self.starts[side].map(|start| (start, first))),
        );
        while let Some((exchange, from)) = pending.pop_front() {
            let barred = from.trail.barred();
            let follow = |marked: bool, edge: &Edge| {
                let marked = marked || from.is_suspect || delta.is_suspect(side, edge);
                (is_wanted(marked, edge.to) && edge.to.queue().is_none_or(|q| !barred.contains(&q)))
                    .then_some(marked)
            };
            let start = Start {
                exchange,
                key: from.trail.key,
                has_died: !from.trail.left.is_empty(),
            };
            for path in model.marked_paths(search, start, &from.trail.shape, follow) {
                // A way that ends at an exchange matters only if its last binding could keep a message from an alternate.
                let is_new = path
                    .edges
                    .last()
                    .is_some_and(|edge| delta.cause(side, edge).is_some());
                let (queue, is_suspect) = (path.end.queue(), path.marked);
                if queue.is_none() && !is_new || !search.spend(from.trail.left.len() / 2) {
                    continue;
                }
                let mut causes = from.causes.clone();
                causes.extend(path.edges.iter().filter_map(|edge| delta.cause(side, edge)));
                let trail = from.trail.after(path);
                let on_arrival = queue.and_then(|queue| model.on_arrival(queue).ok());
                if let Some((_, Some(route))) =
                    on_arrival.and_then(|on_arrival| on_arrival.old_sheds())
                {
                    let (trail, next) = (
                        trail.leaving(model.settings(trail.queue).first()),
                        model.exchange(route.exchange),
                    );
                    let is_new = delta.models[1 - side].exchange(route.exchange).is_none();
                    let shed = Way {
                        trail,
                        rest: None,
                        is_suspect: is_suspect || is_new,
                        causes: causes.clone(),
                    };
                    pending.extend(next.map(|next| (next, shed)));
                }
                let rest =
                    queue.filter(|_| on_arrival.is_some_and(|on_arrival| on_arrival.keeps()));
                ways.push(Way {
                    trail,
                    rest,
                    is_suspect,
                    causes,
                });
            }
        }
        ways
    }
}
