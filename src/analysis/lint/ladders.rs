//! Delay ladders with a broken level, and endpoints that a ladder does not reach.

use super::{Code, Example, Finding, Problem, naming, roles::Roles};
use crate::{
    contract::Message,
    model::{
        ExchangeId, ExchangeKind, Model, QueueId, Target,
        ladder::{Break, Ladder, LevelFault},
        search::{Search, Shape, Start},
    },
    rabbitmq::Action,
};
use std::collections::HashSet;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum LadderProblem {
    /// The exchange of a level binds no queue with this key.
    NoQueue {
        binding_key: String,
    },
    /// The exchange of a level does not bind the exchange `next` with this key.
    NoBindingToNext {
        binding_key: String,
        next: String,
    },
    /// The queue of a level does not dead-letter to the exchange `next`.
    NoDeadLetterToNext {
        next: String,
    },
    /// The queue of a level has a dead-letter key.
    KeyReplaced,
    /// The queue of a level has no TTL. Its digit is worth `expected` milliseconds.
    NoTtl {
        expected: i64,
    },
    WrongTtl {
        ttl: i64,
        expected: i64,
    },
    /// No delayed message reaches the queue from `delivery`, the ladder's last exchange.
    EndpointUnbound {
        delivery: String,
        /// The exchange through which the queue gets its other messages, if it has one.
        exchange: Option<String>,
        /// The end of the keys that are meant for it.
        address: String,
    },
}

impl LadderProblem {
    pub(super) fn code(&self) -> Code {
        match self {
            Self::NoQueue { .. }
            | Self::NoBindingToNext { .. }
            | Self::NoDeadLetterToNext { .. }
            | Self::KeyReplaced
            | Self::NoTtl { .. } => Code::DelayLadderBroken,
            Self::WrongTtl { .. } => Code::DelayLadderTtl,
            Self::EndpointUnbound { .. } => Code::DelayEndpointUnbound,
        }
    }
}

pub(super) fn check(model: &Model, roles: &Roles, search: &Search, findings: &mut Vec<Finding>) {
    let ladders = model.ladders();
    let breaks = ladders.iter().flat_map(|ladder| &ladder.breaks);
    findings.extend(breaks.map(|broken| break_finding(model, broken)));

    // NServiceBus keeps an old ladder beside a new one, so it is enough that one reaches a queue.
    let Some(ladder) = ladders
        .iter()
        .max_by_key(|ladder| model.exchanges[ladder.delivery].outgoing.len())
    else {
        return;
    };
    let mut served: HashSet<_> = ladders.iter().flat_map(Ladder::queues).collect();
    for ladder in &ladders {
        served.extend(queues_served(model, search, ladder));
    }
    // What an unfinished search has not found may be served all the same.
    if !search.is_complete() {
        return;
    }
    let endpoints = Endpoints::of(model, ladder);
    for queue in (0..model.queues.len()).filter(|queue| !served.contains(queue)) {
        if may_want_delays(model, roles, queue) {
            findings.extend(endpoints.finding(queue));
        }
    }
}

fn break_finding(model: &Model, broken: &Break) -> Finding {
    let next = model.exchanges[broken.next].name.to_owned();
    let of_exchange = |problem| {
        Finding::of_node(
            model,
            Target::Exchange(broken.exchange),
            Problem::Ladder(problem),
        )
    };
    let of_queue =
        |queue, problem| Finding::of_node(model, Target::Queue(queue), Problem::Ladder(problem));
    match broken.fault.clone() {
        LevelFault::NoQueue { binding_key } => of_exchange(LadderProblem::NoQueue { binding_key }),
        LevelFault::NoBindingToNext { binding_key } => {
            of_exchange(LadderProblem::NoBindingToNext { binding_key, next })
        }
        LevelFault::NoDeadLetterToNext { queue } => {
            of_queue(queue, LadderProblem::NoDeadLetterToNext { next })
        }
        LevelFault::KeyReplaced { queue } => of_queue(queue, LadderProblem::KeyReplaced),
        LevelFault::WrongTtl { queue, expected } => {
            let mut ttls = model.settings(queue).options().map(|settings| settings.ttl);
            match ttls.find(|&ttl| ttl != Some(expected)).flatten() {
                Some(ttl) => of_queue(queue, LadderProblem::WrongTtl { ttl, expected }),
                None => of_queue(queue, LadderProblem::NoTtl { expected }),
            }
        }
    }
}

/// The queues that some message reaches when it leaves the ladder, with the digits still in its key.
fn queues_served(model: &Model, search: &Search, ladder: &Ladder) -> Vec<QueueId> {
    let start = Start::publish(ladder.delivery);
    model
        .delayed_keys(ladder, 1, None)
        .into_iter()
        .flat_map(|key| {
            let shape = Shape {
                key,
                ..Shape::everything()
            };
            model.paths(search, start, &shape, |_| true)
        })
        .filter_map(|path| path.end.queue())
        .collect()
}

/// Frameworks bind no temporary queue to a ladder, and none that only stores failures or copies.
fn may_want_delays(model: &Model, roles: &Roles, queue: QueueId) -> bool {
    let declared = model.queues[queue].declared;
    declared.durable
        && !declared.auto_delete
        && !roles.final_queues.contains(&queue)
        && !naming::suggests_failures(&declared.name)
        && !naming::suggests_audit(&declared.name)
        && !naming::suggests_waiting(&declared.name)
}

/// Tells an endpoint from the other queues of a vhost, by its likeness to those that are bound.
struct Endpoints<'a, 't> {
    model: &'a Model<'t>,
    ladder: &'a Ladder,
    /// The exchanges that the delivery exchange binds.
    bound_exchanges: HashSet<ExchangeId>,
}

impl<'a, 't> Endpoints<'a, 't> {
    fn of(model: &'a Model<'t>, ladder: &'a Ladder) -> Endpoints<'a, 't> {
        let exchange = |target| match target {
            Target::Exchange(exchange) => Some(exchange),
            Target::Queue(_) => None,
        };
        Endpoints {
            model,
            ladder,
            bound_exchanges: model
                .successors(ladder.delivery)
                .filter_map(exchange)
                .collect(),
        }
    }

    /// A queue is an endpoint if it has an exchange of its own name, or shares one with a bound
    /// endpoint. Where the ladder binds no exchange at all, every queue is one.
    fn finding(&self, queue: QueueId) -> Option<Finding> {
        let model = self.model;
        let node = &model.queues[queue];
        let mut bindings = node.incoming.iter().map(|&id| &model.bindings[id]);
        let binding = bindings.find(|binding| {
            binding.declared.source == node.name || self.bound_exchanges.contains(&binding.from)
        });
        if binding.is_none() && !self.bound_exchanges.is_empty() {
            return None;
        }
        let address = match binding {
            Some(binding) if model.exchanges[binding.from].kind == ExchangeKind::Topic => {
                binding.declared.routing_key.trim_start_matches("#.")
            }
            _ => node.name,
        };
        let problem = Problem::Ladder(LadderProblem::EndpointUnbound {
            delivery: model.exchanges[self.ladder.delivery].name.to_owned(),
            exchange: binding.map(|binding| binding.declared.source.clone()),
            address: address.to_owned(),
        });
        Some(
            Finding::of_node(model, Target::Queue(queue), problem)
                .with_example(self.example(address)),
        )
    }

    /// A message with the shortest delay.
    fn example(&self, address: &str) -> Option<Example> {
        let model = self.model;
        let last_queue = self.ladder.levels.last()?.queue?;
        let entry = model.exchanges[self.ladder.entry()].name;
        Some(Example {
            vhost: None,
            message: Message::new(entry, &self.ladder.key(1, address)),
            steps: vec![(Action::Expire, model.queues[last_queue].name.to_owned())],
        })
    }
}
