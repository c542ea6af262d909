use crate::run;
use serde_json::{Value, json};

/// The codes of the errors and warnings, sorted.
fn codes(definitions: &Value, series: &str) -> Vec<String> {
    let found = run(
        &["lint", "-", "--format", "json", "--rabbitmq", series],
        &definitions.to_string(),
    )
    .json();
    let findings = found["findings"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|finding| finding["severity"] != "note");
    let mut codes: Vec<_> = findings
        .map(|finding| finding["code"].as_str().unwrap().to_owned())
        .collect();
    codes.sort();
    codes
}

fn exchange(name: &str, kind: &str, arguments: Value) -> Value {
    json!({"name": name, "type": kind, "durable": true, "auto_delete": false, "arguments": arguments})
}

fn binding(source: &str, key: &str, queue: &str) -> Value {
    json!({"source": source, "routing_key": key, "destination": queue, "destination_type": "queue"})
}

#[test]
fn each_reported_defect_gets_its_code_and_the_healthy_loop_none() {
    for line in include_str!("../data/defects.jsonl").lines() {
        let row: Value = serde_json::from_str(line).unwrap();
        let found = codes(&row["definitions"], "4.1");
        match row["lint"].as_str() {
            Some(code) => assert!(
                found.iter().any(|other| other == code),
                "{}: {found:?}",
                row["name"]
            ),
            None => assert_eq!(found, [""; 0]),
        }
    }
}

#[test]
fn the_other_codes_each_have_a_smallest_case() {
    let queue = |arguments: Value| json!({"queues": [{"name": "q", "arguments": arguments}]});
    let policy = |pattern: &str, definition: Value| json!({"queues": [{"name": "q"}], "policies": [{"name": "p", "pattern": pattern, "definition": definition}]});
    for (code, definitions) in [
        ("import-refused", queue(json!({"x-message-ttl": "500"}))),
        ("import-refused", queue(json!({"x-delivery-limit": 3}))),
        ("import-refused", policy("*", json!({"expires": 5}))),
        ("import-refused", policy("q", json!({"ha-mode": "all"}))),
        (
            "import-refused",
            json!({"exchanges": [{"name": "x", "type": "topic"}]}),
        ),
        (
            "binding-target-missing",
            json!({"bindings": [binding("amq.direct", "k", "q")]}),
        ),
        (
            "dead-letter-cycle",
            queue(json!({"x-message-ttl": 5, "x-dead-letter-exchange": ""})),
        ),
        (
            "alternate-exchange-missing",
            json!({"exchanges": [exchange("x", "topic", json!({"alternate-exchange": "y"}))]}),
        ),
        (
            "wildcard-on-direct",
            json!({"queues": [{"name": "q"}], "bindings": [binding("amq.direct", "a.*", "q")]}),
        ),
        (
            "policy-disqualified",
            policy("q", json!({"max-length": 5, "delivery-limit": 2})),
        ),
        (
            "discard-without-dlx",
            queue(json!({"x-queue-type": "quorum"})),
        ),
        (
            "transient-queue",
            json!({"queues": [{"name": "q", "durable": false}]}),
        ),
        (
            "setting-ignored",
            queue(json!({"dead-letter-exchange": "x"})),
        ),
        (
            "setting-ignored",
            json!({"exchanges": [exchange("x", "topic", json!({"x-alternate-exchange": "y"}))]}),
        ),
        ("not-checked", policy(r"\h", json!({"expires": 5}))),
    ] {
        assert_eq!(codes(&definitions, "4.1"), [code], "{definitions}");
    }
    assert_eq!(
        codes(&policy("q", json!({"ha-mode": "all"})), "3.13"),
        [""; 0]
    );
}

#[test]
fn a_wait_queue_may_rely_on_the_key_that_the_hop_before_it_set() {
    let definitions = |key: &str| {
        json!({
            "exchanges": [exchange("in", "topic", json!({})), exchange("delay", "headers", json!({}))],
            "queues": [
                {"name": "work", "arguments": {"x-dead-letter-exchange": "delay", "x-dead-letter-routing-key": key}},
                {"name": "wait", "arguments": {"x-dead-letter-exchange": "", "x-message-ttl": 500}}],
            "bindings": [binding("in", "job.*", "work"), binding("delay", "", "wait")],
        })
    };
    assert_eq!(codes(&definitions("work"), "4.1"), [""; 0]);
    assert_eq!(codes(&definitions("wrok"), "4.1"), ["dead-letter-lost"]);
}

#[test]
fn an_error_has_a_line_an_example_and_a_fix() {
    let run = run(&["lint", "shop/misspelled-dlx.json"], "");
    let expected = "\
error[dead-letter-lost] queue billing dead-letters to retyr (policy billing-retry), which does not exist (did you mean retry?), so its dead letters are lost
  at       shop/misspelled-dlx.json:220 (vhost shop)
  example  orders <- order.any.created, then reject billing
  fix      declare it and bind a queue to it, or correct the name

1 error, 0 warnings for RabbitMQ 4.1.
";
    assert_eq!((run.code, run.stdout.as_str()), (26, expected));
}

#[test]
fn deny_and_allow_decide_the_exit_code() {
    let lint = |file, flags: &[&str]| run(&[&["lint", file], flags].concat(), "");
    assert_eq!(lint("shop/shadowed-policy.json", &[]).code, 0);
    assert_eq!(
        lint("shop/shadowed-policy.json", &["--deny", "warnings"]).code,
        26
    );
    assert_eq!(lint("shop/base.json", &["--deny", "warnings"]).code, 0);
    assert_eq!(
        lint("shop/base.json", &["--deny", "retry-uncapped"]).code,
        26
    );
    assert_eq!(lint("shop/base.json", &["--deny", "retry-uncaped"]).code, 2);
    assert_eq!(
        lint(
            "shop/misspelled-dlx.json",
            &["--allow", "dead-letter-lost:billing"]
        )
        .code,
        0
    );
    let other = lint(
        "shop/misspelled-dlx.json",
        &["--allow", "dead-letter-lost:refunds"],
    );
    assert_eq!(other.code, 26);
    assert!(
        other
            .stdout
            .contains("--allow dead-letter-lost:refunds is unused"),
        "{}",
        other.stdout
    );
}

#[test]
fn a_trailing_comma_is_read_and_reported() {
    let run = run(
        &["lint", "-", "--format", "json"],
        "{\"queues\": [\n{\"name\": \"q\"},\n]}",
    );
    let finding = &run.json()["findings"][0];
    assert_eq!(
        (run.code, &finding["code"], &finding["line"]),
        (26, &json!("import-refused"), &json!(2))
    );
}

#[test]
fn the_manual_lists_every_code() {
    let refusal = run(&["lint", "-", "--deny", "?"], "").stderr;
    let codes = refusal
        .split("the codes are ")
        .nth(1)
        .unwrap()
        .lines()
        .next()
        .unwrap();
    for code in codes.split(", ") {
        assert!(
            include_str!("../../docs/lint.md").contains(&format!("| `{code}` |")),
            "{code}"
        );
    }
}

#[test]
fn values_that_the_import_refuses_do_not_pass() {
    let stream = json!({"x-queue-type": "stream", "x-max-age": "1.5h"});
    for arguments in [
        Value::Null,
        stream,
        json!({"x-single-active-consumer": "true"}),
    ] {
        assert_eq!(
            codes(
                &json!({"queues": [{"name": "q", "arguments": arguments}]}),
                "4.1"
            ),
            ["import-refused"]
        );
    }
    let quoted = run(
        &["lint", "-"],
        r#"{"queues": [{"name": "q", "durable": "true"}]}"#,
    );
    assert!(
        quoted.code == 2 && quoted.stderr.contains("without quotes, for `durable`"),
        "{}",
        quoted.stderr
    );
}
