//! Turns a definitions file as people keep it into strict JSON, with every line where it was.

mod template;

use crate::topology::Vars;
use serde_json::Value;
use std::{collections::BTreeSet, ops::Range};

const MAX_DEPTH: usize = 64;

#[derive(Default)]
pub struct Strict {
    pub json: String,
    /// The first comment and the first trailing comma.
    pub not_json: Vec<NotJson>,
    /// The names of the placeholders that were given no value.
    pub unfilled: BTreeSet<String>,
}

pub struct NotJson {
    pub line: usize,
    pub construct: &'static str,
}

pub struct SyntaxError {
    pub line: usize,
    pub cause: SyntaxErrorCause,
}

#[derive(Debug, thiserror::Error)]
pub enum SyntaxErrorCause {
    #[error("this comment is never closed")]
    UnclosedComment,
    #[error("nested deeper than {MAX_DEPTH} levels")]
    TooDeep,
    #[error(
        "this is a Terraform template, and the topology may depend on the expression or directive \
         here. Render it first, as with `templatefile(...)` in `terraform console`, and pass the result"
    )]
    NeedsRendering,
}

/// Drops comments and trailing commas, and fills `${NAME}` placeholders.
///
/// A placeholder without a value stays as text, since it may stand in a section that is never read.
pub fn to_strict(text: &str, vars: &Vars) -> Result<Strict, SyntaxError> {
    let mut scanner = Scanner {
        rest: text,
        vars,
        out: Strict {
            json: String::with_capacity(text.len()),
            ..Strict::default()
        },
        line: 1,
        depth: 0,
        is_in_string: false,
        last_comma: None,
        last_string: 0..0,
        section: Section::default(),
    };
    while let Some(next) = scanner.rest.chars().next() {
        if let Err(cause) = scanner.scan(next) {
            return Err(SyntaxError {
                line: scanner.line,
                cause,
            });
        }
    }
    Ok(scanner.out)
}

struct Scanner<'a> {
    /// The text that has not been read yet.
    rest: &'a str,
    vars: &'a Vars,
    out: Strict,
    line: usize,
    depth: usize,
    is_in_string: bool,
    /// A comma that only space and comments have followed so far.
    last_comma: Option<Comma>,
    /// Where the latest string stands in the output, with its quotes.
    last_string: Range<usize>,
    section: Section,
}

/// The member of the top level that is being read.
#[derive(Default)]
struct Section {
    /// Where its key stands in the output, with its quotes.
    key: Range<usize>,
    /// Where its value starts in the output.
    start: usize,
    /// Whether a template decides which entries it has.
    is_unrendered: bool,
}

struct Comma {
    /// In the output.
    offset: usize,
    line: usize,
}

impl Scanner<'_> {
    fn scan(&mut self, next: char) -> Result<(), SyntaxErrorCause> {
        if matches!(next, '$' | '%') {
            if let Some(name) = placeholder(self.rest) {
                self.fill(name);
                return Ok(());
            } else if let Some(tag) = self.template_tag()? {
                return self.pass_template_tag(&tag);
            }
        }
        if self.is_in_string {
            self.scan_in_string(next);
            return Ok(());
        }
        self.scan_outside_strings(next)
    }

    fn scan_in_string(&mut self, next: char) {
        let mut length = next.len_utf8();
        match next {
            '\n' => self.line += 1,
            '"' => {
                self.is_in_string = false;
                self.last_string.end = self.out.json.len() + 1;
            }
            '\\' if self.rest[1..].starts_with(['"', '\\']) => length = 2,
            '\\' => {}
            _ => {
                length = end_of_run(self.rest, length, |byte| {
                    !matches!(byte, b'"' | b'\\' | b'$' | b'%' | b'\n')
                })
            }
        }
        self.copy(length);
    }

    fn scan_outside_strings(&mut self, next: char) -> Result<(), SyntaxErrorCause> {
        let mut length = next.len_utf8();
        match next {
            '\n' => self.line += 1,
            ' ' | '\t' => length = end_of_run(self.rest, length, |byte| byte == b' '),
            '#' => return self.skip_comment(),
            '/' if self.rest[1..].starts_with(['/', '*']) => return self.skip_comment(),
            ',' => {
                self.last_comma = Some(Comma {
                    offset: self.out.json.len(),
                    line: self.line,
                })
            }
            '[' | '{' if self.depth == MAX_DEPTH => return Err(SyntaxErrorCause::TooDeep),
            '[' | '{' => {
                self.depth += 1;
                self.last_comma = None;
            }
            ']' | '}' => {
                self.depth = self.depth.saturating_sub(1);
                self.blank_trailing_comma();
                if self.depth == 1 && self.section.is_unrendered {
                    self.copy(length);
                    self.hide_section();
                    return Ok(());
                }
            }
            ':' if self.depth == 1 => {
                self.last_comma = None;
                self.section = Section {
                    key: self.last_string.clone(),
                    start: self.out.json.len() + 1,
                    is_unrendered: false,
                };
            }
            _ => {
                self.is_in_string = next == '"';
                if self.is_in_string {
                    self.last_string.start = self.out.json.len();
                }
                self.last_comma = None;
            }
        }
        self.copy(length);
        Ok(())
    }

    /// Passes the next `length` bytes on as they are.
    fn copy(&mut self, length: usize) {
        let (copied, rest) = self.rest.split_at(length);
        self.out.json.push_str(copied);
        self.rest = rest;
    }

    /// Leaves a space and the comment's line breaks in its place.
    fn skip_comment(&mut self) -> Result<(), SyntaxErrorCause> {
        self.note(self.line, "comment");
        let length = match self.rest.strip_prefix("/*") {
            Some(body) => body.find("*/").ok_or(SyntaxErrorCause::UnclosedComment)? + "/**/".len(),
            None => self.rest.find('\n').unwrap_or(self.rest.len()),
        };
        let (comment, rest) = self.rest.split_at(length);
        let line_breaks = comment.matches('\n').count();
        self.out.json.push(' ');
        self.out.json.extend(std::iter::repeat_n('\n', line_breaks));
        self.line += line_breaks;
        self.rest = rest;
        Ok(())
    }

    fn blank_trailing_comma(&mut self) {
        if let Some(Comma { offset, line }) = self.last_comma.take() {
            self.out.json.replace_range(offset..=offset, " ");
            self.note(line, "trailing comma");
        }
    }

    fn note(&mut self, line: usize, construct: &'static str) {
        if self
            .out
            .not_json
            .iter()
            .all(|seen| seen.construct != construct)
        {
            self.out.not_json.push(NotJson { line, construct });
        }
    }

    /// Inside a string the value is text. Outside, it is JSON where it parses, and else a string.
    fn fill(&mut self, name: &str) {
        let (placeholder, rest) = self.rest.split_at(name.len() + "${}".len());
        self.rest = rest;
        self.last_comma = None;
        let value = match self.vars.get(name) {
            Some(value) => value,
            None => {
                self.out.unfilled.insert(name.to_owned());
                placeholder
            }
        };
        let quoted = Value::from(value).to_string();
        if self.is_in_string {
            self.out.json.push_str(&quoted[1..quoted.len() - 1]);
        } else if let Ok(json) = serde_json::from_str::<Value>(value) {
            self.out.json.push_str(&json.to_string());
        } else {
            self.out.json.push_str(&quoted);
        }
    }
}

/// The offset of the first byte from `start` on that does not `belong`.
fn end_of_run(text: &str, start: usize, belongs: impl Fn(u8) -> bool) -> usize {
    start
        + text.as_bytes()[start..]
            .iter()
            .take_while(|&&byte| belongs(byte))
            .count()
}

/// The name in a `${NAME}` at the start of `text`.
fn placeholder(text: &str) -> Option<&str> {
    let body = text.strip_prefix("${")?;
    let end = end_of_run(body, 0, |byte| {
        byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-')
    });
    let (name, after) = body.split_at(end);
    let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    (is_name && after.starts_with('}')).then_some(name)
}
