//! Edits that change no route, and make a loss likelier.

use super::{diff, edited, pair};
use crate::support::*;
use serde_json::{Value, json};

fn queue_with(arguments: Value) -> Value {
    json!({
        "exchanges": [{"name": "dead", "type": "fanout", "durable": true, "auto_delete": false}],
        "queues": [{"name": "q", "durable": true, "auto_delete": false, "arguments": arguments}],
        "policies": [],
    })
}

fn with_policy(definitions: &Value, definition: Value) -> Value {
    let policy = json!({"name": "p", "pattern": "^q$", "priority": 0, "definition": definition});
    edited(definitions, "/policies", json!([policy]))
}

/// The setting of each risk, or its kind if it has none.
fn risks(old: &Value, new: &Value) -> Vec<String> {
    let report = diff(old, new, "--format json").json();
    let name = |risk: &Value| {
        let name = risk.get("setting").unwrap_or(&risk["kind"]);
        name.as_str().unwrap().to_owned()
    };
    items(&report["risks"]).iter().map(name).collect()
}

#[test]
fn a_tighter_setting_is_a_risk_and_a_looser_one_is_not() {
    let stream = |age| json!({"x-queue-type": "stream", "x-max-age": age});
    let quorum = |limit| json!({"x-queue-type": "quorum", "x-delivery-limit": limit});
    #[rustfmt::skip]
    let edits = [
        (json!({}), json!({"x-max-length": 5}), "max-length"),
        (json!({"x-max-length": 9}), json!({"x-max-length": 5}), "max-length"),
        (json!({"x-max-length": 5, "x-overflow": "reject-publish"}), json!({"x-max-length": 5}), "max-length"),
        (json!({"x-max-length": 5}), json!({"x-max-length": 5, "x-max-length-bytes": 99}), "max-length-bytes"),
        (json!({"x-message-ttl": 9}), json!({"x-message-ttl": 5}), "message-ttl"),
        (json!({}), json!({"x-expires": 5}), "expires"),
        (stream("1D"), stream("23h"), "max-age"),
        (quorum(9), quorum(5), "delivery-limit"),
    ];
    for (looser, tighter, setting) in edits {
        let looser = queue_with(looser);
        let tighter = queue_with(tighter);
        assert_eq!(risks(&looser, &tighter), [setting]);
        assert!(risks(&tighter, &looser).is_empty(), "{setting}");
    }
}

#[test]
fn a_limit_that_nacks_or_dead_letters_is_no_risk() {
    let plain = queue_with(json!({}));
    let nacks = queue_with(json!({"x-max-length": 5, "x-overflow": "reject-publish"}));
    assert!(risks(&plain, &nacks).is_empty());
    let dead_letters_to =
        |name| queue_with(json!({"x-max-length": 5, "x-dead-letter-exchange": name}));
    assert!(risks(&plain, &dead_letters_to("dead")).is_empty());
    assert_eq!(risks(&plain, &dead_letters_to("daed")), ["max-length"]);
}

#[test]
fn a_policy_counts_where_it_takes_effect() {
    let limited = queue_with(json!({"x-max-length": 5}));
    let by_policy = |length| with_policy(&limited, json!({"max-length": length}));
    assert_eq!(risks(&limited, &by_policy(4)), ["max-length"]);
    assert!(risks(&limited, &by_policy(6)).is_empty());

    // On a stream the policy beats a lower argument, so removing it shortens the life.
    let stream = queue_with(json!({"x-queue-type": "stream", "x-max-age": "1D"}));
    let kept_longer = with_policy(&stream, json!({"max-age": "7D"}));
    assert_eq!(risks(&kept_longer, &stream), ["max-age"]);
}

#[test]
fn flags_and_types_that_last_less_long_are_risks() {
    let plain = queue_with(json!({}));
    for section in ["queues", "exchanges"] {
        let transient = edited(&plain, &format!("/{section}/0/durable"), false);
        assert_eq!(risks(&plain, &transient), ["lost-durability"]);
        let auto_delete = edited(&plain, &format!("/{section}/0/auto_delete"), true);
        assert_eq!(risks(&plain, &auto_delete), ["shorter-life"]);
    }
    let quorum = queue_with(json!({"x-queue-type": "quorum"}));
    assert_eq!(risks(&quorum, &plain), ["lost-durability"]);
    assert_eq!(risks(&plain, &quorum), ["delivery-limit"]);
}

#[test]
fn a_risk_fails_only_under_strict_and_until_it_is_accepted() {
    let limited_to = |length| queue_with(json!({"x-max-length": length}));
    let folder = pair(&limited_to(1000), &limited_to(10));
    let diff = |flags| folder.run(&format!("diff old.json new.json {flags}"));
    for format in ["--format human", "--format markdown"] {
        let text = diff(format).exits(0).stdout;
        let risk = text.find("queue q now discards messages past max-length 10, down from 1000");
        assert!(risk.unwrap() < text.find("No change").unwrap(), "{text}");
    }
    diff("--strict --write-accept list").exits(26);
    diff("--strict --accept list")
        .exits(0)
        .never_prints("Stale");

    folder.write("new.json", limited_to(9));
    diff("--strict --accept list").exits(26);
}

#[test]
fn a_quorum_queue_stops_nacking_under_reject_publish_dlx() {
    let of_type = |queue_type| {
        queue_with(json!({
            "x-queue-type": queue_type,
            "x-max-length": 5,
            "x-overflow": "reject-publish-dlx",
            "x-dead-letter-exchange": "dead",
        }))
    };
    diff(&of_type("classic"), &of_type("quorum"), "")
        .prints("queue q no longer nacks the publisher when it is full");
}

#[test]
fn a_queue_that_expires_before_its_ttl_loses_its_messages() {
    let expiring_after = |expires| {
        queue_with(json!({
            "x-message-ttl": 3000,
            "x-expires": expires,
            "x-dead-letter-exchange": "",
            "x-dead-letter-routing-key": "work",
        }))
    };
    let mut old = expiring_after(9000);
    let mut new = expiring_after(1000);
    for definitions in [&mut old, &mut new] {
        push(
            &mut definitions["queues"],
            json!({"name": "work", "durable": true}),
        );
    }
    diff(&old, &new, "--fail-on loss")
        .exits(26)
        .prints("work loses messages")
        .prints("is deleted after 1000 ms unused");
}
