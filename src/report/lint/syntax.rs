//! Sentences about how a definitions file is written.

use super::wording::{Subject, Wording};
use crate::analysis::lint::syntax::SyntaxProblem;

pub fn wording(subject: Subject, problem: &SyntaxProblem) -> Wording {
    match problem {
        SyntaxProblem::NotJson { construct } => Wording::new(
            format!("the HTTP import refuses {subject}, since JSON allows no {construct}"),
            "remove this one and any later ones",
        ),
        SyntaxProblem::FieldMissing { series, field } => {
            Wording::new(format!("it has no {field}"), format!("add {field}"))
                .into_refusal(*series, subject)
        }
        SyntaxProblem::FieldNull { series, field } => {
            Wording::new(format!("{field} is null"), "give it a value")
                .into_refusal(*series, subject)
        }
        SyntaxProblem::RoutingKeyUndefined => Wording::new(
            format!(
                "{subject} has no routing_key, and so gets an undefined key in place of the empty \
                 one"
            ),
            r#"add "routing_key": """#,
        ),
        SyntaxProblem::QueueTypeIgnored => Wording::new(
            format!("{subject} has a type, which the import ignores"),
            "set the argument x-queue-type",
        ),
        SyntaxProblem::OutsideMetadata { field } => Wording::new(
            format!("{subject} has {field} where the import ignores it"),
            "move it into metadata",
        ),
    }
}
