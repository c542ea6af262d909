//! Permissions that the broker refuses, and what nobody may read or write.

use super::lint;
use crate::{
    lint_rules::{Vhost, dead_letter_to, wait_then},
    support::*,
};
use serde_json::{Value, json};

const UNREADABLE: &str = "warning[queue-unreadable]";
const UNWRITABLE: &str = "warning[exchange-unwritable]";

fn site(key: &str) -> Vhost {
    Vhost::new().subscriber("amq.topic", "readings", key)
}

/// `vhost` as `/`, with the one user `app`.
fn with_user(vhost: &Vhost, write: &str, read: &str) -> Value {
    let mut definitions = vhost.named("/");
    definitions["users"] = json!([{"name": "app", "password_hash": "", "tags": ""}]);
    definitions["permissions"] =
        json!([{"user": "app", "vhost": "/", "configure": "", "write": write, "read": read}]);
    definitions
}

#[test]
fn somebody_must_be_allowed_to_read_and_to_write() {
    lint(&site("#").named("/"), 0).gets(&[]);
    lint(&with_user(&site("#"), "topic", "^readings$"), 0).gets(&[]);
    lint(&with_user(&site("#"), "topic", "^reading$"), 0)
        .gets(&[UNREADABLE])
        .says(UNREADABLE, "queue readings");
    lint(&with_user(&site("#"), "", ".*"), 0)
        .gets(&[UNWRITABLE])
        .says(UNWRITABLE, "exchange amq.topic");

    let mut with_unread_user = with_user(&site("#"), "", "");
    push(
        &mut with_unread_user["users"],
        json!({"name": "{{ .Values.user }}"}),
    );
    lint(&with_unread_user, 0).gets(&[]);
}

#[test]
fn what_the_broker_feeds_or_empties_needs_no_user() {
    let vhost = Vhost::new()
        .exchange("in", "topic")
        .with(
            "exchanges",
            "arguments",
            json!({"alternate-exchange": "rest"}),
        )
        .exchange("rest", "fanout")
        .bind("rest", "work", "")
        .exchange("inner", "fanout")
        .bind_exchange("in", "inner", "#")
        .exchange("retry", "direct")
        .queue("work", dead_letter_to("retry", "again"))
        .bind("inner", "work", "")
        .queue("wait", wait_then("", "work"))
        .bind("retry", "wait", "again")
        .subscriber("in", "outbox", "out")
        .exchange("shovelled", "fanout")
        .bind("shovelled", "work", "");
    lint(&with_user(&vhost, "^in$", "^work$"), 0).gets(&[UNREADABLE, UNWRITABLE]);
    let shovel = json!({
        "src-uri": "amqp://", "src-queue": "outbox", "dest-uri": "amqp://", "dest-exchange": "shovelled",
    });
    let linked = vhost.parameter("shovel", "move", shovel);
    lint(&with_user(&linked, "^in$", "^work$"), 0)
        .lacks("queue-unreadable")
        .lacks("exchange-unwritable");
}

#[test]
fn a_topic_permission_is_reported_only_where_it_surely_allows_no_routed_key() {
    let lint_with = |allowed: &str, bound| {
        let mut definitions = with_user(&site(bound), ".*", ".*");
        definitions["topic_permissions"] = json!([
            {"user": "app", "vhost": "/", "exchange": "amq.topic", "write": allowed, "read": ""},
        ]);
        lint(&definitions, 0)
    };
    lint_with("^site/.*", "site.#").says(UNWRITABLE, "user app is ^site/.*");
    for (allowed, bound) in [
        ("", "site.#"),
        ("^(eu|us)\\.", "site.*"),
        ("^eu|^us", "site.*"),
        ("^{username}\\.", "site.*"),
        ("^site\\.a\\.b", "site.*"),
    ] {
        lint_with(allowed, bound).gets(&[UNWRITABLE]);
    }
    for (allowed, bound) in [
        ("^site\\.device7\\.", "site.#"),
        ("^site.7$", "site.*"),
        ("^site/.*", "#"),
        ("^site/.*", "*.x"),
        ("site/", "site.#"),
        ("^sites?\\.", "site.*"),
        ("^(eu|site)\\.", "site.*"),
        ("^(eu|us)?site", "site.*"),
        ("^eu|site", "site.*"),
        ("^(?i)SITE", "site.*"),
        ("^{username}\\.", "app.*"),
        ("^{client_id}\\.", "site.*"),
    ] {
        lint_with(allowed, bound).gets(&[]);
    }
}

#[test]
fn a_permission_that_the_broker_refuses_is_reported() {
    lint(&with_user(&site("#"), "*", ".*"), 26)
        .gets(&["error[import-refused]"])
        .says(
            "error[import-refused]",
            "its write pattern * is not a regular expression",
        );
    let mut for_nobody = with_user(&site("#"), ".*", ".*");
    for_nobody["users"][0]["name"] = json!("other");
    lint(&for_nobody, 0)
        .gets(&["warning[user-undeclared]"])
        .says("warning[user-undeclared]", "the import fails");
}
