//! What the model adds to a check. In a live run it can explain a failure or hold a case, and never pass one.

use crate::{
    contract::Case,
    evidence::Journal,
    exit::{Exit, Status},
    history::{Explanation, Problem, Receipt, Record},
    judge::{CaseVerdict, Hop, Verdict, judge},
    model::Model,
    rabbitmq::{Fate, Outcome, Series},
};
use std::borrow::Cow;

/// Finding the nearest binding means looking at many, and nobody reads more reasons than this.
const MAX_EXPLAINED: usize = 1000;

pub fn import_refusals(model: &Model) -> Vec<Record> {
    let problem = |why: crate::analysis::lint::Finding| {
        let message = format!(
            "{}: predicted: {}",
            why.location,
            crate::report::lint::message(&why)
        );
        Record::Problem(Problem {
            exit: Exit::Violated,
            message,
        })
    };
    crate::analysis::lint::import_refusals(model)
        .into_iter()
        .map(problem)
        .collect()
}

/// Records which results of a live run were a matter of chance, and why the failed cases failed.
pub fn annotate(model: &Model, journal: &Journal, contract: &[Case], cases: &[(usize, &Case)]) {
    super::annotations::caveats(model, cases)
        .into_iter()
        .for_each(|caveat| journal.record(caveat));
    let explanations: Vec<_> = judge(&journal.history())
        .cases
        .iter()
        .filter_map(|case| explain(model, contract, case))
        .take(MAX_EXPLAINED)
        .collect();
    explanations
        .into_iter()
        .for_each(|explanation| journal.record(Record::Explanation(explanation)));
}

/// What `check --offline` finds, in place of observations.
pub fn predict<'a>(model: &Model, cases: &[(usize, &'a Case)]) -> Vec<CaseVerdict<'a>> {
    let case = |&(index, case): &(usize, &'a Case)| {
        let prediction = model.predict(case);
        let mut found = CaseVerdict::new(index, Cow::Owned(case.into()));
        found.caveat = prediction.uncertainty.map(|why| {
            (
                prediction.hops.len(),
                format!(
                    "unpredictable: {}",
                    crate::report::phrases::uncertainty_with_place(&why)
                ),
            )
        });
        found.outcome = if prediction.hops.is_empty() {
            Outcome::Unknown
        } else {
            prediction.outcome
        };
        let receipt = |crate::model::journey::PredictedCopy {
                           queue,
                           routing_key: key,
                       }| {
            Cow::Owned(Receipt {
                queue,
                routing_key: Some(key),
                ..Receipt::default()
            })
        };
        let hops = prediction.hops.into_iter();
        found.hops = hops
            .map(|hop| Hop {
                fate: hop.fate,
                receipts: hop.copies.into_iter().map(receipt).collect(),
            })
            .collect();
        found
    };
    cases.iter().map(case).collect()
}

pub fn conclude<'a>(
    model: &Model,
    contract: &[Case],
    series: Series,
    opening: &'a [Record],
    cases: Vec<CaseVerdict<'a>>,
) -> Verdict<'a> {
    let mut verdict = Verdict {
        predicted_for: Some(series),
        cases,
        ..Verdict::about(opening)
    }
    .conclude();
    for case in verdict
        .cases
        .iter_mut()
        .filter(|case| case.status == Status::Fail)
        .take(MAX_EXPLAINED)
    {
        case.explanation = explain(model, contract, case).map(Cow::Owned);
    }
    verdict
}

fn explain(model: &Model, contract: &[Case], case: &CaseVerdict) -> Option<Explanation> {
    (case.status == Status::Fail).then(|| {
        let (missing, mut unexpected) = case.difference(case.at);
        // A copy that stayed has reached no new queue.
        unexpected.retain(|_| {
            case.hops
                .get(case.at)
                .is_some_and(|hop| hop.fate == Fate::Moved)
        });
        super::annotations::explanation(
            model,
            case.index,
            &contract[case.index],
            case.at,
            &missing,
            &unexpected,
        )
    })
}
