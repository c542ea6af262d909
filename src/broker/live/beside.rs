//! Reads what a broker has beside its vhosts' objects: users, permissions and links.
//!
//! Most logins may read none of these. That is no error: it is noted that they are not known.

use crate::{
    broker::api::Api,
    source::Location,
    topology::{
        DeclaredBy, Definitions, Permission, TopicPermission, Topology, User,
        links::{Parameter, SHOVEL, UPSTREAM, UPSTREAM_SET},
    },
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use tracing::debug;

#[derive(Deserialize)]
struct ListedUser {
    name: String,
    tags: Value,
}

#[derive(Deserialize)]
struct ListedPermission {
    user: String,
    vhost: String,
    configure: String,
    write: String,
    read: String,
}

#[derive(Deserialize)]
struct ListedTopicPermission {
    user: String,
    vhost: String,
    exchange: String,
    write: String,
    read: String,
}

/// It has no `Debug`, since its value can hold a password.
#[derive(Deserialize)]
struct ListedParameter {
    vhost: String,
    component: String,
    name: String,
    value: Value,
}

/// Needs the `administrator` tag. No password hash is asked for.
pub async fn add_users(api: &Api, definitions: &mut Definitions) {
    let Some(users) = list_if_allowed::<ListedUser>(api, "users?columns=name,tags").await else {
        return;
    };
    let (Some(permissions), Some(topic_permissions)) = tokio::join!(
        list_if_allowed::<ListedPermission>(api, "permissions"),
        list_if_allowed::<ListedTopicPermission>(api, "topic-permissions"),
    ) else {
        return;
    };
    let location = Location::of_file(&definitions.source);
    definitions.users.have_permissions = true;
    for user in users {
        definitions.users.listed.push(User {
            name: user.name,
            tags: tag_names(&user.tags),
            location: location.clone(),
        });
    }
    for listed in permissions {
        if let Some(topology) = read_vhost(definitions, &listed.vhost) {
            topology.permissions.push(Permission {
                user: listed.user,
                configure: listed.configure,
                write: listed.write,
                read: listed.read,
                location: location.clone(),
                declared_by: DeclaredBy::Import,
            });
        }
    }
    for listed in topic_permissions {
        if let Some(topology) = read_vhost(definitions, &listed.vhost) {
            topology.topic_permissions.push(TopicPermission {
                user: listed.user,
                exchange: listed.exchange,
                write: listed.write,
                read: listed.read,
                location: location.clone(),
                declared_by: DeclaredBy::Import,
            });
        }
    }
}

/// Needs the `policymaker` tag, or `administrator`.
pub async fn add_links(api: &Api, definitions: &mut Definitions) {
    let Some(mut parameters) = list_if_allowed::<ListedParameter>(api, "parameters").await else {
        for topology in &mut definitions.vhosts {
            topology.links.are_unread = true;
        }
        return;
    };
    parameters.retain(|listed| [SHOVEL, UPSTREAM, UPSTREAM_SET].contains(&&*listed.component));
    parameters.sort_by(|a, b| a.name.cmp(&b.name));
    let location = Location::of_file(&definitions.source);
    for listed in parameters {
        if let Some(topology) = read_vhost(definitions, &listed.vhost) {
            topology.add_link(Parameter {
                component: &listed.component,
                name: listed.name,
                value: listed.value,
                location: location.clone(),
                declared_by: DeclaredBy::Import,
            });
        }
    }
}

/// `None` for any failure, since a proxy in front of the API may have its own way to refuse, such
/// as a login page.
async fn list_if_allowed<T: DeserializeOwned>(api: &Api, path: &str) -> Option<Vec<T>> {
    match api.get(path).await {
        Ok(listed) => Some(listed),
        Err(error) => {
            debug!(path, %error, "not read");
            None
        }
    }
}

/// The vhost of this name, if its objects were read.
fn read_vhost<'d>(definitions: &'d mut Definitions, name: &str) -> Option<&'d mut Topology> {
    let mut vhosts = definitions.vhosts.iter_mut();
    vhosts.find(|topology| !topology.is_unread && topology.vhost.as_deref() == Some(name))
}

/// Older brokers give the tags as one string.
fn tag_names(tags: &Value) -> Vec<String> {
    match tags.as_str() {
        Some(text) => text.split_terminator(',').map(str::to_owned).collect(),
        None => serde_json::from_value(tags.clone()).unwrap_or_default(),
    }
}
