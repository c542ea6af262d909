//! Problems in a file that a person wrote, shown with the lines that hold them.

use crate::{error, text};
use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use std::ops::Range;

const MAX_SHOWN: usize = 100;

pub struct Problem {
    pub span: Range<usize>,
    pub message: String,
}

/// One usage error that shows every problem. Lines for which `is_secret` holds are pointed at but not quoted.
pub fn refuse(
    path: &str,
    source: &str,
    mut problems: Vec<Problem>,
    is_secret: impl Fn(usize, &str) -> bool,
) -> anyhow::Error {
    problems.sort_by_key(|problem| problem.span.start);
    problems.dedup_by(|a, b| a.span == b.span && a.message == b.message);
    let lines = super::Lines::of(source);
    let mut report = format!(
        "{} in {path}; nothing was sent",
        text::count(problems.len(), "problem")
    );
    for Problem { span, message } in problems.iter().take(MAX_SHOWN) {
        let start = (0..=span.start.min(source.len()))
            .rfind(|&at| source.is_char_boundary(at))
            .unwrap_or(0);
        let line_start = source[..start].rfind('\n').map_or(0, |newline| newline + 1);
        let line = source[line_start..].lines().next().unwrap_or_default();
        let number = lines.at(start);
        let title = text::printable(message);
        let marked =
            start - line_start..span.end.max(start).min(line_start + line.len()) - line_start;
        report.push_str("\n\n");
        if is_secret(line_start, line) || line.get(marked.clone()).is_none() {
            report.push_str(&format!("error: {title}\n --> {path}:{number}"));
            continue;
        }
        let snippet = Snippet::source(line)
            .line_start(number)
            .path(path)
            .annotation(AnnotationKind::Primary.span(marked));
        report.push_str(
            &Renderer::plain().render(&[Level::ERROR.primary_title(title).element(snippet)]),
        );
    }
    if problems.len() > MAX_SHOWN {
        report.push_str(&format!("\n\nand {} more", problems.len() - MAX_SHOWN));
    }
    error::bad_input(report)
}
