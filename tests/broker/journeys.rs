//! `then` steps.

use crate::support::*;
use serde_json::{Value, json};

/// Every TTL in `value` becomes an hour.
fn with_long_ttls(mut value: Value) -> Value {
    match &mut value {
        Value::Object(members) => members.iter_mut().for_each(|(key, value)| {
            *value = if key.ends_with("message-ttl") {
                3_600_000.into()
            } else {
                with_long_ttls(value.take())
            };
        }),
        Value::Array(items) => items
            .iter_mut()
            .for_each(|item| *item = with_long_ttls(item.take())),
        _ => {}
    }
    value
}

/// Arguments for a queue of `kind` that dead-letters to the queue `to`, and `more`.
pub fn dead_letters(kind: &str, to: &str, more: Value) -> Value {
    let mut arguments = json!({"x-queue-type": kind, "x-dead-letter-exchange": "x", "x-dead-letter-routing-key": to});
    arguments
        .as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    arguments
}

pub fn journey(name: &str, queue: &str, then: Value) -> Value {
    json!({"name": name, "exchange": "x", "key": queue, "queues": [queue], "then": then})
}

#[test]
fn every_recorded_journey_passes_and_fails_when_falsified() {
    in_parallel(&recorded("defects.jsonl"), |row| {
        let mut case = row["observed"].clone();
        case["name"] = row["name"].clone();
        let mut falsified = case.clone();
        falsified["name"] = "falsified".into();
        let steps = case["then"].as_array().unwrap().len();
        let queues = if steps == 0 {
            &mut falsified["queues"]
        } else {
            &mut falsified["then"][steps - 1]["queues"]
        };
        *queues = if queues[0].is_null() {
            json!([row["definitions"]["queues"][0]["name"]])
        } else {
            json!([])
        };
        if steps == 0 {
            falsified["outcome"] = "confirmed".into();
        }
        for definitions in [
            row["definitions"].clone(),
            with_long_ttls(row["definitions"].clone()),
        ] {
            let dir = Dir::on(&SHARED.server);
            dir.contract(&definitions, &[case.clone(), falsified.clone()]);
            let cases = &dir.run("check --format json").exits(26).json()["cases"];
            assert_eq!(
                json!([cases[0]["verdict"], cases[1]["verdict"]]),
                json!(["pass", "fail"]),
                "{cases}"
            );
        }
    });
}

#[test]
fn many_journeys_walk_one_loop_together_and_x_death_counts_the_laps() {
    for kind in ["classic", "quorum"] {
        let wait = dead_letters(kind, "work", json!({"x-message-ttl": 200}));
        let definitions = direct(&[
            ("work", dead_letters(kind, "wait", json!({}))),
            ("wait", wait),
        ]);
        let lap = [
            json!({"reject": "work", "queues": ["wait"], "key": "wait"}),
            json!({"expire": "wait", "queues": ["work"]}),
        ];
        let mut cases: Vec<_> = (0..70)
            .map(|n| {
                journey(
                    &n.to_string(),
                    "work",
                    lap.iter().cycle().take(1 + n % 6).cloned().collect(),
                )
            })
            .collect();
        cases.push(reaches("wait"));
        let dir = Dir::on(&SHARED.server);
        dir.contract(&definitions, &cases);
        let found = dir.run("check --format json").exits(0).json();
        let deaths = json!([{"queue": "wait", "reason": "expired", "count": 3}, {"queue": "work", "reason": "rejected", "count": 3}]);
        assert_eq!(found["cases"][5]["then"][5]["x_death"], deaths);
        assert!(
            dir.read(&format!("{}/report.html", dir.run_folder()))
                .contains("wait expired x3, work rejected x3")
        );
    }
}

#[test]
fn overflow_and_exhaust_push_a_copy_out() {
    let definitions = direct(&[
        (
            "long",
            dead_letters("classic", "dead", json!({"x-max-length": 50_000})),
        ),
        (
            "heavy",
            dead_letters("quorum", "dead", json!({"x-max-length-bytes": 1_000_000})),
        ),
        (
            "poisoned",
            dead_letters("quorum", "slow", json!({"x-delivery-limit": 500})),
        ),
        (
            "slow",
            dead_letters("classic", "dead", json!({"x-message-ttl": 60_000})),
        ),
        ("dead", json!({})),
    ]);
    let cases = [
        journey(
            "by length",
            "long",
            json!([{"overflow": "long", "queues": ["dead"]}]),
        ),
        journey(
            "by bytes",
            "heavy",
            json!([{"overflow": "heavy", "queues": ["dead"], "key": "dead"}]),
        ),
        journey(
            "by deliveries",
            "poisoned",
            json!([{"exhaust": "poisoned", "queues": ["slow"]}, {"expire": "slow", "queues": ["dead"]}]),
        ),
    ];
    let dir = Dir::on(&SHARED.server);
    dir.contract(&definitions, &cases);
    let found = dir.run("check --format json").exits(0).json();
    let reasons =
        [0, 1, 2].map(|case| found["cases"][case]["then"][0]["x_death"][0]["reason"].clone());
    assert_eq!(reasons, ["maxlen", "maxlen", "delivery_limit"]);
}

#[test]
fn thousands_of_requeues_do_not_count_as_held_copies() {
    let dir = Dir::on(&SHARED.server);
    // RabbitMQ 4 has a delivery limit of 20 by default, and that one is not lowered.
    let limit = if series().0 < 4 {
        json!({"x-delivery-limit": 20})
    } else {
        json!({})
    };
    let definitions = direct(&[
        ("work", dead_letters("quorum", "back", limit)),
        ("back", dead_letters("classic", "work", json!({}))),
    ]);
    let out = json!({"exhaust": "work", "queues": ["back"]});
    let steps = json!([out, {"reject": "back", "queues": ["work"]}, out]);
    dir.contract(
        &definitions,
        &(0..50)
            .map(|n| journey(&n.to_string(), "work", steps.clone()))
            .collect::<Vec<_>>(),
    );
    dir.run("check").exits(0);
}

#[test]
fn a_step_that_the_broker_does_not_take_fails_and_says_why() {
    let definitions = direct(&[
        ("plain", dead_letters("classic", "dead", json!({}))),
        (
            "strict",
            dead_letters(
                "classic",
                "dead",
                json!({"x-max-length": 5, "x-overflow": "reject-publish"}),
            ),
        ),
        ("log", json!({"x-queue-type": "stream"})),
        ("dead", json!({})),
    ]);
    // Each expects a loss, which is how a copy that merely stayed would look to a careless check.
    let steps = [
        (
            "plain",
            json!({"expire": "plain", "queues": []}),
            "plain has no TTL: the message would stay there for ever",
        ),
        (
            "plain",
            json!({"exhaust": "plain", "queues": []}),
            "plain has no delivery limit",
        ),
        (
            "plain",
            json!({"overflow": "plain", "queues": []}),
            "plain has no length limit",
        ),
        (
            "strict",
            json!({"overflow": "strict", "queues": []}),
            "strict has no length limit that drops",
        ),
        (
            "log",
            json!({"reject": "log", "queues": []}),
            "log is a stream",
        ),
        (
            "plain",
            json!({"reject": "plain", "queues": ["dead"], "key": "plain"}),
            "carries the key dead, not plain",
        ),
    ];
    let dir = Dir::on(&SHARED.server);
    let cases: Vec<_> = steps
        .iter()
        .enumerate()
        .map(|(n, (queue, step, _))| journey(&n.to_string(), queue, json!([step])))
        .collect();
    dir.contract(&definitions, &cases);
    for command in ["check", "check --offline"] {
        steps.iter().fold(
            dir.run(command).exits(26).says("0 passed, 6 failed"),
            |ran, (_, _, why)| ran.says(why),
        );
    }
}

#[test]
fn a_copy_passes_straight_through_a_queue_with_a_ttl_of_zero() {
    let through = dead_letters("classic", "dead", json!({"x-message-ttl": 0}));
    let definitions = direct(&[
        ("work", dead_letters("classic", "through", json!({}))),
        ("through", through),
        ("dead", json!({})),
    ]);
    let dir = Dir::on(&SHARED.server);
    dir.contract(
        &definitions,
        &[journey(
            "rejected",
            "work",
            json!([{"reject": "work", "queues": ["dead"]}]),
        )],
    );
    dir.run("check").exits(0);
}
