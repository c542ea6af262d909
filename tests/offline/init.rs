//! `init`, which drafts a contract.

use crate::support::*;
use std::fs;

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
    let text = run_with_stdin(init, definitions).stdout;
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
