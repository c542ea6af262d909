//! `check --offline`: the judge is given the model's predictions in place of observations.

use super::{
    Check,
    explanations::{MAX_EXPLAINED, explain},
    models::Models,
};
use crate::{
    analysis::{
        caveat::{CaveatCause, may_not_keep},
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
    },
    report::{Conclusion, explain::caveat, verdict::sentences},
    workflow::inputs::series_to_predict,
};
use anyhow::Result;
use std::{borrow::Cow, thread};

impl Check {
    /// Predicts the verdict with no broker. A prediction is no evidence, so nothing is sealed.
    pub fn predict<T>(&self, show: impl FnOnce(Conclusion) -> Result<T>) -> Result<T> {
        let cases = self.cases();
        let series = series_to_predict(self.series());
        let models = Models::new(self, series);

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
                    predicted_case(models.of_case(index), index, case, self.stored(case))
                })
                .collect()
        });
        records.extend(refusals);

        let mut verdict = Verdict::about(&records);
        verdict.predicted_for = Some(series);
        verdict.cases = predicted;
        let mut verdict = verdict.conclude();
        explain_failures(&models, &mut verdict);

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
    model: &Model,
    index: usize,
    case: &Case,
    stored: StoredCase,
) -> CaseVerdict<'a> {
    let prediction = predict(model, case);
    let mut predicted = CaseVerdict::new(index, Cow::Owned(stored));
    predicted.caveat = first_caveat(model, index, case, &prediction).map(Cow::Owned);
    // If not even the publish can be predicted, the outcome stays unknown.
    if !prediction.hops.is_empty() {
        predicted.outcome = prediction.outcome;
    }
    predicted.hops = prediction.hops.into_iter().map(predicted_hop).collect();
    predicted
}

fn first_caveat(
    model: &Model,
    index: usize,
    case: &Case,
    prediction: &Prediction,
) -> Option<Caveat> {
    for (hop, predicted) in prediction.hops.iter().enumerate() {
        let mut copies = predicted.copies.iter();
        if let Some(cause) =
            copies.find_map(|copy| may_not_keep(model, model.queue(copy.queue.local()?)?))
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
    let reason = match first_left_to_choice(model, case, &possible_journeys(model, case)) {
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

fn explain_failures(models: &Models, verdict: &mut Verdict) {
    let cases = verdict.cases.iter_mut();
    let failed = cases.filter(|case| case.status == Status::Fail);
    for case in failed.take(MAX_EXPLAINED) {
        case.explanation = Some(Cow::Owned(explain(
            models.of_case(case.index),
            &models.check.contract.cases,
            case,
        )));
    }
}
