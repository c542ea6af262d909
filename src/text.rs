//! Text on its way in from files and out to people.

use std::borrow::Cow;

/// Decodes UTF-8 or UTF-16, with or without a byte order mark, and turns every line ending into `\n`.
pub fn decode(bytes: Vec<u8>) -> Result<String, String> {
    let text = match bytes.as_slice() {
        [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..] => return Err("the file is UTF-32; save it as UTF-8".into()),
        [0xFF, 0xFE, ..] | [1..=0x7F, 0, ..] => utf16(&bytes, u16::from_le_bytes)?,
        [0xFE, 0xFF, ..] | [0, 1..=0x7F, ..] => utf16(&bytes, u16::from_be_bytes)?,
        _ => String::from_utf8(bytes).map_err(|error| {
            let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            let line = 1 + valid.iter().filter(|&&byte| byte == b'\n').count();
            format!("line {line} is neither UTF-8 nor UTF-16; save the file as UTF-8")
        })?,
    };
    let mut text = if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text };
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    Ok(text)
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, String> {
    let (pairs, rest) = bytes.as_chunks::<2>();
    let decoded: Result<String, _> = char::decode_utf16(pairs.iter().copied().map(unit)).collect();
    decoded.ok().filter(|_| rest.is_empty()).ok_or_else(|| "the file is damaged UTF-16; save it as UTF-8".into())
}

/// Finds the line of a byte offset.
pub struct Lines(Vec<usize>);

impl Lines {
    pub fn of(text: &str) -> Lines {
        Lines(text.match_indices('\n').map(|(offset, _)| offset).collect())
    }

    /// Counts from 1.
    pub fn at(&self, offset: usize) -> usize {
        1 + self.0.partition_point(|&newline| newline < offset)
    }
}

/// Spells out the characters that a terminal would obey or XML would refuse, line breaks included.
pub fn printable(text: &str) -> Cow<'_, str> {
    let hidden = |c: char| {
        c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
    };
    if !text.contains(hidden) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::new();
    for c in text.chars() {
        if hidden(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    Cow::Owned(shown)
}

/// `text` as inline Markdown that shows exactly that text, in a table cell too, and mentions or links nobody.
pub fn markdown(text: &str) -> String {
    let mut escaped = String::new();
    for c in printable(text).chars() {
        match c {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            // GitHub looks for mentions and references after it has decoded escapes; an empty comment parts them.
            '@' | '#' => escaped.extend(["\\", &c.to_string(), "<!---->"]),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' | '!' | ':' => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped
}

/// A name or key for a sentence, where an empty one would vanish.
pub fn shown(name: &str) -> &str {
    if name.is_empty() { "\"\"" } else { name }
}

/// `a, b`, or `no queue`.
pub fn queue_list(queues: &[impl AsRef<str>]) -> String {
    if queues.is_empty() {
        return "no queue".into();
    }
    queues.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(", ")
}

/// `1 case`, `2 cases`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The candidate that `word` is probably a slip for.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let distances = candidates.into_iter().map(|other| (strsim::osa_distance(word, other), other));
    distances.min().filter(|(distance, _)| *distance <= 2.min(word.len() / 2)).map(|(_, other)| other)
}

/// `address` without the `user:password@` part, whether or not it is a valid URL.
pub fn without_credentials(address: &str) -> String {
    let host_from = address.find("://").map_or(0, |scheme| scheme + 3);
    match address[host_from..].rsplit_once('@') {
        Some((_, host)) => format!("{}{host}", &address[..host_from]),
        None => address.to_owned(),
    }
}

/// `text` with the login taken out of every word that has the form of an address with one.
pub fn without_logins(text: &str) -> String {
    let scrub = |word: &str| match word.split_once('@') {
        Some((before, _)) if before.contains(':') => without_credentials(word),
        _ => word.to_owned(),
    };
    text.split_inclusive(|c: char| c.is_whitespace() || matches!(c, '"' | '\'' | '`')).map(scrub).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_usual_encoding_gives_the_same_text() {
        let saved = "{\r\n\"é日本\"}";
        for text in [saved.to_owned(), format!("\u{feff}{saved}")] {
            let little = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
            let big = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
            for bytes in [little, big, text.into_bytes()] {
                assert_eq!(decode(bytes).unwrap(), "{\n\"é日本\"}");
            }
        }
    }

    #[test]
    fn latin_1_is_refused_with_its_line() {
        assert!(decode(b"a\ncaf\xe9".to_vec()).unwrap_err().starts_with("line 2 "));
    }

    #[test]
    fn control_characters_are_spelled_out() {
        assert_eq!(printable("a\x1b[31m\n日本"), "a\\u{1b}[31m\\n日本");
    }

    #[test]
    fn credentials_go_even_from_a_malformed_address() {
        assert_eq!(without_credentials("amqp://me:p@ss/w#rd@host:1/v"), "amqp://host:1/v");
        assert_eq!(without_credentials("me:secret@host"), "host");
        let sentence = "# was 'http://me:pw@old', me:pw@host:1; ask ops@example.com about rabbit@node";
        assert_eq!(without_logins(sentence), "# was 'http://old', host:1; ask ops@example.com about rabbit@node");
    }
}
