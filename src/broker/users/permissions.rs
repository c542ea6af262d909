//! Gives users the permissions in a sandbox that the sources give them in the real vhost.

use super::{Login, SandboxUsers};
use crate::{
    broker::{
        Broker,
        api::{Api, Refusal, segment},
    },
    error,
    rabbitmq::{
        names::DEFAULT_VHOST,
        permissions::{FIRST_VERSION_THAT_ESCAPES, escaped},
    },
    source::Location,
    topology::Topology,
};
use anyhow::Result;
use reqwest::Method;
use serde_json::{Value, json};
use std::{collections::HashMap, fmt};

/// Why the sources do not say what a user may do.
pub enum UnknownRights {
    /// Permissions are kept somewhere else.
    NoPermissions,
    NotListed,
    /// The user or permission at this place could not be read.
    Unread(Location),
}

/// `None` if a clone can give `user` the rights that it really has.
pub fn unknown_rights(topology: &Topology, user: &str) -> Option<UnknownRights> {
    let users = &topology.users;
    if let Some(location) = users.unread.first() {
        Some(UnknownRights::Unread(location.clone()))
    } else if !users.have_permissions {
        Some(UnknownRights::NoPermissions)
    } else if users.named(user).is_none() {
        Some(UnknownRights::NotListed)
    } else {
        None
    }
}

/// Completes the sentence "the rights of user U are not known: ...".
impl fmt::Display for UnknownRights {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            UnknownRights::NoPermissions => f.write_str(
                "the sources list no permissions; add the one that has them to `definitions`",
            ),
            UnknownRights::NotListed => f.write_str("no source lists a user of that name"),
            UnknownRights::Unread(location) => {
                write!(f, "the user or permission at {location} could not be read")
            }
        }
    }
}

/// The name of the vhost that `topology` describes. A source that names none is taken to mean `/`.
pub fn production_vhost(topology: &Topology) -> &str {
    topology.vhost.as_deref().unwrap_or(DEFAULT_VHOST)
}

/// `logins` are by real name. Of several entries for one user the last holds, as in an import.
pub(super) async fn grant(
    broker: &Broker,
    wanted: &SandboxUsers<'_>,
    logins: &HashMap<String, Login>,
) -> Result<()> {
    let api = broker.api()?;
    let topology = wanted.topology;
    let sandbox = segment(wanted.sandbox.vhost());
    let login_of = |user: &str| {
        if wanted.users.contains(&user) {
            logins.get(user)
        } else {
            None
        }
    };
    for permission in &topology.permissions {
        let Some(login) = login_of(&permission.user) else {
            continue;
        };
        let path = format!("permissions/{sandbox}/{}", segment(login.name()));
        let patterns = json!({
            "configure": permission.configure,
            "write": permission.write,
            "read": permission.read,
        });
        put(api, &path, &patterns, &permission.location).await?;
    }

    let mut filler = VariableFiller {
        broker,
        escapes: None,
    };
    for permission in &topology.topic_permissions {
        let Some(login) = login_of(&permission.user) else {
            continue;
        };
        let mut variables = Vec::new();
        if login.name() != permission.user {
            variables.push(("{username}", permission.user.as_str()));
        }
        variables.push(("{vhost}", production_vhost(topology)));
        let write = filler.fill(&permission.write, &variables).await?;
        let read = filler.fill(&permission.read, &variables).await?;
        let path = format!("topic-permissions/{sandbox}/{}", segment(login.name()));
        let patterns = json!({"exchange": permission.exchange, "write": write, "read": read});
        put(api, &path, &patterns, &permission.location).await?;
    }
    Ok(())
}

/// The broker's reason for refusing a pattern is a list of byte values, so it is not quoted.
async fn put(api: &Api, path: &str, patterns: &Value, location: &Location) -> Result<()> {
    match api.change(Method::PUT, path, patterns, 0).await {
        Err(error) if Refusal::status(&error) == Some(400) => {
            Err(error::topology_refused(format!(
                "{location}: the broker refused the permission {patterns}; \
                 each pattern must be a regular expression"
            )))
        }
        granted => granted,
    }
}

/// Puts the real names into a topic permission, where the broker would put in the sandbox's or a
/// stand-in's.
struct VariableFiller<'a> {
    broker: &'a Broker,
    /// `None` until a pattern makes it worth asking the broker for its version.
    escapes: Option<bool>,
}

impl VariableFiller<'_> {
    async fn fill(&mut self, pattern: &str, variables: &[(&str, &str)]) -> Result<String> {
        let mut filled = pattern.to_owned();
        for (placeholder, name) in variables {
            if !filled.contains(placeholder) {
                continue;
            }
            filled = if self.broker_escapes().await? {
                filled.replace(placeholder, &escaped(name))
            } else {
                filled.replace(placeholder, name)
            };
        }
        Ok(filled)
    }

    async fn broker_escapes(&mut self) -> Result<bool> {
        if let Some(escapes) = self.escapes {
            return Ok(escapes);
        }
        let version = self.broker.info().await?.rabbitmq_version;
        let numbers: Vec<u32> = version
            .split(|letter: char| !letter.is_ascii_digit())
            .map_while(|number| number.parse().ok())
            .collect();
        Ok(*self
            .escapes
            .insert(numbers[..] >= FIRST_VERSION_THAT_ESCAPES[..]))
    }
}
