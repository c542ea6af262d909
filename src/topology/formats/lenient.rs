//! Turns a definitions file as people keep it into strict JSON, with every line where it was.

use crate::topology::Vars;
use std::collections::BTreeSet;

const MAX_DEPTH: usize = 64;

#[derive(Default)]
pub struct Strict {
    pub json: String,
    pub not_json: Vec<(usize, &'static str)>,
    pub unfilled: BTreeSet<String>,
}

/// Drops comments and trailing commas and fills `${NAME}` placeholders. An error is a line and its cause.
///
/// A placeholder without a value stays as text, since it may stand in a section that is never read.
pub fn to_strict(text: &str, vars: &Vars) -> Result<Strict, (usize, String)> {
    let mut out = Strict {
        json: String::with_capacity(text.len()),
        ..Strict::default()
    };
    let (mut line, mut depth, mut in_string) = (1, 0_usize, false);
    // The offset and line of a comma that only space has followed so far.
    let mut comma = None;
    let mut rest = text;
    while let Some(c) = rest.chars().next() {
        let mut taken = c.len_utf8();
        match c {
            '$' if placeholder(rest).is_some() => {
                let name = placeholder(rest).unwrap_or_default();
                out.fill(name, vars, in_string);
                (rest, comma) = (&rest[name.len() + 3..], None);
                continue;
            }
            '\n' => line += 1,
            '\\' if in_string => taken += usize::from(rest[1..].starts_with(['"', '\\'])),
            '"' => (in_string, comma) = (!in_string, None),
            _ if in_string => {
                taken = plain_run(rest, taken, |byte| {
                    !matches!(byte, b'"' | b'\\' | b'$' | b'\n')
                })
            }
            ' ' | '\t' => taken = plain_run(rest, taken, |byte| byte == b' '),
            '/' | '#' if c == '#' || rest[1..].starts_with(['/', '*']) => {
                out.note(line, "comment");
                let end = match rest.strip_prefix("/*") {
                    Some(body) => {
                        body.find("*/")
                            .ok_or((line, "this comment is never closed".to_owned()))?
                            + 4
                    }
                    None => rest.find('\n').unwrap_or(rest.len()),
                };
                let breaks = rest[..end].matches('\n').count();
                out.json.push(' ');
                out.json.extend(std::iter::repeat_n('\n', breaks));
                (rest, line) = (&rest[end..], line + breaks);
                continue;
            }
            ',' => comma = Some((out.json.len(), line)),
            '[' | '{' if depth == MAX_DEPTH => {
                return Err((line, format!("nested deeper than {MAX_DEPTH} levels")));
            }
            '[' | '{' => (depth, comma) = (depth + 1, None),
            ']' | '}' => {
                depth = depth.saturating_sub(1);
                if let Some((offset, line)) = comma.take() {
                    out.json.replace_range(offset..=offset, " ");
                    out.note(line, "trailing comma");
                }
            }
            _ => comma = None,
        }
        out.json.push_str(&rest[..taken]);
        rest = &rest[taken..];
    }
    Ok(out)
}

fn plain_run(text: &str, from: usize, plain: impl Fn(u8) -> bool) -> usize {
    from + text.as_bytes()[from..]
        .iter()
        .take_while(|&&byte| plain(byte))
        .count()
}

/// The name in a `${NAME}` at the start of `text`.
fn placeholder(text: &str) -> Option<&str> {
    let body = text.strip_prefix("${")?;
    let end = plain_run(body, 0, |byte| {
        byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-')
    });
    (body[end..].starts_with('}')
        && body.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_'))
    .then(|| &body[..end])
}

impl Strict {
    fn note(&mut self, line: usize, what: &'static str) {
        if self.not_json.iter().all(|(_, seen)| *seen != what) {
            self.not_json.push((line, what));
        }
    }

    /// Inside a string the value is text. Outside, it is JSON where it parses, and else a string.
    fn fill(&mut self, name: &str, vars: &Vars, in_string: bool) {
        let value = vars.get(name).cloned().unwrap_or_else(|| {
            self.unfilled.insert(name.to_owned());
            format!("${{{name}}}")
        });
        let quoted = serde_json::Value::from(value.as_str()).to_string();
        match serde_json::from_str::<serde_json::Value>(&value) {
            _ if in_string => self.json.push_str(&quoted[1..quoted.len() - 1]),
            Ok(json) => self.json.push_str(&json.to_string()),
            Err(_) => self.json.push_str(&quoted),
        }
    }
}
