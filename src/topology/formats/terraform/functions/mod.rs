//! Terraform's functions that need nothing but their arguments.

mod collections;
mod conversions;
mod encoding;
mod format;
mod numbers;
mod patterns;
mod sets;
mod strings;
mod yaml;

use super::{
    limits::{Limit, MAX_TEXT_BYTES},
    value::{Mistake, Outcome, Stop, Unknown, Value},
};
use std::{collections::HashMap, ops::RangeInclusive, sync::LazyLock};

/// The most arguments of a function that takes any number.
const MANY: usize = usize::MAX;

/// A string of this size is found in a list in no time to speak of.
const MAX_SIZE_OF_A_NAME: usize = 16;

pub struct Function {
    name: &'static str,
    /// `run` may index its arguments within this.
    arguments: RangeInclusive<usize>,
    reads: Reads,
    run: fn(&[Value]) -> Outcome,
}

/// How much of its arguments a function looks at.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reads {
    /// All of them, so one unknown part makes the result unknown.
    Everything,
    /// All of them, to put them side by side in a string. The known parts give an outline.
    Pieces,
    /// It rearranges elements, which may be unknown.
    Shape,
    /// It finds one element, in a time that does not grow with the collection.
    OneElement,
}

const fn function(
    name: &'static str,
    arguments: RangeInclusive<usize>,
    reads: Reads,
    run: fn(&[Value]) -> Outcome,
) -> Function {
    Function {
        name,
        arguments,
        reads,
        run,
    }
}

pub fn named(name: &str) -> Option<&'static Function> {
    static BY_NAME: LazyLock<HashMap<&str, &Function>> = LazyLock::new(|| {
        let families = [
            collections::FUNCTIONS,
            conversions::FUNCTIONS,
            encoding::FUNCTIONS,
            format::FUNCTIONS,
            numbers::FUNCTIONS,
            patterns::FUNCTIONS,
            sets::FUNCTIONS,
            strings::FUNCTIONS,
        ];
        let all = families.into_iter().flatten();
        all.map(|function| (function.name, function)).collect()
    });
    BY_NAME.get(name).copied()
}

impl Function {
    pub fn call(&self, arguments: &[Value]) -> Outcome {
        if !self.arguments.contains(&arguments.len()) {
            return Err(Mistake::ArgumentCount(self.name).into());
        }
        let result = match self.reads {
            _ if arguments.iter().all(Value::is_wholly_known) => (self.run)(arguments)?,
            Reads::Everything => self.call_with_secrets(arguments)?,
            Reads::Pieces => self.call_for_outline(arguments)?,
            Reads::Shape | Reads::OneElement => {
                let unmarked = arguments.iter().map(|argument| argument.unmarked().clone());
                (self.run)(&Vec::from_iter(unmarked))?.marked_like(arguments)
            }
        };
        match &result {
            Value::Text(text) if text.len() > MAX_TEXT_BYTES => Err(Limit::TextBytes.into()),
            _ => Ok(result),
        }
    }

    /// The number of values that a call with these arguments has to look at.
    pub fn effort(&self, arguments: &[Value]) -> usize {
        let is_quick = match (self.name, arguments) {
            ("contains" | "index", [list, wanted @ Value::Text(_)]) => {
                list.is_wholly_known() && wanted.size() <= MAX_SIZE_OF_A_NAME
            }
            ("length", [Value::Text(_)]) => false,
            _ => self.reads == Reads::OneElement,
        };
        if is_quick {
            0
        } else {
            arguments.iter().map(Value::size).sum()
        }
    }

    fn call_with_secrets(&self, arguments: &[Value]) -> Outcome {
        let revealed = arguments.iter().map(Value::revealed);
        Ok((self.run)(&revealed.collect::<Outcome<Vec<_>>>()?)?.into_secret())
    }

    fn call_for_outline(&self, arguments: &[Value]) -> Outcome {
        let result = match self.call_with_secrets(arguments) {
            Err(Stop::Unknown(reason)) => Value::unknown(reason),
            other => other?,
        };
        let outlined: Outcome<Vec<_>> = arguments.iter().map(with_placeholders).collect();
        let outline = outlined.and_then(|outlined| (self.run)(&outlined)?.to_text());
        Ok(match &result {
            Value::Unknown(unknown) => Value::from(Unknown {
                secret: unknown.secret.clone(),
                outline: outline.ok(),
                ..Unknown::because(unknown.reason.clone())
            }),
            _ => result,
        })
    }
}

fn with_placeholders(value: &Value) -> Outcome {
    match value {
        Value::Unknown(unknown) => Ok(Value::text(unknown.outline_or_placeholder())),
        Value::Sequence(sequence) => {
            let items = sequence.items.iter().map(with_placeholders);
            Value::tuple(items.collect::<Outcome<_>>()?)
        }
        _ => Ok(value.clone()),
    }
}
