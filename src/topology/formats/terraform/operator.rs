//! Finds Topology Operator resources that Terraform deploys, as with `kubernetes_manifest`.
//!
//! They are not evaluated. A topology would silently be smaller without them, so they are refused.

use crate::source::{Lines, Location};

/// Every kind of topology resource has this field.
const FIELD: &str = "rabbitmqClusterReference";

/// The message, if `text` has such a resource. The Operator's own schemas name the field too.
pub fn refusal(text: &str, file: &Location) -> Option<String> {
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
