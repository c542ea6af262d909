//! Delayed-message exchanges, on a node that lacks their plugin.

use crate::support::*;
use serde_json::{Value, json};

/// `later` delays. Messages come to it by a publish, by a binding from `x` with the key `bound`, as
/// the alternate of `front`, and as dead letters of `work`. A policy makes every other queue drop
/// what it gets, as it would a tripwire that is no stream.
fn definitions() -> Value {
    let mut definitions = direct_topology(&[
        ("plain", dead_lettering("classic", "work", json!({}))),
        ("work", json!({"x-dead-letter-exchange": "later"})),
    ]);
    push(
        &mut definitions["exchanges"],
        json!({"name": "later", "type": "x-delayed-message", "arguments": {"x-delayed-type": "direct"}}),
    );
    push(
        &mut definitions["exchanges"],
        json!({"name": "front", "type": "direct", "arguments": {"alternate-exchange": "later"}}),
    );
    push(&mut definitions["bindings"], binding("later", "plain", "k"));
    push(
        &mut definitions["bindings"],
        json!({"source": "x", "destination": "later", "destination_type": "exchange", "routing_key": "bound"}),
    );
    definitions["policies"] =
        json!([{"name": "drop", "pattern": "^r", "definition": {"max-length": 0}}]);
    definitions
}

fn verdicts(report: &Value) -> Vec<&str> {
    let cases = items(&report["cases"]).iter();
    cases
        .map(|case| case["verdict"].as_str().unwrap())
        .collect()
}

#[test]
fn a_private_node_holds_only_the_cases_that_reach_one_and_verify_agrees() {
    let reject = |queue: &str, next: &str| json!({"reject": queue, "reaches": [next]});
    let cases = [
        case_reaching("plain"),
        journey("stays away", "plain", json!([reject("plain", "work")])),
        json!({"name": "published", "exchange": "later", "key": "k", "reaches": ["plain"]}),
        json!({"name": "alternate", "exchange": "front", "key": "k", "reaches": ["plain"]}),
        json!({"name": "bound", "exchange": "x", "key": "bound", "reaches": ["plain"]}),
        journey("dead letter", "work", json!([reject("work", "plain")])),
        case("wrong", "plain", &["work"]),
        journey(
            "wrong first",
            "plain",
            json!([reject("plain", "plain"), reject("work", "plain")]),
        ),
    ];
    let expected = [
        "pass", "pass", "hold", "hold", "hold", "hold", "fail", "fail",
    ];
    let workspace = Workspace::new();
    workspace.write_contract(&definitions(), &cases);
    let report = workspace
        .run(&format!("check --format json {}", series_flag()))
        .prints("x-delayed-message -> a fanout stand-in with the tripwire queue")
        .prints("the message reaches later")
        .json();
    assert_eq!(verdicts(&report), expected, "{report}");

    let verified = workspace
        .run(&format!("verify {} --format json", workspace.run_folder()))
        .exits(0)
        .json();
    assert_eq!(verified["verdict"], report["verdict"], "{verified}");
}

#[test]
fn a_named_broker_that_lacks_the_plugin_is_a_fault_of_the_setup() {
    Workspace::with_contract(&definitions(), &[case_reaching("plain")])
        .run("check")
        .exits(25)
        .prints("rabbitmq_delayed_message_exchange");
}
