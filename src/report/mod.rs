//! Views of results. Nothing here touches a broker.

pub mod annotation;
pub mod diff;
pub mod draft;
pub mod explain;
pub mod lint;
pub mod phrases;
pub mod picture;
pub mod record;
pub mod update;
pub mod verdict;
pub mod verification;

use crate::judge::Verdict;
use crate::text::{markdown, printable};

/// GitHub cuts a comment off at this many characters. A Markdown view counts bytes, which are never
/// fewer, and stops adding entries early enough to leave room for its last entry and its ending.
pub const GITHUB_COMMENT_LIMIT: usize = 65_536;

/// Aligned columns for a terminal. The first of `rows` is the header.
pub fn table<const N: usize>(rows: &[[String; N]]) -> String {
    let mut table = comfy_table::Table::new();
    table.load_style(comfy_table::presets::NOTHING);
    for row in rows {
        table.add_row(row.iter().map(|cell| printable(cell)).collect::<Vec<_>>());
    }
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table.trim_fmt() + "\n"
}

/// A Markdown table whose cells stay text. The first of `rows` is the header.
pub fn markdown_table<const N: usize>(rows: &[[String; N]]) -> String {
    let mut lines: Vec<_> = rows.iter().map(markdown_row).collect();
    let after_header = lines.len().min(1);
    lines.insert(after_header, format!("|{}\n", "---|".repeat(N)));
    lines.concat()
}

fn markdown_row<const N: usize>(row: &[String; N]) -> String {
    let cells = row.each_ref().map(|cell| markdown(cell));
    format!("| {} |\n", cells.join(" | "))
}

/// All that is shown at the end of `check` or `drill`.
#[derive(Clone, Copy)]
pub struct Conclusion<'v, 'a> {
    pub verdict: &'v Verdict<'a>,
    /// `None` for a prediction, which leaves no evidence.
    pub sealed: Option<&'v verdict::Sealed>,
    /// `None` unless the contract was to be updated.
    pub update: Option<&'v update::Update>,
}
