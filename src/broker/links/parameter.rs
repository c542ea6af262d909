//! The runtime parameters that declare links, in the only form in which they can reach a broker.

use super::{OWN_PREFIX, SandboxUri};
use crate::{
    broker::api::segment,
    topology::{
        Table,
        links::{SHOVEL, UPSTREAM, UPSTREAM_SET},
    },
};
use serde_json::{Value, json};

/// The settings of an AMQP 0-9-1 shovel, but for its URIs.
#[rustfmt::skip]
const SHOVEL_SETTINGS: &[&str] = &[
    "ack-mode", "reconnect-delay", "prefetch-count", "delete-after", "add-forward-headers",
    "add-timestamp-header", "publish-properties",
    "src-protocol", "src-queue", "src-queue-args", "src-predeclared", "src-consumer-args",
    "src-exchange", "src-exchange-key", "src-prefetch-count", "src-delete-after",
    "dest-protocol", "dest-queue", "dest-queue-args", "dest-predeclared", "dest-exchange",
    "dest-exchange-key", "dest-add-forward-headers", "dest-add-timestamp-header",
    "dest-publish-properties",
];

/// The settings of an upstream or of a member of a set, but for its URI.
#[rustfmt::skip]
const UPSTREAM_SETTINGS: &[&str] = &[
    "exchange", "queue", "max-hops", "ack-mode", "trust-user-id", "prefetch-count",
    "reconnect-delay", "expires", "message-ttl", "queue-type", "consumer-tag", "bind-nowait",
    "channel-use-mode", "resource-cleanup-mode",
];

/// The upstream settings that are left out. With `bind-nowait` a link is said to run before it has
/// its bindings, and `expires` could take its queue away. RabbitMQ 3.13 also has `ha-policy`.
const LEFT_OUT_OF_UPSTREAMS: [&str; 3] = ["bind-nowait", "expires", "ha-policy"];

/// A link's settings, of which none can hold an address.
#[derive(Clone, PartialEq)]
pub struct KnownSettings(Table);

#[derive(Clone, PartialEq)]
pub struct LinkParameter {
    component: &'static str,
    name: String,
    value: Value,
}

impl KnownSettings {
    /// The error is the first key that is not known.
    pub fn of_shovel(settings: &Table) -> Result<KnownSettings, String> {
        KnownSettings::among(SHOVEL_SETTINGS, settings.clone())
    }

    /// The same for an upstream or a member of a set.
    ///
    /// Federated queues are given an upstream queue that stays empty. With the real one, the
    /// consumers by which routeproof reads them would draw messages over the link.
    pub fn of_upstream(settings: &Table) -> Result<KnownSettings, String> {
        let mut settings = settings.clone();
        settings.retain(|key, value| {
            // As in a queue, only a TTL of zero decides what becomes of a message at once.
            let is_ttl_to_outlast = key == "message-ttl" && value.as_u64().is_some_and(|ms| ms > 0);
            !is_ttl_to_outlast && !LEFT_OUT_OF_UPSTREAMS.contains(&key.as_str())
        });
        settings.insert("queue".into(), json!(format!("{OWN_PREFIX}idle")));
        KnownSettings::among(UPSTREAM_SETTINGS, settings)
    }

    fn among(known: &[&str], settings: Table) -> Result<KnownSettings, String> {
        match settings.keys().find(|key| !known.contains(&key.as_str())) {
            Some(unknown) => Err(unknown.clone()),
            None => Ok(KnownSettings(settings)),
        }
    }

    fn with(mut self, key: &str, text: &str) -> KnownSettings {
        self.0.insert(key.to_owned(), text.into());
        self
    }
}

impl LinkParameter {
    pub fn shovel(
        name: &str,
        source: &SandboxUri,
        destination: &SandboxUri,
        settings: KnownSettings,
    ) -> LinkParameter {
        let settings = settings
            .with("src-uri", &source.text)
            .with("dest-uri", &destination.text);
        LinkParameter {
            component: SHOVEL,
            name: name.to_owned(),
            value: settings.0.into(),
        }
    }

    pub fn upstream(name: &str, uri: &SandboxUri, settings: KnownSettings) -> LinkParameter {
        LinkParameter {
            component: UPSTREAM,
            name: name.to_owned(),
            value: settings.with("uri", &uri.text).0.into(),
        }
    }

    /// Each member is the name of an upstream, with settings that take the place of its own.
    pub fn upstream_set(name: &str, members: Vec<(&str, KnownSettings)>) -> LinkParameter {
        let entry = |(upstream, settings): (&str, KnownSettings)| {
            Value::Object(settings.with("upstream", upstream).0)
        };
        LinkParameter {
            component: UPSTREAM_SET,
            name: name.to_owned(),
            value: members.into_iter().map(entry).collect(),
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn path(&self, vhost: &str) -> String {
        let component = self.component;
        let name = segment(&self.name);
        format!("parameters/{component}/{}/{name}", segment(vhost))
    }

    pub(super) fn body(&self) -> Value {
        json!({"value": self.value})
    }
}
