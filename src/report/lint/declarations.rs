//! Sentences about what the Operator, a Terraform provider or an application declares.

use super::{
    import::{refusal, wanted_value, why_not_allowed},
    wording::{Subject, Wording},
};
use crate::{
    analysis::lint::{
        About,
        declarations::{DeclarationProblem, Declarer, PluginFeature, Reason},
    },
    model::SkipReason,
    rabbitmq::settings::rule_against_skipping,
    text::some_of,
    topology::{DeclaredBy, Difference, ObjectKey},
};
use serde_json::Value;

pub fn wording(object: Subject, problem: &DeclarationProblem) -> Wording {
    match problem {
        DeclarationProblem::Refused { by, series, reason } => {
            let Wording { message, fix } = why_refused(reason).into_refusal(*series, object);
            Wording::new(format!("{message}; {}", after_refusal(*by)), fix)
        }
        DeclarationProblem::BindsQueueAsExchange { by } => {
            let (field, cure) = match by {
                DeclaredBy::Terraform => ("destination_type", r#"destination_type = "queue""#),
                _ => ("destinationType", "destinationType: queue"),
            };
            Wording::new(
                format!(
                    "RabbitMQ refuses {object}: unless {field} is `queue` it binds an exchange, \
                     and only a queue has that name; {}",
                    after_refusal(*by)
                ),
                format!("set {cure}"),
            )
        }
        DeclarationProblem::UnusableName => Wording::new(
            format!(
                "{object} has a name that is empty or holds a line break, which no client can use"
            ),
            "rename it",
        ),
        DeclarationProblem::NeedsPlugin { feature } => {
            let feature = match feature {
                PluginFeature::Type(type_name) => format!("the type {type_name}"),
                PluginFeature::PolicyKey(key) => key.clone(),
            };
            Wording::new(
                format!("{object} uses {feature}, so a broker without that plugin refuses it"),
                "enable the plugin before it is declared",
            )
        }
        DeclarationProblem::Elsewhere => Wording::new(
            format!(
                "{object} is declared elsewhere, so its type, its alternate and its other bindings \
                 are not known, and nothing that it routes was checked"
            ),
            "add the source that declares it",
        ),
        DeclarationProblem::Conflict {
            first,
            second,
            differences,
        } => conflict(object, first, second, differences),
    }
}

/// Each message finishes the sentence "RabbitMQ 4.1 refuses queue billing: ...".
fn why_refused(reason: &Reason) -> Wording {
    match reason {
        Reason::Invalid(invalid) => refusal(invalid),
        Reason::NotAllowed(reason) => Wording::new(
            why_not_allowed(*reason),
            match reason {
                SkipReason::ReservedName => "rename it",
                SkipReason::MustBeDurable => "make it durable and not auto-delete",
                SkipReason::TransientDenied => "make it durable",
            },
        ),
        Reason::Argument { key } => match rule_against_skipping(key).map(wanted_value) {
            Some(wanted) => Wording::new(
                format!("{key} must be {wanted}"),
                format!("make it {wanted}"),
            ),
            None => Wording::new(format!("{key} is denied from 4.3"), "remove the argument"),
        },
        Reason::SentAsString { key, number } => Wording::new(
            format!(
                "{key} must be a number, and is sent as the string \"{number}\", as every value of \
                 `arguments` or of a map(string) is"
            ),
            format!(
                "move the arguments to arguments_json = jsonencode({{ \"{key}\" = {number} }}), \
                 which keeps numbers"
            ),
        ),
        Reason::SentAsNumber { key, number } => Wording::new(
            format!(
                "{key} must be a string, and the provider sends {number} as a number, since it has \
                 only digits"
            ),
            "use a value that is not a number",
        ),
        Reason::BindingOfDefaultExchange => Wording::new(
            "the default exchange takes no bindings",
            "remove the binding; the default exchange delivers by queue name without one",
        ),
        Reason::DiffersFromPredeclared => Wording::new(
            "the broker has that exchange already, durable and with other flags than these",
            "remove the declaration, since every vhost has the exchange",
        ),
    }
}

/// What follows for whoever made a declaration that the broker has refused.
pub(super) fn after_refusal(by: DeclaredBy) -> &'static str {
    match by {
        DeclaredBy::Operator => "the Operator keeps trying, and the resource never becomes Ready",
        DeclaredBy::Terraform => "`terraform apply` fails",
        DeclaredBy::Client => "the broker closes the application's channel",
        DeclaredBy::Import | DeclaredBy::Elsewhere => "the import fails",
    }
}

fn conflict(
    object: Subject,
    first: &Declarer,
    second: &Declarer,
    differences: &[Difference],
) -> Wording {
    let is_immutable = matches!(
        object.about,
        About::Object(ObjectKey::Exchange(_) | ObjectKey::Queue(_))
    );
    let outcome = if is_immutable {
        outcome_of_redeclaring(first.by, second.by)
    } else {
        "Each overwrites the other without an error, so the one that is applied last holds".into()
    };
    let differences: Vec<_> = differences.iter().map(difference).collect();
    let fix = match second.by {
        DeclaredBy::Client => "make the two equal, or have the application declare it passively",
        _ => "make the two equal, or keep only one",
    };
    Wording::new(
        format!(
            "{object} is declared differently at {} and at {}: {}. {outcome}",
            first.place.0,
            second.place.0,
            some_of(&differences)
        ),
        fix,
    )
}

/// `x-message-ttl is 5000 in the first and absent in the second`
fn difference(difference: &Difference) -> String {
    let shown = |value: &Option<Value>| match value {
        Some(value) => value.to_string(),
        None => "absent".to_owned(),
    };
    format!(
        "{} is {} in the first and {} in the second",
        difference.field,
        shown(&difference.first),
        shown(&difference.second)
    )
}

/// An application starts after a deployment. Between other sources the order is not known.
fn outcome_of_redeclaring(first: DeclaredBy, second: DeclaredBy) -> String {
    if second == DeclaredBy::Client && first != DeclaredBy::Client {
        format!("The deployed one stays, and {}", as_the_later(second))
    } else if first == second {
        format!(
            "The one that reaches the broker first stays; for the other, {}",
            as_the_later(second)
        )
    } else {
        format!(
            "The one that reaches the broker first stays; then either {}, or {}",
            as_the_later(second),
            as_the_later(first)
        )
    }
}

/// What happens to a declaration that finds a different exchange or queue of its name.
fn as_the_later(by: DeclaredBy) -> &'static str {
    match by {
        DeclaredBy::Import | DeclaredBy::Elsewhere => "the import passes over it without an error",
        DeclaredBy::Operator => {
            "the Operator's declaration fails, and its resource never becomes Ready"
        }
        DeclaredBy::Terraform => "the provider's declaration fails, and so does `terraform apply`",
        DeclaredBy::Client => {
            "the application's declaration gets 406 PRECONDITION_FAILED, which closes its channel"
        }
    }
}
