//! Kubernetes YAML as a topology. This file has what the tests of each topic share.

mod embedded;
mod folders;
mod operator;
mod rendered;
mod yaml;

use crate::support::*;
use serde_json::Value;

/// It stands for every password, and must never be printed.
const PASSWORD: &str = "hunter2";

/// An Operator resource for the cluster `main`. `fields` are the lines of its `spec`, parted by `; `.
/// The first of them is on line 6.
fn resource(kind: &str, name: &str, fields: &str) -> String {
    let version = match kind {
        "SuperStream" => "v1alpha1",
        _ => "v1beta1",
    };
    let fields = fields.replace("; ", "\n  ");
    format!(
        "apiVersion: rabbitmq.com/{version}\nkind: {kind}\nmetadata:\n  name: {name}\nspec:\n  \
         {fields}\n  rabbitmqClusterReference: {{name: main}}\n---\n"
    )
}

fn queue(name: &str) -> String {
    resource("Queue", name, &format!("name: {name}; durable: true"))
}

/// The exchange `orders`, and the queue `billing` that is bound to it. It has no finding.
fn orders() -> String {
    let binding = "source: orders; destination: billing; destinationType: queue";
    resource(
        "Exchange",
        "orders",
        "name: orders; type: fanout; durable: true",
    ) + &queue("billing")
        + &resource("Binding", "billing", binding)
}

fn export(yaml: &str) -> Value {
    run_with_stdin("export -", yaml).exits(0).json()
}

fn lint(yaml: &str) -> Finished {
    run_with_stdin("lint - --notes", yaml).never_prints(PASSWORD)
}

fn names(objects: &Value) -> Vec<&str> {
    let objects = items(objects).iter();
    let mut names: Vec<_> = objects.map(|each| each["name"].as_str().unwrap()).collect();
    names.sort_unstable();
    names
}
