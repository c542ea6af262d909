//! What `lint` says about lifetimes happens on a real broker, and not to a healthy twin.

use crate::support::*;
use serde_json::{Value, json};

fn lint(definitions: &Value) -> Finished {
    let workspace = Workspace::new();
    workspace.write("definitions.json", definitions);
    workspace.run("lint definitions.json")
}

fn wait_until_deleted(vhost: &str, queue: &str) {
    eventually("the deletion of the queue", || {
        shared_broker().status_of(&format!("queues/{vhost}/{queue}")) == 404
    });
}

/// Messages in `doomed` and in `healthy` wait for `ttl` ms, and then go to `work`. Only `doomed`
/// expires.
fn wait_queues(queue_type: &str, ttl: u64, expires: u64) -> Value {
    let wait = |arguments| dead_lettering(queue_type, "work", arguments);
    direct_topology(&[
        ("work", json!({})),
        ("healthy", wait(json!({"x-message-ttl": ttl}))),
        (
            "doomed",
            wait(json!({"x-message-ttl": ttl, "x-expires": expires})),
        ),
    ])
}

/// The bodies in `work`, once `doomed` is gone and a message has arrived.
fn bodies_that_arrive(vhost: &str) -> Vec<String> {
    wait_until_deleted(vhost, "doomed");
    let client = shared_broker().client(vhost);
    eventually("a dead letter", || client.message_count("work") > 0);
    let deliveries = client.take_all("work").into_iter();
    deliveries
        .map(|delivery| String::from_utf8(delivery.data).unwrap())
        .collect()
}

#[test]
fn a_queue_that_expires_before_its_ttl_dead_letters_nothing() {
    // A quorum queue looks at its `expires` only every five seconds.
    in_parallel(&["classic", "quorum"], |queue_type| {
        let definitions = wait_queues(queue_type, 12_000, 3000);
        lint(&definitions)
            .exits(26)
            .prints("error[expires-before-ttl] queue doomed")
            .never_prints("queue healthy");

        let vhost = shared_broker().create_vhost(definitions);
        let client = shared_broker().client(&vhost);
        client.publish("x", "doomed", "lost");
        client.publish("x", "healthy", "kept");
        assert_eq!(bodies_that_arrive(&vhost), ["kept"], "{queue_type}");
    });
}

#[test]
fn a_publish_does_not_renew_a_wait_queue() {
    let definitions = wait_queues("classic", 3000, 4000);
    lint(&definitions)
        .exits(0)
        .prints("warning[queue-expires] queue doomed");

    // The message comes too late to wait out its TTL, unless its publish renews the queue.
    let vhost = shared_broker().create_vhost(definitions);
    let client = shared_broker().client(&vhost);
    std::thread::sleep(std::time::Duration::from_secs(2));
    client.publish("x", "doomed", "lost");
    client.publish("x", "healthy", "kept");
    assert_eq!(bodies_that_arrive(&vhost), ["kept"]);
}

#[test]
fn an_auto_delete_queue_goes_with_its_last_consumer() {
    let mut definitions = direct_topology(&[("doomed", json!({})), ("healthy", json!({}))]);
    definitions["queues"][0]["auto_delete"] = json!(true);
    lint(&definitions)
        .prints("warning[auto-delete-queue] queue doomed")
        .never_prints("queue healthy");

    let vhost = shared_broker().create_vhost(definitions);
    let client = shared_broker().client(&vhost);
    for queue in ["healthy", "doomed"] {
        client.publish("x", queue, "never acknowledged");
        let worker = shared_broker().client(&vhost);
        let _consumer = worker.consume(queue);
    }
    wait_until_deleted(&vhost, "doomed");
    eventually("the return of the message", || {
        client.message_count("healthy") == 1
    });
}

#[test]
fn a_restart_takes_the_bindings_of_a_transient_exchange_unless_khepri_keeps_them() {
    let exchange =
        json!({"name": "events", "type": "fanout", "durable": false, "auto_delete": false});
    let mut definitions = one_queue_topology();
    push(&mut definitions["exchanges"], exchange.clone());
    push(&mut definitions["bindings"], binding("events", "q", ""));
    lint(&definitions)
        .prints("warning[transient-exchange] exchange events")
        .never_prints("exchange x");

    let node = OwnNode::start("");
    let vhost = node.broker.create_vhost(definitions);
    node.workspace
        .shell("rabbitmqctl stop_app && rabbitmqctl start_app")
        .exits(0);
    node.broker
        .put(&format!("exchanges/{vhost}/events"), exchange);

    let client = node.broker.client(&vhost);
    client.publish("events", "", "sent");
    client.publish("x", "q", "kept");
    let bodies: Vec<_> = client
        .take_all("q")
        .into_iter()
        .map(|delivery| delivery.data)
        .collect();
    let flags = node.broker.get("feature-flags");
    let is_khepri = |flag: &Value| flag["name"] == "khepri_db" && flag["state"] == "enabled";
    if items(&flags).iter().any(is_khepri) {
        assert_eq!(bodies, [b"sent", b"kept"]);
    } else {
        assert_eq!(bodies, [b"kept"]);
    }
}
