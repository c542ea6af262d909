//! Functions that take a regular expression.

use super::{Function, Reads::Everything, function};
use crate::topology::formats::terraform::{
    limits::{Limit, MAX_PATTERNS, MAX_TEXT_BYTES, MAX_VALUE_SIZE},
    value::{Cause, Entries, Outcome, Stop, Value, append},
};
use regex::{Captures, Match, Regex, RegexBuilder};
use std::{cell::RefCell, collections::HashMap, rc::Rc};

const MAX_COMPILED_BYTES: usize = 256 << 10;

pub const FUNCTIONS: &[Function] = &[
    function("regex", 2..=2, Everything, first_match),
    function("regexall", 2..=2, Everything, all_matches),
    function("replace", 3..=3, Everything, replace),
];

thread_local! {
    /// A pattern in a `for_each` is used thousands of times.
    static COMPILED: RefCell<HashMap<String, Rc<Regex>>> = RefCell::default();
}

fn compile(pattern: &str) -> Outcome<Rc<Regex>> {
    COMPILED.with_borrow_mut(|compiled| {
        if let Some(regex) = compiled.get(pattern) {
            return Ok(regex.clone());
        }
        if compiled.len() == MAX_PATTERNS {
            return Err(Limit::Patterns.into());
        }
        // Go takes some patterns that this library does not, so a failure is no mistake.
        let regex = RegexBuilder::new(&from_go_syntax(pattern))
            .size_limit(MAX_COMPILED_BYTES)
            .build()
            .map_err(|_| Cause::Unsupported("this regular expression"))?;
        let regex = Rc::new(regex);
        compiled.insert(pattern.to_owned(), regex.clone());
        Ok(regex)
    })
}

/// In Go the short classes are ASCII, and `\<` and `\>` are the signs themselves.
fn from_go_syntax(pattern: &str) -> String {
    let mut translated = String::new();
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        if character != '\\' {
            translated.push(character);
            continue;
        }
        match characters.next() {
            Some('d') => translated += "[0-9]",
            Some('D') => translated += "[^0-9]",
            Some('w') => translated += "[0-9A-Za-z_]",
            Some('W') => translated += "[^0-9A-Za-z_]",
            Some('s') => translated += r"[\t\n\f\r ]",
            Some('S') => translated += r"[^\t\n\f\r ]",
            Some('b') => translated += r"(?-u:\b)",
            Some(sign @ ('<' | '>')) => translated.push(sign),
            other => {
                translated.push('\\');
                translated.extend(other);
            }
        }
    }
    translated
}

fn first_match(arguments: &[Value]) -> Outcome {
    let regex = compile(&arguments[0].to_text()?)?;
    let text = arguments[1].to_text()?;
    match regex.captures(&text) {
        Some(captures) => captured(&regex, &captures),
        None => Err(Stop::invalid("the pattern does not match")),
    }
}

fn all_matches(arguments: &[Value]) -> Outcome {
    let regex = compile(&arguments[0].to_text()?)?;
    let text = arguments[1].to_text()?;
    let mut matches = Vec::new();
    let mut size = 0;
    for captures in regex.captures_iter(&text) {
        let found = captured(&regex, &captures)?;
        size += found.size();
        if size > MAX_VALUE_SIZE {
            return Err(Limit::ValueSize.into());
        }
        matches.push(found);
    }
    Value::list(matches)
}

/// The match itself, a tuple of its groups, or an object of them if they have names.
fn captured(regex: &Regex, captures: &Captures) -> Outcome {
    let value = |group: Option<Match>| group.map_or(Value::NULL, |text| Value::text(text.as_str()));
    let groups = captures.len() - 1;
    let names: Vec<&str> = regex.capture_names().flatten().collect();
    if groups == 0 {
        Ok(value(captures.get(0)))
    } else if names.is_empty() {
        Value::tuple(captures.iter().skip(1).map(value).collect())
    } else if names.len() == groups {
        let mut entries = Entries::new();
        for name in names {
            entries.insert(name.into(), value(captures.name(name)));
        }
        Value::object(entries)
    } else {
        Err(Stop::invalid("the pattern mixes named and unnamed groups"))
    }
}

/// What is sought is a pattern if it stands between slashes.
fn replace(arguments: &[Value]) -> Outcome {
    let text = arguments[0].to_text()?;
    let sought = arguments[1].to_text()?;
    let replacement = arguments[2].to_text()?;
    let mut replaced = String::new();
    let mut copied = 0;
    if let Some(pattern) = sought
        .strip_prefix('/')
        .and_then(|rest| rest.strip_suffix('/'))
    {
        let references = replacement.matches('$').count();
        for captures in compile(pattern)?.captures_iter(&text) {
            let whole = captures.get(0).map_or(0..0, |whole| whole.range());
            if references * whole.len() > MAX_TEXT_BYTES {
                return Err(Limit::TextBytes.into());
            }
            append(&mut replaced, &text[copied..whole.start])?;
            captures.expand(&replacement, &mut replaced);
            copied = whole.end;
        }
    } else {
        for (offset, found) in text.match_indices(&*sought) {
            append(&mut replaced, &text[copied..offset])?;
            append(&mut replaced, &replacement)?;
            copied = offset + found.len();
        }
    }
    append(&mut replaced, &text[copied..])?;
    Ok(Value::text(&replaced))
}
