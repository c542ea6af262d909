//! The queue arguments and policy keys that RabbitMQ knows, and the values that it takes for them.

use crate::{
    series::Series,
    topology::QueueType::{self, Classic, Quorum, Stream},
};
use serde_json::Value;

#[derive(Clone, Copy)]
pub enum Rule {
    Text,
    Flag,
    /// A stream's `max-age`.
    Age,
    AtLeast(i64),
    Between(i64, i64),
    OneOf(&'static [&'static str]),
    Unchecked,
    /// Known only while a plugin is enabled.
    Plugin,
}

const COUNT: Rule = Rule::AtLeast(0);
const TEN_YEARS_MS: i64 = 315_360_000_000;
const OVERFLOW: Rule = Rule::OneOf(&["drop-head", "reject-publish", "reject-publish-dlx"]);
const STRATEGY: Rule = Rule::OneOf(&["at-most-once", "at-least-once"]);
const MODE: Rule = Rule::OneOf(&["default", "lazy"]);
const LOCATOR: Rule = Rule::OneOf(&["client-local", "balanced", "random", "least-leaders"]);

const ARGUMENTS: [(&str, Rule, &[QueueType]); 22] = [
    ("x-dead-letter-exchange", Rule::Text, &[Classic, Quorum]),
    ("x-dead-letter-routing-key", Rule::Text, &[Classic, Quorum]),
    ("x-dead-letter-strategy", STRATEGY, &[Quorum]),
    ("x-delivery-limit", Rule::Unchecked, &[Quorum]),
    ("x-expires", Rule::Between(1, TEN_YEARS_MS), &[Classic, Quorum]),
    ("x-initial-cluster-size", Rule::AtLeast(1), &[Stream]),
    ("x-max-age", Rule::Age, &[Stream]),
    ("x-max-in-memory-bytes", COUNT, &[Quorum]),
    ("x-max-in-memory-length", COUNT, &[Quorum]),
    ("x-max-length", COUNT, &[Classic, Quorum]),
    ("x-max-length-bytes", COUNT, &[Classic, Quorum, Stream]),
    ("x-max-priority", Rule::Between(0, 255), &[Classic]),
    ("x-message-ttl", Rule::Between(0, TEN_YEARS_MS), &[Classic, Quorum]),
    ("x-overflow", OVERFLOW, &[Classic, Quorum]),
    ("x-queue-leader-locator", LOCATOR, &[Classic, Quorum, Stream]),
    ("x-queue-master-locator", Rule::Unchecked, &[Classic]),
    ("x-queue-mode", MODE, &[Classic]),
    ("x-queue-type", Rule::Text, &[Classic, Quorum, Stream]),
    ("x-queue-version", Rule::Between(1, 2), &[Classic]),
    ("x-quorum-initial-group-size", Rule::AtLeast(1), &[Quorum]),
    ("x-single-active-consumer", Rule::Flag, &[Classic, Quorum]),
    ("x-stream-max-segment-size-bytes", COUNT, &[Stream]),
];

impl Rule {
    /// What `value` should have been, if it is refused.
    pub fn wants(self, value: &Value) -> Option<String> {
        let is_within = |low, high| value.as_i64().is_some_and(|number| (low..=high).contains(&number));
        match self {
            Rule::Text if !value.is_string() => Some("a string".into()),
            Rule::Flag if !value.is_boolean() => Some("true or false".into()),
            Rule::Age if !value.as_str().is_some_and(is_age) => {
                Some("a whole number above 0 and one of Y, M, D, h, m, s".into())
            }
            Rule::AtLeast(i64::MIN) if !value.is_i64() => Some("a whole number".into()),
            Rule::AtLeast(low) if !is_within(low, i64::MAX) => Some(format!("a whole number from {low}")),
            Rule::Between(low, high) if !is_within(low, high) => Some(format!("a whole number from {low} to {high}")),
            Rule::OneOf(words) if !words.iter().any(|word| value == word) => {
                Some(format!("one of {}", words.join(", ")))
            }
            _ => None,
        }
    }
}

fn is_age(text: &str) -> bool {
    text.strip_suffix(['Y', 'M', 'D', 'h', 'm', 's'])
        .and_then(|number| number.parse::<u64>().ok())
        .is_some_and(|number| number > 0)
}

pub fn argument_names() -> impl Iterator<Item = &'static str> {
    ARGUMENTS.iter().map(|(name, ..)| *name)
}

/// The rule for a queue argument, and the types of queue that take it. The broker ignores one that it does not know.
pub fn argument(key: &str, series: Series) -> Option<(Rule, &'static [QueueType])> {
    if key == "x-queue-leader-locator" && series < Series(4, 0) {
        return Some((LOCATOR, &[Quorum, Stream]));
    }
    ARGUMENTS.iter().find(|(name, ..)| *name == key).map(|&(_, rule, kinds)| (rule, kinds))
}

/// `None` for a key that is refused.
pub fn policy_key(key: &str, is_operator: bool, series: Series) -> Option<Rule> {
    let mirrors = series < Series(4, 0);
    Some(match key {
        "message-ttl" | "max-length" | "max-length-bytes" | "max-in-memory-length" | "max-in-memory-bytes" => COUNT,
        "expires" => Rule::AtLeast(1),
        "delivery-limit" => Rule::AtLeast(i64::MIN),
        "queue-version" => Rule::Between(1, 2),
        "overflow" => OVERFLOW,
        "target-group-size" => Rule::Unchecked,
        "ha-mode" if mirrors => Rule::OneOf(&["all", "exactly", "nodes"]),
        "ha-params" | "ha-sync-mode" if mirrors => Rule::Unchecked,
        _ if is_operator => return None,
        "ha-sync-batch-size" | "ha-promote-on-shutdown" | "ha-promote-on-failure" if mirrors => Rule::Unchecked,
        "alternate-exchange" | "dead-letter-exchange" | "dead-letter-routing-key" | "max-age" => Rule::Text,
        "consumer-timeout" | "initial-cluster-size" | "stream-max-segment-size-bytes" => COUNT,
        "dead-letter-strategy" => STRATEGY,
        "queue-mode" => MODE,
        "queue-leader-locator" => LOCATOR,
        "queue-master-locator" => Rule::Unchecked,
        "stream-filter-size-bytes" => Rule::Between(16, 255),
        "federation-upstream" | "federation-upstream-set" | "shards-per-node" | "routing-key" => Rule::Plugin,
        // The keys of later series are not known here, and an unknown one is not reported as refused.
        _ if series > Series(4, 2) && !key.starts_with("ha-") && !key.starts_with("x-") => Rule::Unchecked,
        _ => return None,
    })
}
