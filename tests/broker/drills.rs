//! `drill`, which injects faults on purpose.

use crate::support::*;
use serde_json::Value;

/// The sorted names of the drills in a JSON report or list.
fn drill_names(report: &Value) -> Vec<&str> {
    let mut names: Vec<_> = items(&report["drills"])
        .iter()
        .map(|drill| drill["name"].as_str().unwrap())
        .collect();
    names.sort_unstable();
    names
}

#[test]
fn every_drill_passes_and_those_that_harm_a_node_use_their_own() {
    let workspace = Workspace::on(shared_broker());
    let list = workspace.run("drill --list --format json").exits(0).json();
    let report = workspace
        .run(&format!("drill --format json {}", series_flag()))
        .exits(0)
        .json();
    assert_eq!(drill_names(&report).len(), 9);
    assert_eq!(drill_names(&report), drill_names(&list));

    // Each stage runs on the broker that was recorded last before it.
    let mut is_on_private_node = None;
    for record in workspace.run_records("snapshots.jsonl") {
        if record["record"] == "broker" {
            is_on_private_node = record["private_node"].as_bool();
        } else if record["record"] == "stage" {
            let harms_the_node = record["name"] == "blocked" || record["name"] == "restart";
            assert_eq!(is_on_private_node, Some(harms_the_node), "{record}");
        }
    }
    workspace
        .run(&format!("verify {} --require-pass", workspace.run_folder()))
        .exits(0);
    workspace.run("drill no-such-drill").exits(2);
}

#[test]
fn a_drill_whose_fault_does_not_happen_fails() {
    // The drill's own proxy leads to this relay, which cuts before the broker has the message.
    let relay = Relay::on_first(&shared_broker().url, PROBE_BODY, || Flow::Cut);
    Workspace::on(shared_broker())
        .run(&format!("drill lost-confirm --url {}", relay.url))
        .exits(26)
        .prints("work is missing");
}
