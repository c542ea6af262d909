//! Which bindings, alternate exchanges and dead-letter routes a contract guards.
//!
//! A case guards such a part of the topology if the case would go differently without it. To pass
//! through the part is not enough, since another way may lead to the same queues.

use crate::{
    contract::Case,
    model::{
        DEFAULT_EXCHANGE, ExchangeId, Model, QueueId, Target,
        journey::{Hop, Journey, Leg},
        route::{Edge, RoutePart, Via},
    },
    rabbitmq::{Action, Outcome},
    source::Location,
    topology::{Binding, Table},
};
use std::collections::{HashMap, HashSet};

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
}

/// All of a case that decides its journey. Cases that agree in this guard the same parts.
#[derive(PartialEq, Eq, Hash)]
struct JourneyKey<'c> {
    exchange: &'c str,
    key: &'c str,
    headers: &'c Table,
    steps: Vec<(Action, &'c str)>,
}

pub fn coverage<'t>(model: &Model<'t>, cases: &[Case]) -> Coverage<'t> {
    let mut guarded = HashSet::new();
    let mut followed = HashSet::new();
    for case in cases {
        let message = &case.message;
        let key = JourneyKey {
            exchange: &message.exchange,
            key: &message.key,
            headers: &message.headers,
            steps: case.actions().collect(),
        };
        if followed.insert(key) {
            let journey = model.travel(message, case.actions(), None);
            add_guarded_parts(model, case, &journey, &mut guarded);
        }
    }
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

/// Whether some case expects a message to be refused, returned or dropped, or to be caught by an
/// alternate exchange.
pub fn has_negative_control(model: &Model, cases: &[Case]) -> bool {
    let expects_no_delivery =
        |case: &Case| case.outcome != Outcome::Confirmed || case.queues.is_empty();
    if cases.iter().any(expects_no_delivery) {
        return true;
    }
    let has_alternates = (0..model.exchanges.len()).any(|id| has_useful_alternate(model, id));
    has_alternates
        && cases
            .iter()
            .any(|case| takes_an_alternate(&model.travel(&case.message, [], None)))
}

/// Whether the message passes from some exchange to its alternate.
pub fn takes_an_alternate(journey: &Journey) -> bool {
    let legs = journey.hops.iter().flat_map(|hop| &hop.legs);
    legs.flat_map(|leg| &leg.route.edges)
        .any(|edge| edge.via == Via::Alternate)
}

fn all_parts(model: &Model) -> Vec<RoutePart> {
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

/// Adds the parts that `case`, whose journey this is, guards.
///
/// The sure test is to travel again without the part, but to do that for every part would take
/// quadratic time. So the shape of the route settles most, and only the rest are tested.
pub fn add_guarded_parts(
    model: &Model,
    case: &Case,
    journey: &Journey,
    guarded: &mut HashSet<RoutePart>,
) {
    let mut unsettled = HashSet::new();
    for hop in predictable_hops(journey) {
        let keeping_a_copy = hop.copies.iter().map(|(queue, _)| *queue).collect();
        for leg in &hop.legs {
            if let Some((queue, _)) = leg.source {
                unsettled.insert(RoutePart::DeadLetter(queue));
            }
            let shape = LegShape::of(model, leg);
            shape.add_indispensable_parts(&keeping_a_copy, guarded);
            unsettled.extend(shape.parts_that_may_matter());
        }
    }
    for part in unsettled {
        if !guarded.contains(&part) && goes_differently_without(model, case, journey, part) {
            guarded.insert(part);
        }
    }
}

fn predictable_hops<'j, 'a>(journey: &'j Journey<'a>) -> impl Iterator<Item = &'j Hop<'a>> {
    journey
        .hops
        .iter()
        .take_while(|hop| hop.uncertainty_when_alone().is_none())
}

fn goes_differently_without(
    model: &Model,
    case: &Case,
    journey: &Journey,
    part: RoutePart,
) -> bool {
    let without = model.travel(&case.message, case.actions(), Some(part));
    let hop_differs = |(before, after): (&Hop, &Hop)| {
        after.uncertainty_when_alone().is_some()
            || model.predicted_hop(before) != model.predicted_hop(after)
    };
    without.outcome != journey.outcome
        || predictable_hops(journey)
            .zip(&without.hops)
            .any(hop_differs)
}

/// The edges of one leg, arranged to show which of them the message could do without.
struct LegShape<'l> {
    leg: &'l Leg<'l>,
    edges_into: HashMap<Target, Vec<&'l Edge>>,
    /// Each is the only binding that matches on an exchange that may have an alternate. Without
    /// it the alternate takes over, and may reach the same queues.
    backed_by_alternate: HashSet<&'l Edge>,
}

impl<'l> LegShape<'l> {
    fn of(model: &Model, leg: &'l Leg<'l>) -> LegShape<'l> {
        let edges = &leg.route.edges;
        let mut edges_into = HashMap::<Target, Vec<&Edge>>::new();
        for edge in edges {
            edges_into.entry(edge.to).or_default().push(edge);
        }
        let mut backed_by_alternate = HashSet::new();
        for edges_of_one_exchange in edges.chunk_by(|a, b| a.from == b.from) {
            if let [edge] = edges_of_one_exchange
                && edge.via != Via::Alternate
                && !matches!(model.alternate(edge.from), Ok(None))
            {
                backed_by_alternate.insert(edge);
            }
        }
        LegShape {
            leg,
            edges_into,
            backed_by_alternate,
        }
    }

    /// Walks back from each queue that keeps a copy, for as long as there is only one way in.
    fn add_indispensable_parts(
        &self,
        keeping_a_copy: &HashSet<QueueId>,
        guarded: &mut HashSet<RoutePart>,
    ) {
        let route = &self.leg.route;
        let mut walked = HashSet::new();
        for &queue in route
            .queues
            .iter()
            .filter(|queue| keeping_a_copy.contains(queue))
        {
            let mut target = Target::Queue(queue);
            while walked.insert(target)
                && let Some(edge) = self.only_edge_into(target)
            {
                if !self.backed_by_alternate.contains(edge) {
                    guarded.extend(edge.part());
                }
                if route.exchanges.first() == Some(&edge.from) {
                    break;
                }
                target = Target::Exchange(edge.from);
            }
        }
    }

    /// All but the edges into a queue that another edge reaches too. One of those matters only if
    /// its removal brings an alternate into play.
    fn parts_that_may_matter(&self) -> impl Iterator<Item = RoutePart> {
        let is_redundant = |edge: &Edge| {
            edge.to.queue().is_some()
                && self.only_edge_into(edge.to).is_none()
                && !self.backed_by_alternate.contains(edge)
        };
        let edges = self.leg.route.edges.iter();
        edges
            .filter(move |edge| !is_redundant(edge))
            .filter_map(Edge::part)
    }

    fn only_edge_into(&self, target: Target) -> Option<&'l Edge> {
        match self.edges_into.get(&target)?[..] {
            [edge] => Some(edge),
            _ => None,
        }
    }
}
