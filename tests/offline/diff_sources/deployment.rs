//! What `diff` says of the Operator, and of sources that contradict each other.

use super::{resource, subscriber};
use crate::{
    diff_base::{commit, repository},
    support::*,
};
use serde_json::json;

fn queue_with_limit(limit: u32) -> String {
    let arguments = json!({"x-max-length": limit});
    resource(
        "Queue",
        "jobs",
        json!({"name": "jobs", "durable": true, "arguments": arguments}),
    )
}

#[test]
fn the_operator_refuses_an_edit_and_deletes_what_is_removed() {
    let folder = Folder::empty();
    folder.write("old.yaml", queue_with_limit(10) + &subscriber("mail", "#"));
    folder.write("new.yaml", queue_with_limit(20));
    folder
        .run("diff old.yaml new.yaml")
        .exits(26)
        .prints("queue jobs is immutable, so the webhook refuses the edit")
        .prints("queue mail would be deleted with its messages")
        .never_prints("import");
    let report = folder.run("diff old.yaml new.yaml --format json").json();
    assert_eq!(report["not_imported"], json!([]));
    assert_eq!(report["deployment"][0]["by"], "operator");
}

#[test]
fn a_conflict_fails_only_while_it_is_new() {
    let folder = repository(&[("a/jobs.yaml", &queue_with_limit(10))]);
    let client =
        json!({"queues": [{"vhost": "/", "name": "jobs", "durable": true, "arguments": {}}]});
    folder.write("b/definitions.json", client);
    let diff = "diff --base main . --fail-on loss";
    folder
        .run(diff)
        .exits(26)
        .prints("declaration-conflict")
        .prints("x-max-length 10 (a/jobs.yaml:")
        .prints("no x-max-length (b/definitions.json:1)");
    commit(&folder);
    folder.run(diff).exits(0);
}
