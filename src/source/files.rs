//! The files and folders from which input is read: those on disk, or those of a git revision.

use crate::error;
use anyhow::Result;
use std::{
    fs,
    path::{Path, PathBuf},
};

/// Every path is one in the work tree. Symbolic links are followed.
pub trait Files {
    /// Reads a file, and refuses one of more than `limit` bytes.
    fn read(&self, path: &Path, limit: u64) -> Result<Vec<u8>>;

    /// `None` if nothing is there.
    fn kind(&self, path: &Path) -> Result<Option<FileKind>>;

    /// What is directly in `folder`, in name order. The empty path is the current folder.
    fn list(&self, folder: &Path) -> Result<Vec<FolderEntry>>;

    /// The same for every path to one file or folder.
    fn identity(&self, path: &Path) -> PathBuf;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    File,
    Folder,
    /// A pipe, a socket, a device, or a link that leads nowhere.
    Other,
}

#[derive(Clone, Debug)]
pub struct FolderEntry {
    /// The folder's path, joined with `name`.
    pub path: PathBuf,
    pub name: String,
    pub kind: FileKind,
}

/// The file system, with `-` for stdin.
pub struct Disk;

impl Files for Disk {
    fn read(&self, path: &Path, limit: u64) -> Result<Vec<u8>> {
        super::read(path, limit)
    }

    fn kind(&self, path: &Path) -> Result<Option<FileKind>> {
        let path = Path::new(".").join(path);
        Ok(match fs::metadata(&path) {
            Ok(metadata) if metadata.is_file() => Some(FileKind::File),
            Ok(metadata) if metadata.is_dir() => Some(FileKind::Folder),
            _ if path.symlink_metadata().is_ok() => Some(FileKind::Other),
            _ => None,
        })
    }

    fn list(&self, folder: &Path) -> Result<Vec<FolderEntry>> {
        let unreadable =
            |cause| error::bad_input(format!("cannot read {}: {cause}", folder.display()));
        let mut entries = Vec::new();
        for entry in fs::read_dir(Path::new(".").join(folder)).map_err(unreadable)? {
            let name = entry.map_err(unreadable)?.file_name();
            let path = folder.join(&name);
            entries.push(FolderEntry {
                name: name.to_string_lossy().into_owned(),
                kind: self.kind(&path)?.unwrap_or(FileKind::Other),
                path,
            });
        }
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(entries)
    }

    fn identity(&self, path: &Path) -> PathBuf {
        let canonical = Path::new(".").join(path).canonicalize();
        canonical.unwrap_or_else(|_| path.to_owned())
    }
}
