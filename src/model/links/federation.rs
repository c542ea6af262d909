//! Finds the exchanges and queues that policies federate, and makes a link to each upstream.

use super::{
    End, FederationPolicy, Intake, Link, LinkDoubt, LinkKind, LinkName, Login, Source, Unlinked,
    UnlinkedCause, UserId,
    plan::{Planner, federates, queue_of_type},
    upstreams::{Choice, ChosenUpstream, each_upstream},
};
use crate::{
    model::{
        UncertaintyCause,
        access::{Access, Rights},
        policy::{Resolved, Selection},
    },
    rabbitmq::{
        links::{AckMode, DEFAULT_MAX_HOPS, ExchangeInVhost, FederationQueueName},
        names::is_plugin_queue,
        permissions::Right,
        policy_targets::PolicyTarget,
        settings::UPSTREAM_KEYS,
    },
    topology::{DeclaredBy, Destination, Exchange, ObjectKey, Policy, Queue, VhostId},
};
use serde_json::Value;
use std::collections::{HashMap, HashSet, VecDeque};

/// An exchange or a queue that a policy may federate.
#[derive(Clone, Copy)]
struct Downstream<'t> {
    vhost: VhostId,
    name: &'t str,
    declared: Declared<'t>,
}

/// What a link declares upstream, where the object is missing there.
#[derive(Clone, Copy)]
enum Declared<'t> {
    /// `None` for an exchange that every vhost has.
    Exchange(Option<&'t Exchange>),
    Queue(&'t Queue),
}

/// The search for federated objects. One that a link declares upstream may be federated in turn.
#[derive(Default)]
struct Federations<'t> {
    pending: VecDeque<Downstream<'t>>,
    /// By vhost and name, the upstreams of each policy that federates.
    choices: HashMap<(VhostId, &'t str), Vec<ChosenUpstream<'t>>>,
    /// Those of the policies that match something.
    matching: HashSet<(VhostId, &'t str)>,
}

impl<'t> Planner<'_, 't> {
    pub fn add_federation(&mut self) {
        let mut found = Federations::default();
        let mut policies = Vec::new();
        for vhost in 0..self.network.vhosts.len() {
            let own = self.choose_upstreams(vhost, &mut found);
            if !own.is_empty() {
                found.pending.extend(self.objects_of(vhost));
            }
            policies.extend(own.into_iter().map(|policy| (vhost, policy)));
        }
        while let Some(downstream) = found.pending.pop_front() {
            self.federate(downstream, &mut found);
        }
        for (vhost, policy) in policies {
            if !found.matching.contains(&(vhost, policy.name.as_str())) {
                let cause = UnlinkedCause::MatchesNothing;
                self.unlinked.push(Unlinked::policy(vhost, policy, cause));
            }
        }
    }

    /// Gives the policies of `vhost` that federate.
    fn choose_upstreams(&mut self, vhost: VhostId, found: &mut Federations<'t>) -> Vec<&'t Policy> {
        let topology = self.network.vhosts[vhost].topology;
        if topology.links.are_unread {
            return Vec::new();
        }
        let mut names = HashSet::new();
        let mut used = HashSet::new();
        let mut policies = Vec::new();
        for policy in topology.policies.iter().rev() {
            if !names.insert(&policy.name) || !federates(&policy.definition) {
                continue;
            }
            let choice = Choice::of(policy, &topology.links, vhost);
            used.extend(choice.upstreams.iter().map(|chosen| &chosen.upstream.name));
            for unlinked in choice.unlinked {
                self.add_unlinked(unlinked);
            }
            found
                .choices
                .insert((vhost, &policy.name), choice.upstreams);
            policies.push(policy);
        }
        for upstream in each_upstream(&topology.links) {
            if !used.contains(&upstream.name) {
                self.unlinked.push(Unlinked {
                    vhost,
                    declared: upstream.key(),
                    location: upstream.location.clone(),
                    cause: UnlinkedCause::UpstreamUnused,
                });
            }
        }
        policies
    }

    /// Several policies can name one set.
    fn add_unlinked(&mut self, new: Unlinked) {
        let is_known = self.unlinked.iter().any(|known| {
            known.vhost == new.vhost && known.declared == new.declared && known.cause == new.cause
        });
        if !is_known {
            self.unlinked.push(new);
        }
    }

    /// The default exchange and the broker's internal exchanges are never federated.
    fn objects_of(&self, vhost: VhostId) -> Vec<Downstream<'t>> {
        let model = self.model(vhost);
        let mut objects = Vec::new();
        for node in &model.exchanges {
            if !node.name.is_empty() && (node.declared.is_some() || !node.internal) {
                objects.push(Downstream {
                    vhost,
                    name: node.name,
                    declared: Declared::Exchange(node.declared),
                });
            }
        }
        for node in &model.queues {
            objects.push(Downstream {
                vhost,
                name: node.name,
                declared: Declared::Queue(node.declared),
            });
        }
        objects.retain(|object| !is_plugin_queue(object.name));
        objects
    }

    fn federate(&mut self, downstream: Downstream<'t>, found: &mut Federations<'t>) {
        let Downstream { vhost, name, .. } = downstream;
        let selection = self.policies_of(downstream);
        let disqualified = selection.disqualified.iter().map(|(policy, _)| policy);
        let possible: Vec<&'t Policy> = [&selection.winners[..], &selection.unreadable].concat();
        for &policy in possible
            .iter()
            .chain(&selection.shadowed)
            .chain(disqualified)
        {
            found.matching.insert((vhost, &policy.name));
        }
        self.note_outranked(downstream, &selection);

        let resolved = Resolved::new(selection, Selection::default(), |policy, _| {
            UPSTREAM_KEYS.map(|key| policy.and_then(|policy| policy.definition.get(key)))
        });
        let doubt = resolved.agreed(name, |keys| *keys).err();
        // Policies that agree yield the same links.
        let distinct = if doubt.is_some() { possible.len() } else { 1 };
        for &policy in possible.iter().take(distinct) {
            let Some(upstreams) = found.choices.get(&(vhost, policy.name.as_str())) else {
                continue;
            };
            if let Declared::Exchange(Some(Exchange { internal: true, .. })) = downstream.declared {
                let cause = UnlinkedCause::InternalExchange(name.to_owned());
                self.unlinked.push(Unlinked::policy(vhost, policy, cause));
                continue;
            }
            for &chosen in upstreams {
                let mut link = self.federation_link(downstream, chosen, policy);
                if let Some(doubt) = &doubt {
                    link.add_doubt(LinkDoubt::Policy(doubt.cause.clone().into()));
                }
                self.start(&mut link, downstream, chosen, &mut found.pending);
                self.links.push(link);
            }
        }
    }

    fn policies_of(&self, downstream: Downstream<'t>) -> Selection<'t> {
        let model = self.model(downstream.vhost);
        let target = match downstream.declared {
            Declared::Exchange(_) => PolicyTarget::Exchange,
            Declared::Queue(queue) => PolicyTarget::Queue(model.topology.known_queue_type(queue)),
        };
        model.policies.select(downstream.name, target, self.series)
    }

    fn note_outranked(&mut self, downstream: Downstream, selection: &Selection) {
        let object = match downstream.declared {
            Declared::Exchange(None) => return,
            Declared::Exchange(Some(_)) => ObjectKey::Exchange(downstream.name.to_owned()),
            Declared::Queue(_) => ObjectKey::Queue(downstream.name.to_owned()),
        };
        let winners = &selection.winners;
        let Some(winner) = winners.first() else {
            return;
        };
        if winners.iter().any(|winner| federates(&winner.definition)) {
            return;
        }
        for policy in &selection.shadowed {
            if federates(&policy.definition) {
                let cause = UnlinkedCause::Outranked {
                    object: Box::new(object.clone()),
                    winner: winner.name.clone(),
                };
                self.unlinked
                    .push(Unlinked::policy(downstream.vhost, policy, cause));
            }
        }
    }

    fn federation_link(
        &self,
        downstream: Downstream,
        chosen: ChosenUpstream,
        policy: &Policy,
    ) -> Link {
        let Downstream { vhost, name, .. } = downstream;
        let upstream_name = upstream_name(downstream, chosen).to_owned();
        let (kind, source) = match downstream.declared {
            Declared::Exchange(_) => (
                LinkKind::ExchangeFederation,
                Source::Exchange {
                    name: upstream_name,
                    key: None,
                },
            ),
            Declared::Queue(_) => (LinkKind::QueueFederation, Source::Queue(upstream_name)),
        };
        let is_queue = kind == LinkKind::QueueFederation;
        let max_hops = chosen.setting("max-hops").and_then(Value::as_u64);
        let trusts_user_id = chosen.setting("trust-user-id") == Some(&Value::Bool(true));
        let mut link = Link {
            name: LinkName {
                federated: Some(name.to_owned()),
                ..self.link_name(kind, &chosen.upstream.name, vhost)
            },
            declared_in: vhost,
            location: chosen.upstream.location.clone(),
            policy: Some(FederationPolicy {
                name: policy.name.clone(),
                location: policy.location.clone(),
            }),
            from: self.end(vhost, chosen.addresses(), self.network.vhosts[vhost].name()),
            source,
            to: End {
                vhost: Ok(vhost),
                login: Login::None,
            },
            exchange: Some(if is_queue { "" } else { name }.to_owned()),
            key: is_queue.then(|| name.to_owned()),
            ack_mode: AckMode::named(chosen.text("ack-mode")),
            max_hops: max_hops.map_or(DEFAULT_MAX_HOPS, |hops| hops as usize),
            expiration: None,
            user_id: if trusts_user_id {
                UserId::Kept
            } else {
                UserId::Cleared
            },
            fault: None,
            doubt: None,
            intakes: Vec::new(),
        };
        if let Err(unresolved) = link.from.vhost.clone() {
            link.add_doubt(LinkDoubt::Source(unresolved));
        }
        if let Some(set) = chosen.refused_set {
            link.add_doubt(LinkDoubt::RefusedSet(set.to_owned()));
        }
        if chosen.is_in_doubt {
            let cause = UncertaintyCause::UnreadablePattern {
                policy: policy.name.clone(),
                object: chosen.upstream.name.clone(),
            };
            link.add_doubt(LinkDoubt::Policy(cause.into()));
        }
        link
    }

    /// Declares what the link needs upstream. What it declares there is added to `pending`.
    fn start(
        &mut self,
        link: &mut Link,
        downstream: Downstream<'t>,
        chosen: ChosenUpstream<'t>,
        pending: &mut VecDeque<Downstream<'t>>,
    ) {
        let name = upstream_name(downstream, chosen);
        let own_vhost = self.network.vhosts[downstream.vhost].name();
        for vhost in self.possible_vhosts(downstream.vhost, chosen.addresses(), own_vhost) {
            let upstream = Downstream {
                vhost,
                name,
                ..downstream
            };
            let exists = self.has(vhost, upstream.kind(), name);
            let is_itself = vhost == downstream.vhost && name == downstream.name;
            if link.from.vhost.is_err() && (is_itself || !exists) {
                continue;
            }
            let queue = match downstream.declared {
                Declared::Exchange(_) => self.queue_name(upstream, downstream).for_cluster(
                    &format!("cluster{}", self.network.vhosts[downstream.vhost].broker),
                ),
                Declared::Queue(_) => name.to_owned(),
            };
            let end = link.from.clone();
            self.check_rights(link, &end, |rights| {
                let may_declare = rights.may(Right::Configure, upstream.kind(), name);
                let access = may_consume(rights, upstream, &queue);
                if exists {
                    access
                } else {
                    may_declare.and(access)
                }
            });
            if link.fault.is_some() {
                return;
            }
            if !exists {
                self.declare_upstream(upstream, link);
                pending.push_back(upstream);
            }
            let is_private = upstream.kind() == Destination::Exchange;
            if is_private {
                self.remove_exported_objects(upstream, downstream, &queue);
                let arguments = queue_of_type(chosen.text("queue-type").unwrap_or("classic"));
                self.declare_queue(vhost, &queue, arguments, &link.location);
            }
            link.intakes.push(Intake {
                vhost,
                queue,
                is_private,
            });
        }
    }

    fn declare_upstream(&mut self, upstream: Downstream, link: &Link) {
        let Downstream { vhost, name, .. } = upstream;
        match upstream.declared {
            Declared::Queue(queue) => {
                self.declare_queue(vhost, name, queue.arguments.clone(), &link.location);
            }
            Declared::Exchange(like) => {
                let model = self.model(link.declared_in);
                let federated = link.name.federated.as_deref();
                let predeclared = federated.and_then(|name| model.exchange(name));
                let type_name = predeclared.map_or("", |id| model.exchanges[id].type_name);
                let exchange = Exchange {
                    name: name.to_owned(),
                    kind: like.map_or(type_name, |like| &like.kind).to_owned(),
                    durable: true,
                    auto_delete: false,
                    internal: false,
                    arguments: like.map(|like| like.arguments.clone()).unwrap_or_default(),
                    location: link.location.clone(),
                    declared_by: DeclaredBy::Client,
                };
                if self.is_newly_declared(vhost, Destination::Exchange, name) {
                    self.topologies[vhost].to_mut().exchanges.push(exchange);
                }
            }
        }
    }

    fn queue_name(&self, upstream: Downstream, downstream: Downstream) -> FederationQueueName {
        let vhosts = &self.network.vhosts;
        FederationQueueName::of(
            ExchangeInVhost {
                vhost: vhosts[upstream.vhost].name(),
                exchange: upstream.name,
            },
            ExchangeInVhost {
                vhost: vhosts[downstream.vhost].name(),
                exchange: downstream.name,
            },
        )
    }

    /// An export of a running upstream holds what the link had declared by then. `own_queue` takes
    /// the place of that.
    fn remove_exported_objects(
        &mut self,
        upstream: Downstream,
        downstream: Downstream,
        own_queue: &str,
    ) {
        let name = self.queue_name(upstream, downstream);
        let is_exported = |object: &str| object != own_queue && name.matches(object);
        let topology = self.topologies[upstream.vhost].to_mut();
        let queues_before = topology.queues.len();
        topology.queues.retain(|queue| !is_exported(&queue.name));
        if topology.queues.len() < queues_before {
            topology
                .exchanges
                .retain(|exchange| !is_exported(&exchange.name));
            topology
                .bindings
                .retain(|binding| !is_exported(&binding.destination));
        }
    }
}

impl Downstream<'_> {
    fn kind(self) -> Destination {
        match self.declared {
            Declared::Exchange(_) => Destination::Exchange,
            Declared::Queue(_) => Destination::Queue,
        }
    }
}

/// The name of the exchange or queue on the upstream's side.
fn upstream_name<'t>(downstream: Downstream<'t>, chosen: ChosenUpstream<'t>) -> &'t str {
    let setting = match downstream.declared {
        Declared::Exchange(_) => "exchange",
        Declared::Queue(_) => "queue",
    };
    chosen.text(setting).unwrap_or(downstream.name)
}

/// An exchange's link declares `queue` and an internal exchange, and binds all three together.
fn may_consume(rights: &Rights, upstream: Downstream, queue: &str) -> Access {
    if upstream.kind() == Destination::Queue {
        return rights.may_read(queue);
    }
    let internal = format!("{queue} B");
    let mut access = Access::Allowed;
    for right in [Right::Configure, Right::Write, Right::Read] {
        access = access
            .and(rights.may(right, Destination::Queue, queue))
            .and(rights.may(right, Destination::Exchange, &internal));
    }
    access.and(rights.may(Right::Read, Destination::Exchange, upstream.name))
}
