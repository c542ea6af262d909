//! Creates vhosts, and sweeps away the sandboxes of killed runs.

use super::{
    Address,
    amqp::{Connection, NoSuchVhost},
    api::{Api, Refusal, segment},
    live, witness,
    witness::other_cluster,
};
use anyhow::{Context, Result};
use reqwest::Method;
use serde_json::{Value, json};
use std::time::Duration;
use uuid::Uuid;

/// A sandbox carries this as a tag, and its name starts with it.
pub(super) const MARK: &str = "routeproof-sandbox";

/// Creates a vhost on a broker that has just said over AMQP that it has none.
pub async fn create_disposable(
    api: &Api,
    address: &Address,
    description: &str,
) -> Result<Connection> {
    let exists = live::vhosts(api)
        .await?
        .iter()
        .any(|vhost| vhost.name == address.vhost());
    if exists {
        return Err(other_cluster(address, api));
    }
    create(api, address, &json!({"description": description})).await?;
    match Connection::open(address).await {
        Err(error) if error.is::<NoSuchVhost>() => {
            api.delete(&path(address.vhost()), 0).await?;
            Err(other_cluster(address, api))
        }
        link => link,
    }
}

/// The sandboxes that no run is using. With `delete`, they are deleted.
pub async fn sweep(api: &Api, delete: bool) -> Result<Vec<String>> {
    let is_sandbox = |vhost: &live::Vhost| {
        let id = vhost
            .name
            .strip_prefix(MARK)
            .and_then(|rest| rest.strip_prefix('-'));
        id.is_some_and(|id| Uuid::try_parse(id).is_ok())
            && vhost
                .tags
                .as_array()
                .is_some_and(|tags| tags.contains(&MARK.into()))
    };
    let mut idle: Vec<_> = live::vhosts(api)
        .await?
        .into_iter()
        .filter(is_sandbox)
        .map(|vhost| (vhost.name, 0))
        .collect();
    // A new sandbox is without its witness for a moment, so look twice.
    for pause in [Duration::ZERO, Duration::from_secs(3)] {
        if !idle.is_empty() {
            tokio::time::sleep(pause).await;
        }
        for (vhost, _) in std::mem::take(&mut idle) {
            let path = format!("queues/{}?disable_stats=true&columns=name", segment(&vhost));
            let queues: Vec<Value> = match api.get(&path).await {
                Err(error) if Refusal::status(&error) == Some(404) => continue,
                listed => listed?,
            };
            if !queues.iter().any(|queue| {
                queue["name"]
                    .as_str()
                    .is_some_and(|name| name.starts_with(witness::PREFIX))
            }) {
                idle.push((vhost, queues.len()));
            }
        }
    }
    for (vhost, queues) in idle.iter().filter(|_| delete) {
        api.delete(&path(vhost), *queues)
            .await
            .with_context(|| format!("cannot delete {vhost}"))?;
    }
    Ok(idle.into_iter().map(|(vhost, _)| vhost).collect())
}

pub(super) async fn create(api: &Api, address: &Address, settings: &Value) -> Result<()> {
    api.change(Method::PUT, &path(address.vhost()), settings, 20)
        .await?;
    // The API's user has been granted all rights already, and is the only one known if a certificate names the user.
    if address.logs_in_by_certificate() {
        return Ok(());
    }
    let path = format!(
        "permissions/{}/{}",
        segment(address.vhost()),
        segment(address.user())
    );
    match api
        .change(
            Method::PUT,
            &path,
            &json!({"configure": ".*", "write": ".*", "read": ".*"}),
            0,
        )
        .await
    {
        // The AMQP user is unknown here, as one from LDAP is. Connecting shows whether that matters.
        Err(error) if Refusal::status(&error) == Some(400) => Ok(()),
        granted => granted,
    }
}

pub(super) fn path(vhost: &str) -> String {
    format!("vhosts/{}", segment(vhost))
}
