//! The use case of `init`: drafts a contract from what a topology does today.

use super::{
    annotations::measure_coverage,
    inputs::{TopologyReader, is_address},
};
use crate::{
    analysis::{self, lint::import_refusals},
    error,
    exit::Status,
    model::Model,
    progress::say,
    rabbitmq::Series,
    report::{
        self,
        draft::{Heading, Summary},
    },
    text,
    topology::{Topology, Vars},
};
use anyhow::Result;
use std::{
    fs::{self, File},
    io::{ErrorKind, Write},
    path::{Component, Path, PathBuf},
};

/// The name of the output that stands for stdout.
const STDOUT: &str = "-";

const MAX_REFUSALS_SHOWN: usize = 5;

pub struct Request {
    /// A definitions file, `-` for stdin, or the address of a management API.
    pub topology: String,
    /// The contract to create, or `-` for stdout.
    pub output: PathBuf,
    pub series: Option<Series>,
    /// From `--var`. Those that the topology uses go into the contract, unless they seem secret.
    pub vars: Vec<(String, String)>,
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

pub async fn run(request: Request, reader: &TopologyReader) -> Result<Answer> {
    let definitions = reader.read(&request.topology, &Vars::new()).await?;
    let vhosts_in_use = definitions
        .vhosts
        .iter()
        .filter(|vhost| !vhost.is_empty())
        .count();
    let topology = definitions.select_one(reader.vhost.as_deref())?;
    let series = request.series.unwrap_or_else(|| series_for(&topology));
    let model = Model::new(&topology, series);
    warn_if_the_import_fails(&model);

    // The contract names a vhost or a series only where `check` would not choose the same itself.
    let mut heading = Heading {
        definitions: reference_to(&request.topology, &request.output),
        vhost: None,
        series: None,
        vars: topology.public(request.vars),
    };
    if vhosts_in_use > 1 || reader.vhost.is_some() {
        heading.vhost = topology.vhost.as_deref();
    }
    if request.series.is_some() || series != Series::DEFAULT {
        heading.series = Some(series);
    }

    let draft = analysis::draft::draft(&model);
    let contract = report::draft::contract(&heading, &draft);
    let status = if draft.is_complete && !contract.active_cases.is_empty() {
        Status::Pass
    } else {
        say(
            "warning: the draft is incomplete: the topology is too intricate to search, or \
             nothing in it is predictable",
        );
        Status::Hold
    };

    let contract = if request.output == Path::new(STDOUT) {
        Delivery::ForStdout(contract.text)
    } else {
        create(&request.output, &contract.text)?;
        Delivery::Written(Summary {
            path: request.output.display().to_string(),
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
    for refusal in import_refusals(model).iter().take(MAX_REFUSALS_SHOWN) {
        say(&format!(
            "warning: check will fail: {}: {}",
            refusal.location,
            report::lint::message(refusal)
        ));
    }
}

/// How a contract at `output` names the topology. `None` for stdin or a pipe, which cannot be read
/// again.
fn reference_to(source: &str, output: &Path) -> Option<String> {
    if is_address(source) {
        return Some(text::without_credentials(source));
    }
    let source = Path::new(source);
    if !source.is_file() {
        return None;
    }
    let contract_folder = real_folder_of(output)?;
    let source_folder = real_folder_of(source)?;

    // A contract on stdout may be saved anywhere, and folders that share only the root do not move
    // together. In both cases a path that was given as absolute stays so.
    let share_only_the_root = shared_components(&contract_folder, &source_folder) <= 1;
    let folder = if source.is_absolute() && (share_only_the_root || output == Path::new(STDOUT)) {
        source_folder
    } else {
        relative_path(&contract_folder, &source_folder)
    };
    Some(folder.join(source.file_name()?).display().to_string())
}

/// The folder that holds `file`, as an absolute path without links. The file need not exist.
fn real_folder_of(file: &Path) -> Option<PathBuf> {
    Path::new(".").join(file).parent()?.canonicalize().ok()
}

fn shared_components(a: &Path, b: &Path) -> usize {
    let pairs = a.components().zip(b.components());
    pairs.take_while(|(a, b)| a == b).count()
}

/// The way from one absolute folder to another.
fn relative_path(from: &Path, to: &Path) -> PathBuf {
    let shared = shared_components(from, to);
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    up.chain(to.components().skip(shared)).collect()
}

/// Writes a new file, and never over an existing one.
fn create(path: &Path, text: &str) -> Result<()> {
    let shown = path.display();
    let mut file = File::create_new(path).map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => error::bad_input(format!(
            "{shown} exists already; choose another with --output"
        )),
        _ => error::bad_input(format!("cannot create {shown}: {error}")),
    })?;
    file.write_all(text.as_bytes()).map_err(|error| {
        // Half a contract could pass a check, so none is left behind.
        let _ = fs::remove_file(path);
        error::setup(format!("cannot write {shown}: {error}"))
    })
}
