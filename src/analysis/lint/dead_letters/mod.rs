//! Problems of dead-letter routes.
//!
//! `routes.rs` follows messages along each route. `bystanders.rs` gathers the queues that they
//! reach by mistake. The checks that need no search are here.

mod bystanders;
mod routes;

use super::{About, Code, EDGES_PER_UNIT_OF_WORK, Example, Finding, Problem};
use crate::{
    analysis::departure::DeadLetterRoute,
    contract::Message,
    model::{
        ExchangeId, ExchangeKind, Model, QueueId, Target, search::Search, settings::DeadLetter,
    },
    rabbitmq::Action,
    topology::Table,
};
use std::collections::{BTreeMap, HashSet};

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
        /// Whether the file is of a form that leaves out internal exchanges.
        may_be_internal: bool,
        fate: Undelivered,
    },
    /// The dead-letter exchange has no bindings and no alternate.
    ExchangeUnbound { fate: Undelivered },
    /// Dead letters with this key reach no queue.
    KeyUnroutable { key: String, fate: Undelivered },
    /// Messages return to this queue with no reject in between, and RabbitMQ then drops them.
    Cycle { queue: String },
    /// A retry for the queue `meant` also goes to `others`.
    RetryReachesOthers { meant: String, others: Vec<String> },
    /// A message that one of these queues' consumers publishes for a retry goes to all of them.
    RetryReachesAll { subscribers: Vec<String> },
    /// Dead letters go to these queues, which by their names are for those of other queues.
    ReachesOthers { others: Vec<String> },
    /// A message that was sent to the queue by name reaches no queue when it is rejected.
    ReplayLost,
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
            Self::RetryReachesOthers { .. } | Self::RetryReachesAll { .. } => {
                Code::RetryReachesOthers
            }
            Self::ReachesOthers { .. } => Code::DeadLetterReachesOthers,
            Self::ReplayLost => Code::ReplayLost,
            Self::RetryUncapped { .. } => Code::RetryUncapped,
        }
    }
}

pub(super) fn check(model: &Model, search: &Search, findings: &mut Vec<Finding>) {
    routes::check(model, search, findings);
    check_fanouts(model, findings);
    check_replays(model, search, findings);
    if !search.is_complete() {
        findings.push(Finding::new(
            About::DeadLetters,
            model.topology.location(),
            Problem::DeadLetter(DeadLetterProblem::SearchIncomplete),
        ));
    }
}

/// A finding that stands where the route is set.
fn route_finding(
    model: &Model,
    queue: QueueId,
    route: DeadLetter,
    problem: RouteProblem,
) -> Finding {
    let problem = Problem::DeadLetter(DeadLetterProblem::Route {
        route: route.into(),
        problem,
    });
    Finding::of_node(model, Target::Queue(queue), problem).at(route.origin.location)
}

/// A shovel, or "Move messages" in the management UI, puts a dead letter back through the default
/// exchange. Its key is then the queue's name, and it keeps that key if it is rejected again.
///
/// A queue that is known to lose dead letters already is left out.
fn check_replays(model: &Model, search: &Search, findings: &mut Vec<Finding>) {
    let losing: HashSet<_> = findings
        .iter()
        .filter(|finding| finding.code == Code::DeadLetterLost)
        .filter_map(|finding| model.queue(&finding.subject))
        .collect();
    for queue in (0..model.queues.len()).filter(|queue| !losing.contains(queue)) {
        let name = model.queues[queue].name;
        for (route, settings) in model.dead_letters(queue) {
            if route.key.is_none()
                && settings.usual_action() == Action::Reject
                && let Some(exchange) = model.exchange(route.exchange)
                && is_unroutable(model, search, exchange, name)
            {
                let example = Example {
                    vhost: None,
                    message: Message::new("", name),
                    steps: vec![(Action::Reject, name.to_owned())],
                };
                let finding = route_finding(model, queue, route, RouteProblem::ReplayLost);
                findings.push(finding.with_example(Some(example)));
            }
        }
    }
}

/// Whether a message with this key reaches no queue from `exchange`, whatever its headers.
fn is_unroutable(model: &Model, search: &Search, exchange: ExchangeId, key: &str) -> bool {
    let kind = |exchange: ExchangeId| model.exchanges[exchange].kind;
    if search.is_spent() || !matches!(kind(exchange), ExchangeKind::Direct | ExchangeKind::Topic) {
        return false;
    }
    let route = model.route(exchange, &[key], &Table::new(), None);
    search.spend(route.edges.len() / EDGES_PER_UNIT_OF_WORK);
    let mut kinds = route.exchanges.iter().copied().map(kind);
    route.queues.is_empty()
        && route.uncertainty.is_none()
        && kinds.all(|kind| kind != ExchangeKind::Headers)
}

fn check_fanouts(model: &Model, findings: &mut Vec<Finding>) {
    for (exchange, routes) in routes_by_exchange(model) {
        if is_misused_fanout(model, exchange, &routes) {
            let destinations = destinations(model, exchange);
            let problem = Problem::DeadLetter(DeadLetterProblem::FansOut { destinations });
            findings.push(Finding::of_node(model, Target::Exchange(exchange), problem));
        }
    }
}

/// Different keys on the bindings of a fanout dead-letter exchange, or on the `routes` that lead to
/// it, suggest that it was meant to be a direct exchange.
fn is_misused_fanout(model: &Model, exchange: ExchangeId, routes: &[IncomingRoute]) -> bool {
    let node = &model.exchanges[exchange];
    let binding_keys = node
        .outgoing
        .iter()
        .map(|&binding| model.bindings[binding].declared.routing_key.as_str());
    node.kind == ExchangeKind::Fanout
        && (differ(binding_keys) || differ(routes.iter().filter_map(|route| route.key)))
        && destinations(model, exchange).len() > 1
}

/// A dead-letter route, as seen from its exchange.
struct IncomingRoute<'t> {
    queue: QueueId,
    /// `None` if the messages keep their own keys.
    key: Option<&'t str>,
}

fn routes_by_exchange<'t>(model: &Model<'t>) -> BTreeMap<ExchangeId, Vec<IncomingRoute<'t>>> {
    let mut routes = BTreeMap::<_, Vec<_>>::new();
    for queue in 0..model.queues.len() {
        for (DeadLetter { exchange, key, .. }, _) in model.dead_letters(queue) {
            if let Some(exchange) = model.exchange(exchange) {
                routes
                    .entry(exchange)
                    .or_default()
                    .push(IncomingRoute { queue, key });
            }
        }
    }
    routes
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
