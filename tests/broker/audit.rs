//! `audit`, with an application that publishes while it watches.

use crate::support::*;
use std::{
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::Duration,
};

/// Audits a new vhost with the one queue `q`, while an application keeps publishing `key` there.
fn audit_while_publishing(key: &str) -> Finished {
    audit_while(|client| client.publish("x", key, "job"))
}

/// The same, while the application does `work` over and over.
fn audit_while(work: impl Fn(&Client) + Sync) -> Finished {
    let vhost = shared_broker().create_vhost(one_queue_topology());
    let reader = shared_broker().create_user("management", &vhost, "^$");
    let relay = Relay::recording(&reader.api_url);
    let publisher = shared_broker().client(&vhost);
    let is_done = AtomicBool::new(false);
    let audit = thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Ordering::SeqCst) {
                work(&publisher);
                thread::sleep(Duration::from_millis(50));
            }
        });
        let audit = Workspace::new().run(&format!("audit {} --window 8", relay.url));
        is_done.store(true, Ordering::SeqCst);
        audit
    });
    relay.assert_only_get_requests();
    audit
}

#[test]
fn audit_catches_a_publisher_with_a_wrong_key() {
    audit_while_publishing("typo")
        .exits(26)
        .prints("error[unroutable-dropped]")
        .prints("more went into x")
        .prints("publishes-go-nowhere");
}

#[test]
fn audit_passes_a_publisher_with_the_right_key() {
    audit_while_publishing("q")
        .exits(0)
        .never_prints("unroutable");
}

#[test]
fn audit_finds_messages_lying_in_a_catch_all_queue_and_leaves_them() {
    let broker = shared_broker();
    let workspace = Workspace::shop();
    let vhost = broker.create_vhost(workspace.read_json("base.json"));
    let client = broker.client(&vhost);
    client.publish("orders", "order.lost", "card 4111");
    eventually("the API counts the message", || {
        broker.get(&format!("queues/{vhost}/unrouted"))["messages"] == 1
    });

    workspace
        .run(&format!(
            "audit {} --vhost {vhost} --window 1",
            broker.api_url
        ))
        .exits(0)
        .prints("messages-in-catch-queue")
        .prints("queue unrouted")
        .never_prints("card 4111");
    assert_eq!(client.message_count("unrouted"), 1);
}

#[test]
fn without_statistics_audit_cannot_tell_and_check_still_works() {
    let node = OwnNode::start("management_agent.disable_metrics_collector = true");
    let workspace = Workspace::shop_on(&node.broker);
    workspace
        .run(&format!("audit {}", node.broker.api_url))
        .exits(22)
        .prints("cannot tell");
    workspace.run("check").exits(0);
}

#[test]
fn direct_replies_are_no_error_and_are_named_where_the_broker_counts_them_as_dropped() {
    let audit = audit_while(|client| client.call_and_answer("q"))
        .exits(0)
        .never_prints("unroutable-dropped");
    if ["3.13", "4.0", "4.1"].contains(&series().as_str()) {
        audit
            .prints("warning[direct-reply-dropped]")
            .prints("a queue that does not exist");
    } else {
        audit.never_prints("direct-reply-dropped");
    }
}

#[test]
fn direct_replies_do_not_hide_the_drops_of_another_exchange() {
    let call_and_mistype = |client: &Client| {
        client.call_and_answer("q");
        client.publish("x", "typo", "job");
    };
    audit_while(call_and_mistype)
        .exits(26)
        .prints("error[unroutable-dropped]");
}

#[test]
fn drops_on_the_default_exchange_are_no_replies_if_nothing_was_ever_delivered() {
    audit_while(|client| client.publish("", "typo", "job"))
        .exits(26)
        .never_prints("direct-reply-dropped");
}

#[test]
fn a_drop_from_just_before_the_window_is_not_counted_in_it() {
    let broker = shared_broker();
    let vhost = broker.create_vhost(one_queue_topology());
    let client = broker.client(&vhost);
    client.publish("x", "typo", "job");
    Workspace::new()
        .run(&format!(
            "audit {} --vhost {vhost} --window 1",
            broker.api_url
        ))
        .exits(0)
        .prints("unroutable-earlier");
}
