//! Steps in cases that cross links.

use super::*;

fn dead_lettering_to(exchange: &str, mut arguments: Value) -> Value {
    arguments["x-dead-letter-exchange"] = json!(exchange);
    arguments
}

#[test]
fn a_replayed_dead_letter_is_lost_at_its_second_reject() {
    let vhosts = Vhosts::new(&["a"])
        .exchange("a", "x", "direct")
        .exchange("a", "dlx", "direct")
        .queue("a", "work", dead_lettering_to("dlx", json!({})))
        .bind("a", "x", "job", "work")
        .bound_queue("a", "dlx", "job", "dead")
        .shovel(
            "replay",
            json!({"dest-uri": "amqp:///a", "src-queue": "dead", "dest-queue": "work"}),
        );
    let replayed = json!({"reject": "work", "queues": ["work"]});
    let mut case = linked("job", json!(["work"]));
    case["then"] = json!([replayed]);
    let mut twice = linked("job", json!(["work"]));
    twice["name"] = json!("twice");
    twice["then"] = json!([replayed, replayed, replayed]);
    let cases = [case, twice];
    check(&vhosts.with_cases(&cases), 26, &["pass", "fail"]);

    // A replayed message has the queue's name as its key.
    let mended = vhosts.bind("a", "dlx", "work", "dead");
    check(&mended.with_cases(&cases), 0, &["pass", "pass"]);
}

#[test]
fn every_step_works_in_a_queue_of_another_vhost() {
    let limits = json!({"x-message-ttl": 3_600_000, "x-max-length": 1000});
    let quorum = json!({"x-queue-type": "quorum", "x-delivery-limit": 10});
    let vhosts = Vhosts::two()
        .exchange("b", "dlx", "fanout")
        .bound_queue("b", "dlx", "", "dead")
        .queue("b", "limited", dead_lettering_to("dlx", limits))
        .bind("b", "in", "eu.limited", "limited")
        .queue("b", "quorum", dead_lettering_to("dlx", quorum))
        .bind("b", "in", "eu.quorum", "quorum")
        .shovel("there", json!({"src-queue": "out", "dest-exchange": "in"}))
        .shovel("back", json!({"src-uri": "amqp:///b", "dest-uri": "amqp:///a", "src-queue": "dead", "dest-queue": "local"}));
    let with_step = |action: &str, queue: &str, expected: Value| {
        let mut case = linked(&format!("eu.{queue}"), json!([in_b("inbox"), in_b(queue)]));
        case["name"] = json!(format!("{action} to {expected}"));
        case["then"] = json!([{action: in_b(queue), "queues": [expected]}]);
        case
    };
    let cases = [
        with_step("reject", "limited", json!("local")),
        with_step("expire", "limited", json!("local")),
        with_step("overflow", "limited", json!("local")),
        with_step("exhaust", "quorum", json!("local")),
        with_step("reject", "limited", in_b("dead")),
    ];
    let statuses = ["pass", "pass", "pass", "pass", "fail"];
    check(&vhosts.with_cases(&cases), 26, &statuses);
}

#[test]
fn a_dead_letter_that_meets_an_unmapped_link_holds_its_step() {
    let mut case = linked("job", json!(["work"]));
    case["then"] = json!([{"reject": "work", "queues": []}]);
    let workspace = Vhosts::two()
        .exchange("a", "dlx", "fanout")
        .queue("a", "work", dead_lettering_to("dlx", json!({})))
        .bind("a", "x", "job", "work")
        .bound_queue("a", "dlx", "", "dead")
        .shovel(
            "s",
            json!({"dest-uri": "amqp://dr.invalid", "src-queue": "dead"}),
        )
        .with_cases(&[case, bystander()]);
    check(&workspace, 22, &["hold", "pass"]);
    assert!(observed_holds(&workspace).contains("does not map dr.invalid"));
}

#[test]
fn a_queue_with_a_ttl_of_zero_passes_a_message_from_one_link_to_the_next() {
    let workspace = Vhosts::two()
        .exchange("b", "dlx", "fanout")
        .bound_queue("b", "dlx", "", "dead")
        .queue(
            "b",
            "instant",
            dead_lettering_to("dlx", json!({"x-message-ttl": 0})),
        )
        .shovel(
            "there",
            json!({"src-queue": "out", "dest-queue": "instant"}),
        )
        .shovel(
            "on",
            json!({"src-uri": "amqp:///b", "src-queue": "dead", "dest-queue": "inbox"}),
        )
        .with_cases(&[linked("eu.new", json!([in_b("inbox")]))]);
    check(&workspace, 0, &["pass"]);
}
