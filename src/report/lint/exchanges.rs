//! Sentences about exchanges and their alternate exchanges.

use super::wording::{Subject, Wording};
use crate::{
    analysis::lint::exchanges::ExchangeProblem,
    report::phrases::{did_you_mean, set_by_policy},
    text::{shown, some_of},
};

/// The fix for an exchange that may be missing only from the file.
pub const EXPORT_INTERNAL_EXCHANGES: &str = "if it is internal, export with the management API, since \
    `rabbitmqctl export_definitions` leaves those out; else declare it, or correct the name";

pub fn wording(exchange: Subject, problem: &ExchangeProblem) -> Wording {
    match problem {
        ExchangeProblem::Unbound => Wording::new(
            format!("{exchange} has no bindings, so what is published to it goes nowhere"),
            "bind a queue to it, unless applications bind their own",
        ),
        ExchangeProblem::AlternateMissing {
            alternate,
            policy,
            similar,
            may_be_internal,
        } => {
            let fault = if alternate.is_empty() {
                "delivers nothing"
            } else {
                "does not exist"
            };
            let alternate = shown(alternate);
            let policy = set_by_policy(policy.as_deref());
            let hint = did_you_mean(similar.as_deref());
            Wording::new(
                format!("{exchange} has the alternate {alternate}{policy}, which {fault}{hint}"),
                if *may_be_internal {
                    EXPORT_INTERNAL_EXCHANGES
                } else {
                    "declare a fanout exchange of that name and bind a queue to it, or correct the name"
                },
            )
        }
        ExchangeProblem::KeysOnFanout { destinations } => Wording::new(
            format!(
                "the fanout {exchange} ignores the keys of its bindings, so every message goes to \
                 each of {}",
                some_of(destinations)
            ),
            "make it a direct or a topic exchange, or bind without keys",
        ),
        ExchangeProblem::DelayedWithAlternate { alternate } => Wording::new(
            format!(
                "{exchange} delays messages, so its alternate {alternate} gets a copy of each \
                 delayed one at once"
            ),
            "bind it to an ordinary exchange, and give that one the alternate",
        ),
        ExchangeProblem::AlternateSilenced {
            alternate,
            dead_end,
        } => Wording::new(
            format!(
                "messages that {} passes to the exchange {dead_end} reach no queue, and do not \
                 go to its alternate {alternate} since a binding matched",
                exchange.name
            ),
            format!("bind a queue to {dead_end} for them, or give {dead_end} the alternate too"),
        ),
        ExchangeProblem::AlternateLeaks { alternate } => Wording::new(
            format!(
                "some messages that {} cannot route reach no queue by its alternate {alternate}",
                exchange.name
            ),
            format!("make {alternate} a fanout exchange with a queue bound to it"),
        ),
    }
}
