//! Follows recorded messages across shovels and federation links.

use super::{Routed, publishes};
use crate::{
    analysis::{
        lint::{Finding, links::Linked},
        recorded::{Router, stand_in},
    },
    model::links::{CrossingResult, LinkKind, LinkName, NetworkModel},
    rabbitmq::headers::BCC,
    topology::{VhostId, recorded::RecordedPublish},
};
use std::collections::{BTreeMap, HashSet};

/// A recorded message, as a link publishes it again.
pub struct Carried<'n> {
    pub link: &'n LinkName,
    /// Where the application sends it.
    origin: VhostId,
    /// Where the link does.
    pub vhost: VhostId,
    pub publish: RecordedPublish,
}

pub fn carry<'n>(network: &NetworkModel<'n>) -> Vec<Carried<'n>> {
    let mut carried = Vec::new();
    for (origin, vhost) in network.plan.network.vhosts.iter().enumerate() {
        let publishes = &vhost.topology.recorded.publishes;
        if publishes.is_empty() || !network.plan.touches(origin) {
            continue;
        }
        for publish in publishes {
            carried.extend(carry_one(network, origin, publish));
        }
    }
    carried
}

fn carry_one<'n>(
    network: &NetworkModel<'n>,
    origin: VhostId,
    publish: &RecordedPublish,
) -> Vec<Carried<'n>> {
    let message = stand_in(publish);
    // Behind a hash or random exchange, each link gets its share.
    let journeys = network
        .choices(origin, &message, &[], None)
        .unwrap_or_else(|| vec![network.travel(origin, &message, &[])]);
    let mut seen = HashSet::new();
    let mut carried = Vec::new();
    for crossing in journeys.iter().flat_map(|journey| journey.crossings()) {
        let link = &network.plan.links[crossing.link];
        let is_published = match crossing.result {
            CrossingResult::Delivered | CrossingResult::Lost(_) | CrossingResult::Blocked(_) => {
                true
            }
            // A consumer of the downstream queue gets it.
            CrossingResult::WaitsForConsumer => true,
            // What lies beyond may be unknown, and the link itself is not.
            CrossingResult::Unknown(_) => link.doubt.is_none(),
            _ => false,
        };
        let (true, Ok(vhost)) = (is_published, &link.to.vhost) else {
            continue;
        };
        let exchange = link
            .exchange
            .as_deref()
            .unwrap_or(crossing.envelope.exchange);
        let key = link
            .key
            .as_deref()
            .unwrap_or(crossing.envelope.routing_key());
        if !seen.insert((crossing.link, exchange, key)) {
            continue;
        }
        let mut again = publish.clone();
        exchange.clone_into(&mut again.exchange);
        again.headers.remove(BCC);
        if key != message.key {
            key.clone_into(&mut again.key);
            again.words_with_ids.clear();
        }
        carried.push(Carried {
            link: &link.name,
            origin,
            vhost: *vhost,
            publish: again,
        });
    }
    carried
}

/// Finds the messages that applications send in the `chosen` vhosts, and that a shovel then loses.
/// Federation only copies, so a copy for which there is no use is no loss.
pub fn check_carried(
    network: &NetworkModel,
    carried: &[Carried],
    chosen: &[VhostId],
    findings: &mut Vec<Finding>,
) {
    let mut by_vhosts = BTreeMap::<_, Vec<_>>::new();
    for message in carried {
        if message.link.kind == LinkKind::Shovel && chosen.contains(&message.origin) {
            let vhosts = (message.origin, message.vhost);
            by_vhosts.entry(vhosts).or_default().push(message);
        }
    }
    for ((origin, vhost), messages) in by_vhosts {
        let model = network.model(vhost);
        let router = Router::new(model);
        let messages = messages.into_iter();
        let routed: Vec<_> = messages.map(|own| Routed::carried(&router, own)).collect();
        let linked = Linked::of(network, vhost).unwrap_or_default();
        let first_new = findings.len();
        publishes::check(model, &linked, &routed, findings);
        for finding in &mut findings[first_new..] {
            let topology = network.plan.network.vhosts[origin].topology;
            finding.vhost.clone_from(&topology.vhost);
            // It shows what the link publishes, which is no case to try.
            finding.example = None;
        }
    }
}
