//! Drafts with the keys and headers that recordings saw.

use super::*;

fn recording(publishes: Value) -> Value {
    json!({"routeproof": {"format_version": 1, "complete": true, "publishes": publishes}})
}

fn publish(key: &str, headers: Value) -> Value {
    json!({"vhost": "/", "exchange": "orders", "key": key, "headers": headers})
}

/// The topology of `examples/`, and `recording` as `app.json`.
fn folder_with(recording: &Value) -> Folder {
    let folder = Folder::empty();
    fs::copy(
        project_path("examples/definitions.json"),
        folder.path("definitions.json"),
    )
    .unwrap();
    folder.write("app.json", recording);
    folder
}

const INIT: &str = "init definitions.json app.json";

#[test]
fn cases_have_the_real_keys_and_headers() {
    let folder = folder_with(&recording(json!([
        publish("order.se.created", json!({"trace": null})),
        publish("order.se.paid", json!({"tier": 1})),
        publish("order.se.paid", json!({"tier": 2})),
    ])));
    folder.run(INIT).exits(0).prints("reaches no queue");
    let cases = &draft_in(&folder, "routes.toml")["case"];
    assert_eq!(cases[0]["key"], "order.se.created");
    assert_eq!(cases[0].get("headers"), None);
    assert_eq!(cases[1]["headers"], json!({"tier": 1}));
    assert_eq!(cases[1]["queues"], json!(["ship.express"]));
    assert_eq!(cases[2]["outcome"], "returned");
    let text = folder.read("routes.toml");
    assert_eq!(
        text.matches("REVIEW: this recorded message reaches no queue")
            .count(),
        1
    );
    assert!(!text.contains("order.any.created"), "{text}");
    assert_eq!(unnoticed(&folder), [0; 0]);
}

#[test]
fn a_route_that_depends_on_a_header_that_was_not_kept_is_a_hold() {
    let folder = folder_with(&recording(json!([publish(
        "order.se.paid",
        json!({"tier": null})
    )])));
    folder.run(INIT).exits(22).prints("--keep-header tier");
    assert!(
        folder
            .read("routes.toml")
            .contains("# key = \"order.se.paid\"")
    );
    let before = folder.read("routes.toml");
    folder
        .run("init --append")
        .exits(22)
        .prints("--keep-header tier");
    assert_eq!(folder.read("routes.toml"), before);
}

#[test]
fn a_partial_recording_is_a_hold() {
    let mut partial = recording(json!([publish("order.se.created", json!({}))]));
    partial["routeproof"]["complete"] = false.into();
    folder_with(&partial)
        .run(INIT)
        .exits(22)
        .prints("app.json is a partial recording");
}

#[test]
fn append_adds_a_message_that_is_newly_recorded() {
    let first = publish("order.se.created", json!({}));
    let folder = folder_with(&recording(json!([first])));
    folder.run(INIT).exits(0);
    folder.write(
        "app.json",
        recording(json!([first, publish("order.no.created", json!({}))])),
    );
    folder.run("init --append").exits(0).prints("Added 1 case");
    folder.run("init --append").exits(0).prints("Added no case");
}

#[test]
fn no_case_expects_a_temporary_queue() {
    let mut recorded = recording(json!([
        publish("order.se.created", json!({})),
        publish("order.se.seen", json!({}))
    ]));
    recorded["queues"] = json!([{"vhost": "/", "name": "watcher", "durable": false, "auto_delete": true, "arguments": {}}]);
    recorded["bindings"] = json!([binding("orders", "watcher", "order.se.*")]);
    recorded["bindings"][0]["vhost"] = "/".into();
    let folder = folder_with(&recorded);
    folder.run(INIT).exits(0).never_prints("reaches no queue");
    assert!(!folder.read("routes.toml").contains("watcher"));
    assert_eq!(
        draft_in(&folder, "routes.toml")["case"][0]["reaches"],
        json!(["billing"])
    );
    folder.run("check --offline").exits(0);
}
