//! Reads a running broker's counters, with GET only.

use super::api::{Api, segment};
use crate::topology::counters::{Counted, Counters};
use anyhow::{Context, Result};
use serde_json::Value;
use std::time::Duration;

/// By default channels and queues report every 5 s, so a counter is up to this much behind.
pub const LAG: Duration = Duration::from_secs(6);

/// Whether the broker keeps counters at all. An operator can switch them off.
pub async fn are_collected(api: &Api) -> Result<bool> {
    let overview: Value = api.get("overview?columns=disable_stats,rates_mode").await?;
    Ok(overview["disable_stats"] != true && overview["rates_mode"] != "none")
}

/// The counters of each of `vhosts`, in their order.
pub async fn read(api: &Api, vhosts: &[&str]) -> Result<Vec<Counters>> {
    let all_vhosts = list(api, "vhosts").await?;
    let mut counters = Vec::new();
    for vhost in vhosts {
        let listed = all_vhosts
            .iter()
            .find(|listed| listed.name == *vhost)
            .with_context(|| format!("the vhost {vhost} is gone"))?;
        counters.push(Counters {
            totals: listed.message_stats,
            exchanges: list(api, &format!("exchanges/{}", segment(vhost))).await?,
            queues: list(api, &format!("queues/{}", segment(vhost))).await?,
        });
    }
    Ok(counters)
}

async fn list(api: &Api, path: &str) -> Result<Vec<Counted>> {
    api.get(&format!("{path}?columns=name,messages,message_stats"))
        .await
}
