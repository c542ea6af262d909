//! A definitions file is read as RabbitMQ's import reads it, and what the import refuses is said.

use crate::support::*;
use serde_json::{Value, json};

/// The codes of the errors and warnings of a run of `lint --format json`.
fn codes(lint: &Finished) -> Vec<String> {
    let report = lint.json();
    let findings = items(&report["findings"]).iter();
    findings
        .filter(|finding| finding["severity"] != "note")
        .map(|finding| finding["code"].as_str().unwrap().to_owned())
        .collect()
}

fn lint_example(name: &str) -> Finished {
    run(&format!(
        "lint reading/{name}/definitions.json --format json"
    ))
}

fn predict_example(name: &str, options: &str) -> Finished {
    run(&format!(
        "check reading/{name}/routes.toml --offline {options}"
    ))
}

fn lint_for(series: &str, definitions: impl ToString) -> Finished {
    run_with_stdin(
        &format!("lint - --format json --rabbitmq {series}"),
        definitions,
    )
}

/// Those of 3.13, 4.1, 4.2 and 4.3 for which `lint` says that the import is refused.
fn refused_by(definitions: impl ToString) -> Vec<&'static str> {
    let text = definitions.to_string();
    let is_refused =
        |series: &&str| codes(&lint_for(series, &text)).contains(&"import-refused".into());
    EVERY_SERIES.into_iter().filter(is_refused).collect()
}

const EVERY_SERIES: [&str; 4] = ["3.13", "4.1", "4.2", "4.3"];

fn with_policy(definition: Value) -> Value {
    json!({"policies": [{"name": "p", "pattern": "^q$", "definition": definition}]})
}

fn with_operator_policy(definition: Value) -> Value {
    let value =
        json!({"pattern": "^q$", "apply-to": "queues", "priority": 0, "definition": definition});
    json!({"parameters": [{"component": "operator_policy", "name": "p", "value": value}]})
}

fn with_queue(arguments: Value) -> Value {
    json!({"queues": [{"name": "q", "arguments": arguments}]})
}

fn with_exchange(kind: &str, arguments: Value) -> Value {
    json!({"exchanges": [{"name": "x", "type": kind, "durable": true, "auto_delete": false, "arguments": arguments}]})
}

fn with_binding(exchange_type: &str, queue_type: &str, key: &str) -> Value {
    let mut definitions = with_exchange(exchange_type, json!({}));
    definitions["queues"] = json!([{"name": "q", "arguments": {"x-queue-type": queue_type}}]);
    definitions["bindings"] = json!([binding("x", "q", key)]);
    definitions
}

#[test]
fn what_the_import_reads_otherwise_fails_the_case_and_is_a_warning() {
    for (name, code, text) in [
        ("repeated-key", "key-repeated", "keeps the first"),
        ("arguments-as-pairs", "setting-ignored", "list of pairs"),
        (
            "operator-policies-section",
            "setting-ignored",
            "component operator_policy",
        ),
        (
            "operator-policy-without-apply-to",
            "field-missing",
            "applies to nothing",
        ),
        (
            "binding-without-key",
            "setting-ignored",
            "which no message has",
        ),
    ] {
        let lint = lint_example(name).exits(0).prints(text);
        assert!(codes(&lint).contains(&code.into()), "{name}");
        predict_example(name, "").exits(26);
    }
    run("diff reading/repeated-key/old.json reading/repeated-key/definitions.json").exits(26);
}

#[test]
fn a_binding_without_a_key_matches_no_key_unless_its_exchange_ignores_keys() {
    for (exchange_type, exit) in [("direct", 26), ("topic", 26), ("fanout", 0)] {
        let mut definitions = with_binding(exchange_type, "classic", "");
        definitions["bindings"][0]["routing_key"] = Value::Null;
        let folder = Folder::empty();
        folder.write("d.json", definitions);
        folder.write(
            "routes.toml",
            r#"definitions = "d.json"
               case = [{ name = "c", exchange = "x", key = "undefined", queues = ["q"] }]"#,
        );
        folder.run("check --offline --rabbitmq 4.2").exits(exit);
    }
}

#[test]
fn a_file_that_can_be_mended_is_tested_and_fails_only_a_strict_check() {
    for name in ["binding-without-vhost", "operator-policy-without-priority"] {
        assert!(codes(&lint_example(name).exits(26)).contains(&"import-refused".into()));
        let report = predict_example(name, "--format json").exits(0).json();
        assert_eq!(items(&report["import_refused"]).len(), 1, "{name}");
        predict_example(name, "--strict").exits(26);
    }
}

#[test]
fn what_fails_a_live_check_fails_lint_and_a_prediction() {
    for name in [
        "declared-twice",
        "newline-in-name",
        "queue-type-module-name",
    ] {
        predict_example(name, "").exits(26);
        lint_example(name).exits(26);
    }
}

#[test]
fn a_vhost_that_is_not_declared_is_a_warning() {
    assert_eq!(
        codes(&lint_example("vhost-not-declared").exits(0)),
        ["vhost-undeclared"]
    );
    let in_default_vhost = json!({"queues": [{"name": "q", "vhost": "/"}]});
    assert!(codes(&lint_for("4.1", in_default_vhost)).is_empty());
}

#[test]
fn an_exchange_without_auto_delete_is_a_warning_where_it_is_stored_undefined() {
    let definitions = json!({"exchanges": [{"name": "x", "type": "direct", "durable": true}]});
    assert_eq!(codes(&lint_for("4.1", &definitions)), ["field-missing"]);
    assert!(codes(&lint_for("4.2", &definitions)).is_empty());
}

#[test]
fn a_stream_with_a_size_out_of_range_is_skipped() {
    let stream = json!({"x-queue-type": "stream", "x-stream-filter-size-bytes": 8});
    lint_for("4.1", with_queue(stream))
        .prints("skipped by the import")
        .prints("from 16 to 255");
}

#[test]
fn a_byte_order_mark_is_refused_before_4_2() {
    assert_eq!(refused_by("\u{feff}{\"queues\": []}"), ["3.13", "4.1"]);
}

#[test]
fn of_a_section_that_is_repeated_the_first_holds() {
    let text = r#"{"queues": [{"name": "first"}], "queues": [{"name": "second"}]}"#;
    let lint = lint_for("4.1", text).prints("first").never_prints("second");
    assert_eq!(codes(&lint), ["key-repeated"]);
}

#[test]
fn a_misspelt_or_misplaced_field_is_named() {
    let mut definitions = with_policy(json!({"max-length": 1}));
    definitions["policies"][0]["apply_to"] = json!("exchanges");
    definitions["queues"] = json!([{"name": "other", "x-message-ttl": 5}]);
    lint_for("4.1", definitions)
        .prints("name it apply-to")
        .prints("move it into arguments");
}

#[test]
fn two_pairs_on_a_headers_binding_are_refused_and_one_is_not_read() {
    let mut definitions = with_binding("headers", "classic", "");
    definitions["bindings"][0]["arguments"] = json!([["a", 1], ["b", 2]]);
    assert_eq!(refused_by(&definitions), EVERY_SERIES);
    definitions["bindings"][0]["arguments"] = json!([["a", 1]]);
    lint_for("4.1", definitions)
        .exits(2)
        .prints("fails on every publish");
}

#[test]
fn an_export_of_rabbitmqctl_is_named_as_the_cause_of_a_missing_exchange() {
    lint_example("ctl-export")
        .exits(26)
        .prints("leaves out internal exchanges")
        .never_prints("remove the binding");
}

#[test]
fn the_type_undefined_is_the_default_of_the_vhost() {
    let mut definitions = with_queue(json!({"x-queue-type": "undefined", "x-delivery-limit": 3}));
    assert_eq!(refused_by(&definitions), EVERY_SERIES);
    definitions["metadata"] = json!({"default_queue_type": "quorum"});
    assert!(refused_by(&definitions).is_empty());
}

#[test]
fn valid_files_are_not_refused() {
    for name in [
        "policy-priority-float",
        "federation-upstream-pattern",
        "queue-type-undefined",
        "for-4.3",
    ] {
        let refusals = codes(&lint_example(name))
            .iter()
            .filter(|code| *code == "import-refused")
            .count();
        // The example for 4.3 has one misspelt key, which every series refuses.
        assert_eq!(refusals, usize::from(name == "for-4.3"), "{name}");
    }
}

#[test]
fn the_refusals_of_4_3_are_known() {
    run("lint reading/for-4.3/definitions.json --rabbitmq 4.3")
        .exits(26)
        .prints("refuses queue a: x-queue-version must be 2")
        .prints("refuses queue b: a classic queue takes no x-consumer-timeout")
        .prints("queue c is skipped")
        .prints("refuses policy p: queue-master-locator")
        .prints("refuses policy typo");
}

#[test]
fn each_series_refuses_what_its_import_refuses() {
    let all = &EVERY_SERIES[..];
    let from_4 = &EVERY_SERIES[1..];
    let hash_both = json!({"hash-header": "h", "hash-property": "message_id"});
    let min_masters = json!({"x-queue-type": "quorum", "x-queue-leader-locator": "min-masters"});
    let rows: [(Value, &[&str]); 21] = [
        (with_policy(json!({"federation-upstream-pattern": 1})), all),
        (
            with_policy(json!({"federation-upstream": "a", "federation-upstream-set": "all"})),
            all,
        ),
        (
            with_queue(json!({"x-queue-master-locator": "balanced"})),
            &["3.13"],
        ),
        (with_policy(json!({"max-age": "7d"})), all),
        (with_policy(json!({"max-age": "7D"})), &[]),
        (with_policy(json!({"target-group-size": 0})), all),
        (
            with_policy(json!({"stream-max-segment-size-bytes": 4_000_000_000_u64})),
            all,
        ),
        (with_policy(json!({"delivery-limit": -1})), &["3.13"]),
        (
            with_policy(json!({"ha-mode": "exactly", "ha-params": 2})),
            from_4,
        ),
        (with_policy(json!({"ha-mode": "exactly"})), all),
        (with_policy(json!({"ha-mode": "all", "ha-params": 2})), all),
        (with_policy(json!({"ha-sync-mode": "automatic"})), all),
        (
            with_operator_policy(json!({"queue-master-locator": "random"})),
            &["3.13", "4.3"],
        ),
        (with_queue(min_masters), &["3.13"]),
        (with_queue(json!([["x-max-length", 1]])), all),
        (with_exchange("x-consistent-hash", hash_both), all),
        (with_exchange("direct", json!({"a": [null]})), all),
        (with_binding("x-local-random", "classic", ""), &["3.13"]),
        (with_binding("x-local-random", "classic", "k"), all),
        (with_binding("x-local-random", "quorum", ""), all),
        (json!({"queues": null}), all),
    ];
    for (definitions, series) in rows {
        assert_eq!(refused_by(&definitions), series, "{definitions}");
    }
}
