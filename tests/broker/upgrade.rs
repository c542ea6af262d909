//! `diff --from --to --prove`, which starts a node of each series.

use crate::support::*;
use serde_json::{Value, json};

fn queue(name: &str, arguments: Value) -> Value {
    json!({"name": name, "durable": true, "auto_delete": false, "arguments": arguments})
}

fn policy(name: &str, definition: Value) -> Value {
    let pattern = format!("^{name}$");
    json!({"name": name, "pattern": pattern, "apply-to": "queues", "priority": 0, "definition": definition})
}

/// It meets the rules 1 (twice), 3, 6, 7 and 26.
fn definitions() -> Value {
    let dead_letters = json!({"x-queue-type": "quorum", "x-dead-letter-exchange": "amq.fanout"});
    let placed = json!({
        "queue-leader-locator": "balanced", "message-ttl": 60000, "max-length": 100,
        "dead-letter-exchange": "amq.fanout",
    });
    json!({
        "queues": [
            queue("loses", json!({"x-queue-type": "quorum"})),
            queue("dead-letters", dead_letters),
            queue("negative", json!({"x-queue-type": "quorum", "x-delivery-limit": -1})),
            queue("float", json!({"x-queue-type": "quorum", "x-delivery-limit": 3.0})),
            queue("placed", json!({})),
            queue("mirrored", json!({})),
            queue("dead", json!({})),
        ],
        "bindings": [binding("amq.topic", "loses", "job.*"), binding("amq.fanout", "dead", "")],
        "policies": [policy("placed", placed), policy("mirrored", json!({"ha-mode": "all"}))],
    })
}

#[test]
fn changed_fates_and_a_refused_policy_are_proved_on_a_node_of_each_series() {
    let workspace = Workspace::new();
    workspace.write("d.json", definitions());
    let report = workspace
        .run("diff d.json --from 3.13 --to 4.2 --prove --format json")
        .exits(26)
        .prints("an import into a new cluster, and no upgrade in place")
        .json();
    assert_eq!(report["proof"], "pass");
    let findings = items(&report["findings"]);
    assert_eq!(findings.len(), 6);
    let only_a_count = findings.iter().find(|finding| finding["rule"] == 6);
    assert_eq!(report["not_proved"], json!([only_a_count.unwrap()["id"]]));

    let records = workspace.run_records("snapshots.jsonl");
    let field = |kind, name: &str| -> Vec<String> {
        let values = of_kind(&records, kind).map(|record| record[name].as_str());
        values.map(|value| value.unwrap().to_owned()).collect()
    };
    let versions = field("broker", "rabbitmq_version");
    assert!(versions[0].starts_with("3.13.") && versions[1].starts_with("4.2."));
    assert_eq!(field("fact", "observed"), ["taken", "refused or skipped"]);
    let verify = format!("verify {} --require-pass", workspace.run_folder());
    workspace
        .run(&verify)
        .exits(0)
        .prints("It does not approve the changes");
    let page = workspace.read(&format!("{}/report.html", workspace.run_folder()));
    assert!(page.contains("It does not approve the changes"));
    assert!(page.contains("is lost after 21 deliveries"));
}
