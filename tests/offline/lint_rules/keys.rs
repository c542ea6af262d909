//! Bindings that do not choose as they seem to, and alternate exchanges.

use super::Vhost;
use serde_json::json;

#[test]
fn different_keys_on_a_fanout() {
    let bound_with = |first, second| {
        Vhost::new()
            .subscriber("amq.fanout", "a", first)
            .subscriber("amq.fanout", "b", second)
    };
    bound_with("key.a", "key.b").gets_only("warning[keys-on-fanout]", "each of a, b");
    bound_with("", "#").is_healthy();
    bound_with("key", "key").is_healthy();
    // Some clients use the queue's name where no key is given.
    bound_with("a", "b").is_healthy();
}

#[test]
fn an_empty_key_on_a_topic_exchange() {
    let bound = |exchange, key| Vhost::new().subscriber(exchange, "q", key);
    bound("amq.topic", "").gets_only("note[empty-key-on-topic]", "the key #");
    bound("amq.topic", "#").is_healthy();
    bound("amq.direct", "").is_healthy();
}

#[test]
fn an_mqtt_filter_is_translated() {
    let bound = |key| Vhost::new().subscriber("amq.topic", "q", key);
    for (filter, key) in [
        ("sensors/+/temp", "sensors.*.temp"),
        ("sensors.+.temp", "sensors.*.temp"),
        ("plant/#", "plant.#"),
    ] {
        bound(filter).gets_only("warning[setting-ignored]", &format!("with the key {key}"));
        bound(key).is_healthy();
    }
    bound("file.image/svg+xml").is_healthy();
}

/// The exchange `in`, whose alternate leads to a queue.
fn with_alternate(exchange_type: &str) -> Vhost {
    Vhost::new()
        .subscriber("amq.fanout", "strays", "")
        .exchange("in", exchange_type)
        .with(
            "exchanges",
            "arguments",
            json!({"alternate-exchange": "amq.fanout"}),
        )
}

#[test]
fn a_binding_that_leads_nowhere_silences_the_alternate() {
    let passed_on = with_alternate("topic")
        .exchange("inner", "direct")
        .bind_exchange("in", "inner", "job.*");
    passed_on.gets_only("warning[alternate-exchange-leaks]", "to the exchange inner");
    passed_on
        .clone()
        .subscriber("inner", "work", "task")
        .gets_only("warning[alternate-exchange-leaks]", "to the exchange inner");
    passed_on
        .clone()
        .subscriber("inner", "work", "job.new")
        .is_healthy();
    passed_on
        .with(
            "exchanges",
            "arguments",
            json!({"alternate-exchange": "amq.fanout"}),
        )
        .is_healthy();
}

#[test]
fn a_delayed_exchange_sends_its_alternate_a_copy() {
    let delayed = |arguments| {
        with_alternate("x-delayed-message")
            .with("exchanges", "arguments", arguments)
            .subscriber("in", "q", "")
    };
    delayed(json!({"x-delayed-type": "fanout", "alternate-exchange": "amq.fanout"}))
        .gets_only("warning[alternate-gets-delayed]", "amq.fanout gets a copy");
    delayed(json!({"x-delayed-type": "fanout"})).is_healthy();
}

#[test]
fn the_bindings_of_a_delayed_exchange_are_checked_by_its_delayed_type() {
    let delayed = |delayed_type: &str| {
        Vhost::new()
            .exchange("later", "x-delayed-message")
            .with(
                "exchanges",
                "arguments",
                json!({"x-delayed-type": delayed_type}),
            )
            .subscriber("later", "q", "job.*")
    };
    delayed("direct").gets_only("warning[wildcard-on-direct]", "job.*");
    delayed("topic").is_healthy();
}
