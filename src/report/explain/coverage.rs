//! Words for what a contract leaves unguarded.

use crate::{analysis::coverage::Part, text::shown};

pub const NO_NEGATIVE_CONTROL: &str = "The contract has no negative control: no case expects a \
    message to be returned or to miss every binding.";

/// `dead-letter route billing -> retry`
pub fn part(part: &Part) -> String {
    match part {
        Part::Binding(binding) => binding.to_string(),
        Part::Alternate {
            exchange,
            alternate,
        } => {
            format!("alternate exchange {exchange} -> {}", shown(alternate))
        }
        Part::DeadLetterRoute { queue, exchange } => {
            format!("dead-letter route {queue} -> {}", shown(exchange))
        }
    }
}
