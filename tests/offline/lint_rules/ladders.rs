//! Delay ladders, as Celery and NServiceBus declare them.

use super::Vhost;
use crate::support::*;
use serde_json::{Value, json};

/// The exchanges and queues from `level-N` down to `level-0`, and then the exchange `delivery`.
fn ladder(levels: usize) -> Vhost {
    let mut vhost = Vhost::new().exchange("delivery", "topic");
    let mut next = "delivery".to_owned();
    for level in 0..levels {
        let name = format!("level-{level}");
        let earlier_digits = "*.".repeat(levels - 1 - level);
        let wait = json!({"x-message-ttl": 1000_i64 << level, "x-dead-letter-exchange": next});
        vhost = vhost
            .exchange(&name, "topic")
            .queue(&name, wait)
            .bind(&name, &name, &format!("{earlier_digits}1.#"))
            .bind_exchange(&name, &next, &format!("{earlier_digits}0.#"));
        next = name;
    }
    vhost
}

impl Vhost {
    /// A queue behind a fanout exchange of the same name.
    fn endpoint(self, name: &str) -> Vhost {
        self.exchange(name, "fanout").subscriber(name, name, "")
    }

    fn bound_endpoint(self, name: &str) -> Vhost {
        self.endpoint(name)
            .bind_exchange("delivery", name, &format!("#.{name}"))
    }
}

#[test]
fn a_healthy_ladder_gets_no_finding() {
    for levels in [3, 28] {
        let healthy = ladder(levels).bound_endpoint("sales");
        healthy.is_healthy();
        run_with_stdin("lint - --deny warnings", &healthy.0).exits(0);
    }
}

#[test]
fn an_endpoint_without_its_binding_is_named() {
    let sales = || ladder(3).bound_endpoint("sales");
    sales().endpoint("billing").gets_only(
        "warning[delay-endpoint-unbound]",
        "queue billing lacks its binding from delivery",
    );
    sales().bound_endpoint("billing").is_healthy();
    sales().endpoint("error").endpoint("audit").is_healthy();
    sales()
        .subscriber("amq.direct", "of-another-application", "k")
        .is_healthy();
}

#[test]
fn endpoints_may_be_queues_or_share_a_topic_exchange() {
    ladder(3)
        .subscriber("delivery", "sales", "#.sales")
        .queue("billing", json!({}))
        .gets_only(
            "warning[delay-endpoint-unbound]",
            "bind billing to delivery with the key #.billing",
        );

    let shared = ladder(3)
        .exchange("tasks", "topic")
        .bind_exchange("delivery", "tasks", "#.default")
        .subscriber("tasks", "default", "#.default")
        .subscriber("tasks", "mail", "send");
    shared.gets_only("warning[delay-endpoint-unbound]", "with the key #.send");
    shared
        .bind_exchange("delivery", "tasks", "#.send")
        .bind("tasks", "mail", "#.send")
        .is_healthy();
}

/// A ladder of five levels, in which `change` is made to the definitions.
fn changed(change: impl Fn(&mut Value)) -> Vhost {
    let mut vhost = ladder(5).bound_endpoint("sales");
    change(&mut vhost.0);
    vhost
}

#[test]
fn a_level_with_the_wrong_ttl() {
    changed(|definitions| definitions["queues"][2]["arguments"]["x-message-ttl"] = json!(500))
        .gets_only("warning[delay-ladder-ttl]", "500 ms in place of 4000 ms");
}

#[test]
fn each_break_of_a_level_is_an_error() {
    let without_binding = |position: usize| {
        changed(|definitions| {
            definitions["bindings"]
                .as_array_mut()
                .unwrap()
                .remove(position);
        })
    };
    let with_arguments = |arguments: Value| {
        changed(|definitions| definitions["queues"][2]["arguments"] = arguments.clone())
    };
    for (broken, fix) in [
        (without_binding(4), "queue to it with the key *.*.1.#"),
        (without_binding(5), "level-1 to it with the key *.*.0.#"),
        (
            with_arguments(json!({"x-message-ttl": 4000})),
            "dead-letter exchange to level-1",
        ),
        (
            with_arguments(json!({"x-dead-letter-exchange": "level-1"})),
            "message TTL to 4000",
        ),
        (
            with_arguments(super::wait_then("level-1", "k")),
            "remove its dead-letter routing key",
        ),
    ] {
        run_with_stdin("lint -", &broken.0)
            .exits(26)
            .prints("error[delay-ladder-broken]")
            .prints(fix);
    }
}
