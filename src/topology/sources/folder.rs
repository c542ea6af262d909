//! Finds what may hold a topology in a folder and those below it.

use crate::{
    progress::say,
    source::{FileKind, Files, FolderEntry},
    topology::formats::terraform,
};
use anyhow::Result;
use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

/// The files that are looked into. Which format one has is then told by its content.
const EXTENSIONS: [&str; 12] = [
    "json", "jsonc", "yaml", "yml", "tfstate", "partial", "tpl", "tftpl", "tmpl", "template",
    "gotmpl", "j2",
];

/// Folders of other people's code, or of build output, which holds copies of the sources.
const FOREIGN_FOLDERS: [&str; 2] = ["node_modules", "site-packages"];

/// A folder with one of these files is a cache, a Python environment, or a run folder of ours,
/// whose topologies are clones.
const MARKS_OF_OUTPUT: [&str; 3] = ["CACHEDIR.TAG", "pyvenv.cfg", "snapshots.jsonl"];

#[derive(Default)]
pub struct Contents {
    pub files: Vec<FoundFile>,
    /// The folders that have `.tf` files.
    pub terraform_modules: Vec<PathBuf>,
}

pub struct FoundFile {
    pub path: PathBuf,
    /// A plan or state there would only repeat the module.
    pub is_in_terraform_module: bool,
}

/// Names that start with a dot are passed over, as are folders that have been `seen`.
pub fn contents(files: &dyn Files, folder: &Path, seen: &mut HashSet<PathBuf>) -> Result<Contents> {
    let mut contents = Contents::default();
    let mut pending = vec![folder.to_owned()];
    while let Some(current) = pending.pop() {
        if !seen.insert(files.identity(&current)) {
            continue;
        }
        let mut entries = files.list(&current)?;
        let is_output = |entry: &FolderEntry| MARKS_OF_OUTPUT.contains(&entry.name.as_str());
        if current != folder && entries.iter().any(is_output) {
            continue;
        }
        entries.retain(|entry| !entry.name.starts_with('.'));
        contents.add_files(&current, &entries);
        for entry in entries.into_iter().rev() {
            if entry.kind == FileKind::Folder && !FOREIGN_FOLDERS.contains(&entry.name.as_str()) {
                pending.push(entry.path);
            }
        }
    }
    Ok(contents)
}

impl Contents {
    fn add_files(&mut self, folder: &Path, entries: &[FolderEntry]) {
        let is_module_file = |entry: &FolderEntry| {
            entry.kind != FileKind::Folder && terraform::is_module_file(&entry.name)
        };
        let is_module = entries.iter().any(is_module_file);
        if is_module {
            self.terraform_modules.push(folder.to_owned());
        }
        for entry in entries {
            if entry.kind == FileKind::Folder
                || is_module_file(entry)
                || !has_known_extension(entry)
            {
                continue;
            }
            if entry.kind == FileKind::Other {
                say(&format!(
                    "warning: {} is no file, and was not read",
                    entry.path.display()
                ));
            } else if is_left_by_a_failed_run(entry, entries) {
                say(&format!(
                    "warning: {} was not read, since a whole recording stands beside it",
                    entry.path.display()
                ));
            } else {
                self.files.push(FoundFile {
                    path: entry.path.clone(),
                    is_in_terraform_module: is_module,
                });
            }
        }
    }
}

fn has_known_extension(entry: &FolderEntry) -> bool {
    let extension = entry
        .name
        .rsplit_once('.')
        .map(|(_, extension)| extension.to_lowercase());
    extension.is_some_and(|extension| EXTENSIONS.contains(&extension.as_str()))
}

fn is_left_by_a_failed_run(entry: &FolderEntry, siblings: &[FolderEntry]) -> bool {
    let whole = entry.name.strip_suffix(".partial");
    whole.is_some_and(|whole| siblings.iter().any(|sibling| sibling.name == whole))
}
