//! `diff --prove`, which publishes each example against both topologies.

use crate::support::*;
use serde_json::{Value, json};

#[test]
fn each_change_to_the_shop_is_proved_on_the_broker() {
    let changed_files = [
        "renamed-binding",
        "header-type",
        "retry-key",
        "misspelled-dlx",
        "shadowed-policy",
    ];
    in_parallel(&changed_files, |name| {
        let workspace = Workspace::shop();
        let report = workspace
            .run(&format!("diff base.json {name}.json --prove --format json"))
            .exits(26)
            .json();
        let run_folder = workspace.run_folder();
        assert_eq!(report["proof"], "pass");
        assert_eq!(report["evidence"], run_folder);

        // Each example is one case on the old topology and one on the new.
        let records = workspace.run_records("snapshots.jsonl");
        assert_eq!(
            of_kind(&records, "case").count(),
            2 * items(&report["changes"]).len()
        );
        workspace
            .run(&format!("verify {run_folder} --require-pass"))
            .exits(0);
    });
}

#[test]
fn a_removed_ttl_is_proved_by_a_copy_that_stays() {
    let workspace = Workspace::shop();
    let without_ttl = workspace
        .read("base.json")
        .replace("x-message-ttl", "x-note");
    workspace.write("new.json", without_ttl);
    workspace
        .run("diff base.json new.json --prove")
        .exits(26)
        .prints("Proved")
        .prints("Bundle digest");
    assert!(workspace.all_evidence().contains(r#""fate":"stayed""#));
}

#[test]
fn with_no_change_there_is_nothing_to_prove() {
    let report = Workspace::shop()
        .run("diff base.json base.json --prove --format json")
        .exits(0)
        .json();
    assert_eq!(report["evidence"], Value::Null);
}

#[test]
fn a_proof_that_cannot_be_had_is_not_reported_as_one() {
    let relay = Relay::on_first(&shared_broker().url, PROBE_BODY, || Flow::Cut);
    let diff = "diff base.json renamed-binding.json --prove";
    Workspace::shop()
        .run(&format!("{diff} --url {}", relay.url))
        .exits(22)
        .prints("HOLD")
        .never_prints("Proved");
}

/// The user `diff-app` has this pattern for writing and reading, and the queue `jobs` exists.
fn with_rights(pattern: &str) -> Value {
    json!({
        "vhosts": [{"name": "shop"}],
        "users": [{"name": "diff-app", "tags": []}],
        "permissions": [
            {"user": "diff-app", "vhost": "shop", "configure": "", "write": pattern, "read": pattern},
        ],
        "queues": [{"vhost": "shop", "name": "jobs", "durable": true}],
    })
}

#[test]
fn a_lost_right_to_publish_is_proved_on_a_private_node_and_the_rest_is_named() {
    let prove = |workspace: Workspace| {
        workspace.write("old.json", with_rights(".*"));
        workspace.write("new.json", with_rights("^other$"));
        let diff = workspace.run("diff old.json new.json --prove --format json");
        diff.exits(26).json()
    };
    let report = prove(Workspace::on_kept_node());
    assert_eq!(report["proof"], "pass");
    let unreadable = &report["findings"][1];
    assert_eq!(unreadable["kind"], "cannot-read");
    assert_eq!(report["not_proved"], json!([unreadable["id"]]));

    let on_named_broker = prove(Workspace::on(shared_broker()));
    assert_eq!(on_named_broker["proof"], Value::Null);
    assert_eq!(items(&on_named_broker["not_proved"]).len(), 2);
}

#[test]
fn a_loss_beyond_a_shovel_is_proved_with_the_shovel_running() {
    let with_key = |key: &str| {
        let mut bound = binding("amq.direct", "inbox", "orders");
        bound["vhost"] = json!("dr");
        json!({
            "vhosts": [{"name": "shop"}, {"name": "dr"}],
            "queues": [
                {"vhost": "shop", "name": "outbox", "durable": true},
                {"vhost": "dr", "name": "inbox", "durable": true},
            ],
            "bindings": [bound],
            "parameters": [{"vhost": "shop", "component": "shovel", "name": "move", "value": {
                "src-uri": "amqp:///shop", "src-queue": "outbox",
                "dest-uri": "amqp:///dr", "dest-exchange": "amq.direct", "dest-exchange-key": key,
            }}],
        })
    };
    let workspace = Workspace::on_kept_node();
    workspace.write("old.json", with_key("orders"));
    workspace.write("new.json", with_key("order"));
    let diff = workspace.run("diff old.json new.json --prove --format json");
    let report = diff.exits(26).json();
    assert_eq!(report["findings"][0]["kind"], "beyond-link");
    assert_eq!(report["proof"], "pass");
    assert_eq!(report["not_proved"], json!([]));
}
