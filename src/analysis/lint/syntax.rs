//! Problems in how a definitions file is written: its JSON, and missing, null or misplaced fields.
//!
//! routeproof reads such a file all the same, and a clone has none of these problems. They matter
//! to someone who imports the file as it stands.

use super::{About, Code, Finding, Problem};
use crate::{
    model::{ExchangeKind, Model},
    rabbitmq::{Behaviour, Series},
    source::Location,
    topology::{Definitions, Deviation, DeviationKind, ObjectKey},
};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum SyntaxProblem {
    /// The file has a comment or a trailing comma.
    NotJson { construct: &'static str },
    /// This series refuses the object without the field.
    FieldMissing { series: Series, field: &'static str },
    /// This series refuses the object, since the field is null.
    FieldNull { series: Series, field: &'static str },
    /// A binding without `routing_key` is imported with an undefined key, not the empty one.
    RoutingKeyUndefined,
    /// A queue has the field `type`, and the import reads only the argument `x-queue-type`.
    QueueTypeIgnored,
    /// A vhost has a field that the import reads only inside `metadata`.
    OutsideMetadata { field: &'static str },
}

impl SyntaxProblem {
    pub(super) fn code(&self) -> Code {
        match self {
            Self::NotJson { .. } | Self::FieldMissing { .. } | Self::FieldNull { .. } => {
                Code::ImportRefused
            }
            Self::RoutingKeyUndefined | Self::QueueTypeIgnored | Self::OutsideMetadata { .. } => {
                Code::SettingIgnored
            }
        }
    }
}

/// Findings about the file as a whole, which belong to no vhost.
pub fn lint_json(definitions: &Definitions) -> Vec<Finding> {
    let file = Location::of_file(&definitions.source);
    let mut findings = Vec::new();
    for &(line, construct) in &definitions.not_json {
        let problem = Problem::Syntax(SyntaxProblem::NotJson { construct });
        findings.push(Finding::new(About::Json, file.at_line(line), problem));
    }
    findings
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
}

fn field_problem(model: &Model, deviation: &Deviation) -> Option<SyntaxProblem> {
    let series = model.series;
    match deviation.kind {
        DeviationKind::Missing(field) if is_required(model, &deviation.object, field) => {
            Some(SyntaxProblem::FieldMissing { series, field })
        }
        DeviationKind::Missing("routing_key") => Some(SyntaxProblem::RoutingKeyUndefined),
        DeviationKind::Null(field) => Some(SyntaxProblem::FieldNull { series, field }),
        DeviationKind::Ignored("type") => Some(SyntaxProblem::QueueTypeIgnored),
        DeviationKind::Ignored(field) => Some(SyntaxProblem::OutsideMetadata { field }),
        DeviationKind::Missing(_) | DeviationKind::Parameter => None,
    }
}

/// Whether the import refuses `object` if it lacks `field`.
fn is_required(model: &Model, object: &ObjectKey, field: &str) -> bool {
    match (object, field) {
        (ObjectKey::Exchange(_), "durable") => {
            model.series.has(Behaviour::ImportNeedsExchangeDurable)
        }
        (ObjectKey::Binding(_), "destination_type") => true,
        (ObjectKey::Binding(binding), "routing_key") => {
            let source = model.exchange(&binding.source);
            model.series.has(Behaviour::ImportNeedsTopicBindingKey)
                && source.is_some_and(|id| model.exchanges[id].kind == ExchangeKind::Topic)
        }
        _ => false,
    }
}
