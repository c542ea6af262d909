//! Creates and deletes vhosts, and finds the sandboxes that killed runs have left.

use super::{
    Address,
    amqp::{Connection, NoSuchVhost},
    api::{Api, Refusal, segment},
    live::{self, Vhost},
    witness::{self, other_cluster},
};
use crate::topology::Topology;
use anyhow::{Context, Result};
use reqwest::Method;
use serde_json::{Value, json};
use std::time::Duration;
use tracing::debug;
use uuid::Uuid;

/// A sandbox carries this tag, and its name starts with it.
pub(super) const SANDBOX_TAG: &str = "routeproof-sandbox";

/// A new sandbox is without its witness queue for a moment. One that still has none after this
/// long is abandoned.
const WITNESS_GRACE: Duration = Duration::from_secs(3);

/// Creating a vhost gets as much extra time as creating this many objects.
const CREATION_COST: usize = 20;

/// A sandbox that no run is using. Only [`find_abandoned`] makes one, so no other vhost can be
/// deleted through it.
pub struct AbandonedSandbox {
    name: String,
    queue_count: usize,
}

impl AbandonedSandbox {
    pub fn name(&self) -> &str {
        &self.name
    }

    pub async fn delete(&self, api: &Api) -> Result<()> {
        debug!(vhost = self.name, "removing an abandoned sandbox");
        delete(api, &self.name, self.queue_count)
            .await
            .with_context(|| format!("cannot delete {}", self.name))
    }
}

pub async fn find_abandoned(api: &Api) -> Result<Vec<AbandonedSandbox>> {
    let vhosts = live::vhosts(api).await?;
    let sandboxes = vhosts.into_iter().filter(is_sandbox);
    let candidates = without_witness(api, sandboxes.map(|vhost| vhost.name)).await?;
    if !candidates.is_empty() {
        tokio::time::sleep(WITNESS_GRACE).await;
    }
    without_witness(api, candidates.into_iter().map(|sandbox| sandbox.name)).await
}

/// Those of `sandboxes` that still exist, and have no witness queue.
async fn without_witness(
    api: &Api,
    sandboxes: impl Iterator<Item = String>,
) -> Result<Vec<AbandonedSandbox>> {
    let is_witness = |queue: &Value| {
        let name = queue["name"].as_str();
        name.is_some_and(|name| name.starts_with(witness::PREFIX))
    };
    let mut found = Vec::new();
    for name in sandboxes {
        let path = format!("queues/{}?disable_stats=true&columns=name", segment(&name));
        let Some(queues) = api.get_if_exists::<Vec<Value>>(&path).await? else {
            continue;
        };
        if !queues.iter().any(is_witness) {
            let queue_count = queues.len();
            found.push(AbandonedSandbox { name, queue_count });
        }
    }
    Ok(found)
}

pub(super) fn new_sandbox_name() -> String {
    format!("{SANDBOX_TAG}-{}", Uuid::new_v4().simple())
}

pub(super) fn sandbox_settings(topology: &Topology) -> Value {
    json!({
        "tags": SANDBOX_TAG,
        "description": "Disposable; see routeproof broker sweep",
        "default_queue_type": topology.default_queue_type.as_deref().unwrap_or("classic"),
    })
}

/// Both the name and the tag must fit, so that a user's vhost is never taken for a sandbox.
fn is_sandbox(vhost: &Vhost) -> bool {
    let has_sandbox_name = vhost
        .name
        .strip_prefix(SANDBOX_TAG)
        .and_then(|rest| rest.strip_prefix('-'))
        .is_some_and(|id| Uuid::try_parse(id).is_ok());
    let tags = vhost.tags.as_array();
    has_sandbox_name && tags.is_some_and(|tags| tags.contains(&SANDBOX_TAG.into()))
}

/// Creates a vhost on a broker that has just said over AMQP that it has none, and connects to it.
pub async fn create_disposable(
    api: &Api,
    address: &Address,
    description: &str,
) -> Result<Connection> {
    let listed = live::vhosts(api).await?;
    if listed.iter().any(|vhost| vhost.name == address.vhost()) {
        return Err(other_cluster(address, api));
    }
    create(api, address, &json!({"description": description})).await?;
    match Connection::open(address).await {
        // The vhost has been created on some other broker, where it must not stay.
        Err(error) if error.is::<NoSuchVhost>() => {
            delete(api, address.vhost(), 0).await?;
            Err(other_cluster(address, api))
        }
        connected => connected,
    }
}

/// Creates the vhost of `address`, and gives its AMQP user every permission there.
pub(super) async fn create(api: &Api, address: &Address, settings: &Value) -> Result<()> {
    let vhost = address.vhost();
    api.change(Method::PUT, &path(vhost), settings, CREATION_COST)
        .await?;
    // The API's user has been granted all rights already, and is the only user that is known if a
    // certificate names the AMQP user.
    if address.logs_in_by_certificate() {
        return Ok(());
    }
    let path = format!("permissions/{}/{}", segment(vhost), segment(address.user()));
    let everything = json!({"configure": ".*", "write": ".*", "read": ".*"});
    match api.change(Method::PUT, &path, &everything, 0).await {
        // The broker's own database lacks the AMQP user, as it does one from LDAP. Connecting
        // shows whether that matters.
        Err(error) if Refusal::status(&error) == Some(400) => Ok(()),
        granted => granted,
    }
}

/// `None` if there is no such vhost. Only an administrator may ask.
pub(super) async fn read(api: &Api, vhost: &str) -> Result<Option<Vhost>> {
    let path = format!("{}?disable_stats=true", path(vhost));
    api.get_if_exists(&path).await
}

pub(super) async fn delete(api: &Api, vhost: &str, object_count: usize) -> Result<()> {
    api.delete(&path(vhost), object_count).await
}

pub(super) fn path(vhost: &str) -> String {
    format!("vhosts/{}", segment(vhost))
}
