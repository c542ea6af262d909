//! Proves that a management API and an AMQP port belong to the same cluster.
//!
//! A queue is declared over AMQP, and then looked for through the API. Without that proof a
//! topology could be imported into one broker and tested on another.

use super::{
    Address,
    amqp::Channel,
    api::{Api, segment},
    live::{self, Live},
};
use crate::error;
use anyhow::Result;
use std::time::{Duration, Instant};

/// How the name of every witness queue starts.
pub const PREFIX: &str = "routeproof-witness-";

/// How long a new queue may take to become known on the node that serves the API.
const VISIBLE_WITHIN: Duration = Duration::from_secs(2);

/// An empty exclusive queue with a unique name. The broker deletes it with our connection.
pub struct Witness {
    name: String,
}

impl Witness {
    pub async fn declare(channel: &Channel) -> Result<Witness> {
        let name = format!("{PREFIX}{}", uuid::Uuid::new_v4());
        channel.declare_exclusive(&name).await?;
        Ok(Witness { name })
    }

    /// Whether `api` shows this queue in the vhost of `address`.
    pub async fn is_seen(&self, api: &Api, address: &Address) -> Result<bool> {
        let path = format!(
            "queues/{}/{}?disable_stats=true",
            segment(address.vhost()),
            self.name
        );
        let started = Instant::now();
        while started.elapsed() < address.timeout.min(VISIBLE_WITHIN) {
            let queue: Option<serde_json::Value> = api.get_if_exists(&path).await?;
            if queue.is_some() {
                return Ok(true);
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        Ok(false)
    }

    /// Reads the vhost that holds this queue, and leaves the queue out.
    pub(super) async fn read_vhost(&self, api: &Api, vhost: &str) -> Result<Live> {
        let mut live = live::read(api, vhost).await?;
        live.leave_out(|queue| queue == self.name);
        Ok(live)
    }

    pub async fn remove(&self, channel: &Channel) -> Result<()> {
        channel.delete_queue(&self.name).await
    }
}

/// The error for an API that does not show what exists at `address`.
pub fn other_cluster(address: &Address, api: &Api) -> anyhow::Error {
    error::setup(format!(
        "the management API at {api} is not of the same cluster as the broker at {address}"
    ))
}
