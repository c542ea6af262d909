//! What the analyses add to a run's history, as records.
//!
//! `analysis/` gives the facts and `report/` the words. A record stores the words, so that a bundle
//! can be shown again without the model.

use crate::topology::QueueName;
use crate::{
    analysis::{
        self,
        explain::{Entry, ExplainedFailure, Reason},
    },
    contract::Case,
    history::{Cause, Caveat, Coverage, Explanation, Located, Record},
    model::Model,
    report::explain as words,
};

/// What `cases` guard, with no minimum to meet.
pub fn measure_coverage(model: &Model, cases: &[Case]) -> Coverage {
    let coverage = analysis::coverage::coverage(model, cases);
    let unnoticed = coverage.unguarded.iter().map(|unguarded| {
        let text = words::coverage::part(&unguarded.part);
        Located::new(text, Some(unguarded.location))
    });
    Coverage {
        total: coverage.total,
        unnoticed: unnoticed.collect(),
        minimum_percent: None,
    }
}

/// A record for each of `cases`, given with their indices, whose result is a matter of chance.
pub fn caveats(model: &Model, cases: &[(usize, &Case)]) -> Vec<Record> {
    analysis::caveat::caveats(model, cases)
        .into_iter()
        .map(|caveat| {
            Record::Caveat(Caveat {
                case: caveat.case,
                hop: caveat.hop,
                reason: words::caveat::cause(&caveat.cause),
            })
        })
        .collect()
}

/// The record of why the case with this `index` failed.
pub fn explanation(index: usize, explained: &ExplainedFailure, causes: Vec<Cause>) -> Explanation {
    Explanation {
        case: index,
        reasons: explained.reasons.iter().map(stored_reason).collect(),
        route: explained.route.iter().map(stored_entry).collect(),
        explained_queues: explained
            .reasons
            .iter()
            .filter_map(Reason::explained_queue)
            .map(QueueName::from)
            .collect(),
        causes,
    }
}

fn stored_reason(reason: &Reason) -> Located {
    Located::new(
        words::reason::reason(&reason.kind),
        reason.blame.location.as_ref(),
    )
}

fn stored_entry(entry: &Entry) -> (usize, Located) {
    let text = words::route::entry(&entry.kind);
    (entry.depth, Located::new(text, entry.location.as_ref()))
}
