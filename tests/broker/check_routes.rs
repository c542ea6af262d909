//! `check` sees exactly which queues each message reaches.

use crate::support::*;
use serde_json::{Map, Value, json};

#[test]
fn the_shop_passes_and_each_change_to_it_fails() {
    let workspace = Workspace::shop();
    workspace
        .run("check")
        .exits(0)
        .prints("5 passed, 0 failed")
        .never_prints("\u{1b}");
    let sandboxes = workspace.sandboxes();
    assert_eq!(sandboxes.len(), 2);
    for vhost in &sandboxes {
        assert!(!shared_broker().has_vhost(vhost));
    }

    let changes = [
        (
            "renamed-binding",
            "billing is missing: its nearest binding is order.*.placed",
        ),
        ("header-type", "ship.express is missing"),
        ("retry-key", "then expire billing.wait"),
        ("misspelled-dlx", "retyr"),
        ("shadowed-policy", "policy cap"),
    ];
    in_parallel(&changes, |(file, explanation)| {
        workspace
            .run(&format!("check --definitions {file}.json"))
            .exits(26)
            .prints(explanation)
            .prints(&format!("{file}.json:"))
            .prints("routes.toml:");
    });
}

/// A case that expects what a row of `cases.jsonl` recorded on the series under test.
fn recorded_case(row: &Value) -> Value {
    let prefix = format!("{}.", series());
    let mut by_version = row["observed"].as_object().unwrap().iter();
    let (_, observed) = by_version
        .find(|(version, _)| version.starts_with(&prefix))
        .unwrap();
    let outcome = match observed["outcome"].as_str().unwrap() {
        "ack" => "confirmed",
        "nack" => "nacked",
        "channel_error" => "channel-error",
        same_name => same_name,
    };

    // TOML has no null, so a contract lists such headers apart.
    let publish = &row["publish"];
    let mut headers = Map::new();
    let mut void_headers = Vec::new();
    for (name, value) in publish["headers"].as_object().into_iter().flatten() {
        if value.is_null() {
            void_headers.push(name);
        } else {
            headers.insert(name.clone(), value.clone());
        }
    }
    json!({
        "name": row["name"],
        "exchange": publish["exchange"],
        "key": publish["routing_key"],
        "mandatory": publish["mandatory"],
        "headers": headers,
        "void_headers": void_headers,
        "outcome": outcome,
        "queues": observed["queues"],
    })
}

/// Asserts that a JSON report has the outcome and the queues of each of the contract's cases.
#[track_caller]
fn assert_reports(report: &Value, cases: &[Value]) {
    let reported = items(&report["cases"]);
    assert_eq!(reported.len(), cases.len());
    for (reported, case) in reported.iter().zip(cases) {
        assert_eq!(reported["outcome"], case["outcome"], "{case}");
        assert_eq!(reported["queues"], case["queues"], "{case}");
    }
}

#[test]
fn every_recorded_publish_gives_its_recorded_result() {
    let rows = data_rows("cases.jsonl");
    assert_eq!(rows.len(), 190);
    in_parallel(&rows, |row| {
        let cases = [recorded_case(row)];
        let report = Workspace::with_contract(&row["definitions"], &cases)
            .run("check --format json")
            .exits(0)
            .json();
        assert_reports(&report, &cases);
    });
}

#[test]
fn twenty_thousand_mixed_probes_are_each_attributed_rightly() {
    let always_full = json!({"x-max-length": 0, "x-overflow": "reject-publish"});
    let definitions = direct_topology(&[("ok", json!({})), ("full", always_full)]);
    let kinds = [
        json!({"exchange": "x", "key": "ok", "outcome": "confirmed", "queues": ["ok"]}),
        json!({"exchange": "x", "key": "none", "outcome": "returned", "queues": []}),
        json!({"exchange": "x", "key": "full", "outcome": "nacked", "queues": []}),
    ];
    let mut random = fastrand::Rng::with_seed(7);
    let mut cases = Vec::new();
    for number in 0..20_000 {
        let mut case = kinds[random.usize(..kinds.len())].clone();
        case["name"] = json!(number.to_string());
        cases.push(case);
    }
    let report = Workspace::with_contract(&definitions, &cases)
        .run("check --format json --timeout 60")
        .exits(0)
        .json();
    assert_reports(&report, &cases);
}

#[test]
fn every_kind_of_queue_is_observed_and_no_limit_hides_a_probe() {
    let tiny = json!({"x-max-length": 1, "x-max-length-bytes": 32, "x-overflow": "reject-publish"});
    let queues = [
        ("brief", json!({"x-message-ttl": 1, "x-expires": 1})),
        ("short", tiny),
        (
            "quorum",
            json!({"x-queue-type": "quorum", "x-single-active-consumer": true}),
        ),
        (
            "stream",
            json!({"x-queue-type": "stream", "x-max-age": "1s"}),
        ),
        ("capped", json!({})),
        ("auto-deleted", json!({})),
    ];
    let mut definitions = direct_topology(&queues);
    definitions["queues"][5]["auto_delete"] = json!(true);
    definitions["parameters"] = json!([{
        "component": "operator_policy",
        "name": "cap",
        "value": {
            "pattern": "^capped$",
            "apply-to": "queues",
            "priority": 0,
            "definition": {"max-length": 1},
        },
    }]);
    let names = queues.map(|(name, _)| name);

    // Three messages for each queue are more than any of the limits would keep.
    let three_each = names.iter().cycle().take(3 * names.len()).enumerate();
    let cases: Vec<_> = three_each
        .map(|(number, queue)| case(number, queue, &[queue]))
        .collect();
    Workspace::with_contract(&definitions, &cases)
        .run("check")
        .exits(0)
        .prints("x-message-ttl 1 -> 86400000")
        .prints("operator policy cap: max-length 1 ->")
        .prints("no negative control");

    let expecting_no_queue = names.map(|queue| case(queue, queue, &[]));
    Workspace::with_contract(&definitions, &expecting_no_queue)
        .run("check")
        .exits(26)
        .prints("0 passed, 6 failed")
        .prints("stream is unexpected");
}

#[test]
fn more_messages_than_a_consumer_may_hold_are_collected() {
    let mut definitions = direct_topology(&[
        ("quorum", json!({"x-queue-type": "quorum"})),
        ("stream", json!({"x-queue-type": "stream"})),
    ]);
    definitions["bindings"] = json!([binding("x", "quorum", "k"), binding("x", "stream", "k")]);
    let cases: Vec<_> = (0..4500)
        .map(|number| case(number, "k", &["quorum", "stream"]))
        .collect();
    Workspace::with_contract(&definitions, &cases)
        .run("check --timeout 60")
        .exits(0)
        .prints("4500 passed");
}

#[test]
fn a_result_that_rests_on_a_tie_is_held() {
    let mut definitions = one_queue_topology();
    definitions["policies"] = json!([
        alternate_policy("amq.fanout"),
        alternate_policy("amq.topic")
    ]);
    push(&mut definitions["bindings"], binding("amq.fanout", "q", ""));
    let cases = [case_reaching("q"), case("lucky", "other", &["q"])];

    let workspace = Workspace::with_contract(&definitions, &cases);
    workspace
        .run("check")
        .exits(22)
        .prints("HOLD  lucky")
        .prints("tie")
        .prints("1 passed, 0 failed, 1 held");
    workspace
        .run(&format!("verify {} --require-pass", workspace.run_folder()))
        .exits(22);
}
