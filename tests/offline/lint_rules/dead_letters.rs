//! Where retries and dead letters end up.

use super::{Vhost, dead_letter_to, wait_then};
use serde_json::json;

const WEEK_MS: i64 = 604_800_000;

#[test]
fn every_bystander_of_a_retry_is_named_whichever_key_it_shares() {
    let retried_through = |wait| {
        Vhost::new()
            .exchange("in", "topic")
            .exchange("retry", "fanout")
            .subscriber("in", "b", "created")
            .subscriber("in", "c", "created")
            .subscriber("in", "e", "deleted")
            .subscriber("in", "uninvolved", "changed")
            .queue("d", json!({"x-dead-letter-exchange": "retry"}))
            .bind("in", "d", "created")
            .bind("in", "d", "deleted")
            .queue("wait", wait)
            .bind("retry", "wait", "")
    };
    retried_through(json!({"x-message-ttl": 3000, "x-dead-letter-exchange": "in"})).gets_only(
        "warning[retry-reaches-others]",
        "a retry for d also goes to b, c, e",
    );
    retried_through(wait_then("", "d")).is_healthy();
}

#[test]
fn a_retry_that_a_consumer_publishes_reaches_every_subscriber() {
    let pictures = || {
        Vhost::new()
            .exchange("pictures", "topic")
            .subscriber("pictures", "resize", "uploaded")
    };
    let shared = || pictures().subscriber("pictures", "dedupe", "uploaded");
    let keeps_the_key = json!({"x-message-ttl": 3000, "x-dead-letter-exchange": "pictures"});

    shared()
        .queue("delay_3000", wait_then("pictures", "uploaded"))
        .gets_only("warning[retry-reaches-others]", "each of dedupe, resize");
    shared()
        .queue("pictures.retry", keeps_the_key.clone())
        .bind("amq.direct", "pictures.retry", "uploaded")
        .gets_only("warning[retry-reaches-others]", "each of dedupe, resize");
    pictures()
        .queue("delay_3000", wait_then("pictures", "uploaded"))
        .is_healthy();
    // An event that is published for later is meant for every subscriber.
    shared()
        .queue("delayed", keeps_the_key)
        .bind("amq.direct", "delayed", "uploaded")
        .is_healthy();
}

#[test]
fn dead_letters_that_reach_the_dead_letter_queue_of_another() {
    let sources = |key_of_b| {
        Vhost::new()
            .exchange("dlx", "direct")
            .queue("a", dead_letter_to("dlx", "dead"))
            .queue("b", dead_letter_to("dlx", key_of_b))
    };
    let mixed = sources("dead")
        .subscriber("dlx", "a.dead", "dead")
        .subscriber("dlx", "b.dead", "dead");
    let findings = mixed.findings();
    assert_eq!(findings.len(), 2, "{findings:#?}");
    for (finding, other) in findings.iter().zip(["b.dead", "a.dead"]) {
        assert_eq!(finding["code"], "dead-letter-reaches-others");
        assert!(
            finding["message"]
                .as_str()
                .unwrap()
                .contains(&format!("go to {other},"))
        );
    }

    sources("b")
        .subscriber("dlx", "a.dead", "dead")
        .subscriber("dlx", "b.dead", "b")
        .is_healthy();
    sources("dead")
        .subscriber("dlx", "dead", "dead")
        .subscriber("dlx", "audit", "dead")
        .is_healthy();
    sources("dead")
        .subscriber("dlx", "a.dead", "dead")
        .is_healthy();
}

#[test]
fn a_dead_letter_that_is_put_back_by_name_needs_a_way_out_again() {
    let work = Vhost::new()
        .exchange("dlx", "direct")
        .subscriber("dlx", "dead", "job")
        .queue("work", json!({"x-dead-letter-exchange": "dlx"}))
        .bind("amq.direct", "work", "job");
    work.gets_only("note[replay-lost]", "lost if it is rejected again");
    work.clone().bind("dlx", "dead", "work").is_healthy();
    work.with("queues", "arguments", dead_letter_to("dlx", "job"))
        .is_healthy();
}

#[test]
fn retention_on_a_final_dead_letter_queue_is_a_note() {
    let ending_in = |name, ttl: i64| {
        Vhost::new()
            .queue("work", dead_letter_to("", name))
            .queue(name, json!({"x-message-ttl": ttl}))
    };
    ending_in("work.dead", WEEK_MS).gets_only("note[dead-letter-retention]", "after 604800000 ms");
    ending_in("attic", WEEK_MS).gets_only("note[dead-letter-retention]", "after 604800000 ms");
    // These are wait queues that lack their way back.
    ending_in("attic", 5000).gets_only("warning[discard-without-dlx]", "after 5000 ms");
    ending_in("work.retry", WEEK_MS).gets_only("warning[discard-without-dlx]", "work.retry");
}

#[test]
fn a_queue_behind_a_wait_queue_is_no_dead_letter_queue() {
    Vhost::new()
        .queue("later", wait_then("", "work"))
        .queue("work", json!({"x-message-ttl": WEEK_MS}))
        .gets_only("warning[discard-without-dlx]", "queue work");
}

#[test]
fn it_is_the_exchange_that_lacks_bindings_and_not_the_key() {
    let queue = Vhost::new().queue("a", dead_letter_to("dlx", "a.dead"));
    queue.gets_only(
        "error[dead-letter-lost]",
        "with the key a.dead, but dlx does not exist",
    );
    queue.exchange("dlx", "direct").gets_only(
        "error[dead-letter-lost]",
        "with the key a.dead, but dlx has no bindings",
    );
}
