//! Starts and stops private RabbitMQ nodes.
//!
//! Two locks say who is alive, and the kernel releases both however a process ends. The owner of a throwaway node locks
//! its folder. Every process of a node inherits a lock on its log.

mod settings;

pub use settings::Settings;

use super::install::{Installation, home, last_lines, lock};
use crate::{
    error,
    progress::spinner,
    rabbitmq::{Series, plugins::PLUGINS},
    unix,
};
use anyhow::{Context, Result, bail};
use std::{
    fs,
    fs::File,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

/// The vhost that a private node starts with.
pub const DEFAULT_VHOST: &str = "routeproof-lab";
const LOG: &str = "node.log";
const KEPT: &str = "kept";
const BOOT_DEADLINE: Duration = Duration::from_secs(120);

/// Stops, and takes its folder with it, when it is dropped.
pub struct Node {
    settings: Settings,
    supervisor: Option<Child>,
    /// The lock on a throwaway's folder. The node of `broker up` has no owner.
    owner: Option<File>,
    outlives_us: bool,
}

impl Node {
    pub async fn throwaway(series: Option<Series>, plugins: &[&str]) -> Result<Node> {
        let installation = Installation::find(series).await?;
        Node::start(
            &installation,
            plugins,
            &uuid::Uuid::new_v4().simple().to_string()[..12],
        )
        .await
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    async fn start(installation: &Installation, plugins: &[&str], name: &str) -> Result<Node> {
        let _spinner = spinner(&format!("starting RabbitMQ {}", installation.version));
        let mut tries = 1..3;
        loop {
            let (folder, owner) = claim(name).await?;
            let settings = Settings::create(&folder, installation, plugins)?;
            let mut node = Node {
                settings,
                supervisor: None,
                owner,
                outlives_us: false,
            };
            match node.boot().await {
                // Another process took a port between our finding it free and the node's opening it.
                Err(error) if is_port_taken(&error.to_string()) && tries.next().is_some() => {}
                booted => return booted.map(|()| node),
            }
        }
    }

    async fn boot(&mut self) -> Result<()> {
        let path = self.settings.folder.join(LOG);
        let _ = fs::remove_file(&path);
        let log = File::options().append(true).create(true).open(&path)?;
        log.lock()?;
        unix::adopt_orphans();
        let mut command = unix::detached_shell(include_str!("supervise.sh"));
        self.settings.isolate(&mut command)?;
        command
            .arg(self.settings.scripts.join("rabbitmq-server"))
            .args(self.owner.as_ref().map(|_| "tied"));
        command
            .stdin(Stdio::piped())
            .stdout(log.try_clone()?)
            .stderr(log);
        let supervisor = self
            .supervisor
            .insert(command.spawn().context("cannot start RabbitMQ")?);
        drop(command);
        self.settings.pid = supervisor.id();
        self.settings.save()?;
        let started = Instant::now();
        loop {
            let has_ended = supervisor.try_wait()?.is_some();
            let log = String::from_utf8_lossy(&fs::read(&path)?).into_owned();
            if has_ended || started.elapsed() > BOOT_DEADLINE {
                let cause = log
                    .lines()
                    .find(|line| is_port_taken(line))
                    .map_or_else(|| last_lines(&log), str::to_owned);
                bail!("RabbitMQ {} did not start:\n{cause}", self.settings.version);
            }
            if log.contains("Server startup complete") {
                return Ok(());
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }

    fn kill(&mut self) {
        if let Some(mut supervisor) = self.supervisor.take() {
            // It is our child, so until it is reaped its id cannot pass to another process.
            if matches!(supervisor.try_wait(), Ok(None)) {
                unix::kill_group(supervisor.id());
            }
            kill(&self.settings.folder, supervisor.id());
            unix::reap_group(supervisor.id());
        }
    }

    /// `kill -9`, and a new start on the same data.
    pub async fn crash_and_restart(&mut self) -> Result<()> {
        let _spinner = spinner("restarting RabbitMQ");
        self.kill();
        self.boot().await
    }

    /// Raises the memory alarm, or clears it.
    pub async fn set_memory_alarm(&self, raised: bool) -> Result<()> {
        let mut command = Command::new(self.settings.scripts.join("rabbitmqctl"));
        self.settings.isolate(&mut command)?;
        command
            .args([
                "set_vm_memory_high_watermark",
                if raised { "0.0" } else { "0.6" },
            ])
            .stdin(Stdio::null());
        let mut command = tokio::process::Command::from(command);
        let output = tokio::time::timeout(BOOT_DEADLINE, command.kill_on_drop(true).output()).await;
        let output = output
            .context("rabbitmqctl did not finish")?
            .context("cannot run rabbitmqctl")?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        anyhow::ensure!(
            output.status.success(),
            "rabbitmqctl failed:\n{}",
            last_lines(&complaint)
        );
        Ok(())
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        if !self.outlives_us {
            self.kill();
            let _ = fs::remove_dir_all(&self.settings.folder);
        }
    }
}

/// The node of `broker up`, if it runs.
pub fn kept() -> Result<Option<Settings>> {
    let folder = home()?.join("nodes").join(KEPT);
    Ok(Settings::load(&folder).filter(|_| is_locked(&folder.join(LOG))))
}

/// Starts the kept node unless it runs, and says whether it is new.
pub async fn up(series: Option<Series>) -> Result<(Settings, bool)> {
    let _turn = lock(&nodes()?.join("kept.lock")).await?;
    if let Some(running) = kept()? {
        if let Some(series) =
            series.filter(|series| Series::of_version(&running.version) != Some(*series))
        {
            let why = format!(
                "RabbitMQ {} is up, not {series}; run `routeproof broker down` first",
                running.version
            );
            return Err(error::setup(why));
        }
        return Ok((running, false));
    }
    let mut node = Node::start(
        &Installation::find(series).await?,
        &PLUGINS.map(|plugin| plugin.name),
        KEPT,
    )
    .await?;
    node.outlives_us = true;
    Ok((node.settings.clone(), true))
}

/// Stops the kept node and deletes its data, and says whether it was running.
pub async fn down() -> Result<bool> {
    let nodes = nodes()?;
    let _turn = lock(&nodes.join("kept.lock")).await?;
    let (folder, running) = (nodes.join(KEPT), kept()?);
    running
        .iter()
        .for_each(|settings| kill(&folder, settings.pid));
    anyhow::ensure!(
        !is_locked(&folder.join(LOG)),
        "the node in {} did not stop",
        folder.display()
    );
    let _sweeping = lock(&nodes.join("folders.lock")).await?;
    clear_abandoned(&nodes);
    if folder.exists() {
        fs::remove_dir_all(&folder)
            .with_context(|| format!("cannot delete {}", folder.display()))?;
    }
    Ok(running.is_some())
}

fn nodes() -> Result<PathBuf> {
    let nodes = home()?.join("nodes");
    unix::create_private_folder(&nodes)
        .with_context(|| format!("cannot create {}", nodes.display()))?;
    Ok(nodes)
}

/// An empty folder for a node, and the owner's lock on it if it is a throwaway's.
async fn claim(name: &str) -> Result<(PathBuf, Option<File>)> {
    let nodes = nodes()?;
    let _sweeping = lock(&nodes.join("folders.lock")).await?;
    clear_abandoned(&nodes);
    let folder = nodes.join(name);
    let _ = fs::remove_dir_all(&folder);
    unix::create_private_folder(&folder)
        .with_context(|| format!("cannot create {}", folder.display()))?;
    let owner = unix::open_folder(&folder)?;
    owner.lock()?;
    Ok((folder, (name != KEPT).then_some(owner)))
}

/// Deletes the folders of throwaway nodes whose owner was killed.
fn clear_abandoned(nodes: &Path) {
    for entry in fs::read_dir(nodes).into_iter().flatten().flatten() {
        let (name, folder) = (
            entry.file_name().to_string_lossy().into_owned(),
            entry.path(),
        );
        if name.len() == 12
            && name.bytes().all(|byte| byte.is_ascii_hexdigit())
            && !is_locked(&folder)
        {
            Settings::load(&folder)
                .iter()
                .for_each(|settings| kill(&folder, settings.pid));
            let _ = fs::remove_dir_all(&folder);
        }
    }
}

/// While the log is locked the group has members, so its id cannot have passed to another process.
fn kill(folder: &Path, leader: u32) {
    let (log, started) = (folder.join(LOG), Instant::now());
    if is_locked(&log) {
        unix::kill_group(leader);
    }
    while is_locked(&log) && started.elapsed() < Duration::from_secs(10) {
        std::thread::sleep(Duration::from_millis(2));
    }
}

fn is_locked(path: &Path) -> bool {
    File::open(path)
        .is_ok_and(|file| matches!(file.try_lock_shared(), Err(fs::TryLockError::WouldBlock)))
}

fn is_port_taken(text: &str) -> bool {
    [
        "eaddrinuse",
        "already in use",
        "in use by",
        "epmd already running",
    ]
    .iter()
    .any(|sign| text.contains(sign))
}
