//! Reads a running broker's counters, with GET only.

use super::api::{Api, segment};
use crate::topology::counters::{Counted, Counters};
use anyhow::{Context, Result};
use serde_json::Value;
use std::time::Duration;

/// By default channels and queues report every 5 s, so a counter is up to this much behind.
pub const LAG: Duration = Duration::from_secs(6);

pub async fn are_collected(api: &Api) -> Result<bool> {
    let overview: Value = api.get("overview?columns=disable_stats,rates_mode").await?;
    Ok(overview["disable_stats"] != true && overview["rates_mode"] != "none")
}

/// For each of `vhosts`, in their order.
pub async fn read(api: &Api, vhosts: &[&str]) -> Result<Vec<Counters>> {
    let list = async |path: String| {
        api.get::<Vec<Counted>>(&format!("{path}?columns=name,messages,message_stats"))
            .await
    };
    let (listed, mut counters) = (list("vhosts".into()).await?, Vec::new());
    for vhost in vhosts {
        let own = listed
            .iter()
            .find(|listed| listed.name == *vhost)
            .with_context(|| format!("the vhost {vhost} is gone"))?;
        let (exchanges, queues) = (
            list(format!("exchanges/{}", segment(vhost))),
            list(format!("queues/{}", segment(vhost))),
        );
        counters.push(Counters {
            totals: own.message_stats,
            exchanges: exchanges.await?,
            queues: queues.await?,
        });
    }
    Ok(counters)
}
