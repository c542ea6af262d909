//! Queues and exchanges that the broker deletes.

use super::{Vhost, wait_then};
use serde_json::json;

/// Messages wait for 3000 ms in `wait`, and then go to `work`.
fn wait_queue() -> Vhost {
    Vhost::new()
        .queue("work", json!({}))
        .queue("wait", wait_then("", "work"))
}

fn wait_queue_that_expires(milliseconds: i64) -> Vhost {
    let mut arguments = wait_then("", "work");
    arguments["x-expires"] = json!(milliseconds);
    wait_queue().with("queues", "arguments", arguments)
}

#[test]
fn a_wait_queue_that_cannot_outlast_its_ttl_is_an_error() {
    for milliseconds in [1000, 3000] {
        wait_queue_that_expires(milliseconds)
            .gets_only("error[expires-before-ttl]", "its TTL of 3000 ms");
    }
    wait_queue_that_expires(3001)
        .gets_only("warning[queue-expires]", "a publish does not renew it");
    wait_queue().is_healthy();
}

#[test]
fn the_lowest_expires_counts_and_its_policy_is_named() {
    wait_queue_that_expires(9000)
        .policy("tidy", "^wait$", json!({"expires": 1000}))
        .gets_only(
            "error[expires-before-ttl]",
            "1000 ms without a consumer (policy tidy)",
        );
    wait_queue_that_expires(1000)
        .policy("tidy", "^wait$", json!({"expires": 9000}))
        .gets_only("error[expires-before-ttl]", "1000 ms without a consumer, ");
    Vhost::new()
        .queue("work", json!({}))
        .operator_policy("tidy", 0, json!({"expires": 1000}))
        .gets_only("warning[queue-expires]", "(operator policy tidy)");
}

#[test]
fn a_queue_that_is_meant_to_be_temporary_may_expire() {
    let expiring = |name| Vhost::new().queue(name, json!({"x-expires": 1000}));
    expiring("work").gets_only("warning[queue-expires]", "after 1000 ms");
    expiring("mqtt-subscription-sensorqos1").is_healthy();
    expiring("replies")
        .with("queues", "durable", json!(false))
        .with("queues", "auto_delete", json!(true))
        .gets_only("warning[transient-queue]", "is not durable");
}

#[test]
fn a_durable_queue_that_deletes_itself() {
    let work = Vhost::new().subscriber("amq.fanout", "work", "");
    work.is_healthy();
    work.with("queues", "auto_delete", json!(true)).gets_only(
        "warning[auto-delete-queue]",
        "when its last consumer leaves",
    );
}

#[test]
fn a_transient_exchange_matters_only_with_a_durable_queue_behind_it() {
    let durable = Vhost::new().exchange("events", "direct");
    let transient = durable.clone().with("exchanges", "durable", json!(false));
    durable.subscriber("events", "orders", "k").is_healthy();
    transient.is_healthy();

    let bound = transient.clone().subscriber("events", "orders", "k");
    bound.gets_only("warning[transient-exchange]", "its bindings to orders");
    bound
        .with("queues", "durable", json!(false))
        .gets_only("warning[transient-queue]", "queue orders");
    transient
        .bind_exchange("events", "amq.fanout", "k")
        .subscriber("amq.fanout", "orders", "")
        .gets_only("warning[transient-exchange]", "its bindings to amq.fanout");
}
