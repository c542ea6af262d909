//! The use case of `diff`: reads two topologies, compares them, and decides whether that passes.

mod accept_list;
mod pairing;
mod proof;

pub use proof::{Proof, ProofRequest};

use super::inputs::{TopologyReader, series_to_predict};
use crate::{
    analysis::diff::{Diff, Sides, VhostChange},
    error,
    exit::{Exit, Status},
    rabbitmq::Series,
    source::STDIN,
    topology::Vars,
};
use anyhow::Result;
use std::path::Path;

pub struct Request<'a> {
    /// Each is a definitions file, `-` for stdin, or the address of a management API.
    pub sources: Sides<&'a str>,
    pub reader: TopologyReader,
    /// The series that the user chose.
    pub series: Option<Series>,
    /// A list of the changes that have been reviewed.
    pub accept: Option<&'a Path>,
    /// Where to write such a list of every change.
    pub write_accept: Option<&'a Path>,
    pub fail_on: FailOn,
    /// Set if the examples are to be published on a real broker.
    pub proof: Option<ProofRequest<'a>>,
}

/// Which changes fail the command unless they are accepted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FailOn {
    Change,
    Loss,
}

pub struct DiffResult {
    pub diff: Diff,
    /// `None` if no proof was asked for, or there was no change to prove.
    pub proof: Option<Proof>,
    /// The result of the prediction alone.
    status: Status,
}

pub async fn run(request: &Request<'_>) -> Result<DiffResult> {
    require_one_reader_of_stdin(request)?;
    let accepted = match request.accept {
        Some(path) => accept_list::read(path)?,
        None => Vec::new(),
    };
    let series = choose_series(request).await;
    let definitions = Sides {
        old: request
            .reader
            .read(request.sources.old, &Vars::new())
            .await?,
        new: request
            .reader
            .read(request.sources.new, &Vars::new())
            .await?,
    };
    let pairs = pairing::pair_vhosts(definitions, request.reader.vhost.as_deref())?;
    let diff = Diff::new(pairs, series, accepted);
    if let Some(path) = request.write_accept {
        accept_list::write(path, &diff)?;
    }
    let proof = match &request.proof {
        Some(proof_request) => proof::run(&diff, proof_request).await?,
        None => None,
    };
    Ok(DiffResult {
        status: status(&diff, request.fail_on),
        diff,
        proof,
    })
}

impl DiffResult {
    /// A proof that did not pass decides, since a change that the broker did not confirm is not
    /// known to be one.
    pub fn exit(&self) -> Exit {
        match &self.proof {
            Some(proof) if proof.exit.status() != Status::Pass => proof.exit,
            _ => self.status.into(),
        }
    }
}

fn require_one_reader_of_stdin(request: &Request) -> Result<()> {
    let is_stdin = [
        request.sources.old == STDIN,
        request.sources.new == STDIN,
        request.accept == Some(Path::new(STDIN)),
    ];
    if is_stdin.into_iter().filter(|is_stdin| *is_stdin).count() > 1 {
        return Err(error::bad_input("only one input can come from stdin"));
    }
    Ok(())
}

/// Unless the user chose a series, the prediction is for the broker on which it will be proved.
async fn choose_series(request: &Request<'_>) -> Series {
    if request.series.is_none()
        && let Some(proof_request) = &request.proof
        && let Some(series) = proof::series_of_broker(proof_request).await
    {
        return series;
    }
    series_to_predict(request.series)
}

fn status(diff: &Diff, fail_on: FailOn) -> Status {
    let fails = |found: VhostChange| {
        !found.is_accepted && (fail_on == FailOn::Change || found.change.effect().is_loss())
    };
    if diff.changes().into_iter().any(fails) {
        Status::Fail
    } else if diff.is_complete() {
        Status::Pass
    } else {
        Status::Hold
    }
}
