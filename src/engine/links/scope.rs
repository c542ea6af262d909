//! Finds the vhosts that a message can reach over links, and readies their topologies for cloning.

use super::{Position, federation, shovels};
use crate::{
    broker::amqp::TRACE_EXCHANGE,
    engine::stage::StageVhost,
    history::{Alteration, stored_file, stored_line},
    rabbitmq::links::FEDERATION_PREFIX,
    source::Location,
    text::shown,
    topology::{
        DeclaredBy, InNetwork, LinkAddress, Network, ObjectKey, QueueName, Topology, Unresolved,
        VhostId, links,
    },
};
use std::net::IpAddr;

pub struct Scope<'a> {
    pub network: &'a Network<'a>,
    /// The first is the one in which the cases are published.
    pub vhosts: Vec<VhostId>,
}

/// A link may bring messages from one vhost to the other.
pub struct Edge {
    pub from: VhostId,
    pub to: VhostId,
}

/// The addresses of one end of a link.
#[derive(Clone, Copy)]
pub struct WrittenEnd<'a> {
    pub declared_in: VhostId,
    pub addresses: &'a [LinkAddress],
    /// The vhost that a URI without a path means.
    pub default_vhost: &'a str,
}

impl<'a> Scope<'a> {
    pub fn of(start: InNetwork<'a>) -> Scope<'a> {
        let network = start.network;
        let mut edges = shovels::edges(network);
        edges.extend(federation::edges(network));
        let mut vhosts = vec![start.vhost];
        let mut next = 0;
        while let Some(&from) = vhosts.get(next) {
            for edge in edges.iter().filter(|edge| edge.from == from) {
                if !vhosts.contains(&edge.to) {
                    vhosts.push(edge.to);
                }
            }
            next += 1;
        }
        Scope { network, vhosts }
    }

    /// Why no case can be tested with its links, if that is so.
    pub fn obstacle(&self) -> Option<String> {
        let mut everywhere = self.network.vhosts.iter().map(|vhost| vhost.topology);
        if let Some(topology) = everywhere.find(|topology| topology.links.are_unread) {
            return Some(format!(
                "the shovels and federation upstreams of {} could not be read, \
                 so it is not known which links should run",
                topology.source
            ));
        }
        let mut exchanges =
            (0..self.vhosts.len()).flat_map(|vhost| &self.topology(vhost).exchanges);
        let unknown = exchanges.find(|exchange| exchange.declared_by == DeclaredBy::Elsewhere)?;
        Some(format!(
            "links lead to a vhost that cannot be cloned: {unknown} ({}) is declared elsewhere, \
             so its type is not known",
            unknown.location
        ))
    }

    /// The topology of each vhost as it is to be cloned, before a stage alters it.
    pub fn to_clone(&self) -> Vec<StageVhost> {
        let prepare = |position: Position| {
            let mut vhost = StageVhost::new(self.topology(position).clone());
            vhost.name = self
                .network
                .name_from(self.vhosts[0], self.vhosts[position]);
            remove_what_links_own(&mut vhost);
            let inbound = shovels::queues_declared_from_outside(self, position);
            vhost.topology.queues.extend(inbound);
            vhost
        };
        (0..self.vhosts.len()).map(prepare).collect()
    }

    pub(super) fn position(&self, vhost: VhostId) -> Option<Position> {
        self.vhosts.iter().position(|&own| own == vhost)
    }

    /// As the user wrote it.
    pub(super) fn topology(&self, position: Position) -> &'a Topology {
        self.network.vhosts[self.vhosts[position]].topology
    }

    pub(super) fn queue_name(&self, position: Position, queue: &str) -> QueueName {
        let vhost = self
            .network
            .name_from(self.vhosts[0], self.vhosts[position]);
        QueueName::new(vhost, queue)
    }

    /// `vhost dr`, or `vhost / at eu.example`
    pub(super) fn title(&self, vhost: VhostId) -> String {
        let vhost = &self.network.vhosts[vhost];
        match vhost.host {
            Some(host) => format!("vhost {} at {host}", shown(vhost.name())),
            None => format!("vhost {}", shown(vhost.name())),
        }
    }
}

impl WrittenEnd<'_> {
    pub fn resolve(&self, network: &Network) -> Result<VhostId, Unresolved> {
        network.resolve(self.declared_in, self.addresses, self.default_vhost)
    }

    /// The vhosts from which a link may take with these addresses, as far as the sources have them.
    ///
    /// An address that is not known may be of the link's own broker. So may a loopback host, and
    /// any unmapped host of a link whose `other_end` is not known to be here.
    pub fn possible_sources(
        &self,
        network: &Network,
        other_end: &Result<VhostId, Unresolved>,
    ) -> Vec<VhostId> {
        let broker = network.vhosts[self.declared_in].broker;
        let own_vhosts =
            (0..network.vhosts.len()).filter(|&id| network.vhosts[id].broker == broker);
        if self.addresses.is_empty() {
            return own_vhosts.collect();
        }
        let mut sources = Vec::new();
        for address in self.addresses {
            let alone = std::slice::from_ref(address);
            match network.resolve(self.declared_in, alone, self.default_vhost) {
                Ok(vhost) => sources.push(vhost),
                Err(Unresolved::UnknownAddress) => sources.extend(own_vhosts.clone()),
                Err(Unresolved::UnmappedHost(host)) if is_loopback(&host) || other_end.is_err() => {
                    let path = address.uri().and_then(|uri| uri.vhost.as_deref());
                    let name = path.unwrap_or(self.default_vhost);
                    let named = |&id: &VhostId| network.vhosts[id].name() == name;
                    sources.extend(own_vhosts.clone().filter(named));
                }
                Err(_) => {}
            }
        }
        sources.sort_unstable();
        sources.dedup();
        sources
    }
}

fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host == "localhost" || address.is_ok_and(|address| address.is_loopback())
}

/// An export of a live upstream has the queues and exchanges of its federation links, and the
/// clone's links make their own. Tracing is on in the clone, and would fill a user's trace queue.
fn remove_what_links_own(vhost: &mut StageVhost) {
    let StageVhost {
        topology,
        alterations,
        ..
    } = vhost;
    let mut note = |object: ObjectKey, location: &Location| {
        alterations.push(Alteration {
            subject: object.to_string(),
            file: stored_file(Some(location)),
            line: stored_line(Some(location)),
            change: "not cloned".into(),
        });
    };
    let is_of_a_link = |name: &str| name.starts_with(FEDERATION_PREFIX);
    for queue in topology
        .queues
        .extract_if(.., |queue| is_of_a_link(&queue.name))
    {
        note(ObjectKey::Queue(queue.name), &queue.location);
    }
    for exchange in topology
        .exchanges
        .extract_if(.., |exchange| is_of_a_link(&exchange.name))
    {
        note(ObjectKey::Exchange(exchange.name), &exchange.location);
    }
    topology
        .bindings
        .retain(|binding| !is_of_a_link(&binding.source) && !is_of_a_link(&binding.destination));
    for binding in topology
        .bindings
        .extract_if(.., |binding| binding.source == TRACE_EXCHANGE)
    {
        note(ObjectKey::Binding(binding.key()), &binding.location);
    }
    // A plain clone lists these as not cloned.
    topology.deviations.retain(|deviation| {
        let ObjectKey::Parameter { component, .. } = &deviation.object else {
            return true;
        };
        ![links::SHOVEL, links::UPSTREAM, links::UPSTREAM_SET].contains(&component.as_str())
    });
}
