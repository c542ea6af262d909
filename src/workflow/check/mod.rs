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
mod models;
mod offline;
mod update;
mod vhosts;

pub use choice::{Choice, Shard};
pub use update::Losses;

use super::inputs::TopologyReader;
use crate::{
    contract::{self, Case, Contract},
    error,
    exit::Status,
    history::{Command, Problem, Record, Run, StoredCase},
    judge::Verdict,
    rabbitmq::Series,
    report::{
        Conclusion,
        verdict::{Sealed, sentences},
    },
    source::STDIN,
    topology::{Consequence, Definitions, Network, QueueName, Topology, VhostId},
};
use anyhow::Result;
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};
use vhosts::{Placement, VhostCases};

/// What the user asked for.
pub struct Request {
    pub contract: PathBuf,
    /// If there are any, they override the contract's.
    pub definitions: Vec<String>,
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
    definitions: Definitions,
    placement: Placement,
}

impl Check {
    pub async fn prepare(request: Request, reader: TopologyReader) -> Result<Check> {
        if let Some(path) = &request.junit {
            junit_file::remove_earlier_report(path)?;
        }
        if request.update.is_some() && request.contract == Path::new(STDIN) {
            return Err(error::bad_input(
                "--update needs a contract in a file, and not on stdin",
            ));
        }
        let mut contract = contract::load(&request.contract)?;
        let chosen = request.choice.select(&contract.cases)?;
        if request.definitions.is_empty() && contract.definitions.is_empty() {
            return Err(error::bad_input(format!(
                "{} names no topology; add `definitions = \"FILE\"` or pass --definitions",
                request.contract.display()
            )));
        }
        let opened = reader.read_for(&contract, &request.definitions).await?;
        let definitions = opened.definitions;
        let placement = vhosts::place(
            &mut contract.cases,
            &chosen,
            &definitions,
            opened.vhost.as_deref(),
        )?;
        Ok(Check {
            request,
            contract,
            chosen,
            definitions,
            placement,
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
            definitions: Some(self.definitions.source.clone()),
            vhost: (self.placement.default_vhost)
                .and_then(|vhost| self.definitions.vhosts[vhost].vhost.clone()),
            ..Run::new(Command::Check)
        })];
        if let Some(selection) = self
            .request
            .choice
            .record(self.chosen.len(), self.contract.cases.len())
        {
            records.push(Record::Note {
                text: sentences::selection_note(&selection),
            });
            records.push(Record::Selection(selection));
        }
        for group in &self.placement.groups {
            records.extend(self.queues_that_never_can_guard(group));
        }
        let network = Network::of(&self.definitions);
        for topology in self.tested_topologies(&network) {
            records.extend(
                self.problems_of_sources(topology)
                    .into_iter()
                    .map(Record::Problem),
            );
        }
        records
    }

    /// A record for each way in which the cases of `group` that have a `never` name their vhost.
    fn queues_that_never_can_guard(&self, group: &VhostCases) -> Vec<Record> {
        let mut guarding = group.tested(&self.contract.cases);
        guarding.retain(|(_, case)| case.has_never());
        if guarding.is_empty() {
            return Vec::new();
        }
        let network = Network::of(&self.definitions);
        let crosses_links = guarding.iter().any(|(_, case)| case.links);
        let mut names = Vec::new();
        for (id, vhost) in network.vhosts.iter().enumerate() {
            if id != group.vhost && !crosses_links {
                continue;
            }
            let vhost_name = network.name_from(group.vhost, id);
            // A queue that the broker named is not cloned, so a `never` cannot guard it.
            let cloned = vhost
                .topology
                .queues
                .iter()
                .filter(|queue| !queue.is_server_named());
            names.extend(cloned.map(|queue| QueueName::new(vhost_name.clone(), &queue.name)));
        }
        let written: BTreeSet<_> = guarding.iter().map(|(_, case)| &case.vhost).collect();
        let record = |vhost: &Option<String>| Record::Queues {
            vhost: vhost.clone(),
            names: names.clone(),
        };
        written.into_iter().map(record).collect()
    }

    /// Sources that contradict each other fail the check, and one that may be incomplete holds it.
    fn problems_of_sources(&self, topology: &Topology) -> Vec<Problem> {
        let mut problems = Vec::new();
        for message in sentences::conflicts(topology) {
            problems.push(Problem {
                exit: Status::Fail.into(),
                message,
            });
        }
        for remark in &self.definitions.remarks {
            let is_here = remark.vhost.is_none() || remark.vhost == topology.vhost;
            if is_here && remark.kind.consequence() == Consequence::Conflict {
                problems.push(Problem {
                    exit: Status::Fail.into(),
                    message: sentences::replaced_resource(remark),
                });
            }
        }
        for recording in topology.recorded.partial() {
            problems.push(Problem {
                exit: Status::Hold.into(),
                message: sentences::partial_recording(recording),
            });
        }
        problems
    }

    /// A case with `links = true` can reach any vhost, and any other only its own.
    fn tested_topologies<'t>(&self, network: &Network<'t>) -> Vec<&'t Topology> {
        if self.cases().iter().any(|(_, case)| case.links) {
            return network.vhosts.iter().map(|vhost| vhost.topology).collect();
        }
        let groups = self.placement.groups.iter();
        groups
            .map(|group| network.vhosts[group.vhost].topology)
            .collect()
    }

    /// The vhost in which the case with this index is published.
    fn vhost_of_case(&self, index: usize) -> VhostId {
        let mut groups = self.placement.groups.iter();
        let group = groups.find(|group| group.all.binary_search(&index).is_ok());
        group.map(|group| group.vhost).unwrap_or_default()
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
