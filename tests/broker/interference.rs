//! Somebody else acts in the sandbox vhost of a `check` while its probes are on their way.

use crate::support::*;
use serde_json::json;

/// Checks the shop while `interfere` acts in its sandbox, and asserts that every case is held.
fn disturbed_check<T>(workspace: &Workspace, interfere: impl FnOnce(&str) -> T) -> Finished {
    let check = check_with_pause(workspace, shared_broker(), interfere)
        .exits(23)
        .prints("0 passed, 0 failed, 5 held");
    assert!(!shared_broker().has_vhost(&workspace.sandboxes()[0]));
    let junit = workspace.run_file("junit.xml");
    assert!(junit.contains("<error"));
    assert!(!junit.contains("<failure"));
    check
}

#[test]
fn a_pause_alone_disturbs_nothing() {
    check_with_pause(&Workspace::shop(), shared_broker(), |_| ()).exits(0);
}

#[test]
fn a_foreign_message_is_interference_and_its_body_is_not_kept() {
    let workspace = Workspace::shop();
    let publish = |vhost: &str| {
        shared_broker()
            .client(vhost)
            .publish("", "refunds", "card 4111")
    };
    disturbed_check(&workspace, publish)
        .prints("queue refunds held 1 message that this run did not send")
        .never_prints("card 4111");
    assert!(!workspace.all_evidence().contains("card 4111"));
}

#[test]
fn a_consumer_is_interference() {
    let consume = |vhost: &str| {
        let client = shared_broker().client(vhost);
        (client.consume("billing"), client)
    };
    disturbed_check(&Workspace::shop(), consume).prints("queue billing has a consumer");
}

#[test]
fn somebody_who_takes_messages_and_leaves_is_interference() {
    let take = |vhost: &str| shared_broker().client(vhost).take_all("refunds");
    disturbed_check(&Workspace::shop(), take).prints("somebody took messages from queue refunds");
}

#[test]
fn a_topology_change_is_interference() {
    let add_binding = |vhost: &str| {
        let path = format!("bindings/{vhost}/e/orders/q/refunds");
        shared_broker().post(&path, json!({"routing_key": "new"}));
    };
    disturbed_check(&Workspace::shop(), add_binding)
        .prints("binding orders -> refunds (new) appeared");

    let delete_queue = |vhost: &str| shared_broker().delete(&format!("queues/{vhost}/billing"));
    disturbed_check(&Workspace::shop(), delete_queue).prints("queue billing was removed");

    let delete_vhost = |vhost: &str| shared_broker().delete(&format!("vhosts/{vhost}"));
    disturbed_check(&Workspace::shop(), delete_vhost).prints("vhost was deleted");
}

#[test]
fn a_cut_connection_is_a_hold() {
    let relay = Relay::on_first(&shared_broker().url, PROBE_BODY, || Flow::Cut);
    Workspace::shop()
        .run(&format!("check --url {}", relay.url))
        .exits(22)
        .prints("0 failed")
        .prints("unknown");
}
