//! What the model adds to a check, live or offline. None of it can make a case pass.

use super::Check;
use crate::{
    analysis::lint::{refusals::refusals_in, syntax::misreadings},
    history::{Coverage, ImportRefusals, Located, Record},
    model::Model,
    progress::say,
    rabbitmq::Series,
    report,
    workflow::annotations,
};

/// `lint` lists them all.
const MAX_MISREADINGS_NOTED: usize = 20;

pub struct Models<'c> {
    pub check: &'c Check,
    /// One for each vhost of the definitions, in their order.
    pub vhosts: Vec<Model<'c>>,
    pub series: Series,
}

impl<'c> Models<'c> {
    pub fn new(check: &'c Check, series: Series) -> Models<'c> {
        let topologies = check.definitions.vhosts.iter();
        Models {
            check,
            vhosts: topologies
                .map(|topology| Model::new(topology, series))
                .collect(),
            series,
        }
    }

    /// The model of the vhost in which the case with this index is published.
    pub fn of_case(&self, index: usize) -> &Model<'c> {
        &self.vhosts[self.check.vhost_of_case(index)]
    }

    /// What the whole contract guards, in the vhosts for which it has cases.
    pub fn coverage_records(&self) -> Vec<Record> {
        let mut coverage = Coverage {
            total: 0,
            unnoticed: Vec::new(),
            minimum_percent: self.check.request.min_coverage,
        };
        let mut has_negative_control = false;
        for group in &self.check.placement.groups {
            let model = &self.vhosts[group.vhost];
            let cases = group.written(&self.check.contract.cases);
            let measured = annotations::measure_coverage(model, &cases);
            coverage.total += measured.total;
            coverage.unnoticed.extend(measured.unnoticed);
            has_negative_control |= crate::analysis::coverage::has_negative_control(model, &cases);
        }
        let mut records = vec![Record::Coverage(coverage)];
        if !has_negative_control {
            let text = report::explain::coverage::NO_NEGATIVE_CONTROL;
            say(&format!("warning: {text}"));
            records.push(Record::Note { text: text.into() });
        }
        records
    }

    /// A caveat for each tested case whose result is a matter of chance.
    pub fn caveat_records(&self) -> Vec<Record> {
        let mut records = Vec::new();
        for group in &self.check.placement.groups {
            let tested = group.tested(&self.check.contract.cases);
            records.extend(annotations::caveats(&self.vhosts[group.vhost], &tested));
        }
        records
    }

    /// Why RabbitMQ would refuse the definitions as they are written, and where it would read them
    /// otherwise than their text suggests. A fault in any vhost stops the import of the whole.
    pub fn import_records(&self) -> Vec<Record> {
        let check = self.check;
        let refusals = refusals_in(&check.definitions, &self.vhosts, self.series);
        let reasons = refusals
            .iter()
            .map(|finding| Located::new(report::lint::message(finding), Some(&finding.location)));
        let mut records = vec![Record::ImportRefused(ImportRefusals {
            import_refused: reasons.collect(),
            strict: check.request.strict || check.contract.strict,
        })];
        let mut texts = Vec::new();
        for group in &check.placement.groups {
            for finding in misreadings(&check.definitions, &self.vhosts[group.vhost]) {
                let text = format!("{}: {}", finding.location, report::lint::message(&finding));
                if texts.len() < MAX_MISREADINGS_NOTED && !texts.contains(&text) {
                    texts.push(text);
                }
            }
        }
        for text in texts {
            say(&format!("warning: {text}"));
            records.push(Record::Note { text });
        }
        records
    }
}
