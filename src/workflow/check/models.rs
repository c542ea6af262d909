//! What the model adds to a check, live or offline. None of it can make a case pass.

use super::Check;
use crate::{
    analysis::{
        coverage::{guardable_links, has_negative_control},
        lint::{refusals::refusals_in, syntax::misreadings},
    },
    history::{Coverage, ImportRefusals, Located, Record},
    model::{
        Model,
        links::{LinkPlan, NetworkModel, Scope},
    },
    progress::say,
    rabbitmq::Series,
    report,
    workflow::annotations,
};

/// `lint` lists them all.
const MAX_MISREADINGS_NOTED: usize = 20;

pub struct Models<'c> {
    pub check: &'c Check,
    /// One for each vhost of the definitions, in their order. No link runs in these.
    pub vhosts: Vec<Model<'c>>,
    pub series: Series,
    links: LinkPlan<'c>,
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
            links: LinkPlan::new(&check.definitions, series),
        }
    }

    /// The models with links. Each is built when it is first needed.
    pub fn network(&self) -> NetworkModel<'_> {
        NetworkModel::new(&self.links)
    }

    /// What the whole contract guards, in the vhosts for which it has cases.
    pub fn coverage_records(&self) -> Vec<Record> {
        let groups = &self.check.placement.groups;
        let all_cases = &self.check.contract.cases;
        let written: Vec<_> = groups
            .iter()
            .map(|group| group.written(all_cases))
            .collect();
        let vhosts: Vec<_> = groups.iter().map(|group| group.vhost).collect();
        let by_vhost: Vec<_> = vhosts
            .iter()
            .copied()
            .zip(written.iter().map(|cases| &**cases))
            .collect();

        let mut coverage = Coverage {
            total: 0,
            unnoticed: Vec::new(),
            minimum_percent: None,
        };
        let mut notes = Vec::new();
        if all_cases.iter().any(|case| case.links) {
            coverage = annotations::measure_coverage_across_links(&self.network(), &by_vhost);
        } else {
            for &(vhost, cases) in &by_vhost {
                let measured = annotations::measure_coverage(&self.vhosts[vhost], cases);
                coverage.total += measured.total;
                coverage.unnoticed.extend(measured.unnoticed);
            }
            let links = guardable_links(&self.network(), &vhosts).len();
            if links > 0 {
                let text = report::explain::coverage::links_not_counted(links);
                say(&format!("warning: {text}"));
                notes.push(text);
            }
        }
        coverage.minimum_percent = self.check.request.min_coverage;

        let mut each = by_vhost.iter();
        if !each.any(|&(vhost, cases)| has_negative_control(&self.vhosts[vhost], cases)) {
            let text = report::explain::coverage::NO_NEGATIVE_CONTROL;
            say(&format!("warning: {text}"));
            notes.push(text.into());
        }
        let mut records = vec![Record::Coverage(coverage)];
        records.extend(notes.into_iter().map(|text| Record::Note { text }));
        records
    }

    /// A caveat for each tested case whose result proves nothing, and the notes on links.
    pub fn caveat_records(&self) -> Vec<Record> {
        let network = self.network();
        let mut records = Vec::new();
        for group in &self.check.placement.groups {
            let tested = group.tested(&self.check.contract.cases);
            let plain = &self.vhosts[group.vhost];
            records.extend(annotations::caveats_and_notes(
                &network,
                group.vhost,
                plain,
                &tested,
            ));
        }
        records
    }

    /// Gives `ask` the scope of the case with this index. `network` is that of [`Models::network`].
    pub fn in_scope_of<T>(
        &self,
        network: &NetworkModel,
        index: usize,
        ask: impl FnOnce(Scope) -> T,
    ) -> T {
        let start = self.check.vhost_of_case(index);
        if self.check.contract.cases[index].links {
            ask(Scope::Network { network, start })
        } else {
            ask(Scope::Vhost(&self.vhosts[start]))
        }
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
