//! What `lint` finds where the sources hold recordings. Each fault has a healthy twin.

use crate::{
    lint_rules::{Linted, Vhost, dead_letter_to, wait_then},
    support::*,
};
use serde_json::{Value, json};

const UNROUTABLE: &str = "error[publish-unroutable]";
const MAYBE_UNROUTABLE: &str = "warning[publish-unroutable]";
const STARVED: &str = "warning[queue-starved]";
const UNCONSUMED: &str = "warning[queue-unconsumed]";
const UNKNOWN: &str = "warning[not-checked]";

/// The recording of an application that declares `declared` in the vhost `/`.
pub fn recording(declared: &Vhost, publishes: &[Value], consumed: &[&str]) -> Value {
    let consumed: Vec<_> = consumed.iter().map(|name| json!({"queue": name})).collect();
    let mut recording = declared.named("/");
    recording["routeproof"] = json!({
        "format_version": 1, "complete": true, "publishes": publishes, "consumed": consumed,
    });
    recording
}

pub fn publish(exchange: &str, key: &str) -> Value {
    json!({"exchange": exchange, "key": key})
}

fn orders() -> Vhost {
    Vhost::new().exchange("orders", "topic")
}

fn billing() -> Vhost {
    orders().subscriber("orders", "billing", "order.created")
}

/// Lints `deployed` with one application, which declares nothing.
#[track_caller]
fn lint(deployed: &Vhost, publishes: &[Value], consumed: &[&str], exit: i32) -> Linted {
    let app = recording(&Vhost::new(), publishes, consumed);
    let files: [(_, &dyn ToString); 2] = [("infra.json", &deployed.named("/")), ("app.json", &app)];
    Linted::files(&files, exit)
}

#[test]
fn a_renamed_key_is_lost_and_starves_the_consumer() {
    let consumer = recording(&billing(), &[], &["billing"]);
    let with_key = |key, exit| {
        let publisher = recording(&orders(), &[publish("orders", key)], &[]);
        Linted::files(
            &[
                ("rec/billing.json", &consumer),
                ("rec/orders.json", &publisher),
            ],
            exit,
        )
    };
    with_key("order.created", 0).gets(&[]);
    with_key("order.placed", 26)
        .gets(&[UNROUTABLE, STARVED])
        .says(UNROUTABLE, "rec/orders.json:1")
        .says(
            STARVED,
            "billing binds order.created; orders.json sends order.placed",
        );
}

#[test]
fn the_nearest_of_several_keys_is_named() {
    let deployed = billing().subscriber("orders", "audit", "#");
    let sent = ["invoice.sent", "order.create", "user.made"].map(|key| publish("orders", key));
    lint(&deployed, &sent, &["billing", "audit"], 0)
        .gets(&[STARVED])
        .says(STARVED, "sends order.create.");
    // Nothing is recorded for this exchange, so nothing is known of its publishers.
    lint(&deployed, &[], &["billing"], 0).gets(&[]);
}

#[test]
fn a_publish_to_a_missing_or_internal_exchange_or_a_missing_queue_is_an_error() {
    lint(&billing(), &[publish("order", "k")], &[], 26).says(UNROUTABLE, "did you mean orders?");
    lint(&billing(), &[publish("", "biling")], &[], 26).says(UNROUTABLE, "did you mean billing?");
    lint(&billing(), &[publish("", "billing")], &["billing"], 0).gets(&[]);
    let internal = billing().with("exchanges", "internal", json!(true));
    lint(&internal, &[publish("orders", "order.created")], &[], 26).says(UNROUTABLE, "is internal");
}

#[test]
fn it_is_only_a_warning_where_an_alternate_takes_it_or_nothing_is_bound() {
    let caught = billing()
        .with(
            "exchanges",
            "arguments",
            json!({"alternate-exchange": "rest"}),
        )
        .exchange("rest", "fanout")
        .subscriber("rest", "leftovers", "");
    lint(&caught, &[publish("orders", "odd")], &[], 0)
        .gets(&[MAYBE_UNROUTABLE])
        .says(MAYBE_UNROUTABLE, "alternate of orders");

    let alone = recording(&orders(), &[publish("orders", "order.placed")], &[]);
    Linted::files(&[("orders.json", &alone)], 0)
        .gets(&[MAYBE_UNROUTABLE])
        .says(MAYBE_UNROUTABLE, "no source binds anything to orders");
    let folder = Folder::empty();
    folder.write("orders.json", alone);
    folder.run("lint orders.json --deny warnings").exits(26);
}

#[test]
fn a_queue_that_gets_messages_needs_a_consumer_unless_it_is_meant_to_have_none() {
    let sent = [publish("orders", "order.created")];
    lint(&billing(), &sent, &[], 0)
        .gets(&[UNCONSUMED])
        .says(UNCONSUMED, "queue billing gets recorded messages");
    let with_queue = |name: &str, arguments| {
        let deployed = billing().queue(name, arguments).bind("orders", name, "#");
        lint(&deployed, &sent, &["billing"], 0)
    };
    with_queue("other", json!({})).gets(&[UNCONSUMED]);
    with_queue("log", json!({"x-queue-type": "stream"})).gets(&[]);
    with_queue("later", wait_then("", "billing")).gets(&[]);
    with_queue("billing.retry", dead_letter_to("", "billing")).gets(&[]);
    with_queue("billing.dead", json!({})).gets(&[]);
}

#[test]
fn a_celery_worker_with_its_delay_queues_is_healthy() {
    let mut worker: Value = serde_json::from_str(include_str!("../data/lint/celery.json")).unwrap();
    let in_three_seconds = "0.".repeat(26) + "1.1.celery";
    worker["routeproof"] = json!({
        "format_version": 1, "complete": true, "consumed": [{"queue": "celery"}],
        "publishes": [publish("celery", "celery"), publish("celery_delayed_27", &in_three_seconds)],
    });
    let linted = Linted::files(&[("worker.json", &worker)], 0);
    linted
        .lacks("queue-unconsumed")
        .lacks("queue-starved")
        .lacks("publish-unroutable");
    worker["routeproof"]["consumed"] = json!([]);
    Linted::files(&[("worker.json", &worker)], 0).says(UNCONSUMED, "queue celery gets");
}

#[test]
fn a_binding_for_dead_letters_is_not_starved_but_a_retry_hides_no_renamed_key() {
    let retried = billing()
        .bind("orders", "billing", "again")
        .queue("wait", wait_then("orders", "again"));
    lint(
        &retried,
        &[publish("orders", "order.created")],
        &["billing"],
        0,
    )
    .gets(&[]);

    let keeps_key = orders()
        .exchange("retry", "fanout")
        .queue("billing", json!({"x-dead-letter-exchange": "retry"}))
        .bind("orders", "billing", "order.created")
        .queue(
            "wait",
            json!({"x-dead-letter-exchange": "orders", "x-message-ttl": 50}),
        )
        .bind("retry", "wait", "");
    lint(
        &keeps_key,
        &[publish("orders", "order.placed")],
        &["billing"],
        26,
    )
    .gets(&[UNROUTABLE, STARVED]);
}

#[test]
fn a_route_that_reads_a_header_which_was_not_kept_is_a_hold() {
    let deployed = Vhost::new()
        .exchange("events", "headers")
        .subscriber("events", "eu", "")
        .with("bindings", "arguments", json!({"region": "eu"}));
    let with_headers = |headers: Value, exit| {
        let sent = json!({"exchange": "events", "key": "", "headers": headers});
        lint(&deployed, &[sent], &["eu"], exit)
    };
    with_headers(json!({"region": null}), 22)
        .gets(&[UNKNOWN])
        .says(UNKNOWN, "--keep-header region");
    with_headers(json!({"region": "eu", "trace": null}), 0).gets(&[]);
    with_headers(json!({"region": "us", "trace": null}), 26).gets(&[UNROUTABLE, STARVED]);
}

#[test]
fn a_route_that_names_an_id_which_was_replaced_is_a_hold() {
    let sent = [json!({"exchange": "orders", "key": "shard.0", "words_with_ids": [1]})];
    let bound_with = |key, exit| {
        let deployed = orders().subscriber("orders", "work", key);
        lint(&deployed, &sent, &["work"], exit)
    };
    bound_with("shard.*", 0).gets(&[]);
    bound_with("shard.3", 22).says(UNKNOWN, "--definitions");
    bound_with("shard.0", 22).gets(&[UNKNOWN]);
    bound_with("shard.eu", 26).gets(&[UNROUTABLE, STARVED]);
}

#[test]
fn a_hash_exchange_delivers_to_some_queue_and_a_plugins_exchange_is_a_hold() {
    let of_type = |name| {
        Vhost::new()
            .exchange("spread", name)
            .subscriber("spread", "a", "1")
            .subscriber("spread", "b", "1")
    };
    let sent = [publish("spread", "k")];
    lint(&of_type("x-consistent-hash"), &sent, &["a", "b"], 0).gets(&[]);
    lint(&of_type("x-homemade"), &sent, &["a", "b"], 22).gets(&[UNKNOWN]);
}

#[test]
fn a_partial_recording_is_a_hold_and_proves_no_loss() {
    let mut app = recording(&billing(), &[publish("orders", "order.placed")], &[]);
    Linted::files(&[("app.json", &app)], 26);
    app["routeproof"]["complete"] = json!(false);
    Linted::files(&[("app.json", &app)], 22)
        .says("warning[recording-partial]", "record it again")
        .says(MAYBE_UNROUTABLE, "unless the partial recording");
}

#[test]
fn what_an_application_expects_must_be_declared_by_some_source() {
    let own = Vhost::new().subscriber("orders", "billing", "order.created");
    let mut app = recording(&own, &[publish("orders", "order.created")], &["billing"]);
    app["routeproof"]["needs"] = json!([{"exchange": "orders"}]);
    Linted::files(&[("app.json", &app)], 0)
        .gets(&["warning[need-unmet]"])
        .says("warning[need-unmet]", "passively declares exchange orders");

    let beside = |deployed: Vhost, exit| {
        Linted::files(
            &[("app.json", &app), ("infra.json", &deployed.named("/"))],
            exit,
        )
    };
    beside(orders(), 0).gets(&[]);
    beside(Vhost::new().exchange("order", "topic"), 26)
        .says("warning[need-unmet]", "did you mean order?")
        .says("error[binding-target-missing]", "no exchange orders");
}

#[test]
fn a_temporary_queue_causes_no_finding_and_what_reaches_it_is_not_lost() {
    let listener = |key| {
        billing()
            .subscriber("orders", "amq.gen-3fa2c1d9", key)
            .with("queues", "durable", json!(false))
            .with("queues", "exclusive", json!(true))
    };
    let sent = [
        publish("orders", "order.created"),
        publish("orders", "order.seen"),
    ];
    let app = recording(&listener("order.*"), &sent, &["billing"]);
    Linted::files(&[("app.json", &app)], 0).gets(&[]);
    let app = recording(&listener("user.*"), &sent, &["billing"]);
    Linted::files(&[("app.json", &app)], 26).gets(&[UNROUTABLE]);
}
