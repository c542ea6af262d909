//! What `explain` and `check --offline` make of a message's user and its own properties.

use crate::{links::Vhosts, support::*};
use serde_json::{Value, json};

/// The fanout exchange `x` feeds `q`, which has these arguments and dead-letters to `dead`.
fn with_queue(mut arguments: Value) -> Vhosts {
    arguments["x-dead-letter-exchange"] = json!("");
    arguments["x-dead-letter-routing-key"] = json!("dead");
    Vhosts::new(&["/"])
        .exchange("/", "x", "fanout", json!({}))
        .queue("/", "q", arguments)
        .queue("/", "dead", json!({}))
        .bind("/", "x", "", "q")
}

/// The outcome and the queues of a publish to `x`.
fn predicted(vhosts: &Vhosts, arguments: &str) -> Value {
    let explain = vhosts.explain(&format!("--exchange x --format json {arguments}"));
    let report = explain.exits(0).json();
    json!([report["outcome"], report["queues"]])
}

#[test]
fn every_recorded_publish_of_a_user_is_predicted_for_each_series() {
    let rows = data_rows("permissions.jsonl");
    assert_eq!(rows.len(), 32);
    for row in rows {
        let publish = &row["publish"];
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let mut arguments = vec![
            "explain".to_owned(),
            "-".into(),
            "--format=json".into(),
            "--vhost=shop".into(),
            format!("--user={}", text(&publish["user"])),
            format!("--exchange={}", text(&publish["exchange"])),
            format!("--key={}", text(&publish["routing_key"])),
        ];
        for (name, value) in publish["headers"].as_object().into_iter().flatten() {
            arguments.push(format!("--header={name}={value}"));
        }
        for (name, value) in publish["properties"].as_object().into_iter().flatten() {
            arguments.push(format!("--property={name}={}", text(value)));
        }
        for (series, version) in [("3.13", "3.13.7"), ("4.1", "4.1.3"), ("4.2", "4.2.5")] {
            let observed = row["observed_on"].get(version).unwrap_or(&row["observed"]);
            let outcome = text(&observed["outcome"])
                .replace("ack", "confirmed")
                .replace('_', "-");
            let all = arguments
                .iter()
                .map(String::as_str)
                .chain(["--rabbitmq", series]);
            let report = run_arguments(all, &row["definitions"]).exits(0).json();
            assert_eq!(report["outcome"], outcome, "{} on {series}", row["name"]);
            assert_eq!(
                report["queues"], observed["queues"],
                "{} on {series}",
                row["name"]
            );
        }
    }
}

#[test]
fn a_refused_user_fails_the_case_with_the_line_of_the_permission() {
    let case = ["exchange = ''\nkey = 'q'\nuser = 'app'\nqueues = ['q']"];
    with_queue(json!({}))
        .user("/", "app", r"^amq\.default$")
        .check(&case)
        .exits(0);
    with_queue(json!({}))
        .user("/", "app", "^q$")
        .check(&case)
        .exits(26)
        .prints(
            "user app has no write access to exchange amq.default: its permission is ^q$   d.json:",
        );
}

#[test]
fn a_user_whose_permissions_are_not_known_never_passes() {
    let listed = with_queue(json!({})).user("/", "app", ".*");
    let unread = listed
        .clone()
        .with("permissions", json!({"vhost": "/", "user": "app"}));
    for (vhosts, user, reason) in [
        (
            with_queue(json!({})),
            "app",
            "the sources list no permissions",
        ),
        (listed, "ghost", "no source lists user ghost"),
        (unread, "app", "could not be read"),
    ] {
        for expected in ["queues = ['q']", "outcome = 'channel-error'"] {
            let case = format!("exchange = 'x'\nuser = '{user}'\n{expected}");
            vhosts.check(&[&case]).exits(22).prints(reason);
        }
        vhosts
            .explain(&format!("--exchange x --user {user}"))
            .exits(22)
            .prints(reason);
    }
}

#[test]
fn a_user_without_a_permission_in_the_vhost_is_refused_and_an_impersonator_sets_any_user_id() {
    let vhosts = with_queue(json!({}))
        .user("/", "app", ".*")
        .user("/", "relay", ".*")
        .with("users", json!({"name": "relay", "tags": ["impersonator"]}))
        .with("users", json!({"name": "outsider", "tags": []}));
    let refused = json!(["channel-error", []]);
    assert_eq!(predicted(&vhosts, "--user outsider"), refused);
    assert_eq!(
        predicted(&vhosts, "--user app --property user_id=bob"),
        refused
    );
    assert_eq!(
        predicted(&vhosts, "--user relay --property user_id=bob"),
        json!(["confirmed", ["q"]])
    );
}

#[test]
fn an_mqtt_topic_is_routed_and_checked_as_a_key() {
    let with_pattern = |pattern: &str| {
        let permission = json!({"vhost": "/", "user": "device", "exchange": "amq.topic", "write": pattern, "read": ""});
        Vhosts::new(&["/"])
            .bound_queue("/", "amq.topic", "site.#", "readings")
            .user("/", "device", ".*")
            .with("topic_permissions", permission)
    };
    let publish = "--mqtt site/a --user device";
    with_pattern(r"^site\.")
        .explain(publish)
        .prints("confirmed and to reach readings");
    with_pattern("^site/")
        .explain(publish)
        .prints("is disconnected");
    with_pattern("^site.{client_id}")
        .explain(publish)
        .exits(22)
        .prints("id of the MQTT client");
    with_pattern("").explain("--mqtt other/a").prints("0x10");
    with_pattern("")
        .explain("--mqtt other --header CC=site")
        .prints("0x10");
    with_pattern("").explain("--mqtt site/#").exits(2);
    with_pattern("")
        .explain("--mqtt site --exchange x")
        .exits(2);
    with_pattern("")
        .explain("--mqtt site --property priority=1")
        .exits(2);
}

#[test]
fn an_expiration_moves_a_message_once() {
    let vhosts = with_queue(json!({}));
    let steps = "exchange = 'x'\nqueues = ['q']\nthen = [{ expire = 'q', queues = ['dead'] }";
    let expiring = "properties = { expiration = 100 }\n";
    vhosts.check(&[expiring, steps, "]"]).exits(0);
    vhosts.check(&[steps, "]"]).exits(26);
    vhosts
        .check(&[expiring, steps, ", { expire = 'dead', queues = [] }]"])
        .exits(26);
    with_queue(json!({"x-expires": 50}))
        .check(&[expiring, steps, "]"])
        .exits(26)
        .prints("is deleted after 50 ms unused");
    vhosts
        .explain("--exchange x --property expiration=100")
        .prints("only at the head of the queue")
        .prints("on reject or expire: goes to dead");
}

#[test]
fn an_expiration_of_zero_leaves_at_once_but_for_a_stream_and_one_too_long_is_refused() {
    let vhosts = with_queue(json!({}));
    assert_eq!(
        predicted(&vhosts, "--property expiration=0"),
        json!(["confirmed", ["dead"]])
    );
    assert_eq!(
        predicted(&vhosts, "--property expiration=315360000000"),
        json!(["confirmed", ["q"]])
    );
    assert_eq!(
        predicted(&vhosts, "--property expiration=315360000001"),
        json!(["channel-error", []])
    );
    let stream = Vhosts::new(&["/"])
        .exchange("/", "x", "fanout", json!({}))
        .queue("/", "q", json!({"x-queue-type": "stream"}))
        .bind("/", "x", "", "q");
    assert_eq!(
        predicted(&stream, "--property expiration=0"),
        json!(["confirmed", ["q"]])
    );
    vhosts
        .explain("--exchange x --property expiration=soon")
        .exits(2);
    vhosts
        .explain("--exchange x --property colour=red")
        .exits(2);
}

#[test]
fn a_body_above_a_limit_is_dead_lettered_nacked_or_refused() {
    let limited = |queue_type: &str, overflow: &str| {
        with_queue(
            json!({"x-queue-type": queue_type, "x-overflow": overflow, "x-max-length-bytes": 100}),
        )
    };
    for (vhosts, size, expected) in [
        (
            limited("classic", "drop-head"),
            100,
            json!(["confirmed", ["q"]]),
        ),
        (
            limited("classic", "drop-head"),
            101,
            json!(["confirmed", ["dead"]]),
        ),
        (
            limited("classic", "reject-publish"),
            101,
            json!(["nacked", []]),
        ),
        (
            limited("quorum", "reject-publish"),
            101,
            json!(["confirmed", ["q"]]),
        ),
        (with_queue(json!({})), 16 << 20, json!(["confirmed", ["q"]])),
        (
            with_queue(json!({})),
            (16 << 20) + 1,
            json!(["channel-error", []]),
        ),
    ] {
        assert_eq!(
            predicted(&vhosts, &format!("--property size={size}")),
            expected,
            "{size}"
        );
    }
    let on_3_13 = predicted(
        &with_queue(json!({})),
        "--property size=20000000 --rabbitmq 3.13",
    );
    assert_eq!(on_3_13, json!(["confirmed", ["q"]]));
}

#[test]
fn explain_says_what_a_priority_counts_for_and_what_a_hash_exchange_reads() {
    let priority = "--exchange x --property priority=9";
    with_queue(json!({"x-max-priority": 5}))
        .explain(priority)
        .prints("counts as 5");
    with_queue(json!({}))
        .explain(priority)
        .prints("ignores its priority");
    let hashing = Vhosts::new(&["/"])
        .exchange(
            "/",
            "x",
            "x-consistent-hash",
            json!({"hash-property": "message_id"}),
        )
        .bound_queue("/", "x", "1", "a")
        .bound_queue("/", "x", "1", "b");
    hashing
        .explain("--exchange x")
        .exits(22)
        .prints("this message has none");
    hashing
        .explain("--exchange x --property message_id=7")
        .prints("picks by the property message_id")
        .never_prints("has none");
}
