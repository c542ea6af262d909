//! The resources of cyrilgdn/rabbitmq 1.10 and rfd59/rabbitmq 2.6, with their arguments.

use super::schema::{
    Absent::{self, Computed, Flag, Null, Required, Whole, Word},
    Field, Flavour, Id, Kind, Schema,
    Shape::{self, Any, Block, Blocks, Bool, Number, Secret, Text, TextList, TextMap},
};

const fn field(name: &'static str, shape: Shape, absent: Absent) -> Field {
    Field {
        name,
        shape,
        absent,
    }
}

const NAME: Field = field("name", Text, Required);
const VHOST: Field = field("vhost", Text, Word("/"));
const REQUIRED_VHOST: Field = field("vhost", Text, Required);
const AUTO_DELETE: Field = field("auto_delete", Bool, Flag(false));
const ARGUMENTS: Field = field("arguments", TextMap, Null);
const ARGUMENTS_JSON: Field = field("arguments_json", Text, Null);

const EXCHANGE_SETTINGS: &[Field] = &[
    field("type", Text, Required),
    field("durable", Bool, Flag(false)),
    AUTO_DELETE,
    ARGUMENTS,
];
const EXCHANGE: &[Field] = &[
    NAME,
    VHOST,
    field("settings", Block(EXCHANGE_SETTINGS), Required),
];

const RFD59_EXCHANGE_SETTINGS: &[Field] = &[
    field("type", Text, Word("direct")),
    field("durable", Bool, Flag(true)),
    AUTO_DELETE,
    field("internal", Bool, Flag(false)),
    field("alternate_exchange", Text, Null),
    ARGUMENTS,
];
const RFD59_EXCHANGE: &[Field] = &[
    NAME,
    VHOST,
    field("settings", Block(RFD59_EXCHANGE_SETTINGS), Required),
];

const TYPED_ARGUMENT: &[Field] = &[
    field("key", Text, Required),
    field("value", Text, Required),
    field("type", Text, Word("string")),
];
const TYPED_EXCHANGE: &[Field] = &[
    NAME,
    VHOST,
    field("type", Text, Computed),
    field("durable", Bool, Flag(true)),
    AUTO_DELETE,
    field("internal", Bool, Flag(false)),
    field("alternate_exchange", Text, Null),
    field("argument", Blocks(TYPED_ARGUMENT), Null),
    field("delayed_type", Text, Word("direct")),
];

const QUEUE_SETTINGS: &[Field] = &[
    field("durable", Bool, Flag(false)),
    AUTO_DELETE,
    ARGUMENTS,
    ARGUMENTS_JSON,
];
const QUEUE: &[Field] = &[
    NAME,
    VHOST,
    field("settings", Block(QUEUE_SETTINGS), Required),
];

const BINDING: &[Field] = &[
    field("source", Text, Required),
    REQUIRED_VHOST,
    field("destination", Text, Required),
    field("destination_type", Text, Required),
    field("routing_key", Text, Null),
    field("properties_key", Text, Computed),
    ARGUMENTS,
    ARGUMENTS_JSON,
];

const POLICY_SETTINGS: &[Field] = &[
    field("pattern", Text, Required),
    field("priority", Number, Required),
    field("apply_to", Text, Required),
    field("definition", TextMap, Required),
];
const POLICY: &[Field] = &[
    NAME,
    REQUIRED_VHOST,
    field("policy", Block(POLICY_SETTINGS), Required),
];

const fn vhost_with(default_queue_type: Absent) -> [Field; 6] {
    [
        NAME,
        field("default_queue_type", Text, default_queue_type),
        field("description", Text, Null),
        field("tracing", Bool, Null),
        field("max_connections", Text, Null),
        field("max_queues", Text, Null),
    ]
}
const VIRTUAL_HOST: &[Field] = &vhost_with(Null);
const RFD59_VIRTUAL_HOST: &[Field] = &vhost_with(Word("classic"));

const USER: &[Field] = &[
    NAME,
    field("password", Secret, Null),
    field("tags", TextList, Null),
];

const WRITE: Field = field("write", Text, Required);
const READ: Field = field("read", Text, Required);
const RIGHTS: &[Field] = &[field("configure", Text, Required), WRITE, READ];
const PERMISSIONS: &[Field] = &[
    field("user", Text, Required),
    VHOST,
    field("permissions", Block(RIGHTS), Required),
];
const TOPIC_RIGHTS: &[Field] = &[field("exchange", Text, Required), WRITE, READ];
const TOPIC_PERMISSIONS: &[Field] = &[
    field("user", Text, Required),
    VHOST,
    field("permissions", Blocks(TOPIC_RIGHTS), Required),
];

/// Each has RabbitMQ's name, but for hyphens and the short forms `src` and `dest`.
const SHOVEL_INFO: &[Field] = &[
    field("ack_mode", Text, Word("on-confirm")),
    field("add_forward_headers", Bool, Null),
    field("delete_after", Text, Null),
    field("destination_add_forward_headers", Bool, Null),
    field("destination_add_timestamp_header", Bool, Flag(false)),
    field("destination_address", Text, Null),
    field("destination_application_properties", Any, Null),
    field("destination_exchange", Text, Null),
    field("destination_exchange_key", Text, Null),
    field("destination_properties", Any, Null),
    field("destination_protocol", Text, Word("amqp091")),
    field("destination_publish_properties", Any, Null),
    field("destination_queue", Text, Null),
    field("destination_queue_arguments", TextMap, Null),
    field("destination_uri", Text, Required),
    field("prefetch_count", Number, Null),
    field("reconnect_delay", Number, Whole(1)),
    field("source_address", Text, Null),
    field("source_delete_after", Text, Null),
    field("source_exchange", Text, Null),
    field("source_exchange_key", Text, Null),
    field("source_prefetch_count", Number, Null),
    field("source_protocol", Text, Word("amqp091")),
    field("source_queue", Text, Null),
    field("source_uri", Text, Required),
];
const SHOVEL: &[Field] = &[
    NAME,
    REQUIRED_VHOST,
    field("info", Block(SHOVEL_INFO), Required),
];

const UPSTREAM_DEFINITION: &[Field] = &[
    field("ack_mode", Text, Word("on-confirm")),
    field("exchange", Text, Null),
    field("expires", Number, Null),
    field("max_hops", Number, Whole(1)),
    field("message_ttl", Number, Null),
    field("prefetch_count", Number, Whole(1000)),
    field("queue", Text, Null),
    field("reconnect_delay", Number, Whole(5)),
    field("trust_user_id", Bool, Flag(false)),
    field("uri", Text, Required),
];
const UPSTREAM: &[Field] = &[
    NAME,
    REQUIRED_VHOST,
    field("component", Text, Computed),
    field("definition", Block(UPSTREAM_DEFINITION), Required),
];

/// `None` for a type that neither provider has.
pub fn schema(type_name: &str, flavour: Flavour) -> Option<Schema> {
    let of = |kind, fields, id| Some(Schema { kind, fields, id });
    let typed = |name| of(Kind::TypedExchange(name), TYPED_EXCHANGE, Id::InVhost);
    let is_rfd59 = flavour == Flavour::Rfd59;
    match type_name.strip_prefix("rabbitmq_")? {
        "exchange" if is_rfd59 => of(Kind::Exchange, RFD59_EXCHANGE, Id::InVhost),
        "exchange" => of(Kind::Exchange, EXCHANGE, Id::InVhost),
        "exchange_direct" => typed("direct"),
        "exchange_fanout" => typed("fanout"),
        "exchange_topic" => typed("topic"),
        "exchange_headers" => typed("headers"),
        "exchange_random" => typed("x-random"),
        "exchange_consistent_hash" => typed("x-consistent-hash"),
        "exchange_delayed_message" => typed("x-delayed-message"),
        "queue" => of(Kind::Queue, QUEUE, Id::InVhost),
        "binding" => of(Kind::Binding, BINDING, Id::Computed),
        "policy" => of(Kind::Policy, POLICY, Id::InVhost),
        "operator_policy" => of(Kind::OperatorPolicy, POLICY, Id::InVhost),
        "vhost" if is_rfd59 => of(Kind::Vhost, RFD59_VIRTUAL_HOST, Id::Name),
        "vhost" => of(Kind::Vhost, VIRTUAL_HOST, Id::Name),
        "user" => of(Kind::User, USER, Id::Name),
        "permissions" => of(Kind::Permissions, PERMISSIONS, Id::InVhost),
        "topic_permissions" => of(Kind::TopicPermissions, TOPIC_PERMISSIONS, Id::InVhost),
        "shovel" => of(Kind::Shovel, SHOVEL, Id::InVhost),
        "federation_upstream" => of(Kind::Upstream, UPSTREAM, Id::InVhost),
        _ => None,
    }
}
