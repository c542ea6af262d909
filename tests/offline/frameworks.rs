//! Topologies as frameworks declare them.

#[path = "../common/ladder.rs"]
mod ladder;

use crate::support::*;
use ladder::delay_ladder;
use serde_json::{Value, json};

/// The position of `delay.14` among the queues of [`delay_ladder`].
const MIDDLE_QUEUE: usize = 15;

fn lint(definitions: &Value) -> Finished {
    run_with_stdin("lint -", definitions)
}

fn ladder_without_binding(is_removed: impl Fn(&Value) -> bool) -> Value {
    let mut definitions = delay_ladder(28);
    let bindings = definitions["bindings"].as_array_mut().unwrap();
    bindings.retain(|binding| !is_removed(binding));
    definitions
}

#[test]
fn a_healthy_ladder_of_any_height_has_no_error() {
    for levels in [2, 3, 28] {
        lint(&delay_ladder(levels)).exits(0).prints("0 errors");
    }
}

#[test]
fn a_ladder_with_a_broken_level_is_not_healthy() {
    for level in ["delay.27", "delay.14", "delay.0"] {
        for kind in ["queue", "exchange"] {
            let is_removed = |b: &Value| b["source"] == level && b["destination_type"] == kind;
            lint(&ladder_without_binding(is_removed)).exits(26);
        }
    }
    for (argument, value) in [
        ("x-dead-letter-exchange", json!("delay.20")),
        ("x-dead-letter-routing-key", json!("tasks")),
        ("x-message-ttl", json!(5)),
    ] {
        let mut definitions = delay_ladder(28);
        definitions["queues"][MIDDLE_QUEUE]["arguments"][argument] = value;
        run_with_stdin("lint - --deny warnings", definitions)
            .exits(26)
            .prints("delay.14");
    }
}

#[test]
fn an_application_exchange_that_drops_the_delayed_key_is_an_error() {
    let is_removed = |b: &Value| b["source"] == "tasks" && b["routing_key"] == "#.tasks";
    lint(&ladder_without_binding(is_removed))
        .exits(26)
        .prints("0.1.tasks");
}

#[test]
fn the_draft_has_the_applications_exchange_a_short_delay_and_every_level() {
    let folder = Folder::empty();
    folder.write("definitions.json", delay_ladder(28));
    folder.run("init definitions.json").exits(0);

    let draft: Value = toml::from_str(&folder.read("routes.toml")).unwrap();
    let cases = items(&draft["case"]);
    let with_key = |key: &str| cases.iter().find(|case| case["key"] == key).unwrap();
    assert_eq!(with_key("tasks")["exchange"], "tasks");
    let one_second = with_key(&format!("{}1.tasks", "0.".repeat(27)));
    assert_eq!(one_second["exchange"], "delay.27");
    assert_eq!(
        one_second["then"],
        json!([{"expire": "delay.0", "queues": ["tasks"]}])
    );
    assert!(cases.len() < 10, "{draft:#}");

    // The binding `#.tasks` stands in for the binding `tasks`, so no case can guard that.
    let checked = folder.run("check --offline --format json").exits(0).json();
    assert_eq!(items(&checked["coverage"]["unnoticed"]).len(), 1);
}
