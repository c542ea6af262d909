//! Views of results. Nothing here touches a broker.

pub mod diff;
pub mod draft;
pub mod explain;
pub mod lint;
pub mod phrases;
pub mod verdict;
pub mod verification;

use crate::text::{markdown, printable};

/// Columns for a terminal, under the first of `rows`.
pub fn table<const N: usize>(rows: &[[String; N]]) -> String {
    let mut table = comfy_table::Table::new();
    table.load_style(comfy_table::presets::NOTHING);
    table.add_rows(
        rows.iter()
            .map(|row| row.iter().map(|cell| printable(cell)).collect::<Vec<_>>()),
    );
    table
        .column_iter_mut()
        .for_each(|column| _ = column.set_padding((0, 2)));
    table.trim_fmt() + "\n"
}

pub fn markdown_table<const N: usize>(rows: &[[String; N]]) -> String {
    let line = |row: &[String; N]| {
        format!(
            "| {} |\n",
            row.each_ref().map(|cell| markdown(cell)).join(" | ")
        )
    };
    let mut lines: Vec<_> = rows.iter().map(line).collect();
    lines.insert(lines.len().min(1), format!("|{}\n", "---|".repeat(N)));
    lines.concat()
}
