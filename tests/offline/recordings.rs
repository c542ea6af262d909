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

/// This file is never regenerated.
#[test]
fn a_recording_of_format_1_opens_whole() {
    let file = "recordings/format-1.json";
    let exported = run(&format!("export {file}")).exits(0).json();
    assert_eq!(items(&exported["vhosts"]).len(), 3);
    run(&format!("lint {file}"))
        .exits(26)
        .prints("no-such-queue")
        .prints("payments")
        .prints("declaration-conflict")
        .never_prints("amq.gen-")
        .never_prints("replies.");
}

/// An application with `queue`, bound to a fanout exchange, to which it also replies by name.
fn with_temporary_queue(queue: Value) -> Value {
    let name = queue["name"].clone();
    let mut to_queue = binding("broadcast", name.as_str().unwrap(), "");
    to_queue["vhost"] = "/".into();
    json!({
        "exchanges": [{"vhost": "/", "name": "broadcast", "type": "fanout"}],
        "queues": [queue],
        "bindings": [to_queue],
        "routeproof": {"format_version": 1, "complete": true, "publishes": [
            {"vhost": "/", "exchange": "broadcast", "key": "flush"},
            {"vhost": "/", "exchange": "", "key": name},
            {"vhost": "/", "exchange": "", "key": "amq.rabbitmq.reply-to.g1h2AA"},
            {"vhost": "/", "exchange": "", "key": "amq.gen-of-another-service"},
            {"vhost": "/", "exchange": "celery.pidbox", "key": ""},
            {"vhost": "/", "exchange": "celeryev", "key": "worker.online"},
        ]},
    })
}

#[test]
fn temporary_queues_replies_and_housekeeping_cause_no_finding() {
    let temporary = [
        json!({"vhost": "/", "name": "amq.gen-1", "durable": false}),
        json!({"vhost": "/", "name": "mine", "durable": false, "exclusive": true}),
        json!({"vhost": "/", "name": "results", "auto_delete": true, "arguments": {"x-expires": 1000}}),
    ];
    let folder = Folder::empty();
    for (number, queue) in temporary.into_iter().enumerate() {
        folder.write(&format!("{number}.json"), with_temporary_queue(queue));
        let lint = folder.run(&format!("lint {number}.json --format json"));
        assert_eq!(lint.exits(0).json()["findings"], json!([]));
        folder
            .run(&format!("diff --strict 0.json {number}.json"))
            .exits(0);
    }

    let lasting = json!({"vhost": "/", "name": "lasting", "durable": true});
    folder.write("lasting.json", with_temporary_queue(lasting));
    folder.run("lint lasting.json").prints("queue-unconsumed");
}

#[test]
fn temporary_queues_of_one_name_conflict_in_no_command() {
    let folder = Folder::empty();
    let write = |file: &str, exclusive: bool, auto_delete: bool| {
        let queue = json!({
            "vhost": "/", "name": "mine", "durable": !exclusive && !auto_delete,
            "exclusive": exclusive, "auto_delete": auto_delete,
        });
        folder.write(file, with_temporary_queue(queue));
    };
    write("exclusive.json", true, false);
    write("auto-delete.json", false, true);
    write("lasting.json", false, false);
    for command in ["lint", "export", "init"] {
        folder
            .run(&format!("{command} exclusive.json auto-delete.json"))
            .exits(0)
            .never_prints("declaration-conflict");
    }
    folder.run("check --offline").exits(0);

    folder
        .run("lint lasting.json exclusive.json auto-delete.json")
        .exits(26)
        .prints("declaration-conflict");
}

#[test]
fn record_refuses_bad_input_before_it_starts_anything() {
    let folder = Folder::empty();
    folder.write("definitions.json", SHOP);
    folder.write("newer.json", recording(json!({"format_version": 2})));
    let partial = recording(json!({"format_version": 1, "complete": false}));
    folder.write("partial.json", partial);
    let refused = [
        ("", "COMMAND"),
        ("--env A=b -- touch ran", "without a value"),
        ("--port 0 -- touch ran", "--port"),
        ("--output . -- touch ran", "needs the name of a file"),
        ("--output definitions.json -- touch ran", "is no recording"),
        ("--definitions missing.json -- touch ran", "missing.json"),
        (
            "--check -- touch ran",
            "there is no recording recording.json",
        ),
        (
            "--check --output newer.json -- touch ran",
            "format version 2",
        ),
        (
            "--check --output partial.json -- touch ran",
            "is a partial recording",
        ),
        (
            "--check --output definitions.json -- touch ran",
            "is no recording",
        ),
    ];
    for (arguments, cause) in refused {
        folder
            .run(&format!("record {arguments}"))
            .exits(2)
            .prints(cause);
    }

    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port();
    folder
        .run(&format!("record --port {port} -- touch ran"))
        .exits(25)
        .prints("cannot listen on the loopback port");
    assert!(!folder.path("ran").exists());
}
