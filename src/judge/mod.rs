//! Turns a history into a verdict.
//!
//! The judge does no I/O, so `verify` can run it again on a stored history. It never uses the
//! model, so a mistake in the model cannot pass a release.
//!
//! `gather` finds the records of each case, `compare` holds a case to its expectations, and
//! `verdict` decides the run as a whole. The results are data, and `report/verdict/` words them.

mod case;
mod compare;
mod gather;
mod known_queues;
mod problem;
mod reason;
mod receipts;
mod republish;
#[cfg(test)]
mod tests;
mod verdict;

pub use case::{CaseVerdict, Difference, Hop};
pub use problem::RunProblem;
pub use reason::Reason;
pub use receipts::receipts_by_attempt;
pub use republish::{may_republish, resolved};
pub use verdict::Verdict;

use crate::history::History;
use receipts::Receipts;

/// Judges a run in disposable vhosts, where any message that the run did not send is interference.
pub fn judge(history: &History) -> Verdict<'_> {
    let receipts = Receipts::of(history);
    let mut verdict = Verdict::about(&history.records);
    verdict.cases = gather::planned_cases(history, receipts.by_attempt);
    for (queue, count) in receipts.foreign_by_queue {
        verdict
            .problems
            .push(RunProblem::ForeignMessages { queue, count });
    }
    verdict.conclude()
}
