//! Functions of strings and paths.

use super::{
    Function, MANY,
    Reads::{Everything, Pieces},
    function,
};
use crate::topology::formats::terraform::{
    limits::{Limit, MAX_TEXT_BYTES},
    paths,
    value::{Outcome, Value, append},
};
use std::collections::HashSet;

pub const FUNCTIONS: &[Function] = &[
    function("basename", 1..=1, Everything, |a| edit(a, paths::basename)),
    function("chomp", 1..=1, Everything, |a| {
        edit(a, |text| text.trim_end_matches(['\n', '\r']).to_owned())
    }),
    function("dirname", 1..=1, Everything, |a| edit(a, paths::dirname)),
    function("endswith", 2..=2, Everything, |a| {
        test(a, |text, end| text.ends_with(end))
    }),
    function("indent", 2..=2, Everything, indent),
    function("join", 2..=MANY, Pieces, join),
    function("lower", 1..=1, Everything, |a| {
        edit(a, |text| text.chars().map(lower).collect())
    }),
    function("split", 2..=2, Everything, split),
    function("startswith", 2..=2, Everything, |a| {
        test(a, |text, start| text.starts_with(start))
    }),
    function("strcontains", 2..=2, Everything, |a| {
        test(a, |text, part| text.contains(part))
    }),
    function("strrev", 1..=1, Everything, |a| {
        edit(a, |text| text.chars().rev().collect())
    }),
    function("substr", 3..=3, Everything, substr),
    function("title", 1..=1, Everything, |a| edit(a, title)),
    function("trim", 2..=2, Everything, |a| {
        cut(a, |text, signs| {
            let signs: HashSet<char> = signs.chars().collect();
            text.trim_matches(|c: char| signs.contains(&c))
        })
    }),
    function("trimprefix", 2..=2, Everything, |a| {
        cut(a, |text, start| text.strip_prefix(start).unwrap_or(text))
    }),
    function("trimspace", 1..=1, Everything, |a| {
        edit(a, |text| text.trim().to_owned())
    }),
    function("trimsuffix", 2..=2, Everything, |a| {
        cut(a, |text, end| text.strip_suffix(end).unwrap_or(text))
    }),
    function("upper", 1..=1, Everything, |a| {
        edit(a, |text| text.chars().map(upper).collect())
    }),
];

fn edit(arguments: &[Value], change: fn(&str) -> String) -> Outcome {
    Ok(Value::text(&change(&arguments[0].to_text()?)))
}

fn test(arguments: &[Value], holds: fn(&str, &str) -> bool) -> Outcome {
    let text = arguments[0].to_text()?;
    Ok(Value::Bool(holds(&text, &arguments[1].to_text()?)))
}

fn cut(arguments: &[Value], kept: for<'t> fn(&'t str, &str) -> &'t str) -> Outcome {
    let text = arguments[0].to_text()?;
    Ok(Value::text(kept(&text, &arguments[1].to_text()?)))
}

/// Go changes the case of one character at a time, so `ß` stays as it is.
fn upper(character: char) -> char {
    let mut upper = character.to_uppercase();
    match (upper.next(), upper.next()) {
        (Some(only), None) => only,
        _ => character,
    }
}

fn lower(character: char) -> char {
    character.to_lowercase().next().unwrap_or(character)
}

fn title(text: &str) -> String {
    let mut titled = String::new();
    let mut starts_word = true;
    for character in text.chars() {
        titled.push(if starts_word {
            upper(character)
        } else {
            character
        });
        starts_word = character.is_whitespace()
            || (character.is_ascii() && !character.is_ascii_alphanumeric() && character != '_');
    }
    titled
}

fn indent(arguments: &[Value]) -> Outcome {
    let width = arguments[0].to_count()?;
    let text = arguments[1].to_text()?;
    if width.saturating_mul(text.matches('\n').count().max(1)) > MAX_TEXT_BYTES {
        return Err(Limit::TextBytes.into());
    }
    let line_break = format!("\n{}", " ".repeat(width));
    Ok(Value::text(&text.replace('\n', &line_break)))
}

fn join(arguments: &[Value]) -> Outcome {
    let separator = arguments[0].to_text()?;
    let mut joined = String::new();
    let mut before = "";
    for list in &arguments[1..] {
        for item in list.items()? {
            append(&mut joined, before)?;
            append(&mut joined, &item.to_text()?)?;
            before = &separator;
        }
    }
    Ok(Value::text(&joined))
}

fn split(arguments: &[Value]) -> Outcome {
    let separator = arguments[0].to_text()?;
    let text = arguments[1].to_text()?;
    if separator.is_empty() {
        Value::list_of_texts(text.split_inclusive(|_: char| true))
    } else {
        Value::list_of_texts(text.split(&*separator))
    }
}

/// A negative offset counts from the end, and a negative length takes the rest.
fn substr(arguments: &[Value]) -> Outcome {
    let text = arguments[0].to_text()?;
    let mut offset = arguments[1].to_whole()?;
    let length = usize::try_from(arguments[2].to_whole()?).unwrap_or(usize::MAX);
    if offset < 0 {
        offset += text.chars().count() as i64;
    }
    let rest = text.chars().skip(usize::try_from(offset).unwrap_or(0));
    Ok(Value::text(&String::from_iter(rest.take(length))))
}
