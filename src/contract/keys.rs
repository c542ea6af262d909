//! The keys that a contract may have. The parser takes exactly these, and a test holds the JSON
//! Schema to them.

/// At the top of the file.
pub const TOP_KEYS: &[&str] = &["definitions", "vhost", "rabbitmq", "vars", "case"];

/// In a `[[case]]`.
pub const CASE_KEYS: &[&str] = &[
    "name",
    "exchange",
    "key",
    "headers",
    "void_headers",
    "mandatory",
    "persistent",
    "outcome",
    "queues",
    "then",
];

/// In a step of `then`.
pub const STEP_KEYS: &[&str] = &["reject", "expire", "overflow", "exhaust", "queues", "key"];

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
