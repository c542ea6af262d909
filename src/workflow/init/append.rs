//! `init --append`: adds cases to a contract for the routes that none of its cases guards.

use super::{Answer, Delivery, Request, STDOUT, drafting::Drafting};
use crate::{
    analysis::draft::Wanted,
    contract::{self, Case, Contract},
    error,
    model::links::{LinkPlan, NetworkModel},
    report::{
        self,
        draft::{Change, Summary},
    },
    source::{self, Rewrite},
    topology::VhostId,
    workflow::inputs::{DEFAULT_CONTRACT, Opened, TopologyReader, is_address, series_to_predict},
};
use anyhow::Result;
use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

/// A contract's file as it was read.
struct File {
    path: PathBuf,
    bytes: Vec<u8>,
    text: String,
    /// With the cases of the files that it includes.
    contract: Contract,
}

pub async fn append(request: Request, reader: &TopologyReader) -> Result<Answer> {
    let documented = request.read_documents()?;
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
    let opened = read_topology(root, definitions, reader).await?;
    let series = series_to_predict(request.series.or(root.contract.rabbitmq));
    let mut cases = target.contract.cases.clone();
    if root.path != target.path {
        cases.extend(root.contract.cases.iter().cloned());
    }
    let wanted = wanted_vhosts(&opened, &cases, reader)?;
    let plan = LinkPlan::new(&opened.definitions, series);
    let network = NetworkModel::new(&plan);
    let drafting = Drafting::new(&opened.definitions, &network, wanted);
    drafting.warn_if_check_will_fail();

    let draft = drafting.draft(&documented);
    let added = report::draft::appendix(&draft, &cases);
    let status = drafting.conclude(&draft);
    if prints {
        let contract = Delivery::ForStdout(added.text);
        return Ok(Answer { contract, status });
    }

    if !added.active_cases.is_empty() {
        target.append(&added.text)?;
    }
    let contract = Delivery::Written(Summary {
        path: target.path.display().to_string(),
        change: Change::Appended {
            contract_to_check: root.path.display().to_string(),
        },
        active_cases: added.active_cases.len(),
        commented_out_cases: 0,
        coverage: drafting.coverage(&added.active_cases),
        series,
    });
    Ok(Answer { contract, status })
}

/// Reads the topology as `check` would for `root`, with `definitions` as its `--definitions`.
async fn read_topology(
    root: &File,
    definitions: Vec<String>,
    reader: &TopologyReader,
) -> Result<Opened> {
    let contract = &root.contract;
    if definitions.is_empty() && contract.definitions.is_empty() {
        return Err(error::bad_input(format!(
            "{} names no topology; add `definitions = \"FILE\"`, or name one after `init`",
            root.path.display()
        )));
    }
    reader.read_for(contract, &definitions).await
}

/// The vhost of `--vhost`. Or else the contract's own, or all in use if it has none, and those in
/// which its `cases` are published.
fn wanted_vhosts(opened: &Opened, cases: &[Case], reader: &TopologyReader) -> Result<Vec<Wanted>> {
    let definitions = &opened.definitions;
    let chosen = definitions.choose_all(opened.vhost.as_deref())?;
    let mut by_vhost: BTreeMap<VhostId, Vec<Case>> =
        chosen.iter().map(|&id| (id, Vec::new())).collect();
    let mut known_names = BTreeMap::new();
    for case in cases {
        let name = case.vhost.as_deref().or(opened.vhost.as_deref());
        let vhost = match known_names.get(&name) {
            Some(&vhost) => vhost,
            None => definitions.choose_one(name)?,
        };
        known_names.insert(name, vhost);
        if reader.vhost.is_none() || chosen.contains(&vhost) {
            by_vhost.entry(vhost).or_default().push(case.clone());
        }
    }
    // New cases go without a vhost only where that means theirs, and the contract does so too.
    let has_default = cases.is_empty() || cases.iter().any(|case| case.vhost.is_none());
    let default = definitions.choose_one(opened.vhost.as_deref()).ok();
    let wanted = by_vhost.into_iter().map(|(vhost, existing)| Wanted {
        vhost,
        name: match default {
            Some(default) if has_default && default == vhost => None,
            _ => definitions.vhosts[vhost].vhost.clone(),
        },
        existing: Some(existing),
    });
    Ok(wanted.collect())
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
