//! Mends what Kubernetes' parser takes and the YAML standard does not, with every line where it was.

/// Mends a tab after a key or on an empty line, a byte order mark that joining files left behind,
/// and the later lines of a quoted text or of `[…]` or `{…}`, which Kubernetes takes at any indent.
pub fn to_strict(text: &str) -> String {
    let mut strict = String::with_capacity(text.len());
    let mut open = Open::default();
    // The indent of the line on which the value or the block started.
    let mut indent = 0;
    let mut is_in_block = false;
    for line in text.lines() {
        let line = line.trim_start_matches('\u{feff}');
        let own_indent = line.len() - line.trim_start_matches(' ').len();
        if line.trim().is_empty() {
            // Nothing is kept of it.
        } else if open.is_open() {
            strict.extend(std::iter::repeat_n(' ', indent.min(MAX_ADDED_INDENT) + 1));
            strict.push_str(line.trim_start());
            open.scan(line);
        } else if is_in_block && own_indent > indent {
            strict.push_str(line);
        } else {
            let line = line.replacen(":\t", ": ", 1);
            indent = line.len() - line.trim_start_matches([' ', '-']).len();
            let value = value_of(&line);
            is_in_block = value.starts_with(['|', '>']);
            if is_in_block && line.trim_start_matches([' ', '-']) == value {
                indent = own_indent;
            }
            if value.starts_with(['"', '\'', '[', '{']) {
                open.scan(value);
            }
            strict.push_str(&line);
        }
        strict.push('\n');
    }
    strict
}

/// It keeps the mended text in proportion to the file.
const MAX_ADDED_INDENT: usize = 40;

/// What follows the dashes and the key of a line.
fn value_of(line: &str) -> &str {
    let content = line.trim_start_matches([' ', '-']);
    if content.starts_with(['[', '{', '#']) {
        return content;
    }
    let after_key = content.split_once(": ").map(|(_, value)| value);
    after_key.unwrap_or(content).trim_start()
}

/// The quote and the brackets that have not been closed yet.
#[derive(Default)]
struct Open {
    quote: Option<char>,
    brackets: usize,
}

impl Open {
    fn is_open(&self) -> bool {
        self.quote.is_some() || self.brackets > 0
    }

    fn scan(&mut self, text: &str) {
        let mut characters = text.chars();
        let mut previous = ' ';
        while let Some(character) = characters.next() {
            match (self.quote, character) {
                (Some('"'), '\\') => _ = characters.next(),
                (Some(quote), _) if quote == character => self.quote = None,
                (Some(_), _) => {}
                (None, '"' | '\'') if !previous.is_alphanumeric() => self.quote = Some(character),
                (None, '[' | '{') => self.brackets += 1,
                (None, ']' | '}') => self.brackets = self.brackets.saturating_sub(1),
                (None, '#') if previous.is_whitespace() => return,
                (None, _) => {}
            }
            previous = character;
        }
    }
}
