//! The path or address by which a drafted contract names its topology.

use super::STDOUT;
use crate::{text, workflow::inputs::is_address};
use std::path::{Component, Path, PathBuf};

/// How a contract at `output` names the topology. `None` for stdin or a pipe, which cannot be read
/// again.
pub fn reference_to(source: &str, output: &Path) -> Option<String> {
    if is_address(source) {
        return Some(text::without_credentials(source));
    }
    let source = Path::new(source);
    if !source.is_file() {
        return None;
    }
    let contract_folder = real_folder_of(output)?;
    let source_folder = real_folder_of(source)?;

    // A contract on stdout may be saved anywhere, and folders that share only the root do not move
    // together. In both cases a path that was given as absolute stays so.
    let share_only_the_root = shared_components(&contract_folder, &source_folder) <= 1;
    let folder = if source.is_absolute() && (share_only_the_root || output == Path::new(STDOUT)) {
        source_folder
    } else {
        relative_path(&contract_folder, &source_folder)
    };
    Some(folder.join(source.file_name()?).display().to_string())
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
