//! Asks the model why cases failed. Its answers have no part in the verdict.

use crate::{
    contract::Case, history::Explanation, judge::CaseVerdict, model::Model, rabbitmq::Fate,
    workflow::annotations,
};

/// Finding the nearest binding means looking at many, and nobody reads more reasons than this.
pub const MAX_EXPLAINED: usize = 1000;

/// Explains the hop at which `failed`, which is one of `contract_cases`, went wrong.
pub fn explain(model: &Model, contract_cases: &[Case], failed: &CaseVerdict) -> Explanation {
    let hop = failed.deciding_hop;
    let mut difference = failed.difference(hop);
    // A copy that did not move has reached no new queue.
    if failed.hops.get(hop).map(|hop| hop.fate) != Some(Fate::Moved) {
        difference.unexpected.clear();
    }
    annotations::explanation(
        model,
        failed.index,
        &contract_cases[failed.index],
        hop,
        &difference.missing,
        &difference.unexpected,
    )
}
