//! Everything that ties routeproof to Unix.

use rustix::process::{Pid, Signal, WaitOptions};
use std::{
    fs,
    fs::File,
    io,
    io::Write,
    os::unix::{
        fs::{DirBuilderExt, OpenOptionsExt},
        process::CommandExt,
    },
    path::{Path, PathBuf},
    process::Command,
};
use tokio::signal::unix::{SignalKind, signal};

/// Listens for SIGINT and SIGTERM from now on. The future gives the number of the first to come.
pub fn stop_signal() -> io::Result<impl Future<Output = u8>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => 2,
            _ = terminate.recv() => 15,
        }
    })
}

/// Makes a write past the file size limit an error, as on a full disk. By default it would kill the
/// process.
pub fn survive_file_size_limit() -> io::Result<()> {
    signal(SignalKind::from_raw(Signal::XFSZ.as_raw())).map(drop)
}

/// A command that runs `script` in a process group of its own. The terminal's Ctrl-C then does not
/// reach it, so that we can clean up before it stops.
pub fn detached_shell(script: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command
        .arg("-c")
        .arg(script)
        .arg("routeproof-node")
        .process_group(0);
    command
}

/// Makes the processes of a killed node our children, so that [`reap_group`] can reap them. In a
/// container there may be no init process to do that.
pub fn adopt_orphans() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
}

/// Reaps the killed group that `leader` started, and any other child that has ended.
pub fn reap_group(leader: u32) {
    while pid(leader)
        .is_some_and(|group| rustix::process::waitpgid(group, WaitOptions::empty()).is_ok())
    {}
    while let Ok(Some(_)) = rustix::process::wait(WaitOptions::NOHANG) {}
}

/// `None` for 0 and 1, which as the id of a group would mean our own group, or every process.
fn pid(number: u32) -> Option<Pid> {
    Pid::from_raw(i32::try_from(number).ok().filter(|number| *number > 1)?)
}

/// Kills the process group that `leader` started.
pub fn kill_group(leader: u32) {
    if let Some(pid) = pid(leader) {
        let _ = rustix::process::kill_process_group(pid, Signal::KILL);
    }
}

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    fs::DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(path)
}

pub fn write_private(path: &Path, contents: &str) -> io::Result<()> {
    File::options()
        .write(true)
        .create(true)
        .truncate(true)
        .mode(0o600)
        .open(path)?
        .write_all(contents.as_bytes())
}

/// A folder as a file, which can be locked, and fsynced to make its entries durable.
pub fn open_folder(path: &Path) -> io::Result<File> {
    File::open(path)
}

/// Sets disk space aside for the next `bytes` of `file`, where the system can. It fails only if the
/// disk is full.
pub fn reserve(file: &File, bytes: u64) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    if let Err(error @ (rustix::io::Errno::NOSPC | rustix::io::Errno::DQUOT)) =
        rustix::fs::fallocate(
            file,
            rustix::fs::FallocateFlags::KEEP_SIZE,
            file.metadata()?.len(),
            bytes,
        )
    {
        return Err(error.into());
    }
    let _ = (file, bytes);
    Ok(())
}

pub fn cache_folder() -> Option<PathBuf> {
    let chosen = std::env::var_os("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .filter(|path| path.is_absolute());
    let usual = if cfg!(target_os = "macos") {
        "Library/Caches"
    } else {
        ".cache"
    };
    chosen.or_else(|| Some(std::env::home_dir()?.join(usual)))
}

/// Such as `Linux 6.1.0 x86_64`.
pub fn os() -> String {
    let name = rustix::system::uname();
    [name.sysname(), name.release(), name.machine()]
        .map(|part| part.to_string_lossy())
        .join(" ")
}
