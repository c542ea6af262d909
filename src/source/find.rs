//! Finds the files that a glob names.

use crate::glob::has_wildcard;
use anyhow::Result;
use globset::GlobBuilder;
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

/// The files that `glob` matches, relative to `folder`, in order.
///
/// `*` stays within a folder, and `**` crosses folders. As in a shell, neither matches a name that
/// starts with a dot. The exact name of a file is never read as a glob.
pub fn find_files(folder: &Path, glob: &str) -> Result<Vec<PathBuf>> {
    let exact = folder.join(glob);
    if exact.is_file() {
        return Ok(vec![exact]);
    }
    let parts: Vec<_> = glob.split('/').collect();
    let Some(first_wild) = parts.iter().position(|part| has_wildcard(part)) else {
        return Ok(Vec::new());
    };
    let (fixed, wild) = parts.split_at(first_wild);
    let base = folder.join(
        fixed
            .iter()
            .map(|part| format!("{part}/"))
            .collect::<String>(),
    );
    let start = Path::new(".").join(&base);
    if !start.is_dir() {
        return Ok(Vec::new());
    }
    let matcher = GlobBuilder::new(&wild.join("/"))
        .literal_separator(true)
        .build()?
        .compile_matcher();
    let depth = if wild.contains(&"**") {
        usize::MAX
    } else {
        wild.len()
    };
    let wants_hidden = wild.iter().any(|part| part.starts_with('.'));

    let walk = WalkDir::new(&start)
        .min_depth(1)
        .max_depth(depth)
        .follow_links(true)
        .sort_by_file_name();
    let mut found = Vec::new();
    for entry in walk
        .into_iter()
        .filter_entry(|entry| wants_hidden || !is_hidden(entry))
    {
        // A folder that cannot be read is an error, since it may hold a file that matches.
        let entry = entry?;
        let relative = entry.path().strip_prefix(&start)?;
        if entry.file_type().is_file() && matcher.is_match(relative) {
            found.push(base.join(relative));
        }
    }
    Ok(found)
}

fn is_hidden(entry: &walkdir::DirEntry) -> bool {
    entry.file_name().as_encoded_bytes().starts_with(b".")
}
