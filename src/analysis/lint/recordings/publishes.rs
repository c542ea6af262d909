//! Recorded messages that reach no queue, or whose route is not known.

use super::{
    RecordingProblem, Routed, Unroutable,
    nearest::{self, Candidates},
};
use crate::{
    analysis::{
        lint::{About, Example, Finding, Problem, links::Linked},
        recorded::{self, Cause},
    },
    model::{BindingId, ExchangeId, Model, Target, refusal::PublishRefusal},
    topology::ObjectKey,
};
use std::collections::{HashMap, HashSet};

/// The bindings that stand for subscribers. One of a temporary queue or of a link's own queue does
/// not show that the subscribers are among the sources, and is not named to people.
struct LastingBindings<'m, 't> {
    model: &'m Model<'t>,
    passing_queues: HashSet<&'t str>,
    by_exchange: HashMap<ExchangeId, Candidates<BindingId>>,
}

pub fn check(model: &Model, linked: &Linked, messages: &[Routed], findings: &mut Vec<Finding>) {
    let mut passing_queues = recorded::temporary_queues(model.topology);
    passing_queues.extend(linked.private.iter().map(|&queue| model.queues[queue].name));
    let mut bindings = LastingBindings {
        model,
        passing_queues,
        by_exchange: HashMap::new(),
    };
    let may_be_incomplete = model.topology.recorded.partial().next().is_some();
    for message in messages {
        for cause in causes_of_doubt(model, message) {
            let sent = message.sent();
            findings.push(finding(
                message,
                RecordingProblem::RouteUnknown { sent, cause },
            ));
        }
        if let Some(why) = why_unroutable(model, &mut bindings, message) {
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
    bindings: &mut LastingBindings,
    message: &Routed,
) -> Option<Unroutable> {
    let Routed { publish, route, .. } = message;
    match &route.refusal {
        Some(PublishRefusal::NoSuchExchange(name)) => {
            let similar = model.similar_exchange(name).map(str::to_owned);
            return Some(Unroutable::ExchangeMissing { similar });
        }
        Some(refusal) => return Some(Unroutable::Refused(refusal.clone())),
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
    // An alternate without a queue does not excuse the exchange that sent the message there.
    let is_subscribed_to = |exchange: ExchangeId| {
        let mut incoming = model.exchanges[exchange].incoming.iter();
        model.exchanges[exchange].name == publish.exchange
            || incoming.any(|id| route.certain.bindings.contains(id))
    };
    let wanted = message.text();
    let mut missed = Vec::new();
    for &exchange in &route.certain.exchanges {
        let near: Vec<_> = bindings.of(exchange).near(&wanted).collect();
        if near.is_empty() && is_subscribed_to(exchange) {
            let exchange = name(exchange);
            return Some(Unroutable::NothingBound { exchange });
        }
        missed.extend(near);
    }
    missed.retain(|(_, id)| !route.certain.bindings.contains(id));
    let nearest = missed.into_iter().min();
    Some(Unroutable::NoBindingMatches {
        nearest: nearest.map(|(_, id)| model.bindings[id].declared.key()),
    })
}

impl LastingBindings<'_, '_> {
    fn of(&mut self, exchange: ExchangeId) -> &Candidates<BindingId> {
        let model = self.model;
        let is_lasting = |&id: &BindingId| match model.bindings[id].to {
            Target::Queue(queue) => !self.passing_queues.contains(model.queues[queue].name),
            Target::Exchange(_) => true,
        };
        let with_text = |id: BindingId| {
            let binding = model.bindings[id].declared;
            (nearest::text(&binding.routing_key, &binding.arguments), id)
        };
        self.by_exchange.entry(exchange).or_insert_with(|| {
            let all = model.exchanges[exchange].outgoing.iter().copied();
            Candidates::new(all.filter(is_lasting).map(with_text))
        })
    }
}
