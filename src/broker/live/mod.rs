//! Reads a running broker's topology, with GET only.
//!
//! A user with the `management` tag and any permission on the vhost may do that. Users,
//! permissions and links are read too where the user may.

mod beside;

use super::api::{Api, Refusal, segment};
use crate::{
    error,
    progress::say,
    rabbitmq::links::FEDERATION_PREFIX,
    text::{count, shown},
    topology::{Binding, Definitions, Destination, Exchange, Policy, Queue, Topology},
};
use anyhow::Result;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use std::collections::{BTreeMap, HashSet};

/// The type of the exchange that a federation link declares on its upstream.
const FEDERATION_EXCHANGE_TYPE: &str = "x-federation-upstream";

/// A vhost's state, such as `running`, by the name of each node.
pub type NodeStates = BTreeMap<String, String>;

/// A vhost as the broker has it now.
#[derive(Clone, Default)]
pub struct Live {
    /// It is sorted, every queue states its type, and what every vhost has is left out.
    pub topology: Topology,
    /// By queue name: the node that serves the queue, or its state if it is down.
    pub placements: BTreeMap<String, String>,
    exclusive_queues: HashSet<String>,
}

/// A vhost as the API lists it.
#[derive(Deserialize)]
pub struct Vhost {
    pub name: String,
    #[serde(default)]
    pub tags: Value,
    #[serde(default)]
    pub default_queue_type: Option<String>,
    #[serde(default)]
    pub cluster_state: NodeStates,
}

#[derive(Deserialize)]
pub struct Versions {
    #[serde(rename = "rabbitmq_version")]
    pub rabbitmq: String,
    #[serde(rename = "erlang_version")]
    pub erlang: String,
}

/// A queue as the API lists it.
#[derive(Deserialize)]
struct ListedQueue {
    #[serde(flatten)]
    queue: Queue,
    #[serde(rename = "type", default)]
    queue_type: Option<String>,
    #[serde(default)]
    exclusive: bool,
    #[serde(default)]
    node: Option<String>,
    #[serde(default)]
    state: Option<String>,
}

pub async fn read(api: &Api, vhost: &str) -> Result<Live> {
    let (mut exchanges, queues, mut bindings, policies, operator_policies) = tokio::try_join!(
        list::<Exchange>(api, "exchanges", vhost),
        list::<ListedQueue>(api, "queues", vhost),
        list::<Binding>(api, "bindings", vhost),
        list::<Policy>(api, "policies", vhost),
        list::<Policy>(api, "operator-policies", vhost),
    )?;
    // Every vhost has the predeclared exchanges, and the bindings of the default exchange.
    exchanges.retain(|exchange| !exchange.is_predeclared());
    bindings.retain(|binding| !binding.source.is_empty());
    let mut live = Live {
        topology: Topology {
            source: api.to_string(),
            vhost: Some(vhost.to_owned()),
            exchanges,
            bindings,
            policies,
            operator_policies,
            ..Topology::default()
        },
        ..Live::default()
    };
    for queue in queues {
        live.add_queue(queue);
    }
    let location = live.topology.location();
    live.topology.place_all_at(&location);
    sort(&mut live.topology);
    Ok(live)
}

async fn list<T: DeserializeOwned>(api: &Api, kind: &str, vhost: &str) -> Result<Vec<T>> {
    // Statistics are slow to gather and lag by seconds. Without them a list does neither.
    let path = format!("{kind}/{}?disable_stats=true", segment(vhost));
    api.get(&path).await
}

fn sort(topology: &mut Topology) {
    topology.exchanges.sort_by(|a, b| a.name.cmp(&b.name));
    topology.queues.sort_by(|a, b| a.name.cmp(&b.name));
    topology.bindings.sort_by_cached_key(sort_key);
    topology.policies.sort_by(|a, b| a.name.cmp(&b.name));
    topology
        .operator_policies
        .sort_by(|a, b| a.name.cmp(&b.name));
}

/// Evidence files store bindings in the order of this text. It is never shown, and must not follow
/// a change in how a binding is displayed.
fn sort_key(binding: &Binding) -> String {
    let source = shown(&binding.source);
    let destination = shown(&binding.destination);
    let key = shown(&binding.routing_key);
    if binding.arguments.is_empty() {
        return format!("{source} -> {destination} ({key})");
    }
    let arguments = Value::Object(binding.arguments.clone());
    format!("{source} -> {destination} ({key} {arguments})")
}

impl Live {
    fn add_queue(&mut self, listed: ListedQueue) {
        let mut queue = listed.queue;
        if let Some(queue_type) = listed.queue_type {
            queue
                .arguments
                .insert("x-queue-type".into(), queue_type.into());
        }
        if listed.exclusive {
            self.exclusive_queues.insert(queue.name.clone());
        }
        let placement = match listed.state.as_deref() {
            Some("down" | "crashed" | "stopped" | "minority") => listed.state,
            _ => listed.node,
        };
        self.placements
            .insert(queue.name.clone(), placement.unwrap_or_default());
        self.topology.queues.push(queue);
    }

    /// Leaves out the queues whose name `is_unwanted`, with their bindings, and counts them.
    pub(super) fn leave_out(&mut self, is_unwanted: impl Fn(&str) -> bool) -> usize {
        let topology = &mut self.topology;
        let count_before = topology.queues.len();
        topology.queues.retain(|queue| !is_unwanted(&queue.name));
        topology.bindings.retain(|binding| {
            binding.destination_type == Destination::Exchange || !is_unwanted(&binding.destination)
        });
        self.placements.retain(|queue, _| !is_unwanted(queue));
        count_before - topology.queues.len()
    }

    /// Leaves out what running federation links have declared, which no source file has.
    fn leave_out_federation_objects(&mut self) {
        let is_of_a_link = |queue: &&Queue| {
            let purpose = queue.arguments.get("x-internal-purpose");
            queue.name.starts_with(FEDERATION_PREFIX)
                && purpose.is_some_and(|purpose| purpose == "federation")
        };
        let queues = self.topology.queues.iter().filter(is_of_a_link);
        let queues: HashSet<_> = queues.map(|queue| queue.name.clone()).collect();
        self.leave_out(|queue| queues.contains(queue));

        let topology = &mut self.topology;
        let exchanges: HashSet<_> = topology
            .exchanges
            .extract_if(.., |exchange| {
                exchange.name.starts_with(FEDERATION_PREFIX)
                    && exchange.kind == FEDERATION_EXCHANGE_TYPE
            })
            .map(|exchange| exchange.name)
            .collect();
        topology.bindings.retain(|binding| {
            let leads_to_one = binding.destination_type == Destination::Exchange
                && exchanges.contains(&binding.destination);
            !leads_to_one && !exchanges.contains(&binding.source)
        });
    }
}

/// The vhosts that this user can see.
pub async fn vhosts(api: &Api) -> Result<Vec<Vhost>> {
    api.get("vhosts?disable_stats=true&columns=name,tags,default_queue_type,cluster_state")
        .await
}

/// Reads the `wanted` vhost, or every vhost. Any other is listed as unread, so that an error about
/// a misspelt name can say which exist.
pub async fn definitions(api: &Api, wanted: Option<&str>) -> Result<Definitions> {
    let mut listed = vhosts(api).await?;
    listed.sort_by(|a, b| a.name.cmp(&b.name));
    let mut topologies = Vec::new();
    let mut unread = Vec::new();
    for vhost in listed {
        let topology = if wanted.is_none_or(|wanted| wanted == vhost.name) {
            match read_shared_objects(api, &vhost.name).await {
                // The `monitoring` tag lists every vhost, also those that the user may not read.
                Err(error)
                    if wanted.is_none() && matches!(Refusal::status(&error), Some(401 | 403)) =>
                {
                    unread.push(shown(&vhost.name).to_owned());
                    continue;
                }
                read => read?,
            }
        } else {
            Topology {
                is_unread: true,
                ..Topology::default()
            }
        };
        topologies.push(Topology {
            vhost: Some(vhost.name),
            default_queue_type: vhost.default_queue_type.filter(|name| name != "undefined"),
            ..topology
        });
    }
    if topologies.is_empty() {
        let why = format!("this user has no permission on any vhost at {api}");
        return Err(error::setup(why));
    }
    if !unread.is_empty() {
        let vhosts = count(unread.len(), "vhost");
        let names = unread.join(", ");
        say(&format!(
            "warning: {api}: {vhosts} not read, for lack of permission: {names}"
        ));
    }
    let mut definitions = Definitions {
        source: api.to_string(),
        files: vec![api.to_string()],
        vhosts: topologies,
        ..Definitions::default()
    };
    beside::add_users(api, &mut definitions).await;
    beside::add_links(api, &mut definitions).await;
    Ok(definitions)
}

/// A vhost's topology without the objects that belong to one connection or link. A shovel's own
/// queue is exclusive.
async fn read_shared_objects(api: &Api, vhost: &str) -> Result<Topology> {
    let mut live = read(api, vhost).await?;
    live.leave_out_federation_objects();
    let mut private_queues = std::mem::take(&mut live.exclusive_queues);
    for queue in &live.topology.queues {
        if queue.is_server_named() {
            private_queues.insert(queue.name.clone());
        }
    }
    let left_out = live.leave_out(|queue| private_queues.contains(queue));
    if left_out > 0 {
        let queues = count(left_out, "exclusive or server-named queue");
        say(&format!("{api}, vhost {vhost}: left out {queues}"));
    }
    Ok(live.topology)
}

pub async fn read_versions(api: &Api) -> Result<Versions> {
    api.get("overview?disable_stats=true&columns=rabbitmq_version,erlang_version")
        .await
}

/// The enabled plugins. `None` without the `monitoring` tag, and in a node's first seconds.
pub async fn plugins(api: &Api) -> Option<Vec<String>> {
    let nodes: Value = api.get("nodes?columns=enabled_plugins").await.ok()?;
    let plugins = nodes.get(0)?.get("enabled_plugins")?;
    serde_json::from_value(plugins.clone()).ok()
}
