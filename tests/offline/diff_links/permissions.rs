//! What a user can no longer publish or read.

use super::*;
use crate::diff_base::repository;
use serde_json::json;

const WRITE: &str = "/permissions/0/write";
const KEYS: &str = "/topic_permissions/0/write";

/// The user `app` may do anything. `site.#` leads from `amq.topic` to the queue `readings`.
fn plant() -> Value {
    json!({
        "vhosts": [{"name": "/"}],
        "users": [{"name": "app", "password_hash": "hunter2", "tags": ""}],
        "permissions": [{"user": "app", "vhost": "/", "configure": ".*", "write": ".*", "read": ".*"}],
        "topic_permissions": [
            {"user": "app", "vhost": "/", "exchange": "amq.topic", "write": ".*", "read": ".*"},
        ],
        "queues": [{"vhost": "/", "name": "readings", "durable": true}],
        "bindings": [in_vhost("/", binding("amq.topic", "readings", "site.#"))],
    })
}

#[test]
fn a_lost_right_to_write_has_an_example() {
    let new = edited(&plant(), WRITE, r"^amq\.topic$");
    diff(&plant(), &new, "--fail-on loss")
        .exits(26)
        .prints("user app can no longer publish to the default exchange")
        .prints("\"\" <- readings as user app")
        .never_prints("hunter2");
    let report = diff(&plant(), &new, "--format json").json();
    assert_eq!(report["changes"][0]["message"]["user"], "app");
    assert_eq!(report["changes"][0]["after"]["outcome"], "channel-error");
    can_be_accepted(&plant(), &new);

    diff(&new, &plant(), "")
        .exits(0)
        .prints("rights that users gain");
    let only_what_routes = edited(&plant(), WRITE, r"^amq\.(topic|default)$");
    diff(&plant(), &only_what_routes, "").exits(0);
}

#[test]
fn a_lost_right_to_read_names_the_queue() {
    let new = edited(&plant(), "/permissions/0/read", "^jobs$");
    diff(&plant(), &new, "--format markdown")
        .exits(26)
        .prints("user app can no longer read readings");
    can_be_accepted(&plant(), &new);
    diff(
        &plant(),
        &edited(&plant(), "/permissions/0/read", "^read"),
        "",
    )
    .exits(0);
}

#[test]
fn topic_permissions_are_compared_for_every_routed_key() {
    let with_keys = |pattern: &str| edited(&plant(), KEYS, pattern);
    for (old, new, lost_key) in [
        (".*", "^site/.*", Some("site.any")),
        (r"^site\.(eu|us)$", r"^site\.eu$", Some("site.us")),
        (
            r"^site\.{username}\.",
            r"^site\.{username}\.[^x]",
            Some("site.app.x"),
        ),
        (r"^site\.\d+$", r"^site\.\d{1,3}$", Some("site.0000")),
        (r"^site\.eu$", r"^site\.(eu|us)$", None),
        (r"^(site|plant)\.", r"^site\.", None),
        (r"^site\.[ab]$", r"^site\.(a|b)$", None),
    ] {
        let report = diff(&with_keys(old), &with_keys(new), "--format json");
        let report = report.exits(if lost_key.is_some() { 26 } else { 0 }).json();
        assert_eq!(
            report["changes"][0]["message"]["key"].as_str(),
            lost_key,
            "{old} {new}"
        );
    }
    let with_lookahead = with_keys(r"^(?!site\.secret)");
    diff(&plant(), &with_lookahead, "")
        .exits(22)
        .prints("could not be compared for every key");
}

#[test]
fn the_last_user_and_the_last_permission_are_missed() {
    let no_permission = edited(&plant(), "/permissions", json!([]));
    diff(&plant(), &no_permission, "")
        .exits(26)
        .prints("user app has no permission");
    let no_user = edited(&no_permission, "/users", json!([]));
    diff(&plant(), &no_user, "")
        .exits(26)
        .prints("there is no user app");
}

#[test]
fn a_side_that_does_not_speak_of_permissions_is_not_compared_unless_it_did_before() {
    equals_its_export(&plant(), "side lists none");

    let mut topology_alone = plant();
    for key in ["users", "permissions", "topic_permissions"] {
        topology_alone.as_object_mut().unwrap().remove(key);
    }
    diff(&plant(), &topology_alone, "")
        .exits(0)
        .prints("since the new side lists none");

    let folder = repository(&[("definitions.json", &plant().to_string())]);
    folder.write("definitions.json", topology_alone);
    folder
        .run("diff --base main definitions.json")
        .exits(26)
        .prints("can no longer publish");
}
