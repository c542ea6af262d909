//! The vhosts that links can join: those of one broker, and of the brokers that `[hosts]` maps.

use super::{Definitions, LinkAddress, Topology, Uri, VhostName};
use crate::rabbitmq::names::DEFAULT_VHOST;
use std::collections::BTreeMap;

/// What a contract's `[hosts]` says of the hosts in links' URIs.
#[derive(Clone, Debug, Default)]
pub struct Hosts {
    /// By `host` or `host:port`, in lower case.
    pub brokers: BTreeMap<String, BrokerId>,
    /// Each broker but our own, once. The first has the id 1.
    pub others: Vec<OtherBroker>,
}

#[derive(Clone, Debug)]
pub struct OtherBroker {
    /// The first of the hosts that stand for it.
    pub host: String,
    pub definitions: Definitions,
}

pub type BrokerId = usize;

/// The broker whose topology the command was given.
pub const OWN_BROKER: BrokerId = 0;

/// A position in [`Network::vhosts`]. For our own broker it is also one in [`Definitions::vhosts`].
pub type VhostId = usize;

pub struct Network<'t> {
    /// Those of our own broker come first.
    pub vhosts: Vec<NetworkVhost<'t>>,
    hosts: &'t Hosts,
}

#[derive(Clone, Copy)]
pub struct NetworkVhost<'t> {
    pub broker: BrokerId,
    /// `None` on our own broker.
    pub host: Option<&'t str>,
    pub topology: &'t Topology,
}

/// One vhost, with all that its links can reach.
#[derive(Clone, Copy)]
pub struct InNetwork<'t> {
    pub network: &'t Network<'t>,
    pub vhost: VhostId,
}

/// Why it is not known which vhost an address leads to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Unresolved {
    /// The URI could not be read, or is missing.
    UnknownAddress,
    /// `[hosts]` does not map this host.
    UnmappedHost(String),
    /// The sources of the broker have no vhost of this name, or it was not read.
    NoSuchVhost(String),
    /// The URIs of a list lead to different vhosts, and the broker picks one by chance.
    SeveralVhosts,
}

impl NetworkVhost<'_> {
    /// A source that names no vhost is taken to describe `/`.
    pub fn name(&self) -> &str {
        self.topology.vhost.as_deref().unwrap_or(DEFAULT_VHOST)
    }
}

impl<'t> Network<'t> {
    pub fn of(definitions: &'t Definitions) -> Network<'t> {
        let hosts = &definitions.hosts;
        let mut vhosts = Vec::new();
        let mut add = |broker, host, definitions: &'t Definitions| {
            for topology in &definitions.vhosts {
                vhosts.push(NetworkVhost {
                    broker,
                    host,
                    topology,
                });
            }
        };
        add(OWN_BROKER, None, definitions);
        for (position, other) in hosts.others.iter().enumerate() {
            add(position + 1, Some(other.host.as_str()), &other.definitions);
        }
        Network { vhosts, hosts }
    }

    /// Whether any vhost declares a shovel or an upstream.
    pub fn has_links(&self) -> bool {
        let mut vhosts = self.vhosts.iter();
        vhosts.any(|vhost| !vhost.topology.links.is_empty())
    }

    /// Where a link that is declared in `from` connects with these `addresses`. `default_vhost` is
    /// for a URI without a path.
    pub fn resolve(
        &self,
        from: VhostId,
        addresses: &[LinkAddress],
        default_vhost: &str,
    ) -> Result<VhostId, Unresolved> {
        let mut resolved = None;
        for address in addresses {
            let uri = address.uri().ok_or(Unresolved::UnknownAddress)?;
            let broker = self.broker_of(from, uri)?;
            let name = uri.vhost.as_deref().unwrap_or(default_vhost);
            let vhost = self
                .position(broker, name)
                .filter(|&id| !self.vhosts[id].topology.is_unread)
                .ok_or_else(|| Unresolved::NoSuchVhost(name.to_owned()))?;
            if resolved.is_some_and(|earlier| earlier != vhost) {
                return Err(Unresolved::SeveralVhosts);
            }
            resolved = Some(vhost);
        }
        resolved.ok_or(Unresolved::UnknownAddress)
    }

    /// How a case that is published in `from` names the vhost `to`. It has a host only where the
    /// name alone would mean another vhost.
    pub fn name_from(&self, from: VhostId, to: VhostId) -> Option<VhostName> {
        if from == to {
            return None;
        }
        let vhost = &self.vhosts[to];
        let mut name = VhostName {
            host: None,
            vhost: vhost.name().to_owned(),
        };
        if self.find(&name) != Some(to) {
            name.host = vhost.host.map(str::to_owned);
        }
        Some(name)
    }

    /// A name without a host is a vhost of our own broker, or else of the only broker that has it.
    pub fn find(&self, name: &VhostName) -> Option<VhostId> {
        if let Some(host) = &name.host {
            let broker = self.hosts.brokers.get(&host.to_lowercase())?;
            return self.position(*broker, &name.vhost);
        }
        if let Some(own) = self.position(OWN_BROKER, &name.vhost) {
            return Some(own);
        }
        let mut elsewhere =
            (0..self.vhosts.len()).filter(|&id| self.vhosts[id].name() == name.vhost);
        let first = elsewhere.next()?;
        elsewhere.next().is_none().then_some(first)
    }

    fn position(&self, broker: BrokerId, name: &str) -> Option<VhostId> {
        let mut vhosts = self.vhosts.iter();
        vhosts.position(|vhost| vhost.broker == broker && vhost.name() == name)
    }

    fn broker_of(&self, from: VhostId, uri: &Uri) -> Result<BrokerId, Unresolved> {
        let Some(host) = &uri.host else {
            return Ok(self.vhosts[from].broker);
        };
        let brokers = &self.hosts.brokers;
        let with_port = uri
            .port
            .and_then(|port| brokers.get(&format!("{host}:{port}")));
        match with_port.or(brokers.get(host)) {
            Some(&broker) => Ok(broker),
            None => Err(Unresolved::UnmappedHost(host.clone())),
        }
    }
}
