//! `diff` of sources other than one definitions file.

mod deployment;
mod folders;
mod recordings;
mod terraform;

use serde_json::{Value, json};

/// A Topology Operator resource.
fn resource(kind: &str, name: &str, mut spec: Value) -> String {
    spec["rabbitmqClusterReference"] = json!({"name": "mq"});
    format!(
        "apiVersion: rabbitmq.com/v1beta1\nkind: {kind}\nmetadata:\n  name: {name}\nspec: {spec}\n---\n"
    )
}

/// The resources of a queue that is bound to `amq.topic` by `key`.
fn subscriber(queue: &str, key: &str) -> String {
    let binding = json!({
        "source": "amq.topic",
        "destination": queue,
        "destinationType": "queue",
        "routingKey": key,
    });
    resource("Queue", queue, json!({"name": queue, "durable": true}))
        + &resource("Binding", queue, binding)
}
