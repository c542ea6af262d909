//! Retries and dead letters that reach queues for which they were not meant.
//!
//! Each kind of message may reach other bystanders, so they are gathered over all kinds, and each
//! route is reported once with all of them.

use super::{
    RouteProblem, is_misused_fanout, route_finding,
    routes::{DeadLetters, Reached},
    routes_by_exchange,
};
use crate::{
    analysis::lint::{Code, Example, Finding, naming, roles},
    model::{ExchangeId, Model, QueueId, Target, settings::DeadLetter},
    rabbitmq::Action,
};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, btree_map::Entry};

pub struct Bystanders<'t> {
    /// What a publish can reach without being dead-lettered.
    published: HashSet<Target>,
    /// For each dead-letter exchange, the queues around it that belong together by their names.
    families: HashMap<ExchangeId, Families>,
    found: BTreeMap<RouteKey<'t>, Gathered<'t>>,
}

/// A route can get one finding of each code.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct RouteKey<'t> {
    queue: QueueId,
    exchange: &'t str,
    code: Code,
}

/// Why the messages were meant for fewer queues than they reach.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Intent {
    /// They are on their way back to this queue.
    RetryFor(QueueId),
    /// Some consumer published them to a wait queue, to get them back later.
    RetryByPublishing,
    /// Their queue has a dead-letter queue of its own.
    OwnDeadLetterQueue,
}

struct Gathered<'t> {
    route: DeadLetter<'t>,
    intent: Intent,
    queues: BTreeSet<QueueId>,
    /// The first message that was seen to reach one of them.
    example: Example,
}

/// A family is the queues with one stem, such as `orders` and `orders.dead`, of which one
/// dead-letters to the exchange and another is bound to it. Each family has a number.
#[derive(Default)]
struct Families {
    of_sources: HashMap<QueueId, usize>,
    of_destinations: HashMap<QueueId, usize>,
}

impl<'t> Bystanders<'t> {
    pub fn new(model: &Model<'t>) -> Bystanders<'t> {
        let entries = model.publisher_exchanges().into_iter();
        Bystanders {
            published: roles::behind(model, entries.map(Target::Exchange)),
            families: families_by_exchange(model),
            found: BTreeMap::new(),
        }
    }

    pub fn gather(&mut self, letters: &DeadLetters<'_, 't>) {
        if let Some(meant) = letters.trail.origin() {
            self.add(letters, Intent::RetryFor(meant));
        }
        if is_retry_by_publishing(letters) {
            self.add(letters, Intent::RetryByPublishing);
        }
        self.add(letters, Intent::OwnDeadLetterQueue);
    }

    pub fn report(self, model: &Model, findings: &mut Vec<Finding>) {
        for (key, gathered) in self.found {
            let problem = gathered.intent.problem(model, &gathered.queues);
            let finding = route_finding(model, key.queue, gathered.route, problem);
            findings.push(finding.with_example(Some(gathered.example)));
        }
    }

    fn add(&mut self, letters: &DeadLetters<'_, 't>, intent: Intent) {
        let key = RouteKey {
            queue: letters.trail.queue,
            exchange: letters.route.exchange,
            code: intent.code(),
        };
        if self
            .found
            .get(&key)
            .is_some_and(|known| known.intent != intent)
        {
            return;
        }
        let reached = match intent {
            Intent::RetryFor(meant) => self.besides_the_retried_queue(letters, meant),
            Intent::RetryByPublishing => subscribers_of_one_message(letters),
            Intent::OwnDeadLetterQueue => self.in_other_families(letters),
        };
        let Some(first) = reached.first() else {
            return;
        };
        let queues = reached.iter().map(|reached| reached.arrival.queue);
        match self.found.entry(key) {
            Entry::Occupied(known) => known.into_mut().queues.extend(queues),
            Entry::Vacant(vacant) => {
                vacant.insert(Gathered {
                    intent,
                    queues: queues.collect(),
                    route: letters.route,
                    example: letters.example_with(first.message.clone()),
                });
            }
        }
    }

    /// A queue that only dead letters reach, such as one that logs retries, is meant to get them.
    fn besides_the_retried_queue(
        &self,
        letters: &DeadLetters<'_, 't>,
        meant: QueueId,
    ) -> Vec<Reached<'t>> {
        let is_other = |queue| queue != meant && self.published.contains(&Target::Queue(queue));
        letters
            .retries()
            .iter()
            .flat_map(|retry| letters.reach(&retry.arrival, is_other))
            .collect()
    }

    fn in_other_families(&self, letters: &DeadLetters<'_, 't>) -> Vec<Reached<'t>> {
        if let Some(exchange) = letters.model.exchange(letters.route.exchange)
            && let Some(families) = self.families.get(&exchange)
            && let Some(own) = families.of_sources.get(&letters.trail.queue)
        {
            letters.reach(&letters.trail, |queue| {
                let family = families.of_destinations.get(&queue);
                family.is_some_and(|family| family != own)
            })
        } else {
            Vec::new()
        }
    }
}

/// A wait queue that publishers feed may also delay an event that is meant for every subscriber.
/// It is taken for a retry if its name says so, or if it waits and then sets a key of its own.
fn is_retry_by_publishing(letters: &DeadLetters) -> bool {
    let [(queue, Action::Expire)] = letters.trail.left[..] else {
        return false;
    };
    let name = letters.model.queues[queue].name;
    naming::suggests_retries(name)
        || (naming::suggests_waiting(name) && letters.route.key.is_some())
}

/// The queues that get the first message that reaches several. Queues for failures do not count.
fn subscribers_of_one_message<'t>(letters: &DeadLetters<'_, 't>) -> Vec<Reached<'t>> {
    let is_subscriber = |queue: QueueId| {
        let name = letters.model.queues[queue].name;
        !naming::suggests_failures(name) && !naming::suggests_waiting(name)
    };
    for reached in letters.reach(&letters.trail, is_subscriber) {
        let mut queues = letters.queues_reached_by(&reached.message);
        queues.retain(|&queue| is_subscriber(queue));
        if queues.len() > 1 {
            let in_queue = |queue| {
                let mut copy = reached.clone();
                copy.arrival.queue = queue;
                copy
            };
            return queues.into_iter().map(in_queue).collect();
        }
    }
    Vec::new()
}

fn families_by_exchange(model: &Model) -> HashMap<ExchangeId, Families> {
    routes_by_exchange(model)
        .into_iter()
        .filter(|(exchange, routes)| {
            routes.len() > 1 && !is_misused_fanout(model, *exchange, routes)
        })
        .map(|(exchange, routes)| {
            let sources = routes.iter().map(|route| route.queue);
            (exchange, Families::around(model, exchange, sources))
        })
        .collect()
}

impl Families {
    fn around(
        model: &Model,
        exchange: ExchangeId,
        sources: impl Iterator<Item = QueueId>,
    ) -> Families {
        let mut sources_by_stem = HashMap::<_, Vec<_>>::new();
        for source in sources {
            let stem = naming::stem(model.queues[source].name);
            sources_by_stem.entry(stem).or_default().push(source);
        }
        sources_by_stem.remove(&Vec::new());

        let mut families = Families::default();
        let mut numbers = HashMap::new();
        for destination in model.successors(exchange).filter_map(Target::queue) {
            let name = model.queues[destination].name;
            if !naming::suggests_failures(name) && !naming::suggests_waiting(name) {
                continue;
            }
            let stem = naming::stem(name);
            if let Some(sources) = sources_by_stem.remove(&stem) {
                let number = numbers.len();
                numbers.insert(stem.clone(), number);
                let members = sources.into_iter().map(|source| (source, number));
                families.of_sources.extend(members);
            }
            if let Some(&number) = numbers.get(&stem) {
                families.of_destinations.insert(destination, number);
            }
        }
        families
    }
}

impl Intent {
    fn code(self) -> Code {
        match self {
            Intent::RetryFor(_) | Intent::RetryByPublishing => Code::RetryReachesOthers,
            Intent::OwnDeadLetterQueue => Code::DeadLetterReachesOthers,
        }
    }

    fn problem(self, model: &Model, queues: &BTreeSet<QueueId>) -> RouteProblem {
        let name = |queue: QueueId| model.queues[queue].name.to_owned();
        let mut names: Vec<_> = queues.iter().copied().map(name).collect();
        names.sort_unstable();
        match self {
            Intent::RetryFor(meant) => RouteProblem::RetryReachesOthers {
                meant: name(meant),
                others: names,
            },
            Intent::RetryByPublishing => RouteProblem::RetryReachesAll { subscribers: names },
            Intent::OwnDeadLetterQueue => RouteProblem::ReachesOthers { others: names },
        }
    }
}
