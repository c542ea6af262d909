//! Follows every kind of message that arrives in a queue through that queue's dead-letter route.

use super::{Code, Example, Linter};
use crate::{
    contract::Message,
    model::{
        ExchangeKind, Model, Target,
        envelope::Death,
        graph::add_reachable,
        route::Edge,
        search::{Search, Start},
        settings::{DeadLetter, Settings},
        traffic::Arrival,
    },
    rabbitmq::Action,
    text::{shown, some_of},
};
use std::collections::HashSet;

/// Messages as they leave a queue.
struct Departure<'a, 't> {
    model: &'a Model<'t>,
    search: &'a Search,
    /// Its `queue` is the one that they leave, and the last that they have `left`.
    trail: Arrival<'t>,
    route: DeadLetter<'t>,
    settings: &'a Settings<'t>,
}

/// A sentence that starts after the queue's name, the fix, and the message that shows it.
type Found = (String, String, Message);

impl<'t> Linter<'_, 't> {
    pub(super) fn dead_letters(&mut self, search: &Search) {
        let model = self.model;
        let mut published = HashSet::new();
        add_reachable(
            &mut published,
            model
                .publisher_exchanges()
                .into_iter()
                .map(Target::Exchange),
            |target| match target {
                Target::Exchange(exchange) => model.successors(exchange).collect(),
                Target::Queue(_) => Vec::new(),
            },
        );
        let (mut reported, mut seen) = (HashSet::new(), HashSet::new());
        model.visit_arrivals(
            search,
            |queue| !model.dead_letters(queue).is_empty(),
            |arrival, example| {
                for (route, settings) in model.dead_letters(arrival.queue) {
                    let departure = Departure {
                        model,
                        search,
                        trail: arrival.leaving(settings),
                        route,
                        settings,
                    };
                    let trail = &departure.trail;
                    let key = trail.key.ok_or_else(|| trail.shape.key.clone());
                    let state = (
                        key,
                        trail.shape.headers.clone(),
                        trail.origin(),
                        trail.barred(),
                        trail.avoided.clone(),
                    );
                    if !seen.insert((trail.queue, route.exchange, state)) {
                        continue;
                    }
                    let checks: [(Code, &dyn Fn() -> Option<Found>); 4] = [
                        (Code::DeadLetterLost, &|| departure.lost(&example)),
                        (Code::DeadLetterCycle, &|| departure.cycle()),
                        (Code::RetryReachesOthers, &|| departure.strays(&published)),
                        (Code::RetryUncapped, &|| departure.uncapped()),
                    ];
                    for (code, check) in checks {
                        let identity = (code, trail.queue, route.exchange);
                        if let Some(found) = (!reported.contains(&identity)).then(check).flatten() {
                            reported.insert(identity);
                            self.report_departure(code, &departure, found);
                        }
                    }
                }
            },
        );
        self.fans_out();
    }

    fn report_departure(&mut self, code: Code, departure: &Departure, (what, fix, message): Found) {
        let Departure {
            model,
            trail,
            route,
            ..
        } = departure;
        let name = model.queues[trail.queue].name;
        let steps = model
            .contract_steps(&trail.left)
            .into_iter()
            .map(|(action, queue)| (action, queue.to_owned()))
            .collect();
        let text = format!(
            "queue {name} dead-letters to {}, {what}",
            model.old_route_text(*route)
        );
        self.report(code, name, route.origin.old_line(), text, fix)
            .example = Some(Example { message, steps });
    }

    /// Keys on the bindings of a fanout exchange, or on the queues that use it, suggest that it was meant to be direct.
    fn fans_out(&mut self) {
        let model = self.model;
        let mut users = vec![Vec::new(); model.exchanges.len()];
        for (route, _) in (0..model.queues.len()).flat_map(|queue| model.dead_letters(queue)) {
            if let Some(exchange) = model.exchange(route.exchange) {
                users[exchange].push(route.key);
            }
        }
        for (node, keys) in model
            .exchanges
            .iter()
            .zip(users)
            .filter(|(node, _)| node.kind == ExchangeKind::Fanout)
        {
            let links: Vec<_> = node
                .outgoing
                .iter()
                .map(|&binding| &model.bindings[binding])
                .collect();
            let keyed = links
                .windows(2)
                .any(|pair| pair[0].declared.routing_key != pair[1].declared.routing_key)
                || keys
                    .iter()
                    .flatten()
                    .any(|key| keys.iter().flatten().next() != Some(key));
            let mut targets: Vec<_> = links.iter().map(|link| model.name(link.to)).collect();
            targets.sort_unstable();
            targets.dedup();
            if keyed && !keys.is_empty() && targets.len() > 1 {
                let (name, targets) = (node.name, some_of(&targets));
                let message = format!(
                    "the fanout exchange {name} ignores keys, so every dead letter goes to {targets}"
                );
                self.report(
                    Code::DeadLetterFansOut,
                    name,
                    node.old_line(),
                    message,
                    "make it a direct exchange",
                );
            }
        }
    }
}

impl<'t> Departure<'_, 't> {
    fn start(&self) -> Option<Start<'t>> {
        Some(Start {
            exchange: self.model.exchange(self.route.exchange)?,
            key: self.trail.key,
            has_died: true,
        })
    }

    /// The arrivals that `trail` leads to, at the queues that are `wanted`, with an example of each.
    fn reaching(
        &self,
        trail: &Arrival<'t>,
        wanted: impl Fn(usize) -> bool,
    ) -> Vec<(Arrival<'t>, Message)> {
        let follow = |_, edge: &Edge| edge.to.queue().is_none_or(&wanted).then_some(false);
        let paths = self.start().into_iter().flat_map(|start| {
            self.model
                .marked_paths(self.search, start, &trail.shape, follow)
        });
        let with_example = |arrival: Arrival<'t>| {
            let example = self.model.examples(self.search, &arrival).next()?;
            Some((arrival, example))
        };
        paths
            .filter_map(|path| trail.along(path))
            .filter_map(with_example)
            .collect()
    }

    fn lost(&self, example: &Message) -> Option<Found> {
        let Departure {
            model,
            search,
            trail,
            route,
            settings,
        } = self;
        let holds = settings.at_least_once && settings.overflow == "reject-publish";
        let fate = if holds {
            "stay stuck in it"
        } else {
            "are lost"
        };
        let Some(start) = self.start() else {
            let what = format!(
                "which does not exist{}, so its dead letters {fate}",
                model.old_exchange_hint(route.exchange)
            );
            return Some((
                what,
                "declare it and bind a queue to it, or correct the name".into(),
                example.clone(),
            ));
        };
        let is_bare =
            !route.exchange.is_empty() && model.successors(start.exchange).next().is_none();
        if is_bare {
            let fix = format!("bind a queue to {}", route.exchange);
            return Some((
                format!("which has no bindings, so its dead letters {fate}"),
                fix,
                example.clone(),
            ));
        }
        if trail.is_unusual && trail.key.is_none() {
            return None;
        }
        // A binding to a dead end keeps a message from an alternate, so each way to an exchange is tried too.
        let ways = model.marked_paths(search, start, &trail.shape, |_, edge| {
            edge.to.queue().is_none().then_some(false)
        });
        let lost = ways.into_iter().find_map(|way| {
            let narrowed = Arrival {
                shape: way.shape,
                ..trail.clone()
            };
            model
                .examples(search, &narrowed)
                .find(|message| self.reaches_nothing(start, message))
        })?;
        let key = shown(trail.key.unwrap_or(&lost.key));
        let fix = match route.exchange {
            "" => "set the dead-letter key to the name of a queue".into(),
            exchange => format!(
                "bind a queue to {exchange} for it, or give {exchange} an alternate exchange"
            ),
        };
        Some((
            format!("where messages with the key {key} reach no queue and {fate}"),
            fix,
            lost,
        ))
    }

    fn reaches_nothing(&self, start: Start, message: &Message) -> bool {
        let Departure { model, trail, .. } = self;
        let mut headers = message.headers.clone();
        let mut exchange = message.exchange.as_str();
        for (position, &(queue, action)) in trail.left.iter().enumerate() {
            Death {
                is_first: position == 0,
                queue: model.queues[queue].name,
                action,
                exchange,
            }
            .write_to(&mut headers);
            exchange = model
                .dead_letters(queue)
                .first()
                .map_or(exchange, |(route, _)| route.exchange);
        }
        let route = model.route(
            start.exchange,
            &[trail.key.unwrap_or(&message.key)],
            &headers,
            None,
        );
        self.search.spend(route.edges.len() / 16);
        route.queues.is_empty() && route.uncertainty.is_none()
    }

    fn cycle(&self) -> Option<Found> {
        let barred = Some(self.trail.barred()).filter(|barred| !barred.is_empty())?;
        let (back, message) = self
            .reaching(&self.trail, |queue| barred.contains(&queue))
            .into_iter()
            .next()?;
        let name = self.model.queues[back.queue].name;
        let what = format!(
            "which leads back to {name}; RabbitMQ drops a message that goes round without a reject"
        );
        Some((
            what,
            "take the TTL off one queue of the loop, or dead-letter to a queue outside it".into(),
            message,
        ))
    }

    /// The ways back to the queue that rejected the messages.
    fn retries(&self) -> Vec<(Arrival<'t>, Message)> {
        let origin = self
            .trail
            .origin()
            .filter(|origin| !self.trail.barred().contains(origin));
        origin
            .map(|origin| self.reaching(&self.trail, |queue| queue == origin))
            .unwrap_or_default()
    }

    fn strays(&self, published: &HashSet<Target>) -> Option<Found> {
        self.retries().into_iter().find_map(|(back, _)| {
            let is_other = |queue| queue != back.queue && published.contains(&Target::Queue(queue));
            let (other, message) = self.reaching(&back, is_other).into_iter().next()?;
            let [meant, other] =
                [back.queue, other.queue].map(|queue| self.model.queues[queue].name);
            let fix = format!("dead-letter to the default exchange with the key {meant}");
            Some((
                format!("so a retry for {meant} also goes to {other}"),
                fix,
                message,
            ))
        })
    }

    fn uncapped(&self) -> Option<Found> {
        let (back, message) = self.retries().into_iter().next()?;
        let rejects = self.trail.left.contains(&(back.queue, Action::Reject));
        let name = self.model.queues[back.queue].name;
        let what = format!(
            "which leads back to {name}; RabbitMQ never stops a message that keeps being rejected"
        );
        rejects.then(|| {
            (
                what,
                "have the consumer count x-death and give up".into(),
                message,
            )
        })
    }
}
