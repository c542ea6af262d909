//! What routes messages in a vhost: exchanges, queues, bindings and policies.
//!
//! Users, permissions, shovels and federation upstreams have no place in these types, so nothing built from them can
//! carry a password to a broker or into evidence.

pub mod counters;
mod formats;
mod key;
mod object;
#[cfg(test)]
mod tests;

pub use formats::definitions::{MAX_BYTES, parse};
pub use key::{BindingKey, ObjectKey};
pub use object::Object;

use crate::{error, rabbitmq::PREDECLARED, source::Location, text::shown};
use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::{cell::LazyCell, collections::BTreeMap, fmt};

/// Arguments, headers or a policy's definition. `1`, `1.0` and `"1"` stay distinct.
pub type Table = serde_json::Map<String, Value>;

/// Values for `${NAME}` placeholders.
pub type Vars = BTreeMap<String, String>;

/// A whole definitions file, or what a management API showed.
#[derive(Debug, Default)]
pub struct Definitions {
    /// The file or address, as it is shown to people.
    pub source: String,
    /// In name order.
    pub vhosts: Vec<Topology>,
    /// The first comment and the first trailing comma, by line. The HTTP import refuses both.
    pub not_json: Vec<(usize, &'static str)>,
    /// Placeholders that were given no value, and so still stand in the text.
    pub unfilled: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Topology {
    pub source: String,
    /// `None` for a single-vhost export, which names none.
    pub vhost: Option<String>,
    pub default_queue_type: Option<String>,
    pub exchanges: Vec<Exchange>,
    pub queues: Vec<Queue>,
    pub bindings: Vec<Binding>,
    pub policies: Vec<Policy>,
    pub operator_policies: Vec<Policy>,
    /// Where the file differs from an export in a way that RabbitMQ's import cares about.
    pub deviations: Vec<Deviation>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Deviation {
    /// TRANSITIONAL: use `location`.
    pub line: usize,
    pub location: Location,
    pub object: ObjectKey,
    pub kind: DeviationKind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DeviationKind {
    /// This field is absent and its default was filled in. The import would refuse or mangle the object as written.
    Missing(&'static str),
    /// This field is null, which the import refuses. Its default was filled in.
    Null(&'static str),
    /// The import ignores this field where it stands.
    Ignored(&'static str),
    /// A runtime parameter of this component, such as `shovel`. It is never cloned.
    Parameter,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Exchange {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub durable: bool,
    pub auto_delete: bool,
    pub internal: bool,
    pub arguments: Table,
    #[serde(skip)]
    pub location: Location,
    /// TRANSITIONAL: use `location`.
    #[serde(skip)]
    pub line: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Queue {
    pub name: String,
    pub durable: bool,
    pub auto_delete: bool,
    pub arguments: Table,
    #[serde(skip)]
    pub location: Location,
    /// TRANSITIONAL: use `location`.
    #[serde(skip)]
    pub line: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Binding {
    pub source: String,
    pub destination: String,
    pub destination_type: Destination,
    pub routing_key: String,
    pub arguments: Table,
    #[serde(skip)]
    pub location: Location,
    /// TRANSITIONAL: use `location`.
    #[serde(skip)]
    pub line: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Destination {
    Queue,
    Exchange,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Policy {
    pub name: String,
    pub pattern: String,
    #[serde(rename = "apply-to")]
    pub apply_to: String,
    pub priority: i64,
    pub definition: Table,
    #[serde(skip)]
    pub location: Location,
    /// TRANSITIONAL: use `location`.
    #[serde(skip)]
    pub line: usize,
}

impl Exchange {
    /// Whether the broker declares this exchange itself. Older exports list these, and the import skips them.
    pub fn is_predeclared(&self) -> bool {
        matches!(
            self.name.as_str(),
            "" | "amq.rabbitmq.log" | "amq.rabbitmq.event"
        ) || PREDECLARED
            .iter()
            .any(|known| self.name == known.name && self.kind == known.type_name)
    }
}

impl Queue {
    /// Such a queue belonged to one connection. An export may list it, and no import can declare it.
    pub fn is_server_named(&self) -> bool {
        self.name.starts_with("amq.gen-")
    }
}

impl Topology {
    pub fn is_empty(&self) -> bool {
        self.exchanges.iter().all(Exchange::is_predeclared)
            && self.queues.is_empty()
            && self.bindings.is_empty()
            && self.policies.is_empty()
            && self.operator_policies.is_empty()
    }

    /// The source as a whole, for what stands on no line of it.
    pub fn location(&self) -> Location {
        Location::of_file(&self.source)
    }

    /// TRANSITIONAL: use a `Location`. `definitions.json:12`, or the source alone for an object without a line.
    pub fn place(&self, line: usize) -> String {
        if line == 0 {
            self.source.clone()
        } else {
            format!("{}:{line}", self.source)
        }
    }

    /// The name of the type that `queue` gets in this vhost.
    pub fn queue_type<'a>(&'a self, queue: &'a Queue) -> &'a str {
        let inherited = self
            .default_queue_type
            .as_deref()
            .filter(|_| queue.durable && !queue.auto_delete);
        queue
            .arguments
            .get("x-queue-type")
            .and_then(Value::as_str)
            .or(inherited)
            .unwrap_or("classic")
    }

    /// Those of `vars` that may be written down: the ones that fill this topology, unless their name suggests a secret.
    pub fn public(&self, vars: impl IntoIterator<Item = (String, String)>) -> Vars {
        let text =
            LazyCell::new(|| serde_json::to_string(&(self, &self.vhost)).unwrap_or_default());
        let is_secret = |name: &str| {
            ["pass", "pwd", "secret", "token", "hash", "cred"]
                .iter()
                .any(|word| name.contains(word))
        };
        vars.into_iter()
            .filter(|(name, value)| !is_secret(&name.to_lowercase()) && text.contains(value))
            .collect()
    }

    /// Gives every object this location. It is for a source that has no lines.
    pub fn place_all_at(&mut self, location: &Location) {
        let policies = self.policies.iter_mut().chain(&mut self.operator_policies);
        let places = (self
            .exchanges
            .iter_mut()
            .map(|exchange| &mut exchange.location))
        .chain(self.queues.iter_mut().map(|queue| &mut queue.location))
        .chain(
            self.bindings
                .iter_mut()
                .map(|binding| &mut binding.location),
        )
        .chain(policies.map(|policy| &mut policy.location));
        for place in places {
            *place = location.clone();
        }
    }

    /// Every policy, operator policies last.
    pub fn all_policies(&self) -> impl Iterator<Item = &Policy> {
        self.policies.iter().chain(&self.operator_policies)
    }

    /// The line of the first object whose text holds `needle`.
    fn line_with(&self, needle: &str) -> Option<usize> {
        let holds = |json: serde_json::Result<String>| json.is_ok_and(|json| json.contains(needle));
        (self
            .exchanges
            .iter()
            .find(|x| holds(serde_json::to_string(x)))
            .map(|x| x.line))
        .or_else(|| {
            self.queues
                .iter()
                .find(|q| holds(serde_json::to_string(q)))
                .map(|q| q.line)
        })
        .or_else(|| {
            self.bindings
                .iter()
                .find(|b| holds(serde_json::to_string(b)))
                .map(|b| b.line)
        })
        .or_else(|| {
            self.all_policies()
                .find(|p| holds(serde_json::to_string(p)))
                .map(|p| p.line)
        })
        .or_else(|| {
            self.default_queue_type
                .as_ref()
                .filter(|kind| kind.contains(needle))
                .map(|_| 0)
        })
    }
}

/// Serializes as a single-vhost export, which `POST /api/definitions/{vhost}` and [`parse`] both read.
impl Serialize for Topology {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Export<'a> {
            #[serde(skip_serializing_if = "Option::is_none")]
            metadata: Option<Value>,
            exchanges: &'a [Exchange],
            queues: &'a [Queue],
            bindings: &'a [Binding],
            policies: &'a [Policy],
            parameters: Vec<Value>,
        }
        let parameter = |policy: &Policy| {
            let Policy {
                name,
                pattern,
                apply_to,
                priority,
                definition,
                ..
            } = policy;
            serde_json::json!({
                "component": "operator_policy",
                "name": name,
                "value": {"pattern": pattern, "apply-to": apply_to, "priority": priority, "definition": definition},
            })
        };
        Export {
            metadata: self
                .default_queue_type
                .as_ref()
                .map(|kind| serde_json::json!({"default_queue_type": kind})),
            exchanges: &self.exchanges,
            queues: &self.queues,
            bindings: &self.bindings,
            policies: &self.policies,
            parameters: self.operator_policies.iter().map(parameter).collect(),
        }
        .serialize(serializer)
    }
}

impl Definitions {
    /// The `wanted` vhost, else every vhost that holds objects. Never empty.
    pub fn select_all(self, wanted: Option<&str>) -> Result<Vec<Topology>> {
        let names = vhost_names(&self.vhosts);
        let mut chosen = self.vhosts;
        match wanted {
            // A single-vhost export names no vhost, so it serves for any.
            Some(_) if chosen.iter().all(|topology| topology.vhost.is_none()) => {}
            Some(name) => {
                chosen.retain(|topology| topology.vhost.as_deref() == Some(name));
                if chosen.is_empty() {
                    return Err(error::bad_input(format!(
                        "{} has no vhost `{name}`; it has {names}",
                        self.source
                    )));
                }
            }
            None => chosen.retain(|topology| !topology.is_empty()),
        }
        if chosen.is_empty() {
            chosen.push(Topology {
                source: self.source,
                ..Topology::default()
            });
        }
        let mut unfilled = Vec::new();
        for name in &self.unfilled {
            let placeholder = format!("${{{name}}}");
            unfilled.extend(chosen.iter().find_map(|topology| {
                let place = topology.place(topology.line_with(&placeholder)?);
                Some(format!("{place}: {placeholder} has no value; pass --var {name}=VALUE or set it under [vars]"))
            }));
        }
        if unfilled.is_empty() {
            Ok(chosen)
        } else {
            Err(error::bad_input(unfilled.join("\n")))
        }
    }

    /// The `wanted` vhost, else the only one that holds objects.
    pub fn select_one(self, wanted: Option<&str>) -> Result<Topology> {
        let holding = || self.vhosts.iter().filter(|topology| !topology.is_empty());
        if wanted.is_none() && holding().count() > 1 {
            let (source, names) = (&self.source, vhost_names(holding()));
            return Err(error::bad_input(format!(
                "{source} has several vhosts: {names}. Choose one with --vhost"
            )));
        }
        Ok(self
            .select_all(wanted)?
            .into_iter()
            .next()
            .unwrap_or_default())
    }
}

fn vhost_names<'a>(vhosts: impl IntoIterator<Item = &'a Topology>) -> String {
    let names: Vec<_> = vhosts
        .into_iter()
        .filter_map(|topology| topology.vhost.as_deref())
        .collect();
    format!("`{}`", names.join("`, `"))
}

impl fmt::Display for Exchange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "exchange {}", shown(&self.name))
    }
}

impl fmt::Display for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "queue {}", shown(&self.name))
    }
}

impl fmt::Display for Binding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "binding {} -> {} ({}",
            shown(&self.source),
            shown(&self.destination),
            shown(&self.routing_key)
        )?;
        if !self.arguments.is_empty() {
            write!(f, " {}", Value::Object(self.arguments.clone()))?;
        }
        f.write_str(")")
    }
}

impl fmt::Display for Policy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "policy {}", shown(&self.name))
    }
}
