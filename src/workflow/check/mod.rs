//! `check`: tests a contract on a real broker, or predicts its result with the model.
//!
//! [`Check::prepare`] reads the inputs. Then `live` or `offline` comes to a verdict. A verdict
//! borrows from the records that it was made of, so it is handed to a `show` function and not
//! returned.

mod explanations;
mod junit_file;
mod live;
mod offline;
mod shard;

pub use shard::Shard;

use super::inputs::{TopologyReader, is_address, read_contract};
use crate::{
    contract::{Case, Contract},
    error,
    history::{Command, Record, Run},
    judge::Verdict,
    rabbitmq::Series,
    report::verdict::sentences::shard_note,
    source::STDIN,
    topology::Topology,
};
use anyhow::Result;
use std::path::{Path, PathBuf};

/// What the user asked for.
pub struct Request {
    pub contract: PathBuf,
    /// Overrides the contract's topology.
    pub definitions: Option<String>,
    /// Overrides the contract's series.
    pub series: Option<Series>,
    /// Where to write JUnit XML, beside any copy in the run's folder.
    pub junit: Option<PathBuf>,
    pub min_coverage: Option<f64>,
    pub shard: Shard,
}

/// A check whose inputs have been read and found sound. No message has been sent yet.
pub struct Check {
    request: Request,
    contract: Contract,
    /// The path or address from which `topology` was read.
    topology_source: String,
    topology: Topology,
}

impl Check {
    pub async fn prepare(request: Request, mut reader: TopologyReader) -> Result<Check> {
        if let Some(path) = &request.junit {
            junit_file::refuse_to_overwrite_other_file(path)?;
        }
        let contract = read_contract(&request.contract)?;
        if reader.vhost.is_none() {
            reader.vhost = contract.vhost.clone();
        }
        let topology_source = topology_source(&request, &contract)?;
        let definitions = reader.read(&topology_source, &contract.vars).await?;
        let topology = definitions.select_one(reader.vhost.as_deref())?;
        request.shard.require_a_case(&contract.cases)?;
        Ok(Check {
            request,
            contract,
            topology_source,
            topology,
        })
    }

    /// The series that the user or else the contract asks for.
    fn series(&self) -> Option<Series> {
        self.request.series.or(self.contract.rabbitmq)
    }

    /// The cases to test, each with its index in the contract.
    fn cases(&self) -> Vec<(usize, &Case)> {
        self.request.shard.select(&self.contract.cases)
    }

    /// The records with which the history starts.
    fn opening_records(&self, cases_tested: usize) -> Vec<Record> {
        let mut records = vec![Record::Run(Run {
            contract: Some(self.request.contract.display().to_string()),
            definitions: Some(self.topology.location().to_string()),
            vhost: self.topology.vhost.clone(),
            ..Run::new(Command::Check)
        })];
        let shard = self.request.shard;
        if shard != Shard::WHOLE {
            let text = shard_note(shard, cases_tested, self.contract.cases.len());
            records.push(Record::Note { text });
        }
        records
    }

    fn write_junit(&self, verdict: &Verdict) -> Result<()> {
        match &self.request.junit {
            Some(path) => junit_file::write(path, verdict),
            None => Ok(()),
        }
    }
}

/// A path in a contract is relative to the contract's folder.
fn topology_source(request: &Request, contract: &Contract) -> Result<String> {
    if let Some(source) = &request.definitions {
        return Ok(source.clone());
    }
    let Some(source) = &contract.definitions else {
        return Err(error::bad_input(format!(
            "{} names no topology; add `definitions = \"FILE\"` or pass --definitions",
            request.contract.display()
        )));
    };
    if source == STDIN || is_address(source) {
        return Ok(source.clone());
    }
    let folder = request.contract.parent().unwrap_or(Path::new(""));
    Ok(folder.join(source).display().to_string())
}
