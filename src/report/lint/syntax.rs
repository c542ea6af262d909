//! Sentences about how a definitions file is written.

use super::wording::{Subject, Wording};
use crate::{analysis::lint::syntax::SyntaxProblem, rabbitmq::Series, topology::Form};

const SAVE_AS_UTF_8: &str = "save it as UTF-8 without a byte order mark";

pub fn wording(subject: Subject, problem: &SyntaxProblem) -> Wording {
    match problem {
        SyntaxProblem::NotJson { construct } => Wording::new(
            format!("the HTTP import refuses {subject}, since JSON allows no {construct}"),
            "remove this one and any later ones",
        ),
        SyntaxProblem::ByteOrderMark { series } => Wording::new(
            "it starts with a byte order mark, which no import takes before 4.2.5",
            SAVE_AS_UTF_8,
        )
        .into_refusal(*series, subject),
        SyntaxProblem::Utf16 { series } => {
            Wording::new("it is UTF-16", SAVE_AS_UTF_8).into_refusal(*series, subject)
        }
        SyntaxProblem::FieldMissing {
            series,
            field: "vhost",
        } => Wording::new(
            "it has no vhost, in a file for a whole broker",
            "add vhost; or remove `vhosts` and every vhost, and import the file into one vhost",
        )
        .into_refusal(*series, subject),
        SyntaxProblem::FieldMissing { series, field } => {
            Wording::new(format!("it has no {field}"), format!("add {field}"))
                .into_refusal(*series, subject)
        }
        SyntaxProblem::FieldNull { series, field } => {
            Wording::new(format!("{field} is null"), "give it a value")
                .into_refusal(*series, subject)
        }
        SyntaxProblem::AutoDeleteUndefined => Wording::new(
            format!(
                "{subject} has no value for auto_delete, and is stored with an undefined one; \
                 deleting a queue that is bound to it, or its vhost, can then fail"
            ),
            r#"add "auto_delete": false"#,
        ),
        SyntaxProblem::BindingMatchesNothing => Wording::new(
            format!(
                "{subject} has no routing_key, and so gets an undefined key, which no message has"
            ),
            r#"add "routing_key": "", or the key that it should match"#,
        ),
        SyntaxProblem::Form { series, form } => of_form(subject, *series, form),
    }
}

fn of_form(subject: Subject, series: Series, form: &Form) -> Wording {
    match form {
        Form::KeyRepeated(key) => Wording::new(
            format!("{subject} has the key {key} more than once, and the import keeps the first"),
            "keep only the value that is meant",
        ),
        Form::MisspeltField { field, meant } => Wording::new(
            format!("{subject} has the field {field}, which the import ignores"),
            format!("name it {meant}"),
        ),
        Form::OutsideArguments(argument) => Wording::new(
            format!("{subject} has {argument} outside its arguments, where the import ignores it"),
            "move it into arguments",
        ),
        Form::OutsideMetadata => Wording::new(
            format!("{subject} has default_queue_type where the import ignores it"),
            "move it into metadata",
        ),
        Form::QueueTypeAsField => Wording::new(
            format!("{subject} has a type, which the import ignores"),
            "set the argument x-queue-type",
        ),
        Form::PairsIgnored => Wording::new(
            format!("{subject} has its arguments as a list of pairs, which the import ignores"),
            r#"write them as an object: {"name": value}"#,
        ),
        Form::PairsRefused(field) => Wording::new(
            format!("{field} is a list of pairs"),
            r#"write it as an object: {"name": value}"#,
        )
        .into_refusal(series, subject),
        Form::NoRoutingKey => Wording::new(
            format!(
                "{subject} has no routing_key, and so gets an undefined key in place of the empty \
                 one"
            ),
            r#"add "routing_key": """#,
        ),
        Form::NoApplyTo => Wording::new(
            format!("{subject} has no apply-to, and so applies to nothing"),
            r#"add "apply-to": "queues" to its value"#,
        ),
        Form::InOperatorPoliciesSection => Wording::new(
            format!(
                "{subject} stands in operator_policies, which the import ignores; \
                 it reads one only from parameters, with the component operator_policy"
            ),
            r#"add {"component": "operator_policy", "name": ..., "value": {"pattern": ..., "apply-to": ..., "priority": ..., "definition": ...}} to parameters"#,
        ),
        Form::PolicyAsParameter => {
            Wording::new("it stands among the parameters", "move it to policies")
                .into_refusal(series, subject)
        }
        Form::UnknownFieldInValue(field) => Wording::new(
            format!("its value has the field {field}"),
            "keep only pattern, apply-to, priority and definition there",
        )
        .into_refusal(series, subject),
        Form::VhostUndeclared => Wording::new(
            format!(
                "{subject} is not in `vhosts`, so the import fails unless the broker has it already"
            ),
            "add it to vhosts, or correct the name",
        ),
    }
}
