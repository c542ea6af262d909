//! Functions of sets, and those that compare the items of lists.

use super::{
    Function, MANY,
    Reads::{Everything, Shape},
    function,
};
use crate::topology::formats::terraform::{
    limits::{Limit, MAX_VALUE_SIZE},
    value::{Mistake, Outcome, SequenceKind, Stop, Value, unify},
};
use std::collections::BTreeSet;

pub const FUNCTIONS: &[Function] = &[
    function("contains", 2..=2, Everything, |a| {
        Ok(Value::Bool(a[0].as_sequence()?.position(&a[1]).is_some()))
    }),
    function("distinct", 1..=1, Everything, distinct),
    function("index", 2..=2, Everything, |a| {
        a[0].ordered_items()?;
        let position = a[0].as_sequence()?.position(&a[1]);
        Ok(Value::count(position.ok_or(Mistake::NoElement)?))
    }),
    function("matchkeys", 3..=3, Everything, match_keys),
    function("setintersection", 1..=MANY, Everything, |a| {
        combine(a, |is_in_other| is_in_other)
    }),
    function("setproduct", 2..=MANY, Shape, product),
    function("setsubtract", 2..=2, Everything, |a| {
        combine(a, |is_in_other| !is_in_other)
    }),
    function("setunion", 1..=MANY, Everything, |a| {
        Value::set(unified_items(a)?.concat())
    }),
    function("sort", 1..=1, Everything, |a| {
        let mut texts = a[0].texts()?;
        texts.sort();
        Value::list_of_texts(texts)
    }),
];

/// The items of each list, all brought to one type.
fn unified_items(lists: &[Value]) -> Outcome<Vec<Vec<Value>>> {
    let lists: Vec<&[Value]> = lists.iter().map(Value::items).collect::<Outcome<_>>()?;
    let mut unified = unify(lists.concat())?.into_iter();
    let refill = |list: &&[Value]| unified.by_ref().take(list.len()).collect();
    Ok(lists.iter().map(refill).collect())
}

fn distinct(arguments: &[Value]) -> Outcome {
    let mut items = unify(arguments[0].items()?.to_vec())?;
    let mut seen = BTreeSet::new();
    items.retain(|item| seen.insert(item.sort_key()));
    Value::list(items)
}

/// The items of the first set that `keeps` passes for each of the others.
fn combine(sets: &[Value], keeps: fn(bool) -> bool) -> Outcome {
    let mut sets = unified_items(sets)?.into_iter();
    let mut kept = sets.next().unwrap_or_default();
    for other in sets {
        let other: BTreeSet<_> = other.iter().map(Value::sort_key).collect();
        kept.retain(|item| keeps(other.contains(&item.sort_key())));
    }
    Value::set(kept)
}

fn match_keys(arguments: &[Value]) -> Outcome {
    let values = unify(arguments[0].items()?.to_vec())?;
    let lists = unified_items(&arguments[1..])?;
    let keys = &lists[0];
    let wanted: BTreeSet<_> = lists[1].iter().map(Value::sort_key).collect();
    if values.len() != keys.len() {
        return Err(Stop::invalid("the lists have different lengths"));
    }
    let mut matching = Vec::new();
    for (value, key) in values.into_iter().zip(keys) {
        if wanted.contains(&key.sort_key()) {
            matching.push(value);
        }
    }
    Value::list(matching)
}

/// A list if every argument has an order, and else a set.
fn product(arguments: &[Value]) -> Outcome {
    let mut factors = Vec::new();
    let mut count = 1_usize;
    let mut is_set = false;
    for argument in arguments {
        let sequence = argument.as_sequence()?;
        is_set |= sequence.kind == SequenceKind::Set;
        count = count.saturating_mul(sequence.items.len());
        factors.push(unify(sequence.items.clone())?);
    }
    if count.saturating_mul(factors.len() + 1) > MAX_VALUE_SIZE {
        return Err(Limit::ValueSize.into());
    }
    let mut combinations = Vec::with_capacity(count);
    for mut number in 0..count {
        let mut combination = Vec::with_capacity(factors.len());
        for factor in factors.iter().rev() {
            combination.push(factor[number % factor.len()].clone());
            number /= factor.len();
        }
        combination.reverse();
        combinations.push(Value::tuple(combination)?);
    }
    if is_set {
        Value::set(combinations)
    } else {
        Value::list(combinations)
    }
}
