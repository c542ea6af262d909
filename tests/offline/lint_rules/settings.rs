//! Policies and arguments.

use super::Vhost;
use serde_json::json;

#[test]
fn a_name_as_a_pattern_matches_longer_names() {
    let with_pattern = |pattern| {
        Vhost::new()
            .queue("mail.out", json!({}))
            .queue("mail.out_digest", json!({}))
            .policy("mail", pattern, json!({"consumer-timeout": 60000}))
    };
    for pattern in ["mail.out", r"^mail\.out"] {
        with_pattern(pattern).gets_only("note[policy-unanchored]", "also matches mail.out_digest");
    }
    for pattern in [r"^mail\.out$", "^mail", ".*", ""] {
        with_pattern(pattern).is_healthy();
    }
}

#[test]
fn an_operator_policy_is_called_that() {
    let limited =
        Vhost::new()
            .queue("q", json!({}))
            .operator_policy("a", 0, json!({"queue-version": 2}));
    let other = json!({"overflow": "reject-publish"});
    limited
        .clone()
        .operator_policy("b", 0, other.clone())
        .gets_only("error[policy-tie]", "operator policies a, b");
    limited.operator_policy("b", 1, other).gets_only(
        "warning[policy-shadowed]",
        "from operator policy a, since operator policy b",
    );
}

#[test]
fn an_argument_that_rabbitmq_does_not_know() {
    let queue = |arguments| Vhost::new().queue("q", arguments);
    queue(json!({"x-ha-policy": "all", "x-max-retries": 3}))
        .gets_only("warning[argument-unknown]", "x-ha-policy, x-max-retries");
    queue(json!({"x-mesage-ttl": 5})).gets_only("warning[setting-ignored]", "x-message-ttl");
    queue(json!({"x-consumer-timeout": 60000, "team": "billing"})).is_healthy();

    let exchange = |exchange_type| {
        Vhost::new().exchange("x", exchange_type).with(
            "exchanges",
            "arguments",
            json!({"x-delayed-type": "direct"}),
        )
    };
    exchange("direct").gets_only("warning[argument-unknown]", "x-delayed-type");
    exchange("x-delayed-message").is_healthy();
}

#[test]
fn an_export_without_internal_exchanges_is_named_as_the_cause() {
    let exported = |vhost: serde_json::Value| {
        let mut file = Vhost::new();
        file.0["vhosts"] = json!([vhost]);
        file
    };
    let by_rabbitmqctl = exported(json!({"name": "/", "limits": []}));
    let by_the_api = exported(json!({"name": "/"}));
    let exchange = json!({
        "name": "x", "vhost": "/", "type": "direct", "durable": true, "auto_delete": false,
        "arguments": {"alternate-exchange": "inner"},
    });
    let with_dead_letters = |file: Vhost| {
        file.queue("q", json!({"x-dead-letter-exchange": "inner"}))
            .with("queues", "vhost", json!("/"))
    };

    by_rabbitmqctl
        .clone()
        .add("exchanges", exchange)
        .gets_only("error[alternate-exchange-missing]", "rabbitmqctl");
    with_dead_letters(by_rabbitmqctl).gets_only("error[dead-letter-lost]", "rabbitmqctl");
    with_dead_letters(by_the_api).gets_only("error[dead-letter-lost]", "declare it and bind");
}
