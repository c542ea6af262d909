//! Follows every kind of message that arrives in a queue through that queue's dead-letter route.

use super::{RouteProblem, Undelivered, bystanders::Bystanders, route_finding};
use crate::{
    analysis::lint::{EDGES_PER_UNIT_OF_WORK, Example, Finding},
    analysis::recorded::is_declared_elsewhere,
    contract::Message,
    model::{
        DEFAULT_EXCHANGE, ExchangeId, Model, QueueId,
        envelope::Death,
        pattern::Pattern,
        route::{Edge, Route},
        search::{Search, Start},
        settings::{DeadLetter, Settings},
        traffic::Arrival,
    },
    rabbitmq::{Action, settings::REJECT_PUBLISH},
    topology::Table,
};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet, HashSet};

/// What is asked of every route. Each check reports a route at most once.
const CHECKS: [fn(&DeadLetters) -> Option<Found>; 3] = [
    |letters| letters.lost(),
    |letters| letters.cycle(),
    |letters| letters.retry_uncapped(),
];

/// Messages of one kind, as they leave a queue by its dead-letter route.
pub struct DeadLetters<'a, 't> {
    pub model: &'a Model<'t>,
    search: &'a Search,
    /// The way that they have come. Its `queue` is the one that they leave, and the last in `left`.
    pub trail: Arrival<'t>,
    /// One of them, as it was published.
    example: &'a Message,
    pub route: DeadLetter<'t>,
    settings: &'a Settings<'t>,
}

/// A problem, and a message that shows it.
struct Found {
    problem: RouteProblem,
    message: Message,
}

/// An arrival at a queue, and a message that arrives in that way.
#[derive(Clone)]
pub struct Reached<'t> {
    pub arrival: Arrival<'t>,
    pub message: Message,
}

/// All that decides where dead letters go next. Those that agree in it are checked only once.
#[derive(PartialEq, Eq, Hash)]
struct State<'t> {
    queue: QueueId,
    exchange: &'t str,
    key: Key<'t>,
    headers: BTreeMap<&'t str, &'t Value>,
    origin: Option<QueueId>,
    barred: Vec<QueueId>,
    avoided: BTreeSet<(ExchangeId, Option<&'t str>)>,
}

/// The routing key that dead letters carry.
#[derive(PartialEq, Eq, Hash)]
enum Key<'t> {
    /// The publisher's, which is any that fits this pattern.
    Published(Pattern<'t>),
    /// That of a dead-letter route.
    Replaced(&'t str),
}

/// A check that has found a problem on a route.
#[derive(PartialEq, Eq, Hash)]
struct Reported<'t> {
    /// A position in [`CHECKS`].
    check: usize,
    queue: QueueId,
    exchange: &'t str,
}

pub fn check(model: &Model, search: &Search, findings: &mut Vec<Finding>) {
    let mut bystanders = Bystanders::new(model);
    let mut checked = HashSet::with_capacity(model.bindings_of_dead_lettering_queues());
    let mut reported = HashSet::new();
    let has_route = |queue| !model.dead_letters(queue).is_empty();
    model.visit_arrivals(search, has_route, |arrival, example| {
        for (route, settings) in model.dead_letters(arrival.queue) {
            let letters = DeadLetters {
                model,
                search,
                trail: arrival.leaving(settings),
                example: &example,
                route,
                settings,
            };
            if checked.insert(letters.state()) {
                letters.run_checks(&mut reported, findings);
                bystanders.gather(&letters);
            }
        }
    });
    bystanders.report(model, findings);
}

impl<'t> DeadLetters<'_, 't> {
    fn state(&self) -> State<'t> {
        let trail = &self.trail;
        State {
            queue: trail.queue,
            exchange: self.route.exchange,
            key: match trail.key {
                Some(key) => Key::Replaced(key),
                None => Key::Published(trail.shape.key.clone()),
            },
            headers: trail.shape.headers.clone(),
            origin: trail.origin(),
            barred: trail.barred(),
            avoided: trail.avoided.clone(),
        }
    }

    fn run_checks(&self, reported: &mut HashSet<Reported<'t>>, findings: &mut Vec<Finding>) {
        for (position, check) in CHECKS.iter().enumerate() {
            let entry = Reported {
                check: position,
                queue: self.trail.queue,
                exchange: self.route.exchange,
            };
            if !reported.contains(&entry)
                && let Some(found) = check(self)
            {
                reported.insert(entry);
                findings.push(self.finding(found));
            }
        }
    }

    fn finding(&self, Found { problem, message }: Found) -> Finding {
        route_finding(self.model, self.trail.queue, self.route, problem)
            .with_example(Some(self.example_with(message)))
    }

    /// `message`, with the steps that take it out of this queue.
    pub fn example_with(&self, message: Message) -> Example {
        let steps = self
            .model
            .contract_steps(&self.trail.left)
            .into_iter()
            .map(|(action, queue)| (action, queue.to_owned()))
            .collect();
        Example {
            vhost: None,
            message,
            steps,
        }
    }

    fn lost(&self) -> Option<Found> {
        let model = self.model;
        let fate = if self.settings.at_least_once && self.settings.overflow == REJECT_PUBLISH {
            Undelivered::Stuck
        } else {
            Undelivered::Lost
        };
        let Some(start) = self.start() else {
            let similar = model.similar_exchange(self.route.exchange);
            let similar = similar.map(str::to_owned);
            return Some(Found {
                problem: RouteProblem::ExchangeMissing {
                    similar,
                    may_be_internal: model.topology.omits_internal_exchanges,
                    fate,
                },
                message: self.example.clone(),
            });
        };
        if is_declared_elsewhere(model, self.route.exchange) {
            return None;
        }
        if start.exchange != DEFAULT_EXCHANGE && model.successors(start.exchange).next().is_none() {
            return Some(Found {
                problem: RouteProblem::ExchangeUnbound { fate },
                message: self.example.clone(),
            });
        }
        // Probably nobody publishes these messages, so their own keys would be a false alarm.
        if self.trail.is_unusual && self.trail.key.is_none() {
            return None;
        }
        let message = self.unroutable_message(start)?;
        let key = self.trail.key.unwrap_or(&message.key).to_owned();
        Some(Found {
            problem: RouteProblem::KeyUnroutable { key, fate },
            message,
        })
    }

    /// A message that matches a binding to another exchange does not go to the alternate, and may
    /// be lost at that exchange. So messages are tried for every path that ends at an exchange.
    fn unroutable_message(&self, start: Start<'t>) -> Option<Message> {
        let to_exchanges = |_, edge: &Edge| edge.to.queue().is_none().then_some(false);
        let paths = self
            .model
            .marked_paths(self.search, start, &self.trail.shape, to_exchanges);
        paths.into_iter().find_map(|path| {
            let narrowed = Arrival {
                shape: path.shape,
                ..self.trail.clone()
            };
            self.model
                .examples(self.search, &narrowed)
                .find(|message| self.reaches_no_queue(start.exchange, message))
        })
    }

    fn reaches_no_queue(&self, exchange: ExchangeId, message: &Message) -> bool {
        let route = self.route_from(exchange, message);
        route.queues.is_empty() && route.uncertainty.is_none()
    }

    /// The queues that are sure to get `message` once it is dead-lettered.
    pub fn queues_reached_by(&self, message: &Message) -> Vec<QueueId> {
        match self.start() {
            Some(start) => self.route_from(start.exchange, message).queues,
            None => Vec::new(),
        }
    }

    fn route_from(&self, exchange: ExchangeId, message: &Message) -> Route {
        let key = self.trail.key.unwrap_or(&message.key);
        let headers = self.headers_as_dead_letter(message);
        let route = self.model.route(exchange, &[key], &headers, None);
        self.search
            .spend(route.edges.len() / EDGES_PER_UNIT_OF_WORK);
        route
    }

    /// The headers of `message`, with those that the broker adds in each queue that it leaves.
    fn headers_as_dead_letter(&self, message: &Message) -> Table {
        let mut headers = message.headers.clone();
        let mut exchange = message.exchange.as_str();
        for (position, &(queue, action)) in self.trail.left.iter().enumerate() {
            let death = Death {
                is_first: position == 0,
                queue: self.model.queues[queue].name,
                action,
                exchange,
            };
            death.write_to(&mut headers);
            if let Some((route, _)) = self.model.dead_letters(queue).first() {
                exchange = route.exchange;
            }
        }
        headers
    }

    fn cycle(&self) -> Option<Found> {
        let barred = self.trail.barred();
        if barred.is_empty() {
            return None;
        }
        let returns = self.reach(&self.trail, |queue| barred.contains(&queue));
        let back = returns.into_iter().next()?;
        Some(Found {
            problem: RouteProblem::Cycle {
                queue: self.queue_name(back.arrival.queue),
            },
            message: back.message,
        })
    }

    fn retry_uncapped(&self) -> Option<Found> {
        let retry = self.retries().into_iter().next()?;
        let queue = retry.arrival.queue;
        if !self.trail.left.contains(&(queue, Action::Reject)) {
            return None;
        }
        Some(Found {
            problem: RouteProblem::RetryUncapped {
                queue: self.queue_name(queue),
            },
            message: retry.message,
        })
    }

    /// The ways back to the queue that a retry would be meant for, unless that would be a cycle.
    pub fn retries(&self) -> Vec<Reached<'t>> {
        match self.trail.origin() {
            Some(origin) if !self.trail.barred().contains(&origin) => {
                self.reach(&self.trail, |queue| queue == origin)
            }
            _ => Vec::new(),
        }
    }

    /// The ways in which the route takes the messages of `trail` to a queue that is `wanted`.
    pub fn reach(&self, trail: &Arrival<'t>, wanted: impl Fn(QueueId) -> bool) -> Vec<Reached<'t>> {
        let Some(start) = self.start() else {
            return Vec::new();
        };
        let follow = |_, edge: &Edge| edge.to.queue().is_none_or(&wanted).then_some(false);
        let with_example = |arrival: Arrival<'t>| {
            let message = self.model.examples(self.search, &arrival).next()?;
            Some(Reached { arrival, message })
        };
        self.model
            .marked_paths(self.search, start, &trail.shape, follow)
            .into_iter()
            .filter_map(|path| trail.along(path))
            .filter_map(with_example)
            .collect()
    }

    /// `None` if the dead-letter exchange does not exist.
    fn start(&self) -> Option<Start<'t>> {
        Some(Start {
            exchange: self.model.exchange(self.route.exchange)?,
            key: self.trail.key,
            has_died: true,
        })
    }

    fn queue_name(&self, queue: QueueId) -> String {
        self.model.queues[queue].name.to_owned()
    }
}
