//! Problems in how a definitions file is written: its text, and missing, null or misplaced fields.
//!
//! Where the import takes such a file, routeproof reads it as the import does. Where the import
//! refuses it, routeproof mends it, so a clone has none of the refusals that are found here.

use super::{About, Code, Finding, Problem, import, in_vhost_of, remarks};
use crate::{
    model::{ExchangeKind, Model},
    rabbitmq::{Behaviour, Series, settings::LOCAL_RANDOM},
    topology::{
        BindingKey, Definitions, Deviation, DeviationKind, Form, ObjectKey, TextDeviationKind,
    },
};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum SyntaxProblem {
    /// The file has a comment or a trailing comma.
    NotJson {
        construct: &'static str,
    },
    /// This series refuses a file that starts with a byte order mark.
    ByteOrderMark {
        series: Series,
    },
    Utf16 {
        series: Series,
    },
    /// This series refuses the object without the field.
    FieldMissing {
        series: Series,
        field: &'static str,
    },
    /// This series refuses the object or the file, since the field is null.
    FieldNull {
        series: Series,
        field: &'static str,
    },
    /// The exchange is stored with an `auto_delete` that is neither true nor false.
    AutoDeleteUndefined,
    /// The binding has no routing key, and its exchange routes by key.
    BindingMatchesNothing,
    Form {
        series: Series,
        form: Form,
    },
}

impl SyntaxProblem {
    pub(super) fn code(&self) -> Code {
        match self {
            Self::NotJson { .. }
            | Self::ByteOrderMark { .. }
            | Self::Utf16 { .. }
            | Self::FieldMissing { .. }
            | Self::FieldNull { .. } => Code::ImportRefused,
            Self::AutoDeleteUndefined => Code::FieldMissing,
            Self::BindingMatchesNothing => Code::SettingIgnored,
            Self::Form { form, .. } => code_of_form(form),
        }
    }

    /// Whether messages may go elsewhere than the text of the file suggests.
    fn may_change_routes(&self) -> bool {
        match self {
            Self::BindingMatchesNothing => true,
            Self::Form { form, .. } => matches!(
                form,
                Form::KeyRepeated(_)
                    | Form::MisspeltField { .. }
                    | Form::OutsideArguments(_)
                    | Form::PairsIgnored
                    | Form::NoApplyTo
                    | Form::InOperatorPoliciesSection
            ),
            _ => false,
        }
    }
}

fn code_of_form(form: &Form) -> Code {
    match form {
        Form::PairsRefused(_) | Form::PolicyAsParameter | Form::UnknownFieldInValue(_) => {
            Code::ImportRefused
        }
        Form::KeyRepeated(_) => Code::KeyRepeated,
        Form::NoApplyTo => Code::FieldMissing,
        Form::VhostUndeclared => Code::VhostUndeclared,
        Form::MisspeltField { .. }
        | Form::OutsideArguments(_)
        | Form::OutsideMetadata
        | Form::QueueTypeAsField
        | Form::PairsIgnored
        | Form::NoRoutingKey
        | Form::InOperatorPoliciesSection => Code::SettingIgnored,
    }
}

/// Findings about the file as a whole, which belong to no vhost.
pub fn lint_text(definitions: &Definitions, series: Series) -> Vec<Finding> {
    let mut findings = Vec::new();
    for deviation in &definitions.deviations {
        let problem = match deviation.kind.clone() {
            TextDeviationKind::NotJson(construct) => SyntaxProblem::NotJson { construct },
            TextDeviationKind::ByteOrderMark if series.has(Behaviour::ImportTakesByteOrderMark) => {
                continue;
            }
            TextDeviationKind::ByteOrderMark => SyntaxProblem::ByteOrderMark { series },
            TextDeviationKind::Utf16 => SyntaxProblem::Utf16 { series },
            TextDeviationKind::NullSection(field) => SyntaxProblem::FieldNull { series, field },
            TextDeviationKind::KeyRepeated(key) => SyntaxProblem::Form {
                series,
                form: Form::KeyRepeated(key),
            },
        };
        let location = deviation.location.clone();
        findings.push(Finding::new(
            About::Json,
            location,
            Problem::Syntax(problem),
        ));
    }
    findings
}

/// Where the import takes the vhost of `model`, and routes otherwise than its text suggests. They
/// explain a failure that the file seems to rule out.
pub fn misreadings(definitions: &Definitions, model: &Model) -> Vec<Finding> {
    let mut findings = lint_text(definitions, model.series);
    check_fields(model, &mut findings);
    findings.retain(
        |finding| matches!(&finding.problem, Problem::Syntax(problem) if problem.may_change_routes()),
    );
    let vhost = model.topology.vhost.as_deref();
    findings.extend(remarks::misreadings(definitions, vhost));
    in_vhost_of(model.topology, findings)
}

pub(super) fn check_fields(model: &Model, findings: &mut Vec<Finding>) {
    for deviation in &model.topology.deviations {
        if let Some(problem) = field_problem(model, deviation) {
            findings.push(Finding::new(
                About::Object(deviation.object.clone()),
                deviation.location.clone(),
                Problem::Syntax(problem),
            ));
        }
    }
    // No clone has these bindings, and the import checks them like any other.
    for binding in &model.topology.keyless_bindings {
        import::check_binding(model, binding, findings);
    }
}

fn field_problem(model: &Model, deviation: &Deviation) -> Option<SyntaxProblem> {
    let series = model.series;
    let fills_exchange_flags = series.has(Behaviour::ImportFillsExchangeFlags);
    match (&deviation.object, &deviation.kind) {
        (_, DeviationKind::Parameter) => None,
        (ObjectKey::Exchange(_), DeviationKind::Missing("durable" | "auto_delete"))
        | (ObjectKey::Exchange(_), DeviationKind::Null("durable"))
            if fills_exchange_flags =>
        {
            None
        }
        (
            ObjectKey::Exchange(_),
            DeviationKind::Missing("auto_delete") | DeviationKind::Null("auto_delete"),
        ) => Some(SyntaxProblem::AutoDeleteUndefined),
        (ObjectKey::Binding(binding), DeviationKind::Form(Form::NoRoutingKey)) => {
            Some(keyless_binding_problem(model, binding))
        }
        (_, &DeviationKind::Missing(field)) => Some(SyntaxProblem::FieldMissing { series, field }),
        (_, &DeviationKind::Null(field)) => Some(SyntaxProblem::FieldNull { series, field }),
        (_, DeviationKind::Form(form)) => Some(SyntaxProblem::Form {
            series,
            form: form.clone(),
        }),
    }
}

fn keyless_binding_problem(model: &Model, binding: &BindingKey) -> SyntaxProblem {
    let series = model.series;
    let field = "routing_key";
    let source = model
        .exchange(&binding.source)
        .map(|id| &model.exchanges[id]);
    if source.is_some_and(|source| source.type_name == LOCAL_RANDOM) {
        return SyntaxProblem::FieldMissing { series, field };
    }
    match source.map(|source| source.kind) {
        Some(ExchangeKind::Topic) if series.has(Behaviour::ImportNeedsTopicBindingKey) => {
            SyntaxProblem::FieldMissing { series, field }
        }
        Some(ExchangeKind::Direct | ExchangeKind::Topic) => SyntaxProblem::BindingMatchesNothing,
        _ => SyntaxProblem::Form {
            series,
            form: Form::NoRoutingKey,
        },
    }
}
