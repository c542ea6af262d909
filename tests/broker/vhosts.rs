//! One contract for several vhosts and several sources, on a real broker.

use crate::support::*;
use serde_json::{Value, json};

/// `amq.topic` routes the key `k` to `queue`.
fn vhost_with(vhost: &str, queue: &str, arguments: Value) -> Value {
    let mut bound = binding("amq.topic", queue, "k");
    bound["vhost"] = vhost.into();
    let queue = json!({"vhost": vhost, "name": queue, "durable": true, "arguments": arguments});
    json!({"vhosts": [{"name": vhost}], "queues": [queue], "bindings": [bound]})
}

fn two_vhosts(queue_expected_in_us: &str) -> Workspace {
    let workspace = Workspace::on(shared_broker());
    workspace.write("eu.json", vhost_with("eu", "euro", json!({})));
    workspace.write("us.json", vhost_with("us", "dollar", json!({})));
    let case = |name: &str, queue: &str| json!({"name": name, "exchange": "amq.topic", "key": "k", "queues": [queue]});
    let mut in_us = case("in us", queue_expected_in_us);
    in_us["vhost"] = "us".into();
    let contract =
        json!({"definitions": "*.json", "vhost": "eu", "case": [in_us, case("in eu", "euro")]});
    workspace.write("routes.toml", toml::to_string(&contract).unwrap());
    workspace
}

#[test]
fn each_case_is_published_in_its_own_vhost_and_one_bundle_has_all() {
    let workspace = two_vhosts("dollar");
    let report = workspace.run("check --format json").exits(0).json();
    assert_eq!(report["cases"][0]["queues"], json!(["dollar"]));
    assert_eq!(report["cases"][1]["queues"], json!(["euro"]));
    assert_eq!(report["coverage"]["total"], 2);
    workspace
        .run(&format!("verify {}", workspace.run_folder()))
        .exits(0);

    two_vhosts("euro")
        .run("check")
        .exits(26)
        .prints("us.json:1");
}

#[test]
fn sources_that_contradict_each_other_fail_a_check_whose_cases_pass() {
    let workspace = two_vhosts("dollar");
    workspace.write(
        "wallet.json",
        vhost_with("us", "dollar", json!({"x-max-priority": 5})),
    );
    workspace
        .run("check")
        .exits(26)
        .prints("declaration-conflict")
        .prints("x-max-priority");
}
