//! Reads a running broker, with GET only. A user with the `management` tag and any permission on the vhost may.

use super::api::{Api, segment};
use crate::{
    error,
    progress::say,
    text::count,
    topology::{Binding, Definitions, Destination, Exchange, Policy, Queue, Topology},
};
use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;
use std::collections::{BTreeMap, HashSet};

/// A vhost as the broker has it now.
#[derive(Clone, Default)]
pub struct Live {
    /// Sorted. Every queue states its type, and what every vhost has is left out.
    pub topology: Topology,
    pub exclusive: HashSet<String>,
    /// For each queue, the node that serves it and its state.
    pub homes: BTreeMap<String, String>,
}

#[derive(Deserialize)]
pub struct Vhost {
    pub name: String,
    #[serde(default)]
    pub tags: Value,
    #[serde(default)]
    pub default_queue_type: Option<String>,
    /// The vhost's state on each node.
    #[serde(default)]
    pub cluster_state: BTreeMap<String, String>,
}

#[derive(Deserialize)]
struct LiveQueue {
    #[serde(flatten)]
    queue: Queue,
    #[serde(rename = "type", default)]
    kind: Option<String>,
    #[serde(default)]
    exclusive: bool,
    #[serde(default)]
    node: Option<String>,
    #[serde(default)]
    state: Option<String>,
}

pub async fn read(api: &Api, vhost: &str) -> Result<Live> {
    // Statistics are slow to gather and lag by seconds; these lists do neither.
    let path = |list: &str| format!("{list}/{}?disable_stats=true", segment(vhost));
    let paths = [
        "exchanges",
        "queues",
        "bindings",
        "policies",
        "operator-policies",
    ]
    .map(path);
    let (mut exchanges, queues, mut bindings, mut policies, mut operator_policies) = tokio::try_join!(
        api.get::<Vec<Exchange>>(&paths[0]),
        api.get::<Vec<LiveQueue>>(&paths[1]),
        api.get::<Vec<Binding>>(&paths[2]),
        api.get::<Vec<Policy>>(&paths[3]),
        api.get::<Vec<Policy>>(&paths[4]),
    )?;
    exchanges.retain(|exchange| !exchange.is_predeclared());
    exchanges.sort_by(|a, b| a.name.cmp(&b.name));
    bindings.retain(|binding| !binding.source.is_empty());
    bindings.sort_by_cached_key(Binding::to_string);
    policies.sort_by(|a, b| a.name.cmp(&b.name));
    operator_policies.sort_by(|a, b| a.name.cmp(&b.name));
    let (source, vhost) = (api.to_string(), Some(vhost.to_owned()));
    let topology = Topology {
        source,
        vhost,
        exchanges,
        bindings,
        policies,
        operator_policies,
        ..Topology::default()
    };
    let mut live = Live {
        topology,
        ..Live::default()
    };
    for LiveQueue {
        mut queue,
        kind,
        exclusive,
        node,
        state,
    } in queues
    {
        queue
            .arguments
            .extend(kind.map(|kind| ("x-queue-type".to_owned(), kind.into())));
        live.exclusive.extend(exclusive.then(|| queue.name.clone()));
        let is_down = matches!(
            state.as_deref(),
            Some("down" | "crashed" | "stopped" | "minority")
        );
        live.homes.insert(
            queue.name.clone(),
            if is_down { state } else { node }.unwrap_or_default(),
        );
        live.topology.queues.push(queue);
    }
    let location = live.topology.location();
    live.topology.place_all_at(&location);
    live.topology.queues.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(live)
}

impl Live {
    /// Leaves out the queues that `unwanted` names, with their bindings, and says how many there were.
    pub fn leave_out(&mut self, unwanted: impl Fn(&str) -> bool) -> usize {
        let before = self.topology.queues.len();
        self.topology.queues.retain(|queue| !unwanted(&queue.name));
        self.topology
            .bindings
            .retain(|b| b.destination_type == Destination::Exchange || !unwanted(&b.destination));
        self.homes.retain(|queue, _| !unwanted(queue));
        before - self.topology.queues.len()
    }
}

/// Those that this user can see.
pub async fn vhosts(api: &Api) -> Result<Vec<Vhost>> {
    api.get("vhosts?disable_stats=true&columns=name,tags,default_queue_type,cluster_state")
        .await
}

/// The `wanted` vhost, or all, without the queues that belong to one connection.
pub async fn definitions(api: &Api, wanted: Option<&str>) -> Result<Definitions> {
    let mut definitions = Definitions {
        source: api.to_string(),
        ..Definitions::default()
    };
    let mut listed = vhosts(api).await?;
    if listed.is_empty() {
        return Err(error::setup(format!(
            "this user has no permission on any vhost at {api}"
        )));
    }
    listed.sort_by(|a, b| a.name.cmp(&b.name));
    for Vhost {
        name,
        default_queue_type,
        ..
    } in listed
    {
        let mut live = match wanted {
            Some(wanted) if wanted != name => Live::default(),
            _ => read(api, &name).await?,
        };
        let mut private = std::mem::take(&mut live.exclusive);
        private.extend(
            live.topology
                .queues
                .iter()
                .filter(|queue| queue.is_server_named())
                .map(|queue| queue.name.clone()),
        );
        let left_out = live.leave_out(|queue| private.contains(queue));
        if left_out > 0 {
            say(&format!(
                "{api}, vhost {name}: left out {}",
                count(left_out, "exclusive or server-named queue")
            ));
        }
        let default_queue_type = default_queue_type.filter(|kind| kind != "undefined");
        definitions.vhosts.push(Topology {
            vhost: Some(name),
            default_queue_type,
            ..live.topology
        });
    }
    Ok(definitions)
}

/// RabbitMQ's and Erlang's.
pub async fn versions(api: &Api) -> Result<(String, String)> {
    #[derive(Deserialize)]
    struct Overview {
        rabbitmq_version: String,
        erlang_version: String,
    }
    let overview: Overview = api
        .get("overview?disable_stats=true&columns=rabbitmq_version,erlang_version")
        .await?;
    Ok((overview.rabbitmq_version, overview.erlang_version))
}

/// `None` without the `monitoring` tag, and in a node's first seconds.
pub async fn plugins(api: &Api) -> Option<Vec<String>> {
    let nodes: Value = api.get("nodes?columns=enabled_plugins").await.ok()?;
    serde_json::from_value(nodes.get(0)?.get("enabled_plugins")?.clone()).ok()
}
