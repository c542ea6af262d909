//! What cases with `links = true` guard: links, and the parts of each vhost on the way.
//!
//! Only such a case can guard a link. So links count only in a contract that has one, and a
//! contract without any is measured as if there were no links.

use super::{Coverage, Part, Unguarded, all_parts, guarded_parts, watch::Watch};
use crate::{
    contract::Case,
    model::{
        Model, Target,
        links::{Link, LinkId, LinkKind, NetworkJourney, NetworkModel, NetworkPart, steps_of},
        route::RoutePart,
    },
    topology::VhostId,
};
use std::collections::HashSet;

/// The cases that are published in one vhost, with its model without links.
pub struct CasesOfVhost<'c, 't> {
    pub vhost: VhostId,
    pub model: &'c Model<'t>,
    pub cases: &'c [Case],
}

/// The parts of the vhosts that have cases, and the links that a case published there could guard.
pub fn coverage_across_links<'t>(
    network: &NetworkModel<'t>,
    groups: &[CasesOfVhost<'_, 't>],
) -> Coverage<'t> {
    let mut guarded = HashSet::new();
    for group in groups {
        for case in group.cases.iter().filter(|case| case.links) {
            guarded_across_links(network, group.vhost, case, &mut guarded);
        }
    }
    let mut coverage = Coverage {
        total: 0,
        unguarded: Vec::new(),
    };
    for group in groups {
        let mut own = guarded_parts(group.model, group.cases.iter().filter(|case| !case.links));
        for part in &guarded {
            if let NetworkPart::Local(vhost, part) = *part
                && vhost == group.vhost
            {
                own.extend(same_part(network.model(vhost), part, group.model));
            }
        }
        let parts = all_parts(group.model);
        coverage.total += parts.len();
        let unguarded = parts.into_iter().filter(|part| !own.contains(part));
        coverage
            .unguarded
            .extend(unguarded.filter_map(|part| Unguarded::of(group.model, part)));
    }
    if !groups
        .iter()
        .flat_map(|group| group.cases)
        .any(|case| case.links)
    {
        return coverage;
    }
    let vhosts: Vec<_> = groups.iter().map(|group| group.vhost).collect();
    let guardable = guardable_links(network, &vhosts);
    let links: &'t [Link] = &network.plan.links;
    for (id, link) in links.iter().enumerate() {
        if guarded.contains(&NetworkPart::Link(id)) {
            coverage.total += 1;
        } else if guardable.contains(&id) {
            coverage.total += 1;
            coverage.unguarded.push(Unguarded {
                part: Part::Link(&link.name),
                location: &link.location,
            });
        }
    }
    coverage
}

/// The links that take messages from one of `vhosts`, and that a case could follow. Federation of
/// a queue moves nothing in a check, and that of an exchange without bindings attracts nothing.
pub fn guardable_links(network: &NetworkModel, vhosts: &[VhostId]) -> Vec<LinkId> {
    let mut guardable = Vec::new();
    for (id, link) in network.plan.links.iter().enumerate() {
        let Some(intake) = link
            .intakes
            .iter()
            .find(|intake| vhosts.contains(&intake.vhost))
        else {
            continue;
        };
        let model = network.model(intake.vhost);
        let is_bound = |queue: usize| !model.queues[queue].incoming.is_empty();
        let attracts =
            link.name.kind == LinkKind::Shovel || model.queue(&intake.queue).is_some_and(is_bound);
        if link.is_consuming() && link.doubt.is_none() && attracts {
            guardable.push(id);
        }
    }
    guardable
}

/// Adds the parts without which `case`, published in `vhost`, would find something else.
fn guarded_across_links(
    network: &NetworkModel,
    vhost: VhostId,
    case: &Case,
    guarded: &mut HashSet<NetworkPart>,
) {
    let steps = steps_of(case);
    let Some(journeys) = network.choices(vhost, &case.message, &steps, None) else {
        return;
    };
    let mut parts = Vec::new();
    for journey in &journeys {
        parts.extend(
            parts_of(journey)
                .into_iter()
                .filter(|part| !guarded.contains(part)),
        );
    }
    if parts.is_empty() {
        return;
    }
    let watches = Watch::each_hop(case);
    let views = |journey: &NetworkJourney| {
        let hops = journey.hops.iter().zip(&watches);
        let certain = hops.take_while(|(hop, _)| hop.uncertainty_when_alone().is_none());
        let seen =
            certain.map(|(hop, watch)| watch.view_by_names(&network.predicted_hop(vhost, hop)));
        (journey.outcome, seen.collect::<Vec<_>>())
    };
    let expected = views(&journeys[0]);
    // A case that is held, or that depends on a pick, notices nothing.
    if expected.1.len() < watches.len() || journeys.iter().any(|journey| views(journey) != expected)
    {
        return;
    }
    for part in parts {
        if guarded.contains(&part) {
            continue;
        }
        let without = network.choices(vhost, &case.message, &steps, Some(part));
        if without.is_none_or(|all| all.iter().any(|journey| views(journey) != expected)) {
            guarded.insert(part);
        }
    }
}

fn parts_of(journey: &NetworkJourney) -> Vec<NetworkPart> {
    let links = journey
        .crossings()
        .map(|crossing| NetworkPart::Link(crossing.link));
    let mut parts: Vec<_> = links.collect();
    for passage in journey.hops.iter().flat_map(|hop| &hop.passages) {
        for leg in &passage.hop.legs {
            let dead_letter = leg.source.map(|(queue, _)| RoutePart::DeadLetter(queue));
            let edges = leg.route.edges.iter();
            // Without one binding of an exchange that picks, it picks among the others.
            let unpicked = edges.filter(|edge| !leg.route.picked_by.contains(&edge.from));
            let own = unpicked.filter_map(|edge| edge.part()).chain(dead_letter);
            parts.extend(own.map(|part| NetworkPart::Local(passage.vhost, part)));
        }
    }
    parts
}

/// `part` of the model `linked`, as a part of `plain`. `None` if only a link declares it.
fn same_part(linked: &Model, part: RoutePart, plain: &Model) -> Option<RoutePart> {
    match part {
        RoutePart::Binding(binding) => {
            let declared = linked.bindings[binding].declared;
            let incoming = match plain.target(declared)? {
                Target::Queue(queue) => &plain.queues[queue].incoming,
                Target::Exchange(exchange) => &plain.exchanges[exchange].incoming,
            };
            let key = declared.key();
            let same = incoming
                .iter()
                .find(|&&id| plain.bindings[id].declared.key() == key);
            same.copied().map(RoutePart::Binding)
        }
        RoutePart::Alternate(exchange) => plain
            .exchange(linked.exchanges[exchange].name)
            .map(RoutePart::Alternate),
        RoutePart::DeadLetter(queue) => plain
            .queue(linked.queues[queue].name)
            .map(RoutePart::DeadLetter),
    }
}
