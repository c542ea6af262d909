//! The one matcher for policy patterns.
//!
//! RabbitMQ matches a pattern with Erlang's PCRE, unanchored and over the bytes of a name. The
//! pattern is translated for the regex engine that is used here. Where the two may differ, the
//! answer is that it is not known.

use super::MAX_NAME;
use fancy_regex::{BytesMode, Error, ParseError, Regex, RegexBuilder};
use std::sync::{
    OnceLock,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

const BACKTRACK_LIMIT: usize = 100_000;

/// A pattern that has hit the backtracking limit on this many names is not tried on more.
const MAX_BACKTRACK_FAILURES: usize = 20;

/// Syntax that PCRE and this regex engine both accept, and read differently.
const READ_DIFFERENTLY: [&str; 9] = [
    "\\h", "\\H", "\\v", "\\u", "\\U", "\\p", "\\P", "{,", "\\b{",
];

/// Syntax of which PCRE has forms that this regex engine lacks.
const RICHER_IN_PCRE: [&str; 4] = ["(?", "(*", "{", "\\c"];

/// A policy's pattern. It is compiled when it is first used.
pub struct PolicyPattern<'t> {
    text: &'t str,
    regex: OnceLock<Result<Regex, Error>>,
    backtrack_failures: AtomicUsize,
}

impl<'t> PolicyPattern<'t> {
    pub fn new(text: &'t str) -> PolicyPattern<'t> {
        PolicyPattern {
            text,
            regex: OnceLock::new(),
            backtrack_failures: AtomicUsize::new(0),
        }
    }

    /// Whether the broker finds the pattern in `name`. `None` if that is not known.
    pub fn matches(&self, name: &str) -> Option<bool> {
        let regex = self.regex().as_ref().ok()?;
        let has_failed_too_often = self.backtrack_failures.load(Relaxed) >= MAX_BACKTRACK_FAILURES;
        if has_failed_too_often || self.contains_any(&READ_DIFFERENTLY) {
            return None;
        }
        let matched = regex.is_match(name.as_bytes()).ok();
        if matched.is_none() {
            self.backtrack_failures.fetch_add(1, Relaxed);
        }
        matched
    }

    /// Whether the broker surely refuses the pattern. Not every pattern that fails to compile here
    /// does so in PCRE.
    pub fn is_malformed(&self) -> bool {
        if self.contains_any(&RICHER_IN_PCRE) {
            return false;
        }
        let Err(Error::ParseError(_, error)) = self.regex() else {
            return false;
        };
        matches!(
            error,
            ParseError::GeneralParseError(_)
                | ParseError::InvalidClass
                | ParseError::TargetNotRepeatable
                | ParseError::TrailingBackslash
                | ParseError::UnclosedOpenParen
        )
    }

    /// Text that every matching name starts with. It may be empty.
    pub fn literal_prefix(&self) -> String {
        let mut prefix = String::new();
        let Some(anchored) = self.text.strip_prefix('^') else {
            return prefix;
        };
        if anchored.contains('|') {
            return prefix;
        }
        let mut characters = anchored.chars().peekable();
        while prefix.len() < MAX_NAME
            && let Some(character) = characters.next()
        {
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

    fn contains_any(&self, syntax: &[&str]) -> bool {
        syntax.iter().any(|piece| self.text.contains(piece))
    }

    fn regex(&self) -> &Result<Regex, Error> {
        self.regex.get_or_init(|| {
            RegexBuilder::new(&translate(self.text))
                .bytes_mode(BytesMode::Ascii)
                .backtrack_limit(BACKTRACK_LIMIT)
                .build()
        })
    }
}

/// Rewrites a PCRE pattern so that this regex engine reads it as PCRE does, byte by byte.
fn translate(pattern: &str) -> String {
    let escaped = |byte: u8| format!("\\x{byte:02x}");
    let mut text = String::new();
    let mut bytes = pattern.bytes().peekable();
    // Between `\Q` and `\E` every byte stands for itself.
    let mut is_quoted = false;
    // Inside a character class, the length that `text` had before the class's first member.
    let mut class_start = None;
    while let Some(byte) = bytes.next() {
        match (byte, bytes.peek().copied()) {
            (b'\\', Some(b'E')) => {
                bytes.next();
                is_quoted = false;
            }
            _ if is_quoted || !byte.is_ascii() => text.push_str(&escaped(byte)),
            (b'\\', Some(b'Q')) => {
                bytes.next();
                is_quoted = true;
            }
            (b'\\', Some(next)) if next.is_ascii_alphanumeric() => text.push('\\'),
            (b'\\', Some(_)) => text.extend(bytes.next().map(escaped)),
            // A POSIX class such as `[:digit:]`.
            (b'[', Some(b':')) if class_start.is_some() => {
                text.push('[');
                text.extend(
                    bytes
                        .by_ref()
                        .take_while(|byte| *byte != b']')
                        .map(char::from),
                );
                text.push(']');
            }
            // Inside a class PCRE has no nesting and no set operations.
            (b'[' | b'&' | b'~', _) | (b'-', Some(b'-')) if class_start.is_some() => {
                text.push_str(&escaped(byte))
            }
            (b'[', _) => {
                text.push('[');
                text.extend(bytes.next_if_eq(&b'^').map(char::from));
                class_start = Some(text.len());
            }
            // As the first member of a class, `]` does not close it.
            (b']', _) if class_start == Some(text.len()) => text.push_str(&escaped(byte)),
            (b']', _) => {
                class_start = None;
                text.push(']');
            }
            _ => text.push(char::from(byte)),
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_are_read_as_pcre_over_bytes() {
        for (pattern, name, expected) in [
            (r"^\Qa.b\E$", "a.b", true),
            (r"^\Qa.b\E$", "a-b", false),
            (r"^[é]$", "é", false),
            (r"^[é]{2}$", "é", true),
            (r"^\w+$", "é", false),
            (r"^[[a]+$", "[a", true),
            (r"^[a&&b]$", "&", true),
            (r"^[]a]$", "]", true),
            (r"^[[:digit:]x]+$", "1x", true),
            (r"^\<a\>$", "<a>", true),
            (r"(?i)^ORDERS\.", "orders.eu", true),
            (r"^a\\d$", r"a\d", true),
        ] {
            assert_eq!(
                PolicyPattern::new(pattern).matches(name),
                Some(expected),
                "{pattern} on {name}"
            );
        }
    }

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
            assert_eq!(
                PolicyPattern::new(pattern).literal_prefix(),
                expected,
                "{pattern}"
            );
        }
    }
}
