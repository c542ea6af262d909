//! A check on a real broker. The model can explain a failure or hold a case, but never pass one.

use super::{Check, explanations::explain_with_pictures, models::Models};
use crate::{
    broker::{Access, plugins_for_check},
    contract::Case,
    engine::{IndexedCase, Session, gate::Plan},
    evidence::{Journal, bundle::Inputs},
    history::{Planned, Record},
    judge::{Verdict, judge},
    rabbitmq::Series,
    report::Conclusion,
    topology::{InNetwork, Network, Vars},
    workflow::{inputs::lent_vhost, sealing::seal},
};
use anyhow::Result;
use std::path::Path;

impl Check {
    /// Tests the cases on a broker, and seals the evidence in a new folder under `artifacts`.
    pub async fn run<T>(
        &self,
        mut access: Access,
        sandbox_vhost: Option<&str>,
        artifacts: &Path,
        show: impl FnOnce(Conclusion) -> Result<T>,
    ) -> Result<T> {
        access.series = self.series();
        let lent = lent_vhost(sandbox_vhost, &access)?;
        let cases = self.cases();
        let journal = Journal::run(artifacts)?;
        self.record_plan(&journal, &cases)?;
        let series = self
            .test_on_broker(&Session::new(&journal, access, lent), &cases)
            .await?;

        let models = Models::new(self, series);
        let records = [
            models.coverage_records(),
            models.caveat_records(),
            models.import_records(),
        ];
        for record in records.into_iter().flatten() {
            journal.record(record);
        }
        let history = journal.history();
        let verdict = judge(&history);
        let explanations = explain_with_pictures(&models, &verdict);
        if explanations.is_empty() {
            return self.seal_and_show(&journal, &verdict, show);
        }
        // Explanations belong in the history, which cannot grow while a verdict borrows it. So a
        // run with failures is judged again, to the same result.
        drop(verdict);
        drop(history);
        for explanation in explanations {
            journal.record(Record::Explanation(explanation));
        }
        self.seal_and_show(&journal, &judge(&journal.history()), show)
    }

    /// Writes down what is going to be tested, before any broker is asked.
    fn record_plan(&self, journal: &Journal, cases: &[(usize, &Case)]) -> Result<()> {
        for record in self.opening_records() {
            journal.record(record);
        }
        self.attach_contract(journal)?;
        for &(index, case) in cases {
            journal.record(Record::Case(Planned {
                index,
                drill: None,
                case: self.stored(case),
            }));
        }
        Ok(())
    }

    /// Puts a copy of each contract file into the evidence, without its secrets.
    fn attach_contract(&self, journal: &Journal) -> Result<()> {
        let mut public_vars = Vars::new();
        for group in &self.placement.groups {
            let topology = &self.definitions.vhosts[group.vhost];
            public_vars.extend(topology.public(self.contract.vars.clone()));
        }
        let mut copies = Vec::new();
        for (position, file) in self.contract.files.iter().enumerate() {
            // Only the variables of the contract itself fill the topology.
            let (copy, text) = match position {
                0 => ("contract.toml".to_owned(), file.redacted(&public_vars)),
                _ => (
                    format!("contract.{position}.toml"),
                    file.redacted(&Vars::new()),
                ),
            };
            journal.record(Record::ContractFile {
                path: file.path.display().to_string(),
                copy: copy.clone(),
            });
            copies.push((copy, text));
        }
        journal.attach_texts(&copies)
    }

    /// Gives the series of the broker, or the one that was asked for if no broker answered. What
    /// goes wrong on the broker is recorded as a problem, and is no error here.
    async fn test_on_broker(
        &self,
        session: &Session<'_>,
        cases: &[(usize, &Case)],
    ) -> Result<Series> {
        let mut series = self.series().unwrap_or(Series::DEFAULT);
        // An empty shard has nothing to ask a broker.
        if cases.is_empty() {
            return Ok(series);
        }
        let network = Network::of(&self.definitions);
        let tested: Vec<_> = cases.iter().map(|(_, case)| *case).collect();
        let plugins = plugins_for_check(&self.tested_topologies(&network), &tested);
        let work = async {
            // A private node runs for as long as `_node` lives.
            let (broker, _node) = session.access.any(&plugins).await?;
            series = session.record_broker(&broker).await?;
            let groups = &self.placement.groups;
            for (position, group) in groups.iter().enumerate() {
                let tested = group.tested(&self.contract.cases).into_iter();
                let cases: Vec<_> = tested
                    .map(|(index, case)| IndexedCase { index, case })
                    .collect();
                let stage_prefix = match groups.len() {
                    1 => String::new(),
                    _ => format!("vhost{}-", position + 1),
                };
                let plan = Plan {
                    broker: &broker,
                    series,
                    stage_prefix: &stage_prefix,
                    topology: &self.definitions.vhosts[group.vhost],
                    in_network: Some(InNetwork {
                        network: &network,
                        vhost: group.vhost,
                    }),
                    cases: &cases,
                };
                if !cases.is_empty() {
                    plan.run(session).await?;
                }
            }
            Ok(())
        };
        session.run_and_clean_up(work).await?;
        Ok(series)
    }

    fn seal_and_show<T>(
        &self,
        journal: &Journal,
        verdict: &Verdict,
        show: impl FnOnce(Conclusion) -> Result<T>,
    ) -> Result<T> {
        let mut files: Vec<_> = self
            .contract
            .files
            .iter()
            .map(|file| file.path.as_path())
            .collect();
        let other_brokers = self
            .definitions
            .hosts
            .others
            .iter()
            .map(|other| &other.definitions);
        for definitions in other_brokers.chain([&self.definitions]) {
            files.extend(definitions.files.iter().map(Path::new));
        }
        let sealed = seal(journal, verdict, Inputs::of(&files))?;
        self.finish(verdict, Some(&sealed), show)
    }
}
