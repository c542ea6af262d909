//! Writes a topology as a single-vhost export, which `POST /api/definitions/{vhost}` and our own
//! parser both read.

use super::{Binding, Exchange, Policy, Queue, Topology};
use crate::rabbitmq::policy_targets::APPLY_TO_NOTHING;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

#[derive(Serialize)]
struct Export<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    metadata: Option<Value>,
    exchanges: &'a [Exchange],
    queues: &'a [Queue],
    bindings: &'a [Binding],
    policies: &'a [Policy],
    parameters: Vec<Value>,
}

impl Serialize for Topology {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let export = Export {
            metadata: self
                .default_queue_type
                .as_ref()
                .map(|name| json!({"default_queue_type": name})),
            exchanges: &self.exchanges,
            queues: &self.queues,
            bindings: &self.bindings,
            policies: &self.policies,
            parameters: self.operator_policies.iter().map(as_parameter).collect(),
        };
        export.serialize(serializer)
    }
}

/// RabbitMQ imports an operator policy only as a runtime parameter.
pub(super) fn as_parameter(operator_policy: &Policy) -> Value {
    let mut value = json!({
        "pattern": operator_policy.pattern,
        "priority": operator_policy.priority,
        "definition": operator_policy.definition,
    });
    if operator_policy.apply_to != APPLY_TO_NOTHING {
        value["apply-to"] = json!(operator_policy.apply_to);
    }
    json!({"component": "operator_policy", "name": operator_policy.name, "value": value})
}
