//! Which bindings, alternate exchanges, dead-letter routes and links a contract guards.
//!
//! A case guards such a part of the topology if it would notice the part's removal. To pass through
//! the part is not enough: another way may lead to the same queues, and a case with `reaches`, `never`
//! or `one_of` does not look at every queue.

mod across;
mod guard;
mod leg;
mod watch;

pub use across::{CasesOfVhost, coverage_across_links, guardable_links};
pub use guard::add_guarded_parts;

use crate::{
    contract::{Case, Properties, QueueRules},
    model::{
        DEFAULT_EXCHANGE, ExchangeId, Model,
        journey::Journey,
        links::LinkName,
        route::{RoutePart, Via},
    },
    rabbitmq::{Action, Outcome},
    source::Location,
    topology::{Binding, Table},
};
use std::collections::HashSet;
use watch::Watch;

pub struct Coverage<'t> {
    /// How many parts the topology has.
    pub total: usize,
    /// The parts that could be removed without any case noticing.
    pub unguarded: Vec<Unguarded<'t>>,
}

pub struct Unguarded<'t> {
    pub part: Part<'t>,
    pub location: &'t Location,
}

/// A [`RoutePart`] by names.
pub enum Part<'t> {
    Binding(&'t Binding),
    Alternate {
        exchange: &'t str,
        alternate: &'t str,
    },
    DeadLetterRoute {
        queue: &'t str,
        exchange: &'t str,
    },
    Link(&'t LinkName),
}

/// All of a case that decides its journey. Cases that agree in this, and see every queue, guard the
/// same parts.
#[derive(PartialEq, Eq, Hash)]
struct JourneyKey<'c> {
    exchange: &'c str,
    key: &'c str,
    headers: &'c Table,
    mandatory: bool,
    properties: &'c Properties,
    user: Option<&'c str>,
    is_mqtt: bool,
    steps: Vec<(Action, &'c str)>,
}

pub fn coverage<'t>(model: &Model<'t>, cases: &[Case]) -> Coverage<'t> {
    let guarded = guarded_parts(model, cases);
    let parts = all_parts(model);
    Coverage {
        total: parts.len(),
        unguarded: parts
            .into_iter()
            .filter(|part| !guarded.contains(part))
            .filter_map(|part| Unguarded::of(model, part))
            .collect(),
    }
}

pub fn guarded_parts<'c>(
    model: &Model,
    cases: impl IntoIterator<Item = &'c Case>,
) -> HashSet<RoutePart> {
    let mut guarded = HashSet::new();
    let mut followed = HashSet::new();
    for case in cases {
        let message = &case.message;
        let key = JourneyKey {
            exchange: &message.exchange,
            key: &message.key,
            headers: &message.headers,
            mandatory: message.mandatory,
            properties: &message.properties,
            user: message.user.as_deref(),
            is_mqtt: message.mqtt.is_some(),
            steps: case.actions().collect(),
        };
        if sees_every_queue(case) && !followed.insert(key) {
            continue;
        }
        if let Some(journeys) = model.choices(message, case.actions(), None) {
            add_guarded_parts(model, case, &journeys, &mut guarded);
        }
    }
    guarded
}

/// Whether the case names the exact queues of each hop, and asks nothing else.
fn sees_every_queue(case: &Case) -> bool {
    let exact = QueueRules::default();
    let mut steps = case.then.iter();
    case.rules == exact && steps.all(|step| step.rules == exact && step.key.is_none())
}

/// Whether some case would notice that a message which should match no binding matches one. It
/// expects the message to be refused, returned or dropped, or to be caught by an alternate exchange.
pub fn has_negative_control(model: &Model, cases: &[Case]) -> bool {
    if cases.iter().any(|case| expects_no_delivery(model, case)) {
        return true;
    }
    let has_alternates = (0..model.exchanges.len()).any(|id| has_useful_alternate(model, id));
    has_alternates && cases.iter().any(|case| expects_an_alternate(model, case))
}

fn expects_no_delivery(model: &Model, case: &Case) -> bool {
    if case.outcome != Outcome::Confirmed {
        return true;
    }
    if !case.queues.is_empty() || !case.rules.one_of.is_empty() {
        return false;
    }
    let watch = Watch::new(&case.queues, &case.rules, None);
    model.queues.iter().all(|queue| watch.sees(queue.name))
}

/// A binding that matches silences the alternate, so the case must depend on that.
fn expects_an_alternate(model: &Model, case: &Case) -> bool {
    if !takes_an_alternate(&model.travel(&case.message, [], None)) {
        return false;
    }
    let is_alternate = |part: &RoutePart| matches!(part, RoutePart::Alternate(_));
    !case.rules.allows_others || guarded_parts(model, [case]).iter().any(is_alternate)
}

/// Whether the message passes from some exchange to its alternate.
pub fn takes_an_alternate(journey: &Journey) -> bool {
    let legs = journey.hops.iter().flat_map(|hop| &hop.legs);
    legs.flat_map(|leg| &leg.route.edges)
        .any(|edge| edge.via == Via::Alternate)
}

pub fn all_parts(model: &Model) -> Vec<RoutePart> {
    let bindings = (0..model.bindings.len()).map(RoutePart::Binding);
    let alternates = (0..model.exchanges.len())
        .filter(|&exchange| has_useful_alternate(model, exchange))
        .map(RoutePart::Alternate);
    let dead_letter_routes = (0..model.queues.len())
        .filter(|&queue| !model.dead_letters(queue).is_empty())
        .map(RoutePart::DeadLetter);
    bindings
        .chain(alternates)
        .chain(dead_letter_routes)
        .collect()
}

/// A broad policy also gives an alternate to the broker's own unused exchanges, and to the
/// alternate itself. No contract needs to guard those.
fn has_useful_alternate(model: &Model, exchange: ExchangeId) -> bool {
    let node = &model.exchanges[exchange];
    if exchange == DEFAULT_EXCHANGE || !node.is_in_use() {
        return false;
    }
    let mut alternates = model.alternates(exchange).options().flatten();
    alternates.any(|alternate| alternate.exchange != node.name)
}

impl<'t> Unguarded<'t> {
    /// Where policies tie, this names the first alternate or route that they give.
    fn of(model: &Model<'t>, part: RoutePart) -> Option<Unguarded<'t>> {
        match part {
            RoutePart::Binding(binding) => {
                let declared = model.bindings[binding].declared;
                Some(Unguarded {
                    part: Part::Binding(declared),
                    location: &declared.location,
                })
            }
            RoutePart::Alternate(exchange) => {
                let alternate = model.alternates(exchange).options().flatten().next()?;
                Some(Unguarded {
                    part: Part::Alternate {
                        exchange: model.exchanges[exchange].name,
                        alternate: alternate.exchange,
                    },
                    location: alternate.origin.location,
                })
            }
            RoutePart::DeadLetter(queue) => {
                let (route, _) = *model.dead_letters(queue).first()?;
                Some(Unguarded {
                    part: Part::DeadLetterRoute {
                        queue: model.queues[queue].name,
                        exchange: route.exchange,
                    },
                    location: route.origin.location,
                })
            }
        }
    }
}
