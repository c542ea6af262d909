//! What the broker answers when the Operator, a Terraform provider or an application declares an
//! object, and what it does when two sources declare one differently.
//!
//! `import/` finds the faults of an object. The same fault has another effect here: an import
//! passes over some objects in silence, and a declaration over HTTP or AMQP is refused.

use super::{
    About, Code, Finding, Problem,
    import::{Ignored, ImportProblem, OtherDeclaration, Refusal},
    in_vhost_of,
};
use crate::{
    model::{Model, SkipReason},
    rabbitmq::{PREDECLARED, Series, settings, values::Rule},
    topology::{DeclaredBy, Difference, Exchange, Object, Topology},
};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum DeclarationProblem {
    Refused {
        by: DeclaredBy,
        series: Series,
        reason: Reason,
    },
    /// The destination of the binding is taken for an exchange, and only a queue has its name.
    BindsQueueAsExchange { by: DeclaredBy },
    /// The name is empty, or holds a line break.
    UnusableName,
    /// A type or a policy key comes from a plugin.
    NeedsPlugin { feature: PluginFeature },
    /// A source says that the exchange exists, and none declares it.
    Elsewhere,
    /// Two sources declare the object differently.
    Conflict {
        first: Declarer,
        second: Declarer,
        differences: Vec<Difference>,
    },
}

/// Why the broker refuses a declaration.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Reason {
    /// An import would fail for this too.
    Invalid(Refusal),
    /// An import would pass over the object for this.
    NotAllowed(SkipReason),
    /// An import would pass over the queue for this argument, or for its value.
    Argument {
        key: &'static str,
    },
    /// The provider sends a number as a string.
    SentAsString {
        key: String,
        number: i64,
    },
    /// The provider sends a policy's string as a number, since it has only digits.
    SentAsNumber {
        key: String,
        number: i64,
    },
    BindingOfDefaultExchange,
    /// The broker has this exchange already, with other flags.
    DiffersFromPredeclared,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum PluginFeature {
    Type(String),
    PolicyKey(String),
}

/// One side of a conflict.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Declarer {
    pub by: DeclaredBy,
    pub place: OtherDeclaration,
}

impl DeclarationProblem {
    pub(super) fn code(&self) -> Code {
        match self {
            Self::Refused { .. } => Code::DeclarationRefused,
            Self::BindsQueueAsExchange { .. } => Code::BindingTargetMissing,
            Self::UnusableName => Code::NameUnusable,
            Self::NeedsPlugin { .. } => Code::PluginNeeded,
            Self::Elsewhere => Code::DeclaredElsewhere,
            Self::Conflict { .. } => Code::DeclarationConflict,
        }
    }

    /// Whether the broker is left without a usable object.
    pub(super) fn spoils_import(&self) -> bool {
        matches!(
            self,
            Self::Refused { .. } | Self::BindsQueueAsExchange { .. } | Self::UnusableName
        )
    }
}

/// What becomes of `object`, which no import brings, if an import would have `problem` with it.
pub(super) fn in_place_of(
    model: &Model,
    object: Object,
    problem: ImportProblem,
) -> Option<Problem> {
    let by = object.declared_by();
    let refused = |reason| DeclarationProblem::Refused {
        by,
        series: model.series,
        reason,
    };
    let needs_plugin = |feature| DeclarationProblem::NeedsPlugin { feature };
    let declared = match problem {
        ImportProblem::Refused { reason, .. } => refused(reason_for(model, object, reason)?),
        ImportProblem::Skipped(reason) => refused(Reason::NotAllowed(reason)),
        ImportProblem::ServerNamedQueue => refused(Reason::NotAllowed(SkipReason::ReservedName)),
        ImportProblem::SkippedForArgument { key } => refused(Reason::Argument { key }),
        ImportProblem::Ignored(Ignored::BindingOfDefaultExchange) => {
            refused(Reason::BindingOfDefaultExchange)
        }
        ImportProblem::Ignored(Ignored::AlternateIsNoName { value }) => {
            refused(Reason::Invalid(Refusal::BadValue {
                key: "alternate-exchange".to_owned(),
                value,
                rule: Rule::Text,
            }))
        }
        ImportProblem::BindingTargetMissing { .. } if binds_queue_as_exchange(model, object) => {
            DeclarationProblem::BindsQueueAsExchange { by }
        }
        ImportProblem::UnusableName => DeclarationProblem::UnusableName,
        ImportProblem::TypeNeedsPlugin { type_name } => {
            needs_plugin(PluginFeature::Type(type_name))
        }
        ImportProblem::KeyNeedsPlugin { key } => needs_plugin(PluginFeature::PolicyKey(key)),
        same => return Some(Problem::Import(same)),
    };
    Some(Problem::Declaration(declared))
}

/// `None` if the broker takes in a declaration what it refuses in an import.
fn reason_for(model: &Model, object: Object, refusal: Refusal) -> Option<Reason> {
    match (object.declared_by(), &refusal) {
        // An AMQP table can hold a void, which only an argument with a rule may not be.
        (DeclaredBy::Client, Refusal::NullBindingArgument { .. }) => None,
        (DeclaredBy::Client, Refusal::NullArgument { key })
            if !matches!(object, Object::Queue(_))
                || settings::queue_argument(key, model.series).is_none() =>
        {
            None
        }
        (DeclaredBy::Terraform, Refusal::BadValue { key, value, rule }) => {
            converted_by_provider(object, key, value, *rule).or(Some(Reason::Invalid(refusal)))
        }
        _ => Some(Reason::Invalid(refusal)),
    }
}

/// Whether `value` breaks its `rule` only by the type that the Terraform provider gives it.
fn converted_by_provider(object: Object, key: &str, value: &Value, rule: Rule) -> Option<Reason> {
    let key = key.to_owned();
    match object {
        Object::Queue(_) => {
            let number: i64 = value.as_str()?.parse().ok()?;
            rule.accepts(&number.into())
                .then_some(Reason::SentAsString { key, number })
        }
        Object::Policy(_) | Object::OperatorPolicy(_) if rule == Rule::Text => {
            let number = value.as_i64()?;
            Some(Reason::SentAsNumber { key, number })
        }
        _ => None,
    }
}

/// The Operator and the provider bind an exchange unless they are told `queue`.
fn binds_queue_as_exchange(model: &Model, object: Object) -> bool {
    let Object::Binding(binding) = object else {
        return false;
    };
    binding.declared_by != DeclaredBy::Client
        && model.exchange(&binding.source).is_some()
        && model.target(binding).is_none()
        && model.queue(&binding.destination).is_some()
}

/// An import passes over an exchange that the broker declares itself. A declaration must match it.
pub(super) fn of_predeclared(exchange: &Exchange, series: Series) -> Option<DeclarationProblem> {
    let own = PREDECLARED.iter().find(|own| own.name == exchange.name)?;
    let differs = !exchange.durable || exchange.auto_delete || exchange.internal != own.internal;
    let by = exchange.declared_by;
    (differs && by != DeclaredBy::Import).then_some(DeclarationProblem::Refused {
        by,
        series,
        reason: Reason::DiffersFromPredeclared,
    })
}

/// A finding for each pair of sources that declare one object of `topology` differently. It stands
/// at the second declaration.
pub fn conflicts(topology: &Topology) -> Vec<Finding> {
    let mut findings = Vec::new();
    for conflict in &topology.conflicts {
        let [first, second] = [&conflict.first, &conflict.second].map(|declaration| Declarer {
            by: declaration.by,
            place: OtherDeclaration(declaration.location.clone()),
        });
        let problem = DeclarationProblem::Conflict {
            first,
            second,
            differences: conflict.differences.clone(),
        };
        findings.push(Finding::new(
            About::Object(conflict.object.clone()),
            conflict.second.location.clone(),
            Problem::Declaration(problem),
        ));
    }
    in_vhost_of(topology, findings)
}
