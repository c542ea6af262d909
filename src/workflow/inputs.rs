//! Finds and reads the contracts and topologies that a command is given.

use crate::{
    broker::{Access, Tls, api::Api, live},
    contract::{self, Contract},
    error,
    progress::say,
    rabbitmq::Series,
    source::{self, STDIN},
    text::without_credentials,
    topology::{self, Definitions, Vars},
};
use anyhow::Result;
use std::{
    path::{Path, PathBuf},
    time::Duration,
};

/// What the user has said about how a topology is to be read.
#[derive(Clone)]
pub struct TopologyReader {
    /// The only vhost that is of interest.
    pub vhost: Option<String>,
    /// From `--var`. They override a contract's.
    pub vars: Vars,
    /// The user and password for a management API that is given as a topology. It never gets those
    /// of the broker on which cases are tested.
    pub api_login: Option<(String, String)>,
    pub tls: TlsFiles,
    pub timeout: Duration,
}

/// The PEM files that the user named. They are read only when a connection needs them.
#[derive(Clone)]
pub struct TlsFiles {
    pub ca_cert: Option<PathBuf>,
    pub client_cert: Option<PathBuf>,
    pub client_key: Option<PathBuf>,
}

impl TopologyReader {
    /// Reads a definitions file, stdin for `-`, or the management API at an address.
    pub async fn read(&self, source: &str, contract_vars: &Vars) -> Result<Definitions> {
        tracing::debug!(source = without_credentials(source), "reading a topology");
        if is_address(source) {
            return live::definitions(&self.api(source)?, self.vhost.as_deref()).await;
        }
        let mut vars = contract_vars.clone();
        vars.extend(self.vars.clone());
        let name = if source == STDIN { "<stdin>" } else { source };
        topology::parse(
            name,
            source::read(Path::new(source), topology::MAX_BYTES)?,
            &vars,
        )
    }

    /// A client for the management API at `url`.
    pub fn api(&self, url: &str) -> Result<Api> {
        Api::new(url, self.api_login.clone(), &self.tls.load()?, self.timeout)
    }
}

impl TlsFiles {
    pub fn load(&self) -> Result<Tls> {
        let identity = match (self.client_cert.as_deref(), self.client_key.as_deref()) {
            (Some(certificate), key) => Some((certificate, key.unwrap_or(certificate))),
            (None, Some(_)) => return Err(error::bad_input("--client-key needs --client-cert")),
            (None, None) => None,
        };
        Tls::load(self.ca_cert.as_deref(), identity)
    }
}

/// Any scheme counts, so that a mistyped address is not reported as a missing file, with its
/// password in the message.
pub fn is_address(source: &str) -> bool {
    source.contains("://")
}

pub fn read_contract(path: &Path) -> Result<Contract> {
    contract::parse(
        &path.display().to_string(),
        source::read(path, contract::MAX_BYTES)?,
    )
}

/// The series to predict for. It warns of one that the model has not been compared with.
pub fn series_to_predict(chosen: Option<Series>) -> Series {
    let series = chosen.unwrap_or(Series::DEFAULT);
    if !series.is_tested() {
        let tested = format!("{} to {}", Series::OLDEST_TESTED, Series::NEWEST_TESTED);
        say(&format!(
            "warning: the model has been held to RabbitMQ {tested}, and may be wrong about {series}"
        ));
    }
    series
}

/// The vhost of `--sandbox-vhost`, if it can be lent.
pub fn lent_vhost(name: Option<&str>, access: &Access) -> Result<Option<String>> {
    match name {
        Some("/") => Err(error::setup(
            "the vhost / cannot be lent: too much else lands in it",
        )),
        Some(_) if access.existing()?.is_none() => Err(error::bad_input(
            "--sandbox-vhost is a vhost on a broker of yours; name that with --url",
        )),
        _ => Ok(name.map(str::to_owned)),
    }
}
