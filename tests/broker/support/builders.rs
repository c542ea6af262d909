//! Builds small topologies, and the cases of contracts for them.

use super::binding;
use serde_json::{Value, json};

/// Definitions of these queues, each given by its name and arguments. Every queue is bound to the
/// direct exchange `x`, with its own name as the key.
pub fn direct_topology(queues: &[(&str, Value)]) -> Value {
    let mut declarations = Vec::new();
    let mut bindings = Vec::new();
    for (name, arguments) in queues {
        declarations.push(json!({"name": name, "arguments": arguments}));
        bindings.push(binding("x", name, name));
    }
    json!({
        "exchanges": [{"name": "x", "type": "direct", "durable": true, "auto_delete": false}],
        "queues": declarations,
        "bindings": bindings,
    })
}

/// A [`direct_topology`] with the one queue `q`.
pub fn one_queue_topology() -> Value {
    direct_topology(&[("q", json!({}))])
}

/// The arguments of a queue in a [`direct_topology`] that dead-letters to the queue `target`.
pub fn dead_lettering(queue_type: &str, target: &str, other_arguments: Value) -> Value {
    let mut arguments = other_arguments;
    arguments["x-queue-type"] = json!(queue_type);
    arguments["x-dead-letter-exchange"] = json!("x");
    arguments["x-dead-letter-routing-key"] = json!(target);
    arguments
}

/// A case that publishes `key` to `x`, and expects exactly `queues`.
pub fn case(name: impl ToString, key: &str, queues: &[&str]) -> Value {
    json!({"name": name.to_string(), "exchange": "x", "key": key, "queues": queues})
}

/// A case that passes if a [`direct_topology`] has this queue.
pub fn case_reaching(queue: &str) -> Value {
    case(queue, queue, &[queue])
}

/// A case that starts in a queue of a [`direct_topology`], and then takes `steps`.
pub fn journey(name: impl ToString, queue: &str, steps: Value) -> Value {
    let mut journey = case(name, queue, &[queue]);
    journey["then"] = steps;
    journey
}

/// A policy that gives `x` this alternate exchange. Two of them tie, having the same priority.
pub fn alternate_policy(alternate: &str) -> Value {
    json!({
        "name": alternate,
        "pattern": "^x$",
        "apply-to": "exchanges",
        "definition": {"alternate-exchange": alternate},
    })
}
