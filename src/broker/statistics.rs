//! Reads a running broker's counters, with GET only.

use super::api::{Api, segment};
use crate::topology::counters::{Counted, Counters, MessageStats};
use anyhow::{Context, Result};
use serde_json::Value;
use std::time::Duration;

/// By default channels and queues report every 5 s, so a counter is up to this much behind.
const LAG: Duration = Duration::from_secs(6);

/// Whether the broker keeps counters at all. An operator can switch them off.
pub async fn are_collected(api: &Api) -> Result<bool> {
    let overview: Value = api.get("overview?columns=disable_stats,rates_mode").await?;
    Ok(overview["disable_stats"] != true && overview["rates_mode"] != "none")
}

/// One vhost's counters at both ends of a window.
pub struct Window {
    pub before: Counters,
    pub after: Counters,
}

/// Watches each of `vhosts` for `length`, and gives their windows in the same order.
///
/// It waits for the counters to catch up at both ends, so that nothing from before the call is
/// counted. Exchanges are read before the first totals and after the last, so that they account for
/// every message in the totals.
pub async fn watch(api: &Api, vhosts: &[&str], length: Duration) -> Result<Vec<Window>> {
    tokio::time::sleep(LAG).await;
    let mut before = read_objects(api, vhosts).await?;
    for (counters, totals) in before.iter_mut().zip(read_totals(api, vhosts).await?) {
        counters.totals = totals;
    }
    tokio::time::sleep(length + LAG).await;
    let last_totals = read_totals(api, vhosts).await?;
    let mut after = read_objects(api, vhosts).await?;
    for (counters, totals) in after.iter_mut().zip(last_totals) {
        counters.totals = totals;
    }
    let ends = before.into_iter().zip(after);
    Ok(ends
        .map(|(before, after)| Window { before, after })
        .collect())
}

async fn read_totals(api: &Api, vhosts: &[&str]) -> Result<Vec<MessageStats>> {
    let all_vhosts = list(api, "vhosts").await?;
    let mut totals = Vec::new();
    for vhost in vhosts {
        let listed = all_vhosts
            .iter()
            .find(|listed| listed.name == *vhost)
            .with_context(|| format!("the vhost {vhost} is gone"))?;
        totals.push(listed.message_stats);
    }
    Ok(totals)
}

/// The counters of each vhost's exchanges and queues, without its totals.
async fn read_objects(api: &Api, vhosts: &[&str]) -> Result<Vec<Counters>> {
    let mut counters = Vec::new();
    for vhost in vhosts {
        counters.push(Counters {
            exchanges: list(api, &format!("exchanges/{}", segment(vhost))).await?,
            queues: list(api, &format!("queues/{}", segment(vhost))).await?,
            ..Counters::default()
        });
    }
    Ok(counters)
}

async fn list(api: &Api, path: &str) -> Result<Vec<Counted>> {
    api.get(&format!("{path}?columns=name,messages,message_stats"))
        .await
}
