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
