//! The keys that a contract may have. The parser takes exactly these, and a test holds the JSON
//! Schema to them.

/// At the top of the file.
pub const TOP_KEYS: &[&str] = &[
    "definitions",
    "broker",
    "hosts",
    "vhost",
    "rabbitmq",
    "vars",
    "include",
    "owner",
    "strict",
    "lint",
    "diff",
    "case",
];

/// In a `[[case]]`.
pub const CASE_KEYS: &[&str] = &[
    "name",
    "owner",
    "vhost",
    "user",
    "links",
    "mqtt",
    "properties",
    "exchange",
    "key",
    "headers",
    "void_headers",
    "mandatory",
    "persistent",
    "outcome",
    "queues",
    "reaches",
    "never",
    "one_of",
    "then",
];

/// Under a case's `properties`.
pub const PROPERTY_KEYS: &[&str] = &[
    "expiration",
    "priority",
    "message_id",
    "correlation_id",
    "user_id",
    "size",
];

/// In the table that names a queue of another vhost.
pub const FAR_QUEUE_KEYS: &[&str] = &["host", "vhost", "queue"];

/// In a table under `[hosts]`.
pub const HOST_KEYS: &[&str] = &["definitions", "broker"];

/// In a step of `then`.
pub const STEP_KEYS: &[&str] = &[
    "reject", "expire", "overflow", "exhaust", "queues", "reaches", "never", "one_of", "key",
];

/// The keys by which a case or a step says where the message goes.
pub const QUEUE_KEYS: &[&str] = &["queues", "reaches", "never", "one_of"];

/// Under `[lint]`.
pub const LINT_KEYS: &[&str] = &["allow", "deny", "baseline"];

/// Under `[diff]`.
pub const DIFF_KEYS: &[&str] = &["accept", "fail_on", "strict"];

/// The contract's JSON Schema, for editors.
pub const SCHEMA: &str = include_str!("../../docs/contract.schema.json");

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::Value;
    use std::collections::BTreeSet;

    #[test]
    fn the_schema_has_exactly_the_keys_that_the_parser_takes() {
        let schema: Value = serde_json::from_str(SCHEMA).unwrap();
        for (pointer, keys) in [
            ("", TOP_KEYS),
            ("/definitions/case", CASE_KEYS),
            ("/definitions/step", STEP_KEYS),
            ("/definitions/properties", PROPERTY_KEYS),
            ("/definitions/farQueue", FAR_QUEUE_KEYS),
            ("/properties/lint", LINT_KEYS),
            ("/properties/diff", DIFF_KEYS),
        ] {
            let table = schema.pointer(pointer).unwrap();
            let described: BTreeSet<_> = table["properties"]
                .as_object()
                .unwrap()
                .keys()
                .map(String::as_str)
                .collect();
            assert_eq!(described, keys.iter().copied().collect());
            assert_eq!(table["additionalProperties"], false);
        }
    }
}
