//! `check` on whole contracts: broken ones, shards, coverage and drafts.

use crate::support::*;
use serde_json::Value;

#[test]
fn a_broken_contract_is_refused_whole_before_anything_is_sent() {
    let workspace = Workspace::shop();
    let with_two_mistakes = workspace
        .read("routes.toml")
        .replace("headers =", "heders =")
        .replace("\"returned\"", "\"lost\"");
    workspace.write("routes.toml", with_two_mistakes);

    let relay = Relay::recording(&shared_broker().api_url);
    workspace
        .run(&format!("check --api-url {}", relay.url))
        .exits(2)
        .prints("routes.toml:19")
        .prints("routes.toml:26");
    assert_eq!(relay.sent(), "");
    assert!(!workspace.path("artifacts").exists());
}

#[test]
fn shards_split_a_contract() {
    let workspace = Workspace::shop();
    let lines_of_cases = |shard: &str| -> Vec<Value> {
        let report = workspace
            .run(&format!("check --shard {shard} --format json"))
            .exits(0)
            .json();
        items(&report["cases"])
            .iter()
            .map(|case| case["line"].clone())
            .collect()
    };
    assert_eq!(lines_of_cases("1/2"), [3, 15, 28]);
    assert_eq!(lines_of_cases("2/2"), [9, 22]);
    workspace
        .run("check --shard 6/6")
        .exits(0)
        .prints("0 of 5 cases");
}

#[test]
fn too_little_coverage_fails_a_contract() {
    let workspace = Workspace::shop();
    workspace
        .run("check --min-coverage 80")
        .exits(0)
        .prints("order.*.refunded");
    workspace
        .run("check --min-coverage 90")
        .exits(26)
        .prints("below the minimum");
}

#[test]
fn a_drafted_contract_passes_on_the_broker_and_on_the_model() {
    let workspace = Workspace::shop();
    workspace.run("init base.json --output draft.toml").exits(0);
    workspace
        .run("check draft.toml --min-coverage 100")
        .exits(0);
    let offline = workspace
        .run("check draft.toml --offline --format json")
        .exits(0)
        .json();
    assert_eq!(offline["evidence"], Value::Null);
}

#[test]
fn a_prediction_is_not_shown_as_an_observation() {
    Workspace::shop()
        .run("check --offline --definitions retry-key.json")
        .exits(26)
        .prints("predicted")
        .never_prints("reached");
}
