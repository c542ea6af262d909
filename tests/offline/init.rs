use crate::run;
use serde_json::json;

#[test]
fn the_draft_guards_everything_names_its_definitions_and_overwrites_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let (definitions, contract) = (
        folder.path().join("shop.json"),
        folder.path().join("ci/routes.toml"),
    );
    std::fs::write(&definitions, include_str!("../data/shop/base.json")).unwrap();
    std::fs::create_dir(folder.path().join("ci")).unwrap();
    let arguments = [
        "init",
        definitions.to_str().unwrap(),
        "--output",
        contract.to_str().unwrap(),
        "--format",
        "json",
    ];
    let summary = run(&arguments, "").json();
    assert_eq!(
        (&summary["cases"], &summary["coverage_percent"]),
        (&json!(7), &json!(100.0))
    );
    let draft: toml::Table = std::fs::read_to_string(&contract).unwrap().parse().unwrap();
    assert_eq!(draft["definitions"].as_str(), Some("../shop.json"));
    assert_eq!(
        draft["case"][6]["then"][1]["expire"].as_str(),
        Some("billing.wait")
    );

    std::fs::write(&contract, "mine").unwrap();
    assert_eq!(run(&arguments, "").code, 2);
    assert_eq!(std::fs::read_to_string(&contract).unwrap(), "mine");
}

#[test]
fn a_journey_that_loses_the_message_is_marked() {
    let draft = run(&["init", "shop/misspelled-dlx.json", "--output", "-"], "").stdout;
    let marked = "# REVIEW: the message is lost, and no publisher is told.\n[[case]]\n\
                  name = \"order.any.created on orders, rejected in billing, is lost\"";
    assert!(draft.contains(marked), "{draft}");
}

#[test]
fn ties_are_commented_out_mirroring_sets_the_series_and_passwords_stay_out() {
    let definitions = r#"{
        "users": [{"name": "u", "password": "${login}"}],
        "queues": [{"name": "q \"\n", "arguments": {"x-message-ttl": ${ttl}}}],
        "policies": [
            {"name": "a", "pattern": "", "definition": {"ha-mode": "all"}},
            {"name": "b", "pattern": "q", "definition": {"dead-letter-exchange": "amq.fanout"}}]}"#;
    let text = run(
        &[
            "init",
            "-",
            "--output",
            "-",
            "--var",
            "ttl=500",
            "--var",
            "login=hunter2",
        ],
        definitions,
    )
    .stdout;
    let draft: toml::Table = text.parse().unwrap();
    assert_eq!(draft["rabbitmq"].as_str(), Some("3.13"));
    assert_eq!(
        draft["vars"],
        toml::Value::Table(toml::toml! { ttl = "500" })
    );
    assert_eq!(draft["case"][0]["queues"][0].as_str(), Some("q \"\n"));
    assert!(
        text.contains("# Unpredictable: policies a, b tie"),
        "{text}"
    );
    assert!(
        draft["case"]
            .as_array()
            .unwrap()
            .iter()
            .all(|case| case.get("then").is_none())
    );
}
