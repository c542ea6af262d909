//! Damaged input for the parsers' property tests.

use proptest::{prelude::*, sample::Index};

/// `sample` with a few ranges replaced by punctuation or arbitrary bytes.
pub fn damaged(sample: &'static str) -> impl Strategy<Value = Vec<u8>> {
    let punctuation = r#"[\[\]{}"'\\,:=$/*#\n é0-9a.-]{0,4}"#.prop_map(String::into_bytes);
    let patch = prop_oneof![9 => punctuation, 1 => prop::collection::vec(any::<u8>(), 0..4)];
    prop::collection::vec((any::<Index>(), 0..12_usize, patch), 1..4).prop_map(|edits| {
        let mut bytes = sample.as_bytes().to_vec();
        for (at, length, patch) in edits {
            let start = at.index(bytes.len());
            bytes.splice(start..(start + length).min(bytes.len()), patch);
        }
        bytes
    })
}
