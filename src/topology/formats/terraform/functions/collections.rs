//! Functions of lists and maps.

use super::{
    Function, MANY,
    Reads::{Everything, OneElement, Shape},
    function,
};
use crate::topology::formats::terraform::value::{
    Declared, Entries, MappingKind, Mistake, Outcome, SequenceKind, Stop, Text, Type, Value, unify,
};
use std::collections::BTreeMap;

pub const FUNCTIONS: &[Function] = &[
    function("alltrue", 1..=1, Everything, |a| {
        Ok(Value::Bool(!flags(&a[0])?.contains(&false)))
    }),
    function("anytrue", 1..=1, Everything, |a| {
        Ok(Value::Bool(flags(&a[0])?.contains(&true)))
    }),
    function("chunklist", 2..=2, Shape, chunks),
    function("coalesce", 1..=MANY, Shape, coalesce),
    function("coalescelist", 1..=MANY, OneElement, first_with_items),
    function("compact", 1..=1, Everything, compact),
    function("concat", 1..=MANY, Shape, concat),
    function("element", 2..=2, OneElement, element),
    function("flatten", 1..=1, Shape, |a| {
        let mut items = Vec::new();
        flatten(a[0].items()?, &mut items)?;
        Value::tuple(items)
    }),
    function("keys", 1..=1, Shape, |a| {
        let keys = a[0].entries()?.keys().cloned().map(Value::Text);
        like_mapping(&a[0], keys.collect())
    }),
    function("length", 1..=1, OneElement, length),
    function("lookup", 2..=3, OneElement, lookup),
    function("merge", 0..=MANY, Shape, merge),
    function("one", 1..=1, OneElement, |a| match a[0].items()? {
        [] => Ok(Value::NULL),
        [only] => Ok(only.clone()),
        _ => Err(Stop::invalid("`one` is given several elements")),
    }),
    function("reverse", 1..=1, Shape, |a| {
        like_sequence(&a[0], a[0].items()?.iter().rev().cloned().collect())
    }),
    function("slice", 3..=3, Shape, slice),
    function("transpose", 1..=1, Everything, transpose),
    function("values", 1..=1, Shape, |a| {
        like_mapping(&a[0], a[0].entries()?.values().cloned().collect())
    }),
    function("zipmap", 2..=2, Shape, zip),
];

/// A tuple if `model` is one, and else a list.
fn like_sequence(model: &Value, items: Vec<Value>) -> Outcome {
    match model.as_sequence()?.kind {
        SequenceKind::Set => Value::list(items),
        kind => Value::sequence(kind, items),
    }
}

/// A tuple if `model` is an object, and else a list.
fn like_mapping(model: &Value, items: Vec<Value>) -> Outcome {
    match model.as_mapping()?.kind {
        MappingKind::Object => Value::tuple(items),
        MappingKind::Map(declared) => Value::sequence(SequenceKind::List(declared), items),
    }
}

/// Null counts as false.
fn flags(list: &Value) -> Outcome<Vec<bool>> {
    let flag = |item: &Value| Ok(!item.is_null() && item.to_bool()?);
    list.items()?.iter().map(flag).collect()
}

fn chunks(arguments: &[Value]) -> Outcome {
    let items = unify(arguments[0].items()?.to_vec())?;
    let size = match arguments[1].to_count()? {
        0 => usize::MAX,
        size => size,
    };
    let chunks = items.chunks(size).map(|chunk| Value::list(chunk.to_vec()));
    Value::list(chunks.collect::<Outcome<_>>()?)
}

fn coalesce(arguments: &[Value]) -> Outcome {
    for value in unify(arguments.to_vec())? {
        match value.known()? {
            Value::Null(_) => {}
            Value::Text(text) if text.is_empty() => {}
            _ => return Ok(value),
        }
    }
    Err(Stop::invalid("every argument is null or empty"))
}

fn first_with_items(arguments: &[Value]) -> Outcome {
    for list in arguments {
        if !list.is_null() && !list.ordered_items()?.is_empty() {
            return Ok(list.clone());
        }
    }
    Err(Stop::invalid("every argument is null or empty"))
}

fn compact(arguments: &[Value]) -> Outcome {
    let present = arguments[0].items()?.iter().filter(|item| !item.is_null());
    let mut texts: Vec<Text> = present.map(Value::to_text).collect::<Outcome<_>>()?;
    texts.retain(|text| !text.is_empty());
    Value::list_of_texts(texts)
}

/// Lists alone give a list, of one type. With a tuple among them each item keeps its own.
fn concat(arguments: &[Value]) -> Outcome {
    let mut has_tuple = false;
    for argument in arguments {
        argument.ordered_items()?;
        has_tuple |= argument.as_sequence()?.kind == SequenceKind::Tuple;
    }
    let mut lists = arguments.to_vec();
    if !has_tuple {
        lists = unify(lists)?;
    }
    let mut items = Vec::new();
    for list in &lists {
        items.extend_from_slice(list.items()?);
    }
    if has_tuple {
        Value::tuple(items)
    } else {
        like_sequence(&lists[0], items)
    }
}

/// The index wraps around.
fn element(arguments: &[Value]) -> Outcome {
    let items = arguments[0].ordered_items()?;
    let index = arguments[1].to_whole()?;
    match index.checked_rem_euclid(items.len() as i64) {
        Some(position) => Ok(items[position as usize].clone()),
        None => Err(Stop::invalid("the list is empty")),
    }
}

fn flatten(items: &[Value], flat: &mut Vec<Value>) -> Outcome<()> {
    for item in items {
        match item {
            Value::Sequence(inner) => flatten(&inner.items, flat)?,
            Value::Unknown(unknown) => {
                // What is not known may be a list, of any length.
                let is_no_list = unknown.outline.is_some()
                    || unknown.attributes.is_some()
                    || matches!(&unknown.secret, Some(secret) if secret.items().is_err());
                if !is_no_list {
                    item.known()?;
                }
                flat.push(item.clone());
            }
            _ => flat.push(item.clone()),
        }
    }
    Ok(())
}

fn length(arguments: &[Value]) -> Outcome {
    Ok(Value::count(match &arguments[0] {
        Value::Text(text) => text.chars().count(),
        Value::Sequence(sequence) => sequence.items.len(),
        Value::Mapping(mapping) => mapping.entries.len(),
        other => return Err(other.is_not("a string or a collection")),
    }))
}

/// The default takes the type of the map's elements.
fn lookup(arguments: &[Value]) -> Outcome {
    if let Some(found) = arguments[0].entry(&arguments[1].to_text()?)? {
        return Ok(found);
    }
    let default = arguments.get(2).ok_or(Mistake::NoElement)?;
    let mapping = arguments[0].as_mapping()?;
    let element = match (mapping.kind, mapping.entries.values().next()) {
        (MappingKind::Object, _) => Type::Any,
        (MappingKind::Map(Declared::Text), _) | (_, Some(Value::Text(_))) => Type::Text,
        (_, Some(Value::Number(_))) => Type::Number,
        (_, Some(Value::Bool(_))) => Type::Bool,
        _ => Type::Any,
    };
    element.convert(default)
}

/// Each value keeps its type. The result is a map only if all the arguments are maps of one kind.
fn merge(arguments: &[Value]) -> Outcome {
    let mut entries = Entries::new();
    let mut common_kind = None;
    for argument in arguments.iter().filter(|argument| !argument.is_null()) {
        let mapping = argument.as_mapping()?;
        if *common_kind.get_or_insert(mapping.kind) != mapping.kind {
            common_kind = Some(MappingKind::Object);
        }
        for (key, value) in &mapping.entries {
            entries.insert(key.clone(), value.clone());
        }
    }
    Value::mapping(common_kind.unwrap_or(MappingKind::Object), entries)
}

fn slice(arguments: &[Value]) -> Outcome {
    let range = arguments[1].to_count()?..arguments[2].to_count()?;
    let items = arguments[0].ordered_items()?.get(range);
    like_sequence(&arguments[0], items.ok_or(Mistake::NoElement)?.to_vec())
}

fn transpose(arguments: &[Value]) -> Outcome {
    let mut keys_of: BTreeMap<Text, Vec<Text>> = BTreeMap::new();
    for (key, list) in arguments[0].entries()? {
        for text in list.texts()? {
            keys_of.entry(text).or_default().push(key.clone());
        }
    }
    let mut entries = Entries::new();
    for (text, keys) in keys_of {
        entries.insert(text, Value::list_of_texts(keys)?);
    }
    Value::map(entries)
}

fn zip(arguments: &[Value]) -> Outcome {
    let keys = arguments[0].texts()?;
    let values = arguments[1].ordered_items()?;
    if keys.len() != values.len() {
        return Err(Stop::invalid("the lists have different lengths"));
    }
    let kind = match arguments[1].as_sequence()?.kind {
        SequenceKind::List(declared) => MappingKind::Map(declared),
        _ => MappingKind::Object,
    };
    Value::mapping(kind, keys.into_iter().zip(values.iter().cloned()).collect())
}
