//! `schema`: the contract's JSON Schema, for editors.

use super::output;
use crate::exit::Exit;
use anyhow::Result;

const SCHEMA: &str = include_str!("../../docs/contract.schema.json");

pub fn run() -> Result<Exit> {
    output::print(SCHEMA)?;
    Ok(Exit::Accept)
}

#[cfg(test)]
mod tests {
    use crate::contract::{CASE_KEYS, STEP_KEYS, TOP_KEYS};
    use serde_json::Value;
    use std::collections::BTreeSet;

    #[test]
    fn the_schema_has_exactly_the_keys_that_the_parser_takes() {
        let schema: Value = serde_json::from_str(super::SCHEMA).unwrap();
        for (pointer, keys) in [
            ("", &TOP_KEYS[..]),
            ("/definitions/case", &CASE_KEYS),
            ("/definitions/step", &STEP_KEYS),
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
