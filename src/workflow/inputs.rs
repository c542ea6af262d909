//! Finds and reads the contracts and topologies that a command is given.

use crate::{
    broker::{Access, Tls, api::Api, live},
    contract::{self, Contract},
    error,
    progress::say,
    rabbitmq::Series,
    source::{self, STDIN, STDIN_NAME},
    text::without_credentials,
    topology::{self, Definitions, Vars},
};
use anyhow::Result;
use std::{
    path::{Path, PathBuf},
    time::Duration,
};

/// The contract that a command takes when it is given none.
pub const DEFAULT_CONTRACT: &str = "routes.toml";

/// What a TOPOLOGY argument led to.
pub struct Opened {
    pub definitions: Definitions,
    /// The path or address of the definitions.
    pub source: String,
    /// From `--vhost`, or else from the contract.
    pub vhost: Option<String>,
    /// The contract, if the argument was one. Its settings then apply. The files that it includes
    /// have not been read.
    pub contract: Option<Contract>,
}

impl Opened {
    /// The series that the user has `chosen`, or else the contract's.
    pub fn series(&self, chosen: Option<Series>) -> Option<Series> {
        chosen.or(self
            .contract
            .as_ref()
            .and_then(|contract| contract.rabbitmq))
    }
}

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
    /// Reads a TOPOLOGY argument: a definitions file, a contract, `-`, or the address of a management
    /// API. With none it reads `routes.toml`.
    pub async fn open(&self, argument: Option<&str>) -> Result<Opened> {
        if argument.is_none() && !Path::new(DEFAULT_CONTRACT).exists() {
            return Err(error::bad_input(format!(
                "name a topology; there is no {DEFAULT_CONTRACT} here to take it from"
            )));
        }
        self.open_from(argument.unwrap_or(DEFAULT_CONTRACT), source::read)
            .await
    }

    /// The same, with `read_file` in place of the file system. It takes a path and a limit in bytes.
    pub async fn open_from(
        &self,
        argument: &str,
        read_file: impl Fn(&Path, u64) -> Result<Vec<u8>>,
    ) -> Result<Opened> {
        let opened = |definitions| Opened {
            definitions,
            source: argument.to_owned(),
            vhost: self.vhost.clone(),
            contract: None,
        };
        if is_address(argument) {
            return Ok(opened(self.read_api(argument).await?));
        }
        let bytes = read_file(Path::new(argument), topology::MAX_BYTES)?;
        if !contract::is_contract(&bytes) {
            return Ok(opened(self.parse(argument, bytes, &Vars::new())?));
        }
        let contract = contract::parse(argument, bytes)?;
        let Some(source) = contract.topology_source() else {
            return Err(error::bad_input(format!(
                "{argument} names no topology; add `definitions = \"FILE\"`"
            )));
        };
        let vhost = self.vhost.clone().or(contract.vhost.clone());
        let reader = TopologyReader {
            vhost: vhost.clone(),
            ..self.clone()
        };
        let definitions = reader.read_for_from(&contract, &source, read_file).await?;
        Ok(Opened {
            definitions,
            source,
            vhost,
            contract: Some(contract),
        })
    }

    /// Reads the definitions at `source` with the variables of `contract`.
    pub async fn read_for(&self, contract: &Contract, source: &str) -> Result<Definitions> {
        self.read_for_from(contract, source, source::read).await
    }

    async fn read_for_from(
        &self,
        contract: &Contract,
        source: &str,
        read_file: impl Fn(&Path, u64) -> Result<Vec<u8>>,
    ) -> Result<Definitions> {
        if is_address(source) {
            return self.read_api(source).await;
        }
        let bytes = read_file(Path::new(source), topology::MAX_BYTES)?;
        Ok(Definitions {
            contract: contract
                .files
                .first()
                .map(|file| file.path.display().to_string()),
            ..self.parse(source, bytes, &contract.vars)?
        })
    }

    async fn read_api(&self, url: &str) -> Result<Definitions> {
        tracing::debug!(address = without_credentials(url), "reading a topology");
        live::definitions(&self.api(url)?, self.vhost.as_deref()).await
    }

    fn parse(&self, source: &str, bytes: Vec<u8>, contract_vars: &Vars) -> Result<Definitions> {
        tracing::debug!(source, "reading a topology");
        let mut vars = contract_vars.clone();
        vars.extend(self.vars.clone());
        let name = if source == STDIN { STDIN_NAME } else { source };
        topology::parse(name, bytes, &vars)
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
