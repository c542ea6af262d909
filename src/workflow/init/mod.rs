//! The use case of `init`: drafts a contract from what a topology does today.

mod append;
mod reference;

pub use append::append;

use super::{
    annotations::measure_coverage,
    inputs::{DEFAULT_CONTRACT, TopologyReader},
};
use crate::{
    analysis::{
        self,
        lint::{Finding, import_refusals, refusals::file_refusals},
    },
    error,
    exit::Status,
    model::Model,
    progress::say,
    rabbitmq::Series,
    report::{
        self,
        draft::{Change, Heading, Summary},
    },
    text::count,
    topology::Topology,
};
use anyhow::Result;
use reference::reference_to;
use std::{
    fs::{self, File},
    io::{ErrorKind, Write},
    path::{Path, PathBuf},
};

/// The name of the output that stands for stdout.
const STDOUT: &str = "-";

const MAX_REFUSALS_SHOWN: usize = 5;

pub struct Request {
    /// The TOPOLOGY arguments. With none it is `routes.toml`.
    pub topology: Vec<String>,
    /// The contract to write, or `-` for stdout.
    pub output: Option<PathBuf>,
    pub series: Option<Series>,
}

pub struct Answer {
    pub contract: Delivery,
    /// A hold if the draft is incomplete.
    pub status: Status,
}

/// Where the contract is.
pub enum Delivery {
    /// This is its text, for the caller to print.
    ForStdout(String),
    Written(Summary),
}

/// Drafts a new contract.
pub async fn create(request: Request, reader: &TopologyReader) -> Result<Answer> {
    let output = request.output.unwrap_or_else(|| DEFAULT_CONTRACT.into());
    let opened = reader.open(&request.topology).await?;
    let chosen_series = opened.series(request.series);
    let definitions = opened.definitions;
    let vhosts_in_use = definitions
        .vhosts
        .iter()
        .filter(|vhost| !vhost.is_empty())
        .count();
    let topology = definitions.clone().select_one(opened.vhost.as_deref())?;
    let series = chosen_series.unwrap_or_else(|| series_for(&topology));
    let model = Model::new(&topology, series);
    let refusals = file_refusals(&definitions, series);
    warn_if_the_import_fails(&model);
    warn_if_not_strict(&refusals);

    // The variables that the topology uses go into the contract, unless they seem secret.
    let mut vars = opened.contract.unwrap_or_default().vars;
    vars.extend(reader.vars.clone());
    // The contract names a vhost or a series only where `check` would not choose the same itself.
    let mut heading = Heading {
        definitions: opened
            .sources
            .iter()
            .map(|source| reference_to(source, &output))
            .collect::<Option<_>>()
            .unwrap_or_default(),
        vhost: None,
        series: None,
        is_strict: refusals.is_empty(),
        vars: topology.public(vars),
    };
    if vhosts_in_use > 1 || opened.vhost.is_some() {
        heading.vhost = topology.vhost.as_deref();
    }
    if chosen_series.is_some() || series != Series::DEFAULT {
        heading.series = Some(series);
    }

    let draft = analysis::draft::draft(&model);
    let contract = report::draft::contract(&heading, &draft);
    let status = if !draft.is_complete {
        warn_of_the_search_limit();
        Status::Hold
    } else if contract.active_cases.is_empty() {
        say("warning: the draft is incomplete: nothing in the topology is predictable");
        Status::Hold
    } else {
        Status::Pass
    };

    let contract = if output == Path::new(STDOUT) {
        Delivery::ForStdout(contract.text)
    } else {
        write_new(&output, &contract.text)?;
        Delivery::Written(Summary {
            path: output.display().to_string(),
            change: Change::Created,
            active_cases: contract.active_cases.len(),
            commented_out_cases: draft.cases.len() - contract.active_cases.len(),
            coverage: measure_coverage(&model, &contract.active_cases),
            series,
        })
    };
    Ok(Answer { contract, status })
}

/// The default series, unless 3.13 refuses less of the topology.
fn series_for(topology: &Topology) -> Series {
    let refusals = |series| import_refusals(&Model::new(topology, series)).len();
    if refusals(Series::V3_13) < refusals(Series::DEFAULT) {
        Series::V3_13
    } else {
        Series::DEFAULT
    }
}

fn warn_if_the_import_fails(model: &Model) {
    let refusals = import_refusals(model);
    for refusal in refusals.iter().take(MAX_REFUSALS_SHOWN) {
        say(&format!(
            "warning: check will fail: {}: {}",
            refusal.location,
            report::lint::message(refusal)
        ));
    }
    if refusals.len() > MAX_REFUSALS_SHOWN {
        let rest = count(refusals.len() - MAX_REFUSALS_SHOWN, "more reason");
        say(&format!(
            "warning: check will fail for {rest}; routeproof lint lists all"
        ));
    }
}

fn warn_if_not_strict(file_refusals: &[Finding]) {
    if !file_refusals.is_empty() {
        say(&format!(
            "warning: the draft lacks `strict = true`: RabbitMQ would refuse the file as it is \
             written, for {} that routeproof lint lists",
            count(file_refusals.len(), "reason")
        ));
    }
}

fn warn_of_the_search_limit() {
    say(
        "warning: the draft is incomplete: the search reached its limit of work, so some routes \
         have no case; routeproof check --offline lists them",
    );
}

/// Writes a new file, and never over an existing one.
fn write_new(path: &Path, text: &str) -> Result<()> {
    let shown = path.display();
    let mut file = File::create_new(path).map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => error::bad_input(format!(
            "{shown} exists already; add to it with --append, or choose another with --output"
        )),
        _ => error::bad_input(format!("cannot create {shown}: {error}")),
    })?;
    file.write_all(text.as_bytes()).map_err(|error| {
        // Half a contract could pass a check, so none is left behind.
        let _ = fs::remove_file(path);
        error::setup(format!("cannot write {shown}: {error}"))
    })
}
