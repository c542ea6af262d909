//! Passes the bindings of federated exchanges upstream, where they attract messages to the links.

use super::{Link, LinkId, LinkKind, Source, plan::Planner};
use crate::{
    rabbitmq::{headers::X_MATCH, links::BOUND_FROM, permissions::Right},
    topology::{Binding, DeclaredBy, Destination, Table, VhostId},
};
use serde_json::Value;
use std::collections::{BTreeSet, HashMap, VecDeque};

/// A binding of an exchange, on its way upstream.
struct Travelling {
    vhost: VhostId,
    exchange: String,
    key: String,
    arguments: Table,
    reach: Reach,
}

/// How much further a binding can travel.
#[derive(Clone)]
struct Reach {
    hops_left: usize,
    /// The vhosts that it has left, to which it does not return.
    left: BTreeSet<VhostId>,
}

impl Reach {
    fn covers(&self, other: &Reach) -> bool {
        self.hops_left >= other.hops_left && self.left.is_subset(&other.left)
    }
}

impl Planner<'_, '_> {
    pub fn pass_bindings_upstream(&mut self) {
        let mut links_of = HashMap::<(VhostId, String), Vec<LinkId>>::new();
        for (id, link) in self.links.iter().enumerate() {
            if let (LinkKind::ExchangeFederation, Some(exchange)) = (link.name.kind, &link.exchange)
            {
                let downstream = (link.declared_in, exchange.clone());
                links_of.entry(downstream).or_default().push(id);
            }
        }
        let mut pending = self.bindings_of(&links_of);
        // For each binding that a link has placed, the ways in which it has come there.
        let mut placed = HashMap::<_, Vec<Reach>>::new();
        while let Some(binding) = pending.pop_front() {
            let links = links_of.get(&(binding.vhost, binding.exchange.clone()));
            for &id in links.into_iter().flatten() {
                let link = self.links[id].clone();
                for intake in &link.intakes {
                    let Some(passed) = binding.passed_over(&link, intake.vhost) else {
                        continue;
                    };
                    let key = (
                        id,
                        intake.vhost,
                        passed.key.clone(),
                        passed.arguments.clone(),
                    );
                    let ways = placed.entry(key).or_default();
                    if ways.is_empty() {
                        self.place(&passed, id, &intake.queue);
                    }
                    if !ways.iter().any(|way| way.covers(&passed.reach)) {
                        ways.push(passed.reach.clone());
                        pending.push_back(passed);
                    }
                }
            }
        }
    }

    /// The bindings that the federated exchanges have of their own.
    fn bindings_of(
        &self,
        federated: &HashMap<(VhostId, String), Vec<LinkId>>,
    ) -> VecDeque<Travelling> {
        let vhosts: BTreeSet<_> = federated.keys().map(|(vhost, _)| *vhost).collect();
        let mut bindings = VecDeque::new();
        for vhost in vhosts {
            for binding in &self.topologies[vhost].bindings {
                if federated.contains_key(&(vhost, binding.source.clone()))
                    && self.has(vhost, binding.destination_type, &binding.destination)
                {
                    bindings.push_back(Travelling {
                        vhost,
                        exchange: binding.source.clone(),
                        key: binding.routing_key.clone(),
                        arguments: binding.arguments.clone(),
                        reach: Reach {
                            hops_left: usize::MAX,
                            left: BTreeSet::new(),
                        },
                    });
                }
            }
        }
        bindings
    }

    /// The broker binds an internal fanout exchange in front of `queue`, which routes alike.
    fn place(&mut self, binding: &Travelling, id: LinkId, queue: &str) {
        let mut link = self.links[id].clone();
        let end = link.from.clone();
        self.check_rights(&mut link, &end, |rights| {
            rights.may_use_key(Right::Read, &binding.exchange, &binding.key)
        });
        let placed = Binding {
            source: binding.exchange.clone(),
            destination: queue.to_owned(),
            destination_type: Destination::Queue,
            routing_key: binding.key.clone(),
            arguments: binding.arguments.clone(),
            location: link.location.clone(),
            declared_by: DeclaredBy::Client,
        };
        self.declare_binding(binding.vhost, placed);
        self.links[id] = link;
    }
}

impl Travelling {
    /// The binding as `link` places it in the vhost `upstream`. `None` if it goes no further.
    fn passed_over(&self, link: &Link, upstream: VhostId) -> Option<Travelling> {
        let Source::Exchange { name, .. } = &link.source else {
            return None;
        };
        let hops_left = self.reach.hops_left.min(link.max_hops).checked_sub(1)?;
        if self.reach.left.contains(&upstream) {
            return None;
        }
        let mut left = self.reach.left.clone();
        left.insert(self.vhost);
        // Only a `-with-x` binding compares the argument that the link adds, which no message has.
        let mut arguments = self.arguments.clone();
        let mode = arguments.get(X_MATCH).and_then(Value::as_str);
        if mode.is_some_and(|mode| mode.ends_with("-with-x")) {
            arguments.insert(BOUND_FROM.to_owned(), Value::Array(Vec::new()));
        }
        Some(Travelling {
            vhost: upstream,
            exchange: name.clone(),
            key: self.key.clone(),
            arguments,
            reach: Reach { hops_left, left },
        })
    }
}
