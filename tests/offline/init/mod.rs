//! `init`, which drafts a contract.

mod append;
mod coverage;
mod links;
mod recordings;
mod size;
mod sources;

use crate::support::*;
use serde_json::{Value, json};
use std::fs;

fn exchange(name: &str, kind: &str) -> Value {
    json!({"name": name, "type": kind, "durable": true, "auto_delete": false})
}

fn queue(name: &str) -> Value {
    queue_with(name, json!({}))
}

fn queue_with(name: &str, arguments: Value) -> Value {
    json!({"name": name, "durable": true, "auto_delete": false, "arguments": arguments})
}

fn exchange_binding(source: &str, destination: &str, key: &str) -> Value {
    let mut binding = binding(source, destination, key);
    binding["destination_type"] = json!("exchange");
    binding
}

/// A folder with `definitions.json`, and the `routes.toml` that `init` drafts for it.
fn drafted(definitions: &Value) -> Folder {
    let folder = Folder::empty();
    folder.write("definitions.json", definitions);
    folder.run("init definitions.json").exits(0);
    folder
}

fn draft_in(folder: &Folder, name: &str) -> Value {
    toml::from_str(&folder.read(name)).unwrap()
}

/// The routes that `routes.toml`, which must pass, does not guard.
fn unnoticed(folder: &Folder) -> Vec<Value> {
    let checked = folder.run("check --offline --format json").exits(0).json();
    items(&checked["coverage"]["unnoticed"]).to_vec()
}

#[test]
fn the_draft_guards_everything_names_its_definitions_and_overwrites_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let definitions = folder.path().join("shop.json");
    let contract = folder.path().join("ci/routes.toml");
    fs::write(&definitions, SHOP).unwrap();
    fs::create_dir(folder.path().join("ci")).unwrap();
    let arguments = [
        "init",
        definitions.to_str().unwrap(),
        "--output",
        contract.to_str().unwrap(),
        "--format",
        "json",
    ];

    let summary = run_arguments(arguments, "").json();
    assert_eq!(summary["cases"], 7);
    assert_eq!(summary["coverage_percent"], 100.0);
    let draft: toml::Table = fs::read_to_string(&contract).unwrap().parse().unwrap();
    assert_eq!(draft["definitions"].as_str(), Some("../shop.json"));
    assert_eq!(
        draft["case"][6]["then"][1]["expire"].as_str(),
        Some("billing.wait")
    );

    fs::write(&contract, "mine").unwrap();
    run_arguments(arguments, "").exits(2);
    assert_eq!(fs::read_to_string(&contract).unwrap(), "mine");
}

#[test]
fn a_journey_that_loses_the_message_is_marked() {
    let draft = run("init shop/misspelled-dlx.json --output -").stdout;
    let marked = concat!(
        "# REVIEW: the message is lost, and no publisher is told.\n",
        "[[case]]\n",
        "name = \"order.any.created on orders, rejected in billing, is lost\"",
    );
    assert!(draft.contains(marked), "{draft}");
}

#[test]
fn ties_are_commented_out_mirroring_sets_the_series_and_passwords_stay_out() {
    let definitions = r#"{
        "users": [{"name": "u", "password": "${login}"}],
        "queues": [{"name": "q \"\n", "arguments": {"x-message-ttl": ${ttl}}}],
        "policies": [
            {"name": "a", "pattern": "", "definition": {"ha-mode": "all"}},
            {"name": "b", "pattern": "q", "definition": {"dead-letter-exchange": "amq.fanout"}}
        ]
    }"#;
    let init = "init - --output - --var ttl=500 --var login=hunter2";
    let text = run_with_stdin(init, definitions)
        .prints("the draft is for RabbitMQ 3.13")
        .stdout;
    let draft: toml::Table = text.parse().unwrap();
    assert_eq!(draft["rabbitmq"].as_str(), Some("3.13"));
    assert_eq!(
        draft["vars"],
        toml::Value::Table(toml::toml! { ttl = "500" })
    );
    assert_eq!(draft["case"][0]["queues"][0].as_str(), Some("q \"\n"));

    // The tie decides where a reject leads, so every journey is a comment.
    assert!(
        text.contains("# Unpredictable: policies a, b tie"),
        "{text}"
    );
    for case in draft["case"].as_array().unwrap() {
        assert_eq!(case.get("then"), None);
    }
}

#[test]
fn the_draft_is_strict_only_if_the_file_imports_as_it_is_written() {
    let draft = run("init shop/base.json --output -").exits(0);
    draft.prints("\nstrict = true\n");

    let with_comment = format!("// RabbitMQ takes no comments.\n{SHOP}");
    let draft = run_with_stdin("init - --output -", with_comment).exits(0);
    assert!(!draft.stdout.contains("strict"), "{}", draft.stdout);
    draft.prints("the draft lacks `strict = true`");
}

#[test]
fn a_contract_stands_for_its_topology_and_the_last_value_of_a_variable_wins() {
    let folder = Folder::empty();
    folder.write("ci/d.json", r#"{"queues": [{"name": "${a}.${b}"}]}"#);
    folder.write(
        "routes.toml",
        "definitions = \"ci/d.json\"\nrabbitmq = \"4.2\"\n[vars]\na = \"old\"\nb = \"eu\"\n",
    );
    let init = "init --output ci/new.toml --var a=first --var a=last";
    folder.run(init).exits(0);

    let draft = draft_in(&folder, "ci/new.toml");
    assert_eq!(draft["definitions"], "d.json");
    assert_eq!(draft["rabbitmq"], "4.2");
    assert_eq!(draft["vars"], json!({"a": "last", "b": "eu"}));
    assert_eq!(draft["case"][0]["queues"], json!(["last.eu"]));
    folder.run("init").exits(2).prints("--append");
}

#[test]
fn warnings_that_are_left_out_are_counted() {
    let exchanges: Vec<_> = (0..8)
        .map(|number| exchange(&format!("x{number}"), "topik"))
        .collect();
    run_with_stdin("init - --output -", json!({"exchanges": exchanges}))
        .prints("check will fail for 3 more reasons");
}

#[test]
fn a_hash_exchange_gets_one_of_and_its_queues_get_journeys() {
    let to_dead = json!({"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead"});
    let folder = drafted(&json!({
        "exchanges": [exchange("in", "fanout"), exchange("hash", "x-consistent-hash")],
        "queues": [queue("audit"), queue("a"), queue_with("b", to_dead), queue("dead")],
        "bindings": [
            binding("in", "audit", ""),
            exchange_binding("in", "hash", ""),
            binding("hash", "a", "1"),
            binding("hash", "b", "1"),
        ],
    }));
    let draft = draft_in(&folder, "routes.toml");
    assert_eq!(draft["case"][0]["queues"], json!(["audit"]));
    assert_eq!(draft["case"][0]["one_of"], json!(["a", "b"]));
    assert!(!folder.read("routes.toml").contains("Unpredictable"));
    // Without either binding of the hash exchange, the other queue takes the message.
    assert_eq!(unnoticed(&folder).len(), 2);
}
