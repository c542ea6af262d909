//! How the lab classifies each answer to a publish, and when it lets one be repeated.

use crate::support::*;
use serde_json::{Value, json};

const UNKNOWN: &str = "unknown_transport_or_connection_outcome";

#[test]
fn the_matrix_shows_a_confirm_without_a_delivery() {
    let workspace = Workspace::lab();
    let report = workspace.run("matrix --format json").exits(0).json();
    let summarize = |row: &Value| {
        json!([
            row["scenario"],
            row["publish_exit"],
            row["received_count"],
            row["attempt"]["decision"]
        ])
    };
    let seen: Value = items(&report["scenarios"]).iter().map(summarize).collect();
    let expected = json!([
        ["correct_optional", 0, 1, "hold"],
        ["typo_optional", 0, 0, "hold"],
        ["typo_mandatory", 20, 0, "repair"],
        ["correct_mandatory", 0, 1, "accept"],
        ["missing_exchange", 24, 0, "repair"],
    ]);
    assert_eq!(seen, expected);
    workspace.run("matrix").exits(0).prints("5 of 5 met");
    let archived = workspace.run("archive --format json").exits(0).json();
    assert_eq!(archived["verdict"], "pass");

    let ttl = json!({"message-ttl": 60000});
    set_foreign_policy(workspace.lab_vhost(), "policies", ttl);
    workspace
        .run("matrix")
        .exits(23)
        .prints("policy foreign is set");
}

#[test]
fn each_answer_has_its_code_and_row() {
    let workspace = Workspace::lab();
    let vhost = workspace.lab_vhost();

    let confirmed = workspace.run(ROUTABLE_PUBLISH).exits(0).json();
    assert_sent(&confirmed, "confirmed_no_exception", "accept");
    assert_eq!(confirmed["queue_after"]["message_count"], 1);
    assert_eq!(confirmed["queue_after"]["queue_type"], "classic");
    let drained = workspace.run("drain").exits(0).json();
    assert_eq!(
        drained["received"][0]["publish_attempt_id"],
        confirmed["publish_attempt_id"]
    );
    assert_eq!(drained["after"]["message_count"], 0);

    let returned = workspace.run(UNROUTABLE_PUBLISH).exits(20).json();
    assert_sent(&returned, "unroutable_returned_then_acked", "repair");
    assert_eq!(returned["returned_messages"][0]["reply_code"], 312);

    let closed = workspace
        .run(&format!("{ROUTABLE_PUBLISH} --exchange lab.missing"))
        .exits(24)
        .json();
    assert_sent(&closed, "channel_closed_by_broker", "repair");
    assert_eq!(closed["reply_code"], 404);

    let always_full = json!({"max-length": 0, "overflow": "reject-publish"});
    set_foreign_policy(vhost, "policies", always_full);
    let nacked = workspace
        .run(ROUTABLE_PUBLISH)
        .exits(21)
        .prints("policy foreign")
        .json();
    assert_sent(&nacked, "nacked", "hold");

    assert_eq!(workspace.records("artifacts/ledger.jsonl").len(), 4);
    let queues = shared_broker().get(&format!("queues/{vhost}?disable_stats=true"));
    assert_eq!(
        items(&queues).len(),
        1,
        "a temporary queue was left: {queues}"
    );
}

#[test]
fn never_connecting_is_told_from_a_lost_confirm() {
    let nothing_listens = Workspace::new().with_env("LAB_AMQP_PORT", &free_port().to_string());
    let row = nothing_listens.run(ROUTABLE_PUBLISH).exits(22).json();
    assert_not_sent(&row, UNKNOWN);
    nothing_listens.run("reset").exits(25);
    nothing_listens.run("matrix").exits(25);

    Workspace::new()
        .run(ROUTABLE_PUBLISH)
        .exits(25)
        .prints("routeproof broker up");
}

#[test]
fn a_confirm_stands_when_the_connection_drops_after_it() {
    // The queue is counted again only after the confirm, so a cut at that count follows it.
    let mut has_published = false;
    let relay = Relay::new(&shared_broker().url, move |chunk| {
        let flow = if has_published && chunk.contains("lab.jobs") {
            Flow::Cut
        } else {
            Flow::Pass
        };
        has_published |= chunk.contains(LAB_BODY);
        flow
    });
    let row = Workspace::lab()
        .run(&format!("{ROUTABLE_PUBLISH} --url {}", relay.url))
        .exits(0)
        .json();
    assert_sent(&row, "confirmed_no_exception", "accept");
    assert_eq!(row["queue_after"], Value::Null);
}

#[test]
fn a_confirm_that_never_comes_is_held_until_a_drain_finds_the_message() {
    let workspace = Workspace::lab();
    let on_hold = || workspace.run("inspect").exits(0).json()["on_hold"].take();
    let relay = Relay::on_first(&shared_broker().url, LAB_BODY, || Flow::DropReplies);
    let publish = format!("{ROUTABLE_PUBLISH} --timeout 3 --url {}", relay.url);
    let row = workspace
        .run(&publish)
        .exits(22)
        .prints("no answer within 3s")
        .json();
    assert_sent(&row, UNKNOWN, "hold");

    let id = row["publish_attempt_id"].as_str().unwrap();
    assert_eq!(on_hold(), json!([id]));
    workspace
        .run(&format!("republish {id}"))
        .exits(22)
        .prints("risks a duplicate");

    let drained = workspace.run("drain").exits(0).json();
    assert_eq!(drained["resolved"], json!([id]));
    assert_eq!(on_hold(), json!([]));

    let repeated = workspace
        .run(&format!("republish {id} --allow-duplicate"))
        .exits(0)
        .json();
    assert_eq!(repeated["republish_of"], id);
    assert_eq!(repeated["allow_duplicate"], true);
}

#[test]
fn a_known_failure_is_republished_once() {
    let workspace = Workspace::lab();
    let failed = workspace.run(UNROUTABLE_PUBLISH).exits(20).json();
    let failed_id = failed["publish_attempt_id"].as_str().unwrap();

    let republish = format!("republish {failed_id} --routing-key work.ok");
    let repeated = workspace.run(&republish).exits(0).json();
    assert_ne!(repeated["publish_attempt_id"], failed_id);
    assert_eq!(repeated["republish_of"], failed_id);
    assert_eq!(repeated["logical_message_id"], failed["logical_message_id"]);
    assert_eq!(repeated["payload_sha256"], failed["payload_sha256"]);

    workspace
        .run(&republish)
        .exits(22)
        .prints("already republished");
    workspace
        .run(&format!("republish {}", uuid::Uuid::nil()))
        .exits(2);
}
