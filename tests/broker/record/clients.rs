//! What is recorded of pika, Celery and amqplib.

use super::{record, sent, with_clients};
use crate::support::*;
use serde_json::json;
use std::fs;

/// The client's ids, names and counts are random, and the stored recording is from another run.
#[test]
fn the_same_behaviour_gives_the_same_bytes() {
    let workspace = with_clients();
    let arguments = "--output new/folder/all.json --keep-header flagged --keep-header empty";
    record(&workspace, &format!("{arguments} -- python everything.py"))
        .exits(0)
        .prints("NOT_FOUND - no exchange 'missing'")
        .prints("PRECONDITION_FAILED - inequivalent arg 'x-max-length'")
        .prints("Predicted to reach no queue")
        .prints("\"\" <- no-such-queue")
        .prints("1 connection ended without being closed")
        .prints("Next: routeproof lint new/folder/all.json")
        .never_prints("secret");

    let text = workspace.read("new/folder/all.json");
    let stored = project_path("tests/data/recordings/everything.json");
    assert_eq!(text, fs::read_to_string(stored).unwrap());
    assert!(!text.contains("secret") && !text.contains("guest"));

    let sent = sent(&workspace.read_json("new/folder/all.json"));
    let has = |message: &str| sent.iter().any(|recorded| recorded == message);
    assert!(has("events <- tx.committed"));
    assert!(!has("events <- tx.rolled.back") && !has("events <- tx.left.open"));
    assert!(has("missing <- refused"));
    assert!(has("amq.topic <- after.idling") && has("amq.topic <- unclosed.last"));
    assert!(has("events <- api.v1.called") && has("events <- api.v2.called"));
    assert!(has("events <- shard.2") && has("events <- shard.0") && !has("events <- shard.1"));
}

#[test]
fn celerys_housekeeping_and_replies_neither_vary_nor_cause_a_finding() {
    let workspace = with_clients();
    let command = "--timeout 60 -- sh celery.sh python";
    record(&workspace, command)
        .exits(0)
        .never_prints("Predicted to reach no queue");
    record(&workspace, &format!("--check {command}"))
        .exits(0)
        .prints("recording.json is up to date");

    let text = workspace.read("recording.json");
    for unwanted in ["pidbox", "celeryev", "31337"] {
        assert!(!text.contains(unwanted), "{unwanted} in {text}");
    }
    assert!(text.contains(r#""argsrepr":null"#), "{text}");

    // The one finding is the task that was sent to a misspelt queue.
    let lint = workspace.run("lint recording.json --format json").json();
    let findings = items(&lint["findings"]);
    assert_eq!(findings.len(), 1, "{lint:#}");
    assert_eq!(findings[0]["code"], "queue-unconsumed");
    assert!(findings[0].to_string().contains("typo"));
}

#[test]
fn a_client_with_a_fixed_login_finds_the_definitions_and_they_are_not_recorded() {
    let workspace = with_clients().with_env("ROUTEPROOF_URL", "not an address");
    let exchanges = json!({
        "vhosts": [{"name": "shop"}],
        "exchanges": [
            {"vhost": "shop", "name": "orders", "type": "topic"},
            {"vhost": "shop", "name": "by-region", "type": "headers"},
        ],
    });
    let mut by_region = binding("by-region", "billing", "");
    by_region["arguments"] = json!({"region": "eu"});
    let queues = json!({
        "queues": [{"name": "billing", "durable": true}],
        "bindings": [binding("orders", "billing", "order.*.created"), by_region],
    });
    workspace.write("exchanges.json", exchanges);
    workspace.write("queues.json", queues);
    // If this were imported, the broker would refuse the client's own `mailer`.
    let earlier = json!({
        "queues": [{"vhost": "shop", "name": "mailer", "arguments": {"x-message-ttl": 1}}],
        "routeproof": {"format_version": 1, "complete": true},
    });
    workspace.write("recording.json", earlier);

    let port = free_port();
    let summary = record(
        &workspace,
        &format!(
            "--definitions exchanges.json --definitions queues.json --definitions recording.json \
             --port {port} --format json -- node fixed_address.js {port}"
        ),
    )
    .exits(0)
    .json();
    assert_eq!(summary["refused"], json!([]));
    assert_eq!(
        summary["predicted_unroutable"],
        json!([{"vhost": "shop", "exchange": "orders", "key": "order.0.archived"}])
    );

    let recording = workspace.read_json("recording.json");
    assert_eq!(recording["exchanges"], json!([]));
    assert_eq!(items(&recording["queues"]).len(), 1);
    assert_eq!(
        recording["queues"][0]["arguments"],
        json!({"x-message-ttl": 5000})
    );
    let section = &recording["routeproof"];
    assert_eq!(
        section["needs"],
        json!([{"vhost": "shop", "exchange": "orders"}, {"vhost": "shop", "queue": "billing"}])
    );
    assert_eq!(
        section["consumed"],
        json!([{"vhost": "shop", "queue": "mailer"}])
    );
    let headers: Vec<_> = items(&section["publishes"])
        .iter()
        .map(|publish| publish["headers"].clone())
        .collect();
    assert_eq!(
        headers,
        [
            json!({"region": "eu", "token": null}),
            json!({}),
            json!({"region": null, "token": null})
        ]
    );
    let text = workspace.read("recording.json");
    assert!(!text.contains("secret") && !text.contains("shop-app"));
}
