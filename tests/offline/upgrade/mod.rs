//! `diff --from --to`, which compares across series of RabbitMQ.

mod command;
mod edits;
mod findings;
mod measured;

use crate::support::*;
use serde_json::{Value, json};

fn queue(name: &str, arguments: Value) -> Value {
    json!({"name": name, "durable": true, "auto_delete": false, "arguments": arguments})
}

fn quorum(name: &str, mut arguments: Value) -> Value {
    arguments["x-queue-type"] = "quorum".into();
    queue(name, arguments)
}

fn exchange(name: &str, kind: &str) -> Value {
    json!({
        "name": name, "type": kind, "durable": true, "auto_delete": false, "internal": false,
        "arguments": {},
    })
}

fn policy(name: &str, priority: i64, definition: Value) -> Value {
    json!({
        "name": name, "pattern": "^q", "apply-to": "all", "priority": priority,
        "definition": definition,
    })
}

/// Compares `definitions`, which come from stdin, with themselves.
fn moved(definitions: &Value, from: &str, to: &str) -> Finished {
    let arguments = format!("diff - --from {from} --to {to} --format json");
    run_with_stdin(&arguments, definitions)
}

/// The rule of each entry of `list`, sorted.
fn rules(list: &Value) -> Vec<u64> {
    let entries = items(list).iter();
    let mut rules: Vec<_> = entries.filter_map(|entry| entry["rule"].as_u64()).collect();
    rules.sort_unstable();
    rules
}
