//! Fetches packages from conda-forge, or from the mirror that the user has set.

use super::packages::Package;
use crate::{broker::Tls, text::without_credentials};
use anyhow::{Context, Result, bail, ensure};
use indicatif::ProgressBar;
use reqwest::Client;
use sha2::{Digest, Sha256};
use std::{env, fmt, fs, io::Write, path::Path, time::Duration};

const CONDA_FORGE: &str = "https://conda.anaconda.org/conda-forge";

/// How long a connection may take to open, or stay silent.
const SILENCE_DEADLINE: Duration = Duration::from_secs(30);

pub struct Channel {
    /// It may have a login.
    address: String,
    /// It obeys `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`.
    client: Client,
}

impl Channel {
    pub fn from_settings() -> Result<Channel> {
        let client = Client::builder()
            .user_agent(concat!("routeproof/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(SILENCE_DEADLINE)
            .read_timeout(SILENCE_DEADLINE)
            .tls_backend_preconfigured(Tls::default().config()?)
            .build()?;
        let address = mirror().unwrap_or_else(|| CONDA_FORGE.to_owned());
        let address = address.trim_end_matches('/').to_owned();
        Ok(Channel { address, client })
    }

    /// Writes `package` into `folder`. It is an error unless it has the checksum that was pinned.
    pub async fn fetch(
        &self,
        package: &Package,
        folder: &Path,
        progress: &ProgressBar,
    ) -> Result<()> {
        let name = package.file_name();
        self.save(package, &folder.join(name), progress)
            .await
            .with_context(|| format!("cannot download {name} from {self}"))
    }

    async fn save(&self, package: &Package, path: &Path, progress: &ProgressBar) -> Result<()> {
        let request = self
            .client
            .get(format!("{}/{}", self.address, package.path));
        let mut response = request.send().await.map_err(reqwest::Error::without_url)?;
        ensure!(
            response.status().is_success(),
            "the answer is {}",
            response.status()
        );
        let mut file = fs::File::create(path)?;
        let mut digest = Sha256::new();
        let mut received = 0;
        while let Some(chunk) = response
            .chunk()
            .await
            .map_err(reqwest::Error::without_url)?
        {
            received += chunk.len() as u64;
            ensure!(received <= package.bytes, "it is longer than it should be");
            digest.update(&chunk);
            file.write_all(&chunk)?;
            progress.inc(chunk.len() as u64);
        }
        if hex::encode(digest.finalize()) != package.sha256 {
            bail!("its checksum is not the one that routeproof expects");
        }
        Ok(())
    }
}

impl fmt::Display for Channel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&without_credentials(&self.address))
    }
}

/// Our own variable names the channel. Conda's `channel_alias` names the server that has it.
fn mirror() -> Option<String> {
    let variable = |name: &str| env::var(name).ok().filter(|value| !value.is_empty());
    if let Some(channel) = variable("ROUTEPROOF_CONDA_MIRROR") {
        return Some(channel);
    }
    let server = variable("MAMBA_CHANNEL_ALIAS")
        .or_else(|| variable("CONDA_CHANNEL_ALIAS"))
        .or_else(alias_in_settings_files)?;
    Some(format!("{}/conda-forge", server.trim_end_matches('/')))
}

fn alias_in_settings_files() -> Option<String> {
    let home = env::home_dir()?;
    [".mambarc", ".condarc"].iter().find_map(|name| {
        let text = crate::source::decode(fs::read(home.join(name)).ok()?).ok()?;
        let value = text
            .lines()
            .find_map(|line| line.strip_prefix("channel_alias:"))?;
        let address = value.split_whitespace().next()?;
        Some(address.trim_matches(['"', '\'']).to_owned())
    })
}
