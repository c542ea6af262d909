//! What the analyses add to a run's history, as records.

use crate::{
    contract::Case,
    history::{Coverage, Explanation, Record},
    model::Model,
    progress::say,
};

pub fn coverage(model: &Model, cases: &[Case], minimum_percent: Option<f64>) -> Vec<Record> {
    let mut records = vec![Record::Coverage(Coverage {
        minimum_percent,
        ..model.coverage(cases)
    })];
    if !model.has_negative_control(cases) {
        let text = "The contract has no negative control: no case expects a message to be returned or to miss every binding.";
        say(&format!("warning: {text}"));
        records.push(Record::Note { text: text.into() });
    }
    records
}

/// A record for each of `cases`, given with their indices, whose result is a matter of chance.
pub fn caveats(model: &Model, cases: &[(usize, &Case)]) -> Vec<Record> {
    model
        .caveats(cases)
        .into_iter()
        .map(Record::Caveat)
        .collect()
}

/// Why `hop` of the case with this `index` lacks the `missing` queues and has the `unexpected` ones.
pub fn explanation(
    model: &Model,
    index: usize,
    case: &Case,
    hop: usize,
    missing: &[String],
    unexpected: &[String],
) -> Explanation {
    let (reasons, route) = model.explain_case(case, hop, missing, unexpected);
    let explained = |queue: &&String| {
        reasons
            .iter()
            .any(|why| why.text.starts_with(&format!("{queue} is ")))
    };
    let explained_queues = missing
        .iter()
        .chain(unexpected)
        .filter(explained)
        .cloned()
        .collect();
    Explanation {
        case: index,
        reasons,
        route,
        explained_queues,
    }
}
