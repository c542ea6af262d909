//! `init --append`: adds cases to a contract for the routes that none of its cases guards.

use super::{
    Answer, Delivery, Request, STDOUT, warn_if_the_import_fails, warn_of_the_search_limit,
};
use crate::{
    analysis,
    contract::{self, Contract},
    error,
    exit::Status,
    model::Model,
    report::{
        self,
        draft::{Change, Summary},
    },
    source::{self, Rewrite},
    topology::Topology,
    workflow::{
        annotations::measure_coverage,
        inputs::{DEFAULT_CONTRACT, TopologyReader, is_address, series_to_predict},
    },
};
use anyhow::Result;
use std::path::{Path, PathBuf};

/// A contract's file as it was read.
struct File {
    path: PathBuf,
    bytes: Vec<u8>,
    text: String,
    /// With the cases of the files that it includes.
    contract: Contract,
}

pub async fn append(request: Request, reader: &TopologyReader) -> Result<Answer> {
    let named = match &request.topology[..] {
        [argument] => File::read_if_contract(argument)?,
        _ => None,
    };
    let prints = request.output.as_deref() == Some(Path::new(STDOUT));
    let target = match (&request.output, &named) {
        (Some(output), _) if !prints => File::read(output)?,
        (_, Some(named)) => File::read(&named.path)?,
        _ => File::read(Path::new(DEFAULT_CONTRACT))?,
    };

    // A team's file may get the cases while the contract that includes it names the topology.
    let root = named.as_ref().unwrap_or(&target);
    let definitions = match named {
        Some(_) => Vec::new(),
        None => request.topology,
    };
    let topology = read_topology(root, definitions, reader).await?;
    let series = series_to_predict(request.series.or(root.contract.rabbitmq));
    let model = Model::new(&topology, series);
    warn_if_the_import_fails(&model);

    let mut cases = target.contract.cases.clone();
    if root.path != target.path {
        cases.extend(root.contract.cases.iter().cloned());
    }
    let draft = analysis::draft::missing_cases(&model, &cases);
    let added = report::draft::appendix(&draft, &cases);
    let status = if draft.is_complete {
        Status::Pass
    } else {
        warn_of_the_search_limit();
        Status::Hold
    };
    if prints {
        let contract = Delivery::ForStdout(added.text);
        return Ok(Answer { contract, status });
    }

    if !added.active_cases.is_empty() {
        target.append(&added.text)?;
    }
    let active_cases = added.active_cases.len();
    cases.extend(added.active_cases);
    let contract = Delivery::Written(Summary {
        path: target.path.display().to_string(),
        change: Change::Appended {
            contract_to_check: root.path.display().to_string(),
        },
        active_cases,
        commented_out_cases: 0,
        coverage: measure_coverage(&model, &cases),
        series,
    });
    Ok(Answer { contract, status })
}

/// Reads the topology as `check` would for `root`, with `definitions` as its `--definitions`.
async fn read_topology(
    root: &File,
    definitions: Vec<String>,
    reader: &TopologyReader,
) -> Result<Topology> {
    let contract = &root.contract;
    if definitions.is_empty() && contract.definitions.is_empty() {
        return Err(error::bad_input(format!(
            "{} names no topology; add `definitions = \"FILE\"`, or name one after `init`",
            root.path.display()
        )));
    }
    let opened = reader.read_for(contract, &definitions).await?;
    opened.definitions.select_one(opened.vhost.as_deref())
}

impl File {
    /// Only a regular file can be read a second time, so nothing else is looked at.
    fn read_if_contract(argument: &str) -> Result<Option<File>> {
        let path = Path::new(argument);
        if is_address(argument)
            || !path.is_file()
            || !contract::is_contract(&source::read(path, contract::MAX_BYTES)?)
        {
            return Ok(None);
        }
        File::read(path).map(Some)
    }

    fn read(path: &Path) -> Result<File> {
        let shown = path.display().to_string();
        if !path.is_file() {
            return Err(error::bad_input(format!(
                "there is no contract {shown} to append to; without --append, init drafts one"
            )));
        }
        let bytes = source::read(path, contract::MAX_BYTES)?;
        let alone = contract::parse(&shown, bytes.clone())?;
        let text = source::decode(bytes.clone())?;
        // A contract that is yet to get its first case is of no use to `check`, so `load` refuses it.
        let has_includes = text.parse::<toml::Table>()?.contains_key("include");
        let contract = if has_includes {
            contract::load(path)?
        } else {
            alone
        };
        Ok(File {
            path: path.to_owned(),
            bytes,
            text,
            contract,
        })
    }

    fn append(&self, cases: &str) -> Result<()> {
        let shown = self.path.display().to_string();
        let mut text = self.text.clone();
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        text += cases;
        if contract::parse(&shown, text.clone().into_bytes()).is_err() {
            return Err(error::bad_input(format!(
                "cannot append to {shown}: its cases must be written as [[case]]; --output - \
                 prints the missing ones"
            )));
        }
        let rewrite = Rewrite::prepare(&self.path, &self.bytes, &text)?;
        if source::read(&self.path, contract::MAX_BYTES)? != self.bytes {
            return Err(error::interference(format!(
                "{shown} changed while the cases were drafted; nothing was appended"
            )));
        }
        rewrite.commit()
    }
}
