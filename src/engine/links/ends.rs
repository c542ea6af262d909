//! Gives each end of a link a URI that leads to a sandbox, and creates the users that links have.

use super::{
    ClonedVhost, Position, federation,
    link::RewrittenUri,
    scope::{Scope, WrittenEnd},
    shovels,
};
use crate::{
    broker::{
        Broker,
        amqp::LINK_MARKER_KEY,
        links::SandboxUri,
        users::{SandboxUsers, unknown_rights},
    },
    engine::Session,
    text::shown,
    topology::{DeclaredBy, LinkAddress, Permission, Topology, Unresolved, Uri},
};
use anyhow::Result;
use std::collections::BTreeSet;

/// Stands for a user whose name is a placeholder, where no source lists permissions.
const UNNAMED_USER: &str = "routeproof-link";

pub struct Ends<'a> {
    pub session: &'a Session<'a>,
    pub scope: &'a Scope<'a>,
    pub vhosts: &'a [ClonedVhost<'a>],
}

/// One end of a link in the clone.
#[derive(Clone)]
pub struct End {
    pub vhost: Position,
    pub uri: SandboxUri,
    pub evidence: RewrittenUri,
}

/// Who a URI logs in as.
#[derive(PartialEq)]
enum Login<'a> {
    /// It connects inside the node, with every right.
    None,
    /// The name is a placeholder.
    Unnamed,
    User(&'a str),
}

impl Ends<'_> {
    /// On the node of `broker up` this also takes the lock, so it must come before any link.
    pub async fn create_users(&self, broker: &Broker) -> Result<()> {
        let network = self.scope.network;
        let mut users = vec![BTreeSet::new(); self.vhosts.len()];
        for end in shovels::ends(network).chain(federation::ends(network)) {
            if let Ok(vhost) = self.sandbox_of(end)
                && let Ok(Some(user)) = self.user_of(end, vhost)
            {
                users[vhost].insert(user);
            }
        }
        let rights: Vec<_> = (0..users.len())
            .map(|vhost| rights_of(&users[vhost], self.scope.topology(vhost)))
            .collect();
        let sandboxes: Vec<_> = (0..users.len())
            .map(|vhost| SandboxUsers {
                topology: &rights[vhost],
                sandbox: self.vhosts[vhost].address,
                users: users[vhost].iter().copied().collect(),
            })
            .collect();
        self.session.users.create(broker, &sandboxes).await
    }

    /// The error says why a link with this end must not run.
    pub fn rewrite(&self, end: WrittenEnd) -> Result<End, String> {
        let vhost = self.sandbox_of(end)?;
        let sandbox = &self.vhosts[vhost].sandbox;
        let uri = match self.user_of(end, vhost)? {
            None => sandbox.uri(None),
            Some(user) => {
                let login = self.session.users.login(user);
                let login = login.ok_or_else(|| format!("user {user} could not be created"))?;
                sandbox.uri(Some(&login))
            }
        };
        let uris = end.addresses.iter().filter_map(LinkAddress::uri);
        let evidence = RewrittenUri {
            written: uris.map(without_secrets).collect(),
            rewritten: uri.to_string(),
        };
        Ok(End {
            vhost,
            uri,
            evidence,
        })
    }

    fn sandbox_of(&self, end: WrittenEnd) -> Result<Position, String> {
        let vhost = end.resolve(self.scope.network).map_err(why_unresolved)?;
        let position = self.scope.position(vhost);
        position.ok_or_else(|| format!("no message can reach {}", self.scope.title(vhost)))
    }

    /// A link keeps its user, whose rights can stop a message that a link without one would pass.
    fn user_of<'e>(&self, end: WrittenEnd<'e>, vhost: Position) -> Result<Option<&'e str>, String> {
        let mut uris = end.addresses.iter().filter_map(LinkAddress::uri);
        let Some(first) = uris.next() else {
            return Ok(None);
        };
        let login = login_of(first);
        if uris.any(|other| login_of(other) != login) {
            return Err("its URIs have different users, and the broker picks one by chance".into());
        }
        let name = match login {
            Login::None => return Ok(None),
            Login::Unnamed => None,
            Login::User(name) => Some(name),
        };
        let topology = self.scope.topology(vhost);
        if !topology.users.have_permissions && topology.users.unread.is_empty() {
            return Ok(Some(name.unwrap_or(UNNAMED_USER)));
        }
        let Some(user) = name else {
            return Err("its user's name is a placeholder, so its rights are not known".into());
        };
        if let Some(unknown) = unknown_rights(topology, user) {
            return Err(format!("it connects as user {}: {unknown}", shown(user)));
        }
        // The broker gives no reason for a shovel that cannot connect, and tries until the deadline.
        if !topology.permissions.iter().any(|own| own.user == user) {
            let vhost = self.scope.title(self.scope.vhosts[vhost]);
            return Err(format!(
                "its user {} has no permission in {vhost}, so the broker would refuse it",
                shown(user)
            ));
        }
        Ok(Some(user))
    }
}

/// Over the network, a URI without a login has RabbitMQ's default user.
fn login_of(uri: &Uri) -> Login<'_> {
    match &uri.user {
        Some(user) => Login::User(user),
        None if uri.has_login => Login::Unnamed,
        None if uri.host.is_some() => Login::User("guest"),
        None => Login::None,
    }
}

/// The permissions that the `users` of links get in the clone of `topology`.
fn rights_of(users: &BTreeSet<&str>, topology: &Topology) -> Topology {
    let mut rights = Topology {
        vhost: topology.vhost.clone(),
        users: topology.users.clone(),
        permissions: topology.permissions.clone(),
        topic_permissions: topology.topic_permissions.clone(),
        ..Topology::default()
    };
    if !topology.users.have_permissions {
        rights
            .permissions
            .extend(users.iter().map(|user| Permission {
                user: (*user).to_owned(),
                configure: ".*".into(),
                write: ".*".into(),
                read: ".*".into(),
                location: topology.location(),
                declared_by: DeclaredBy::Import,
            }));
    }
    // A link that keeps keys must be able to forward a marker. To the broker, the empty pattern
    // means `^$`.
    for permission in &mut rights.topic_permissions {
        if users.contains(permission.user.as_str()) {
            let written = match permission.write.as_str() {
                "" => "^$",
                pattern => pattern,
            };
            permission.write = format!("^{LINK_MARKER_KEY}$|{written}");
        }
    }
    rights
}

fn why_unresolved(unresolved: Unresolved) -> String {
    match unresolved {
        Unresolved::UnknownAddress => "its URI is missing or could not be read".into(),
        Unresolved::UnmappedHost(host) => {
            format!("[hosts] does not map {host}; map it to that broker's topology, or to \"self\"")
        }
        Unresolved::NoSuchVhost(name) => {
            format!("it leads to vhost {}, which no source has", shown(&name))
        }
        Unresolved::SeveralVhosts => {
            "its URIs lead to different vhosts, and the broker picks one by chance".into()
        }
    }
}

/// Such as `app@eu.example:5671/orders`.
fn without_secrets(uri: &Uri) -> String {
    let mut text = String::new();
    if let Some(user) = &uri.user {
        text += &format!("{user}@");
    }
    text += uri.host.as_deref().unwrap_or("(this broker)");
    if let Some(port) = uri.port {
        text += &format!(":{port}");
    }
    if let Some(vhost) = &uri.vhost {
        text += &format!("/{vhost}");
    }
    text
}
