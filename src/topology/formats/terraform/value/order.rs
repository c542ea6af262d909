//! The order in which Terraform keeps the items of a set.

use super::{MappingKind, Number, SequenceKind, Text, Value};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum SortKey {
    Bool(bool),
    Number(Number),
    Text(Text),
    /// Terraform orders collections by the text from which it hashes them.
    Collection(String),
    Null,
}

/// Sorts `items`, and drops the repeats.
pub fn sort_as_set(items: &mut Vec<Value>) {
    items.sort_by_cached_key(Value::sort_key);
    items.dedup();
}

impl Value {
    /// Equal values have equal keys.
    pub fn sort_key(&self) -> SortKey {
        match self {
            Value::Bool(flag) => SortKey::Bool(*flag),
            Value::Number(number) => SortKey::Number(*number),
            Value::Text(text) => SortKey::Text(text.clone()),
            Value::Null(_) | Value::Unknown(_) => SortKey::Null,
            Value::Sequence(_) | Value::Mapping(_) => {
                let mut text = String::new();
                write_hash_text(self, &mut text);
                SortKey::Collection(text)
            }
        }
    }
}

fn write_hash_text(value: &Value, out: &mut String) {
    match value {
        Value::Null(_) | Value::Unknown(_) => out.push('~'),
        Value::Bool(flag) => out.push(if *flag { 'T' } else { 'F' }),
        Value::Number(number) => out.push_str(&number.to_string()),
        Value::Text(text) => out.push_str(&format!("{text:?}")),
        Value::Sequence(sequence) => {
            let is_tuple = sequence.kind == SequenceKind::Tuple;
            out.push(if is_tuple { '<' } else { '[' });
            for item in &sequence.items {
                write_hash_text(item, out);
                out.push(';');
            }
            out.push(if is_tuple { '>' } else { ']' });
        }
        Value::Mapping(mapping) => {
            let is_object = mapping.kind == MappingKind::Object;
            out.push(if is_object { '<' } else { '{' });
            for (key, item) in &mapping.entries {
                if !is_object {
                    out.push_str(&format!("{key:?}:"));
                }
                write_hash_text(item, out);
                out.push(';');
            }
            out.push(if is_object { '>' } else { '}' });
        }
    }
}
