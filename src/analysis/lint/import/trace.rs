//! Logs what the import is expected to create, for `ROUTEPROOF_LOG=trace`.
//!
//! Each line is one object as JSON, with the policies that may apply to it. The differential test
//! of the import compares these lines with what a broker made of the same file.

use super::checks::skipping_argument;
use crate::{
    model::{Model, policy::Resolved},
    topology::Policy,
};
use serde_json::{Value, json};
use tracing::{Level, trace};

pub fn log_expected_objects(model: &Model) {
    if !tracing::enabled!(Level::TRACE) {
        return;
    }
    let topology = model.topology;
    let log = |kind: &str, object: Value| {
        let line = json!({"kind": kind, "vhost": topology.vhost, "object": object});
        trace!("the import creates {line}");
    };
    for (id, exchange) in model.exchanges.iter().enumerate() {
        if let Some(declared) = exchange.declared {
            log(
                "exchanges",
                with_policies(json!(declared), model.alternates(id)),
            );
        }
    }
    for (id, queue) in model.queues.iter().enumerate() {
        if skipping_argument(model, queue.declared).is_some() {
            continue;
        }
        let typed = json!(topology.typed(queue.declared));
        log("queues", with_policies(typed, model.settings(id)));
    }
    for binding in &model.bindings {
        log("bindings", json!(binding.declared));
    }
    for binding in &topology.keyless_bindings {
        log("keyless-bindings", json!(binding));
    }
    for policy in &topology.policies {
        log("policies", json!(policy));
    }
    for policy in &topology.operator_policies {
        log("operator-policies", json!(policy));
    }
}

fn with_policies<T>(mut object: Value, resolved: &Resolved<T>) -> Value {
    let names = |policies: &[&Policy]| -> Value {
        policies.iter().map(|policy| policy.name.as_str()).collect()
    };
    for (field, selection) in [
        ("policy", &resolved.selection),
        ("operator_policy", &resolved.operator),
    ] {
        object[field] = json!({
            "winners": names(&selection.winners),
            "unreadable": names(&selection.unreadable),
        });
    }
    object
}
