//! Definitions inside ConfigMaps, Secrets and chart values.

use super::*;
use base64::{Engine, engine::general_purpose::STANDARD};

/// Its binding, on line 5, leads to a queue that is missing.
pub const DEFINITIONS: &str = r#"{
"users": [{"name": "app", "password": "hunter2", "tags": ""}],
"queues": [{"vhost": "/", "name": "jobs", "durable": true, "auto_delete": false}],
"bindings": [
{"vhost": "/", "source": "amq.topic", "destination": "gone", "destination_type": "queue", "routing_key": "a"}
]}"#;

fn block(text: &str, indent: usize) -> String {
    let lines = text.lines().map(|line| format!("\n{:indent$}{line}", ""));
    format!("|{}\n", String::from_iter(lines))
}

/// Its key is on line 5.
pub fn config_map(text: &str) -> String {
    format!(
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: rabbitmq}}\ndata:\n  any.json: {}",
        block(text, 4)
    )
}

fn values(text: &str) -> String {
    format!(
        "rabbitmq:\n  extraSecrets:\n    load:\n      load_definition.json: {}",
        block(text, 8)
    )
}

#[test]
fn a_block_has_the_lines_of_its_file_and_other_text_that_of_its_key() {
    lint(&config_map(DEFINITIONS))
        .exits(26)
        .prints("<stdin>:10");
    lint(&config_map(DEFINITIONS).replacen('|', ">", 1))
        .exits(26)
        .prints("<stdin>:5");
    let broken = DEFINITIONS.replace(r#""name": "jobs", "#, "");
    lint(&config_map(&broken))
        .exits(2)
        .prints("<stdin>:8: this entry of `queues` has no `name`");
}

#[test]
fn every_holder_gives_the_same_definitions() {
    let encoded = STANDARD.encode(DEFINITIONS);
    let outdated = STANDARD.encode(DEFINITIONS.replace("jobs", "old"));
    let holder = |kind: &str, rest: String| {
        format!("apiVersion: v1\nkind: {kind}\nmetadata: {{name: a}}\n{rest}\n")
    };
    let nested = |key: &str| {
        format!(
            "apiVersion: x/v1\nkind: {key}: {}",
            block(&values(DEFINITIONS), 4)
        )
    };
    for yaml in [
        holder("Secret", format!("data: {{d: {encoded}}}")),
        holder("ConfigMap", format!("binaryData: {{d: {encoded}}}")),
        holder(
            "Secret",
            format!(
                "data: {{d: {outdated}}}\nstringData:\n  d: {}",
                block(DEFINITIONS, 4)
            ),
        ),
        values(DEFINITIONS),
        nested("Application\nhelm:\n  values"),
        format!("extraDeploy:\n  - {}", block(&config_map(DEFINITIONS), 4)),
    ] {
        assert_eq!(export(&yaml), export(DEFINITIONS), "{yaml}");
        lint(&yaml).exits(26);
    }
}

#[test]
fn a_charts_values_can_hold_operator_resources() {
    let as_text = format!("extraDeploy:\n  - {}", block(&queue("a"), 4));
    let as_map = as_text.replace("|\n    ", "").replace("    ---\n", "");
    for yaml in [as_text, as_map] {
        assert_eq!(names(&export(&yaml)["queues"]), ["a"]);
    }
}

#[test]
fn an_applications_own_settings_are_skipped_with_a_note() {
    let lookalike = config_map(r#"{"queues": [{"name": "theirs", "autoDelete": true}]}"#);
    let yaml = orders() + &lookalike;
    assert_eq!(names(&export(&yaml)["queues"]), ["billing"]);
    lint(&yaml).exits(0).prints("source-assumed");
}

#[test]
fn a_template_may_stand_in_users_and_not_in_the_topology() {
    for action in [
        r#""{{ .Values.p }}""#,
        "{{ .Values.p | quote }}",
        r#""{{ default "a" .Values.p }}""#,
    ] {
        let yaml = values(&DEFINITIONS.replace(r#""hunter2""#, action));
        assert_eq!(export(&yaml), export(DEFINITIONS), "{action}");
    }
    for (from, to) in [
        ("jobs", "{{ .Values.queue }}"),
        (
            r#""queues": ["#,
            r#""queues": [{{ range .Values.more }}{{ end }}"#,
        ),
        (r#""queues""#, r#"{{ include "more" . }} "queues""#),
    ] {
        lint(&values(&DEFINITIONS.replace(from, to)))
            .exits(2)
            .prints("<stdin>:7: this is an unrendered template")
            .prints("helm template");
    }
}

#[test]
fn a_secret_that_cannot_be_read_is_refused_if_it_may_hold_definitions() {
    let head = |kind: &str| format!("apiVersion: x/v1\nkind: {kind}\nmetadata: {{name: broker}}\n");
    for (secret, advice) in [
        (
            head("Secret") + "data:\n  KEY: ENC[AES256_GCM,data:abc]\n",
            "sops --decrypt",
        ),
        (
            head("Secret") + "stringData:\n  KEY: ENC[AES256_GCM,data:abc]\n",
            "sops --decrypt",
        ),
        (
            head("SealedSecret") + "spec: {encryptedData: {KEY: AgBy}}\n",
            "kubectl get secret broker",
        ),
        (
            head("ExternalSecret") + "spec: {data: [{secretKey: KEY}]}\n",
            "kubectl get secret broker",
        ),
    ] {
        let with_key = |key: &str| orders() + &secret.replace("KEY", key);
        lint(&with_key("load_definition.json"))
            .exits(2)
            .prints(advice);
        lint(&with_key("password")).exits(0);
        lint(&with_key("a.json")).exits(0);
        let loading = config_map("load_definitions = /etc/rabbitmq/a.json");
        lint(&(with_key("a.json") + "---\n" + &loading)).exits(2);
    }
}

#[test]
fn two_versions_of_one_secret_are_never_added_up() {
    let folder = Folder::empty();
    folder.write("values.yaml", values(DEFINITIONS));
    folder.write("values-eu.yaml", values(&DEFINITIONS.replace("jobs", "eu")));
    folder
        .run("export .")
        .exits(2)
        .prints("Name a narrower path");
    folder.run("export values.yaml").exits(0);
}

#[test]
fn values_that_only_their_chart_understands_are_refused() {
    let values = "definitions:\n  queues:\n    - {name: jobs, vhost: /}\n";
    lint(&(orders() + values))
        .exits(2)
        .prints("helm template CHART --values");
}

#[test]
fn definitions_that_the_chart_does_not_load_are_reported() {
    let with = |enabled: bool| {
        values(DEFINITIONS) + &format!("  loadDefinition: {{enabled: {enabled}}}\n")
    };
    lint(&with(false)).prints("does not load the definitions");
    lint(&with(true)).never_prints("does not load");
}

#[test]
fn text_that_only_looks_like_a_template_hides_nothing() {
    let yaml = config_map("Start a condition with {{ if") + "---\n" + &orders();
    lint(&yaml).exits(0);
}
