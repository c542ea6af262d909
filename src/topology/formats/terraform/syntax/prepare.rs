//! Rewrites a text where hcl-edit would read it otherwise than Terraform, or too slowly. Every line
//! keeps its number.
//!
//! - hcl-edit refuses an object that repeats a key, and compares each key with all before it. Such
//!   an object, or a long one, is cut into several, which become the arguments of [`JOIN_OBJECTS`].
//! - It takes the wrong indentation from a `<<-` heredoc, and misses the end of an empty one.
//! - It bounds nesting itself, at 64 levels of any kind and 128 operators. But on an error it reads
//!   the end of a chain of operators twice, so the time doubles with each chain inside another.

use super::SyntaxError;
use crate::source::{Lines, Location};
use std::{borrow::Cow, collections::HashSet, ops::Range};

/// A function that no module can have, since only providers and `core` have a namespace.
pub const JOIN_OBJECTS: &str = "routeproof::objects";

const MAX_ITEMS_IN_A_PIECE: usize = 32;
const MAX_NESTED_CHAINS: usize = 6;
/// hcl-edit refuses far fewer. This only keeps a file of brackets from filling the memory.
const MAX_FRAMES: usize = 256;

#[derive(Clone, Copy)]
pub enum Start {
    Body,
    Expression,
    Template,
}

pub struct Prepared<'t> {
    pub text: Cow<'t, str>,
    /// The lines on which a `<<-` heredoc starts. It has lost its `-`.
    pub indented_heredocs: HashSet<usize>,
}

pub fn prepare<'t>(
    text: &'t str,
    start: Start,
    file: &Location,
) -> Result<Prepared<'t>, SyntaxError> {
    let mut scanner = Scanner {
        text,
        position: 0,
        current: Frame::new(match start {
            Start::Body => Context::Body,
            Start::Expression => Context::Brackets,
            Start::Template => Context::Template,
        }),
        outer: Vec::new(),
        edits: Vec::new(),
        indented_heredocs: Vec::new(),
    };
    while let Some(&byte) = text.as_bytes().get(scanner.position) {
        match scanner.current.context {
            Context::Quoted | Context::Heredoc(_) | Context::Template => scanner.scan_text(byte),
            _ => scanner.scan_code(byte),
        }
        if let Some(why) = scanner.exceeded_limit() {
            let location = file.at_line(Lines::of(text).at(scanner.position));
            return Err(SyntaxError { location, why });
        }
    }
    Ok(scanner.finish())
}

struct Scanner<'t> {
    text: &'t str,
    position: usize,
    current: Frame<'t>,
    outer: Vec<Frame<'t>>,
    edits: Vec<Edit>,
    /// Their offsets.
    indented_heredocs: Vec<usize>,
}

struct Edit {
    replaced: Range<usize>,
    text: String,
}

struct Frame<'t> {
    context: Context<'t>,
    /// The operators in the expression so far.
    operators: usize,
    /// How many of the outer frames are in a chain of operators.
    chains: usize,
}

enum Context<'t> {
    /// A file or a block, outside the value of an attribute.
    Body,
    AttributeValue,
    Object(Object<'t>),
    /// Parentheses, a tuple, an interpolation or a `for`, where a line break means nothing.
    Brackets,
    Quoted,
    Heredoc(&'t str),
    Template,
}

struct Object<'t> {
    start: usize,
    awaits_item: bool,
    /// As they are written, since the last cut.
    keys: Vec<&'t [u8]>,
    is_cut: bool,
}

impl<'t> Frame<'t> {
    fn new(context: Context<'t>) -> Frame<'t> {
        Frame {
            context,
            operators: 0,
            chains: 0,
        }
    }
}

impl<'t> Scanner<'t> {
    fn rest(&self) -> &'t [u8] {
        let bytes = self.text.as_bytes();
        bytes.get(self.position..).unwrap_or_default()
    }

    fn skip_while(&mut self, belongs: impl Fn(u8) -> bool) {
        let rest = self.rest();
        let length = rest.iter().position(|&byte| !belongs(byte));
        self.position += length.unwrap_or(rest.len());
    }

    fn exceeded_limit(&self) -> Option<String> {
        if self.outer.len() > MAX_FRAMES {
            Some("invalid nesting depth; expected at most 64 nested levels".to_owned())
        } else if self.current.chains > MAX_NESTED_CHAINS {
            Some(format!(
                "chains of operators are nested deeper than the limit of {MAX_NESTED_CHAINS}"
            ))
        } else {
            None
        }
    }

    /// Passes the `length` bytes that open `context`.
    fn enter(&mut self, context: Context<'t>, length: usize) {
        let inner = Frame {
            chains: self.current.chains + usize::from(self.current.operators > 1),
            ..Frame::new(context)
        };
        self.outer.push(std::mem::replace(&mut self.current, inner));
        self.position += length;
    }

    fn leave(&mut self, length: usize) {
        self.position += length;
        if let Context::Object(object) = &self.current.context
            && object.is_cut
        {
            self.insert(object.start, format!(" {JOIN_OBJECTS}("));
            self.insert(self.position, ")".to_owned());
        }
        if let Some(outer) = self.outer.pop() {
            self.current = outer;
        }
    }

    fn insert(&mut self, offset: usize, text: String) {
        let replaced = offset..offset;
        self.edits.push(Edit { replaced, text });
    }

    fn scan_text(&mut self, byte: u8) {
        let is_quoted = matches!(self.current.context, Context::Quoted);
        match self.rest() {
            [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..] => self.position += 3,
            [b'$' | b'%', b'{', ..] => self.enter(Context::Brackets, 2),
            [b'\\', ..] if is_quoted => self.position += 2,
            [b'"', ..] if is_quoted => self.leave(1),
            _ => {
                self.position += 1;
                if byte != b'\n' {
                    self.skip_while(|byte| !matches!(byte, b'$' | b'%' | b'\\' | b'"' | b'\n'));
                } else if let Some(length) = self.heredoc_end() {
                    self.leave(length);
                }
            }
        }
    }

    /// At the start of a line: the length up to the end of the delimiter, if it ends a heredoc.
    fn heredoc_end(&self) -> Option<usize> {
        let Context::Heredoc(delimiter) = self.current.context else {
            return None;
        };
        let rest = self.rest();
        let indent = rest.iter().position(|byte| !matches!(byte, b' ' | b'\t'))?;
        let after = rest[indent..].strip_prefix(delimiter.as_bytes())?;
        let goes_on = after.first().is_some_and(|&byte| is_in_name(byte));
        (!goes_on).then_some(indent + delimiter.len())
    }

    fn scan_code(&mut self, byte: u8) {
        match self.rest() {
            [b' ' | b'\t', ..] => self.skip_while(|byte| matches!(byte, b' ' | b'\t')),
            [b'#', ..] | [b'/', b'/', ..] => self.skip_while(|byte| byte != b'\n'),
            [b'/', b'*', comment @ ..] => {
                let length = comment.windows(2).position(|pair| pair == b"*/");
                self.position += length.unwrap_or(comment.len()) + "/**/".len();
            }
            [b'\n' | b',', ..] => self.end_item(byte),
            [b'}' | b']' | b')', ..] => self.leave(1),
            _ => {
                self.note_item();
                self.scan_token(byte);
            }
        }
    }

    fn end_item(&mut self, separator: u8) {
        self.position += 1;
        match &mut self.current.context {
            Context::AttributeValue => self.current.context = Context::Body,
            Context::Object(object) => object.awaits_item = true,
            _ => {}
        }
        // hcl-edit lets a chain go on in the next line, even where Terraform does not.
        if separator == b',' {
            self.current.operators = 0;
        }
    }

    /// Cuts an object before the item that starts here, if need be.
    fn note_item(&mut self) {
        let rest = self.rest();
        let Context::Object(object) = &mut self.current.context else {
            return;
        };
        if !std::mem::take(&mut object.awaits_item) {
            return;
        }
        if object.keys.is_empty() && matches!(rest, [b'f', b'o', b'r', b' ' | b'\t' | b'\n', ..]) {
            self.current.context = Context::Brackets;
            return;
        }
        let ends_key = |byte: &u8| matches!(byte, b'=' | b':' | b'\n' | b',' | b'}');
        let key = rest.split(ends_key).next().unwrap_or_default().trim_ascii();
        let needs_cut = object.keys.len() == MAX_ITEMS_IN_A_PIECE || object.keys.contains(&key);
        if needs_cut {
            object.keys.clear();
            object.is_cut = true;
        }
        object.keys.push(key);
        if needs_cut {
            self.insert(self.position, "},{".to_owned());
        }
    }

    fn scan_token(&mut self, byte: u8) {
        let is_in_body = matches!(self.current.context, Context::Body);
        match self.rest() {
            [b'"', ..] => self.enter(Context::Quoted, 1),
            [b'(' | b'[', ..] => self.enter(Context::Brackets, 1),
            [b'{', ..] if is_in_body => self.enter(Context::Body, 1),
            [b'{', ..] => {
                let object = Object {
                    start: self.position,
                    awaits_item: true,
                    keys: Vec::new(),
                    is_cut: false,
                };
                self.enter(Context::Object(object), 1);
            }
            [b'<', b'<', ..] => self.enter_heredoc(),
            [b'=' | b'!' | b'<' | b'>', b'=', ..] | [b'&', b'&', ..] | [b'|', b'|', ..] => {
                self.pass_operator(2)
            }
            [b'+' | b'-' | b'*' | b'/' | b'%' | b'<' | b'>', ..] => self.pass_operator(1),
            [b':', b':', ..] => self.position += 2,
            [b'=' | b'?' | b':', ..] => {
                if is_in_body {
                    self.current.context = Context::AttributeValue;
                }
                self.current.operators = 0;
                self.position += 1;
            }
            [b'0'..=b'9', ..] => self.skip_while(|byte| byte.is_ascii_alphanumeric()),
            _ if is_in_name(byte) => self.skip_while(is_in_name),
            _ => self.position += 1,
        }
    }

    fn pass_operator(&mut self, length: usize) {
        self.current.operators += 1;
        self.position += length;
    }

    fn enter_heredoc(&mut self) {
        let start = self.position;
        self.position += "<<".len();
        let dash = self.position..self.position + 1;
        let is_indented = self.rest().starts_with(b"-");
        self.position += usize::from(is_indented);
        let name_start = self.position;
        self.skip_while(is_in_name);
        let delimiter = self.text.get(name_start..self.position).unwrap_or_default();
        if delimiter.is_empty() || !self.rest().starts_with(b"\n") {
            return;
        }
        self.enter(Context::Heredoc(delimiter), 1);
        if let Some(length) = self.heredoc_end() {
            self.leave(length);
            self.edits.push(Edit {
                replaced: start..self.position,
                text: "(\"\"\n)".to_owned(),
            });
        } else if is_indented {
            self.indented_heredocs.push(start);
            self.edits.push(Edit {
                replaced: dash,
                text: String::new(),
            });
        }
    }

    fn finish(mut self) -> Prepared<'t> {
        if self.edits.is_empty() {
            return Prepared {
                text: Cow::Borrowed(self.text),
                indented_heredocs: HashSet::new(),
            };
        }
        self.edits.sort_by_key(|edit| edit.replaced.start);
        let mut text = String::with_capacity(self.text.len());
        let mut copied = 0;
        for edit in &self.edits {
            let unchanged = self.text.get(copied..edit.replaced.start);
            text.push_str(unchanged.unwrap_or_default());
            text.push_str(&edit.text);
            copied = copied.max(edit.replaced.end);
        }
        text.push_str(self.text.get(copied..).unwrap_or_default());
        let lines = Lines::of(self.text);
        let heredocs = self.indented_heredocs.iter();
        Prepared {
            text: Cow::Owned(text),
            indented_heredocs: heredocs.map(|&offset| lines.at(offset)).collect(),
        }
    }
}

fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-') || !byte.is_ascii()
}
