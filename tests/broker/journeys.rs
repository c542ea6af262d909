//! Cases with `then` steps, which follow a message through rejects, expiries and limits.

use crate::support::*;
use serde_json::{Value, json};

/// Makes every TTL in `definitions` an hour, whether an argument or a policy sets it.
fn lengthen_ttls(definitions: &mut Value) {
    match definitions {
        Value::Object(members) => {
            for (key, value) in members {
                if key.ends_with("message-ttl") {
                    *value = json!(3_600_000);
                } else {
                    lengthen_ttls(value);
                }
            }
        }
        Value::Array(values) => {
            for value in values {
                lengthen_ttls(value);
            }
        }
        _ => {}
    }
}

/// `case` with a wrong ending: no queue where it has some, and `some_queue` where it has none.
fn falsified(case: &Value, some_queue: &Value) -> Value {
    let mut case = case.clone();
    case["name"] = json!("falsified");
    let last_queues = match items(&case["then"]).len() {
        0 => {
            case["outcome"] = json!("confirmed");
            &mut case["queues"]
        }
        steps => &mut case["then"][steps - 1]["queues"],
    };
    *last_queues = if last_queues[0].is_null() {
        json!([some_queue])
    } else {
        json!([])
    };
    case
}

#[test]
fn every_recorded_journey_passes_and_fails_when_falsified() {
    in_parallel(&data_rows("defects.jsonl"), |row| {
        let definitions = &row["definitions"];
        let mut with_long_ttls = definitions.clone();
        lengthen_ttls(&mut with_long_ttls);

        let mut recorded = row["observed"].clone();
        recorded["name"] = row["name"].clone();
        let wrong = falsified(&recorded, &definitions["queues"][0]["name"]);
        let cases = [recorded, wrong];

        for definitions in [definitions, &with_long_ttls] {
            let report = Workspace::with_contract(definitions, &cases)
                .run("check --format json")
                .exits(26)
                .json();
            assert_eq!(report["cases"][0]["verdict"], "pass", "{report}");
            assert_eq!(report["cases"][1]["verdict"], "fail", "{report}");
        }
    });
}

#[test]
fn many_journeys_walk_one_loop_together_and_x_death_counts_the_laps() {
    let lap = [
        json!({"reject": "work", "queues": ["wait"], "key": "wait"}),
        json!({"expire": "wait", "queues": ["work"]}),
    ];
    // The journeys have from one to six steps.
    let mut cases = Vec::new();
    for number in 0..70 {
        let steps = lap.iter().cycle().take(1 + number % 6).cloned().collect();
        cases.push(journey(number, "work", steps));
    }
    cases.push(case_reaching("wait"));

    for queue_type in ["classic", "quorum"] {
        let work = dead_lettering(queue_type, "wait", json!({}));
        let wait = dead_lettering(queue_type, "work", json!({"x-message-ttl": 200}));
        let workspace =
            Workspace::with_contract(&direct_topology(&[("work", work), ("wait", wait)]), &cases);
        let report = workspace.run("check --format json").exits(0).json();

        let after_three_laps = json!([
            {"queue": "wait", "reason": "expired", "count": 3},
            {"queue": "work", "reason": "rejected", "count": 3},
        ]);
        assert_eq!(report["cases"][5]["then"][5]["x_death"], after_three_laps);
        let html = workspace.run_file("report.html");
        assert!(html.contains("wait expired x3, work rejected x3"));
    }
}

#[test]
fn overflow_and_exhaust_push_a_copy_out() {
    let definitions = direct_topology(&[
        (
            "long",
            dead_lettering("classic", "dead", json!({"x-max-length": 50_000})),
        ),
        (
            "heavy",
            dead_lettering("quorum", "dead", json!({"x-max-length-bytes": 1_000_000})),
        ),
        (
            "poisoned",
            dead_lettering("quorum", "slow", json!({"x-delivery-limit": 500})),
        ),
        (
            "slow",
            dead_lettering("classic", "dead", json!({"x-message-ttl": 60_000})),
        ),
        ("dead", json!({})),
    ]);
    let by_length = json!([{"overflow": "long", "queues": ["dead"]}]);
    let by_bytes = json!([{"overflow": "heavy", "queues": ["dead"], "key": "dead"}]);
    let by_deliveries = json!([
        {"exhaust": "poisoned", "queues": ["slow"]},
        {"expire": "slow", "queues": ["dead"]},
    ]);
    let cases = [
        journey("by length", "long", by_length),
        journey("by bytes", "heavy", by_bytes),
        journey("by deliveries", "poisoned", by_deliveries),
    ];
    let report = Workspace::with_contract(&definitions, &cases)
        .run("check --format json")
        .exits(0)
        .json();
    let first_reasons: Vec<_> = items(&report["cases"])
        .iter()
        .map(|case| &case["then"][0]["x_death"][0]["reason"])
        .collect();
    assert_eq!(first_reasons, ["maxlen", "maxlen", "delivery_limit"]);
}

#[test]
fn thousands_of_requeues_do_not_count_as_held_copies() {
    // RabbitMQ 4 has a delivery limit of 20 by default, which routeproof does not lower.
    let limit = if is_rabbitmq_4_or_later() {
        json!({})
    } else {
        json!({"x-delivery-limit": 20})
    };
    let definitions = direct_topology(&[
        ("work", dead_lettering("quorum", "back", limit)),
        ("back", dead_lettering("classic", "work", json!({}))),
    ]);
    let steps = json!([
        {"exhaust": "work", "queues": ["back"]},
        {"reject": "back", "queues": ["work"]},
        {"exhaust": "work", "queues": ["back"]},
    ]);
    let cases: Vec<_> = (0..50)
        .map(|number| journey(number, "work", steps.clone()))
        .collect();
    Workspace::with_contract(&definitions, &cases)
        .run("check")
        .exits(0);
}

#[test]
fn a_step_that_the_broker_does_not_take_fails_and_says_why() {
    let refuses_when_full = json!({"x-max-length": 5, "x-overflow": "reject-publish"});
    let definitions = direct_topology(&[
        ("plain", dead_lettering("classic", "dead", json!({}))),
        (
            "strict",
            dead_lettering("classic", "dead", refuses_when_full),
        ),
        ("log", json!({"x-queue-type": "stream"})),
        ("dead", json!({})),
    ]);
    // These expect a loss, which is how a copy that merely stayed would look to a careless check.
    let lost = |action: &str, queue: &str| {
        let steps = json!([{action: queue, "queues": []}]);
        journey(format!("{action} {queue}"), queue, steps)
    };
    let wrong_key = json!([{"reject": "plain", "queues": ["dead"], "key": "plain"}]);
    let cases = [
        lost("expire", "plain"),
        lost("exhaust", "plain"),
        lost("overflow", "plain"),
        lost("overflow", "strict"),
        lost("reject", "log"),
        journey("wrong key", "plain", wrong_key),
    ];
    let workspace = Workspace::with_contract(&definitions, &cases);
    for command in ["check", "check --offline"] {
        workspace
            .run(command)
            .exits(26)
            .prints("0 passed, 6 failed")
            .prints("plain has no TTL: the message")
            .prints("plain has no delivery limit")
            .prints("plain has no length limit")
            .prints("strict has no length limit that drops")
            .prints("log is a stream")
            .prints("carries the key dead, not plain");
    }
}

#[test]
fn a_copy_passes_straight_through_a_queue_with_a_ttl_of_zero() {
    let definitions = direct_topology(&[
        ("work", dead_lettering("classic", "through", json!({}))),
        (
            "through",
            dead_lettering("classic", "dead", json!({"x-message-ttl": 0})),
        ),
        ("dead", json!({})),
    ]);
    let steps = json!([{"reject": "work", "queues": ["dead"]}]);
    Workspace::with_contract(&definitions, &[journey("rejected", "work", steps)])
        .run("check")
        .exits(0);
}
