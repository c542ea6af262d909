//! Problems of dead-letter routes.
//!
//! `routes.rs` follows messages along each route. The checks that need no message are here.

mod routes;

use super::{About, Code, Finding, Problem};
use crate::{
    analysis::departure::DeadLetterRoute,
    model::{ExchangeId, ExchangeKind, Model, Target, search::Search},
};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum DeadLetterProblem {
    /// Something goes wrong for messages that leave the queue by this route.
    Route {
        route: DeadLetterRoute,
        problem: RouteProblem,
    },
    /// A fanout exchange is used as if keys chose among these destinations.
    FansOut { destinations: Vec<String> },
    /// The search ran out of budget before it had tried every kind of message.
    SearchIncomplete,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum RouteProblem {
    /// The dead-letter exchange does not exist.
    ExchangeMissing {
        similar: Option<String>,
        fate: Undelivered,
    },
    /// The dead-letter exchange has no bindings and no alternate.
    ExchangeUnbound { fate: Undelivered },
    /// Dead letters with this key reach no queue.
    KeyUnroutable { key: String, fate: Undelivered },
    /// Messages return to this queue with no reject in between, and RabbitMQ then drops them.
    Cycle { queue: String },
    /// A retry for the queue `meant` also goes to `other`.
    RetryReachesOther { meant: String, other: String },
    /// Messages that this queue rejects return to it without end.
    RetryUncapped { queue: String },
}

/// What becomes of a dead letter that reaches no queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Undelivered {
    Lost,
    /// Under at-least-once dead-lettering, it stays in its queue.
    Stuck,
}

impl DeadLetterProblem {
    pub(super) fn code(&self) -> Code {
        match self {
            Self::Route { problem, .. } => problem.code(),
            Self::FansOut { .. } => Code::DeadLetterFansOut,
            Self::SearchIncomplete => Code::NotChecked,
        }
    }
}

impl RouteProblem {
    fn code(&self) -> Code {
        match self {
            Self::ExchangeMissing { .. }
            | Self::ExchangeUnbound { .. }
            | Self::KeyUnroutable { .. } => Code::DeadLetterLost,
            Self::Cycle { .. } => Code::DeadLetterCycle,
            Self::RetryReachesOther { .. } => Code::RetryReachesOthers,
            Self::RetryUncapped { .. } => Code::RetryUncapped,
        }
    }
}

pub(super) fn check(model: &Model, search: &Search, findings: &mut Vec<Finding>) {
    routes::check(model, search, findings);
    check_fanouts(model, findings);
    if !search.is_complete() {
        findings.push(Finding::new(
            About::DeadLetters,
            model.topology.location(),
            Problem::DeadLetter(DeadLetterProblem::SearchIncomplete),
        ));
    }
}

/// Different keys on the bindings of a fanout dead-letter exchange, or on the routes that lead to
/// it, suggest that it was meant to be a direct exchange.
fn check_fanouts(model: &Model, findings: &mut Vec<Finding>) {
    for (exchange, route_keys) in route_keys_by_exchange(model).iter().enumerate() {
        let node = &model.exchanges[exchange];
        if node.kind != ExchangeKind::Fanout || route_keys.is_empty() {
            continue;
        }
        let binding_keys = node
            .outgoing
            .iter()
            .map(|&binding| model.bindings[binding].declared.routing_key.as_str());
        let uses_keys = differ(binding_keys) || differ(route_keys.iter().flatten().copied());
        let destinations = destinations(model, exchange);
        if uses_keys && destinations.len() > 1 {
            let problem = Problem::DeadLetter(DeadLetterProblem::FansOut { destinations });
            findings.push(Finding::of_node(model, Target::Exchange(exchange), problem));
        }
    }
}

/// For each exchange, the key of every dead-letter route that leads to it. A route has `None` if
/// its messages keep their own keys.
fn route_keys_by_exchange<'t>(model: &Model<'t>) -> Vec<Vec<Option<&'t str>>> {
    let mut keys = vec![Vec::new(); model.exchanges.len()];
    for queue in 0..model.queues.len() {
        for (route, _) in model.dead_letters(queue) {
            if let Some(exchange) = model.exchange(route.exchange) {
                keys[exchange].push(route.key);
            }
        }
    }
    keys
}

fn differ<'a>(mut keys: impl Iterator<Item = &'a str>) -> bool {
    let first = keys.next();
    keys.any(|key| Some(key) != first)
}

/// The names that the bindings of `exchange` lead to, sorted and each once.
fn destinations(model: &Model, exchange: ExchangeId) -> Vec<String> {
    let mut names: Vec<_> = model.exchanges[exchange]
        .outgoing
        .iter()
        .map(|&binding| model.name(model.bindings[binding].to).to_owned())
        .collect();
    names.sort_unstable();
    names.dedup();
    names
}
