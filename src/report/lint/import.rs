//! Sentences about what the import refuses or ignores.

use super::wording::{Subject, Wording};
use crate::{
    analysis::lint::{
        About,
        import::{Ignored, ImportProblem, OtherDeclaration, Refusal},
    },
    model::SkipReason,
    rabbitmq::{
        MAX_NAME,
        settings::{PolicyKind, rule_against_skipping},
        values::Rule,
    },
    report::phrases::did_you_mean,
    text::shown,
    topology::{Destination, ObjectKey},
};

pub fn wording(object: Subject, problem: &ImportProblem) -> Wording {
    match problem {
        ImportProblem::Refused { series, reason } => refusal(reason).into_refusal(*series, object),
        ImportProblem::BindingTargetMissing {
            kind,
            name,
            similar,
        } => {
            let noun = match kind {
                Destination::Exchange => "exchange",
                Destination::Queue => "queue",
            };
            let name = shown(name);
            let hint = did_you_mean(similar.as_deref());
            Wording::new(
                format!("RabbitMQ refuses {object}: there is no {noun} {name}{hint}"),
                format!("declare the {noun}, or remove the binding"),
            )
        }
        ImportProblem::InternalExchangeNotExported { name } => Wording::new(
            format!(
                "RabbitMQ refuses {object}: there is no exchange {}. This file has the form of \
                 `rabbitmqctl export_definitions`, which leaves out internal exchanges",
                shown(name)
            ),
            "export with the management API, which keeps them, or declare the exchange in the file",
        ),
        ImportProblem::UnusableName => Wording::new(
            format!(
                "{object} is imported, but no client can use a name that is empty or holds a line break"
            ),
            "rename it",
        ),
        ImportProblem::SkippedForArgument { key } => skipped_for_argument(object, key),
        ImportProblem::Skipped(reason) => skipped(object, *reason),
        ImportProblem::ServerNamedQueue => skipped(object, SkipReason::ReservedName),
        ImportProblem::DeclaredDifferently(first) => Wording::new(
            format!("{object} is declared differently on {}", line(first)),
            "keep one declaration",
        ),
        ImportProblem::Replaced(last) => Wording::new(
            format!(
                "{object} is replaced by the one of that name on {}",
                line(last)
            ),
            "rename one",
        ),
        ImportProblem::Ignored(what) => ignored(object, what),
        ImportProblem::TypeNeedsPlugin { type_name } => {
            needs_plugin(object, &format!("the type {type_name}"))
        }
        ImportProblem::KeyNeedsPlugin { key } => needs_plugin(object, key),
    }
}

/// Each message finishes the sentence "RabbitMQ 4.1 refuses queue billing: ...".
pub(super) fn refusal(reason: &Refusal) -> Wording {
    match reason {
        Refusal::BadValue { key, value, rule } => {
            let wanted = wanted_value(*rule);
            Wording::new(
                format!("{key} must be {wanted}, and is {value}"),
                format!("make it {wanted}"),
            )
        }
        Refusal::UnknownExchangeType { type_name } => Wording::new(
            format!("there is no type {}", shown(type_name)),
            "use direct, fanout, topic or headers",
        ),
        Refusal::UnknownQueueType { type_name } => Wording::new(
            format!("there is no type {}", shown(type_name)),
            "use classic, quorum or stream",
        ),
        Refusal::ArgumentOfOtherQueueType { type_name, key } => Wording::new(
            format!("a {type_name} queue takes no {key}"),
            "remove the argument",
        ),
        Refusal::NullArgument { key } => {
            Wording::new(format!("{key} is null"), "remove the argument")
        }
        Refusal::DeadLetterKeyWithoutExchange => Wording::new(
            "it has x-dead-letter-routing-key without x-dead-letter-exchange",
            "add the exchange as an argument too",
        ),
        Refusal::NullBindingArgument { key } => {
            Wording::new(format!("{key} is null"), "give it a value")
        }
        Refusal::KeyIsNoWeight => Wording::new(
            "its key must be a weight, which is a whole number above 0",
            "use the key 1",
        ),
        Refusal::TooManyHashWords => Wording::new(
            "it has more than two # words",
            "split it into simpler bindings",
        ),
        Refusal::KeyOnLocalRandom => Wording::new(
            "a local random exchange takes no routing key",
            r#"use the key """#,
        ),
        Refusal::LocalRandomNeedsClassicQueue => Wording::new(
            "a local random exchange can be bound only to classic queues",
            "bind a classic queue, or use another type of exchange",
        ),
        Refusal::KeyNeedsOther { key, other } => Wording::new(
            format!("it has {key} without {other}"),
            format!("add {other}"),
        ),
        Refusal::KeysExcludeEachOther { key, other } => Wording::new(
            format!("it has both {key} and {other}"),
            "remove one of them",
        ),
        Refusal::DeprecatedKey { key } => Wording::new(
            format!("{key} is deprecated, and denied unless the broker is set to permit it"),
            "remove the key",
        ),
        Refusal::EmptyPolicy => Wording::new("its definition is empty", "remove the policy"),
        Refusal::MalformedPattern { pattern } => Wording::new(
            format!("{pattern} is not a regular expression"),
            "correct it; .* matches every name",
        ),
        Refusal::MirroringRemoved { keys } => Wording::new(
            format!(
                "classic queue mirroring ({}) was removed in 4.0",
                keys.join(", ")
            ),
            "remove those keys, or pass --rabbitmq 3.13",
        ),
        Refusal::UnknownPolicyKeys { kind, keys } => {
            let policy = match kind {
                PolicyKind::Regular => "a policy",
                PolicyKind::Operator => "an operator policy",
            };
            Wording::new(
                format!("{policy} takes no {}", keys.join(", ")),
                "remove or correct those keys; a policy's keys have no x- in front",
            )
        }
    }
}

fn ignored(object: Subject, what: &Ignored) -> Wording {
    match what {
        Ignored::AlternateIsNoName { value } => Wording::new(
            format!("{object} has the alternate exchange {value}, which is no name"),
            "make it a string",
        ),
        Ignored::MisspeltArgument { key, meant } => Wording::new(
            format!("{object} has the argument {key}, which does nothing"),
            format!("name it {meant}"),
        ),
        Ignored::QueueArgumentOnExchange { key } => Wording::new(
            format!("{object} has the argument {key}, which only queues heed"),
            "move it to a queue",
        ),
        Ignored::BindingOfDefaultExchange => Wording::new(
            format!("{object} does nothing: the default exchange delivers by queue name alone"),
            "remove the binding",
        ),
        Ignored::BindingKeyTooLong => Wording::new(
            format!("{object} has a key longer than the {MAX_NAME} bytes of any message's"),
            "shorten it",
        ),
    }
}

pub(super) fn why_not_allowed(reason: SkipReason) -> &'static str {
    match reason {
        SkipReason::ReservedName => "names that start with amq. are reserved",
        SkipReason::MustBeDurable => "a quorum queue or stream must be durable and not auto-delete",
        SkipReason::TransientDenied => "transient queues are denied from 4.3",
    }
}

fn skipped(object: Subject, reason: SkipReason) -> Wording {
    let why = why_not_allowed(reason);
    let fix = match object.about {
        About::Object(ObjectKey::Exchange(_)) => "rename it",
        _ => "change it, or remove it",
    };
    Wording::new(format!("{object} is skipped by the import: {why}"), fix)
}

fn skipped_for_argument(object: Subject, key: &str) -> Wording {
    match rule_against_skipping(key).map(wanted_value) {
        Some(wanted) => Wording::new(
            format!("{object} is skipped by the import: {key} must be {wanted}"),
            format!("make it {wanted}"),
        ),
        None => Wording::new(
            format!("{object} is skipped by the import: {key} is denied from 4.3"),
            "remove the argument",
        ),
    }
}

fn needs_plugin(object: Subject, feature: &str) -> Wording {
    Wording::new(
        format!("{object} uses {feature}, so a broker without that plugin refuses the import"),
        "enable the plugin before the import",
    )
}

/// Finishes the sentence "the value must be ...".
pub(super) fn wanted_value(rule: Rule) -> String {
    match rule {
        Rule::Text => "a string".into(),
        Rule::Flag => "true or false".into(),
        Rule::Age => "a whole number above 0 and one of Y, M, D, h, m, s".into(),
        Rule::WholeNumber => "a whole number".into(),
        Rule::AtLeast(low) => format!("a whole number from {low}"),
        Rule::Between(low, high) if low == high => low.to_string(),
        Rule::Between(low, high) => format!("a whole number from {low} to {high}"),
        Rule::OneOf(words) => format!("one of {}", words.join(", ")),
        Rule::Names => "a list of one or more strings".into(),
        Rule::Unchecked => "anything".into(),
    }
}

/// `line 12`. Only a file can declare a name twice, so there always is a line.
fn line(OtherDeclaration(location): &OtherDeclaration) -> String {
    format!("line {}", location.line.unwrap_or_default())
}
