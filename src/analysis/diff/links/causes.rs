//! The links, bindings and queues on a message's way that differ between the two sides.

use super::{Networks, declared};
use crate::{
    analysis::diff::{
        cause::{self, Cause, LinkCause},
        differences::Differences,
        sides::{Placed, Side, Sides},
    },
    model::links::{CrossingResult, End, Link, NetworkHop, Obstacle},
    topology::VhostId,
};
use std::collections::HashMap;

pub struct CauseFinder<'n, 'a> {
    networks: &'n Networks<'a>,
    /// Of each pair of vhosts that a message has passed.
    differences: HashMap<Sides<VhostId>, Differences<'a, 'a>>,
}

impl<'n, 'a> CauseFinder<'n, 'a> {
    pub fn new(networks: &'n Networks<'a>) -> Self {
        CauseFinder {
            networks,
            differences: HashMap::new(),
        }
    }

    /// What differs on the way of `hop`, which is one of `side`. Some may be listed twice.
    pub fn causes(&mut self, side: Side, hop: &NetworkHop) -> Vec<Placed<Cause>> {
        let networks = self.networks;
        let network = networks.models[side];
        let mut causes = Vec::new();
        for crossing in &hop.crossings {
            let link = &network.plan.links[crossing.link];
            if declared::has_changed(networks, side, link) {
                causes.push(of_link(networks, side, link));
                let other = declared::namesake(networks, side, link);
                causes.extend(other.map(|other| of_link(networks, side.other(), other)));
            }
            if let Some(what) = stop(link, &crossing.result) {
                causes.push(Placed::new(side, what, &link.location));
            }
        }
        for passage in &hop.passages {
            let Some(vhosts) = networks.on_both_sides(side, passage.vhost) else {
                continue;
            };
            let models = Sides::from_fn(|side| networks.models[side].model(vhosts[side]));
            let differences =
                (self.differences.entry(vhosts)).or_insert_with(|| Differences::between(models));
            for edge in passage.hop.legs.iter().flat_map(|leg| &leg.route.edges) {
                let queue = edge.to.queue();
                if !queue.is_some_and(|queue| network.is_private(passage.vhost, queue))
                    && let Some(difference) = differences.at_edge(side, edge)
                {
                    let on_each = Side::BOTH.map(|side| cause::on_side(models, side, difference));
                    causes.extend(on_each.into_iter().flatten());
                }
            }
        }
        causes
    }
}

/// Why `link` does not bring a message to a queue, if it is meant to and does not.
fn stop(link: &Link, result: &CrossingResult) -> Option<Cause> {
    let obstacle = |obstacle: &Obstacle| Cause::LinkObstacle {
        link: link.name.clone(),
        obstacle: Box::new(obstacle.clone()),
    };
    match result {
        CrossingResult::Lost(met) | CrossingResult::Blocked(met) => Some(obstacle(met)),
        CrossingResult::NotRunning => Some(Cause::LinkFault {
            link: link.name.clone(),
            fault: Box::new(link.fault.clone()?),
        }),
        _ => None,
    }
}

pub fn of_link(networks: &Networks, side: Side, link: &Link) -> Placed<Cause> {
    let network = &networks.models[side].plan.network;
    let other_vhost = |end: &End| network.name_from(link.declared_in, *end.vhost.as_ref().ok()?);
    let cause = LinkCause {
        name: link.name.clone(),
        source: link.source.clone(),
        from: other_vhost(&link.from),
        to: other_vhost(&link.to),
        exchange: link.exchange.clone(),
        key: link.key.clone(),
        max_hops: link.max_hops,
        policy: link.policy.as_ref().map(|policy| policy.name.clone()),
        description: declared::description(networks, side, link),
    };
    // An upstream does nothing until a policy names it, so the policy is what comes and goes.
    let is_on_one_side = declared::namesake(networks, side, link).is_none();
    let location = match &link.policy {
        Some(policy) if is_on_one_side => &policy.location,
        _ => &link.location,
    };
    Placed::new(side, Cause::Link(Box::new(cause)), location)
}
