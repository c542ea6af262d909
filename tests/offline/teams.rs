//! Contracts that several teams share.

use crate::support::*;
use serde_json::{Value, json};

/// A folder with the contracts and the topology of `tests/data/teams`.
pub fn teams() -> Folder {
    let folder = Folder::empty();
    copy_folder(&project_path("tests/data/teams"), &folder.path(""));
    folder
}

pub fn replace_in(folder: &Folder, name: &str, old: &str, new: &str) {
    let text = folder.read(name);
    assert!(text.contains(old), "no `{old}` in {name}");
    folder.write(name, text.replace(old, new));
}

pub fn bind(folder: &Folder, exchange: &str, queue: &str, key: &str) {
    let mut definitions: Value = serde_json::from_str(&folder.read("definitions.json")).unwrap();
    push(&mut definitions["bindings"], binding(exchange, queue, key));
    folder.write("definitions.json", format!("{definitions:#}"));
}

/// One key of each case in the JSON of a check.
fn of_each_case(check: &Finished, key: &str) -> Value {
    items(&check.json()["cases"])
        .iter()
        .map(|case| case[key].clone())
        .collect()
}

#[test]
fn the_cases_of_all_included_files_run_as_one_check() {
    let check = teams().run("check --offline --format json").exits(0);
    assert_eq!(
        of_each_case(&check, "file"),
        json!([
            "routes.toml",
            "teams/billing.toml",
            "teams/shipping.toml",
            "teams/shipping.toml"
        ])
    );
    assert_eq!(
        of_each_case(&check, "owner"),
        json!([null, "billing", "shipping", "data"])
    );
}

#[test]
fn a_new_subscriber_fails_only_the_cases_that_list_exact_queues() {
    let folder = teams();
    bind(&folder, "orders", "search", "order.#");
    bind(&folder, "retry", "search", "");
    let check = folder.run("check --offline --format json").exits(26);
    assert_eq!(
        of_each_case(&check, "verdict"),
        json!(["pass", "pass", "fail", "fail"])
    );
}

#[test]
fn reaches_fails_without_its_queue_and_never_with_one() {
    let folder = teams();
    replace_in(
        &folder,
        "definitions.json",
        "order.*.created",
        "order.*.placed",
    );
    folder
        .run("check --offline --owner billing")
        .exits(26)
        .prints("teams/billing.toml:3");

    let folder = teams();
    bind(&folder, "orders", "us.analytics", "#");
    folder
        .run("check --offline --owner billing")
        .exits(26)
        .prints("us.analytics");
}

#[test]
fn a_never_that_matches_no_queue_fails() {
    let folder = teams();
    replace_in(&folder, "definitions.json", "us.analytics", "analytics.us");
    folder
        .run("check --offline --owner billing")
        .exits(26)
        .prints("us.*")
        .prints("matches no queue");
}

#[test]
fn cases_are_chosen_by_name_and_by_owner() {
    let folder = teams();
    let owners = |options: &str| {
        let check = folder
            .run(&format!("check --offline --format json {options}"))
            .exits(0);
        of_each_case(&check, "owner")
    };
    assert_eq!(owners("--case EU*"), json!(["billing", "shipping"]));
    assert_eq!(
        owners("--owner data --owner billing"),
        json!(["billing", "data"])
    );
    assert_eq!(owners("--case EU* --owner shipping"), json!(["shipping"]));
    folder
        .run("check --offline --owner data")
        .exits(0)
        .prints("1 of 4 cases");

    folder
        .run("check --offline --case Asia*")
        .exits(2)
        .prints("Asia*");
    folder
        .run("check --offline --owner biling")
        .exits(2)
        .prints("billing, data, shipping");
    folder
        .run("check --offline --owner data --case EU*")
        .exits(2)
        .prints("no case fits both");
}

#[test]
fn a_bad_include_is_refused_with_its_file_and_line() {
    for (include, why) in [
        ("squads/*.toml", "matches no file"),
        ("*.toml", "routes.toml includes itself"),
        ("teams/[a", "teams/[a"),
    ] {
        let folder = teams();
        replace_in(&folder, "routes.toml", "teams/*.toml", include);
        folder
            .run("check --offline")
            .exits(2)
            .prints("routes.toml:2")
            .prints(why);
    }

    let folder = teams();
    folder.write("teams/loop.toml", "include = ['../routes.toml']");
    folder
        .run("check --offline")
        .exits(2)
        .prints("teams/loop.toml:1")
        .prints("includes itself");

    folder.write("teams/loop.toml", "definitions = 'other.json'");
    folder
        .run("check --offline")
        .exits(2)
        .prints("another `definitions`");
}

#[test]
fn expectations_that_contradict_each_other_are_refused() {
    for (added, why) in [
        ("queues = ['billing']", "only one of them"),
        ("one_of = []", "can never be met"),
        ("one_of = ['billing', 'search']", "list it in one place"),
    ] {
        let folder = teams();
        replace_in(
            &folder,
            "teams/billing.toml",
            "never =",
            &format!("{added}\nnever ="),
        );
        folder
            .run("check --offline")
            .exits(2)
            .prints("teams/billing.toml:")
            .prints(why);
    }
    let folder = teams();
    replace_in(&folder, "teams/billing.toml", "us.*", "bill*");
    folder
        .run("check --offline")
        .exits(2)
        .prints("forbids `billing`");
}

#[test]
fn a_file_that_two_globs_match_is_read_once_and_a_contract_needs_a_case() {
    let folder = teams();
    folder.write(
        "routes.toml",
        "definitions = 'definitions.json'\ninclude = ['teams/billing.toml', '**/b*.toml']",
    );
    folder.run("check --offline").exits(0).prints("1 passed");

    folder.write("teams/billing.toml", "owner = 'billing'");
    folder.run("check --offline").exits(2).prints("no [[case]]");
}

#[test]
fn a_file_that_would_not_import_is_said_and_fails_only_a_strict_check() {
    let folder = teams();
    replace_in(
        &folder,
        "definitions.json",
        "\"exchanges\": [",
        "// ours\n\"exchanges\": [",
    );
    let check = folder.run("check --offline --format json").exits(0);
    assert_eq!(check.json()["import_refused"][0]["line"], 2);
    folder.run("check --offline --strict").exits(26);

    replace_in(
        &folder,
        "routes.toml",
        "include =",
        "strict = true\ninclude =",
    );
    folder.run("check --offline").exits(26);
    teams().run("check --offline --strict").exits(0);
}

#[test]
fn a_nul_in_a_key_and_an_endless_journey_are_refused_at_once() {
    let folder = teams();
    replace_in(&folder, "routes.toml", "refund.requested", "a\\u0000b");
    folder
        .run("check --offline")
        .exits(2)
        .prints("NUL")
        .prints("routes.toml:7");

    let folder = teams();
    let steps = "{ reject = 'billing', queues = [] },".repeat(100);
    replace_in(
        &folder,
        "teams/billing.toml",
        "then = [",
        &format!("then = [{steps}"),
    );
    folder
        .run("check --offline")
        .exits(2)
        .prints("at most 100 steps");
}

#[test]
fn junit_replaces_only_a_junit_file_and_leaves_no_stale_pass() {
    let folder = teams();
    folder.write("pom.xml", "<?xml version=\"1.0\"?>\n<project/>");
    folder.run("check --offline --junit pom.xml").exits(2);
    assert!(folder.read("pom.xml").contains("<project/>"));

    for _ in 0..2 {
        folder.run("check --offline --junit junit.xml").exits(0);
    }
    assert!(folder.path("junit.xml").exists());
    folder.write("routes.toml", "broken");
    folder.run("check --offline --junit junit.xml").exits(2);
    assert!(!folder.path("junit.xml").exists());
}

#[test]
fn a_file_or_a_variable_given_by_mistake_is_not_echoed() {
    let folder = teams();
    folder.write(".env", "PASSWORD=hunter2\n");
    folder.write("settings.toml", "password = 'hunter2'\n");
    for arguments in [
        "check .env",
        "check settings.toml",
        "lint .env",
        "lint settings.toml",
        "lint --var PASS:hunter2",
    ] {
        folder.run(arguments).exits(2).never_prints("hunter2");
    }
}

#[test]
fn names_never_become_workflow_commands() {
    let folder = teams();
    let hostile = "::error::x\\n::warning::y";
    replace_in(
        &folder,
        "definitions.json",
        "\"shipping\"",
        &format!("\"{hostile}\""),
    );
    replace_in(&folder, "teams/shipping.toml", "US orders", hostile);
    for arguments in [
        "check --offline",
        "check --offline --format markdown",
        "check --offline --update",
        "explain --exchange orders --key order.eu.paid",
        "lint --notes",
        "graph",
        "init definitions.json --output -",
    ] {
        let finished = folder.run(arguments);
        assert_ne!(finished.code, Some(2), "{arguments}");
        for line in finished.stdout.lines().chain(finished.stderr.lines()) {
            assert!(!line.trim_start().starts_with("::"), "{arguments}: {line}");
        }
    }
}

#[test]
fn annotations_name_a_file_from_the_root_of_the_workspace() {
    let root = Folder::empty();
    copy_folder(&project_path("tests/data/teams"), &root.path("rabbit"));
    replace_in(&root, "rabbit/teams/billing.toml", "us.*", "asia.*");
    let workspace = root.path("");
    let variables = [
        ("GITHUB_ACTIONS", "true"),
        ("GITHUB_WORKSPACE", workspace.to_str().unwrap()),
    ];
    root.run_with_env("check --offline rabbit/teams/../routes.toml", &variables)
        .exits(26)
        .prints("::error file=rabbit/teams/billing.toml,line=3");
}

#[test]
fn a_check_warns_of_what_the_import_reads_otherwise() {
    let folder = teams();
    let ignored = r#""operator_policies": [{"name": "o", "pattern": ".", "definition": {}}],"#;
    replace_in(
        &folder,
        "definitions.json",
        "\"queues\": [",
        &format!("{ignored} \"queues\": ["),
    );
    folder
        .run("check --offline")
        .exits(0)
        .prints("warning: definitions.json:6: operator policy o")
        .prints("only from parameters");
}
