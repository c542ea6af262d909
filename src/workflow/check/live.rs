//! A check on a real broker. The model can explain a failure or hold a case, but never pass one.

use super::{Check, explanations::explain_with_pictures};
use crate::{
    broker::{Access, plugins_for},
    contract::Case,
    engine::{IndexedCase, Session, gate::Plan},
    evidence::{Journal, bundle::Inputs},
    history::{Planned, Record},
    judge::{Verdict, judge},
    model::Model,
    rabbitmq::Series,
    report::Conclusion,
    topology::Vars,
    workflow::{annotations, inputs::lent_vhost, sealing::seal},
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

        let model = Model::new(&self.topology, series);
        self.record_coverage_and_caveats(&journal, &model, &cases);
        for record in self.import_records(&model) {
            journal.record(record);
        }
        let history = journal.history();
        let verdict = judge(&history);
        let explanations = explain_with_pictures(&model, &self.contract.cases, &verdict);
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
        let public_vars = self.topology.public(self.contract.vars.clone());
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
        let cases: Vec<_> = cases
            .iter()
            .map(|&(index, case)| IndexedCase { index, case })
            .collect();
        let work = async {
            // A private node runs for as long as `_node` lives.
            let (broker, _node) = session.access.any(&plugins_for(&self.topology)).await?;
            series = session.record_broker(&broker).await?;
            let plan = Plan {
                broker: &broker,
                series,
                stage_prefix: "",
                topology: &self.topology,
                cases: &cases,
            };
            plan.run(session).await
        };
        session.run_and_clean_up(work).await?;
        Ok(series)
    }

    /// Coverage is that of the whole contract, and caveats are for the `tested` cases.
    fn record_coverage_and_caveats(
        &self,
        journal: &Journal,
        model: &Model,
        tested: &[(usize, &Case)],
    ) {
        let minimum = self.request.min_coverage;
        for record in annotations::coverage(model, &self.contract.cases, minimum) {
            journal.record(record);
        }
        for record in annotations::caveats(model, tested) {
            journal.record(record);
        }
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
        files.push(Path::new(&self.topology_source));
        let sealed = seal(journal, verdict, Inputs::of(&files))?;
        self.finish(verdict, Some(&sealed), show)
    }
}
