//! Builds trees from the parser's events, with aliases and merge keys resolved, and within limits.

use super::{
    Cause, Document, MAX_ALIASED_MIB, MAX_DEPTH, Node, RepeatedKey, Scalar, Style, SyntaxError,
    node::{Content, Map, Member},
};
use saphyr_parser::{Event, ScalarStyle, ScanError, StrInput, Tag};
use std::{cell::OnceCell, collections::HashMap, rc::Rc};

/// What a value counts for against the limit on aliases, beside the length of its text.
const BYTES_PER_VALUE: usize = 16;

/// The parser's id for a value that has no anchor.
const NO_ANCHOR: usize = 0;

pub struct Builder<'t, 'p> {
    document: Document<'t>,
    lines: OnceCell<Vec<&'t str>>,
    events: saphyr_parser::Parser<'t, StrInput<'t>>,
    /// The line in the file of the latest event.
    line: usize,
    anchors: HashMap<usize, Anchored>,
    /// The size of all values so far, with aliases written out.
    bytes: usize,
    /// The deepest level that the value being built reaches.
    deepest: usize,
    aliased_bytes: &'p mut usize,
}

struct Anchored {
    node: Node,
    bytes: usize,
    /// How many levels it has below itself.
    height: usize,
}

impl<'t, 'p> Builder<'t, 'p> {
    pub fn build(
        document: Document<'t>,
        aliased_bytes: &'p mut usize,
    ) -> Result<Vec<Node>, SyntaxError> {
        let mut builder = Builder {
            document,
            lines: OnceCell::new(),
            events: saphyr_parser::Parser::new_from_str(document.text),
            line: document.first_line,
            anchors: HashMap::new(),
            bytes: 0,
            deepest: 0,
            aliased_bytes,
        };
        let mut trees = Vec::new();
        loop {
            match builder.next_event()? {
                Event::StreamEnd => return Ok(trees),
                Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd => {}
                event => trees.push(builder.node(event, 0)?),
            }
        }
    }

    fn next_event(&mut self) -> Result<Event<'t>, SyntaxError> {
        match self.events.next_event() {
            None => Ok(Event::StreamEnd),
            Some(Ok((event, span))) => {
                self.line = self.line_in_file(span.start.line());
                Ok(event)
            }
            Some(Err(error)) => Err(SyntaxError {
                line: self.line_in_file(error.marker().line()),
                cause: cause_of(&error),
            }),
        }
    }

    /// The value that starts with `event`, inside `depth` lists and maps.
    fn node(&mut self, event: Event<'t>, depth: usize) -> Result<Node, SyntaxError> {
        if depth > MAX_DEPTH {
            return Err(self.error(Cause::TooDeep));
        }
        let line = self.line;
        let bytes_before = self.bytes;
        let deepest_before = std::mem::replace(&mut self.deepest, depth);
        self.bytes += BYTES_PER_VALUE;
        let (content, anchor) = match event {
            Event::Scalar(text, style, anchor, tag) => {
                self.bytes += text.len();
                let style = style_of(style, tag.as_deref());
                let text = text.into_owned();
                (Content::Scalar(Scalar { text, style }), anchor)
            }
            Event::SequenceStart(anchor, _) => (self.list(depth)?, anchor),
            Event::MappingStart(anchor, _) => (self.map(depth)?, anchor),
            Event::Alias(anchor) => (self.alias(anchor, depth)?, NO_ANCHOR),
            _ => return Err(self.error(Cause::Invalid("a value is missing".to_owned()))),
        };
        let node = Node { line, content };
        if anchor != NO_ANCHOR {
            let anchored = Anchored {
                node: node.clone(),
                bytes: self.bytes - bytes_before,
                height: self.deepest - depth,
            };
            self.anchors.insert(anchor, anchored);
        }
        self.deepest = self.deepest.max(deepest_before);
        Ok(node)
    }

    fn alias(&mut self, anchor: usize, depth: usize) -> Result<Content, SyntaxError> {
        let Some(anchored) = self.anchors.get(&anchor) else {
            return Err(self.error(Cause::UnknownAlias));
        };
        self.bytes += anchored.bytes;
        *self.aliased_bytes += anchored.bytes;
        self.deepest = depth + anchored.height;
        if *self.aliased_bytes > MAX_ALIASED_MIB << 20 {
            return Err(self.error(Cause::TooMuchAliased));
        }
        if self.deepest > MAX_DEPTH {
            return Err(self.error(Cause::TooDeep));
        }
        let mut content = anchored.node.content.clone();
        // The lines of a block are those after its anchor, and not those after the alias.
        if let Content::Scalar(scalar) = &mut content
            && scalar.style == Style::Literal
        {
            scalar.style = Style::Quoted;
        }
        Ok(content)
    }

    fn list(&mut self, depth: usize) -> Result<Content, SyntaxError> {
        let mut items = Vec::new();
        loop {
            match self.next_event()? {
                Event::SequenceEnd => return Ok(Content::List(Rc::new(items))),
                event => items.push(self.node(event, depth + 1)?),
            }
        }
    }

    fn map(&mut self, depth: usize) -> Result<Content, SyntaxError> {
        let mut map = Map::default();
        let mut merged = Vec::new();
        loop {
            let key = match self.next_event()? {
                Event::MappingEnd => break,
                event => self.node(event, depth + 1)?,
            };
            let line = key.line;
            let Content::Scalar(key) = key.content else {
                let cause = Cause::KeyIsNoScalar;
                return Err(SyntaxError { line, cause });
            };
            let event = self.next_event()?;
            let mut value = self.node(event, depth + 1)?;
            if key.text == "<<" && key.style == Style::Plain {
                merged.push(value);
                continue;
            }
            if value.is_null() && self.has_comment_as_value(line) {
                let style = Style::CommentedOut;
                let text = String::new();
                value.content = Content::Scalar(Scalar { text, style });
            }
            add_member(&mut map, key, line, value);
        }
        for source in &merged {
            merge(&mut map, source)?;
        }
        Ok(Content::Map(Rc::new(map)))
    }

    /// Whether the line is like `key: #` or `key: #.created`. A remark has a space after its `#`.
    fn has_comment_as_value(&self, line: usize) -> bool {
        const LONGEST_LINE_TRIED: usize = 1000;
        let lines = self
            .lines
            .get_or_init(|| self.document.text.lines().collect());
        let text = lines.get(line - self.document.first_line);
        let Some(text) = text.filter(|text| text.len() <= LONGEST_LINE_TRIED) else {
            return false;
        };
        let value = text.split_once(':').map_or("", |(_, value)| value.trim());
        value.strip_prefix('#').is_some_and(|rest| {
            rest.is_empty() || rest.starts_with('.') || rest.trim_start().starts_with('#')
        })
    }

    fn line_in_file(&self, line: usize) -> usize {
        self.document.first_line + line.saturating_sub(1)
    }

    fn error(&self, cause: Cause) -> SyntaxError {
        SyntaxError {
            line: self.line,
            cause,
        }
    }
}

fn add_member(map: &mut Map, key: Scalar, line: usize, value: Node) {
    if let Some(earlier) = map.members.remove(&key.text) {
        map.repeated_keys.push(RepeatedKey {
            key: key.text.clone(),
            line,
            lost: earlier.value,
        });
    }
    let member = Member {
        line,
        value,
        key_style: key.style,
    };
    map.members.insert(key.text, member);
}

/// Adds the members that `map` lacks from the value of a `<<` key.
fn merge(map: &mut Map, source: &Node) -> Result<(), SyntaxError> {
    let sources = match &source.content {
        Content::List(items) => items.as_slice(),
        _ => std::slice::from_ref(source),
    };
    for source in sources {
        let Some(source) = source.map() else {
            return Err(SyntaxError {
                line: source.line,
                cause: Cause::MergeOfNoMap,
            });
        };
        for (key, member) in &source.members {
            let entry = map.members.entry(key.clone());
            entry.or_insert_with(|| member.clone());
        }
    }
    Ok(())
}

fn style_of(style: ScalarStyle, tag: Option<&Tag>) -> Style {
    let core_tag = tag.filter(|tag| tag.is_yaml_core_schema());
    match (style, core_tag.map(|tag| tag.suffix.as_str())) {
        (ScalarStyle::Literal, _) => Style::Literal,
        (_, Some("int" | "float" | "bool" | "null")) | (ScalarStyle::Plain, None) => Style::Plain,
        _ => Style::Quoted,
    }
}

fn cause_of(error: &ScanError) -> Cause {
    match error.info() {
        "recursion limit exceeded" => Cause::TooDeep,
        reason if reason.contains("anchor") => Cause::UnknownAlias,
        // The only reason that quotes the text.
        reason if reason.starts_with("unexpected character") => {
            Cause::Invalid("a value that starts with this character needs quotes".to_owned())
        }
        reason => Cause::Invalid(reason.to_owned()),
    }
}
