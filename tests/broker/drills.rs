//! `drill`.

use crate::support::*;
use serde_json::{Value, json};

#[test]
fn every_drill_passes_and_those_that_harm_a_node_use_their_own() {
    let dir = Dir::on(&SHARED.server);
    let listed = dir.run("drill --list --format json").exits(0).json();
    let found = dir
        .run(&format!("drill --format json {}", series_flag()))
        .exits(0)
        .json();
    let names = |report: &Value| {
        let mut names: Vec<_> = report["drills"]
            .as_array()
            .unwrap()
            .iter()
            .map(|drill| drill["name"].to_string())
            .collect();
        names.sort();
        names
    };
    assert_eq!((names(&found).len(), names(&found)), (9, names(&listed)));
    let records = dir.records(&format!("{}/snapshots.jsonl", dir.run_folder()));
    let mut is_private = json!(null);
    for record in &records {
        match record["record"].as_str().unwrap() {
            "broker" => is_private = record["private_node"].clone(),
            "stage" => assert_eq!(
                is_private,
                record["name"] == "blocked" || record["name"] == "restart"
            ),
            _ => {}
        }
    }
    dir.run(&format!("verify {} --require-pass", dir.run_folder()))
        .exits(0);
    dir.run("drill no-such-drill").exits(2);
}

#[test]
fn a_drill_whose_fault_does_not_happen_fails() {
    // The drill's own proxy leads to this tap, which cuts before the broker has the message.
    let (dir, tap) = (
        Dir::on(&SHARED.server),
        Tap::at(&SHARED.server.url, crate::crashes::PROBE, || Flow::Cut),
    );
    dir.run(&format!("drill lost-confirm --url {}", tap.url))
        .exits(26)
        .says("work is missing");
}
