//! No alteration of the clone turns a loss into a pass.

use crate::support::*;
use serde_json::{Value, json};

fn verdicts(report: &Value) -> Vec<&str> {
    let cases = items(&report["cases"]).iter();
    cases
        .map(|case| case["verdict"].as_str().unwrap())
        .collect()
}

/// A journey through `queue`, named after it, whose one step must lead to `next`.
fn step_in(queue: &str, action: &str) -> Value {
    let name = format!("{action} {queue}");
    journey(name, queue, json!([{action: queue, "queues": ["next"]}]))
}

fn to_next(queue_type: &str, arguments: Value) -> Value {
    dead_lettering(queue_type, "next", arguments)
}

#[test]
fn an_expiry_that_the_real_queue_does_not_live_to_see_is_held() {
    let lives = |expires: u32| json!({"x-message-ttl": 3000, "x-expires": expires});
    let mut definitions = direct_topology(&[
        ("short", to_next("classic", lives(1000))),
        ("equal", to_next("quorum", lives(3000))),
        ("by-policy", to_next("classic", lives(60_000))),
        ("long", to_next("classic", lives(60_000))),
        ("next", json!({})),
    ]);
    definitions["policies"] =
        json!([{"name": "p", "pattern": "^by-policy$", "definition": {"expires": 1000}}]);
    let cases = [
        step_in("short", "expire"),
        step_in("equal", "expire"),
        step_in("by-policy", "expire"),
        step_in("long", "expire"),
        step_in("short", "reject"),
    ];
    let workspace = Workspace::with_contract(&definitions, &cases);
    let report = workspace
        .run("check --format json")
        .exits(22)
        .prints("short is deleted after 1000 ms unused, before its TTL of 3000 ms")
        .json();
    assert_eq!(verdicts(&report), ["hold", "hold", "hold", "pass", "pass"]);
}

#[test]
fn unaltered_such_a_queue_is_deleted_and_dead_letters_nothing() {
    let lives = json!({"x-message-ttl": 5000, "x-expires": 4000});
    let broker = shared_broker();
    let queue = |name: &str, arguments: Value| json!({"name": name, "durable": true, "auto_delete": false, "arguments": arguments});
    let through = |mut arguments: Value| {
        arguments["x-dead-letter-exchange"] = json!("");
        arguments["x-dead-letter-routing-key"] = json!("next");
        arguments
    };
    let vhost = broker.create_vhost(json!({"queues": [
        queue("next", json!({})),
        queue("control", through(json!({"x-message-ttl": 6000}))),
        queue("short", through(lives)),
    ]}));
    let client = broker.client(&vhost);
    client.publish("", "short", "lost");
    client.publish("", "control", "kept");

    // The control's TTL is the longer, so the other message would have come by then.
    eventually("the control expires", || client.message_count("next") > 0);
    let arrived = client.take_all("next");
    let bodies: Vec<_> = arrived.iter().map(|delivery| &delivery.data[..]).collect();
    assert_eq!(bodies, [b"kept"]);
    assert_eq!(broker.status_of(&format!("queues/{vhost}/short")), 404);
}

#[test]
fn a_limit_on_bytes_that_no_probe_fits_is_held() {
    let definitions = direct_topology(&[
        ("tiny", json!({"x-max-length-bytes": 10})),
        ("small", json!({"x-max-length-bytes": 100})),
    ]);
    let cases = [case_reaching("tiny"), case_reaching("small")];
    let report = Workspace::with_contract(&definitions, &cases)
        .run("check --format json")
        .exits(22)
        .json();
    assert_eq!(verdicts(&report), ["hold", "pass"]);
}

#[test]
fn a_lowered_limit_gives_no_queue_a_way_out_that_it_lacks() {
    let refusing = json!({"x-max-length": 500, "x-overflow": "reject-publish"});
    let definitions = direct_topology(&[
        ("refusing", to_next("classic", refusing)),
        ("dropping", to_next("classic", json!({"x-max-length": 500}))),
        (
            "string",
            to_next("quorum", json!({"x-delivery-limit": "3"})),
        ),
        (
            "float",
            to_next("quorum", json!({"x-delivery-limit": 100.0})),
        ),
        ("next", json!({})),
    ]);
    let cases = [
        step_in("dropping", "overflow"),
        step_in("float", "exhaust"),
        step_in("string", "exhaust"),
        step_in("dropping", "expire"),
        step_in("refusing", "overflow"),
    ];
    let string = if series() == "4.2" { "pass" } else { "fail" };
    let workspace = Workspace::with_contract(&definitions, &cases);
    for command in ["check", "check --offline"] {
        let report = workspace
            .run(&format!("{command} --format json {}", series_flag()))
            .exits(26)
            .json();
        let expected = ["pass", "pass", string, "fail", "fail"];
        assert_eq!(verdicts(&report), expected, "{command}: {report}");
    }
}

#[test]
fn a_value_that_the_broker_refuses_is_not_mended_by_an_alteration() {
    let refused = [
        (
            "classic",
            json!({"x-message-ttl": 400_000_000_000_u64}),
            "expire",
        ),
        (
            "classic",
            json!({"x-message-ttl": 100, "x-expires": 0}),
            "expire",
        ),
        ("classic", json!({"x-max-length": -1}), "overflow"),
    ];
    for (queue_type, arguments, action) in refused {
        let definitions =
            direct_topology(&[("q", to_next(queue_type, arguments)), ("next", json!({}))]);
        Workspace::with_contract(&definitions, &[step_in("q", action)])
            .run("check")
            .exits(26)
            .prints("RabbitMQ refuses queue q");
    }
    for max_age in ["0s", "+5s"] {
        let stream = json!({"x-queue-type": "stream", "x-max-age": max_age});
        let finished =
            Workspace::with_contract(&direct_topology(&[("q", stream)]), &[case_reaching("q")])
                .run("check");
        assert_ne!(finished.code, Some(0), "{max_age}");
    }
}

#[test]
fn a_ttl_that_crashes_the_real_queue_is_not_lowered() {
    let mut definitions =
        direct_topology(&[("q", to_next("classic", json!({}))), ("next", json!({}))]);
    definitions["policies"] =
        json!([{"name": "p", "pattern": "^q$", "definition": {"message-ttl": i64::MAX}}]);
    let finished = Workspace::with_contract(&definitions, &[step_in("q", "expire")])
        .run("check")
        .never_prints("PASS");
    // Which error it is depends on the moment of the crash.
    assert_ne!(finished.code, Some(0), "{}", finished.stdout);
}

#[test]
fn a_case_behind_a_hash_exchange_passes_only_if_every_choice_would() {
    let definitions = json!({
        "exchanges": [{"name": "x", "type": "x-consistent-hash"}],
        "queues": [{"name": "a"}, {"name": "b"}, {"name": "c"}],
        "bindings": [binding("x", "a", "1"), binding("x", "b", "1")],
    });
    let one_of = |name: &str, queues: Value| json!({"name": name, "exchange": "x", "key": "k", "one_of": queues});
    let cases = [
        one_of("both", json!(["a", "b"])),
        one_of("first", json!(["a", "c"])),
        one_of("second", json!(["b", "c"])),
    ];
    let report = Workspace::with_contract(&definitions, &cases)
        .run("check --format json")
        .exits(22)
        .json();
    assert_eq!(verdicts(&report), ["pass", "hold", "hold"]);
}

#[test]
fn full_quorum_queues_race_by_queue_even_in_a_file_of_one_line() {
    let full = json!({"x-queue-type": "quorum", "x-max-length": 0, "x-overflow": "reject-publish"});
    let mut definitions = direct_topology(&[("a", full.clone()), ("b", full)]);
    push(&mut definitions["bindings"], binding("x", "a", "both"));
    push(&mut definitions["bindings"], binding("x", "b", "both"));
    for (first, code) in [
        (case_reaching("a"), 0),
        (case("both", "both", &["a", "b"]), 22),
    ] {
        let workspace = Workspace::with_contract(&definitions, &[first, case_reaching("b")]);
        workspace.write("definitions.json", &definitions);
        workspace.run("check").exits(code);
    }
}
