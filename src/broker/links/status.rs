//! What the broker says of its shovels and federation links.

use super::LinkSandbox;
use crate::broker::api::segment;
use anyhow::Result;
use serde_json::Value;

/// What tells a link from the others that one vhost declares.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LinkId {
    Shovel {
        name: String,
    },
    Federation {
        exchange: String,
        upstream: String,
        upstream_exchange: String,
    },
}

#[derive(Clone)]
pub enum LinkStatus {
    Starting,
    /// It has declared, bound and subscribed. That says nothing about its destination exchange.
    Running,
    /// With the broker's reason, which is an Erlang term.
    Failed(String),
}

impl LinkSandbox {
    /// A shovel that cannot connect is not listed at all.
    pub async fn shovels(&self) -> Result<Vec<(LinkId, LinkStatus)>> {
        let shovel = |listed: &Value| {
            let name = text(listed, "name");
            let status = match listed["state"].as_str() {
                Some("running" | "flow" | "blocked") => LinkStatus::Running,
                Some("terminated") => LinkStatus::Failed(text(listed, "reason")),
                _ => LinkStatus::Starting,
            };
            (LinkId::Shovel { name }, status)
        };
        Ok(self.list("shovels").await?.iter().map(shovel).collect())
    }

    /// The links of this vhost's federated exchanges.
    pub async fn federation_links(&self) -> Result<Vec<(LinkId, LinkStatus)>> {
        let link = |listed: &Value| {
            let id = LinkId::Federation {
                exchange: text(listed, "exchange"),
                upstream: text(listed, "upstream"),
                upstream_exchange: text(listed, "upstream_exchange"),
            };
            let status = match listed["status"].as_str() {
                Some("running") => LinkStatus::Running,
                Some("error" | "shutdown") => LinkStatus::Failed(text(listed, "error")),
                _ => LinkStatus::Starting,
            };
            (id, status)
        };
        let mut listed = self.list("federation-links").await?;
        listed.retain(|link| link["type"] == "exchange");
        Ok(listed.iter().map(link).collect())
    }

    async fn list(&self, kind: &str) -> Result<Vec<Value>> {
        let path = format!("{kind}/{}", segment(&self.vhost));
        // Some series answer 404 for a vhost that has no shovel yet.
        let mut listed: Vec<Value> = self.api.get_if_exists(&path).await?.unwrap_or_default();
        listed.retain(|link| link["vhost"] == self.vhost);
        Ok(listed)
    }
}

fn text(listed: &Value, key: &str) -> String {
    listed[key].as_str().unwrap_or_default().to_owned()
}
