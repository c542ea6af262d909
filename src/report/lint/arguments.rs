//! Sentences about arguments that RabbitMQ does not know.

use super::wording::{Subject, Wording};
use crate::{analysis::lint::arguments::ArgumentProblem, text::some_of};

pub fn wording(subject: Subject, problem: &ArgumentProblem) -> Wording {
    match problem {
        ArgumentProblem::Unknown { series, keys } => Wording::new(
            format!(
                "{subject} has {}, which RabbitMQ {series} stores and does nothing with",
                some_of(keys)
            ),
            "use a setting that RabbitMQ has, unless a plugin or an application reads this one",
        ),
    }
}
