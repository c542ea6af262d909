//! The names, patterns and settings of which generated files are made.

#[rustfmt::skip]
pub const NAMES: &[&str] = &[
    "orders", "orders.dlq", "orders.retry.5", "Orders", "order-events", "billing_v2", "ha.jobs", "a b", "a/b",
    "tenant:1", "tmp+1", "bestellung.ä", "café", "éa", "заказы", "注文", "ORDERS.É", "q1", "celery@web",
];

/// Names that the import skips, or that no client can use.
pub const ODD_NAMES: &[&str] = &["amq.mine", "amq.gen-1", "amq.direct", "", "a\nb"];

pub const KEYS: &[&str] = &["", "", "k", "order.*", "#", "a.#.b", "ключ", "1", "10", "0"];

#[rustfmt::skip]
pub const EXCHANGE_TYPES: &[&str] = &["direct", "direct", "topic", "topic", "fanout", "headers"];
pub const ODD_EXCHANGE_TYPES: &[&str] = &["x-local-random", "x-consistent-hash", "Topic", "header"];

#[rustfmt::skip]
pub const PATTERNS: &[&str] = &[
    "", ".*", ".", "^", "^orders", r"^orders\.", "orders$", r"\.dlq$", r"^(?!amq\.).*", r"^(?!.*\.dlq$).*$",
    r".*(?<!\.dlq)$", r"^(orders|billing)", "(?i)^orders", r"(?i)\.é$", r"^\w+$", r"^\w+\.\w+$", r"^[a-z]+$", r"^[^.]+$",
    r"\d+$", r"^.{4}$", r"^.{2,6}$", r"\borders\b", r"\<orders\>", r"^[[:alpha:]]+$", r"^[\w-]+$", r"\Aorders\z", r"\Qa/b\E",
    "^caf.$", "^caf..$", "^café$", "[äé]", "^заказ", "^注", r"\s", r"\W", r"^ha\.", "orders.*", "^a\\/b", "tmp+1", r"^(?:q|order)s?\d*$",
    r"^(?<name>orders)", r"^o++", r"\.retry\.\d{1,3}$", "^order{", r"^\p{L}+$", r"\-", r"\_", r"\@",
];

#[rustfmt::skip]
pub const ODD_PATTERNS: &[&str] = &[
    "*", "*.dlq", "^(orders", "[a-", r"(?<!\.dlq.*)$", r"(?<=a+)b", "orders)", "+", "[z-a]", "a{2,1}", "\\", "^*", "(?<!a|bc)$",
];

pub const APPLY_TO: &[&str] = &[
    "all",
    "all",
    "queues",
    "queues",
    "exchanges",
    "classic_queues",
    "quorum_queues",
    "streams",
];
pub const PRIORITIES: &[&str] = &["0", "0", "1", "2", "10", "-1", "1.5", "1.0"];

/// JSON values that are wrong for most settings.
#[rustfmt::skip]
pub const ODD_VALUES: &[&str] = &[
    "null", "true", "0", "-1", "1.5", "1000.0", "1e3", r#""1000""#, r#""true""#, r#""""#, "[]", "{}", "[null]", "4000000000", "400000000000",
];

/// A setting's name, and JSON values that people give it. Not all of them are valid.
pub type Setting = (&'static str, &'static [&'static str]);

/// The settings that a policy and an operator policy both take. With `x-` they are arguments.
#[rustfmt::skip]
pub const LIMITS: &[Setting] = &[
    ("message-ttl", &["0", "60000"]),
    ("expires", &["1800000"]),
    ("max-length", &["0", "1000"]),
    ("max-length-bytes", &["1048576"]),
    ("overflow", &[r#""drop-head""#, r#""reject-publish""#, r#""reject-publish-dlx""#]),
];

/// Further settings, which are arguments with `x-` and policy keys without, or only one of these.
#[rustfmt::skip]
pub const SETTINGS: &[Setting] = &[
    ("dead-letter-exchange", &[r#""""#, r#""dlx""#]),
    ("dead-letter-routing-key", &[r#""dead""#]),
    ("dead-letter-strategy", &[r#""at-least-once""#, r#""at_least_once""#]),
    ("delivery-limit", &["5", "-1"]),
    ("max-priority", &["10", "255", "256"]),
    ("queue-mode", &[r#""lazy""#, r#""Lazy""#]),
    ("queue-version", &["1", "2", "3"]),
    ("max-age", &[r#""7D""#, r#""7d""#, r#""0s""#, r#""+1h""#, r#""1.5h""#]),
    ("max-in-memory-length", &["0"]),
    ("single-active-consumer", &["true"]),
    ("consumer-timeout", &["60000"]),
    ("queue-leader-locator", &[r#""balanced""#, r#""min-masters""#, r#""least-leaders""#]),
    ("queue-master-locator", &[r#""min-masters""#, r#""balanced""#, r#""client-local""#]),
    ("stream-max-segment-size-bytes", &["50000000", "4000000000"]),
    ("stream-filter-size-bytes", &["32", "8"]),
    ("initial-cluster-size", &["1", "0"]),
    ("quorum-initial-group-size", &["1", "0"]),
    ("target-group-size", &["3", "0"]),
    ("alternate-exchange", &[r#""unrouted""#]),
    ("mesage-ttl", &["5"]),
];

#[rustfmt::skip]
pub const MIRRORING: &[Setting] = &[
    ("ha-mode", &[r#""all""#, r#""exactly""#, r#""nodes""#]),
    ("ha-params", &["2", r#"["rabbit@a"]"#]),
    ("ha-sync-mode", &[r#""automatic""#, r#""auto""#]),
    ("ha-sync-batch-size", &["100"]),
    ("ha-promote-on-shutdown", &[r#""always""#, r#""never""#]),
];

#[rustfmt::skip]
pub const FEDERATION: &[Setting] = &[
    ("federation-upstream-set", &[r#""all""#]),
    ("federation-upstream-pattern", &[r#""^dc-""#]),
];

#[rustfmt::skip]
pub const EXCHANGE_ARGUMENTS: &[Setting] = &[
    ("alternate-exchange", &[r#""unrouted""#, r#""orders""#]),
    ("hash-header", &[r#""id""#]),
    ("hash-property", &[r#""message_id""#, r#""id""#]),
];

#[rustfmt::skip]
pub const BINDING_ARGUMENTS: &[Setting] = &[
    ("x-match", &[r#""all""#, r#""any""#, r#""any-with-x""#, r#""ALL""#]),
    ("région", &[r#""eu""#, "1", "1.0", r#"{"a":[1]}"#]),
];

#[rustfmt::skip]
pub const QUEUE_TYPES: &[&str] = &["classic", "classic", "undefined", "quorum", "quorum", "stream", "Quorum", "rabbit_quorum_queue"];
