//! The folders of private nodes, and the file locks that say who is alive.
//!
//! The owner of a throwaway node locks the node's folder, and every process of a node inherits a
//! lock on its log. The kernel releases both however a process ends, and unlike a process id a lock
//! cannot pass to a stranger.

use super::Settings;
use crate::{
    broker::install::{home, lock},
    unix,
};
use anyhow::{Context, Result};
use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};
use tracing::debug;

pub const LOG: &str = "node.log";

/// The name of the folder of the node of `broker up`.
pub const KEPT: &str = "kept";

/// A throwaway's folder is named with this many hexadecimal digits.
const THROWAWAY_NAME_LENGTH: usize = 12;

const KILL_DEADLINE: Duration = Duration::from_secs(10);

/// An empty folder for a node.
pub struct NewFolder {
    pub path: PathBuf,
    /// The node of `broker up` has no owner, and so no lock.
    pub owner_lock: Option<File>,
}

pub fn new_throwaway_name() -> String {
    let mut name = uuid::Uuid::new_v4().simple().to_string();
    name.truncate(THROWAWAY_NAME_LENGTH);
    name
}

fn is_throwaway_name(name: &str) -> bool {
    name.len() == THROWAWAY_NAME_LENGTH && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The folder of the node of `broker up`. It may not exist.
pub fn kept() -> Result<PathBuf> {
    Ok(home()?.join("nodes").join(KEPT))
}

/// Makes `broker up` and `broker down` take turns.
pub async fn lock_kept() -> Result<File> {
    lock(&root()?.join("kept.lock")).await
}

pub async fn create(name: &str) -> Result<NewFolder> {
    let root = root()?;
    let _folders_lock = lock_folders(&root).await?;
    delete_abandoned(&root);
    let path = root.join(name);
    let _ = fs::remove_dir_all(&path);
    create_private(&path)?;
    let handle = unix::open_folder(&path)?;
    handle.lock()?;
    let owner_lock = if name == KEPT { None } else { Some(handle) };
    Ok(NewFolder { path, owner_lock })
}

/// Deletes the folder of the node of `broker up`, and those that killed runs have left.
pub async fn delete_kept() -> Result<()> {
    let root = root()?;
    let _folders_lock = lock_folders(&root).await?;
    delete_abandoned(&root);
    let path = root.join(KEPT);
    if path.exists() {
        fs::remove_dir_all(&path).with_context(|| format!("cannot delete {}", path.display()))?;
    }
    Ok(())
}

/// Whether any process of the node in `folder` is alive.
pub fn is_running(folder: &Path) -> bool {
    is_locked(&folder.join(LOG))
}

/// Kills the process group of the node in `folder`, and waits for it to end.
pub fn kill_node(folder: &Path, group_leader: u32) {
    debug!(folder = %folder.display(), pid = group_leader, "stopping a node");
    let started = Instant::now();
    // While the log is locked the group has members, so its id cannot have passed to another.
    if is_running(folder) {
        unix::kill_group(group_leader);
    }
    while is_running(folder) && started.elapsed() < KILL_DEADLINE {
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// The folder that holds the folders of all nodes.
fn root() -> Result<PathBuf> {
    let root = home()?.join("nodes");
    create_private(&root)?;
    Ok(root)
}

fn create_private(folder: &Path) -> Result<()> {
    unix::create_private_folder(folder)
        .with_context(|| format!("cannot create {}", folder.display()))
}

/// Keeps a new folder from being taken for an abandoned one before its owner has locked it.
async fn lock_folders(root: &Path) -> Result<File> {
    lock(&root.join("folders.lock")).await
}

/// Stops the throwaway nodes whose owner was killed, and deletes their folders.
fn delete_abandoned(root: &Path) {
    let Ok(entries) = fs::read_dir(root) else {
        return;
    };
    for entry in entries.flatten() {
        let folder = entry.path();
        if !is_throwaway_name(&entry.file_name().to_string_lossy()) || is_locked(&folder) {
            continue;
        }
        if let Some(settings) = Settings::load(&folder) {
            kill_node(&folder, settings.pid);
        }
        let _ = fs::remove_dir_all(&folder);
    }
}

fn is_locked(path: &Path) -> bool {
    File::open(path)
        .is_ok_and(|file| matches!(file.try_lock_shared(), Err(fs::TryLockError::WouldBlock)))
}
