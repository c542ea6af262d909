//! The lab notices when somebody else has changed its topology or touched its queue.

use crate::support::*;
use serde_json::{Value, json};

fn bind_lab_queue(vhost: &str, key: &str) {
    let path = format!("bindings/{vhost}/e/lab.direct/q/lab.jobs");
    shared_broker().post(&path, json!({"routing_key": key}));
}

/// Replaces the lab's exchange or queue, and restores the binding that goes with it.
fn redeclare(vhost: &str, list: &str, name: &str, settings: Value) {
    let path = format!("{list}/{vhost}/{name}");
    shared_broker().delete(&path);
    shared_broker().put(&path, settings);
    bind_lab_queue(vhost, "work.ok");
}

/// Makes `change` in the vhost of a new lab, and asserts that the lab reports it as `description`.
fn lab_that_reports(description: &str, change: impl FnOnce(&str)) -> Workspace {
    let workspace = Workspace::lab();
    change(workspace.lab_vhost());
    let row = workspace
        .run(ROUTABLE_PUBLISH)
        .exits(23)
        .prints(description)
        .json();
    assert_eq!(row["decision"], "hold");
    workspace.run("inspect").exits(23).prints(description);
    workspace
}

#[test]
fn a_policy_is_named_and_outlasts_a_reset() {
    for (list, description) in [
        ("policies", "policy foreign is set"),
        ("operator-policies", "operator policy foreign"),
    ] {
        let set_policy = |vhost: &str| set_foreign_policy(vhost, list, json!({"max-length": 9}));
        lab_that_reports(description, set_policy)
            .run("reset")
            .exits(23);
    }
}

#[test]
fn a_changed_binding_exchange_or_queue_is_named_and_a_reset_mends_it() {
    let add_binding = |vhost: &str| bind_lab_queue(vhost, "work.typo");
    lab_that_reports("(work.typo) is extra", add_binding)
        .run("reset")
        .exits(0);

    let add_alternate = |vhost: &str| {
        let arguments = json!({"alternate-exchange": "amq.fanout"});
        let settings = json!({"type": "direct", "durable": true, "arguments": arguments});
        redeclare(vhost, "exchanges", "lab.direct", settings);
    };
    lab_that_reports("alternate-exchange", add_alternate)
        .run("reset")
        .exits(0);

    let make_quorum = |vhost: &str| {
        let settings = json!({"durable": true, "arguments": {"x-queue-type": "quorum"}});
        redeclare(vhost, "queues", "lab.jobs", settings);
    };
    lab_that_reports("quorum", make_quorum)
        .run("reset")
        .exits(0);
}

#[test]
fn a_removed_binding_is_named_beside_the_return() {
    let workspace = Workspace::lab();
    let vhost = workspace.lab_vhost();
    shared_broker().delete(&format!("bindings/{vhost}/e/lab.direct/q/lab.jobs/work.ok"));
    workspace
        .run(ROUTABLE_PUBLISH)
        .exits(20)
        .prints("(work.ok) is missing");
}

#[test]
fn a_foreign_message_is_left_and_only_its_digest_kept() {
    let workspace = Workspace::lab();
    let client = shared_broker().client(workspace.lab_vhost());
    client.publish("", "lab.jobs", "card 4111");
    workspace.run(ROUTABLE_PUBLISH).exits(0);
    workspace
        .run("drain")
        .exits(23)
        .prints("foreign message")
        .never_prints("card 4111");
    assert!(!workspace.all_evidence().contains("card 4111"));

    let left = client.take_all("lab.jobs");
    assert_eq!(left.len(), 1);
    assert_eq!(left[0].data, b"card 4111");
}

#[test]
fn a_stale_a_doubled_and_a_vanished_copy_are_interference() {
    let workspace = Workspace::lab();
    let client = shared_broker().client(workspace.lab_vhost());
    workspace.run(ROUTABLE_PUBLISH).exits(0);
    let taken = client.take_all("lab.jobs").remove(0);
    workspace.run("drain").exits(23).prints("is gone");

    let put_back = || client.publish_with("", "lab.jobs", &taken.data, taken.properties.clone());
    put_back();
    put_back();
    workspace.run("drain").exits(23).prints("doubled copy");

    workspace.run("reset").exits(0);
    put_back();
    workspace.run("drain").exits(23).prints("stale copy");
}

#[test]
fn a_consumer_stops_every_step() {
    let workspace = Workspace::lab();
    let client = shared_broker().client(workspace.lab_vhost());
    let _consumer = client.consume("lab.jobs");
    for command in ["reset", "inspect", "drain"] {
        workspace.run(command).exits(23).prints("1 consumer");
    }
    let row = workspace.run(ROUTABLE_PUBLISH).exits(23).json();
    assert_not_sent(&row, "fixture_interference_consumers_present");
}
