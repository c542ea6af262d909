//! How recordings are read: the forms that open, and those that are refused.

use crate::support::*;
use serde_json::{Value, json};

fn recording(section: Value) -> String {
    serde_json::to_string_pretty(&json!({ "routeproof": section })).unwrap()
}

fn with_publish(publish: Value) -> String {
    recording(json!({"format_version": 1, "complete": true, "publishes": [publish]}))
}

#[test]
fn a_recording_needs_nothing_but_its_section_and_may_have_unknown_keys() {
    let folder = Folder::empty();
    let text = recording(json!({
        "format_version": 1,
        "complete": true,
        "made_by": "a later release",
        "publishes": [{"vhost": "/", "exchange": "amq.topic", "key": "a", "note": 1}],
    }));
    folder.write("recording.json", text);
    folder.run("export recording.json").exits(0);
}

#[test]
fn a_newer_recording_is_refused_whatever_else_it_holds() {
    let text = recording(json!({"format_version": 2, "publishes": "in another form"}));
    run_with_stdin("lint -", text)
        .exits(2)
        .prints("<stdin>:2: this recording has format version 2")
        .prints("Upgrade routeproof");
}

#[test]
fn a_damaged_recording_is_refused_with_the_cause() {
    let damaged = [
        (recording(json!([])), "`routeproof` must be an object"),
        (
            recording(json!({"complete": true})),
            "has no `format_version`",
        ),
        (
            recording(json!({"format_version": "1"})),
            "needs a whole number",
        ),
        (recording(json!({"format_version": 0})), "the first is 1"),
        (recording(json!({"format_version": 1})), "has no `complete`"),
        (
            recording(json!({"format_version": 1, "complete": true, "consumed": {}})),
            "needs a list for `consumed`",
        ),
        (
            recording(json!({"format_version": 1, "complete": true, "needs": [{}]})),
            "needs either `exchange` or `queue`",
        ),
        (
            with_publish(json!({"exchange": "orders"})),
            "<stdin>:6: the recording is damaged: this entry of `publishes` has no `key`",
        ),
        (
            with_publish(json!({"exchange": "orders", "key": "a", "headers": 7})),
            "needs an object for `headers`",
        ),
        (
            with_publish(json!({"exchange": "orders", "key": "a.0", "words_with_ids": [2]})),
            "a position in `words_with_ids` that its key lacks",
        ),
        (
            r#"{"routeproof": {"format_version": 1, "#.to_owned(),
            "not valid JSON",
        ),
    ];
    for (text, cause) in damaged {
        run_with_stdin("lint -", text).exits(2).prints(cause);
    }
}
