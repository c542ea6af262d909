//! Words for what a contract leaves unguarded.

use crate::{
    analysis::coverage::Part,
    report::phrases,
    text::{count, shown},
};

pub const NO_NEGATIVE_CONTROL: &str = "The contract has no negative control: no case expects a \
    message to be returned or to miss every binding.";

/// For a contract without any case that follows links.
pub fn links_not_counted(links: usize) -> String {
    format!(
        "Coverage leaves out {}, since no case has `links = true`.",
        count(links, "link")
    )
}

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
        Part::Link(link) => phrases::link(link),
    }
}
