//! Installs RabbitMQ on a machine that has no conda tool, from packages that are pinned by checksum.

mod channel;
mod packages;

use crate::{
    progress::{download_bar, say},
    rabbitmq::Series,
    unix,
};
use anyhow::{Context, Result, bail};
use bzip2::read::BzDecoder;
use channel::Channel;
use futures_util::{StreamExt, TryStreamExt, stream};
use packages::Package;
use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    time::Duration,
};
use tokio::process::Command;

const DOWNLOAD_DEADLINE: Duration = Duration::from_secs(30 * 60);
const PARALLEL_DOWNLOADS: usize = 4;

/// A folder with every package of one series, all checked. It is deleted when it is dropped.
pub struct Download {
    folder: PathBuf,
    packages: Vec<Package>,
}

impl Download {
    /// `folder` is emptied first, since a run that was killed may have left it.
    pub async fn fetch(series: Series, folder: PathBuf) -> Result<Download> {
        let packages = packages::of_series(series);
        if packages.is_empty() {
            bail!(
                "routeproof itself can download only the tested series, and only for x86-64 Linux"
            );
        }
        let channel = Channel::from_settings()?;
        let bytes: u64 = packages.iter().map(|package| package.bytes).sum();
        say(&format!(
            "downloading RabbitMQ {series} ({} MiB) from {channel}",
            bytes >> 20
        ));
        let _ = fs::remove_dir_all(&folder);
        unix::create_private_folder(&folder)?;
        let download = Download { folder, packages };

        let progress = download_bar(bytes);
        let fetches = stream::iter(&download.packages)
            .map(|package| channel.fetch(package, &download.folder, &progress))
            .buffer_unordered(PARALLEL_DOWNLOADS)
            .try_collect::<()>();
        tokio::time::timeout(DOWNLOAD_DEADLINE, fetches)
            .await
            .context("the download did not finish")??;
        Ok(download)
    }

    /// The command that installs the packages at `prefix`. It reads no settings and uses no network.
    pub fn installer(&self, prefix: &Path) -> Result<Command> {
        let mut list = String::from("@EXPLICIT\n");
        let mut program = None;
        for package in &self.packages {
            let path = self.folder.join(package.file_name());
            if package.is_installer() {
                program = Some(self.unpack_installer(&path)?);
            } else if let Ok(address) = url::Url::from_file_path(&path) {
                list += &format!("{address}\n");
            }
        }
        let list_path = self.folder.join("packages.txt");
        fs::write(&list_path, list)?;

        let mut command = Command::new(program.context("no installer is pinned")?);
        // With this home, micromamba leaves nothing in the user's.
        command
            .env_clear()
            .env("HOME", &self.folder)
            .env("PATH", "/usr/bin:/bin");
        command.args(["create", "--yes", "--quiet", "--no-rc", "--offline"]);
        command.arg("--root-prefix").arg(self.folder.join("root"));
        command.arg("--prefix").arg(prefix);
        command.arg("--file").arg(list_path);
        Ok(command)
    }

    fn unpack_installer(&self, archive: &Path) -> Result<PathBuf> {
        let mut archive = tar::Archive::new(BzDecoder::new(File::open(archive)?));
        for entry in archive.entries()? {
            let mut entry = entry?;
            if entry.path()? == Path::new("bin/micromamba") {
                let program = self.folder.join("micromamba");
                entry.unpack(&program)?;
                return Ok(program);
            }
        }
        bail!("the package of micromamba lacks its program")
    }
}

impl Drop for Download {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.folder);
    }
}
