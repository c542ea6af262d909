//! What the import refuses or leaves alone.

use super::{diff, edited, pair};
use crate::support::*;
use serde_json::{Value, json};

fn bound_queue() -> Value {
    json!({
        "exchanges": [{"name": "q", "type": "fanout", "durable": true}],
        "queues": [{"name": "q", "durable": true}],
        "bindings": [binding("amq.direct", "q", "k")],
    })
}

#[test]
fn a_file_that_stops_importing_is_held_and_cannot_be_accepted() {
    let untyped = json!({"source": "amq.direct", "destination": "q", "routing_key": "k"});
    let refused = edited(&bound_queue(), "/bindings/0", untyped);
    let folder = pair(&bound_queue(), &refused);
    let held = folder.run("diff old.json new.json --write-accept list");
    held.exits(22).prints("destination_type");
    folder.run("diff old.json new.json --accept list").exits(22);
    folder.run("diff new.json old.json").exits(0);
    folder.run("diff new.json new.json").exits(0);
}

#[test]
fn a_refusal_that_only_moves_is_not_new() {
    let mut twice = bound_queue();
    push(
        &mut twice["queues"],
        json!({"name": "q", "durable": true, "arguments": {"x-max-length": 5}}),
    );
    let folder = pair(&bound_queue(), &twice);
    folder.run("diff old.json new.json").exits(22);
    folder.write("moved.json", format!("\n\n{twice:#}"));
    folder.run("diff new.json moved.json").exits(0);
}

#[test]
fn a_queue_is_told_from_the_exchange_of_its_name() {
    let to_exchange = edited(&bound_queue(), "/bindings/0/destination_type", "exchange");
    diff(&bound_queue(), &to_exchange, "")
        .exits(26)
        .prints("old  binding amq.direct -> q (k), to the queue q")
        .prints("new  binding amq.direct -> q (k), to the exchange q");
}

#[test]
fn an_operator_policy_is_called_one_and_permissions_are_not_compared() {
    let mut old = bound_queue();
    old["parameters"] = json!([{
        "component": "operator_policy",
        "name": "cap",
        "value": {"pattern": "", "apply-to": "queues", "priority": 0, "definition": {"max-length": 5}},
    }]);
    diff(&old, &bound_queue(), "")
        .exits(0)
        .prints("operator policy cap would not be removed")
        .prints("users' permissions");
}

#[test]
fn of_a_repeated_key_the_first_value_is_compared() {
    let folder = pair(&bound_queue(), &bound_queue());
    let key = r#""routing_key": "k""#;
    let repeated = format!(r#""routing_key": "other", {key}"#);
    folder.write("new.json", folder.read("old.json").replace(key, &repeated));
    folder.run("diff old.json new.json").exits(26);
}
