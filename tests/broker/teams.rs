//! Contracts that several teams share, on a real broker.

use crate::support::*;
use serde_json::json;

fn teams() -> Workspace {
    Workspace::on(shared_broker()).with_files("tests/data/teams")
}

fn bind(workspace: &Workspace, exchange: &str, queue: &str, key: &str) {
    let mut definitions = workspace.read_json("definitions.json");
    push(&mut definitions["bindings"], binding(exchange, queue, key));
    workspace.write("definitions.json", format!("{definitions:#}"));
}

fn verify(workspace: &Workspace) -> Finished {
    workspace.run(&format!("verify {} --require-pass", workspace.run_folder()))
}

#[test]
fn every_included_file_is_in_the_evidence_without_its_comments() {
    let workspace = teams();
    let billing = workspace.read("teams/billing.toml");
    workspace.write(
        "teams/billing.toml",
        format!("{billing}# password hunter2\n"),
    );
    workspace.run("check").exits(0).prints("4 passed");

    let records = workspace.run_records("snapshots.jsonl");
    let files: Vec<_> = of_kind(&records, "contract-file").collect();
    assert_eq!(files.len(), 3);
    assert_eq!(files[1]["path"], "teams/billing.toml");
    assert!(
        workspace
            .run_file(files[1]["copy"].as_str().unwrap())
            .starts_with(&billing)
    );
    assert!(!workspace.all_evidence().contains("hunter2"));
    verify(&workspace).exits(0);
}

#[test]
fn a_team_is_not_troubled_by_a_new_subscriber_and_verify_tells_of_the_choice() {
    let workspace = teams();
    bind(&workspace, "orders", "search", "#");
    bind(&workspace, "retry", "search", "");
    workspace.run("check --owner billing").exits(0);
    verify(&workspace).exits(0).prints("1 of 4 cases");
}

#[test]
fn a_copy_in_a_forbidden_queue_fails_the_run_and_its_verification() {
    let workspace = teams();
    bind(&workspace, "orders", "us.analytics", "#");
    workspace
        .run("check --owner billing")
        .exits(26)
        .prints("us.analytics");
    verify(&workspace).exits(26).prints("intact");
}

#[test]
fn a_live_update_seals_the_contract_as_it_was() {
    let workspace = teams();
    bind(&workspace, "orders", "search", "order.#");
    workspace
        .run("check --update")
        .exits(0)
        .prints("Updated 2 cases in 1 file");
    verify(&workspace).exits(26).prints("intact");
    assert!(!workspace.run_file("contract.2.toml").contains("search"));
    workspace.run("check").exits(0);
}

#[test]
fn a_live_update_removes_the_steps_of_a_journey_that_has_ended() {
    let definitions = direct_topology(&[
        ("work", dead_lettering("classic", "wait", json!({}))),
        ("wait", json!({})),
    ]);
    let steps = json!([
        {"reject": "work", "queues": ["wait"]},
        {"expire": "wait", "queues": ["work"]},
        {"reject": "work", "queues": ["wait"]},
    ]);
    let workspace = Workspace::with_contract(&definitions, &[journey("retry", "work", steps)]);
    let before = workspace.read("routes.toml");
    workspace.run("check --update").exits(26);
    assert_eq!(workspace.read("routes.toml"), before);

    workspace.run("check --update --accept-loss").exits(0);
    assert_eq!(
        workspace
            .read("routes.toml")
            .matches("[[case.then]]")
            .count(),
        1
    );
    workspace.run("check").exits(0);
}

#[test]
fn a_strict_check_fails_on_a_file_that_the_broker_refuses() {
    let with_a_comment = || {
        let workspace = teams();
        let definitions = workspace.read("definitions.json");
        workspace.write("definitions.json", format!("// ours\n{definitions}"));
        workspace
    };
    let report = with_a_comment().run("check --format json").exits(0).json();
    assert_eq!(items(&report["import_refused"]).len(), 1);

    let strict = with_a_comment();
    strict.run("check --strict").exits(26);
    verify(&strict).exits(26).prints("intact");
}
