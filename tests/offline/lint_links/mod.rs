//! What `lint` finds about shovels, federation and permissions. Each fault has a healthy twin.

mod federation;
mod permissions;
mod shovels;

use crate::{
    lint_rules::{Linted, Vhost},
    support::*,
};
use serde_json::{Value, json};

/// The definitions of a broker with these vhosts.
fn broker(vhosts: &[(&str, &Vhost)]) -> Value {
    let mut all = json!({});
    for (name, vhost) in vhosts {
        for (section, objects) in vhost.named(name).as_object().unwrap() {
            let known = all[section].as_array().cloned().unwrap_or_default();
            all[section] = [&known[..], items(objects)].concat().into();
        }
    }
    all
}

#[track_caller]
fn lint(definitions: &Value, exit: i32) -> Linted {
    Linted::files(&[("definitions.json", definitions)], exit)
}

impl Vhost {
    fn parameter(self, component: &str, name: &str, value: Value) -> Vhost {
        let parameter = json!({"component": component, "name": name, "value": value});
        self.add("parameters", parameter)
    }
}

/// Each of these was run on a broker, and its message came to rest where the case says.
#[test]
fn the_recorded_cases_of_links_get_only_the_findings_that_they_show() {
    let expected = [
        (
            "shovel: no destination uses the first exchange, not the last",
            "link-message-lost",
        ),
        ("shovel: dest-exchange keeps the key", "link-message-lost"),
        (
            "shovel: no destination keeps exchange and key",
            "link-message-lost",
        ),
        ("shovel: two paths give two copies", "link-doubles"),
        (
            "federation: upstream direct, downstream topic",
            "federation-types-differ",
        ),
        (
            "federation: a triangle with max-hops 2 doubles",
            "link-doubles",
        ),
        (
            "federation: the policy names a missing upstream",
            "link-missing",
        ),
        (
            "federation: a higher policy switches it off",
            "link-missing",
        ),
    ];
    let rows = data_rows("links.jsonl");
    assert!(rows.len() >= 27);
    for row in &rows[..27] {
        let name = row["name"].as_str().unwrap();
        // Its higher policy names an alternate that does not exist.
        let exit = if name.contains("higher policy") {
            26
        } else {
            0
        };
        let mut labels = lint(&row["definitions"], exit).labels();
        labels.retain(|label| label.contains("[link-") || label.contains("[federation-"));
        let wanted = expected.iter().filter(|(own, _)| *own == name);
        let wanted: Vec<_> = wanted.map(|(_, code)| format!("warning[{code}]")).collect();
        assert_eq!(labels, wanted, "{name}");
    }
}
