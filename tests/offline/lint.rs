//! `lint`: which topology gets which code, and which findings fail the command.

use crate::support::*;
use serde_json::{Value, json};

const NO_CODES: [&str; 0] = [];

/// The sorted codes of the errors and warnings that `lint` finds for `series`.
fn codes_for(series: &str, definitions: &Value) -> Vec<String> {
    let lint = format!("lint - --format json --rabbitmq {series}");
    let report = run_with_stdin(&lint, definitions).json();
    let mut codes: Vec<_> = items(&report["findings"])
        .iter()
        .filter(|finding| finding["severity"] != "note")
        .map(|finding| finding["code"].as_str().unwrap().to_owned())
        .collect();
    codes.sort();
    codes
}

fn codes(definitions: &Value) -> Vec<String> {
    codes_for("4.1", definitions)
}

fn exchange(name: &str, exchange_type: &str, arguments: Value) -> Value {
    json!({
        "name": name,
        "type": exchange_type,
        "durable": true,
        "auto_delete": false,
        "arguments": arguments,
    })
}

/// Definitions of only a topic exchange with these arguments.
fn one_exchange(arguments: Value) -> Value {
    json!({"exchanges": [exchange("x", "topic", arguments)]})
}

/// Definitions of only a queue with these arguments.
fn one_queue(arguments: Value) -> Value {
    json!({"queues": [{"name": "q", "arguments": arguments}]})
}

/// Definitions of the queue `q` and one policy.
fn one_policy(pattern: &str, definition: Value) -> Value {
    json!({
        "queues": [{"name": "q"}],
        "policies": [{"name": "p", "pattern": pattern, "definition": definition}],
    })
}

#[test]
fn each_reported_defect_gets_its_code_and_the_healthy_loop_none() {
    for row in data_rows("defects.jsonl") {
        let found = codes(&row["definitions"]);
        match row["lint"].as_str() {
            Some(code) => assert!(
                found.contains(&code.to_owned()),
                "{}: {found:?}",
                row["name"]
            ),
            None => assert_eq!(found, NO_CODES),
        }
    }
}

#[test]
fn the_other_codes_each_have_a_smallest_case() {
    let smallest_cases = [
        (
            "binding-target-missing",
            json!({"bindings": [binding("amq.direct", "q", "k")]}),
        ),
        (
            "dead-letter-cycle",
            one_queue(json!({"x-message-ttl": 5, "x-dead-letter-exchange": ""})),
        ),
        (
            "alternate-exchange-missing",
            one_exchange(json!({"alternate-exchange": "y"})),
        ),
        (
            "wildcard-on-direct",
            json!({"queues": [{"name": "q"}], "bindings": [binding("amq.direct", "q", "a.*")]}),
        ),
        (
            "policy-disqualified",
            one_policy("q", json!({"max-length": 5, "delivery-limit": 2})),
        ),
        (
            "discard-without-dlx",
            one_queue(json!({"x-queue-type": "quorum"})),
        ),
        (
            "transient-queue",
            json!({"queues": [{"name": "q", "durable": false}]}),
        ),
        (
            "setting-ignored",
            one_queue(json!({"dead-letter-exchange": "x"})),
        ),
        (
            "setting-ignored",
            one_exchange(json!({"x-alternate-exchange": "y"})),
        ),
        ("not-checked", one_policy(r"\h", json!({"expires": 5}))),
    ];
    for (code, definitions) in smallest_cases {
        assert_eq!(codes(&definitions), [code], "{definitions}");
    }
}

#[test]
fn what_the_import_refuses_does_not_pass() {
    let without_durable =
        json!({"exchanges": [{"name": "x", "type": "topic", "auto_delete": false}]});
    for definitions in [
        one_queue(Value::Null),
        one_queue(json!({"x-message-ttl": "500"})),
        one_queue(json!({"x-delivery-limit": 3})),
        one_queue(json!({"x-queue-type": "stream", "x-max-age": "1.5h"})),
        one_queue(json!({"x-single-active-consumer": "true"})),
        one_policy("*", json!({"expires": 5})),
        without_durable,
    ] {
        assert_eq!(codes(&definitions), ["import-refused"], "{definitions}");
    }

    let quoted_flag = json!({"queues": [{"name": "q", "durable": "true"}]});
    let error = run_with_stdin("lint -", quoted_flag).exits(2).stderr;
    assert!(error.contains("without quotes, for `durable`"), "{error}");
}

#[test]
fn mirroring_is_refused_only_from_rabbitmq_4() {
    let mirrored = one_policy("q", json!({"ha-mode": "all"}));
    assert_eq!(codes_for("3.13", &mirrored), NO_CODES);
    assert_eq!(codes_for("4.1", &mirrored), ["import-refused"]);
}

#[test]
fn a_wait_queue_may_rely_on_the_key_that_the_hop_before_it_set() {
    // `wait` dead-letters to the default exchange, with the key that `work` has given the message.
    let retry_loop = |key: &str| {
        let work = json!({"x-dead-letter-exchange": "delay", "x-dead-letter-routing-key": key});
        let wait = json!({"x-dead-letter-exchange": "", "x-message-ttl": 500});
        json!({
            "exchanges": [
                exchange("in", "topic", json!({})),
                exchange("delay", "headers", json!({})),
            ],
            "queues": [{"name": "work", "arguments": work}, {"name": "wait", "arguments": wait}],
            "bindings": [binding("in", "work", "job.*"), binding("delay", "wait", "")],
        })
    };
    assert_eq!(codes(&retry_loop("work")), NO_CODES);
    assert_eq!(codes(&retry_loop("wrok")), ["dead-letter-lost"]);
}

#[test]
fn an_error_has_a_line_an_example_and_a_fix() {
    let lint = run("lint shop/misspelled-dlx.json").exits(26);
    let expected = "\
error[dead-letter-lost] queue billing dead-letters to retyr (policy billing-retry), \
which does not exist (did you mean retry?), so its dead letters are lost
  at       shop/misspelled-dlx.json:220 (vhost shop)
  example  orders <- order.any.created, then reject billing
  fix      declare it and bind a queue to it, or correct the name

To learn more about a code: routeproof lint --explain dead-letter-lost
1 error, 0 warnings for RabbitMQ 4.1.
";
    assert_eq!(lint.stdout, expected);
}

#[test]
fn deny_and_allow_decide_the_exit_code() {
    run("lint shop/shadowed-policy.json").exits(0);
    run("lint shop/shadowed-policy.json --deny warnings").exits(26);
    run("lint shop/base.json --deny warnings").exits(0);
    run("lint shop/base.json --deny retry-uncapped").exits(26);
    run("lint shop/base.json --deny retry-uncaped").exits(2);
    run("lint shop/misspelled-dlx.json --allow dead-letter-lost:billing").exits(0);

    let allowance = "--allow dead-letter-lost:refunds";
    let text = run(&format!("lint shop/misspelled-dlx.json {allowance}"))
        .exits(26)
        .stdout;
    assert!(text.contains(&format!("{allowance} is unused")), "{text}");
}

#[test]
fn a_trailing_comma_is_read_and_reported() {
    let definitions = "{\"queues\": [\n{\"name\": \"q\"},\n]}";
    let report = run_with_stdin("lint - --format json", definitions)
        .exits(26)
        .json();
    assert_eq!(report["findings"][0]["code"], "import-refused");
    assert_eq!(report["findings"][0]["line"], 2);
}

#[test]
fn the_manual_lists_every_code() {
    // The error for an unknown code names all the known ones.
    let error = run("lint - --deny ?").stderr;
    let (_, from_codes) = error.split_once("the codes are ").unwrap();
    let manual = include_str!("../../docs/lint-codes.md");
    for code in from_codes.lines().next().unwrap().split(", ") {
        assert!(manual.contains(&format!("\n### {code}\n")), "{code}");
    }
}

#[test]
fn a_topology_without_objects_gets_a_warning() {
    let warning = "the topology declares no exchange";
    run_with_stdin("lint -", "{}").exits(0).prints(warning);
    run_with_stdin("lint -", SHOP).never_prints(warning);
}
