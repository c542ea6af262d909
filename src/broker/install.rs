//! Finds a RabbitMQ installation, or makes one.

use super::download::Download;
use crate::{
    contract::Case,
    error,
    progress::{say, spinner},
    rabbitmq::{
        Series,
        plugins::{FEDERATION, MQTT, PLUGINS, SHOVEL},
    },
    topology::Topology,
    unix,
};
use anyhow::{Context, Result};
use std::{
    env, fs,
    fs::File,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};
use tokio::process::Command;

const INSTALL_DEADLINE: Duration = Duration::from_secs(15 * 60);

/// The last file that an installation gets. It holds the path at which that was made.
const COMPLETE: &str = ".complete";

/// How many lines of a failed command's output an error quotes.
const LINES_QUOTED: usize = 12;

/// The plugins that a node needs to test `cases` on clones of `topologies`.
pub fn plugins_for_check(topologies: &[&Topology], cases: &[&Case]) -> Vec<&'static str> {
    let mut plugins: Vec<_> = topologies
        .iter()
        .flat_map(|topology| plugins_for(topology))
        .collect();
    if cases.iter().any(|case| case.links) {
        for links in topologies.iter().map(|topology| &topology.links) {
            if !links.shovels.is_empty() {
                plugins.extend(SHOVEL);
            }
            if !links.upstreams.is_empty() || !links.upstream_sets.is_empty() {
                plugins.extend(FEDERATION);
            }
        }
    }
    if cases.iter().any(|case| case.message.mqtt.is_some()) {
        plugins.push(MQTT);
    }
    plugins.sort_unstable();
    plugins.dedup();
    plugins
}

/// The plugins that add an exchange type or a policy key that `topology` uses.
pub fn plugins_for(topology: &Topology) -> Vec<&'static str> {
    let is_used = |added: &str| {
        let is_exchange_type = topology
            .exchanges
            .iter()
            .any(|exchange| exchange.kind == added);
        is_exchange_type
            || topology
                .all_policies()
                .any(|policy| policy.definition.contains_key(added))
    };
    PLUGINS
        .iter()
        .filter(|plugin| plugin.adds.iter().any(|added| is_used(added)))
        .map(|plugin| plugin.name)
        .collect()
}

/// Where installations and nodes are kept.
pub fn home() -> Result<PathBuf> {
    let chosen = env::var_os("ROUTEPROOF_HOME")
        .filter(|home| !home.is_empty())
        .map(PathBuf::from);
    let home = chosen.or_else(|| Some(unix::cache_folder()?.join("routeproof")));
    Ok(std::path::absolute(home.context(
        "no cache folder is known; set ROUTEPROOF_HOME",
    )?)?)
}

/// What makes an installation in the cache.
#[derive(Clone, Copy)]
enum Installer {
    CondaTool,
    Download,
}

pub struct Installation {
    /// The folder of `rabbitmq-server` and `rabbitmqctl`.
    pub scripts: PathBuf,
    /// The folder of `erl`, if it is not on `PATH`.
    pub erlang: Option<PathBuf>,
    pub version: String,
    /// The entries of the plugins folder, each a name and a version.
    bundled: Vec<String>,
}

impl Installation {
    /// Tries the cache, then the user's conda tool, then the system's RabbitMQ, and last a download
    /// of our own. The system's may be of any series unless one is `wanted`.
    pub async fn find(wanted: Option<Series>) -> Result<Installation> {
        let series = wanted.unwrap_or(Series::DEFAULT);
        let failure = match Installation::cached(series, Installer::CondaTool).await {
            Ok(installation) => return Ok(installation),
            Err(failure) => failure,
        };
        let mut why = format!("{failure:#}");
        match Installation::system() {
            Some(system) if wanted.is_none() || Series::of_version(&system.version) == wanted => {
                say(&format!(
                    "using the system's RabbitMQ {} ({why})",
                    system.version
                ));
                return Ok(system);
            }
            Some(system) => why += &format!("; the system's RabbitMQ is {}", system.version),
            None => {}
        }
        if conda_tool().is_none() {
            match Installation::cached(series, Installer::Download).await {
                Ok(installation) => return Ok(installation),
                Err(failure) => why += &format!("; {failure:#}"),
            }
        }
        Err(error::setup(format!(
            "RabbitMQ {series} is not installed: {why}.\n\
             Behind a proxy set HTTPS_PROXY, and for a mirror of conda-forge ROUTEPROOF_CONDA_MIRROR.\n\
             Or run `sudo apt-get install rabbitmq-server` or `brew install rabbitmq`, \
             install micromamba (https://mamba.readthedocs.io), or name a broker with --url"
        )))
    }

    pub fn has_plugin(&self, name: &str) -> bool {
        self.bundled.iter().any(|entry| {
            entry
                .strip_prefix(name)
                .is_some_and(|rest| rest.starts_with('-'))
        })
    }

    /// The installation in routeproof's home, which is made if it is not there.
    async fn cached(series: Series, installer: Installer) -> Result<Installation> {
        let brokers = home()?.join("brokers");
        // An installation holds its own path, which must outlast any link that led to it.
        let brokers = unix::create_private_folder(&brokers).and_then(|()| brokers.canonicalize());
        let prefix = brokers
            .context("cannot create the cache; set ROUTEPROOF_HOME")?
            .join(series.to_string());
        if !is_complete(&prefix) {
            let _lock = lock(&prefix.with_file_name("install.lock")).await?;
            // Another routeproof may have installed it while we waited for the lock.
            if !is_complete(&prefix) {
                install(&prefix, series, installer).await?;
            }
        }
        let found = Installation::at(&prefix.join("lib/rabbitmq/sbin/rabbitmq-server"));
        let found = found.with_context(|| format!("{} is damaged; delete it", prefix.display()))?;
        Ok(Installation {
            erlang: Some(prefix.join("bin")),
            ..found
        })
    }

    fn system() -> Option<Installation> {
        // Debian's command on PATH is a wrapper that switches user; Homebrew's may not be on PATH.
        let usual = [
            "/usr/lib/rabbitmq/bin",
            "/opt/homebrew/sbin",
            "/usr/local/sbin",
        ]
        .map(PathBuf::from);
        search_path()
            .into_iter()
            .chain(usual)
            .find_map(|folder| Installation::at(&folder.join("rabbitmq-server")))
    }

    /// The installation to which this `rabbitmq-server` script belongs.
    pub(super) fn at(server: &Path) -> Option<Installation> {
        let scripts = server.canonicalize().ok()?.parent()?.to_owned();
        let entries = fs::read_dir(scripts.parent()?.join("plugins"))
            .ok()?
            .flatten();
        let bundled: Vec<_> = entries
            .map(|entry| entry.file_name().to_string_lossy().into_owned())
            .collect();
        let version = bundled
            .iter()
            .find_map(|entry| entry.strip_prefix("rabbit_common-"))?;
        Some(Installation {
            scripts,
            erlang: None,
            version: version.trim_end_matches(".ez").to_owned(),
            bundled,
        })
    }
}

/// The absolute folders of `PATH`.
pub(super) fn search_path() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .filter(|folder| folder.is_absolute())
        .collect()
}

/// An installation works only where it was made, and a CI cache can be restored anywhere. An empty
/// mark says nothing of the place.
fn is_complete(prefix: &Path) -> bool {
    fs::read(prefix.join(COMPLETE))
        .is_ok_and(|made_at| made_at.is_empty() || made_at == prefix.as_os_str().as_encoded_bytes())
}

fn conda_tool() -> Option<PathBuf> {
    let on_path = |name: &str| {
        let mut candidates = search_path().into_iter().map(|folder| folder.join(name));
        candidates.find(|path| path.is_file())
    };
    ["micromamba", "mamba", "conda"]
        .into_iter()
        .find_map(on_path)
}

async fn install(prefix: &Path, series: Series, installer: Installer) -> Result<()> {
    match installer {
        Installer::CondaTool => {
            let tool = conda_tool().context("none of micromamba, mamba and conda is on PATH")?;
            say(&format!(
                "installing RabbitMQ {series} from conda-forge into {} with {}",
                prefix.display(),
                tool.display()
            ));
            let mut command = Command::new(tool);
            command.args(["create", "--yes", "--quiet", "--override-channels"]);
            command.args(["--channel", "conda-forge", "--prefix"]);
            command.arg(prefix).arg(format!("rabbitmq-server={series}"));
            fill(prefix, command).await
        }
        Installer::Download => {
            let download = Download::fetch(series, prefix.with_file_name("download")).await?;
            say(&format!("installing it into {}", prefix.display()));
            fill(prefix, download.installer(prefix)?).await
        }
    }
}

/// Runs a command that makes an installation at `prefix`. If it fails, nothing is left there.
async fn fill(prefix: &Path, mut command: Command) -> Result<()> {
    let _spinner = spinner("installing");
    let _ = fs::remove_dir_all(prefix);
    let program = Path::new(command.as_std().get_program())
        .display()
        .to_string();
    let run = async {
        let output = command.stdin(Stdio::null()).kill_on_drop(true).output();
        let output = tokio::time::timeout(INSTALL_DEADLINE, output).await;
        let output = output.context("the installation did not finish")?;
        let output = output.with_context(|| format!("cannot run {program}"))?;
        // Micromamba gives some reasons on stdout.
        let printed = [&output.stdout[..], &output.stderr[..]].concat();
        let printed = String::from_utf8_lossy(&printed);
        anyhow::ensure!(
            output.status.success(),
            "{program} failed:\n{}",
            last_lines(&printed)
        );
        Ok(fs::write(
            prefix.join(COMPLETE),
            prefix.as_os_str().as_encoded_bytes(),
        )?)
    };
    let result = run.await;
    if result.is_err() {
        let _ = fs::remove_dir_all(prefix);
    }
    result
}

/// The end of a command's output, without blank lines.
pub(super) fn last_lines(text: &str) -> String {
    let lines: Vec<_> = text
        .lines()
        .filter(|line| !line.trim().is_empty())
        .collect();
    lines[lines.len().saturating_sub(LINES_QUOTED)..].join("\n")
}

/// Locks a file until the result is dropped. It waits without blocking, so that a signal is still
/// heard.
pub(super) async fn lock(path: &Path) -> Result<File> {
    let failed = || format!("cannot lock {}", path.display());
    let file = File::options()
        .append(true)
        .create(true)
        .open(path)
        .with_context(failed)?;
    while let Err(error) = file.try_lock() {
        if let fs::TryLockError::Error(error) = error {
            return Err(error).with_context(failed);
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    Ok(file)
}
