//! Cases with `mqtt`, which an MQTT client publishes to a private node's plugin.

use crate::{permissions::on_kept_node, properties::assert_verdicts, support::*};
use serde_json::{Value, json};

/// `site/#` goes to `readings`, which dead-letters to `late`; `full/#` to a queue that refuses
/// everything; and `tier/#` to `gold` if the header `tier` says so.
fn site() -> Value {
    let queue = |name: &str, arguments: Value| json!({"name": name, "arguments": arguments});
    let to_late = json!({
        "x-dead-letter-exchange": "",
        "x-dead-letter-routing-key": "late",
        "x-max-length-bytes": 1000,
    });
    let mut to_tiers = binding("amq.topic", "amq.match", "tier.#");
    to_tiers["destination_type"] = json!("exchange");
    let mut to_gold = binding("amq.match", "gold", "");
    to_gold["arguments"] = json!({"tier": "gold"});
    json!({
        "users": [{"name": "device"}, {"name": "reader"}, {"name": "outsider"}],
        "permissions": [
            {"user": "device", "vhost": "/", "configure": "", "write": r"^amq\.topic$", "read": ""},
            {"user": "reader", "vhost": "/", "configure": "", "write": "", "read": ".*"},
        ],
        "queues": [
            queue("readings", to_late),
            queue("late", json!({})),
            queue("gold", json!({})),
            queue("full", json!({"x-max-length": 0, "x-overflow": "reject-publish"})),
        ],
        "bindings": [
            binding("amq.topic", "readings", "site.#"),
            binding("amq.topic", "full", "full.#"),
            to_tiers,
            to_gold,
        ],
    })
}

/// A case that publishes to `topic`, with further `keys`.
fn published(topic: &str, mut keys: Value) -> Value {
    keys["name"] = json!(format!("{topic} {keys}"));
    keys["mqtt"] = json!(topic);
    keys
}

fn with_topic_permission(write: &str) -> Value {
    let mut definitions = site();
    definitions["topic_permissions"] = json!([
        {"user": "device", "vhost": "/", "exchange": "amq.topic", "write": write, "read": ""},
    ]);
    definitions
}

fn refused(user: &str, topic: &str) -> Value {
    published(
        topic,
        json!({"user": user, "outcome": "channel-error", "queues": []}),
    )
}

#[test]
fn each_puback_is_an_outcome_and_user_properties_are_headers() {
    let cases = [
        published("site/a/b", json!({"queues": ["readings"]})),
        published("other/a", json!({"outcome": "returned", "queues": []})),
        published("full/a", json!({"outcome": "nacked", "queues": []})),
        published(
            "tier/a",
            json!({"headers": {"tier": "gold"}, "queues": ["gold"]}),
        ),
        published(
            "tier/a",
            json!({"headers": {"tier": "tin"}, "queues": ["gold"]}),
        ),
        published("other/a", json!({"queues": []})),
        json!({"name": "long", "mqtt": "a", "headers": {"h": "x".repeat(70_000)}, "queues": []}),
    ];
    let workspace = on_kept_node(&site(), &cases);
    assert_verdicts(
        &workspace,
        &["pass", "pass", "pass", "pass", "fail", "fail", "hold"],
    );
    workspace
        .run(&format!("verify {}", workspace.run_folder()))
        .exits(0)
        .prints("Verdict: fail");
}

#[test]
fn a_message_has_its_expiration_and_its_size() {
    let expire = json!([{"expire": "readings", "queues": ["late"]}]);
    let an_hour = json!({"expiration": 3_600_000, "correlation_id": "c"});
    let cases = [
        json!({"properties": an_hour, "queues": ["readings"], "then": expire}),
        json!({"queues": ["readings"], "then": expire}),
        json!({"properties": {"expiration": 0}, "queues": ["late"]}),
        json!({"properties": {"size": 0}, "queues": ["readings"]}),
        json!({"properties": {"size": 1000}, "queues": ["readings"]}),
        json!({"properties": {"size": 100_000}, "queues": ["late"]}),
    ];
    let workspace = on_kept_node(&site(), &cases.map(|keys| published("site/a", keys)));
    assert_verdicts(
        &workspace,
        &["pass", "fail", "pass", "pass", "pass", "pass"],
    );

    // Before 4.0 the plugin takes the largest packet that MQTT has.
    let mut keys = json!({"properties": {"size": (16 << 20) + 1}, "queues": ["late"]});
    if is_rabbitmq_4_or_later() {
        keys["outcome"] = json!("channel-error");
        keys["queues"] = json!([]);
    }
    on_kept_node(&site(), &[published("site/a", keys)])
        .run("check --timeout 60")
        .exits(0);
}

#[test]
fn a_user_without_the_right_is_disconnected_and_the_next_publish_is_not_disturbed() {
    let mut cases = vec![refused("reader", "site/a"), refused("outsider", "site/a")];
    for number in 0..10 {
        cases.push(refused("device", &format!("site/other/{number}")));
        let keys = json!({"user": "device", "queues": ["readings"]});
        cases.push(published(&format!("site/device/{number}"), keys));
    }
    on_kept_node(&with_topic_permission(r"^site\.{username}\."), &cases)
        .run("check")
        .exits(0);
}

#[test]
fn a_topic_permission_that_is_written_with_slashes_fails_and_one_with_a_client_id_is_held() {
    let cases = [published(
        "site/a",
        json!({"user": "device", "queues": ["readings"]}),
    )];
    on_kept_node(&with_topic_permission("^site/.*"), &cases)
        .run("check")
        .exits(26)
        .prints("the broker closed the MQTT connection");
    on_kept_node(&with_topic_permission("^site.{client_id}"), &cases)
        .run("check")
        .exits(22)
        .prints("client id");
}

#[test]
fn a_named_broker_is_not_published_to() {
    let cases = [published("site/a", json!({"queues": ["readings"]}))];
    let workspace = Workspace::with_contract(&site(), &cases);
    workspace
        .run("check")
        .exits(25)
        .prints("only on a private node");
    assert!(workspace.sandboxes().is_empty());
}
