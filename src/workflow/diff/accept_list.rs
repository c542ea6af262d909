//! Reads and writes the list of reviewed changes: one id on a line, and `#` starts a comment.

use crate::{
    analysis::diff::{AcceptEntry, Diff, is_accept_id},
    error, report, source,
};
use anyhow::{Context, Result};
use std::path::Path;

const MAX_BYTES: u64 = 64 << 20;

pub fn read(path: &Path) -> Result<Vec<AcceptEntry>> {
    let file = path.display();
    let text = source::decode(source::read(path, MAX_BYTES)?)
        .map_err(|why| error::bad_input(format!("{file}: {why}")))?;
    let mut entries = Vec::new();
    for (index, line) in text.lines().enumerate() {
        let id = line.split('#').next().unwrap_or_default().trim();
        if id.is_empty() {
            continue;
        }
        if !is_accept_id(id) {
            return Err(error::bad_input(format!(
                "{file}: line {} is not the id of a change; --write-accept writes such a list",
                index + 1
            )));
        }
        entries.push(AcceptEntry {
            id: id.to_owned(),
            text: line.trim().to_owned(),
        });
    }
    Ok(entries)
}

/// Writes a list of every id. It replaces only an earlier list, so that a slip in the
/// arguments cannot destroy a definitions file.
pub fn write(path: &Path, diff: &Diff) -> Result<()> {
    let file = path.display();
    if path.is_file() && read(path).is_err() {
        return Err(error::bad_input(format!(
            "{file} exists and is not a list of changes"
        )));
    }
    std::fs::write(path, report::diff::accept_list::render(diff))
        .with_context(|| format!("cannot write {file}"))
}
