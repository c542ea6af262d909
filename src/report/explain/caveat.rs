//! Words for why the result of a case is a matter of chance.

use crate::{analysis::caveat::CaveatCause, report::phrases::uncertainty_with_place};

pub fn cause(cause: &CaveatCause) -> String {
    match cause {
        CaveatCause::Chance(uncertainty) | CaveatCause::Race(uncertainty) => {
            uncertainty_with_place(uncertainty)
        }
        CaveatCause::ChanceMayFollow { unmodelled, chance } => format!(
            "{}, and beyond it {}",
            uncertainty_with_place(unmodelled),
            uncertainty_with_place(chance)
        ),
    }
}
