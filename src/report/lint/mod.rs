//! The findings of `lint` and `audit`, in words.
//!
//! Each topic of `analysis/lint/` has a file of sentences here. `listing/` lays the findings out
//! for a terminal, a program or a pull request, and `manual.rs` explains a code.

mod arguments;
mod audit;
mod bindings;
mod dead_letters;
mod declarations;
mod exchanges;
mod import;
mod kubernetes;
mod ladders;
mod lifetimes;
mod links;
mod listing;
mod manual;
mod permissions;
mod policies;
mod queues;
pub mod recorded;
mod remarks;
mod syntax;
mod terraform;
mod wording;

pub use listing::{Baselined, Grouping, Listed, Listing, Notes, UnusedAllowance, View};
pub use manual::ManualEntry;

use crate::analysis::lint::{Finding, Problem};
use wording::{Subject, Wording};

/// What is wrong, as one sentence.
pub fn message(finding: &Finding) -> String {
    wording(finding).message
}

fn wording(finding: &Finding) -> Wording {
    let subject = Subject::of(finding);
    match &finding.problem {
        Problem::Syntax(problem) => syntax::wording(subject, problem),
        Problem::Import(problem) => import::wording(subject, problem),
        Problem::Declaration(problem) => declarations::wording(subject, problem),
        Problem::Remark(remark) => remarks::wording(subject, &remark.0),
        Problem::Exchange(problem) => exchanges::wording(subject, problem),
        Problem::Binding(problem) => bindings::wording(subject, problem),
        Problem::Queue(problem) => queues::wording(subject, problem),
        Problem::Argument(problem) => arguments::wording(subject, problem),
        Problem::Lifetime(problem) => lifetimes::wording(subject, problem),
        Problem::Policy(problem) => policies::wording(subject, problem),
        Problem::DeadLetter(problem) => dead_letters::wording(subject, problem),
        Problem::Ladder(problem) => ladders::wording(subject, problem),
        Problem::Recording(problem) => recorded::wording(subject, problem),
        Problem::Permission(problem) => permissions::wording(subject, problem),
        Problem::Link(problem) => links::wording(subject, problem),
        Problem::Audit(problem) => audit::wording(subject, problem),
    }
}
