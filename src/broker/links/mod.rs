//! Creates shovels and federation upstreams in sandboxes on a private node.
//!
//! A link connects as soon as the broker has it. So a [`LinkParameter`] can be built only from
//! [`SandboxUri`]s and [`KnownSettings`], and neither has a place for an address from a user's file.

mod parameter;
mod status;

pub use parameter::{KnownSettings, LinkParameter};
pub use status::{LinkId, LinkStatus};

use super::{
    api::{Api, segment},
    users::Login,
    vhost,
};
use crate::{
    rabbitmq::{links::FEDERATION_PREFIX, names},
    topology::{Binding, Topology},
};
use anyhow::Result;
use reqwest::Method;
use serde::Deserialize;
use std::fmt;

/// How the name of each queue and policy starts that routeproof adds for the sake of links.
pub const OWN_PREFIX: &str = "routeproof.link.";

/// A sandbox in which links may run. Only a sandbox on a private node gives one.
#[derive(Clone)]
pub struct LinkSandbox {
    api: Api,
    vhost: String,
}

/// The URI of a sandbox, for a connection inside the node. It has no host. Its `Display` leaves
/// out the password, which is one that this run made up.
#[derive(Clone)]
pub struct SandboxUri {
    text: String,
    shown: String,
}

/// An exchange as the broker lists it.
#[derive(Deserialize)]
pub struct ListedExchange {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(default)]
    pub internal: serde_json::Value,
    /// The name of the policy that the broker has chosen for it.
    #[serde(default)]
    pub policy: Option<String>,
}

#[derive(Deserialize)]
struct ClusterName {
    name: String,
}

impl LinkSandbox {
    pub(super) fn new(api: Api, vhost: String) -> LinkSandbox {
        LinkSandbox { api, vhost }
    }

    pub fn name(&self) -> &str {
        &self.vhost
    }

    /// A link that connects with a `login` has that user's rights. Without one it has every right.
    pub fn uri(&self, login: Option<&Login>) -> SandboxUri {
        let vhost = &self.vhost;
        let Some(login) = login else {
            let text = format!("amqp:///{vhost}");
            return SandboxUri {
                shown: text.clone(),
                text,
            };
        };
        // A shovel would connect without the password, and a federation link would not.
        let user = segment(login.name());
        SandboxUri {
            text: format!("amqp://{user}:{}@/{vhost}", segment(login.password())),
            shown: format!("amqp://{user}@/{vhost}"),
        }
    }

    /// Of two such requests at once a node may lose one, since it keeps one list of traced vhosts.
    /// The request states all the vhost's settings, so it needs the `topology` that was cloned.
    pub async fn start_tracing(&self, topology: &Topology) -> Result<()> {
        let mut settings = vhost::sandbox_settings(topology);
        settings["tracing"] = true.into();
        self.api
            .change(Method::PUT, &vhost::path(&self.vhost), &settings, 0)
            .await
    }

    pub async fn set(&self, parameter: &LinkParameter) -> Result<()> {
        let body = parameter.body();
        let path = parameter.path(&self.vhost);
        self.api.change(Method::PUT, &path, &body, 1).await
    }

    /// Stops the links of this parameter.
    pub async fn clear(&self, parameter: &LinkParameter) -> Result<()> {
        self.api.delete(&parameter.path(&self.vhost), 1).await
    }

    /// Imports further queues, bindings and policies. A queue that exists stays as it is.
    pub async fn add(&self, objects: &Topology) -> Result<()> {
        let path = format!("definitions/{}", segment(&self.vhost));
        self.api
            .change(Method::POST, &path, objects, objects.size())
            .await
    }

    pub async fn exchanges(&self) -> Result<Vec<ListedExchange>> {
        let path = format!("exchanges/{}?disable_stats=true", segment(&self.vhost));
        self.api.get(&path).await
    }

    /// With those that links have made.
    pub async fn bindings(&self) -> Result<Vec<Binding>> {
        let path = format!("bindings/{}?disable_stats=true", segment(&self.vhost));
        self.api.get(&path).await
    }

    /// Federation puts this into the names of its queues.
    pub async fn cluster_name(&self) -> Result<String> {
        let cluster: ClusterName = self.api.get("cluster-name").await?;
        Ok(cluster.name)
    }
}

/// Whether a link made this queue or exchange for itself, or routeproof made it to watch links.
pub(super) fn is_link_object(name: &str) -> bool {
    name.starts_with(OWN_PREFIX)
        || name.starts_with(FEDERATION_PREFIX)
        || names::is_server_named(name)
}

impl fmt::Display for SandboxUri {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.shown)
    }
}
