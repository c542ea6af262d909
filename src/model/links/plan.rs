//! Works out the links of a network, and what they declare in each vhost as they start.

use super::{End, Link, LinkDoubt, LinkFault, LinkKind, LinkName, Login, Unlinked};
use crate::{
    model::{
        Model,
        access::{Access, Rights},
    },
    rabbitmq::{Series, links::DEFAULT_USER, settings::UPSTREAM_KEYS},
    source::Location,
    topology::{
        Binding, DeclaredBy, Definitions, Destination, LinkAddress, Network, Queue, Table,
        Topology, Uri, VhostId,
    },
};
use std::{borrow::Cow, cell::OnceCell, collections::HashSet, slice};

/// The links that one series of RabbitMQ would start.
pub struct LinkPlan<'t> {
    pub network: Network<'t>,
    pub series: Series,
    pub links: Vec<Link>,
    pub unlinked: Vec<Unlinked>,
    /// For each vhost, its topology with what links declare there.
    pub(super) topologies: Vec<Cow<'t, Topology>>,
}

/// A plan while it is being worked out.
pub(super) struct Planner<'p, 't> {
    pub network: &'p Network<'t>,
    pub series: Series,
    /// For each vhost, its model before any link has started.
    models: &'p [OnceCell<Model<'t>>],
    pub topologies: Vec<Cow<'t, Topology>>,
    pub links: Vec<Link>,
    pub unlinked: Vec<Unlinked>,
    /// The exchanges and queues that links have declared.
    declared: HashSet<(VhostId, Destination, String)>,
}

impl<'t> LinkPlan<'t> {
    pub fn new(definitions: &'t Definitions, series: Series) -> LinkPlan<'t> {
        let network = Network::of(definitions);
        let models: Vec<_> = network.vhosts.iter().map(|_| OnceCell::new()).collect();
        let topologies = network.vhosts.iter().map(|vhost| vhost.topology);
        let mut planner = Planner {
            network: &network,
            series,
            models: &models,
            topologies: topologies.map(Cow::Borrowed).collect(),
            links: Vec::new(),
            unlinked: Vec::new(),
            declared: HashSet::new(),
        };
        // A link tries again until it starts, so it finds what the others declare. Federation
        // declares exchanges, which shovels bind to, and those bindings travel upstream too.
        planner.add_federation();
        planner.add_shovels();
        planner.pass_bindings_upstream();
        let Planner {
            topologies,
            links,
            unlinked,
            ..
        } = planner;
        LinkPlan {
            network,
            series,
            links,
            unlinked,
            topologies,
        }
    }

    /// Whether links declare something in `vhost`, or consume one of its queues.
    pub fn touches(&self, vhost: VhostId) -> bool {
        let mut intakes = self.links.iter().flat_map(|link| &link.intakes);
        matches!(self.topologies[vhost], Cow::Owned(_))
            || intakes.any(|intake| intake.vhost == vhost)
    }

    /// The users as whom `link` logs in where the sources list no permission. They are taken to be
    /// allowed whatever the link needs.
    pub fn unchecked_users<'l>(&self, link: &'l Link) -> Vec<&'l str> {
        let mut users = Vec::new();
        for end in [&link.from, &link.to] {
            if let (Ok(vhost), Login::User(user)) = (&end.vhost, &end.login)
                && !lists_permissions(self.network.vhosts[*vhost].topology)
            {
                users.push(user.as_str());
            }
        }
        users.dedup();
        users
    }
}

pub(super) fn lists_permissions(topology: &Topology) -> bool {
    topology.users.have_permissions || !topology.users.unread.is_empty()
}

pub(super) fn federates(definition: &Table) -> bool {
    UPSTREAM_KEYS
        .iter()
        .any(|key| definition.contains_key(*key))
}

impl<'p, 't> Planner<'p, 't> {
    pub fn model(&self, vhost: VhostId) -> &'p Model<'t> {
        let topology = self.network.vhosts[vhost].topology;
        self.models[vhost].get_or_init(|| Model::new(topology, self.series))
    }

    pub fn link_name(&self, kind: LinkKind, name: &str, declared_in: VhostId) -> LinkName {
        let vhost = &self.network.vhosts[declared_in];
        LinkName {
            kind,
            name: name.to_owned(),
            vhost: vhost.name().to_owned(),
            host: vhost.host.map(str::to_owned),
            federated: None,
        }
    }

    /// `default_vhost` is for a URI without a path.
    pub fn end(&self, declared_in: VhostId, addresses: &[LinkAddress], default_vhost: &str) -> End {
        let mut logins = addresses.iter().filter_map(LinkAddress::uri).map(login_of);
        let first = logins.next().unwrap_or(Login::None);
        let are_alike = logins.all(|login| login == first);
        End {
            vhost: self.network.resolve(declared_in, addresses, default_vhost),
            login: if are_alike { first } else { Login::Unknown },
        }
    }

    /// The vhosts that these addresses may lead to. A host that is not mapped may be the very broker
    /// on which the link is declared, as `localhost` usually is.
    pub fn possible_vhosts(
        &self,
        declared_in: VhostId,
        addresses: &[LinkAddress],
        default_vhost: &str,
    ) -> Vec<VhostId> {
        let vhosts = &self.network.vhosts;
        let mut possible = Vec::new();
        for address in addresses {
            let alone = slice::from_ref(address);
            if let Ok(vhost) = self.network.resolve(declared_in, alone, default_vhost) {
                possible.push(vhost);
                continue;
            }
            let uri = address.uri();
            let wanted = uri.map(|uri| uri.vhost.as_deref().unwrap_or(default_vhost));
            for (id, vhost) in vhosts.iter().enumerate() {
                let has_other_name = wanted
                    .zip(vhost.topology.vhost.as_deref())
                    .is_some_and(|(wanted, name)| wanted != name);
                if vhost.broker == vhosts[declared_in].broker && !has_other_name {
                    possible.push(id);
                }
            }
        }
        possible.sort_unstable();
        possible.dedup();
        possible
    }

    /// Gives `link` a fault or a doubt unless the user at `end` has what it `needs`.
    pub fn check_rights(&self, link: &mut Link, end: &End, needs: impl Fn(&Rights) -> Access) {
        let Ok(vhost) = end.vhost else {
            return;
        };
        let model = self.model(vhost);
        if !lists_permissions(model.topology) {
            return;
        }
        let user = match &end.login {
            Login::None => return,
            Login::Unknown => return link.add_doubt(LinkDoubt::PlaceholderUser),
            Login::User(user) => user,
        };
        let rights = model.rights(user);
        match rights.may_connect().and(needs(&rights)) {
            Access::Allowed => {}
            Access::Denied(denial) => {
                link.fault.get_or_insert(LinkFault::Denied(denial));
            }
            Access::Unknown(unknown) => link.add_doubt(LinkDoubt::Access(unknown)),
        }
    }

    /// Whether the sources or a link declare it.
    pub fn has(&self, vhost: VhostId, kind: Destination, name: &str) -> bool {
        let model = self.model(vhost);
        let in_sources = match kind {
            Destination::Exchange => model.exchange(name),
            Destination::Queue => model.queue(name),
        };
        in_sources.is_some() || self.declared.contains(&(vhost, kind, name.to_owned()))
    }

    /// Notes that a link declares it, and says whether it is new.
    pub fn is_newly_declared(&mut self, vhost: VhostId, kind: Destination, name: &str) -> bool {
        !self.has(vhost, kind, name) && self.declared.insert((vhost, kind, name.to_owned()))
    }

    /// Declares a durable queue, if it is missing.
    pub fn declare_queue(&mut self, vhost: VhostId, name: &str, arguments: Table, by: &Location) {
        if self.is_newly_declared(vhost, Destination::Queue, name) {
            self.topologies[vhost].to_mut().queues.push(Queue {
                name: name.to_owned(),
                durable: true,
                auto_delete: false,
                arguments,
                location: by.clone(),
                declared_by: DeclaredBy::Client,
            });
        }
    }

    pub fn declare_binding(&mut self, vhost: VhostId, binding: Binding) {
        self.topologies[vhost].to_mut().bindings.push(binding);
    }
}

fn login_of(uri: &Uri) -> Login {
    match &uri.user {
        Some(user) => Login::User(user.clone()),
        None if uri.has_login => Login::Unknown,
        None if uri.host.is_some() => Login::User(DEFAULT_USER.to_owned()),
        None => Login::None,
    }
}

/// The arguments of a link's own queue, which does not take the vhost's default type.
pub(super) fn queue_of_type(type_name: &str) -> Table {
    Table::from_iter([("x-queue-type".to_owned(), type_name.into())])
}
