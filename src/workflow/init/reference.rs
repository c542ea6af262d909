//! The paths, globs and addresses by which a drafted contract names its topology.

use super::STDOUT;
use crate::{glob::has_wildcard, text, workflow::inputs::is_address};
use std::path::{Component, Path, PathBuf};

/// How a contract at `output` names all of `sources`. It names none if one is stdin or a pipe, which
/// cannot be read again, since the rest would be a smaller topology.
pub fn references_to(sources: &[String], output: &Path) -> Vec<String> {
    let references = sources.iter().map(|source| reference_to(source, output));
    references.collect::<Option<_>>().unwrap_or_default()
}

fn reference_to(source: &str, output: &Path) -> Option<String> {
    if is_address(source) {
        return Some(text::without_credentials(source));
    }
    let source = Path::new(source);
    let (source_folder, rest) = split(source)?;
    let contract_folder = real_folder_of(output)?;

    // A contract on stdout may be saved anywhere, and folders that share only the root do not move
    // together. In both cases a path that was given as absolute stays so.
    let share_only_the_root = shared_components(&contract_folder, &source_folder) <= 1;
    let folder = if source.is_absolute() && (share_only_the_root || output == Path::new(STDOUT)) {
        source_folder
    } else {
        relative_path(&contract_folder, &source_folder)
    };
    let reference: PathBuf = folder.iter().chain(&rest).collect();
    if reference.as_os_str().is_empty() {
        return Some(".".to_owned());
    }
    Some(reference.display().to_string())
}

/// A folder as an absolute path without links, and the name or glob that `source` is within it.
fn split(source: &Path) -> Option<(PathBuf, PathBuf)> {
    let here = Path::new(".");
    if source.is_file() || (source.is_dir() && source.is_symlink()) {
        return Some((real_folder_of(source)?, source.file_name()?.into()));
    }
    if here.join(source).is_dir() {
        return Some((here.join(source).canonicalize().ok()?, PathBuf::new()));
    }
    let mut parts = source.iter();
    let first_wild = parts.position(|part| has_wildcard(&part.to_string_lossy()))?;
    let fixed: PathBuf = source.iter().take(first_wild).collect();
    let glob = source.iter().skip(first_wild).collect();
    Some((here.join(fixed).canonicalize().ok()?, glob))
}

/// The folder that holds `file`, as an absolute path without links. The file need not exist.
fn real_folder_of(file: &Path) -> Option<PathBuf> {
    Path::new(".").join(file).parent()?.canonicalize().ok()
}

fn shared_components(a: &Path, b: &Path) -> usize {
    let pairs = a.components().zip(b.components());
    pairs.take_while(|(a, b)| a == b).count()
}

/// The way from one absolute folder to another.
fn relative_path(from: &Path, to: &Path) -> PathBuf {
    let shared = shared_components(from, to);
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    up.chain(to.components().skip(shared)).collect()
}
