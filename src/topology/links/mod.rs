//! The shovels and federation upstreams that a vhost declares, without their passwords.

mod address;

pub use address::{LinkAddress, Uri};

use super::{DeclaredBy, ObjectKey, Table};
use crate::source::Location;
use serde::Serialize;
use serde_json::Value;

/// The names of the runtime parameters that declare links.
pub const SHOVEL: &str = "shovel";
pub const UPSTREAM: &str = "federation-upstream";
pub const UPSTREAM_SET: &str = "federation-upstream-set";

#[derive(Clone, Debug, Default)]
pub struct Links {
    pub shovels: Vec<Shovel>,
    pub upstreams: Vec<Upstream>,
    pub upstream_sets: Vec<UpstreamSet>,
    /// Whether the source did not let them be read, as a management API does for some users.
    pub are_unread: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Shovel {
    pub name: String,
    /// The broker picks one address of each list. A list is empty if its URI is missing.
    pub source: Vec<LinkAddress>,
    pub destination: Vec<LinkAddress>,
    /// Under RabbitMQ's keys, such as `src-queue`, and without the URIs.
    pub settings: Table,
    #[serde(skip)]
    pub location: Location,
    #[serde(skip)]
    pub declared_by: DeclaredBy,
}

#[derive(Clone, Debug, Serialize)]
pub struct Upstream {
    pub name: String,
    pub addresses: Vec<LinkAddress>,
    /// Under RabbitMQ's keys, such as `max-hops`, and without `uri`.
    pub settings: Table,
    #[serde(skip)]
    pub location: Location,
    #[serde(skip)]
    pub declared_by: DeclaredBy,
}

#[derive(Clone, Debug, Serialize)]
pub struct UpstreamSet {
    pub name: String,
    pub members: Vec<SetMember>,
    #[serde(skip)]
    pub location: Location,
    #[serde(skip)]
    pub declared_by: DeclaredBy,
}

/// An upstream in a set. What it states takes the place of the upstream's own.
#[derive(Clone, Debug, Serialize)]
pub struct SetMember {
    pub upstream: String,
    pub addresses: Vec<LinkAddress>,
    pub settings: Table,
}

/// A runtime parameter as RabbitMQ takes it. Every format brings its links into this form.
pub struct Parameter<'a> {
    pub component: &'a str,
    pub name: String,
    /// A URI that is not known is null here.
    pub value: Value,
    pub location: Location,
    pub declared_by: DeclaredBy,
}

impl Links {
    /// Adds `parameter` if it declares a link. Its URIs are reduced to addresses.
    pub fn add(&mut self, parameter: Parameter) {
        let Parameter {
            component,
            name,
            value,
            location,
            declared_by,
        } = parameter;
        match component {
            SHOVEL => self.shovels.push(Shovel {
                name,
                source: addresses(&value, "src-uri"),
                destination: addresses(&value, "dest-uri"),
                settings: without_uris(&value),
                location,
                declared_by,
            }),
            UPSTREAM => self.upstreams.push(Upstream {
                name,
                addresses: addresses(&value, "uri"),
                settings: without_uris(&value),
                location,
                declared_by,
            }),
            UPSTREAM_SET => self.upstream_sets.push(UpstreamSet {
                name,
                members: value.as_array().into_iter().flatten().map(member).collect(),
                location,
                declared_by,
            }),
            _ => {}
        }
    }

    pub fn is_empty(&self) -> bool {
        self.shovels.is_empty() && self.upstreams.is_empty() && self.upstream_sets.is_empty()
    }

    pub(super) fn append(&mut self, other: &mut Links) {
        self.shovels.append(&mut other.shovels);
        self.upstreams.append(&mut other.upstreams);
        self.upstream_sets.append(&mut other.upstream_sets);
        self.are_unread |= other.are_unread;
    }
}

impl Shovel {
    pub fn key(&self) -> ObjectKey {
        parameter_key(SHOVEL, &self.name)
    }
}

impl Upstream {
    pub fn key(&self) -> ObjectKey {
        parameter_key(UPSTREAM, &self.name)
    }
}

impl UpstreamSet {
    pub fn key(&self) -> ObjectKey {
        parameter_key(UPSTREAM_SET, &self.name)
    }
}

fn parameter_key(component: &str, name: &str) -> ObjectKey {
    ObjectKey::Parameter {
        component: component.to_owned(),
        name: name.to_owned(),
    }
}

fn member(value: &Value) -> SetMember {
    let mut settings = without_uris(value);
    let upstream = settings.remove("upstream").unwrap_or_default();
    SetMember {
        upstream: upstream.as_str().unwrap_or_default().to_owned(),
        addresses: addresses(value, "uri"),
        settings,
    }
}

fn addresses(value: &Value, key: &str) -> Vec<LinkAddress> {
    value.get(key).map(LinkAddress::all_in).unwrap_or_default()
}

/// A misspelt key can hold a URI too, so every value that looks like one is left out.
fn without_uris(value: &Value) -> Table {
    let mut settings = value.as_object().cloned().unwrap_or_default();
    settings.retain(|key, value| {
        let is_uri_key = matches!(key.as_str(), "uri" | "src-uri" | "dest-uri");
        !is_uri_key && !value.to_string().contains("://")
    });
    settings
}
