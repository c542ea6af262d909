//! Whether a topic permission, which is a regular expression, can allow a key that a binding takes.
//!
//! Only the start of an anchored expression is read: plain text, `.` and one group of alternatives.
//! Whatever follows is taken to allow anything, so the answer "no" is certain.

use crate::model::pattern::{self, Word};
use std::collections::BTreeSet;

pub enum AllowedKeys {
    Unknown,
    OnlyEmpty,
    /// Each allowed key starts with one of these.
    StartingWith(Vec<Vec<Sign>>),
}

/// One byte of an expression.
#[derive(Clone, Copy)]
pub enum Sign {
    Byte(u8),
    Any,
}

/// One part of a binding key.
#[derive(Clone, Copy)]
enum Token {
    Byte(u8),
    /// `*`, which takes any bytes but a dot.
    Word,
    /// From the first `#` on, which takes anything.
    Rest,
}

impl AllowedKeys {
    pub fn of(expression: &str) -> AllowedKeys {
        if matches!(expression, "" | "^$") {
            return AllowedKeys::OnlyEmpty;
        }
        starts(expression).map_or(AllowedKeys::Unknown, AllowedKeys::StartingWith)
    }

    pub fn may_match(&self, binding: &[Word]) -> bool {
        match self {
            AllowedKeys::Unknown => true,
            AllowedKeys::OnlyEmpty => pattern::covers(binding, &[]),
            AllowedKeys::StartingWith(starts) => {
                let tokens = tokens(binding);
                starts.iter().any(|start| can_start_with(&tokens, start))
            }
        }
    }
}

/// `None` if a match may start anywhere, or the syntax is beyond this reader.
fn starts(expression: &str) -> Option<Vec<Vec<Sign>>> {
    if !expression.contains('|') {
        return Some(vec![start_of(expression.strip_prefix('^')?)]);
    }
    // An escape or a class can hide a bracket or a bar.
    if ["\\(", "\\)", "\\|", "\\Q", "["]
        .iter()
        .any(|text| expression.contains(text))
    {
        return None;
    }
    if !expression.contains('(') {
        let anchored = expression.split('|').map(|part| part.strip_prefix('^'));
        return anchored.map(|part| part.map(start_of)).collect();
    }
    let (group, rest) = expression.strip_prefix("^(")?.split_once(')')?;
    let group = group.strip_prefix("?:").unwrap_or(group);
    let is_plain = !group.starts_with(['?', '*'])
        && !group.contains('(')
        && !rest.contains('|')
        && !rest.starts_with(['?', '*', '{']);
    is_plain.then(|| group.split('|').map(start_of).collect())
}

/// The signs with which every match of `text` starts. `text` has no alternatives.
fn start_of(text: &str) -> Vec<Sign> {
    let mut signs = Vec::new();
    let mut bytes = text.bytes();
    while let Some(byte) = bytes.next() {
        match byte {
            b'.' => signs.push(Sign::Any),
            b'\\' => match bytes.next() {
                Some(escaped) if escaped.is_ascii_punctuation() => signs.push(Sign::Byte(escaped)),
                _ => return without_last(signs),
            },
            b'$' | b'[' | b'+' => break,
            // What follows may make the last sign optional.
            b'?' | b'*' | b'{' | b'(' | b')' | b'^' => return without_last(signs),
            _ => signs.push(Sign::Byte(byte)),
        }
    }
    signs
}

fn without_last(mut signs: Vec<Sign>) -> Vec<Sign> {
    signs.pop();
    signs
}

fn tokens(binding: &[Word]) -> Vec<Token> {
    let mut tokens = Vec::new();
    for (position, word) in binding.iter().enumerate() {
        if position > 0 {
            tokens.push(Token::Byte(b'.'));
        }
        match word {
            Word::Literal(text) => tokens.extend(text.bytes().map(Token::Byte)),
            Word::One => tokens.push(Token::Word),
            Word::Any => {
                tokens.push(Token::Rest);
                break;
            }
        }
    }
    tokens
}

/// Whether some key that `tokens` take starts with `start`.
fn can_start_with(tokens: &[Token], start: &[Sign]) -> bool {
    // The positions in `tokens` at which a key can be after the signs so far.
    let mut positions = BTreeSet::from([0]);
    for sign in start {
        let can_be = |byte: u8| !matches!(sign, Sign::Byte(own) if *own != byte);
        let mut next = BTreeSet::new();
        for mut position in positions {
            if let Some(Token::Word) = tokens.get(position) {
                if !matches!(sign, Sign::Byte(b'.')) {
                    next.insert(position);
                }
                position += 1;
            }
            match tokens.get(position) {
                Some(Token::Rest) => return true,
                Some(&Token::Byte(byte)) if can_be(byte) => {
                    next.insert(position + 1);
                }
                _ => {}
            }
        }
        positions = next;
    }
    !positions.is_empty()
}
