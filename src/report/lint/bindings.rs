//! Sentences about bindings.

use super::wording::{Subject, Wording};
use crate::{analysis::lint::bindings::BindingProblem, text::some_of};

const NAME_HEADERS: &str = "put the headers to match in its arguments";
const MATCH_WITH_X: &str = "set x-match to all-with-x or any-with-x";

pub fn wording(binding: Subject, problem: &BindingProblem) -> Wording {
    match problem {
        BindingProblem::WildcardOnDirect => Wording::new(
            format!(
                "{binding} matches only that very key, since a direct exchange has no wildcards"
            ),
            "make it a topic exchange, or bind each key",
        ),
        BindingProblem::WildcardInsideWord => Wording::new(
            format!("{binding} has * or # inside a word, where it is an ordinary character"),
            "make the wildcard a whole word between dots",
        ),
        BindingProblem::MqttFilter { meant } => Wording::new(
            format!(
                "{binding} is written as an MQTT filter, but in a binding key / and + are \
                 ordinary characters"
            ),
            format!("bind with the key {meant}"),
        ),
        BindingProblem::EmptyKeyOnTopic => Wording::new(
            format!("{binding} matches only the empty key, since its source is a topic exchange"),
            "bind with the key # to get every message",
        ),
        BindingProblem::AllOfNoHeaders => Wording::new(
            format!(
                "{binding} matches every message, since it names no header and keys do not count"
            ),
            NAME_HEADERS,
        ),
        BindingProblem::AnyOfNoHeaders => Wording::new(
            format!("{binding} matches no message, since it names no header"),
            NAME_HEADERS,
        ),
        BindingProblem::AllHeadersSkipped { skipped } => Wording::new(
            format!(
                "{binding} matches every message, since {}",
                not_compared(skipped)
            ),
            MATCH_WITH_X,
        ),
        BindingProblem::HeadersSkipped { skipped } => Wording::new(
            format!("{binding} is not what it seems: {}", not_compared(skipped)),
            MATCH_WITH_X,
        ),
    }
}

fn not_compared(headers: &[String]) -> String {
    format!(
        "headers that start with x- are not compared ({})",
        some_of(headers)
    )
}
