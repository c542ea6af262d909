//! Failed cases, grouped by their cause and their owner, and what stands beside a verdict.

use crate::support::*;
use serde_json::{Value, json};

const CHECK: &str = "check --offline";
const CAUSE: &str = "binding events -> analytics (order.#): 31 cases also reach analytics";

/// The queue `work` gets every message of the exchange `events`, and `analytics` every order.
fn definitions() -> Value {
    json!({
        "exchanges": [{"name": "events", "type": "topic", "durable": true}],
        "queues": [
            {"name": "work", "durable": true},
            {"name": "analytics", "durable": true},
            {"name": "unbound", "durable": true},
        ],
        "bindings": [binding("events", "work", "#"), binding("events", "analytics", "order.#")],
    })
}

/// A case with `key` as its name too. `expectation` is TOML.
fn case(key: &str, expectation: &str) -> String {
    format!("[[case]]\nname = '{key}'\nexchange = 'events'\nkey = '{key}'\n{expectation}\n")
}

/// Cases that fail only because `analytics` gets their messages.
fn orders(how_many: usize) -> String {
    (0..how_many)
        .map(|number| case(&format!("order.{number}"), "queues = ['work']"))
        .collect()
}

fn folder_with(definitions: &Value, contract: &str) -> Folder {
    let folder = Folder::empty();
    folder.write("d.json", format!("{definitions:#}"));
    folder.write("routes.toml", format!("definitions = 'd.json'\n{contract}"));
    folder
}

/// The line of `d.json` on which the binding to `analytics` starts.
fn line_of_the_binding(folder: &Folder) -> usize {
    let text = folder.read("d.json");
    let lines: Vec<_> = text.lines().collect();
    let inside = lines.iter().position(|line| line.contains("order.#"));
    let opening = lines[..inside.unwrap()]
        .iter()
        .rposition(|line| line.trim() == "{");
    opening.unwrap() + 1
}

fn on_github(folder: &Folder, arguments: &str) -> Finished {
    folder.run_with_env(arguments, &[("GITHUB_ACTIONS", "true")])
}

#[test]
fn one_cause_is_one_finding_for_people() {
    let folder = folder_with(&definitions(), &orders(31));
    let line = line_of_the_binding(&folder);

    let terminal = folder
        .run(CHECK)
        .exits(26)
        .prints(&format!("CAUSE  {CAUSE}   d.json:{line}\n"))
        .prints("Predicted by the model, as the cause of 31 failed cases.")
        .prints("and 28 more cases");
    assert_eq!(terminal.stdout.matches("FAIL").count(), 3);

    let markdown = folder
        .run(&format!("{CHECK} --format markdown"))
        .exits(26)
        .prints("31 cases also reach analytics")
        .prints("Predicted by the model");
    assert_eq!(markdown.stdout.matches("**FAIL**").count(), 3);

    let annotated = on_github(&folder, CHECK).exits(26).prints(&format!(
        "::error file=d.json,line={line},title=Predicted cause of 31 failed cases::{CAUSE}"
    ));
    assert_eq!(annotated.stderr.matches("::error").count(), 1);
}

#[test]
fn programs_get_an_entry_for_each_case() {
    let folder = folder_with(&definitions(), &orders(31));
    let report = folder
        .run(&format!("{CHECK} --format json --junit junit.xml"))
        .exits(26)
        .json();
    assert_eq!(items(&report["cases"]).len(), 31);
    assert_eq!(folder.read("junit.xml").matches("<failure").count(), 31);
    let sarif = folder.run(&format!("{CHECK} --format sarif")).json();
    assert_eq!(items(&sarif["runs"][0]["results"]).len(), 31);
}

#[test]
fn a_single_failure_is_no_group() {
    folder_with(&definitions(), &orders(1))
        .run(CHECK)
        .exits(26)
        .prints("analytics is unexpected: it is bound to events with order.#")
        .never_prints("CAUSE");
}

#[test]
fn a_group_never_hides_a_fault_that_a_case_has_of_its_own() {
    let contract = orders(10)
        + &case("order.lost", "queues = ['work', 'unbound']")
        + &case("order.guard", "queues = ['work']\nnever = ['renamed']");
    folder_with(&definitions(), &contract)
        .run(CHECK)
        .exits(26)
        .prints("12 cases also reach analytics")
        .prints("unbound is missing: no binding leads to it")
        .prints("`never` names renamed");
}

#[test]
fn cases_that_the_model_did_not_explain_are_counted() {
    let folder = folder_with(&definitions(), &orders(1005));
    for format in ["human", "markdown"] {
        folder
            .run(&format!("{CHECK} --format {format}"))
            .exits(26)
            .prints("1000 cases also reach analytics")
            .prints("No cause counts the other 5.")
            .prints("order.1004");
    }
}

#[test]
fn failures_are_told_by_owner_with_their_files() {
    let folder = folder_with(&definitions(), "include = ['teams/*.toml']");
    let own_fault = case("user.new", "reaches = ['unbound']\nnever = ['ana*']");
    folder.write("teams/a.toml", format!("owner = 'billing'\n{}", orders(5)));
    folder.write(
        "teams/b.toml",
        format!("owner = 'shipping'\n{own_fault}{}", orders(2)),
    );
    folder
        .run(&format!("{CHECK} --junit junit.xml"))
        .exits(26)
        .prints("Owners: billing (5), shipping (2)")
        .prints("Owner shipping:\n\nFAIL  user.new")
        .prints("teams/b.toml:2")
        .prints("expected  unbound; never ana*; others may get it")
        .prints("By owner:\n  billing: 0 passed, 5 failed\n  shipping: 0 passed, 3 failed");
    let junit = folder.read("junit.xml");
    assert_eq!(junit.matches("classname=\"teams/b.toml\"").count(), 3);
}

/// Asserts that every format of `check --offline` with these `flags` has `text`.
fn assert_in_every_format(folder: &Folder, flags: &str, text: &str) {
    let check = format!("{CHECK} {flags}");
    for format in ["human", "markdown", "sarif"] {
        let finished = folder.run(&format!("{check} --format {format} --junit junit.xml"));
        assert!(finished.stdout.contains(text), "{}", finished.stdout);
    }
    assert!(folder.read("junit.xml").contains(text));
    assert!(on_github(folder, &check).stderr.contains(text));
}

#[test]
fn every_format_says_that_the_file_would_not_import() {
    let contract = case("user.new", "queues = ['work']");
    let mut refused = definitions();
    refused["queues"][2]["arguments"] = json!({"x-message-ttl": "soon"});
    assert_in_every_format(&folder_with(&refused, &contract), "", "would not import");

    folder_with(&definitions(), &contract)
        .run(CHECK)
        .exits(0)
        .never_prints("import");
}

#[test]
fn every_format_says_that_only_some_cases_were_tested() {
    let contract = orders(2) + &case("user.new", "queues = ['work']");
    let folder = folder_with(&definitions(), &contract);
    assert_in_every_format(&folder, "--case user.*", "1 of 3 cases");
}

#[test]
fn a_topology_without_routes_has_no_percentage() {
    let definitions = json!({"queues": [{"name": "q", "durable": true}]});
    let contract = "[[case]]\nname = 'direct'\nexchange = ''\nkey = 'q'\nqueues = ['q']\n";
    folder_with(&definitions, contract)
        .run(CHECK)
        .exits(0)
        .prints("there is no route to cover")
        .never_prints("100%");
}
