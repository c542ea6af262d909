//! Cases with `properties`, on a broker that the user names.

use crate::support::*;
use serde_json::{Value, json};

const QUEUE_TYPES: [&str; 2] = ["classic", "quorum"];

/// The queue `wait`, with these arguments, dead-letters to `work`.
fn waiting_topology(queue_type: &str, arguments: Value) -> Value {
    direct_topology(&[
        ("wait", dead_lettering(queue_type, "work", arguments)),
        ("work", json!({})),
    ])
}

/// A case that publishes to `wait` with `properties`, and expects `queues`.
fn sent_with(properties: Value, queues: &[&str]) -> Value {
    let mut case = case(format!("{properties} to {queues:?}"), "wait", queues);
    case["properties"] = properties;
    case
}

/// The same, with an outcome for which no queue gets a copy.
fn ending_in(outcome: &str, properties: Value) -> Value {
    let mut case = sent_with(properties, &[]);
    case["outcome"] = json!(outcome);
    case
}

fn then(mut case: Value, steps: Value) -> Value {
    case["name"] = json!(format!("{} then {steps}", case["name"]));
    case["then"] = steps;
    case
}

/// The default `max_message_size` of the shared node.
fn largest_message() -> u64 {
    if is_rabbitmq_4_or_later() {
        16 << 20
    } else {
        128 << 20
    }
}

/// Runs the cases, and asserts the verdict of each.
#[track_caller]
pub fn assert_verdicts(workspace: &Workspace, verdicts: &[&str]) -> Value {
    let report = workspace.run("check --format json").json();
    let cases = items(&report["cases"]).iter();
    let found: Vec<_> = cases
        .map(|case| case["verdict"].as_str().unwrap())
        .collect();
    assert_eq!(found, verdicts, "{report:#}");
    assert_eq!(report["problems"], json!([]));
    report
}

#[test]
fn a_delay_queue_without_a_ttl_passes_only_for_a_message_with_an_expiration() {
    let expire = json!([{"expire": "wait", "queues": ["work"]}]);
    let cases = [
        then(sent_with(json!({}), &["wait"]), expire.clone()),
        then(
            sent_with(json!({"expiration": 3_600_000}), &["wait"]),
            expire.clone(),
        ),
        then(sent_with(json!({"expiration": 1}), &["wait"]), expire),
        sent_with(json!({"expiration": 1}), &["wait"]),
        sent_with(json!({"expiration": 1}), &["work"]),
    ];
    for queue_type in QUEUE_TYPES {
        let workspace = Workspace::with_contract(&waiting_topology(queue_type, json!({})), &cases);
        let report = assert_verdicts(&workspace, &["fail", "pass", "pass", "pass", "fail"]);
        let stages = report["stages"].to_string();
        assert!(stages.contains("expiration 3600000 -> 50"), "{stages}");
        assert!(stages.contains("expiration 1 -> 86400000"), "{stages}");
    }
}

#[test]
fn a_dead_letter_has_lost_its_expiration() {
    let definitions = direct_topology(&[
        ("wait", dead_lettering("classic", "second", json!({}))),
        ("second", dead_lettering("classic", "work", json!({}))),
        ("work", json!({})),
    ]);
    let steps = json!([
        {"expire": "wait", "queues": ["second"]},
        {"expire": "second", "queues": ["work"]},
    ]);
    let case = then(sent_with(json!({"expiration": 5000}), &["wait"]), steps);
    let report = assert_verdicts(&Workspace::with_contract(&definitions, &[case]), &["fail"]);
    assert_eq!(report["cases"][0]["then"][0]["fate"], "moved");
    assert_eq!(report["cases"][0]["then"][1]["fate"], "stayed");
}

#[test]
fn an_expiration_of_zero_or_of_over_ten_years_is_sent_as_it_is() {
    let cases = [
        sent_with(json!({"expiration": 0}), &["work"]),
        sent_with(json!({"expiration": 0}), &["wait"]),
        ending_in("channel-error", json!({"expiration": 315_360_000_001_u64})),
        sent_with(json!({"expiration": 315_360_000_000_u64}), &["wait"]),
        then(
            sent_with(json!({"expiration": 0}), &["work"]),
            json!([{"reject": "work", "queues": []}]),
        ),
    ];
    for queue_type in QUEUE_TYPES {
        let workspace = Workspace::with_contract(&waiting_topology(queue_type, json!({})), &cases);
        assert_verdicts(&workspace, &["pass", "fail", "pass", "pass", "hold"]);
    }
}

#[test]
fn no_priority_lets_a_marker_overtake_a_probe() {
    // More than a consumer's prefetch, so that the queue has to choose among them.
    let cases: Vec<_> = (0..2400)
        .map(|number| {
            let mut case = case(number, "wait", &["wait"]);
            let priority = [9, 9, 9, 5, 0, 255][number % 6];
            case["properties"] = json!({"priority": priority});
            case
        })
        .collect();
    for definitions in [
        waiting_topology("classic", json!({"x-max-priority": 10})),
        waiting_topology("quorum", json!({})),
    ] {
        Workspace::with_contract(&definitions, &cases)
            .run("check")
            .exits(0);
    }
}

#[test]
fn a_body_has_exactly_its_size_and_the_ledger_holds_no_padding() {
    let mut cases = Vec::new();
    for size in [0, 1, 5, 16, 17, 4_000_000] {
        cases.push(sent_with(json!({"size": size}), &["wait"]));
    }
    let mut unroutable = ending_in("returned", json!({"size": 3_000_000}));
    unroutable["key"] = json!("nowhere");
    cases.push(unroutable);
    let workspace = Workspace::with_contract(&waiting_topology("classic", json!({})), &cases);
    workspace.run("check").exits(0);

    let records = workspace.run_records("snapshots.jsonl");
    let received: Vec<_> = of_kind(&records, "receipt")
        .map(|receipt| receipt["body_sha256"].as_str().unwrap())
        .collect();
    let padded = r#"{"routeproof":5}"#.to_owned() + &" ".repeat(4_000_000 - 16);
    for body in ["", "{", r#"{"rou"#, r#"{"routeproof":4} "#, &padded] {
        assert!(received.contains(&sha256_hex(body).as_str()), "{body:.20}");
    }
    assert!(workspace.all_evidence().len() < 500_000);
    workspace
        .run(&format!("verify {}", workspace.run_folder()))
        .exits(0);
}

#[test]
fn a_body_above_max_length_bytes_is_dropped_or_refused_and_one_at_the_limit_fits() {
    let cases = [
        sent_with(json!({"size": 1000}), &["wait"]),
        sent_with(json!({"size": 1001}), &["work"]),
        sent_with(json!({"size": 1001}), &["wait"]),
        then(
            sent_with(json!({"size": 1000}), &["wait"]),
            json!([{"overflow": "wait", "queues": ["work"]}]),
        ),
        then(
            sent_with(json!({"size": 2000}), &["work"]),
            json!([{"reject": "work", "queues": []}]),
        ),
    ];
    for queue_type in QUEUE_TYPES {
        let definitions = waiting_topology(queue_type, json!({"x-max-length-bytes": 1000}));
        let workspace = Workspace::with_contract(&definitions, &cases);
        assert_verdicts(&workspace, &["pass", "pass", "fail", "pass", "pass"]);
    }

    let refusing = json!({"x-max-length-bytes": 1000, "x-overflow": "reject-publish"});
    let cases = [
        ending_in("nacked", json!({"size": 1001})),
        ending_in("nacked", json!({"size": 1000})),
    ];
    let workspace = Workspace::with_contract(&waiting_topology("classic", refusing), &cases);
    assert_verdicts(&workspace, &["pass", "fail"]);
}

#[test]
fn a_body_above_the_brokers_largest_message_closes_the_channel() {
    let cases = [
        ending_in("channel-error", json!({"size": largest_message() + 1})),
        sent_with(json!({"size": 1 << 20}), &["wait"]),
    ];
    let workspace = Workspace::with_contract(&waiting_topology("classic", json!({})), &cases);
    workspace.run("check --timeout 60").exits(0);
    let ledger = workspace.run_file("ledger.jsonl");
    assert!(ledger.contains("is larger than configured max size"));
}

#[test]
fn a_hash_exchange_reads_the_property_that_a_case_states() {
    for property in ["message_id", "correlation_id"] {
        // The key of a binding to a hash exchange is a weight.
        let mut definitions = direct_topology(&[("10", json!({})), ("11", json!({}))]);
        definitions["exchanges"][0]["type"] = json!("x-consistent-hash");
        definitions["exchanges"][0]["arguments"] = json!({"hash-property": property});
        let cases: Vec<_> = (0..80)
            .map(|number| {
                let mut case = case(number, &format!("key-{number}"), &[]);
                case["one_of"] = json!(["10", "11"]);
                case["properties"] = json!({property: format!("id-{}", number % 40)});
                case
            })
            .collect();
        let workspace = Workspace::with_contract(&definitions, &cases);
        let report = workspace.run("check --format json").exits(0).json();
        let cases = items(&report["cases"]).iter();
        let chosen: Vec<_> = cases.map(|case| &case["queues"][0]).collect();
        assert_eq!(chosen[..40], chosen[40..]);
        assert!(chosen.iter().any(|queue| *queue != chosen[0]));
    }
}

#[test]
fn a_case_without_a_user_may_state_any_user_id() {
    let cases = [sent_with(json!({"user_id": "billing"}), &["wait"])];
    Workspace::with_contract(&waiting_topology("classic", json!({})), &cases)
        .run("check")
        .exits(0)
        .prints("user_id left out");
}
