//! Works out which federation links the vhosts of a stage should have, and which of those can run.
//!
//! A policy that yields no link is no error to the broker, so a run cannot wait for whatever links
//! appear. The broker is asked which policy each exchange has, and the upstreams follow from that.

use super::{
    Position,
    ends::{End, Ends},
    link::{Course, FederatedQueue, Intake, Link, LinkPlan, Parameter},
    scope::{Edge, WrittenEnd},
};
use crate::{
    broker::links::{KnownSettings, LinkId, LinkParameter},
    rabbitmq::{
        PolicyPattern,
        links::{
            ALL_UPSTREAMS, ExchangeInVhost, FederationQueueName, UPSTREAM_KEY,
            UPSTREAM_PATTERN_KEY, UPSTREAM_SET_KEY,
        },
        policy_targets::PolicyTarget,
    },
    text::shown,
    topology::{
        LinkAddress, Network, Policy, Queue, Table, Topology, VhostId,
        links::{SetMember, Upstream, UpstreamSet},
    },
};
use anyhow::Result;
use std::collections::BTreeMap;

/// An upstream as a policy chooses it.
#[derive(Clone, Copy)]
struct Chosen<'a> {
    upstream: &'a Upstream,
    /// The entry of a set, whose settings take the place of the upstream's own.
    member: Option<&'a SetMember>,
    set: Option<&'a UpstreamSet>,
}

/// One link that the broker would make if it had every upstream.
struct Wanted<'a> {
    exchange: String,
    chosen: Chosen<'a>,
}

/// The federation of one vhost, which is downstream.
struct Downstream<'a> {
    ends: &'a Ends<'a>,
    position: Position,
    vhost: VhostId,
    /// As the user wrote it.
    topology: &'a Topology,
}

/// The addresses of every upstream and member of a set, in the vhosts that federate anything.
pub fn ends<'a>(network: &'a Network<'a>) -> impl Iterator<Item = WrittenEnd<'a>> {
    let mut ends = Vec::new();
    for (vhost, declaring) in network.vhosts.iter().enumerate() {
        let topology = declaring.topology;
        if !topology.policies.iter().any(federates) {
            continue;
        }
        for upstream in &topology.links.upstreams {
            ends.push(written_end(network, vhost, &upstream.addresses));
        }
        let sets = topology.links.upstream_sets.iter();
        for member in sets.flat_map(|set| &set.members) {
            if !member.addresses.is_empty() {
                ends.push(written_end(network, vhost, &member.addresses));
            }
        }
    }
    ends.into_iter()
}

pub fn edges(network: &Network) -> Vec<Edge> {
    let mut edges = Vec::new();
    for end in ends(network) {
        let to = end.declared_in;
        for from in end.possible_sources(network, &Ok(to)) {
            edges.push(Edge { from, to });
        }
    }
    edges
}

pub async fn add_to(plan: &mut LinkPlan, ends: &Ends<'_>) -> Result<()> {
    for (position, &vhost) in ends.scope.vhosts.iter().enumerate() {
        let topology = ends.scope.topology(position);
        if topology.links.upstreams.is_empty() || !topology.policies.iter().any(federates) {
            continue;
        }
        let downstream = Downstream {
            ends,
            position,
            vhost,
            topology,
        };
        let sandbox = &ends.vhosts[position].sandbox;
        let (wanted, cluster) = tokio::try_join!(downstream.wanted(), sandbox.cluster_name())?;
        downstream.add_exchange_links(plan, &wanted, &cluster);
        downstream.add_upstream_sets(plan);
        downstream.add_federated_queues(plan);
    }
    Ok(())
}

impl<'a> Downstream<'a> {
    async fn wanted(&self) -> Result<Vec<Wanted<'a>>> {
        let mut wanted = Vec::new();
        for exchange in self.ends.vhosts[self.position].sandbox.exchanges().await? {
            // The broker federates neither the default exchange nor an internal one.
            if exchange.name.is_empty() || exchange.internal == true {
                continue;
            }
            let mut policies = self.topology.policies.iter();
            let policy = policies.rfind(|policy| Some(&policy.name) == exchange.policy.as_ref());
            for chosen in policy.into_iter().flat_map(|policy| self.chosen_by(policy)) {
                let exchange = exchange.name.clone();
                wanted.push(Wanted { exchange, chosen });
            }
        }
        Ok(wanted)
    }

    /// A pattern that cannot be read chooses every upstream. A link that then does not appear is
    /// one that did not start.
    fn chosen_by(&self, policy: &Policy) -> Vec<Chosen<'a>> {
        let links = &self.topology.links;
        // A later upstream replaces an earlier one of the same name, as it does in an import.
        let by_name: BTreeMap<_, _> = links
            .upstreams
            .iter()
            .map(|upstream| (upstream.name.as_str(), upstream))
            .collect();
        let setting = |key: &str| policy.definition.get(key).and_then(|value| value.as_str());
        if let Some(name) = setting(UPSTREAM_SET_KEY)
            && name != ALL_UPSTREAMS
        {
            let set = links.upstream_sets.iter().rfind(|set| set.name == name);
            let of_member = |member: &'a SetMember| {
                Some(Chosen {
                    upstream: by_name.get(member.upstream.as_str())?,
                    member: Some(member),
                    set,
                })
            };
            let members = set.into_iter().flat_map(|set| &set.members);
            return members.filter_map(of_member).collect();
        }
        let pattern = setting(UPSTREAM_PATTERN_KEY).map(PolicyPattern::new);
        let mut chosen = Vec::new();
        for (name, upstream) in by_name {
            let is_matched = pattern
                .as_ref()
                .is_some_and(|pattern| pattern.matches(name).unwrap_or(true));
            if is_matched
                || setting(UPSTREAM_SET_KEY) == Some(ALL_UPSTREAMS)
                || setting(UPSTREAM_KEY) == Some(name)
            {
                chosen.push(Chosen {
                    upstream,
                    member: None,
                    set: None,
                });
            }
        }
        chosen
    }

    fn add_exchange_links(&self, plan: &mut LinkPlan, wanted: &[Wanted<'a>], cluster: &str) {
        // By the name of each upstream, the position of its parameter.
        let mut parameters = BTreeMap::new();
        for Wanted { exchange, chosen } in wanted {
            let upstream = chosen.upstream;
            let upstream_exchange = chosen.text("exchange").unwrap_or(exchange);
            for source in self.possible_sources(*chosen, upstream_exchange == exchange) {
                let course = self.rewrite(*chosen).and_then(|end| {
                    let settings = known_settings(&upstream.settings)?;
                    let parameter = *parameters.entry(&upstream.name).or_insert_with(|| {
                        let value = LinkParameter::upstream(&upstream.name, &end.uri, settings);
                        plan.add_parameter(self.position, value)
                    });
                    Ok(Course {
                        id: LinkId::Federation {
                            exchange: exchange.clone(),
                            upstream: upstream.name.clone(),
                            upstream_exchange: upstream_exchange.to_owned(),
                        },
                        parameter,
                        destination: self.position,
                        queue: Some(self.link_queue(source, upstream_exchange, exchange, cluster)),
                        connection: None,
                        uris: vec![end.evidence],
                    })
                });
                let intake = Intake::Federation {
                    upstream_exchange: upstream_exchange.to_owned(),
                    downstream: self.position,
                    exchange: exchange.clone(),
                };
                let title = self.title(&format!("exchange {}", shown(exchange)), upstream);
                plan.links.push(Link::new(title, source, intake, course));
            }
        }
    }

    /// The sandboxes that `chosen` may mean. An address that is not known is not taken to federate
    /// an object with itself.
    fn possible_sources(&self, chosen: Chosen, has_same_name: bool) -> Vec<Position> {
        let scope = self.ends.scope;
        let end = self.end(chosen.addresses());
        let mut sources = end.possible_sources(scope.network, &Ok(self.vhost));
        if has_same_name && end.resolve(scope.network).is_err() {
            sources.retain(|&source| source != self.vhost);
        }
        let sources = sources.into_iter();
        sources
            .filter_map(|source| scope.position(source))
            .collect()
    }

    fn rewrite(&self, chosen: Chosen) -> Result<End, String> {
        if let Some(set) = chosen.set {
            members_of(set)?;
        }
        self.ends.rewrite(self.end(chosen.addresses()))
    }

    /// The broker passes over a member whose upstream was not created.
    fn add_upstream_sets(&self, plan: &mut LinkPlan) {
        let sets = self.topology.links.upstream_sets.iter();
        let by_name: BTreeMap<_, _> = sets.map(|set| (&set.name, set)).collect();
        for (name, set) in by_name {
            if let Ok(members) = members_of(set) {
                let value = LinkParameter::upstream_set(name, members);
                plan.upstream_sets
                    .push(Parameter::new(self.position, value));
            }
        }
    }

    fn add_federated_queues(&self, plan: &mut LinkPlan) {
        let scope = self.ends.scope;
        let clone = self.ends.vhosts[self.position].topology;
        for policy in clone.policies.iter().filter(|policy| federates(policy)) {
            let pattern = PolicyPattern::new(&policy.pattern);
            let upstreams = self.chosen_by(policy);
            for queue in &clone.queues {
                if pattern.matches(&queue.name) == Some(false) || !may_win(policy, queue, clone) {
                    continue;
                }
                for &chosen in &upstreams {
                    let upstream_queue = chosen.text("queue").unwrap_or(&queue.name);
                    for source in self.possible_sources(chosen, upstream_queue == queue.name) {
                        plan.federated_queues.push(FederatedQueue {
                            title: self.title(&queue.to_string(), chosen.upstream),
                            queue: scope.queue_name(self.position, &queue.name),
                            upstream_queue: scope.queue_name(source, upstream_queue),
                        });
                    }
                }
            }
        }
    }

    /// The name of the queue that the link declares in its upstream vhost.
    fn link_queue(
        &self,
        source: Position,
        upstream_exchange: &str,
        exchange: &str,
        cluster: &str,
    ) -> String {
        let upstream = ExchangeInVhost {
            vhost: self.ends.vhosts[source].sandbox.name(),
            exchange: upstream_exchange,
        };
        let downstream = ExchangeInVhost {
            vhost: self.ends.vhosts[self.position].sandbox.name(),
            exchange,
        };
        FederationQueueName::of(upstream, downstream).for_cluster(cluster)
    }

    fn end<'e>(&'e self, addresses: &'e [LinkAddress]) -> WrittenEnd<'e> {
        written_end(self.ends.scope.network, self.vhost, addresses)
    }

    fn title(&self, federated: &str, upstream: &Upstream) -> String {
        format!(
            "the federation link from upstream {} ({}) to {federated} of {}",
            shown(&upstream.name),
            upstream.location,
            self.ends.scope.title(self.vhost)
        )
    }
}

impl<'a> Chosen<'a> {
    fn addresses(&self) -> &'a [LinkAddress] {
        match self.member {
            Some(member) if !member.addresses.is_empty() => &member.addresses,
            _ => &self.upstream.addresses,
        }
    }

    fn text(&self, key: &str) -> Option<&'a str> {
        let own = self.member.and_then(|member| member.settings.get(key));
        own.or(self.upstream.settings.get(key))?.as_str()
    }
}

/// A URI without a path means the vhost of the same name as the one that declares it.
fn written_end<'a>(
    network: &'a Network<'a>,
    declared_in: VhostId,
    addresses: &'a [LinkAddress],
) -> WrittenEnd<'a> {
    WrittenEnd {
        declared_in,
        addresses,
        default_vhost: network.vhosts[declared_in].name(),
    }
}

/// The error says why the set must not be created.
fn members_of(set: &UpstreamSet) -> Result<Vec<(&str, KnownSettings)>, String> {
    let mut members = Vec::new();
    for member in &set.members {
        if !member.addresses.is_empty() {
            return Err(format!(
                "RabbitMQ refuses the set {} ({}), since a member of a set cannot have a uri",
                shown(&set.name),
                set.location
            ));
        }
        members.push((member.upstream.as_str(), known_settings(&member.settings)?));
    }
    Ok(members)
}

fn known_settings(settings: &Table) -> Result<KnownSettings, String> {
    KnownSettings::of_upstream(settings)
        .map_err(|key| format!("its setting {} is not known", shown(&key)))
}

fn federates(policy: &Policy) -> bool {
    let has = |key: &&str| policy.definition.contains_key(*key);
    [UPSTREAM_KEY, UPSTREAM_SET_KEY, UPSTREAM_PATTERN_KEY]
        .iter()
        .any(has)
}

/// The broker does not list the policy of a queue at once. So this goes by priorities alone, and a
/// tie counts as a win.
fn may_win(policy: &Policy, queue: &Queue, topology: &Topology) -> bool {
    let target = PolicyTarget::Queue(topology.known_queue_type(queue));
    let outranks = |other: &Policy| {
        other.priority > policy.priority
            && target.is_selected_by(&other.apply_to)
            && PolicyPattern::new(&other.pattern).matches(&queue.name) == Some(true)
    };
    target.is_selected_by(&policy.apply_to) && !topology.policies.iter().any(outranks)
}
