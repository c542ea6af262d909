//! Finds and reads the contracts and topologies that a command is given.

mod arguments;

use crate::{
    broker::{Access, Tls, api::Api, live},
    contract::{self, Contract, Host},
    error,
    progress::say,
    rabbitmq::Series,
    source::{Disk, Files, STDIN, STDIN_NAME},
    text::{some_of, without_credentials},
    topology::{
        self, Choices, Definitions, Hosts, OWN_BROKER, OtherBroker, Sources, Vars,
        formats::terraform::Moment,
    },
};
use anyhow::Result;
use arguments::Input;
use std::{
    path::{Path, PathBuf},
    time::Duration,
};

/// The contract that a command takes when it is given none.
pub const DEFAULT_CONTRACT: &str = "routes.toml";

/// What the TOPOLOGY arguments led to.
pub struct Opened {
    pub definitions: Definitions,
    /// The paths, globs and addresses of the topology. A contract among the arguments has given way
    /// to its `definitions`.
    pub sources: Vec<String>,
    /// From `--vhost`, or else from the contract.
    pub vhost: Option<String>,
    /// The contract, if an argument was one. Its settings then apply. The files that it includes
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
    /// From `--broker`. It overrides a contract's.
    pub broker: Option<String>,
    /// Which side of a Terraform plan is read.
    pub moment: Moment,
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
    /// Reads the TOPOLOGY arguments, and merges them. With none it reads `routes.toml`.
    pub async fn open(&self, arguments: &[String]) -> Result<Opened> {
        if !arguments.is_empty() {
            return self.open_from(arguments, &Disk).await;
        }
        if !Path::new(DEFAULT_CONTRACT).exists() {
            return Err(error::bad_input(format!(
                "name a topology; there is no {DEFAULT_CONTRACT} here to take it from"
            )));
        }
        self.open_from(&[DEFAULT_CONTRACT.to_owned()], &Disk).await
    }

    /// The same, with `files` in place of the file system.
    pub async fn open_from(&self, arguments: &[String], files: &dyn Files) -> Result<Opened> {
        let mut gathered = gather(arguments, files)?;
        if gathered.contracts.len() > 1 {
            return Err(error::bad_input(
                "only one contract can stand for a topology; give it a list of `definitions`",
            ));
        }
        let contract = gathered.contracts.pop();
        self.read(gathered, contract.as_ref(), files)
            .await
            .map(|opened| Opened { contract, ..opened })
    }

    /// Reads the topology of `contract`, or else `arguments` if there are any, with the contract's
    /// variables, vhost, broker and hosts.
    pub async fn read_for(&self, contract: &Contract, arguments: &[String]) -> Result<Opened> {
        let mut gathered = gather(arguments, &Disk)?;
        if arguments.is_empty() {
            gathered.add_definitions_of(contract, &Disk)?;
        }
        self.read(gathered, Some(contract), &Disk).await
    }

    async fn read(
        &self,
        gathered: Gathered,
        contract: Option<&Contract>,
        files: &dyn Files,
    ) -> Result<Opened> {
        let reader = self.with_settings_of(contract, &gathered.contracts);
        // A management API is asked only for what is needed.
        let spans_vhosts = contract.is_some_and(Contract::spans_vhosts);
        let only_vhost = if spans_vhosts {
            None
        } else {
            reader.vhost.as_deref()
        };
        let mut definitions = reader
            .merge(gathered.inputs, &gathered.sources, only_vhost, files)
            .await?;
        if let Some(contract) = contract {
            definitions.contract = contract.path().map(|path| path.display().to_string());
            definitions.hosts = reader.read_hosts(contract, files).await?;
        }
        Ok(Opened {
            definitions,
            sources: gathered.sources,
            vhost: reader.vhost,
            contract: None,
        })
    }

    /// What the command line says comes first, then `contract`, and then the `others`, which only
    /// stand for their definitions.
    fn with_settings_of(&self, contract: Option<&Contract>, others: &[Contract]) -> TopologyReader {
        let mut reader = self.clone();
        for contract in contract.into_iter().chain(others) {
            reader.vhost = reader.vhost.or(contract.vhost.clone());
            reader.broker = reader.broker.or(contract.broker.clone());
            for (name, value) in &contract.vars {
                reader.vars.entry(name.clone()).or_insert(value.clone());
            }
        }
        reader
    }

    async fn merge(
        &self,
        inputs: Vec<Input>,
        names: &[String],
        only_vhost: Option<&str>,
        files: &dyn Files,
    ) -> Result<Definitions> {
        let mut sources = Sources::new(files, &self.vars, self.moment);
        for input in inputs {
            match input {
                Input::Address(url) => {
                    sources.add_definitions(self.read_api(&url, only_vhost).await?)
                }
                Input::Folder(path) => sources.add_folder(&path)?,
                Input::File { path, bytes } => sources.add_file(&path, bytes)?,
            }
        }
        let parts = sources.finish()?;
        let name = match &parts[..] {
            [only] if names.len() == 1 && is_address(&names[0]) => only.source.clone(),
            _ => some_of(&Vec::from_iter(names.iter().map(|name| shown_source(name)))),
        };
        let choices = Choices {
            broker: self.broker.as_deref(),
            vhost: self.vhost.as_deref(),
        };
        topology::merge(name, parts, choices)
    }

    /// Hosts that have the same sources are nodes of one broker.
    async fn read_hosts(&self, contract: &Contract, files: &dyn Files) -> Result<Hosts> {
        let mut hosts = Hosts::default();
        let mut known = vec![(
            contract.sources_of(&contract.definitions),
            self.broker.clone(),
        )];
        for (name, host) in &contract.hosts {
            let Host::Other {
                definitions,
                broker,
            } = host
            else {
                hosts.brokers.insert(name.clone(), OWN_BROKER);
                continue;
            };
            let identity = (contract.sources_of(definitions), broker.clone());
            let id = known
                .iter()
                .position(|other| *other == identity)
                .unwrap_or(known.len());
            if id == known.len() {
                let reader = TopologyReader {
                    vhost: None,
                    broker: broker.clone(),
                    ..self.clone()
                };
                let inputs = arguments::of_contract(files, contract, definitions)?;
                let definitions = reader.merge(inputs, &identity.0, None, files).await?;
                definitions.choose_all(None)?;
                hosts.others.push(OtherBroker {
                    host: name.clone(),
                    definitions,
                });
                known.push(identity);
            }
            hosts.brokers.insert(name.clone(), id);
        }
        Ok(hosts)
    }

    async fn read_api(&self, url: &str, only_vhost: Option<&str>) -> Result<Definitions> {
        tracing::debug!(address = without_credentials(url), "reading a topology");
        live::definitions(&self.api(url)?, only_vhost).await
    }

    /// A client for the management API at `url`.
    pub fn api(&self, url: &str) -> Result<Api> {
        Api::new(url, self.api_login.clone(), &self.tls.load()?, self.timeout)
    }
}

/// The inputs that some arguments name.
#[derive(Default)]
struct Gathered {
    inputs: Vec<Input>,
    /// As in [`Opened::sources`].
    sources: Vec<String>,
    /// The arguments that are contracts.
    contracts: Vec<Contract>,
}

fn gather(arguments: &[String], files: &dyn Files) -> Result<Gathered> {
    arguments::require_one_stdin(arguments)?;
    let mut gathered = Gathered::default();
    for argument in arguments {
        match arguments::of_argument(files, argument)? {
            Input::File { bytes, .. } if is_contract(argument, &bytes) => {
                let contract = contract::parse(argument, bytes)?;
                gathered.add_definitions_of(&contract, files)?;
                gathered.contracts.push(contract);
            }
            input => {
                gathered.inputs.push(input);
                gathered.sources.push(argument.clone());
            }
        }
    }
    Ok(gathered)
}

/// A line of Terraform can look like one of TOML.
fn is_contract(argument: &str, bytes: &[u8]) -> bool {
    !topology::formats::terraform::is_module_file(argument) && contract::is_contract(bytes)
}

impl Gathered {
    fn add_definitions_of(&mut self, contract: &Contract, files: &dyn Files) -> Result<()> {
        if contract.definitions.is_empty() {
            return Err(error::bad_input(format!(
                "{} names no topology; add `definitions = \"FILE\"`",
                contract.path().unwrap_or(Path::new("")).display()
            )));
        }
        self.sources
            .extend(contract.sources_of(&contract.definitions));
        arguments::require_one_stdin(&self.sources)?;
        self.inputs.extend(arguments::of_contract(
            files,
            contract,
            &contract.definitions,
        )?);
        Ok(())
    }
}

fn shown_source(source: &str) -> String {
    match source {
        STDIN => STDIN_NAME.to_owned(),
        _ if is_address(source) => without_credentials(source),
        _ => source.to_owned(),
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
