//! Globs in `--allow`, and a contract's `[lint]` table.

use super::*;

fn errors_left(names: &[&str], allowance: &str) -> Vec<String> {
    let lint = format!("lint - --format json --allow {allowance}");
    errors(&run_with_stdin(&lint, losing(names)))
}

/// A folder with `team/routes.toml`, whose third line is `setting`.
fn contract_with(setting: &str) -> Folder {
    let folder = folder_with(&losing(&["a", "b"]));
    let contract = format!("definitions = \"../definitions.json\"\n[lint]\n{setting}\n");
    folder.write("team/routes.toml", contract);
    folder
}

#[test]
fn a_glob_allows_what_it_matches() {
    let names = ["old.a", "old.b", "new.a"];
    assert_eq!(errors_left(&names, "dead-letter-lost:old.*"), ["new.a"]);
    assert_eq!(errors_left(&names, "dead-letter-*:*.a"), ["old.b"]);
    assert_eq!(errors_left(&names, "dead-letter-lost:old"), names);
}

#[test]
fn an_exact_name_is_never_a_glob() {
    let allowance = "dead-letter-lost:jobs.*";
    assert_eq!(errors_left(&["jobs.*", "jobs.a"], allowance), ["jobs.a"]);

    // That holds after the queue with this name has been mended, too.
    let mut definitions = losing(&["jobs.a"]);
    push(&mut definitions["queues"], queue("jobs.*", json!({})));
    push(&mut definitions["queues"], queue("other", json!({})));
    definitions["bindings"] = json!([binding("amq.direct", "jobs.*", "k")]);
    run_with_stdin(&format!("lint - --allow {allowance}"), definitions)
        .exits(26)
        .prints("is unused");
}

#[test]
fn a_glob_of_codes_does_not_hide_what_could_not_be_checked() {
    let policy = json!({"name": "p", "pattern": r"\p{L}", "definition": {"max-length": 5}});
    let definitions = json!({"queues": [queue("q", json!({}))], "policies": [policy]});
    run_with_stdin("lint - --allow *", &definitions).exits(22);
    run_with_stdin("lint - --allow not-checked", &definitions).exits(0);
}

#[test]
fn a_contract_stands_for_its_definitions_and_routes_toml_is_the_default() {
    let folder = folder_with(&losing(&["a"]));
    folder.run("lint").exits(2).prints("no routes.toml");
    let contract = "definitions = \"definitions.json\"\nrabbitmq = \"3.13\"\n";
    folder.write("routes.toml", contract);
    folder.run("lint").exits(26).prints("for RabbitMQ 3.13");
    folder.run("lint --rabbitmq 4.2").prints("for RabbitMQ 4.2");
}

#[test]
fn settings_add_to_the_flags_where_the_contract_is_the_topology() {
    let folder = contract_with(r#"allow = ["dead-letter-lost:a", "policy-tie"]"#);
    let lint = folder.run("lint team/routes.toml --format json");
    assert_eq!(errors(&lint), ["b"]);
    folder
        .run("lint team/routes.toml --allow dead-letter-lost:b")
        .exits(0)
        .prints("team/routes.toml:3: allow policy-tie is unused");
    let lint = folder.run("lint definitions.json --format json");
    assert_eq!(errors(&lint), ["a", "b"]);

    contract_with(r#"deny = ["queue-unbound"]"#)
        .run("lint team/routes.toml --allow dead-letter-lost")
        .exits(26);
}

#[test]
fn the_baseline_of_a_contract_lies_beside_it() {
    let folder = contract_with(r#"baseline = "known.json""#);
    folder
        .run("lint team/routes.toml")
        .exits(2)
        .prints("team/routes.toml:3")
        .prints("--write-baseline team/known.json");
    folder
        .run("lint team/routes.toml --write-baseline team/known.json")
        .exits(0);
    folder.run("lint team/routes.toml").exits(0);
}

#[test]
fn a_bad_setting_is_refused_with_its_line() {
    for setting in [
        r#"allow = ["dead-letter-lots:a"]"#,
        r#"allow = ["nothing-*"]"#,
        r#"deny = ["warning"]"#,
        r#"deny = [1]"#,
    ] {
        contract_with(setting)
            .run("lint team/routes.toml --write-baseline known.json")
            .exits(2)
            .prints("team/routes.toml:3")
            .never_prints("wrote");
    }
}
