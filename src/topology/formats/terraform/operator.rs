//! Finds a topology that Terraform deploys through Kubernetes: Topology Operator resources, as with
//! `kubernetes_manifest`, or a `helm_release` that loads definitions.
//!
//! They are not evaluated. A topology would silently be smaller without them, so they are refused.

use crate::source::{Lines, Location};

/// Every kind of topology resource has this field.
const FIELD: &str = "rabbitmqClusterReference";

/// The chart values, and the broker's setting, by which definitions are loaded.
const LOADS_DEFINITIONS: [&str; 2] = ["loadDefinition", "load_definitions"];

/// The message, if `text` deploys such a topology.
pub fn refusal(text: &str, file: &Location) -> Option<String> {
    operator_resource(text, file).or_else(|| chart_with_definitions(text, file))
}

fn chart_with_definitions(text: &str, file: &Location) -> Option<String> {
    let offset = LOADS_DEFINITIONS.iter().find_map(|sign| text.find(sign))?;
    if !text.contains("\"helm_release\"") {
        return None;
    }
    Some(format!(
        "{}: Terraform deploys a chart that loads definitions here, which routeproof does not \
         evaluate. Pass the definitions themselves, or the chart as in \
         `helm get manifest RELEASE | routeproof lint -`",
        file.at_line(Lines::of(text).at(offset))
    ))
}

/// The Operator's own schemas name the field too.
fn operator_resource(text: &str, file: &Location) -> Option<String> {
    let offset = text.find(FIELD)?;
    if text.contains("CustomResourceDefinition") {
        return None;
    }
    Some(format!(
        "{}: Terraform deploys a Topology Operator resource here, which routeproof does not \
         evaluate. Pass such resources as YAML, as in \
         `kubectl get rabbitmq -o yaml | routeproof lint -`",
        file.at_line(Lines::of(text).at(offset))
    ))
}
