//! Contracts: the messages to publish, and where each must go.

mod case;
mod parse;
#[cfg(test)]
mod tests;

pub use case::{ATTEMPT_HEADER, Case, Message, Step};
pub use parse::*;
