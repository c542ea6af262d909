//! Functions of numbers.

use super::{Function, MANY, Reads::Everything, function};
use crate::topology::formats::terraform::value::{Cause, Number, Outcome, Stop, Value};
use std::num::IntErrorKind;

/// Terraform's own limit.
const MAX_RANGE: usize = 1024;

pub const FUNCTIONS: &[Function] = &[
    function("abs", 1..=1, Everything, |a| {
        let number = a[0].to_number()?;
        Ok(Value::Number(number.max(number.negated()?)))
    }),
    function("ceil", 1..=1, Everything, |a| {
        Ok(Value::Number(a[0].to_number()?.ceiling()))
    }),
    function("floor", 1..=1, Everything, |a| {
        Ok(Value::Number(a[0].to_number()?.floor()))
    }),
    function("max", 1..=MANY, Everything, |a| {
        fold(a, |a, b| Ok(a.max(b)))
    }),
    function("min", 1..=MANY, Everything, |a| {
        fold(a, |a, b| Ok(a.min(b)))
    }),
    function("parseint", 2..=2, Everything, parse_whole),
    function("pow", 2..=2, Everything, |a| {
        let power = a[0].to_number()?.as_f64().powf(a[1].to_number()?.as_f64());
        Ok(Value::Number(Number::from_f64(power)?))
    }),
    function("range", 1..=3, Everything, range),
    function("signum", 1..=1, Everything, |a| {
        Ok(Value::Number(Number::whole(a[0].to_whole()?.signum())))
    }),
    function("sum", 1..=1, Everything, |a| {
        fold(a[0].items()?, Number::plus)
    }),
];

fn fold(values: &[Value], combine: fn(Number, Number) -> Outcome<Number>) -> Outcome {
    let [first, rest @ ..] = values else {
        return Err(Stop::invalid("the list is empty"));
    };
    let mut result = first.to_number()?;
    for value in rest {
        result = combine(result, value.to_number()?)?;
    }
    Ok(Value::Number(result))
}

fn parse_whole(arguments: &[Value]) -> Outcome {
    let Value::Text(digits) = &arguments[0] else {
        return Err(arguments[0].is_not("a string"));
    };
    let base = match arguments[1].to_whole()? {
        base @ 2..=36 => base as u32,
        _ => return Err(Cause::Unsupported("`parseint` with a base outside 2 to 36").into()),
    };
    match i64::from_str_radix(digits, base) {
        Ok(whole) => Ok(Value::Number(Number::whole(whole))),
        Err(error) => Err(match error.kind() {
            IntErrorKind::PosOverflow | IntErrorKind::NegOverflow => {
                Cause::Unsupported("numbers that need more than 64 bits").into()
            }
            _ => Stop::invalid("the string is no whole number in that base"),
        }),
    }
}

fn range(arguments: &[Value]) -> Outcome {
    let mut next = Number::whole(0);
    let mut end = arguments[0].to_number()?;
    if let Some(second) = arguments.get(1) {
        next = end;
        end = second.to_number()?;
    }
    let step = match arguments.get(2) {
        Some(step) => step.to_number()?,
        None => Number::whole(if end < next { -1 } else { 1 }),
    };
    if step.sign() == 0 || end.minus(next)?.sign() == -step.sign() {
        return Err(Stop::invalid("the step of `range` never reaches its end"));
    }
    let mut numbers = Vec::new();
    while end.minus(next)?.sign() == step.sign() {
        if numbers.len() == MAX_RANGE {
            return Err(Stop::invalid("`range` gives at most 1024 numbers"));
        }
        numbers.push(Value::Number(next));
        next = next.plus(step)?;
    }
    Value::list(numbers)
}
