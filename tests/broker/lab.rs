//! The lab's verdicts.

use crate::support::*;
use serde_json::{Value, json};

pub const GOOD: &str = "publish --routing-key work.ok --mandatory";
/// Part of the lab's message, which only its publish puts on the wire.
pub const BODY: &str = r#""job":"inert""#;

fn policy(vhost: &str, kind: &str, definition: Value) {
    let policy = json!({"pattern": "^lab", "apply-to": "queues", "definition": definition});
    SHARED
        .server
        .api("PUT", &format!("{kind}/{vhost}/meddler"), policy);
}

#[track_caller]
fn assert_row(row: &Value, outcome: &str, decision: &str, sent: bool) {
    assert_eq!(
        json!([row["api_outcome"], row["decision"], row["sent"]]),
        json!([outcome, decision, sent])
    );
}

#[test]
fn the_matrix_shows_a_confirm_without_a_delivery() {
    let (dir, vhost) = Dir::lab();
    let report = dir.run("matrix --format json").exits(0).json();
    let seen = report["scenarios"].as_array().unwrap().iter();
    let seen = seen.map(|s| {
        json!([
            s["scenario"],
            s["publish_exit"],
            s["received_count"],
            s["attempt"]["decision"]
        ])
    });
    let expected = json!([
        ["correct_optional", 0, 1, "hold"],
        ["typo_optional", 0, 0, "hold"],
        ["typo_mandatory", 20, 0, "repair"],
        ["correct_mandatory", 0, 1, "accept"],
        ["missing_exchange", 24, 0, "repair"],
    ]);
    assert_eq!(seen.collect::<Value>(), expected);
    dir.run("matrix").exits(0).says("5 of 5 met");
    assert_eq!(
        dir.run("archive --format json").exits(0).json()["verdict"],
        "pass"
    );
    policy(&vhost, "policies", json!({"message-ttl": 60000}));
    dir.run("matrix").exits(23).says("policy meddler is set");
}

#[test]
fn each_answer_has_its_code_and_row() {
    let (dir, vhost) = Dir::lab();
    let row = dir.run(GOOD).exits(0).json();
    assert_row(&row, "confirmed_no_exception", "accept", true);
    assert_eq!(
        json!([
            row["queue_after"]["message_count"],
            row["queue_after"]["queue_type"]
        ]),
        json!([1, "classic"])
    );
    let drained = dir.run("drain").exits(0).json();
    assert_eq!(
        drained["received"][0]["publish_attempt_id"],
        row["publish_attempt_id"]
    );
    assert_eq!(drained["after"]["message_count"], 0);

    let row = dir
        .run("publish --routing-key work.typo --mandatory")
        .exits(20)
        .json();
    assert_row(&row, "unroutable_returned_then_acked", "repair", true);
    assert_eq!(row["returned_messages"][0]["reply_code"], 312);
    let row = dir
        .run(&format!("{GOOD} --exchange lab.missing"))
        .exits(24)
        .json();
    assert_row(&row, "channel_closed_by_broker", "repair", true);
    assert_eq!(row["reply_code"], 404);
    policy(
        &vhost,
        "policies",
        json!({"max-length": 0, "overflow": "reject-publish"}),
    );
    assert_row(
        &dir.run(GOOD).exits(21).says("policy meddler").json(),
        "nacked",
        "hold",
        true,
    );
    assert_eq!(dir.records("artifacts/ledger.jsonl").len(), 4);
    let queues = SHARED.server.api(
        "GET",
        &format!("queues/{vhost}?disable_stats=true"),
        Value::Null,
    );
    assert_eq!(
        queues.as_array().unwrap().len(),
        1,
        "a witness was left: {queues}"
    );
}

#[test]
fn every_change_to_the_fixture_is_named() {
    let api = |method, path: String, body| drop(SHARED.server.api(method, &path, body));
    let bind = |vhost: &str, key| {
        api(
            "POST",
            format!("bindings/{vhost}/e/lab.direct/q/lab.jobs"),
            json!({"routing_key": key}),
        )
    };
    let redeclare = |vhost: &str, object: &str, settings| {
        let path = object.replace('/', &format!("/{vhost}/"));
        api("DELETE", path.clone(), Value::Null);
        api("PUT", path, settings);
        bind(vhost, "work.ok");
    };
    // What is said, whether it outlasts a reset, and the change.
    type Change<'a> = (&'a str, bool, &'a dyn Fn(&str));
    let changes: [Change; 5] = [
        ("policy meddler is set", true, &|vhost| {
            policy(vhost, "policies", json!({"max-length": 9}))
        }),
        ("operator policy meddler", true, &|vhost| {
            policy(vhost, "operator-policies", json!({"max-length": 9}))
        }),
        ("(work.typo) is extra", false, &|vhost| {
            bind(vhost, "work.typo")
        }),
        ("alternate-exchange", false, &|vhost| {
            let settings = json!({"type": "direct", "durable": true, "arguments": {"alternate-exchange": "amq.fanout"}});
            redeclare(vhost, "exchanges/lab.direct", settings);
        }),
        ("quorum", false, &|vhost| {
            redeclare(
                vhost,
                "queues/lab.jobs",
                json!({"durable": true, "arguments": {"x-queue-type": "quorum"}}),
            );
        }),
    ];
    for (named, outlasts, change) in changes {
        let (dir, vhost) = Dir::lab();
        change(&vhost);
        assert_eq!(
            dir.run(GOOD).exits(23).says(named).json()["decision"],
            "hold"
        );
        dir.run("inspect").exits(23).says(named);
        dir.run("reset").exits(if outlasts { 23 } else { 0 });
    }
    let (dir, vhost) = Dir::lab();
    api(
        "DELETE",
        format!("bindings/{vhost}/e/lab.direct/q/lab.jobs/work.ok"),
        Value::Null,
    );
    dir.run(GOOD).exits(20).says("(work.ok) is missing");
}

#[test]
fn without_the_api_the_lab_works_and_says_what_it_did_not_check() {
    let (_, vhost) = Dir::lab();
    let plain = SHARED.server.user("", &vhost, ".*");
    for dir in [
        Dir::on(&plain),
        Dir::new().with("ROUTEPROOF_URL", &plain.url),
    ] {
        let dir = dir.with("LAB_AMQP_VHOST", &vhost);
        dir.run("matrix")
            .exits(0)
            .says("the topology was not checked");
        assert_eq!(dir.run(GOOD).exits(0).json()["topology_checked"], false);
        assert!(dir.evidence().contains("topology was not checked"));
    }
}

#[test]
fn a_foreign_message_is_left_and_only_its_digest_kept() {
    let (dir, vhost) = Dir::lab();
    let client = SHARED.server.client(&vhost);
    client.publish("", "lab.jobs", "card 4111");
    dir.run(GOOD).exits(0);
    dir.run("drain")
        .exits(23)
        .says("foreign message")
        .hides("card 4111");
    assert!(!dir.evidence().contains("card 4111"));
    assert_eq!(
        client
            .take("lab.jobs")
            .into_iter()
            .map(|(body, _)| body)
            .collect::<Vec<_>>(),
        [b"card 4111"]
    );
}

#[test]
fn a_stale_a_doubled_and_a_vanished_copy_are_interference() {
    let (dir, vhost) = Dir::lab();
    let client = SHARED.server.client(&vhost);
    dir.run(GOOD).exits(0);
    let (body, properties) = client.take("lab.jobs").remove(0);
    let put_back = || client.publish_with("", "lab.jobs", &body, properties.clone());
    dir.run("drain").exits(23).says("is gone");
    put_back();
    put_back();
    dir.run("drain").exits(23).says("doubled copy");
    dir.run("reset").exits(0);
    put_back();
    dir.run("drain").exits(23).says("stale copy");
}

#[test]
fn reset_counts_what_it_discards_and_refuses_a_consumer_and_the_root_vhost() {
    let (dir, vhost) = Dir::lab();
    dir.run(GOOD).exits(0);
    assert_eq!(dir.run("setup").exits(0).json()["discarded_messages"], 1);
    assert_eq!(
        of_kind(&dir.records("artifacts/snapshots.jsonl"), "reset")
            .last()
            .unwrap()["discarded_messages"],
        1
    );
    dir.run("reset --vhost /").exits(25);

    let client = SHARED.server.client(&vhost);
    let _consumer = client.consume("lab.jobs");
    for command in ["reset", "inspect", "drain"] {
        dir.run(command).exits(23).says("1 consumer");
    }
    assert_row(
        &dir.run(GOOD).exits(23).json(),
        "fixture_interference_consumers_present",
        "hold",
        false,
    );
}

#[test]
fn reset_creates_nothing_in_a_vhost_that_serves_something_else() {
    let vhost = SHARED.server.vhost(direct(&[("theirs", json!({}))]));
    Dir::on(&SHARED.server)
        .run(&format!("reset --vhost {vhost}"))
        .exits(23)
        .says("nothing was created");
    assert_eq!(
        SHARED
            .server
            .try_api("GET", &format!("queues/{vhost}/lab.jobs"), &Value::Null)
            .0,
        404
    );
}

#[test]
fn a_missing_queue_is_a_setup_error() {
    let (dir, vhost) = Dir::lab();
    SHARED
        .server
        .api("DELETE", &format!("queues/{vhost}/lab.jobs"), Value::Null);
    for command in [GOOD, "inspect", "drain"] {
        dir.run(command).exits(25).says("run `routeproof reset`");
    }
}

#[test]
fn never_connecting_is_told_from_a_lost_confirm() {
    let dir = Dir::new().with("LAB_AMQP_PORT", &free_port().to_string());
    assert_row(
        &dir.run(GOOD).exits(22).json(),
        "unknown_transport_or_connection_outcome",
        "hold",
        false,
    );
    dir.run("reset").exits(25);
    dir.run("matrix").exits(25);
    Dir::new().run(GOOD).exits(25).says("routeproof broker up");
}

#[test]
fn a_confirm_stands_when_the_connection_drops_after_it() {
    let (dir, _) = Dir::lab();
    let mut is_published = false;
    let tap = Tap::new(&SHARED.server.url, move |piece| {
        if std::mem::replace(&mut is_published, piece.contains(BODY)) {
            Flow::Cut
        } else {
            Flow::Pass
        }
    });
    let row = dir
        .run(&format!("{GOOD} --url {}", tap.url))
        .exits(0)
        .json();
    assert_row(&row, "confirmed_no_exception", "accept", true);
    assert_eq!(row["queue_after"], Value::Null);
}

#[test]
fn a_confirm_that_never_comes_is_held_until_a_drain_finds_the_message() {
    let (dir, _) = Dir::lab();
    let tap = Tap::at(&SHARED.server.url, BODY, || Flow::Deafen);
    let row = dir
        .run(&format!("{GOOD} --timeout 3 --url {}", tap.url))
        .exits(22)
        .says("no answer within 3s")
        .json();
    assert_row(
        &row,
        "unknown_transport_or_connection_outcome",
        "hold",
        true,
    );
    let id = row["publish_attempt_id"].as_str().unwrap();
    assert_eq!(dir.run("inspect").exits(0).json()["on_hold"], json!([id]));
    dir.run(&format!("republish {id}"))
        .exits(22)
        .says("risks a duplicate");
    assert_eq!(dir.run("drain").exits(0).json()["resolved"], json!([id]));
    assert_eq!(dir.run("inspect").exits(0).json()["on_hold"], json!([]));
    let again = dir
        .run(&format!("republish {id} --allow-duplicate"))
        .exits(0)
        .json();
    assert_eq!(
        json!([again["republish_of"], again["allow_duplicate"]]),
        json!([id, true])
    );
}

#[test]
fn a_known_failure_is_republished_once() {
    let (dir, _) = Dir::lab();
    let failed = dir
        .run("publish --routing-key work.typo --mandatory")
        .exits(20)
        .json();
    let repair = format!(
        "republish {} --routing-key work.ok",
        failed["publish_attempt_id"].as_str().unwrap()
    );
    let again = dir.run(&repair).exits(0).json();
    assert_ne!(again["publish_attempt_id"], failed["publish_attempt_id"]);
    assert_eq!(
        [
            &again["republish_of"],
            &again["logical_message_id"],
            &again["payload_sha256"]
        ],
        [
            &failed["publish_attempt_id"],
            &failed["logical_message_id"],
            &failed["payload_sha256"]
        ]
    );
    dir.run(&repair).exits(22).says("already republished");
    dir.run(&format!("republish {}", uuid::Uuid::nil()))
        .exits(2);
}

#[test]
fn env_records_what_the_broker_reports_and_needs_none() {
    let (dir, _) = Dir::lab();
    let manifest = dir
        .run("env")
        .exits(0)
        .hides(&SHARED.server.password())
        .json();
    assert_eq!(
        json!([
            manifest["broker"]["rabbitmq_version"],
            manifest["broker"]["policies"]
        ]),
        json!([SHARED.version, []])
    );
    assert_eq!(
        dir.records("artifacts/snapshots.jsonl").last().unwrap()["phase"],
        "environment-manifest"
    );
    assert_eq!(
        Dir::new().run("env").exits(0).says("no broker").json()["broker"],
        Value::Null
    );
}

#[test]
fn the_owners_script_can_be_repeated_and_touches_only_its_own() {
    let node = OwnNode::start("", None);
    let script = |verbs: &str| {
        node.dir.shell(&format!(
            "for verb in {verbs}; do {ROOT}/broker-lab.sh $verb; done"
        ))
    };
    script("bootstrap bootstrap").exits(0);
    let port = |url: &str| url.rsplit(':').next().unwrap().to_owned();
    let dir = Dir::new().with("LAB_AMQP_PORT", &port(&node.server.url));
    dir.run(&format!(
        "matrix --api-url http://127.0.0.1:{}",
        port(&node.server.api_url)
    ))
    .exits(0)
    .hides("not checked");
    script("evidence").exits(0).says("lab.jobs");
    script("cleanup").exits(0);
    assert!(!node.server.has_vhost("routeproof-lab"));
    let theirs = node.server.vhost(json!({}));
    node.dir
        .shell(&format!(
            "LAB_AMQP_USER=admin LAB_AMQP_VHOST={theirs} {ROOT}/broker-lab.sh cleanup"
        ))
        .exits(0)
        .says("left the user");
    assert!(node.server.has_vhost(&theirs));
    script("nonsense").exits(2);
}
