//! Lays out a listing for people: in a terminal, and in a pull request.

use super::{Listed, Listing, View, entry::Entry};
use crate::{
    analysis::lint::Severity,
    report::{
        GITHUB_COMMENT_LIMIT,
        lint::{Wording, wording},
    },
    text::{markdown, printable},
};
use anstyle::{AnsiColor, Style};

const MARKDOWN_HEADER: &str =
    "| Severity | Code | Where | Finding | Fix |\n|---|---|---|---|---|\n";

/// The parts of a comment, in bytes. What these leave is for the header and the summary.
const ROOM_FOR_ROWS: usize = GITHUB_COMMENT_LIMIT - 10_000;
const ROOM_FOR_REMARKS: usize = 5_000;

/// Longer text is cut in Markdown, so that one huge name does not crowd out every row.
const MAX_CHARACTERS_IN_CELL: usize = 1_500;

impl Listing {
    pub fn human(&self, view: View) -> String {
        let mut text = String::new();
        let entries = self.entries(view);
        for entry in &entries {
            text += &paragraph(entry);
            text.push('\n');
        }
        if let Some(entry) = entries.first() {
            let code = entry.first.finding.code.name();
            text += &format!("To learn more about a code: routeproof lint --explain {code}\n");
        }
        for line in self.remarks(view).iter().chain(&self.summary(view)) {
            text += &printable(line);
            text.push('\n');
        }
        text
    }

    pub fn markdown(&self, view: View) -> String {
        let mut text = String::new();
        let entries = self.entries(view);
        if !entries.is_empty() {
            text += MARKDOWN_HEADER;
            let rows = entries.iter().map(markdown_row);
            text += &as_many_as_fit(rows, ROOM_FOR_ROWS, |left_out| {
                format!("| | | | and {left_out} more | |\n")
            });
            text.push('\n');
        }
        let remarks = self.remarks(view).into_iter();
        let remarks = remarks.map(|line| cell(&line) + "\n\n");
        text += &as_many_as_fit(remarks, ROOM_FOR_REMARKS, |left_out| {
            format!("And {left_out} more.\n\n")
        });
        let summary: Vec<_> = self
            .summary(view)
            .iter()
            .map(|line| markdown(line))
            .collect();
        format!("{text}{}\n", summary.join("\n\n"))
    }
}

/// One entry for a terminal: its message, and a labelled line for each detail.
fn paragraph(entry: &Entry) -> String {
    let Listed { finding, severity } = entry.first;
    let Wording { message, fix } = wording(finding);
    let colour = match severity {
        Severity::Error => AnsiColor::Red,
        Severity::Warning => AnsiColor::Yellow,
        Severity::Note => AnsiColor::Cyan,
    };
    let style = Style::new().bold().fg_color(Some(colour.into()));
    let detail = |label: &str, value: &str| format!("  {label:<8} {}\n", printable(value));

    let mut text = format!(
        "{style}{}[{}]{style:#} {}\n",
        severity.name(),
        finding.code.name(),
        printable(&message)
    );
    text += &detail("at", &entry.place());
    if let Some(example) = entry.example() {
        text += &detail("example", &example);
    }
    if let Some(extent) = entry.extent() {
        text += &detail("in all", &extent);
    }
    text + &detail("fix", &fix)
}

fn markdown_row(entry: &Entry) -> String {
    let Listed { finding, severity } = entry.first;
    let Wording { mut message, fix } = wording(finding);
    if let Some(example) = entry.example() {
        message += &format!(". Example: {example}");
    }
    if let Some(extent) = entry.extent() {
        message += &format!(". In all, {extent}");
    }
    format!(
        "| {} | `{}` | {} | {} | {} |\n",
        severity.name(),
        finding.code.name(),
        cell(&entry.place()),
        cell(&message),
        cell(&fix)
    )
}

fn cell(text: &str) -> String {
    match text.char_indices().nth(MAX_CHARACTERS_IN_CELL) {
        Some((end, _)) => markdown(&text[..end]) + "…",
        None => markdown(text),
    }
}

/// Joins the first `pieces` that fit into `room` bytes. `ending` gets the number of the others.
fn as_many_as_fit(
    mut pieces: impl ExactSizeIterator<Item = String>,
    room: usize,
    ending: impl Fn(usize) -> String,
) -> String {
    let mut text = String::new();
    while let Some(piece) = pieces.next() {
        if text.len() + piece.len() > room {
            return text + &ending(1 + pieces.len());
        }
        text += &piece;
    }
    text
}
