//! Everything that ties routeproof to Unix.

use rustix::process::{Pid, Signal, WaitOptions};
use std::{
    fs,
    fs::File,
    io,
    io::Write,
    os::unix::{
        fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt},
        process::{CommandExt, ExitStatusExt},
    },
    path::{Path, PathBuf},
    process::{Command, ExitStatus, Stdio},
    task::Poll,
    time::Duration,
};
use tokio::signal::unix::{SignalKind, signal};

/// Listens for SIGINT and SIGTERM from now on. The future gives the number of the first to come.
pub fn stop_signal() -> io::Result<impl Future<Output = u8>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => INTERRUPT,
            _ = terminate.recv() => TERMINATE,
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

/// What a new file gets, before the user's umask takes some away.
pub fn usual_file_permissions() -> fs::Permissions {
    fs::Permissions::from_mode(0o666)
}

pub const INTERRUPT: u8 = 2;
pub const TERMINATE: u8 = 15;

/// The signals that ask a process to end, for one that runs a command on behalf of its user.
pub struct Signals {
    /// Each with its number.
    streams: Vec<(u8, tokio::signal::unix::Signal)>,
    helper: GroupMember,
}

/// A shell in our process group that ends when it gets one of those signals, or when we end.
struct GroupMember {
    shell: tokio::process::Child,
    _stdin: Option<tokio::process::ChildStdin>,
}

impl Signals {
    pub fn listen() -> io::Result<Signals> {
        const HANG_UP: u8 = 1;
        const QUIT: u8 = 3;
        let mut streams = Vec::new();
        for number in [HANG_UP, INTERRUPT, QUIT, TERMINATE] {
            streams.push((number, signal(SignalKind::from_raw(number.into()))?));
        }
        Ok(Signals {
            streams,
            helper: GroupMember::start()?,
        })
    }

    /// The number of the next signal.
    pub async fn next(&mut self) -> u8 {
        std::future::poll_fn(|context| {
            for (number, stream) in &mut self.streams {
                if stream.poll_recv(context).is_ready() {
                    return Poll::Ready(*number);
                }
            }
            Poll::Pending
        })
        .await
    }

    /// Whether the latest signal went to our whole process group, as Ctrl-C does. The command then
    /// has it already, and many programs take a second one as an order to skip their cleanup.
    pub async fn has_reached_the_group(&mut self) -> io::Result<bool> {
        const PATIENCE: Duration = Duration::from_millis(250);
        let has_ended = tokio::time::timeout(PATIENCE, self.helper.shell.wait()).await;
        if has_ended.is_ok() {
            self.helper = GroupMember::start()?;
        }
        Ok(has_ended.is_ok())
    }

    /// The id of the process by which that is told.
    pub fn helper(&self) -> Option<u32> {
        self.helper.shell.id()
    }
}

impl GroupMember {
    fn start() -> io::Result<GroupMember> {
        let mut shell = tokio::process::Command::new("/bin/sh")
            .args(["-c", "trap exit HUP INT QUIT TERM; read -r _"])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .kill_on_drop(true)
            .spawn()?;
        // Waiting for a child would close its stdin.
        let stdin = shell.stdin.take();
        Ok(GroupMember {
            shell,
            _stdin: stdin,
        })
    }
}

pub fn send_signal(process: u32, number: u8) {
    if let (Some(process), Some(signal)) = (pid(process), Signal::from_named_raw(number.into())) {
        let _ = rustix::process::kill_process(process, signal);
    }
}

/// The signal that ended a process, if one did.
pub fn ending_signal(status: ExitStatus) -> Option<u8> {
    u8::try_from(status.signal()?).ok()
}

pub struct Process {
    pub id: u32,
    pub name: String,
    /// Whether it has left our session.
    pub is_daemon: bool,
    parent: u32,
    has_ended: bool,
}

/// Our children and all below them, but for the processes in `except` and all below those. Children
/// that have ended are reaped. It needs Linux's `/proc`, and finds none without that.
pub fn descendants(except: &[u32]) -> Vec<Process> {
    let our_id = std::process::id();
    let mut others = all_processes();
    others.retain(|process| !except.contains(&process.id));
    let mut found = Vec::new();
    let mut parents = vec![our_id];
    while let Some(parent) = parents.pop() {
        for process in others.extract_if(.., |process| process.parent == parent) {
            parents.push(process.id);
            // One that has only just ended may have left a child that this listing has missed. So
            // it counts once more.
            if process.has_ended && parent == our_id && pid(process.id).is_some() {
                let _ = rustix::process::waitpid(pid(process.id), WaitOptions::NOHANG);
            }
            found.push(process);
        }
    }
    found
}

fn all_processes() -> Vec<Process> {
    let stat_of = |folder: &Path| fs::read_to_string(folder.join("stat")).ok();
    let ours = stat_of(Path::new("/proc/self")).unwrap_or_default();
    let our_session = stat_fields(&ours).and_then(|stat| stat.get(4).copied());
    let process = |entry: fs::DirEntry| {
        let id = entry.file_name().to_str()?.parse().ok()?;
        let stat = stat_of(&entry.path())?;
        let [name, state, parent, _group, session, ..] = stat_fields(&stat)?[..] else {
            return None;
        };
        Some(Process {
            id,
            name: name.to_owned(),
            is_daemon: Some(session) != our_session,
            parent: parent.parse().ok()?,
            has_ended: state == "Z",
        })
    };
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(process).collect()
}

/// The fields after the id. The first is the name, in brackets, which may hold any character.
fn stat_fields(stat: &str) -> Option<Vec<&str>> {
    let (_, after_id) = stat.split_once('(')?;
    let (name, rest) = after_id.rsplit_once(')')?;
    Some([name].into_iter().chain(rest.split_whitespace()).collect())
}
