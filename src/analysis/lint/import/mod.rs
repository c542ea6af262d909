//! What RabbitMQ's import refuses, and what it accepts and then ignores.

mod checks;
mod problem;

pub(super) use checks::check;
pub use problem::{Ignored, ImportProblem, OtherDeclaration, Refusal};
