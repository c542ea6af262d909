use super::*;
use crate::exit::Exit;
use anyhow::Result;
use proptest::{prelude::*, test_runner::RngSeed};

fn read(json: &str, vars: &[(&str, &str)]) -> Result<Topology> {
    let vars = vars
        .iter()
        .map(|(name, value)| (name.to_string(), value.to_string()))
        .collect();
    parse("d.json", json.into(), &vars)?.select_one(None)
}

fn problem(json: &str) -> String {
    read(json, &[]).unwrap_err().to_string()
}

const HAND_WRITTEN: &str = r#"{ // the shop
  "users": [{"name": "u", "password": ${PASSWORD}}],
  /* two
     lines */
  "exchanges": [{"name": "x//y", "type": "headers", "note": 1},],
  "queues": [{"name": "${ENV}.q", "arguments": {"x-message-ttl": ${TTL}}}],
  "bindings": [{"source": "x//y", "destination": "q", "arguments": {"a": 1, "b": 1.0}}],
}"#;

#[test]
fn a_hand_written_file_is_read_with_its_lines() {
    let topology = read(HAND_WRITTEN, &[("ENV", "a\"b"), ("TTL", "5")]).unwrap();
    assert_eq!(
        (
            topology.exchanges[0].name.as_str(),
            topology.exchanges[0].location.line
        ),
        ("x//y", Some(5))
    );
    assert_eq!(topology.queues[0].name, "a\"b.q");
    assert_eq!(topology.queues[0].arguments["x-message-ttl"], 5);
    assert_ne!(
        topology.bindings[0].arguments["a"],
        topology.bindings[0].arguments["b"]
    );
    let definitions = parse("d.json", HAND_WRITTEN.into(), &Vars::new()).unwrap();
    let not_json = |line, construct| TextDeviation {
        location: Location::of_file("d.json").at_line(line),
        kind: TextDeviationKind::NotJson(construct),
    };
    assert_eq!(
        definitions.deviations,
        [not_json(1, "comment"), not_json(5, "trailing comma")]
    );
}

#[test]
fn only_a_placeholder_that_matters_needs_a_value() {
    let message = problem(HAND_WRITTEN);
    assert!(
        message.contains("d.json:6: ${ENV} has no value") && message.contains("${TTL}"),
        "{message}"
    );
    assert!(!message.contains("PASSWORD"));
}

#[test]
fn every_bad_entry_is_reported_by_line() {
    assert_eq!(
        problem("{\"queues\": [\n{\"name\": 1},\n{},\n7]}"),
        "d.json:2: this entry of `queues` needs a string for `name`\n\
         d.json:3: this entry of `queues` has no `name`\n\
         d.json:4: this entry of `queues` must be an object"
    );
}

#[test]
fn what_is_not_a_definitions_file_is_refused() {
    assert!(problem("").contains("empty"));
    assert!(problem(r#"{"dependencies": {}}"#).contains("not a RabbitMQ definitions file"));
    assert!(
        problem(&format!("{{\"queues\": {}", "[".repeat(100_000)))
            .contains("nested deeper than 64")
    );
}

#[test]
fn several_vhosts_need_a_choice() {
    let json = r#"{"vhosts": [{"name": "/"}], "queues": [{"name": "q", "vhost": "a"}, {"name": "r", "vhost": "b"}]}"#;
    assert!(problem(json).contains("several vhosts: `a`, `b`"));
    let chosen = parse("d.json", json.into(), &Vars::new())
        .unwrap()
        .select_one(Some("b"))
        .unwrap();
    assert_eq!(chosen.queues[0].name, "r");
}

#[test]
fn an_export_keeps_operator_policies_and_drops_shovels() {
    let topology = read(
        r#"{"parameters": [
            {"component": "shovel", "name": "s", "value": {"src-uri": "amqp://u:secret@h"}},
            {"component": "operator_policy", "name": "cap",
             "value": [["pattern", "."], ["definition", [["max-length", 3]]]]}]}"#,
        &[],
    );
    let export = serde_json::to_string(&topology.unwrap()).unwrap();
    assert!(!export.contains("secret") && !export.contains("shovel"));
    assert_eq!(
        read(&export, &[]).unwrap().operator_policies[0].definition["max-length"],
        3
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn damaged_definitions_are_read_or_refused_by_name(bytes in crate::damage::damaged(HAND_WRITTEN)) {
        if let Err(error) = parse("d.json", bytes, &Vars::new()).and_then(|all| all.choose_all(None)) {
            prop_assert_eq!(Exit::of(&error), Exit::Usage);
            prop_assert!(error.to_string().starts_with("d.json"));
        }
    }
}
