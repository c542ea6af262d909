//! Users' text on its way out to people: escaping, lists, and the removal of passwords.

use std::{borrow::Cow, fmt::Display};

/// How many names [`some_of`] spells out.
const MAX_NAMES_SHOWN: usize = 8;

const MAX_COMPARED_BYTES: usize = 255;

/// Spells out the characters that a terminal would obey or XML would refuse, line breaks included.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::new();
    for character in text.chars() {
        if is_unprintable(character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    Cow::Owned(shown)
}

/// Control characters, line separators, those that turn the direction of text, and the two that
/// XML forbids.
pub fn is_unprintable(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// Keeps a CI runner from obeying users' text. GitHub takes a line that starts with `::` for a command,
/// and `##[` anywhere. One character of each is spelled as an escape, which JSON and TOML read back.
pub fn without_workflow_commands(text: &str) -> Cow<'_, str> {
    if !text.contains("::") && !text.contains("##[") {
        return Cow::Borrowed(text);
    }
    let mut safe = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        // Colour is stripped on the way to a log.
        let uncoloured = anstream::adapter::strip_str(line).to_string();
        if uncoloured.trim_start().starts_with("::") {
            safe.push_str(&line.replacen(':', "\\u003a", 1));
        } else {
            safe.push_str(line);
        }
    }
    Cow::Owned(safe.replace("##[", "#\\u0023["))
}

/// `text` as inline Markdown that shows exactly that text, in a table cell too, and mentions or
/// links nobody.
pub fn markdown(text: &str) -> String {
    let mut escaped = String::new();
    for character in printable(text).chars() {
        match character {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            // GitHub looks for `@name` and `#123` after it has decoded escapes, so an empty comment
            // has to stand between the sign and what follows.
            '@' | '#' => escaped.push_str(&format!("\\{character}<!---->")),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' | '!' | ':' => {
                escaped.extend(['\\', character])
            }
            _ => escaped.push(character),
        }
    }
    escaped
}

/// A name or key for a sentence, where an empty one would vanish.
pub fn shown(name: &str) -> &str {
    if name.is_empty() { "\"\"" } else { name }
}

/// `a, b`, or `no queue`.
pub fn queue_list(queues: &[impl Display]) -> String {
    if queues.is_empty() {
        return "no queue".into();
    }
    queues
        .iter()
        .map(ToString::to_string)
        .collect::<Vec<_>>()
        .join(", ")
}

/// Like [`queue_list`], but a long list ends in `and 7 more`.
pub fn some_of(names: &[impl Display]) -> String {
    if names.len() <= MAX_NAMES_SHOWN {
        return queue_list(names);
    }
    let (listed, rest) = names.split_at(MAX_NAMES_SHOWN);
    format!("{} and {} more", queue_list(listed), rest.len())
}

/// `1 case`, `2 cases`.
pub fn count(number: usize, noun: &str) -> String {
    let plural = if number == 1 { "" } else { "s" };
    format!("{number} {noun}{plural}")
}

/// The candidate of which `word` is probably a misspelling.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // Comparing costs the product of the lengths, and no name that AMQP can carry is longer.
    if word.len() > MAX_COMPARED_BYTES {
        return None;
    }
    let most_edits = 2.min(word.len() / 2);
    let (edits, candidate) = candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(word.len()) <= 4 * most_edits)
        .map(|candidate| (strsim::osa_distance(word, candidate), candidate))
        .min()?;
    (edits <= most_edits).then_some(candidate)
}

/// `address` without the `user:password@` part, whether or not it is a valid URL.
pub fn without_credentials(address: &str) -> String {
    let after_scheme = address
        .find("://")
        .map_or(0, |position| position + "://".len());
    let (scheme, rest) = address.split_at(after_scheme);
    match rest.rsplit_once('@') {
        Some((_, host)) => format!("{scheme}{host}"),
        None => address.to_owned(),
    }
}

/// `text` with the login taken out of every word that has the form of an address with one.
pub fn without_logins(text: &str) -> String {
    let ends_a_word = |c: char| c.is_whitespace() || matches!(c, '"' | '\'' | '`');
    text.split_inclusive(ends_a_word)
        .map(|word| match word.split_once('@') {
            Some((login, _)) if login.contains(':') => without_credentials(word),
            _ => word.to_owned(),
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_spelled_out() {
        assert_eq!(printable("a\x1b[31m\n日本"), "a\\u{1b}[31m\\n日本");
    }

    #[test]
    fn credentials_go_even_from_a_malformed_address() {
        assert_eq!(
            without_credentials("amqp://me:p@ss/w#rd@host:1/v"),
            "amqp://host:1/v"
        );
        assert_eq!(without_credentials("me:secret@host"), "host");
        let sentence =
            "# was 'http://me:pw@old', me:pw@host:1; ask ops@example.com about rabbit@node";
        assert_eq!(
            without_logins(sentence),
            "# was 'http://old', host:1; ask ops@example.com about rabbit@node"
        );
    }
}
