//! Proves that a management API and an AMQP port belong to the same cluster.

use super::{
    Address,
    amqp::Channel,
    api::{Api, Refusal, segment},
};
use crate::error;
use anyhow::Result;
use std::time::{Duration, Instant};

pub const PREFIX: &str = "routeproof-witness-";

/// An empty exclusive queue with a unique name. The broker deletes it with our connection.
pub struct Witness {
    pub(super) name: String,
}

impl Witness {
    pub async fn declare(channel: &Channel) -> Result<Witness> {
        let name = format!("{PREFIX}{}", uuid::Uuid::new_v4());
        channel
            .declare_exclusive(&name)
            .await
            .map(|()| Witness { name })
    }

    /// Allows a moment for the news to reach the API's node.
    pub async fn is_seen(&self, api: &Api, address: &Address) -> Result<bool> {
        let path = format!(
            "queues/{}/{}?disable_stats=true",
            segment(address.vhost()),
            self.name
        );
        let started = Instant::now();
        while started.elapsed() < address.timeout.min(Duration::from_secs(2)) {
            match api.get::<serde_json::Value>(&path).await {
                Err(error) if Refusal::status(&error) == Some(404) => {}
                found => return found.map(|_| true),
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        Ok(false)
    }

    pub async fn remove(&self, channel: &Channel) -> Result<()> {
        channel.delete_queue(&self.name).await
    }
}

pub fn other_cluster(address: &Address, api: &Api) -> anyhow::Error {
    error::setup(format!(
        "the management API at {api} is not of the same cluster as the broker at {address}"
    ))
}
