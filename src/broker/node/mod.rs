//! Starts and stops private RabbitMQ nodes.
//!
//! A throwaway node lasts for one command. The kept node lasts from `broker up` to `broker down`.

mod folders;
mod preload;
mod settings;

pub(super) use folders::kept as kept_folder;
pub use settings::Settings;

use super::install::{Installation, last_lines};
use crate::{
    error,
    progress::spinner,
    rabbitmq::{
        Series,
        plugins::{FEDERATION, MQTT, PLUGINS, SHOVEL},
    },
    unix,
};
use anyhow::{Context, Result, bail};
use std::{
    fs::{self, File},
    path::Path,
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};
use tracing::debug;

/// The vhost that a private node starts with.
pub const DEFAULT_VHOST: &str = "routeproof-lab";

const BOOT_DEADLINE: Duration = Duration::from_secs(120);

/// How often a node is started. Another process can take a port between our finding it free and
/// the node's opening it.
const MAX_STARTS: usize = 3;

/// What a node or its supervisor writes to the log when a port is taken.
const PORT_TAKEN_MESSAGES: [&str; 3] = ["eaddrinuse", "already in use", "in use by"];

/// A running node. When it is dropped it stops, and its folder is deleted.
pub struct Node {
    settings: Settings,
    /// The shell that runs `supervise.sh`, and leads the node's process group.
    supervisor: Option<Child>,
    /// The lock on a throwaway's folder.
    owner_lock: Option<File>,
    /// Set for the kept node once it has started, so that dropping it leaves it running.
    outlives_us: bool,
}

/// What [`up`] did.
pub enum Up {
    Started(Settings),
    AlreadyRunning(Settings),
}

/// What [`down`] did.
pub enum Down {
    Stopped,
    WasNotRunning,
}

impl Node {
    pub async fn throwaway(series: Option<Series>, plugins: &[&str]) -> Result<Node> {
        let installation = Installation::find(series).await?;
        Node::start(&installation, plugins, &folders::new_throwaway_name()).await
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    async fn start(installation: &Installation, plugins: &[&str], name: &str) -> Result<Node> {
        let _spinner = spinner(&format!("starting RabbitMQ {}", installation.version));
        let mut starts = 0;
        loop {
            let folder = folders::create(name).await?;
            let mut node = Node {
                settings: Settings::create(&folder.path, installation, plugins)?,
                supervisor: None,
                owner_lock: folder.owner_lock,
                outlives_us: false,
            };
            starts += 1;
            match node.boot().await {
                Ok(()) => return Ok(node),
                Err(error) if starts < MAX_STARTS && says_port_is_taken(&error.to_string()) => {
                    debug!("a port was taken, so the node gets new ones");
                }
                Err(error) => return Err(error),
            }
        }
    }

    /// Starts the node's processes, and waits until its log says that it is ready.
    async fn boot(&mut self) -> Result<()> {
        debug!(
            version = self.settings.version,
            folder = %self.settings.folder.display(),
            amqp_port = self.settings.amqp_port,
            api_port = self.settings.api_port,
            "starting a node"
        );
        let log_path = self.settings.folder.join(folders::LOG);
        let supervisor = self.spawn_supervisor(&log_path)?;
        let supervisor = self.supervisor.insert(supervisor);
        self.settings.pid = supervisor.id();
        self.settings.save()?;
        let started = Instant::now();
        loop {
            // The log is read second, so that it is complete if the node has ended.
            let has_ended = supervisor.try_wait()?.is_some();
            let log = String::from_utf8_lossy(&fs::read(&log_path)?).into_owned();
            if has_ended || started.elapsed() > BOOT_DEADLINE {
                let version = &self.settings.version;
                bail!("RabbitMQ {version} did not start:\n{}", failure_in(&log));
            }
            if log.contains("Server startup complete") {
                debug!(pid = self.settings.pid, "the node is up");
                return Ok(());
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }

    /// Our handles on the log are closed when this returns, so only the node holds the lock on it.
    fn spawn_supervisor(&self, log_path: &Path) -> Result<Child> {
        let _ = fs::remove_file(log_path);
        let log = File::options().append(true).create(true).open(log_path)?;
        log.lock()?;
        unix::adopt_orphans();
        let mut command = unix::detached_shell(include_str!("supervise.sh"));
        self.settings.isolate(&mut command)?;
        command.env("ERL_AFLAGS", preload::erlang_flags(&self.settings.plugins));
        command.arg(self.settings.scripts.join("rabbitmq-server"));
        // A throwaway ends when its stdin closes, which also happens if we are killed.
        if self.owner_lock.is_some() {
            command.arg("tied");
        }
        command
            .stdin(Stdio::piped())
            .stdout(log.try_clone()?)
            .stderr(log)
            .spawn()
            .context("cannot start RabbitMQ")
    }

    fn kill(&mut self) {
        let Some(mut supervisor) = self.supervisor.take() else {
            return;
        };
        // It is our child, so until it is reaped its id cannot pass to another process.
        if matches!(supervisor.try_wait(), Ok(None)) {
            unix::kill_group(supervisor.id());
        }
        folders::kill_node(&self.settings.folder, supervisor.id());
        unix::reap_group(supervisor.id());
    }

    /// Ends the node with `kill -9`, and starts it again on the same data.
    pub async fn crash_and_restart(&mut self) -> Result<()> {
        let _spinner = spinner("restarting RabbitMQ");
        self.kill();
        self.boot().await
    }

    pub async fn raise_memory_alarm(&self) -> Result<()> {
        self.set_memory_watermark("0.0").await
    }

    pub async fn clear_memory_alarm(&self) -> Result<()> {
        self.set_memory_watermark("0.6").await
    }

    async fn set_memory_watermark(&self, fraction: &str) -> Result<()> {
        let mut command = Command::new(self.settings.scripts.join("rabbitmqctl"));
        self.settings.isolate(&mut command)?;
        let mut command = tokio::process::Command::from(command);
        command
            .args(["set_vm_memory_high_watermark", fraction])
            .stdin(Stdio::null())
            .kill_on_drop(true);
        let output = tokio::time::timeout(BOOT_DEADLINE, command.output())
            .await
            .context("rabbitmqctl did not finish")?
            .context("cannot run rabbitmqctl")?;
        if !output.status.success() {
            let stderr = String::from_utf8_lossy(&output.stderr);
            bail!("rabbitmqctl failed:\n{}", last_lines(&stderr));
        }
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

/// The kept node, if it runs.
pub fn kept() -> Result<Option<Settings>> {
    let folder = folders::kept()?;
    match Settings::load(&folder) {
        Some(settings) if folders::is_running(&folder) => Ok(Some(settings)),
        _ => Ok(None),
    }
}

/// Starts the kept node unless it runs. It gets every plugin, since it may serve any check.
pub async fn up(series: Option<Series>) -> Result<Up> {
    let _lock = folders::lock_kept().await?;
    if let Some(running) = kept()? {
        let version = &running.version;
        if let Some(series) = series
            && Series::of_version(version) != Some(series)
        {
            return Err(error::setup(format!(
                "RabbitMQ {version} is up, not {series}; run `routeproof broker down` first"
            )));
        }
        return Ok(Up::AlreadyRunning(running));
    }
    let installation = Installation::find(series).await?;
    let mut plugins = Vec::from(PLUGINS.map(|plugin| plugin.name));
    for plugin in SHOVEL.into_iter().chain(FEDERATION).chain([MQTT]) {
        if !plugins.contains(&plugin) {
            plugins.push(plugin);
        }
    }
    let mut node = Node::start(&installation, &plugins, folders::KEPT).await?;
    node.outlives_us = true;
    Ok(Up::Started(node.settings.clone()))
}

/// Stops the kept node, and deletes its data.
pub async fn down() -> Result<Down> {
    let _lock = folders::lock_kept().await?;
    let folder = folders::kept()?;
    let done = match kept()? {
        Some(running) => {
            folders::kill_node(&folder, running.pid);
            Down::Stopped
        }
        None => Down::WasNotRunning,
    };
    if folders::is_running(&folder) {
        bail!("the node in {} did not stop", folder.display());
    }
    folders::delete_kept().await?;
    Ok(done)
}

/// The part of a node's log that says best why it did not start.
fn failure_in(log: &str) -> String {
    match log.lines().find(|line| says_port_is_taken(line)) {
        Some(line) => line.to_owned(),
        None => last_lines(log),
    }
}

fn says_port_is_taken(text: &str) -> bool {
    PORT_TAKEN_MESSAGES
        .iter()
        .any(|message| text.contains(message))
}
