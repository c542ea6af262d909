//! Brings values to one type, as Terraform does with the two results of a condition and with the
//! elements of a list. This is how a number can turn into a string without anybody asking for it.

use super::{Declared, Mapping, MappingKind, Outcome, Sequence, SequenceKind, Value};

/// Values that have no type in common stay as they are. Terraform refuses those.
pub fn unify(mut values: Vec<Value>) -> Outcome<Vec<Value>> {
    let has_type = |value: &&Value| match value {
        Value::Null(declared) => *declared == Declared::Text,
        Value::Unknown(_) => false,
        _ => true,
    };
    let typed: Vec<&Value> = values.iter().filter(has_type).collect();
    if typed.len() < 2 {
        return Ok(values);
    }
    let sequences: Vec<_> = typed.iter().flat_map(|value| sequence(value)).collect();
    let mappings: Vec<_> = typed.iter().flat_map(|value| mapping(value)).collect();
    let is_text = |value: &&Value| matches!(value, Value::Text(_) | Value::Null(_));
    let unified = if sequences.len() == typed.len() {
        unify_sequences(&sequences)?
    } else if mappings.len() == typed.len() {
        unify_mappings(&mappings)?
    } else if sequences.is_empty() && mappings.is_empty() && typed.iter().any(is_text) {
        let as_text = |value: &&Value| value.to_text().map_or((*value).clone(), Value::Text);
        typed.iter().map(as_text).collect()
    } else {
        return Ok(values);
    };
    let slots = values.iter_mut().filter(|value| has_type(&&**value));
    for (slot, value) in slots.zip(unified) {
        *slot = value;
    }
    Ok(values)
}

fn sequence(value: &Value) -> Option<&Sequence> {
    match value {
        Value::Sequence(sequence) => Some(sequence),
        _ => None,
    }
}

fn mapping(value: &Value) -> Option<&Mapping> {
    match value {
        Value::Mapping(mapping) => Some(mapping),
        _ => None,
    }
}

fn unify_sequences(all: &[&Sequence]) -> Outcome<Vec<Value>> {
    let has = |kind| all.iter().any(|sequence| sequence.kind == kind);
    let rows = all.iter().map(|sequence| sequence.items.clone()).collect();
    let is_like_first = |sequence: &&Sequence| {
        sequence.kind == SequenceKind::Tuple && sequence.items.len() == all[0].items.len()
    };
    if all.iter().all(is_like_first) {
        return unify_columns(rows)?.into_iter().map(Value::tuple).collect();
    }
    let mut declared = Declared::Other;
    let mut kind = SequenceKind::List(declared);
    if has(SequenceKind::List(Declared::Text)) {
        declared = Declared::Text;
        kind = SequenceKind::List(declared);
    } else if has(SequenceKind::Set) && !has(kind) {
        kind = SequenceKind::Set;
    }
    let rebuilt = |items| match Value::sequence(kind, items) {
        Ok(value) => value,
        Err(stop) => Value::unknown(stop.into_reason()),
    };
    let rows = unify_cells(rows, declared)?;
    Ok(rows.into_iter().map(rebuilt).collect())
}

fn unify_mappings(all: &[&Mapping]) -> Outcome<Vec<Value>> {
    let values_of = |mapping: &&Mapping| mapping.entries.values().cloned().collect();
    let rows = all.iter().map(values_of).collect();
    let is_like_first = |mapping: &&Mapping| {
        mapping.kind == MappingKind::Object && mapping.entries.keys().eq(all[0].entries.keys())
    };
    let is_of_text = |mapping: &&Mapping| mapping.kind == MappingKind::Map(Declared::Text);
    let kind = if all.iter().all(is_like_first) {
        MappingKind::Object
    } else if all.iter().any(is_of_text) {
        MappingKind::Map(Declared::Text)
    } else {
        MappingKind::Map(Declared::Other)
    };
    let rows = match kind {
        MappingKind::Object => unify_columns(rows)?,
        MappingKind::Map(declared) => unify_cells(rows, declared)?,
    };
    let rebuilt = all.iter().zip(rows).map(|(mapping, values)| {
        Value::mapping(kind, mapping.entries.keys().cloned().zip(values).collect())
    });
    rebuilt.collect()
}

/// Unifies the first values of all rows, then the second, and so on. The rows have one length.
fn unify_columns(mut rows: Vec<Vec<Value>>) -> Outcome<Vec<Vec<Value>>> {
    for column in 0..rows.first().map_or(0, Vec::len) {
        let unified = unify(rows.iter().map(|row| row[column].clone()).collect())?;
        for (row, value) in rows.iter_mut().zip(unified) {
            row[column] = value;
        }
    }
    Ok(rows)
}

/// Unifies every value with every other, and with the type that is `declared` for them.
fn unify_cells(mut rows: Vec<Vec<Value>>, declared: Declared) -> Outcome<Vec<Vec<Value>>> {
    let mut cells = rows.concat();
    cells.push(Value::Null(declared));
    for (slot, value) in rows.iter_mut().flatten().zip(unify(cells)?) {
        *slot = value;
    }
    Ok(rows)
}
