//! Finds the files and folders that a glob names.

use super::{FileKind, Files, FolderEntry};
use crate::glob::has_wildcard;
use anyhow::Result;
use globset::GlobBuilder;
use std::path::{Path, PathBuf};

/// The files that `glob` matches, relative to `folder`, in order.
pub fn find_files(files: &dyn Files, folder: &Path, glob: &str) -> Result<Vec<PathBuf>> {
    let found = find(files, folder, glob)?.into_iter();
    let only_files = found.filter(|entry| entry.kind == FileKind::File);
    Ok(only_files.map(|entry| entry.path).collect())
}

/// All that `glob` matches, relative to `folder`, in order.
///
/// `*` stays within a folder, and `**` crosses folders. As in a shell, neither matches a name that
/// starts with a dot. An exact name is never read as a glob.
pub fn find(files: &dyn Files, folder: &Path, glob: &str) -> Result<Vec<FolderEntry>> {
    let exact = folder.join(glob);
    if let Some(kind) = files.kind(&exact)? {
        return Ok(vec![FolderEntry {
            path: exact,
            name: glob.to_owned(),
            kind,
        }]);
    }
    let parts: Vec<_> = glob.trim_end_matches('/').split('/').collect();
    let Some(first_wild) = parts.iter().position(|part| has_wildcard(part)) else {
        return Ok(Vec::new());
    };
    let (fixed, wild) = parts.split_at(first_wild);
    let base = folder.join(String::from_iter(
        fixed.iter().map(|part| format!("{part}/")),
    ));
    if files.kind(&base)? != Some(FileKind::Folder) {
        return Ok(Vec::new());
    }
    let matcher = GlobBuilder::new(&wild.join("/"))
        .literal_separator(true)
        .build()?
        .compile_matcher();
    let mut walk = Walk {
        files,
        max_depth: if wild.contains(&"**") {
            usize::MAX
        } else {
            wild.len()
        },
        wants_hidden: wild.iter().any(|part| part.starts_with('.')),
        ancestors: Vec::new(),
        entries: Vec::new(),
    };
    walk.enter(&base)?;
    let is_match = |path: &Path| {
        path.strip_prefix(&base)
            .is_ok_and(|rest| matcher.is_match(rest))
    };
    walk.entries.retain(|entry| is_match(&entry.path));
    Ok(walk.entries)
}

struct Walk<'a> {
    files: &'a dyn Files,
    max_depth: usize,
    wants_hidden: bool,
    /// The folders that led here. A link to one of them is not followed.
    ancestors: Vec<PathBuf>,
    entries: Vec<FolderEntry>,
}

impl Walk<'_> {
    /// A folder that cannot be read is an error, since it may hold a file that matches.
    fn enter(&mut self, folder: &Path) -> Result<()> {
        let identity = self.files.identity(folder);
        if self.ancestors.len() == self.max_depth || self.ancestors.contains(&identity) {
            return Ok(());
        }
        self.ancestors.push(identity);
        for entry in self.files.list(folder)? {
            if entry.name.starts_with('.') && !self.wants_hidden {
                continue;
            }
            self.entries.push(entry.clone());
            if entry.kind == FileKind::Folder {
                self.enter(&entry.path)?;
            }
        }
        self.ancestors.pop();
        Ok(())
    }
}
