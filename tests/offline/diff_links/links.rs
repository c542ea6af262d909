//! Effects beyond shovels and federation.

use super::*;
use crate::diff_base::repository;
use serde_json::json;

const DESTINATION: &str = "/parameters/0/value/dest-uri";
const KEY: &str = "/parameters/0/value/dest-exchange-key";

/// A shovel takes what `outbox` gets in the vhost `shop`, and sends it on to `inbox` in `dr`.
fn shovelled() -> Value {
    json!({
        "vhosts": [{"name": "shop"}, {"name": "dr"}],
        "queues": [
            {"vhost": "shop", "name": "outbox", "durable": true},
            {"vhost": "dr", "name": "inbox", "durable": true},
        ],
        "bindings": [
            in_vhost("shop", binding("amq.direct", "outbox", "k")),
            in_vhost("dr", binding("amq.direct", "inbox", "orders")),
        ],
        "parameters": [{"vhost": "shop", "component": "shovel", "name": "move", "value": {
            "src-uri": "amqp:///shop", "src-queue": "outbox",
            "dest-uri": "amqp:///dr", "dest-exchange": "amq.direct", "dest-exchange-key": "orders",
        }}],
    })
}

/// The exchange `events` of `dr` is federated from `shop`.
fn federated() -> Value {
    let events = json!({"name": "events", "type": "topic"});
    json!({
        "vhosts": [{"name": "shop"}, {"name": "dr"}],
        "exchanges": [in_vhost("shop", events.clone()), in_vhost("dr", events)],
        "queues": [{"vhost": "dr", "name": "inbox", "durable": true}],
        "bindings": [in_vhost("dr", binding("events", "inbox", "order.#"))],
        "parameters": [{"vhost": "dr", "component": "federation-upstream", "name": "east",
            "value": {"uri": "amqp:///shop"}}],
        "policies": [{"vhost": "dr", "name": "federate", "pattern": "^events$", "apply-to": "exchanges",
            "priority": 0, "definition": {"federation-upstream": "east"}}],
    })
}

#[track_caller]
fn inbox_loses(old: &Value, new: &Value, options: &str) -> Value {
    let report = diff(old, new, &format!("{options} --fail-on loss --format json"))
        .exits(26)
        .json();
    let queue = &report["beyond"][0];
    assert_eq!(
        [&queue["vhost"], &queue["queue"], &queue["loses"]],
        [&json!("dr"), &json!("inbox"), &json!(true)]
    );
    report
}

#[test]
fn a_changed_key_loses_messages_beyond_the_shovel() {
    let new = edited(&shovelled(), KEY, "order");
    diff(&shovelled(), &shovelled(), "").exits(0);
    diff(&shovelled(), &new, "")
        .exits(26)
        .prints("with shovel move, inbox (vhost dr) loses messages")
        .prints("routes the key order to no queue");
    let report = inbox_loses(&shovelled(), &new, "--vhost shop");
    let change = &report["changes"][0];
    assert_eq!(change["before"]["queues"], json!([]));
    assert_eq!(
        change["beyond"]["lost"],
        json!([{"vhost": "dr", "queue": "inbox"}])
    );
    can_be_accepted(&shovelled(), &new);
    diff(&new, &shovelled(), "--fail-on loss")
        .exits(0)
        .prints("gains messages");
}

#[test]
fn a_removed_link_is_a_loss_and_a_renamed_one_is_not() {
    inbox_loses(
        &shovelled(),
        &edited(&shovelled(), "/parameters", json!([])),
        "",
    );
    diff(
        &shovelled(),
        &edited(&shovelled(), "/parameters/0/name", "carry"),
        "",
    )
    .exits(0);

    let upstream = "/policies/0/definition/federation-upstream";
    for new in [
        edited(&federated(), "/policies", json!([])),
        edited(&federated(), upstream, "west"),
    ] {
        inbox_loses(&federated(), &new, "");
        inbox_loses(&federated(), &new, "--vhost dr");
    }
}

#[test]
fn a_change_at_either_end_keeps_its_id_and_has_a_further_finding() {
    let without_links = |definitions: &Value| edited(definitions, "/parameters", json!([]));
    for binding in ["/bindings/0/routing_key", "/bindings/1/routing_key"] {
        let new = edited(&shovelled(), binding, "other");
        let linked = inbox_loses(&shovelled(), &new, "");
        let plain = diff(
            &without_links(&shovelled()),
            &without_links(&new),
            "--format json",
        )
        .json();
        let ids: Vec<_> = items(&linked["findings"])
            .iter()
            .map(|finding| &finding["id"])
            .collect();
        assert_eq!(ids.len(), 2);
        assert!(ids.contains(&&plain["findings"][0]["id"]));
        inbox_loses(&shovelled(), &new, "--vhost shop");
    }
}

#[test]
fn a_link_to_an_unmapped_host_is_named_if_more_than_its_password_changes() {
    let to = |uri: &str| edited(&shovelled(), DESTINATION, uri);
    let old = to("amqp://app:hunter2@dr.invalid/dr");
    diff(&old, &to("amqp://app:hunter3@dr.invalid/dr"), "")
        .exits(0)
        .prints("what lies beyond shovel move");
    for new in [
        edited(&old, KEY, "order"),
        to("amqp://app:hunter2@dr.invalid/other"),
    ] {
        diff(&old, &new, "")
            .exits(22)
            .prints("shovel move has changed")
            .never_prints("hunter");
        can_be_accepted(&old, &new);
    }
    let removed = edited(&old, "/parameters", json!([]));
    diff(&old, &removed, "--fail-on loss")
        .exits(26)
        .prints("shovel move has gone");
    equals_its_export(&old, "side is an export");
}

#[test]
fn a_broker_of_hosts_is_read_as_it_was_too() {
    let far = |key: &str| {
        json!({
            "vhosts": [{"name": "far"}],
            "queues": [{"vhost": "far", "name": "inbox", "durable": true}],
            "bindings": [in_vhost("far", binding("amq.direct", "inbox", key))],
        })
    };
    let folder = repository(&[
        (
            "routes.toml",
            "definitions = [\"own.json\"]\n[hosts]\n\"dr.invalid\" = \"far.json\"\n",
        ),
        (
            "own.json",
            &edited(&shovelled(), DESTINATION, "amqp://dr.invalid/far").to_string(),
        ),
        ("far.json", &far("orders").to_string()),
    ]);
    folder.run("diff --base main").exits(0);
    folder.write("far.json", far("other"));
    folder
        .run("diff --base main")
        .exits(26)
        .prints("inbox (vhost far) loses messages")
        .prints("main:far.json");
}

#[test]
fn an_export_keeps_the_links_that_have_no_login() {
    let mut with_set = edited(
        &federated(),
        "/policies/0/definition",
        json!({"federation-upstream-set": "all-east"}),
    );
    let set = json!({"component": "federation-upstream-set", "name": "all-east", "value": [{"upstream": "east"}]});
    push(&mut with_set["parameters"], in_vhost("dr", set));
    for source in [shovelled(), with_set] {
        let folder = sides(&source, &source);
        let export = folder.run("export old.json").exits(0).json();
        assert_eq!(
            items(&export["parameters"]).len(),
            items(&source["parameters"]).len()
        );
        diff(&source, &export, "")
            .exits(0)
            .never_prints("is an export");
    }
}

#[test]
fn a_renamed_key_starves_a_queue_beyond_a_link() {
    let sending = |key: &str| {
        let publish = json!({"vhost": "shop", "exchange": "events", "key": key});
        json!({"routeproof": {"format_version": 1, "complete": true, "publishes": [publish]}})
    };
    let folder = repository(&[
        ("infra.json", &federated().to_string()),
        ("orders.json", &sending("order.created").to_string()),
    ]);
    folder.write("orders.json", sending("order.placed"));
    folder.run("diff --base main .").exits(0);
    folder.write("orders.json", sending("orders.created"));
    let report = folder.run("diff --base main . --format json").exits(26);
    assert_eq!(report.json()["starved"], json!(["inbox"]));
}
