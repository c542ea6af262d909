//! `check`: tests a contract on a real broker, or predicts its result with the model.
//!
//! [`Check::prepare`] reads the inputs. Then `live` or `offline` comes to a verdict. A verdict
//! borrows from the records that it was made of, so it is handed to a `show` function and not
//! returned.

mod choice;
mod explanations;
mod junit_file;
mod live;
mod mend;
mod offline;
mod update;

pub use choice::{Choice, Shard};
pub use update::Losses;

use super::inputs::TopologyReader;
use crate::{
    analysis::lint::{
        refusals::{file_refusals, vhost_refusals},
        syntax::misreadings,
    },
    contract::{self, Case, Contract},
    error,
    history::{Command, ImportRefusals, Located, Record, Run, StoredCase},
    judge::Verdict,
    model::Model,
    progress::say,
    rabbitmq::Series,
    report::{
        self, Conclusion,
        verdict::{Sealed, sentences::selection_note},
    },
    source::STDIN,
    topology::{Definitions, Topology},
};
use anyhow::Result;
use std::path::{Path, PathBuf};

/// `lint` lists them all.
const MAX_MISREADINGS_NOTED: usize = 20;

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
    pub choice: Choice,
    /// Whether a file that RabbitMQ would refuse fails the check, even if the contract does not say so.
    pub strict: bool,
    /// `None` unless the contract is to be updated.
    pub update: Option<Losses>,
}

/// A check whose inputs have been read and found sound. No message has been sent yet.
pub struct Check {
    request: Request,
    contract: Contract,
    /// The positions in the contract of the cases to test.
    chosen: Vec<usize>,
    /// The path or address from which the topology was read.
    topology_source: String,
    /// The source without the tested vhost. A fault anywhere in it stops the import of the whole.
    rest_of_source: Definitions,
    /// The vhost that is tested.
    topology: Topology,
}

impl Check {
    pub async fn prepare(request: Request, mut reader: TopologyReader) -> Result<Check> {
        if let Some(path) = &request.junit {
            junit_file::remove_earlier_report(path)?;
        }
        if request.update.is_some() && request.contract == Path::new(STDIN) {
            return Err(error::bad_input(
                "--update needs a contract in a file, and not on stdin",
            ));
        }
        let contract = contract::load(&request.contract)?;
        let chosen = request.choice.select(&contract.cases)?;
        if reader.vhost.is_none() {
            reader.vhost = contract.vhost.clone();
        }
        let Some(topology_source) = request.definitions.clone().or(contract.topology_source())
        else {
            return Err(error::bad_input(format!(
                "{} names no topology; add `definitions = \"FILE\"` or pass --definitions",
                request.contract.display()
            )));
        };
        let mut rest_of_source = reader.read_for(&contract, &topology_source).await?;
        let topology = rest_of_source.take_one(reader.vhost.as_deref())?;
        Ok(Check {
            request,
            contract,
            chosen,
            topology_source,
            rest_of_source,
            topology,
        })
    }

    /// The series that the user or else the contract asks for.
    fn series(&self) -> Option<Series> {
        self.request.series.or(self.contract.rabbitmq)
    }

    /// The cases to test, each with its index in the contract.
    fn cases(&self) -> Vec<(usize, &Case)> {
        self.chosen
            .iter()
            .map(|&index| (index, &self.contract.cases[index]))
            .collect()
    }

    /// A case as it is stored. It names its file only if that is not the run's own contract.
    fn stored(&self, case: &Case) -> StoredCase {
        let file = case.location.as_ref().map(|location| &*location.file);
        let included_file = file.filter(|file| Path::new(file) != self.request.contract);
        StoredCase {
            file: included_file.map(str::to_owned),
            ..case.into()
        }
    }

    /// The records with which the history starts.
    fn opening_records(&self) -> Vec<Record> {
        let mut records = vec![Record::Run(Run {
            contract: Some(self.request.contract.display().to_string()),
            definitions: Some(self.topology.location().to_string()),
            vhost: self.topology.vhost.clone(),
            ..Run::new(Command::Check)
        })];
        if let Some(selection) = self
            .request
            .choice
            .record(self.chosen.len(), self.contract.cases.len())
        {
            records.push(Record::Note {
                text: selection_note(&selection),
            });
            records.push(Record::Selection(selection));
        }
        if self.cases().iter().any(|(_, case)| case.has_never()) {
            // A queue that the broker named is not cloned, so a `never` cannot guard it.
            let queues = self.topology.queues.iter();
            let cloned = queues.filter(|queue| !queue.is_server_named());
            let names = cloned.map(|queue| queue.name.clone());
            records.push(Record::Queues {
                names: names.collect(),
            });
        }
        records
    }

    /// Why RabbitMQ would refuse the definitions as they are written, and where it would read them
    /// otherwise than their text suggests.
    fn import_records(&self, model: &Model) -> Vec<Record> {
        let mut refusals = file_refusals(&self.rest_of_source, model.series);
        refusals.extend(vhost_refusals(model));
        let reasons = refusals
            .iter()
            .map(|finding| Located::new(report::lint::message(finding), Some(&finding.location)));
        let mut records = vec![Record::ImportRefused(ImportRefusals {
            import_refused: reasons.collect(),
            strict: self.request.strict || self.contract.strict,
        })];
        for finding in misreadings(&self.rest_of_source, model)
            .iter()
            .take(MAX_MISREADINGS_NOTED)
        {
            let text = format!("{}: {}", finding.location, report::lint::message(finding));
            say(&format!("warning: {text}"));
            records.push(Record::Note { text });
        }
        records
    }

    /// Updates the contract if that was asked for, shows the result, and writes the JUnit file. The
    /// verdict is shown even if a file cannot be written.
    fn finish<T>(
        &self,
        verdict: &Verdict,
        sealed: Option<&Sealed>,
        show: impl FnOnce(Conclusion) -> Result<T>,
    ) -> Result<T> {
        let updated = self
            .request
            .update
            .map(|losses| update::update(&self.contract, verdict, losses))
            .transpose();
        let update = updated.as_ref().ok().and_then(Option::as_ref);
        let shown = show(Conclusion {
            verdict,
            sealed,
            update,
        });
        if let Some(path) = &self.request.junit {
            junit_file::write(path, verdict)?;
        }
        updated.and(shown)
    }
}
