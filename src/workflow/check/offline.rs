//! `check --offline`: the judge is given the model's predictions in place of observations.

use super::{
    Check,
    explanations::{MAX_EXPLAINED, explain},
    models::Models,
};
use crate::{
    analysis::{
        caveat::{CaveatCause, link_remarks, may_not_keep},
        lint::import_refusals,
        prediction::{first_left_to_choice, possible_journeys, predict},
    },
    contract::Case,
    exit::Status,
    history::{Caveat, Problem, Receipt, Record, StoredCase},
    judge::{CaseVerdict, Hop, Verdict},
    model::{
        Model,
        journey::{PredictedHop, Prediction},
        links::{NetworkJourney, NetworkModel, Scope},
    },
    report::{
        Conclusion,
        explain::{caveat, links},
        verdict::sentences,
    },
    workflow::{annotations::stored_caveat, inputs::series_to_predict},
};
use anyhow::Result;
use std::{borrow::Cow, thread};

impl Check {
    /// Predicts the verdict with no broker. A prediction is no evidence, so nothing is sealed.
    pub fn predict<T>(&self, show: impl FnOnce(Conclusion) -> Result<T>) -> Result<T> {
        let cases = self.cases();
        let series = series_to_predict(self.series());
        let models = Models::new(self, series);
        let network = models.network();

        let mut records = self.opening_records();
        let mut refusals = Vec::new();
        // Coverage and prediction both route every case, and on a large topology they mostly wait
        // for memory, so they run side by side.
        let predicted = thread::scope(|scope| {
            scope.spawn(|| records.extend(models.coverage_records()));
            for group in &self.placement.groups {
                refusals.extend(predicted_refusals(&models.vhosts[group.vhost]));
            }
            refusals.extend(models.import_records());
            cases
                .iter()
                .map(|&(index, case)| {
                    let mut predicted = models.in_scope_of(&network, index, |scope| {
                        predicted_case(scope, index, case, self.stored(case))
                    });
                    add_link_remarks(&models, &network, case, &mut predicted);
                    predicted
                })
                .collect()
        });
        records.extend(refusals);

        let mut verdict = Verdict::about(&records);
        verdict.predicted_for = Some(series);
        verdict.cases = predicted;
        let mut verdict = verdict.conclude();
        explain_failures(&models, &network, &mut verdict);

        self.finish(&verdict, None, show)
    }
}

/// A problem for each reason why a broker would not import the topology.
fn predicted_refusals(model: &Model) -> Vec<Record> {
    let findings = import_refusals(model);
    let problems = findings.iter().map(|finding| Problem {
        exit: Status::Fail.into(),
        message: sentences::predicted_refusal(finding),
    });
    problems.map(Record::Problem).collect()
}

/// A case that is not judged yet, with what the model expects a broker to do.
fn predicted_case<'a>(
    scope: Scope,
    index: usize,
    case: &Case,
    stored: StoredCase,
) -> CaseVerdict<'a> {
    let journeys = possible_journeys(scope, case);
    let prediction = predict(scope, case, &journeys);
    let mut predicted = CaseVerdict::new(index, Cow::Owned(stored));
    predicted.caveat = first_caveat(scope, index, case, &journeys, &prediction).map(Cow::Owned);
    // If not even the publish can be predicted, the outcome stays unknown.
    if !prediction.hops.is_empty() {
        predicted.outcome = prediction.outcome;
    }
    predicted.hops = prediction.hops.into_iter().map(predicted_hop).collect();
    predicted
}

fn add_link_remarks(
    models: &Models,
    network: &NetworkModel,
    case: &Case,
    predicted: &mut CaseVerdict,
) {
    let vhost = models.check.vhost_of_case(predicted.index);
    let remarks = link_remarks(network, vhost, &models.vhosts[vhost], predicted.index, case);
    for note in &remarks.notes {
        predicted.notes.push(links::note(note).into());
    }
    if let Some(caveat) = &remarks.caveat
        && predicted
            .caveat
            .as_ref()
            .is_none_or(|known| caveat.hop < known.hop)
    {
        predicted.caveat = Some(Cow::Owned(stored_caveat(caveat)));
    }
}

fn first_caveat(
    scope: Scope,
    index: usize,
    case: &Case,
    journeys: &[NetworkJourney],
    prediction: &Prediction,
) -> Option<Caveat> {
    let certain = journeys[0].hops.iter().take(prediction.hops.len());
    for (hop, predicted) in certain.enumerate() {
        let mut copies = predicted.copies.iter();
        if let Some(cause) = copies
            .find_map(|copy| may_not_keep(scope.model(copy.vhost), copy.queue, &copy.envelope))
        {
            let reason = caveat::cause(&cause);
            return Some(Caveat {
                case: index,
                hop,
                reason,
            });
        }
    }
    let uncertainty = prediction.uncertainty.as_ref()?;
    let hop = prediction.hops.len();
    let reason = match first_left_to_choice(scope, case, journeys) {
        Some(left) if left.hop == hop => {
            format!(
                "unpredictable: {}",
                caveat::cause(&CaveatCause::Choice(left))
            )
        }
        _ => sentences::unpredictable(uncertainty),
    };
    Some(Caveat {
        case: index,
        hop,
        reason,
    })
}

fn predicted_hop<'a>(hop: PredictedHop) -> Hop<'a> {
    let receipts = hop.copies.into_iter().map(|copy| Receipt {
        queue: copy.queue,
        routing_key: Some(copy.routing_key),
        ..Receipt::default()
    });
    Hop {
        fate: hop.fate,
        receipts: receipts.map(Cow::Owned).collect(),
    }
}

fn explain_failures(models: &Models, network: &NetworkModel, verdict: &mut Verdict) {
    let cases = verdict.cases.iter_mut();
    let failed = cases.filter(|case| case.status == Status::Fail);
    for case in failed.take(MAX_EXPLAINED) {
        let contract_cases = &models.check.contract.cases;
        let explanation = models.in_scope_of(network, case.index, |scope| {
            explain(scope, contract_cases, case)
        });
        case.explanation = Some(Cow::Owned(explanation));
    }
}
