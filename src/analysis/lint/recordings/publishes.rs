//! Recorded messages that reach no queue, or whose route is not known.

use super::{RecordingProblem, Routed, Unroutable, nearest, selector};
use crate::{
    analysis::{
        lint::{About, Example, Finding, Problem},
        recorded::{self, Cause, PublishRefusal},
    },
    model::{ExchangeId, Model, Target},
    topology::ObjectKey,
};
use std::collections::HashSet;

pub fn check(model: &Model, messages: &[Routed], findings: &mut Vec<Finding>) {
    let temporary = recorded::temporary_queues(model.topology);
    let may_be_incomplete = model.topology.recorded.partial().next().is_some();
    for message in messages {
        for cause in causes_of_doubt(model, message) {
            let sent = message.sent();
            findings.push(finding(
                message,
                RecordingProblem::RouteUnknown { sent, cause },
            ));
        }
        if let Some(why) = why_unroutable(model, &temporary, message) {
            let problem = RecordingProblem::Unroutable {
                sent: message.sent(),
                why,
                may_be_incomplete,
            };
            let example = Example::publish(recorded::message(message.publish));
            findings.push(finding(message, problem).with_example(Some(example)));
        }
    }
}

fn finding(message: &Routed, problem: RecordingProblem) -> Finding {
    let publish = message.publish;
    Finding::new(
        About::Object(ObjectKey::Exchange(publish.exchange.clone())),
        publish.location.clone(),
        Problem::Recording(problem),
    )
}

/// One cause for each header, and one for all ids. An exchange that is declared elsewhere has a
/// note of its own.
fn causes_of_doubt(model: &Model, message: &Routed) -> Vec<Cause> {
    let mut causes: Vec<Cause> = Vec::new();
    for unknown in &message.route.unknowns {
        let cause = Cause::of(model, unknown);
        let has_same_cure = |earlier: &Cause| match (earlier, &cause) {
            (Cause::HeaderNotKept { header, .. }, Cause::HeaderNotKept { header: own, .. }) => {
                header == own
            }
            (Cause::IdCollapsed { .. }, Cause::IdCollapsed { .. }) => true,
            _ => *earlier == cause,
        };
        if !matches!(cause, Cause::DeclaredElsewhere { .. }) && !causes.iter().any(has_same_cure) {
            causes.push(cause);
        }
    }
    causes
}

fn why_unroutable(
    model: &Model,
    temporary: &HashSet<&str>,
    message: &Routed,
) -> Option<Unroutable> {
    let Routed { publish, route, .. } = message;
    match route.refusal {
        Some(PublishRefusal::ExchangeMissing) => {
            let similar = model.similar_exchange(&publish.exchange).map(str::to_owned);
            return Some(Unroutable::ExchangeMissing { similar });
        }
        Some(PublishRefusal::ExchangeInternal) => return Some(Unroutable::ExchangeInternal),
        Some(PublishRefusal::ExtraKeysNoList) => return Some(Unroutable::ExtraKeysNoList),
        None => {}
    }
    if !route.unknowns.is_empty() || route.reaches_temporary_queue {
        return None;
    }
    let name = |exchange: ExchangeId| model.exchanges[exchange].name.to_owned();
    if let Some(exchange) = route.alternate {
        let exchange = name(exchange);
        return Some(Unroutable::TakenByAlternate { exchange });
    }
    if !route.is_lost() {
        return None;
    }
    if publish.exchange.is_empty() {
        let similar = model.similar_queue(&publish.key).map(str::to_owned);
        return Some(Unroutable::QueueMissing { similar });
    }
    let lasting_bindings = |exchange: ExchangeId| {
        let ids = model.exchanges[exchange].outgoing.iter();
        ids.filter(|&&id| match model.bindings[id].to {
            Target::Queue(queue) => !temporary.contains(model.queues[queue].name),
            Target::Exchange(_) => true,
        })
    };
    let passed = || route.certain.exchanges.iter().copied();
    // An alternate without a queue does not excuse the exchange that sent the message there.
    let is_subscribed_to = |exchange: ExchangeId| {
        let mut incoming = model.exchanges[exchange].incoming.iter();
        model.exchanges[exchange].name == publish.exchange
            || incoming.any(|id| route.certain.bindings.contains(id))
    };
    let is_unbound = |&exchange: &ExchangeId| {
        is_subscribed_to(exchange) && lasting_bindings(exchange).next().is_none()
    };
    if let Some(exchange) = passed().find(is_unbound) {
        let exchange = name(exchange);
        return Some(Unroutable::NothingBound { exchange });
    }
    let missed = passed()
        .flat_map(lasting_bindings)
        .filter(|id| !route.certain.bindings.contains(id))
        .map(|&id| model.bindings[id].declared);
    let nearest = nearest(
        &selector(&publish.key, &publish.headers),
        missed,
        |binding| selector(&binding.routing_key, &binding.arguments),
    );
    Some(Unroutable::NoBindingMatches {
        nearest: nearest.map(|binding| binding.key()),
    })
}
