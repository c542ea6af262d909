//! `export`: what it keeps, and what it leaves out and names.

use crate::support::*;
use serde_json::{Value, json};

fn shovel(name: &str, destination: Value) -> Value {
    let value = json!({"src-uri": "amqp:///shop", "src-queue": "billing", "dest-uri": destination, "dest-queue": "copy"});
    json!({"vhost": "shop", "component": "shovel", "name": name, "value": value})
}

#[test]
fn an_export_exports_as_itself_and_compares_equal_to_its_source() {
    let folder = Folder::empty();
    folder.write("shop.json", SHOP);
    let exported = folder.run("export shop.json").exits(0).json();
    for section in ["exchanges", "queues", "bindings", "policies"] {
        assert_eq!(
            items(&exported[section]).len(),
            items(&shop()[section]).len(),
            "{section}"
        );
        assert!(
            items(&exported[section])
                .iter()
                .all(|object| object["vhost"] == "shop")
        );
    }
    folder.write("export.json", &exported);
    assert_eq!(
        folder.run("export export.json").exits(0).json()["queues"],
        exported["queues"]
    );
    folder.run("diff shop.json export.json --strict").exits(0);
}

#[test]
fn a_mistake_is_kept_and_warned_of_and_no_queue_type_is_added() {
    let definitions = json!({
        "vhosts": [{"name": "v", "metadata": {"default_queue_type": "quorum"}}],
        "queues": [{"vhost": "v", "name": "q", "durable": true, "arguments": {"x-message-ttl": "5"}}],
    });
    let exported = run_with_stdin("export -", definitions)
        .exits(0)
        .prints("warning: <stdin>:1")
        .json();
    assert_eq!(
        exported["queues"][0]["arguments"],
        json!({"x-message-ttl": "5"})
    );
    assert_eq!(
        exported["vhosts"][0]["metadata"]["default_queue_type"],
        "quorum"
    );
}

#[test]
fn users_and_links_with_a_login_are_left_out_and_named() {
    let mut definitions = shop();
    definitions["users"] =
        json!([{"name": "app", "password": "hunter2", "password_hash": "hunter2", "tags": ""}]);
    definitions["permissions"] =
        json!([{"user": "app", "vhost": "shop", "configure": "", "write": ".*", "read": ""}]);
    let kept = shovel("local", json!("amqp:///shop"));
    definitions["parameters"] = json!([
        kept,
        shovel("remote", json!(["amqp://dr", "amqp://me:hunter2@dr"])),
        shovel("encrypted", json!("amqps://dr?password=hunter2")),
    ]);
    let finished = run_with_stdin("export -", definitions)
        .exits(0)
        .prints("the users app")
        .prints("shovel remote")
        .prints("shovel encrypted")
        .never_prints("hunter2");
    let exported = finished.json();
    assert_eq!(exported["parameters"], json!([kept]));
    assert_eq!(exported.get("users").or(exported.get("permissions")), None);
}
