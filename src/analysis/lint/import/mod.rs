//! What RabbitMQ's import refuses, and what it accepts and then ignores.

mod checks;
mod policies;
mod problem;
mod trace;

pub(super) use checks::{check, check_binding};
pub use problem::{Ignored, ImportProblem, OtherDeclaration, Refusal};
