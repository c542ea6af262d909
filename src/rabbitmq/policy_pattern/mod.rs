//! The one matcher for policy patterns.
//!
//! RabbitMQ matches a pattern with Erlang's `re`, which is PCRE 8 with Latin-1 tables, unanchored
//! and over the bytes of a name. Rust's regex libraries differ from it in what they refuse, in what
//! a letter is, and in when they give up, so the pattern is parsed and run here. For syntax that the
//! parser does not cover, the answer is that it is not known.

mod byte_set;
mod class;
mod difference;
mod index;
mod matcher;
mod parse;
mod program;
mod tree;

pub use difference::{Sought, find_name};
pub use index::PatternIndex;

use parse::Unreadable;
use program::Program;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use tree::RequiredText;

/// A pattern that has run out of steps on this many names is not tried on more.
const MAX_EXHAUSTIONS: usize = 20;

/// A policy's pattern.
pub struct PolicyPattern<'t> {
    text: &'t str,
    program: Result<Program, Unreadable>,
    /// A name that matches meets each of these.
    required: Vec<RequiredText>,
    exhaustions: AtomicUsize,
}

impl<'t> PolicyPattern<'t> {
    pub fn new(text: &'t str) -> PolicyPattern<'t> {
        let tree = parse::parse(text);
        let required = match &tree {
            Ok(tree) => tree.required_texts(),
            Err(_) => RequiredText::of(literal_prefix(text).as_bytes())
                .into_iter()
                .collect(),
        };
        PolicyPattern {
            text,
            program: tree.and_then(|tree| Program::compile(&tree)),
            required,
            exhaustions: AtomicUsize::new(0),
        }
    }

    /// Whether the broker finds the pattern in `name`. `None` if that is not known.
    pub fn matches(&self, name: &str) -> Option<bool> {
        let Ok(program) = &self.program else {
            let may_match = name.starts_with(&literal_prefix(self.text));
            return if may_match { None } else { Some(false) };
        };
        if self.exhaustions.load(Relaxed) >= MAX_EXHAUSTIONS {
            return None;
        }
        let found = matcher::find(program, name.as_bytes()).ok();
        if found.is_none() {
            self.exhaustions.fetch_add(1, Relaxed);
        }
        found
    }

    /// Whether the broker surely refuses the pattern.
    pub fn is_malformed(&self) -> bool {
        matches!(self.program, Err(Unreadable::Refused))
    }
}

/// Text that every matching name starts with, whatever the rest of the pattern means. It keeps a
/// pattern that cannot be read from casting doubt on every name. It may be empty.
fn literal_prefix(pattern: &str) -> String {
    let mut prefix = String::new();
    let Some(anchored) = pattern.strip_prefix('^') else {
        return prefix;
    };
    if anchored.contains('|') {
        return prefix;
    }
    let mut characters = anchored.chars().peekable();
    while let Some(character) = characters.next() {
        match (character, characters.peek()) {
            ('\\', Some('.' | '-')) => prefix.extend(characters.next()),
            ('a'..='z' | 'A'..='Z' | '0'..='9' | '_' | '-' | ':' | '/', _) => {
                prefix.push(character)
            }
            ('$' | '.' | '[', _) => break,
            // Any other syntax, such as `?` or `{0}`, may make the last character optional.
            _ => {
                prefix.pop();
                break;
            }
        }
    }
    prefix
}

#[cfg(test)]
mod tests {
    use super::literal_prefix;

    #[test]
    fn a_prefix_holds_only_what_every_match_starts_with() {
        for (pattern, expected) in [
            (r"^a\.b$", "a.b"),
            ("^ab?", "a"),
            ("^ab{0}", "a"),
            ("^a|b", ""),
            ("ab", ""),
            ("^a.*", "a"),
        ] {
            assert_eq!(literal_prefix(pattern), expected, "{pattern}");
        }
    }
}
