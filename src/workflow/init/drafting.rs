//! What a new draft and an appended one share: the models, the warnings, and the status.

use crate::{
    analysis::{
        draft::{Draft, Obstacle, Wanted, draft_broker},
        lint::import_refusals,
    },
    contract::Case,
    exit::Status,
    history::Coverage,
    model::{Model, links::NetworkModel},
    progress::say,
    report::{self, draft::notes, verdict::sentences},
    source::{self, Location},
    text::count,
    topology::{Definitions, MAX_BYTES, formats::asyncapi::Documented},
    workflow::annotations::measure_coverage_across_links,
};
use anyhow::Result;
use std::{collections::BTreeSet, path::PathBuf};

const MAX_REFUSALS_SHOWN: usize = 5;
const MAX_WARNINGS_SHOWN: usize = 20;

pub struct Drafting<'n, 't> {
    network: &'n NetworkModel<'t>,
    wanted: Vec<Wanted>,
    /// One for each of `wanted`, without links.
    models: Vec<Model<'t>>,
}

pub fn read_asyncapi(paths: &[PathBuf]) -> Result<Documented> {
    let mut documented = Documented::default();
    for path in paths {
        let name = match path.display().to_string() {
            name if name == source::STDIN => source::STDIN_NAME.to_owned(),
            name => name,
        };
        documented.add(&name, source::read(path, MAX_BYTES)?)?;
    }
    Ok(documented)
}

impl<'n, 't> Drafting<'n, 't> {
    pub fn new(
        definitions: &'t Definitions,
        network: &'n NetworkModel<'t>,
        wanted: Vec<Wanted>,
    ) -> Self {
        let model =
            |each: &Wanted| Model::new(&definitions.vhosts[each.vhost], network.plan.series);
        Drafting {
            network,
            models: wanted.iter().map(model).collect(),
            wanted,
        }
    }

    pub fn draft(&self, documented: &Documented) -> Draft {
        draft_broker(self.network, &self.wanted, &self.models, documented)
    }

    pub fn partial_recordings(&self) -> Vec<Location> {
        let models = self.models.iter();
        let partial = models.flat_map(|model| model.topology.recorded.partial());
        let locations = partial.map(|recording| recording.location.clone());
        Vec::from_iter(BTreeSet::from_iter(locations))
    }

    /// What the existing cases and the `added` ones guard together.
    pub fn coverage(&self, added: &[Case]) -> Coverage {
        let mut all_cases = Vec::new();
        for each in &self.wanted {
            let mut cases = each.existing.clone().unwrap_or_default();
            cases.extend(added.iter().filter(|case| case.vhost == each.name).cloned());
            all_cases.push(cases);
        }
        let vhosts = self.wanted.iter().map(|each| each.vhost);
        let by_vhost: Vec<_> = vhosts.zip(all_cases.iter().map(Vec::as_slice)).collect();
        measure_coverage_across_links(self.network, &by_vhost)
    }

    pub fn warn_if_check_will_fail(&self) {
        let mut reasons = Vec::new();
        for model in &self.models {
            reasons.extend(sentences::conflicts(model.topology));
            for refusal in import_refusals(model) {
                let message = report::lint::message(&refusal);
                reasons.push(format!("{}: {message}", refusal.location));
            }
        }
        for reason in reasons.iter().take(MAX_REFUSALS_SHOWN) {
            say(&format!("warning: check will fail: {reason}"));
        }
        if reasons.len() > MAX_REFUSALS_SHOWN {
            let rest = count(reasons.len() - MAX_REFUSALS_SHOWN, "more reason");
            say(&format!(
                "warning: check will fail for {rest}; routeproof lint lists all"
            ));
        }
    }

    /// Warns of all that `draft` lacks. It is a hold if the search or a recording fell short.
    pub fn conclude(&self, draft: &Draft) -> Status {
        // What makes it a hold comes first, so that it is always shown.
        let mut warnings: Vec<_> = self
            .partial_recordings()
            .iter()
            .map(notes::partial_recording)
            .collect();
        let (not_recorded, others): (Vec<_>, Vec<_>) = draft
            .cases
            .iter()
            .partition(|drafted| matches!(drafted.obstacle, Some(Obstacle::NotRecorded(_))));
        warnings.extend(not_recorded.into_iter().filter_map(notes::warning));
        let is_held = !warnings.is_empty() || !draft.is_complete;
        warnings.extend(others.into_iter().filter_map(notes::warning));
        warnings.extend(draft.gaps.iter().map(notes::gap));
        for warning in warnings.iter().take(MAX_WARNINGS_SHOWN) {
            say(&format!("warning: {warning}"));
        }
        if warnings.len() > MAX_WARNINGS_SHOWN {
            let rest = count(warnings.len() - MAX_WARNINGS_SHOWN, "more warning");
            say(&format!(
                "warning: {rest} about recorded or documented messages"
            ));
        }
        if !draft.is_complete {
            say(
                "warning: the draft is incomplete: the search reached its limit of work, so some \
                 routes have no case; routeproof check --offline lists them",
            );
        }
        if is_held { Status::Hold } else { Status::Pass }
    }
}
