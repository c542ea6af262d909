//! The use case of `init`: drafts a contract from what a topology does today.

mod append;
mod drafting;
mod reference;
mod settings;

pub use append::append;

use super::inputs::{DEFAULT_CONTRACT, TopologyReader};
use crate::{
    analysis::{
        draft::Wanted,
        lint::{Finding, refusals::file_refusals},
    },
    error,
    exit::Status,
    model::links::{LinkPlan, NetworkModel},
    progress::say,
    rabbitmq::Series,
    report::{
        self,
        draft::{Change, Heading, Summary},
    },
    source::STDIN,
    text::count,
    topology::formats::asyncapi::Documented,
};
use anyhow::Result;
use drafting::{Drafting, read_asyncapi};
use reference::references_to;
use std::{
    fs::{self, File},
    io::{ErrorKind, Write},
    path::{Path, PathBuf},
};

/// The name of the output that stands for stdout.
const STDOUT: &str = "-";

pub struct Request {
    /// The TOPOLOGY arguments. With none it is `routes.toml`.
    pub topology: Vec<String>,
    /// The contract to write, or `-` for stdout.
    pub output: Option<PathBuf>,
    pub series: Option<Series>,
    /// The AsyncAPI documents from which keys are taken.
    pub asyncapi: Vec<PathBuf>,
}

impl Request {
    fn read_documents(&self) -> Result<Documented> {
        let documents = self.asyncapi.iter().map(PathBuf::as_path);
        let inputs = documents.chain(self.topology.iter().map(Path::new));
        if inputs.filter(|path| *path == Path::new(STDIN)).count() > 1 {
            return Err(error::bad_input("only one input can come from stdin"));
        }
        read_asyncapi(&self.asyncapi)
    }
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
    let documented = request.read_documents()?;
    let output = request.output.unwrap_or_else(|| DEFAULT_CONTRACT.into());
    let opened = reader.open(&request.topology).await?;
    let chosen_series = opened.series(request.series);
    let definitions = &opened.definitions;
    let vhosts = definitions.choose_all(opened.vhost.as_deref())?;
    let topologies: Vec<_> = vhosts.iter().map(|&id| &definitions.vhosts[id]).collect();
    let series = chosen_series.unwrap_or_else(|| settings::series_for(&topologies));

    let has_several = vhosts.len() > 1;
    let wanted = vhosts.iter().map(|&vhost| Wanted {
        vhost,
        name: if has_several {
            definitions.vhosts[vhost].vhost.clone()
        } else {
            None
        },
        existing: None,
    });
    let plan = LinkPlan::new(definitions, series);
    let network = NetworkModel::new(&plan);
    let drafting = Drafting::new(definitions, &network, wanted.collect());
    let refusals = file_refusals(definitions, series);
    drafting.warn_if_check_will_fail();
    warn_if_not_strict(&refusals);

    let earlier = opened.contract.unwrap_or_default();
    let mut vars = earlier.vars.clone();
    vars.extend(reader.vars.clone());
    // The contract names a vhost or a series only where `check` would not choose the same itself.
    let mut heading = Heading {
        definitions: references_to(&opened.sources, &output),
        broker: reader.broker.as_deref().or(earlier.broker.as_deref()),
        vhost: None,
        series: None,
        is_strict: refusals.is_empty(),
        vars: settings::public_vars(&topologies, &vars),
        hosts: settings::hosts_of(&earlier, &output),
        partial_recordings: drafting.partial_recordings(),
    };
    if opened.vhost.is_some() {
        heading.vhost = topologies.first().and_then(|only| only.vhost.as_deref());
    }
    if chosen_series.is_some() || series != Series::DEFAULT {
        heading.series = Some(series);
    }
    if chosen_series.is_none() && series != Series::DEFAULT {
        say(&format!(
            "note: the draft is for RabbitMQ {series}, which refuses less of this topology than {}; \
             --rabbitmq chooses another series",
            Series::DEFAULT
        ));
    }

    let draft = drafting.draft(&documented);
    let contract = report::draft::contract(&heading, &draft);
    let mut status = drafting.conclude(&draft);
    if draft.is_complete && contract.active_cases.is_empty() {
        say("warning: the draft is incomplete: nothing in the topology is predictable");
        status = Status::Hold;
    }

    let contract = if output == Path::new(STDOUT) {
        Delivery::ForStdout(contract.text)
    } else {
        write_new(&output, &contract.text)?;
        Delivery::Written(Summary {
            path: output.display().to_string(),
            change: Change::Created,
            active_cases: contract.active_cases.len(),
            commented_out_cases: draft.cases.len() - contract.active_cases.len(),
            coverage: drafting.coverage(&contract.active_cases),
            series,
        })
    };
    Ok(Answer { contract, status })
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
