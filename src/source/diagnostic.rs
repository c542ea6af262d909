//! Shows the problems in a file that a person wrote, with the lines that hold them.

use super::Lines;
use crate::{error, text};
use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use std::ops::Range;

const MAX_SHOWN: usize = 100;

/// A message about some bytes of a file.
pub struct Diagnostic {
    pub span: Range<usize>,
    pub message: String,
}

/// One error that shows every problem in `source`, the text of the file at `path`.
///
/// `quotable` is given a line's offset and its text, and gives the start of the line that may be
/// quoted. If it gives none, the line is named by its number alone.
pub fn refuse(
    path: &str,
    source: &str,
    mut diagnostics: Vec<Diagnostic>,
    quotable: impl Fn(usize, &str) -> Option<String>,
) -> anyhow::Error {
    diagnostics.sort_by_key(|diagnostic| diagnostic.span.start);
    diagnostics.dedup_by(|a, b| a.span == b.span && a.message == b.message);
    let lines = Lines::of(source);
    let mut blocks = vec![format!(
        "{} in {path}; nothing was sent",
        text::count(diagnostics.len(), "problem")
    )];
    for Diagnostic { span, message } in diagnostics.iter().take(MAX_SHOWN) {
        let start = source.floor_char_boundary(span.start);
        let line_start = source[..start].rfind('\n').map_or(0, |newline| newline + 1);
        let line = source[line_start..].lines().next().unwrap_or_default();
        let quoted = quotable(line_start, line).unwrap_or_default();
        // A span of several lines is marked as far as the end of its first.
        let end = span.end.max(start).min(line_start + quoted.len());
        let marked = start - line_start..end - line_start;
        let number = lines.at(start);
        let title = text::printable(message);
        if quoted.is_empty() || quoted.get(marked.clone()).is_none() {
            blocks.push(format!("error: {title}\n --> {path}:{number}"));
        } else {
            let snippet = Snippet::source(&quoted)
                .line_start(number)
                .path(path)
                .annotation(AnnotationKind::Primary.span(marked));
            blocks.push(
                Renderer::plain().render(&[Level::ERROR.primary_title(title).element(snippet)]),
            );
        }
    }
    if diagnostics.len() > MAX_SHOWN {
        blocks.push(format!("and {} more", diagnostics.len() - MAX_SHOWN));
    }
    error::bad_input(blocks.join("\n\n"))
}
