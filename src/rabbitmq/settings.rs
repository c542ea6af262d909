//! Queue arguments and policy keys: which exist, what values they take, and which source wins.
//!
//! A setting has one name in a policy, such as `message-ttl`, and the same name with `x-` in front
//! as a queue's argument. Where a setting has several rows, the first that fits the series holds.

use super::{
    QueueType::{self, Classic, Quorum, Stream},
    Series,
    SeriesRange::{self, Always, Before, From},
    upgrade::Row,
    values::Rule::{self, Age, AtLeast, Between, Flag, Names, OneOf, Text, Unchecked, WholeNumber},
};
use serde_json::{Map, Value};

/// The limit of a quorum queue that sets none, with [`super::Behaviour::DefaultDeliveryLimit`].
pub const DEFAULT_DELIVERY_LIMIT: i64 = 20;

/// The settings that, at 0, make a queue drop or refuse a message as it arrives.
pub const IMMEDIATE_AT_ZERO: [&str; 3] = ["message-ttl", "max-length", "max-length-bytes"];

/// The values of `overflow`: what a full queue does with one more message.
pub const DROP_HEAD: &str = "drop-head";
pub const REJECT_PUBLISH: &str = "reject-publish";
/// A quorum queue takes this value, and drops its head all the same.
pub const REJECT_PUBLISH_DLX: &str = "reject-publish-dlx";

/// The `dead-letter-strategy` under which a quorum queue keeps a dead letter until it is confirmed.
pub const AT_LEAST_ONCE: &str = "at-least-once";

/// The longest TTL that a queue can be declared with.
pub const TEN_YEARS_MS: i64 = 315_360_000_000;
const COUNT: Rule = AtLeast(0);
const OVERFLOW: Rule = OneOf(&[DROP_HEAD, REJECT_PUBLISH, REJECT_PUBLISH_DLX]);
const STRATEGY: Rule = OneOf(&["at-most-once", AT_LEAST_ONCE]);
const MODE: Rule = OneOf(&["default", "lazy"]);
const LOCATOR: Rule = OneOf(&["client-local", "balanced", "random", "least-leaders"]);
const ANY_LOCATOR: Rule = OneOf(&[
    "client-local",
    "balanced",
    "random",
    "least-leaders",
    "min-masters",
]);
const MASTER_LOCATOR: Rule = OneOf(&["client-local", "random", "min-masters"]);
const HA_MODE: Rule = OneOf(&["all", "exactly", "nodes"]);
const HA_SYNC: Rule = OneOf(&["automatic", "manual"]);
const HA_PROMOTE: Rule = OneOf(&["always", "when-synced"]);
const RETRY_TYPE: Rule = OneOf(&["all", "failed", "returned", "disabled"]);
const SEGMENT_SIZE: Rule = Between(0, 3_000_000_000);
const FILTER_SIZE: Rule = Between(16, 255);
const BEFORE_4: SeriesRange = Before(Series::V4_0);
const FROM_4_3: SeriesRange = From(Series::V4_3);
const MIRRORED: SeriesRange = Row::MirroringKeys.before();
const RETRIES: SeriesRange = Row::DelayedRetry.since();
const UNSIGNED: SeriesRange = Row::NegativeLimitInPolicy.before();

/// The weight of a consistent-hash binding, with [`super::Behaviour::LimitOnHashWeight`].
pub const HASH_WEIGHT: Rule = Between(1, 10_000);

/// The type of exchange whose bindings have the empty key, and lead to classic queues.
pub const LOCAL_RANDOM: &str = "x-local-random";

/// What a consistent hash exchange can hash in place of the routing key or a header.
pub const HASH_PROPERTY: Rule = OneOf(&["correlation_id", "message_id", "timestamp"]);

/// The arguments of an exchange that decide where it routes.
pub const ROUTING_EXCHANGE_ARGUMENTS: [&str; 4] = [
    "alternate-exchange",
    "hash-header",
    "hash-property",
    "x-delayed-type",
];

/// An argument that a queue can be declared with.
pub struct QueueArgument {
    pub name: &'static str,
    series: SeriesRange,
    pub rule: Rule,
    /// A queue of another type is refused if it has this argument.
    pub queue_types: &'static [QueueType],
}

#[rustfmt::skip]
const QUEUE_ARGUMENTS: &[QueueArgument] = &[
    argument("x-consumer-disconnected-timeout",  FROM_4_3, COUNT,                    &[Quorum]),
    argument("x-consumer-timeout",               Row::ConsumerTimeoutArgument.since(), COUNT,                    &[Quorum]),
    argument("x-dead-letter-exchange",          Always,   Text,                     &[Classic, Quorum]),
    argument("x-dead-letter-routing-key",       Always,   Text,                     &[Classic, Quorum]),
    argument("x-dead-letter-strategy",          Always,   STRATEGY,                 &[Quorum]),
    argument("x-delayed-retry-max",              RETRIES , Unchecked,                &[Quorum]),
    argument("x-delayed-retry-min",              RETRIES , Unchecked,                &[Quorum]),
    argument("x-delayed-retry-type",             RETRIES , Unchecked,                &[Quorum]),
    argument("x-delivery-limit",                Always,   Unchecked,                &[Quorum]),
    argument("x-expires",                       Always,   Between(1, TEN_YEARS_MS), &[Classic, Quorum]),
    argument("x-initial-cluster-size",          Always,   AtLeast(1),               &[Stream]),
    argument("x-max-age",                       Always,   Age,                      &[Stream]),
    argument("x-max-in-memory-bytes",           Always,   COUNT,                    &[Quorum]),
    argument("x-max-in-memory-length",          Always,   COUNT,                    &[Quorum]),
    argument("x-max-length",                    Always,   COUNT,                    &[Classic, Quorum]),
    argument("x-max-length-bytes",              Always,   COUNT,                    &[Classic, Quorum, Stream]),
    argument("x-max-priority",                  Always,   Between(0, 255),          &[Classic]),
    argument("x-message-ttl",                   Always,   Between(0, TEN_YEARS_MS), &[Classic, Quorum]),
    argument("x-overflow",                      Always,   OVERFLOW,                 &[Classic, Quorum]),
    argument("x-queue-leader-locator",          Row::LeaderLocatorOnClassic.before(), LOCATOR,                  &[Quorum, Stream]),
    argument("x-queue-leader-locator",           Always,   ANY_LOCATOR,              &[Classic, Quorum, Stream]),
    argument("x-queue-master-locator",          BEFORE_4, MASTER_LOCATOR,           &[Classic]),
    argument("x-queue-master-locator",          Always,   Unchecked,                &[Classic]),
    argument("x-queue-mode",                     Row::QueueMode.since(), Unchecked,                &[Classic]),
    argument("x-queue-mode",                    Always,   MODE,                     &[Classic]),
    argument("x-queue-type",                    Always,   Text,                     &[Classic, Quorum, Stream]),
    argument("x-queue-version",                  Row::QueueVersion.since(), Between(2, 2),            &[Classic]),
    argument("x-queue-version",                 Always,   Between(1, 2),            &[Classic]),
    argument("x-quorum-initial-group-size",     Always,   AtLeast(1),               &[Quorum]),
    argument("x-single-active-consumer",        Always,   Flag,                     &[Classic, Quorum]),
    argument("x-stream-filter-size-bytes",       FROM_4_3, COUNT,                    &[Stream]),
    argument("x-stream-max-segment-size-bytes", Always,   COUNT,                    &[Stream]),
];

/// Arguments for which the import passes over a queue of this type, without an error. That happens
/// if the value breaks the rule, and with no rule for any value.
#[rustfmt::skip]
const SKIPPING_ARGUMENTS: &[(&str, SeriesRange, QueueType, Option<Rule>)] = &[
    ("x-queue-master-locator",          Row::MasterLocatorArgument.since(), Classic, None),
    ("x-stream-filter-size-bytes",      Always,   Stream,  Some(FILTER_SIZE)),
    ("x-stream-max-segment-size-bytes", Always,   Stream,  Some(SEGMENT_SIZE)),
];

/// Arguments of queues and exchanges that the broker or a plugin reads, and that `QUEUE_ARGUMENTS`
/// may lack.
const OTHER_ARGUMENTS: &[&str] = &[
    "x-cache-persistence",
    "x-cache-size",
    "x-cache-ttl",
    "x-consumer-timeout",
    "x-downstream-name",
    "x-downstream-vhost",
    "x-internal-purpose",
    "x-max-hops",
    "x-message-deduplication",
    "x-quorum-target-group-size",
    "x-stream-filter-size-bytes",
    "x-super-stream",
];

/// A policy, or an operator policy. An object can have one of each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PolicyKind {
    Regular,
    Operator,
}

/// Where a policy key may stand.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Allowed {
    /// In a policy or an operator policy.
    Anywhere,
    /// In a policy, and not in an operator policy.
    Regular,
    /// In a policy, while the plugin that adds the key is enabled.
    WithPlugin,
    /// Nowhere, unless the broker is set to permit the deprecated feature.
    Denied,
}

/// The objects on which a policy key has an effect.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Affects {
    Queues,
    Exchanges,
    Both,
}

struct PolicyKey {
    name: &'static str,
    series: SeriesRange,
    rule: Rule,
    allowed: Allowed,
    affects: Affects,
}

#[rustfmt::skip]
const POLICY_KEYS: &[PolicyKey] = {
    use Affects::{Both, Exchanges, Queues};
    use Allowed::{Anywhere, Denied, Regular, WithPlugin};
    &[
        key("alternate-exchange",            Always,   Text,             Regular,    Exchanges),
        key("consumer-disconnected-timeout", FROM_4_3, COUNT,            Regular,    Queues),
        key("consumer-timeout",              Always,   COUNT,            Regular,    Queues),
        key("dead-letter-exchange",          Always,   Text,             Regular,    Queues),
        key("dead-letter-routing-key",       Always,   Text,             Regular,    Queues),
        key("dead-letter-strategy",          Always,   STRATEGY,         Regular,    Queues),
        key("delayed-retry-max",             RETRIES , AtLeast(1),       Anywhere,   Queues),
        key("delayed-retry-min",             RETRIES , AtLeast(1),       Anywhere,   Queues),
        key("delayed-retry-type",            RETRIES , RETRY_TYPE,       Anywhere,   Queues),
        key("delivery-limit",                UNSIGNED, COUNT,            Anywhere,   Queues),
        key("delivery-limit",                Always,   WholeNumber,      Anywhere,   Queues),
        key("expires",                       Always,   AtLeast(1),       Anywhere,   Queues),
        key("federation-upstream",           Always,   Text,             WithPlugin, Both),
        key("federation-upstream-pattern",   Always,   Text,             WithPlugin, Both),
        key("federation-upstream-set",       Always,   Text,             WithPlugin, Both),
        key("ha-mode",                       MIRRORED, HA_MODE,          Anywhere,   Queues),
        key("ha-params",                     MIRRORED, Unchecked,        Anywhere,   Queues),
        key("ha-promote-on-failure",         MIRRORED, HA_PROMOTE,       Regular,    Queues),
        key("ha-promote-on-shutdown",        MIRRORED, HA_PROMOTE,       Regular,    Queues),
        key("ha-sync-batch-size",            MIRRORED, AtLeast(1),       Regular,    Queues),
        key("ha-sync-mode",                  MIRRORED, HA_SYNC,          Anywhere,   Queues),
        key("initial-cluster-size",          Always,   COUNT,            Regular,    Queues),
        key("max-age",                       Always,   Age,              Regular,    Queues),
        key("max-in-memory-bytes",           Always,   COUNT,            Anywhere,   Queues),
        key("max-in-memory-length",          Always,   COUNT,            Anywhere,   Queues),
        key("max-length",                    Always,   COUNT,            Anywhere,   Queues),
        key("max-length-bytes",              Always,   COUNT,            Anywhere,   Queues),
        key("message-ttl",                   Always,   COUNT,            Anywhere,   Queues),
        key("overflow",                      Always,   OVERFLOW,         Anywhere,   Queues),
        key("queue-leader-locator",          Always,   LOCATOR,          Regular,    Queues),
        key("queue-master-locator",          Row::MasterLocatorValues.before(), MASTER_LOCATOR,   Regular,    Queues),
        key("queue-master-locator",          Row::MasterLocatorPolicy.since(), Unchecked,        Denied,     Queues),
        key("queue-master-locator",          Always,   ANY_LOCATOR,      Anywhere,   Queues),
        key("queue-mode",                    Always,   MODE,             Regular,    Queues),
        key("queue-version",                 Always,   Between(1, 2),    Anywhere,   Queues),
        key("routing-key",                   Always,   Unchecked,        WithPlugin, Exchanges),
        key("shards-per-node",               Always,   Unchecked,        WithPlugin, Exchanges),
        key("stream-filter-size-bytes",      Always,   FILTER_SIZE,      Regular,    Queues),
        key("stream-max-segment-size-bytes", Always,   SEGMENT_SIZE,     Regular,    Queues),
        key("target-group-size",             Always,   AtLeast(1),       Anywhere,   Queues),
    ]
};

/// Policy keys that a type of queue lacks. A policy that has one is passed over, whole, for such a
/// queue. A name that ends in `-` stands for every key that starts with it.
#[rustfmt::skip]
const UNSUPPORTED_KEYS: &[(&str, SeriesRange, &[QueueType])] = &[
    ("dead-letter-",                  Always,   &[Stream]),
    ("dead-letter-strategy",          Always,   &[Classic]),
    ("delivery-limit",                Always,   &[Classic, Stream]),
    ("expires",                       Always,   &[Stream]),
    ("ha-",                           Always,   &[Quorum, Stream]),
    ("initial-cluster-size",          Always,   &[Classic, Quorum]),
    ("max-age",                       Always,   &[Classic, Quorum]),
    ("max-in-memory-",                Always,   &[Classic, Stream]),
    ("max-length",                    Always,   &[Stream]),
    ("message-ttl",                   Always,   &[Stream]),
    ("overflow",                      Always,   &[Stream]),
    ("queue-leader-locator",          Row::LeaderLocatorPolicy.before(), &[Classic]),
    ("queue-master-locator",          Always,   &[Quorum, Stream]),
    ("queue-mode",                    Always,   &[Quorum, Stream]),
    ("stream-max-segment-size-bytes", Always,   &[Classic, Quorum]),
    ("target-group-size",             Always,   &[Classic, Stream]),
];

/// What the broker makes of a key in a policy's definition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PolicyKeyUse {
    /// It is taken if its value keeps this rule.
    Taken(Rule),
    /// The same while a plugin is enabled. Without that it is refused.
    NeedsPlugin(Rule),
    /// It is refused unless the broker is set to permit the deprecated feature.
    Denied,
    Refused,
}

/// Which of an argument and a policy holds where both set a word or a name. Of numbers, the lowest
/// holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precedence {
    Argument,
    Policy,
}

/// The row for a queue argument. The broker ignores an argument that it does not know.
pub fn queue_argument(name: &str, series: Series) -> Option<&'static QueueArgument> {
    QUEUE_ARGUMENTS
        .iter()
        .find(|row| row.name == name && row.series.contains(series))
}

/// Whether the broker or a plugin may read an argument of this name. An untested series may read any.
pub fn may_be_read(argument: &str, series: Series) -> bool {
    series > Series::NEWEST_TESTED
        || queue_argument(argument, series).is_some()
        || OTHER_ARGUMENTS.contains(&argument)
}

/// The argument for which the import passes over a queue, if it has one.
pub fn skipping_argument(
    arguments: &Map<String, Value>,
    queue_type: QueueType,
    series: Series,
) -> Option<&'static str> {
    let row = SKIPPING_ARGUMENTS
        .iter()
        .find(|(name, range, of_type, rule)| {
            let is_bad = |value: &Value| rule.is_none_or(|rule| !rule.accepts(value));
            *of_type == queue_type
                && range.contains(series)
                && arguments.get(*name).is_some_and(is_bad)
        });
    row.map(|(name, ..)| *name)
}

/// What such an argument must be for its queue to be imported. `None` if it must be absent.
pub fn rule_against_skipping(argument: &str) -> Option<Rule> {
    let (.., rule) = SKIPPING_ARGUMENTS
        .iter()
        .find(|(name, ..)| *name == argument)?;
    *rule
}

/// Whether a second declaration of a queue is refused if it has another value for this argument.
pub fn is_compared_queue_argument(name: &str) -> bool {
    name == "x-queue-type" || queue_argument_names().any(|known| known == name)
}

pub fn queue_argument_names() -> impl Iterator<Item = &'static str> {
    QUEUE_ARGUMENTS.iter().map(|row| row.name)
}

pub fn policy_key(name: &str, kind: PolicyKind, series: Series) -> PolicyKeyUse {
    let row = POLICY_KEYS
        .iter()
        .find(|row| row.name == name && row.series.contains(series));
    match row {
        Some(row) if row.allowed == Allowed::Anywhere => PolicyKeyUse::Taken(row.rule),
        Some(row) if row.allowed == Allowed::Denied => PolicyKeyUse::Denied,
        _ if kind == PolicyKind::Operator => PolicyKeyUse::Refused,
        Some(row) if row.allowed == Allowed::WithPlugin => PolicyKeyUse::NeedsPlugin(row.rule),
        Some(row) => PolicyKeyUse::Taken(row.rule),
        None if may_be_a_later_key(name, series) => PolicyKeyUse::Taken(Unchecked),
        None => PolicyKeyUse::Refused,
    }
}

/// A series that these tables have not been compared with may have keys that they lack.
fn may_be_a_later_key(name: &str, series: Series) -> bool {
    series > Series::NEWEST_READ && !is_mirroring_key(name) && !name.starts_with("x-")
}

/// Whether this policy key belongs to classic queue mirroring.
pub fn is_mirroring_key(name: &str) -> bool {
    name.starts_with("ha-")
}

/// The policy keys that choose federation upstreams. A policy takes only one of them.
pub const UPSTREAM_KEYS: [&str; 3] = [
    "federation-upstream",
    "federation-upstream-pattern",
    "federation-upstream-set",
];

/// What `ha-params` must be for this `ha-mode`. `None` if the mode takes none.
pub fn mirroring_parameters(mode: &str) -> Option<Rule> {
    match mode {
        "exactly" => Some(AtLeast(1)),
        "nodes" => Some(Names),
        _ => None,
    }
}

/// Whether a policy that has this key is passed over, whole, for a queue of this type.
pub fn is_unsupported_key(name: &str, queue_type: QueueType, series: Series) -> bool {
    UNSUPPORTED_KEYS.iter().any(|(listed, range, queue_types)| {
        let is_listed = *listed == name || (listed.ends_with('-') && name.starts_with(listed));
        is_listed && range.contains(series) && queue_types.contains(&queue_type)
    })
}

pub fn affects_exchanges(policy_key: &str) -> bool {
    affected_by(policy_key) != Affects::Queues
}

pub fn affects_queues(policy_key: &str) -> bool {
    affected_by(policy_key) != Affects::Exchanges
}

fn affected_by(policy_key: &str) -> Affects {
    match POLICY_KEYS.iter().find(|row| row.name == policy_key) {
        Some(row) => row.affects,
        None if policy_key.starts_with("federation-") => Affects::Both,
        None => Affects::Queues,
    }
}

pub fn precedence(policy_key: &str, queue_type: Option<QueueType>) -> Precedence {
    match (policy_key, queue_type) {
        ("overflow", Some(Quorum)) => Precedence::Policy,
        _ => Precedence::Argument,
    }
}

const fn argument(
    name: &'static str,
    series: SeriesRange,
    rule: Rule,
    queue_types: &'static [QueueType],
) -> QueueArgument {
    QueueArgument {
        name,
        series,
        rule,
        queue_types,
    }
}

const fn key(
    name: &'static str,
    series: SeriesRange,
    rule: Rule,
    allowed: Allowed,
    affects: Affects,
) -> PolicyKey {
    PolicyKey {
        name,
        series,
        rule,
        allowed,
        affects,
    }
}
