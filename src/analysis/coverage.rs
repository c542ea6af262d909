//! Which bindings, alternate exchanges and dead-letter routes could be removed without any case noticing.

use crate::{
    contract::Case,
    history::{Coverage, Located, at},
    model::{
        DEFAULT_EXCHANGE, Model, Target,
        journey::{Hop, Journey, Leg},
        route::{Edge, RoutePart, Via},
    },
    rabbitmq::Outcome,
    text::shown,
};
use std::collections::{HashMap, HashSet};

impl Model<'_> {
    pub fn coverage(&self, cases: &[Case]) -> Coverage {
        let (mut noticed, mut seen) = (HashSet::new(), HashSet::new());
        for case in cases {
            let message = &case.message;
            if seen.insert((
                &message.exchange,
                &message.key,
                &message.headers,
                case.actions().collect::<Vec<_>>(),
            )) {
                self.notice(
                    case,
                    &self.travel(message, case.actions(), None),
                    &mut noticed,
                );
            }
        }
        let parts = self.parts();
        let unnoticed = parts
            .iter()
            .filter(|part| !noticed.contains(part))
            .filter_map(|part| self.describe(*part));
        Coverage {
            total: parts.len(),
            unnoticed: unnoticed.collect(),
            minimum_percent: None,
        }
    }

    /// Whether some case expects a message to be refused, returned, dropped or caught by an alternate exchange.
    pub fn has_negative_control(&self, cases: &[Case]) -> bool {
        let takes_an_alternate = |case: &Case| {
            let journey = self.travel(&case.message, [], None);
            journey
                .hops
                .iter()
                .flat_map(|hop| &hop.legs)
                .flat_map(|leg| &leg.route.edges)
                .any(|e| e.via == Via::Alternate)
        };
        cases
            .iter()
            .any(|case| case.outcome != Outcome::Confirmed || case.queues.is_empty())
            || self
                .parts()
                .iter()
                .any(|part| matches!(part, RoutePart::Alternate(_)))
                && cases.iter().any(takes_an_alternate)
    }

    fn parts(&self) -> Vec<RoutePart> {
        // A broad policy gives alternates to the broker's own unused exchanges, and to the alternate itself.
        let has_alternate = |&id: &usize| {
            let node = &self.exchanges[id];
            let used =
                id != DEFAULT_EXCHANGE && (node.declared.is_some() || !node.outgoing.is_empty());
            used && self
                .alternates(id)
                .options()
                .flatten()
                .any(|alternate| alternate.exchange != node.name)
        };
        let alternates = (0..self.exchanges.len())
            .filter(has_alternate)
            .map(RoutePart::Alternate);
        let dead_letters = (0..self.queues.len())
            .filter(|&id| !self.dead_letters(id).is_empty())
            .map(RoutePart::DeadLetter);
        (0..self.bindings.len())
            .map(RoutePart::Binding)
            .chain(alternates)
            .chain(dead_letters)
            .collect()
    }

    fn describe(&self, part: RoutePart) -> Option<Located> {
        Some(match part {
            RoutePart::Binding(id) => at(
                self.bindings[id].declared.line,
                self.bindings[id].declared.to_string(),
            ),
            RoutePart::Alternate(id) => {
                let alternate = self.alternates(id).options().flatten().next()?;
                let (from, to) = (self.exchanges[id].name, shown(alternate.exchange));
                at(
                    alternate.origin.old_line(),
                    format!("alternate exchange {from} -> {to}"),
                )
            }
            RoutePart::DeadLetter(id) => {
                let (route, _) = *self.dead_letters(id).first()?;
                at(
                    route.origin.old_line(),
                    format!(
                        "dead-letter route {} -> {}",
                        self.queues[id].name,
                        shown(route.exchange)
                    ),
                )
            }
        })
    }

    /// Adds the parts without which `case`, whose journey this is, would go differently.
    pub fn notice(&self, case: &Case, journey: &Journey, noticed: &mut HashSet<RoutePart>) {
        let hops: Vec<_> = journey
            .hops
            .iter()
            .take_while(|hop| hop.uncertainty_when_alone().is_none())
            .collect();
        let mut unsure = HashSet::new();
        for hop in &hops {
            let keeping = hop.copies.iter().map(|(queue, _)| *queue).collect();
            for leg in &hop.legs {
                unsure.extend(leg.source.map(|(queue, _)| RoutePart::DeadLetter(queue)));
                self.sort_edges(&keeping, leg, noticed, &mut unsure);
            }
        }
        unsure.retain(|part| !noticed.contains(part));
        for part in unsure {
            let other = self.travel(&case.message, case.actions(), Some(part));
            let differs = |(a, b): (&&Hop, &Hop)| {
                b.uncertainty_when_alone().is_some()
                    || self.predicted_hop(a) != self.predicted_hop(b)
            };
            if other.outcome != journey.outcome || hops.iter().zip(&other.hops).any(differs) {
                noticed.insert(part);
            }
        }
    }

    /// Settles most edges from the route's shape, since routing again without each would take quadratic time.
    fn sort_edges(
        &self,
        keeping: &HashSet<usize>,
        leg: &Leg,
        noticed: &mut HashSet<RoutePart>,
        unsure: &mut HashSet<RoutePart>,
    ) {
        let edges = &leg.route.edges;
        let mut ways_in = HashMap::<Target, Vec<&Edge>>::new();
        for edge in edges {
            ways_in.entry(edge.to).or_default().push(edge);
        }
        // Without the only binding that matches, the alternate takes over, and may reach the same queues.
        let lone = edges
            .chunk_by(|a, b| a.from == b.from)
            .filter(|run| run.len() == 1)
            .map(|run| &run[0]);
        let replaceable: HashSet<_> = lone
            .filter(|edge| {
                edge.via != Via::Alternate && !matches!(self.alternate(edge.from), Ok(None))
            })
            .collect();
        let mut walked = HashSet::new();
        for queue in leg
            .route
            .queues
            .iter()
            .filter(|queue| keeping.contains(queue))
        {
            let mut target = Target::Queue(*queue);
            while let Some(&[edge]) = ways_in
                .get(&target)
                .map(Vec::as_slice)
                .filter(|_| walked.insert(target))
            {
                noticed.extend(edge.part().filter(|_| !replaceable.contains(edge)));
                target = Target::Exchange(edge.from);
                if leg.route.exchanges.first() == Some(&edge.from) {
                    break;
                }
            }
        }
        let is_spare = |edge: &Edge| edge.to.queue().is_some() && ways_in[&edge.to].len() > 1;
        unsure.extend(
            edges
                .iter()
                .filter(|e| replaceable.contains(e) || !is_spare(e))
                .filter_map(Edge::part),
        );
    }
}
