//! The use case of `diff`: reads two topologies, compares them, and decides whether that passes.

mod accept_list;
mod base;
mod git;
mod imports;
mod pairing;
mod proof;
mod sources;
mod variable_files;

pub use proof::{ProofRequest, Proving};
pub use sources::Sources;

use super::inputs::{Opened, TopologyReader, series_to_predict};
use crate::{
    analysis::diff::{AcceptEntry, Compared, Diff, Gate, OnSeries, Sides},
    contract::{Contract, FailOn},
    error,
    exit::{Exit, Status},
    rabbitmq::Series,
    source::STDIN,
};
use anyhow::Result;
use std::path::Path;

/// What is not set here is taken from the contract, if a side is one.
pub struct Request<'a> {
    pub sources: Sources<'a>,
    pub reader: TopologyReader,
    /// The series that the user chose.
    pub series: Option<Series>,
    /// From `--from` and `--to`. They hold in place of `series` and of a contract's.
    pub across: Option<Sides<Series>>,
    /// A list of what has been reviewed.
    pub accept: Option<&'a Path>,
    /// Where to write such a list of all that is found.
    pub write_accept: Option<&'a Path>,
    pub fail_on: Option<FailOn>,
    /// Whether a risk fails the command.
    pub strict: bool,
    /// Set if the examples are to be published on a real broker.
    pub proof: Option<ProofRequest<'a>>,
}

pub struct DiffResult {
    pub diff: Diff,
    pub gate: Gate,
    /// Empty if no proof was asked for.
    pub proving: Proving,
}

pub async fn run(request: &Request<'_>) -> Result<DiffResult> {
    require_one_reader_of_stdin(request)?;
    let opened = request.sources.open(&request.reader).await?;
    variable_files::require_unchanged(opened.as_ref().map(|side| &side.definitions))?;
    let with_settings = side_with_settings(&opened);
    let contract = with_settings.contract.as_ref();
    let gate = gate(request, contract);
    let accepted = read_accepted(request, contract)?;
    let series = match request.across {
        Some(series) => OnSeries::Across(series),
        None => OnSeries::One(choose_series(request, with_settings.series(request.series)).await),
    };
    let vhost = with_settings.vhost.clone();

    let compared = Compared {
        pairs: pairing::pair_vhosts(&opened, vhost.as_deref())?,
        definitions: opened.map(|side| side.definitions),
        relation: request.sources.relation(),
        only_vhost: vhost,
    };
    let diff = Diff::new(compared, series, accepted);
    if let Some(path) = request.write_accept {
        accept_list::write(path, &diff)?;
    }
    let proving = match &request.proof {
        Some(proof_request) => proof::run(&diff, proof_request).await?,
        None => Proving::default(),
    };
    Ok(DiffResult {
        diff,
        gate,
        proving,
    })
}

impl DiffResult {
    /// A proof that did not pass decides, since a change that the broker did not confirm is not
    /// known to be one.
    pub fn exit(&self) -> Exit {
        match &self.proving.proof {
            Some(proof) if proof.exit.status() != Status::Pass => proof.exit,
            _ => self.gate.status(&self.diff).into(),
        }
    }
}

fn require_one_reader_of_stdin(request: &Request) -> Result<()> {
    let list_is_stdin = request.accept == Some(Path::new(STDIN));
    if request.sources.readers_of_stdin() + usize::from(list_is_stdin) > 1 {
        return Err(error::bad_input("only one input can come from stdin"));
    }
    Ok(())
}

/// The settings of the new side's contract hold, or else those of the old side's.
fn side_with_settings(opened: &Sides<Opened>) -> &Opened {
    if opened.new.contract.is_some() {
        &opened.new
    } else {
        &opened.old
    }
}

fn gate(request: &Request, contract: Option<&Contract>) -> Gate {
    let settings = contract.map(|contract| &contract.diff);
    let in_contract = settings.and_then(|settings| settings.fail_on);
    Gate {
        fail_on: request.fail_on.or(in_contract).unwrap_or(FailOn::Change),
        strict: request.strict || settings.is_some_and(|settings| settings.strict),
    }
}

fn read_accepted(request: &Request, contract: Option<&Contract>) -> Result<Vec<AcceptEntry>> {
    if let Some(path) = request.accept {
        return accept_list::read(path);
    }
    let in_contract =
        contract.and_then(|contract| Some(contract.resolve(contract.diff.accept.as_ref()?)));
    match in_contract {
        // The list that the contract names has to be written once before it exists.
        Some(path) if request.write_accept.is_some() && !path.exists() => Ok(Vec::new()),
        Some(path) => accept_list::read(&path),
        None => Ok(Vec::new()),
    }
}

/// Unless a series was `chosen`, the prediction is for the broker on which it will be proved.
async fn choose_series(request: &Request<'_>, chosen: Option<Series>) -> Series {
    if chosen.is_none()
        && let Some(proof_request) = &request.proof
        && let Some(series) = proof::series_of_broker(proof_request).await
    {
        return series;
    }
    series_to_predict(chosen)
}
