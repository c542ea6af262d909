//! The node into which files are imported. One vhost serves many files, and is emptied after each.

use super::generator::{File, Scope};
use crate::support::*;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use std::{collections::BTreeMap, time::Duration};
use tokio::runtime::Runtime;

/// The API's lists. Exchanges come first, since some cannot outlive the queues that are bound to them.
pub const KINDS: [&str; 5] = [
    "exchanges",
    "queues",
    "bindings",
    "policies",
    "operator-policies",
];

/// A vhost that cannot be deleted harms no other, but each makes every import slower.
const MAX_STUCK_VHOSTS: usize = 40;

/// The objects of a vhost by kind, without those that every vhost has.
pub type Listing = BTreeMap<&'static str, Vec<Value>>;

pub enum Imported {
    Taken(Listing),
    Refused(String),
    /// The import succeeded, and the API then failed to list the vhost.
    Unreadable,
}

pub struct Node {
    own: OwnNode,
    runtime: Runtime,
    /// It keeps its connection open, which the many small requests need.
    client: reqwest::Client,
    vhost: String,
    stuck_vhosts: usize,
    /// How often a file left a vhost that cannot be deleted, or a node that does not answer.
    pub times_broken: usize,
    pub restarts: usize,
}

struct Answer {
    /// `None` if the node gave none.
    status: Option<u16>,
    body: Value,
}

impl Answer {
    fn is_success(&self) -> bool {
        self.status.is_some_and(|status| status < 300)
    }
}

fn boot() -> OwnNode {
    let own = OwnNode::start("management_agent.disable_metrics_collector = true");
    own.workspace
        .shell("rabbitmq-plugins enable rabbitmq_consistent_hash_exchange rabbitmq_federation")
        .exits(0);
    // An import has every process collect its garbage, many times. One scheduler halves that cost.
    own.workspace
        .shell("rabbitmqctl eval 'erlang:system_flag(schedulers_online, 1).'")
        .exits(0);
    own
}

impl Node {
    pub fn start() -> Node {
        let mut node = Node {
            own: boot(),
            runtime: Runtime::new().unwrap(),
            client: http_client(),
            vhost: unique_name("v"),
            stuck_vhosts: 0,
            times_broken: 0,
            restarts: 0,
        };
        assert!(node.create_vhost());
        node
    }

    pub fn workspace(&self) -> &Workspace {
        &self.own.workspace
    }

    pub fn vhost(&self) -> &str {
        &self.vhost
    }

    /// Imports the text as it stands, reads the vhost back, and leaves an empty vhost for the next file.
    pub fn import(&mut self, file: &File) -> Imported {
        let vhost_path = format!("vhosts/{}", self.vhost);
        if let Some(name) = file.default_queue_type {
            // A file for a whole broker creates the vhost itself.
            self.request("DELETE", &vhost_path, "");
            if file.scope == Scope::OneVhost {
                self.request("PUT", &vhost_path, json!({"default_queue_type": name}));
            }
        }
        let path = match file.scope {
            Scope::WholeBroker => "definitions".to_owned(),
            Scope::OneVhost => format!("definitions/{}", self.vhost),
        };
        let answer = self.request("POST", &path, &file.text);
        let listing = self.list();
        let is_reusable = file.default_queue_type.is_none()
            && listing
                .as_ref()
                .is_some_and(|listing| self.delete_all(listing));
        if !is_reusable {
            self.replace_vhost();
        }
        match listing {
            _ if !answer.is_success() => {
                Imported::Refused(format!("{:?} {}", answer.status, answer.body))
            }
            Some(listing) => Imported::Taken(listing),
            None => Imported::Unreadable,
        }
    }

    pub fn replace_vhost(&mut self) {
        let deleted = self.request("DELETE", &format!("vhosts/{}", self.vhost), "");
        let is_stuck = !deleted.is_success() && deleted.status != Some(404);
        let is_working = self.create_vhost();
        self.stuck_vhosts += usize::from(is_stuck);
        self.times_broken += usize::from(is_stuck || !is_working);
        if !is_working || self.stuck_vhosts == MAX_STUCK_VHOSTS {
            self.own = boot();
            self.restarts += 1;
            self.stuck_vhosts = 0;
            assert!(self.create_vhost());
        }
    }

    fn create_vhost(&mut self) -> bool {
        self.vhost = unique_name("v");
        self.request("PUT", &format!("vhosts/{}", self.vhost), "{}")
            .is_success()
    }

    fn list(&self) -> Option<Listing> {
        let mut listing = Listing::new();
        for kind in KINDS {
            let answer = self.request(
                "GET",
                &format!("{kind}/{}?disable_stats=true", self.vhost),
                "",
            );
            let mut objects = answer.body.as_array()?.clone();
            objects.retain(|object| !is_in_every_vhost(kind, object));
            listing.insert(kind, objects);
        }
        Some(listing)
    }

    /// A binding goes with the queue or the exchange at either end.
    fn delete_all(&self, listing: &Listing) -> bool {
        for kind in KINDS.into_iter().filter(|kind| *kind != "bindings") {
            for object in &listing[kind] {
                let name = object["name"].as_str().unwrap_or_default();
                let name = utf8_percent_encode(name, NON_ALPHANUMERIC);
                let answer = self.request("DELETE", &format!("{kind}/{}/{name}", self.vhost), "");
                // An auto-delete exchange may have gone with its last binding.
                let has_gone = answer.status == Some(404) && object["auto_delete"] == true;
                if !answer.is_success() && !has_gone {
                    return false;
                }
            }
        }
        true
    }

    fn request(&self, method: &str, path: &str, body: impl ToString) -> Answer {
        let request = self
            .client
            .request(
                method.parse().unwrap(),
                format!("{}/api/{path}", self.own.broker.api_url),
            )
            .header("content-type", "application/json")
            .timeout(Duration::from_secs(60))
            .body(body.to_string());
        self.runtime.block_on(async {
            let Ok(response) = request.send().await else {
                return Answer {
                    status: None,
                    body: Value::Null,
                };
            };
            let status = Some(response.status().as_u16());
            let bytes = response.bytes().await.unwrap_or_default();
            Answer {
                status,
                body: serde_json::from_slice(&bytes).unwrap_or_default(),
            }
        })
    }
}

fn is_in_every_vhost(kind: &str, object: &Value) -> bool {
    match kind {
        "exchanges" => object["name"]
            .as_str()
            .is_some_and(|name| name.is_empty() || name.starts_with("amq.")),
        "bindings" => object["source"] == "",
        _ => false,
    }
}

/// The test speaks plain HTTP, but reqwest needs some TLS configuration all the same.
fn http_client() -> reqwest::Client {
    #[allow(deprecated, reason = "the configuration is never used")]
    let tls = rustls::ClientConfig::builder()
        .with_root_certificates(rustls::RootCertStore::empty())
        .with_no_client_auth();
    reqwest::Client::builder()
        .no_proxy()
        .tls_backend_preconfigured(tls)
        .build()
        .unwrap()
}
