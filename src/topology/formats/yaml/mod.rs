//! Reads YAML into trees whose values know their lines. Plain values have the meaning that
//! Kubernetes and Helm give them, which is that of YAML 1.1.
//!
//! No error quotes the text, since it may hold passwords.

mod builder;
mod lenient;
mod node;
mod scalar;

pub use node::{Node, RepeatedKey};
pub use scalar::{Scalar, Style};

use builder::Builder;

const MAX_DEPTH: usize = 64;

/// What all the aliases of one file may stand for, when they are written out.
const MAX_ALIASED_MIB: usize = 32;

/// The text between two `---` lines.
#[derive(Clone, Copy)]
pub struct Document<'t> {
    pub text: &'t str,
    /// The line of the file on which the text starts.
    pub first_line: usize,
}

#[derive(Clone, Debug)]
pub struct SyntaxError {
    pub line: usize,
    pub cause: Cause,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    /// With the parser's reason, which is one of a fixed set of sentences.
    #[error("not valid YAML: {0}")]
    Invalid(String),
    #[error("not valid YAML: this alias has no anchor. Quote a value that starts with `*`")]
    UnknownAlias,
    #[error("not valid YAML: a key is a list or a map")]
    KeyIsNoScalar,
    #[error("not valid YAML: `<<` needs a map, or a list of maps")]
    MergeOfNoMap,
    #[error("nested deeper than the limit of {MAX_DEPTH} levels")]
    TooDeep,
    #[error("the aliases of this file stand for more than the limit of {MAX_ALIASED_MIB} MiB")]
    TooMuchAliased,
}

/// Parses the documents of one file, which share the limit on aliases.
#[derive(Default)]
pub struct Parser {
    aliased_bytes: usize,
}

impl Parser {
    /// An empty document has no tree. Only one with a `...` line can have several.
    pub fn parse(&mut self, document: Document) -> Result<Vec<Node>, SyntaxError> {
        let error = match Builder::build(document, &mut self.aliased_bytes) {
            Ok(trees) => return Ok(trees),
            Err(error) if matches!(error.cause, Cause::Invalid(_)) => error,
            Err(error) => return Err(error),
        };
        let text = &lenient::to_strict(document.text);
        if text == document.text {
            return Err(error);
        }
        Builder::build(Document { text, ..document }, &mut self.aliased_bytes)
    }
}

impl<'t> Document<'t> {
    /// Splits the text at its `---` lines, as kubectl does before it parses. So a document can be
    /// read although another is broken.
    pub fn split(self) -> Vec<Document<'t>> {
        let mut documents = Vec::new();
        let mut rest = self;
        let mut length = 0;
        for (line, text) in (self.first_line..).zip(self.text.split_inclusive('\n')) {
            let Some(after_marker) = after_marker(text) else {
                length += text.len();
                continue;
            };
            documents.push(Document {
                text: &rest.text[..length],
                ..rest
            });
            rest = Document {
                text: &rest.text[length + text.len() - after_marker.len()..],
                first_line: line,
            };
            length = after_marker.len();
        }
        documents.push(rest);
        documents.retain(|document| !document.is_empty());
        documents
    }

    /// Each line with its number in the file.
    pub fn lines(self) -> impl Iterator<Item = (usize, &'t str)> {
        (self.first_line..).zip(self.text.lines())
    }

    /// A directive such as `%YAML 1.1` stands before the `---` line, and counts for nothing.
    fn is_empty(&self) -> bool {
        self.text.lines().all(|line| {
            line.starts_with("%YAML") || matches!(line.trim().chars().next(), None | Some('#'))
        })
    }
}

/// The rest of a line that starts a document. Files that were joined leave a byte order mark there.
fn after_marker(line: &str) -> Option<&str> {
    let rest = line.trim_start_matches('\u{feff}').strip_prefix("---")?;
    (rest.is_empty() || rest.starts_with([' ', '\t', '\n', '#'])).then_some(rest)
}
