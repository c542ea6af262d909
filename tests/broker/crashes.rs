//! What is on disk when routeproof is killed, signalled or out of space.

use crate::support::*;
use serde_json::json;
use std::process::{Child, Command};

/// Sends a signal such as `TERM`, and waits for the command to end.
fn signal(child: Child, name: &str) -> Finished {
    let script = format!("kill -s {name} {}", child.id());
    let status = Command::new("sh").args(["-c", &script]).status().unwrap();
    assert!(status.success());
    Finished::wait_for(child)
}

#[test]
fn the_next_command_closes_an_attempt_that_was_killed_before_its_confirm() {
    let workspace = Workspace::lab();
    let client = shared_broker().client(workspace.lab_vhost());
    let publish = spawn_until_confirm(&workspace, shared_broker(), ROUTABLE_PUBLISH, LAB_BODY);
    eventually("the message arrives", || {
        client.message_count("lab.jobs") == 1
    });
    kill(publish);
    assert_eq!(workspace.read("artifacts/ledger.jsonl"), "");

    workspace
        .run("inspect")
        .exits(0)
        .prints("now recorded as unknown");
    let row = &workspace.records("artifacts/ledger.jsonl")[0];
    assert_eq!(row["decision"], "hold");
    assert_eq!(row["sent"], true);
    assert_eq!(
        row["publish_attempt_id"],
        client.take_attempt_ids("lab.jobs")[0]
    );
}

#[test]
fn an_interrupted_publish_is_recorded_as_unknown() {
    let workspace = Workspace::lab();
    let publish = spawn_until_confirm(&workspace, shared_broker(), ROUTABLE_PUBLISH, LAB_BODY);
    signal(publish, "INT").exits(130);
    let row = &workspace.records("artifacts/ledger.jsonl")[0];
    assert_eq!(
        row["api_outcome"],
        "unknown_transport_or_connection_outcome"
    );
}

#[test]
fn a_terminated_check_cleans_up_and_seals_a_hold() {
    let workspace = Workspace::shop();
    let check = spawn_until_confirm(&workspace, shared_broker(), "check", PROBE_BODY);
    let sandbox = &workspace.sandboxes()[0];
    assert!(shared_broker().has_vhost(sandbox));
    signal(check, "TERM").exits(143);
    assert!(!shared_broker().has_vhost(sandbox));

    let run = workspace.run_folder();
    let report = workspace
        .run(&format!("verify {run} --require-pass --format json"))
        .exits(143)
        .json();
    assert_eq!(report["intact"], true);
    assert_eq!(report["verdict"], "hold");
    assert_eq!(report["unresolved"], json!([]));
}

#[test]
fn a_killed_run_is_unsealed_and_lists_its_open_attempts() {
    let workspace = Workspace::shop();
    kill(spawn_until_confirm(
        &workspace,
        shared_broker(),
        "check",
        PROBE_BODY,
    ));
    let run = workspace.run_folder();
    workspace
        .run(&format!("verify {run}"))
        .exits(27)
        .prints("never sealed")
        .prints("unresolved: attempt");
    workspace
        .run(&format!("archive {run}"))
        .exits(2)
        .prints("killed run");
}

/// A limit on the size of files fails a write as a full disk does, and needs no root.
fn run_with_file_limit(workspace: &Workspace, kilobytes: u32, arguments: &str) -> Finished {
    workspace.shell(&format!(
        "ulimit -f {kilobytes}; exec $ROUTEPROOF {arguments}"
    ))
}

#[test]
fn with_no_room_for_evidence_nothing_is_published() {
    let workspace = Workspace::lab();
    run_with_file_limit(&workspace, 0, ROUTABLE_PUBLISH)
        .exits(25)
        .prints("cannot write");
    let client = shared_broker().client(workspace.lab_vhost());
    assert_eq!(client.message_count("lab.jobs"), 0);
}

#[test]
fn a_check_that_runs_out_of_room_publishes_only_what_it_has_recorded() {
    let mut probes_sent = Vec::new();
    for kilobytes in [0, 2, 4, 6] {
        let workspace = Workspace::shop();
        let relay = Relay::recording(&shared_broker().url);
        run_with_file_limit(&workspace, kilobytes, &format!("check --url {}", relay.url)).exits(25);

        let sent = relay.sent().matches(PROBE_BODY).count();
        let records = workspace.run_records("snapshots.jsonl");
        assert!(sent <= of_kind(&records, "intent").count());
        for vhost in workspace.sandboxes() {
            assert!(!shared_broker().has_vhost(&vhost));
        }
        probes_sent.push(sent);
    }
    assert!(probes_sent.contains(&0), "no run stopped before its probes");
}
