//! Creates and locks the folders that hold evidence, so that they outlast a power cut.

use crate::{progress::say, unix};
use anyhow::{Context, Result};
use std::{
    fs::{self, File, TryLockError},
    io,
    path::{Path, PathBuf},
};

/// Creates `folder` and its parents, unless they exist.
pub fn create(folder: &Path) -> Result<()> {
    create_and_sync(folder).with_context(|| format!("cannot create {}", folder.display()))
}

/// A new folder is on disk only after an fsync of the folder that lists it.
fn create_and_sync(folder: &Path) -> io::Result<()> {
    let folder = std::path::absolute(folder)?;
    let new_folders = folder.ancestors().take_while(|path| !path.exists()).count();
    fs::create_dir_all(&folder)?;
    for parent in folder.ancestors().skip(1).take(new_folders) {
        sync(parent)?;
    }
    Ok(())
}

/// Creates a folder in `parent` that no other run has, named after the time.
pub fn create_for_run(parent: &Path) -> Result<PathBuf> {
    create(parent)?;
    loop {
        let time = chrono::Utc::now().format("%Y%m%dT%H%M%SZ");
        let folder = parent.join(format!("{time}-{:04x}", fastrand::u16(..)));
        match fs::create_dir(&folder).and_then(|()| sync(parent)) {
            Ok(()) => return Ok(folder),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => continue,
            Err(error) => {
                return Err(error).context(format!("cannot create {}", folder.display()));
            }
        }
    }
}

/// Waits until no other process has `folder` locked. The lock lasts as long as the handle.
pub fn lock(folder: &Path) -> Result<File> {
    let cannot_use = || format!("cannot use {}", folder.display());
    let handle = unix::open_folder(folder).with_context(cannot_use)?;
    if let Err(TryLockError::WouldBlock) = handle.try_lock() {
        say(&format!(
            "waiting for another routeproof to finish with {}",
            folder.display()
        ));
    }
    handle.lock().with_context(cannot_use)?;
    Ok(handle)
}

/// Puts the folder's list of files on disk.
pub fn sync(folder: &Path) -> io::Result<()> {
    unix::open_folder(folder)?.sync_all()
}

pub fn has_entries(folder: &Path) -> bool {
    fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some())
}

pub fn file_names(folder: &Path) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder)? {
        names.push(entry?.file_name().to_string_lossy().into_owned());
    }
    Ok(names)
}
