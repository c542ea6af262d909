//! The kinds of the Messaging Topology Operator and the fields of their `spec`, as of version 1.20.

use crate::topology::Table;
use Shape::{Flag, Integer, Map, OneOf, Text, Texts};
use serde_json::Value;
use std::fmt;

pub const GROUP: &str = "rabbitmq.com";

/// The field of every `spec` that says which broker the resource is for.
pub const CLUSTER_REFERENCE: &str = "rabbitmqClusterReference";

/// The kind by which the Cluster Operator runs a broker.
pub const CLUSTER_KIND: &str = "RabbitmqCluster";

/// The kinds of the group that declare nothing on a broker's topology.
pub const OTHER_KINDS: [&str; 2] = [CLUSTER_KIND, "SchemaReplication"];

/// Each variant has the name that Kubernetes knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Exchange,
    Queue,
    Binding,
    Policy,
    OperatorPolicy,
    Vhost,
    User,
    Permission,
    TopicPermission,
    Shovel,
    Federation,
    SuperStream,
}

#[rustfmt::skip]
pub const KINDS: [Kind; 12] = [
    Kind::Exchange, Kind::Queue, Kind::Binding, Kind::Policy, Kind::OperatorPolicy, Kind::Vhost,
    Kind::User, Kind::Permission, Kind::TopicPermission, Kind::Shovel, Kind::Federation,
    Kind::SuperStream,
];

pub struct Field {
    pub name: &'static str,
    pub shape: Shape,
    pub is_required: bool,
    /// For a field of a link, the key of the runtime parameter that it sets.
    pub setting: Option<&'static str>,
}

/// What Kubernetes takes for a field.
#[derive(Clone, Copy)]
pub enum Shape {
    Text,
    Flag,
    Integer,
    Texts,
    OneOf(&'static [&'static str]),
    /// Any keys, with any values.
    Map,
    Fields(&'static [Field]),
}

const fn optional(name: &'static str, shape: Shape) -> Field {
    Field {
        name,
        shape,
        is_required: false,
        setting: None,
    }
}

const fn required(name: &'static str, shape: Shape) -> Field {
    Field {
        is_required: true,
        ..optional(name, shape)
    }
}

const fn setting(name: &'static str, shape: Shape, key: &'static str) -> Field {
    Field {
        setting: Some(key),
        ..optional(name, shape)
    }
}

const NAME: Field = required("name", Text);
const VHOST: Field = optional("vhost", Text);
const ARGUMENTS: Field = optional("arguments", Map);
const DELETION_POLICY: Field = optional("deletionPolicy", OneOf(&["delete", "retain"]));
const REFERENCE: Shape = Shape::Fields(&[optional("name", Text)]);
const ACK_MODE: Shape = OneOf(&["on-confirm", "on-publish", "no-ack"]);
const PROTOCOL: Shape = OneOf(&["amqp091", "amqp10"]);
const CLUSTER: Field = required(
    CLUSTER_REFERENCE,
    Shape::Fields(&[
        optional("name", Text),
        optional("namespace", Text),
        optional("connectionSecret", Map),
    ]),
);

#[rustfmt::skip]
const EXCHANGE: &[Field] = &[
    CLUSTER, NAME, VHOST, ARGUMENTS,
    optional("type", Text), optional("durable", Flag), optional("autoDelete", Flag),
];

#[rustfmt::skip]
const QUEUE: &[Field] = &[
    CLUSTER, NAME, VHOST, ARGUMENTS, DELETION_POLICY,
    optional("type", Text), optional("durable", Flag), optional("autoDelete", Flag),
    optional("deleteIfEmpty", Flag), optional("deleteIfUnused", Flag),
];

#[rustfmt::skip]
const BINDING: &[Field] = &[
    CLUSTER, VHOST, ARGUMENTS,
    optional("source", Text), optional("destination", Text), optional("routingKey", Text),
    optional("destinationType", OneOf(&["queue", "exchange"])),
];

#[rustfmt::skip]
const POLICY: &[Field] = &[
    CLUSTER, NAME, VHOST,
    required("pattern", Text), required("definition", Map), optional("priority", Integer),
    optional("applyTo", OneOf(&["all", "exchanges", "queues", "classic_queues", "quorum_queues", "streams"])),
];

#[rustfmt::skip]
const OPERATOR_POLICY: &[Field] = &[
    CLUSTER, NAME, VHOST,
    required("pattern", Text), required("definition", Map), optional("priority", Integer),
    optional("applyTo", OneOf(&["queues", "classic_queues", "quorum_queues", "streams"])),
];

#[rustfmt::skip]
const VHOST_FIELDS: &[Field] = &[
    CLUSTER, NAME, DELETION_POLICY,
    optional("tracing", Flag), optional("tags", Texts), optional("limits", Map),
    optional("defaultQueueType", OneOf(&["classic", "quorum", "stream"])),
];

#[rustfmt::skip]
const USER: &[Field] = &[
    CLUSTER,
    optional("tags", Texts), optional("importCredentialsSecret", REFERENCE), optional("limits", Map),
];

#[rustfmt::skip]
const PERMISSION: &[Field] = &[
    CLUSTER, required("vhost", Text), optional("user", Text), optional("userReference", REFERENCE),
    required("permissions", Shape::Fields(&[
        optional("configure", Text), optional("write", Text), optional("read", Text),
    ])),
];

#[rustfmt::skip]
const TOPIC_PERMISSION: &[Field] = &[
    CLUSTER, required("vhost", Text), optional("user", Text), optional("userReference", REFERENCE),
    required("permissions", Shape::Fields(&[
        required("exchange", Text), optional("write", Text), optional("read", Text),
    ])),
];

#[rustfmt::skip]
const SHOVEL: &[Field] = &[
    CLUSTER, NAME, VHOST, DELETION_POLICY, required("uriSecret", REFERENCE),
    setting("ackMode",                   ACK_MODE, "ack-mode"),
    setting("addForwardHeaders",         Flag,     "add-forward-headers"),
    setting("deleteAfter",               Text,     "delete-after"),
    setting("prefetchCount",             Integer,  "prefetch-count"),
    setting("reconnectDelay",            Integer,  "reconnect-delay"),
    setting("srcAddress",                Text,     "src-address"),
    setting("srcConsumerArgs",           Map,      "src-consumer-args"),
    setting("srcDeleteAfter",            Text,     "src-delete-after"),
    setting("srcExchange",               Text,     "src-exchange"),
    setting("srcExchangeKey",            Text,     "src-exchange-key"),
    setting("srcPrefetchCount",          Integer,  "src-prefetch-count"),
    setting("srcProtocol",               PROTOCOL, "src-protocol"),
    setting("srcQueue",                  Text,     "src-queue"),
    setting("srcQueueArgs",              Map,      "src-queue-args"),
    setting("destAddForwardHeaders",     Flag,     "dest-add-forward-headers"),
    setting("destAddTimestampHeader",    Flag,     "dest-add-timestamp-header"),
    setting("destAddress",               Text,     "dest-address"),
    setting("destApplicationProperties", Map,      "dest-application-properties"),
    setting("destExchange",              Text,     "dest-exchange"),
    setting("destExchangeKey",           Text,     "dest-exchange-key"),
    setting("destMessageAnnotations",    Map,      "dest-message-annotations"),
    setting("destProperties",            Map,      "dest-properties"),
    setting("destProtocol",              PROTOCOL, "dest-protocol"),
    setting("destPublishProperties",     Map,      "dest-publish-properties"),
    setting("destQueue",                 Text,     "dest-queue"),
    setting("destQueueArgs",             Map,      "dest-queue-args"),
];

#[rustfmt::skip]
const FEDERATION: &[Field] = &[
    CLUSTER, NAME, VHOST, DELETION_POLICY, required("uriSecret", REFERENCE),
    setting("ackMode",             ACK_MODE,                      "ack-mode"),
    setting("exchange",            Text,                          "exchange"),
    setting("expires",             Integer,                       "expires"),
    setting("maxHops",             Integer,                       "max-hops"),
    setting("messageTTL",          Integer,                       "message-ttl"),
    setting("prefetch-count",      Integer,                       "prefetch-count"),
    setting("queue",               Text,                          "queue"),
    setting("queueType",           OneOf(&["classic", "quorum"]), "queue-type"),
    setting("reconnectDelay",      Integer,                       "reconnect-delay"),
    setting("resourceCleanupMode", OneOf(&["default", "never"]),  "resource-cleanup-mode"),
    setting("trustUserId",         Flag,                          "trust-user-id"),
];

#[rustfmt::skip]
const SUPER_STREAM: &[Field] = &[
    CLUSTER, NAME, VHOST, optional("partitions", Integer), optional("routingKeys", Texts),
];

impl Kind {
    pub fn named(name: &str) -> Option<Kind> {
        KINDS.into_iter().find(|kind| kind.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Kind::Exchange => "Exchange",
            Kind::Queue => "Queue",
            Kind::Binding => "Binding",
            Kind::Policy => "Policy",
            Kind::OperatorPolicy => "OperatorPolicy",
            Kind::Vhost => "Vhost",
            Kind::User => "User",
            Kind::Permission => "Permission",
            Kind::TopicPermission => "TopicPermission",
            Kind::Shovel => "Shovel",
            Kind::Federation => "Federation",
            Kind::SuperStream => "SuperStream",
        }
    }

    pub fn api_version(self) -> &'static str {
        match self {
            Kind::SuperStream => "rabbitmq.com/v1alpha1",
            _ => "rabbitmq.com/v1beta1",
        }
    }

    pub(super) fn fields(self) -> &'static [Field] {
        match self {
            Kind::Exchange => EXCHANGE,
            Kind::Queue => QUEUE,
            Kind::Binding => BINDING,
            Kind::Policy => POLICY,
            Kind::OperatorPolicy => OPERATOR_POLICY,
            Kind::Vhost => VHOST_FIELDS,
            Kind::User => USER,
            Kind::Permission => PERMISSION,
            Kind::TopicPermission => TOPIC_PERMISSION,
            Kind::Shovel => SHOVEL,
            Kind::Federation => FEDERATION,
            Kind::SuperStream => SUPER_STREAM,
        }
    }

    /// Whether it says only who may do what, and so has no say in where a message goes.
    pub fn is_about_access(self) -> bool {
        matches!(self, Kind::User | Kind::Permission | Kind::TopicPermission)
    }

    /// The fields of a link's `spec` under RabbitMQ's keys. The Operator sends no empty value.
    pub(super) fn link_settings(self, spec: &Table) -> Table {
        let mut settings = Table::new();
        for field in self.fields() {
            if let (Some(key), Some(value)) = (field.setting, spec.get(field.name))
                && !is_empty(value)
            {
                settings.insert(key.to_owned(), value.clone());
            }
        }
        settings
    }
}

fn is_empty(value: &Value) -> bool {
    *value == "" || *value == 0 || *value == false || value.as_object().is_some_and(Table::is_empty)
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
