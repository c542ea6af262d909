//! Snapshots of what a user sees of the commands that need no broker.
//!
//! Each test is a list of shell commands, which run in a copy of `tests/data`. After an intended
//! change, run the tests with `INSTA_UPDATE=always` and review the diff of `snapshots/`.

use crate::common::{copy_folder, project_path, transcript};
use std::{path::Path, process::Command};

/// Compares the transcript of `command_lines` with `snapshots/NAME.snap`.
fn assert_transcript(name: &str, command_lines: &[impl AsRef<str>]) {
    let folder = tempfile::tempdir().unwrap();
    copy_folder(&project_path("tests/data"), folder.path());

    let mut text = String::new();
    for command_line in command_lines {
        text += &transcript::record(bash_in(folder.path()), command_line.as_ref());
    }

    let mut settings = insta::Settings::clone_current();
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.add_filter(r"\d{4}-\d\d-\d\dT[\d:.]+(Z|\+00:00)", "[time]");
    settings.add_filter(&env!("CARGO_PKG_VERSION").replace('.', r"\."), "[version]");
    settings.bind(|| insta::assert_snapshot!(name, text));
}

/// A shell that knows of no broker, whatever the user's environment names.
fn bash_in(folder: &Path) -> Command {
    let mut bash = Command::new("bash");
    bash.current_dir(folder).env_clear();
    bash.env("ROUTEPROOF_HOME", folder.join("home"));
    bash
}

#[test]
fn help() {
    let commands = "init,check,explain,lint,diff,audit,matrix,drill,env,reset,setup,publish,\
        republish,inspect,drain,archive,verify,sign,broker,broker up,broker down,broker status,\
        broker sweep,schema,completions,man";
    let mut command_lines = vec![
        "routeproof --help".to_owned(),
        "routeproof --version".to_owned(),
    ];
    for command in commands.split(',') {
        // The options that all commands share are in the top-level help.
        command_lines.push(format!(
            "routeproof {command} --help | sed '/^Common options:/,$d'"
        ));
    }
    command_lines.push("routeproof check -h".to_owned());
    assert_transcript("help", &command_lines);
}

#[test]
fn tool_setup() {
    assert_transcript(
        "tool_setup",
        &[
            "routeproof schema",
            "routeproof man",
            "routeproof completions fish | grep needs_command",
        ],
    );
}

#[test]
fn usage_errors() {
    assert_transcript(
        "usage_errors",
        &[
            "routeproof lnit",
            "routeproof lint",
            "routeproof lint shop/base.json --format yaml",
            "routeproof lint shop/base.json --rabbitmq four",
            "routeproof lint shop/base.json --var NAME",
            "routeproof lint shop/base.json --timeout 0",
            "routeproof lint shop/base.json --deny retry-uncaped",
            "routeproof lint shop/base.json --allow everything",
            "routeproof lint shop/base.json --vhost shpo",
            "routeproof lint ftp://me:hunter2@127.0.0.1",
            "routeproof explain changes/old.json --exchange in",
            "routeproof explain shop/base.json --exchange $(printf %0256d 0)",
            "routeproof check shop/routes.toml --offline --shard 3/2",
            "routeproof check shop/routes.toml --offline --shard 6/6",
            "routeproof check shop/routes.toml --offline --min-coverage 101",
            "routeproof check shop/routes.toml --offline --junit shop/base.json",
            "routeproof check shop/routes.toml --offline --sandbox-vhost mine",
            "routeproof check shop/routes.toml --sandbox-vhost mine",
            "routeproof check shop/routes.toml --sandbox-vhost /",
            "routeproof diff - -",
            "routeproof diff faulty/routing.json changes/new.json",
            "routeproof diff shop/base.json shop/base.json --accept shop/base.json",
            "routeproof diff shop/base.json shop/base.json --write-accept shop/base.json",
            "routeproof init shop/base.json --output shop/routes.toml",
            "routeproof init shop/base.json --output missing/routes.toml",
            "routeproof audit shop/base.json",
            "routeproof drill no-such-drill",
            "routeproof env --url me:hunter2@127.0.0.1",
            "routeproof env --api-url http://127.0.0.1",
            "LAB_AMQP_PORT=many routeproof env",
            "routeproof env amqp://me:hunter2@127.0.0.1",
            "routeproof archive",
            "routeproof republish 00000000-0000-0000-0000-000000000000",
            "routeproof verify bundles/format-1 --digest 123",
        ],
    );
}

#[test]
fn without_a_broker() {
    assert_transcript(
        "without_a_broker",
        &[
            "routeproof drill --list",
            "routeproof drill --list --format json",
            "routeproof drill --list --format markdown",
            "routeproof broker status",
            "routeproof broker status --format json",
            "routeproof broker status --format markdown",
            "routeproof broker down",
            "routeproof broker sweep",
            "routeproof reset",
            "routeproof publish --routing-key work.ok",
            "routeproof inspect",
            "routeproof drain",
        ],
    );
}

#[test]
fn bad_definitions() {
    assert_transcript(
        "bad_definitions",
        &[
            "routeproof lint missing.json",
            "routeproof lint faulty/malformed.json",
            "routeproof lint faulty/malformed.json --format json",
            "routeproof lint shop/routes.toml",
            "routeproof lint - < /dev/null",
            r#"echo '{"queues": [' | routeproof lint -"#,
            r#"echo '{"name": "app"}' | routeproof lint -"#,
            r#"echo '{"queues": {}}' | routeproof lint -"#,
            r#"echo '{"queues": [], "queues": []}' | routeproof lint -"#,
            r#"echo '{"queues": [] /* open' | routeproof lint -"#,
            r#"printf '{"queues": [\n{"name": "q"}, // mine\n]}' | routeproof lint -"#,
            r#"printf '{\n"caf\xe9": 1}' | routeproof lint -"#,
            r#"echo '{"queues": [{"name": "${NAME}"}]}' | routeproof lint - --notes"#,
            r#"sed 's/"queues": \[/&{"name": "q"},/' changes/old.json | routeproof lint -"#,
        ],
    );
}

#[test]
fn bad_contracts() {
    assert_transcript(
        "bad_contracts",
        &[
            "routeproof check --offline",
            "routeproof check --offline faulty/malformed.toml",
            "routeproof check --offline - < /dev/null",
            "echo 'name = ' | routeproof check --offline -",
            "echo 'case = 1' | routeproof check --offline -",
            "tail -n +2 shop/routes.toml | routeproof check --offline -",
            "routeproof check --offline - < shop/routes.toml",
        ],
    );
}

#[test]
fn lint() {
    assert_transcript(
        "lint",
        &[
            "routeproof lint shop/base.json",
            "routeproof lint shop/base.json --format json",
            "routeproof lint shop/base.json --format markdown",
            "routeproof lint shop/base.json --rabbitmq 5.0",
            "routeproof lint shop/shadowed-policy.json --deny warnings",
            "routeproof lint shop/misspelled-dlx.json --allow dead-letter-lost:billing",
            "routeproof lint shop/misspelled-dlx.json --allow dead-letter-lost:refunds",
            "routeproof lint changes/new.json",
            "routeproof lint faulty/routing.json --notes",
            "routeproof lint faulty/routing.json --format json",
            "routeproof lint faulty/routing.json --format markdown",
            r"sed 's/\^billing/\\\\h/' shop/base.json | routeproof lint -",
        ],
    );
}

#[test]
fn lint_of_the_import() {
    assert_transcript(
        "lint_import",
        &[
            "routeproof lint faulty/import.json --format json",
            "routeproof lint faulty/import.json --all --rabbitmq 3.13",
            "routeproof lint faulty/import.json --rabbitmq 4.3",
        ],
    );
}

#[test]
fn explain() {
    let shop = "routeproof explain shop/base.json --exchange orders";
    let mut command_lines = Vec::new();
    for message in [
        "--key order.eu.created",
        "--key order.us.paid --header tier=2",
    ] {
        for format in ["human", "json", "markdown"] {
            command_lines.push(format!("{shop} {message} --format {format}"));
        }
    }
    for message in [
        "--exchange '' --key wait",
        "--exchange '' --key wrok",
        "--exchange '' --key stuck",
        "--exchange '' --key circle",
        "--exchange '' --key shadowed",
        "--exchange '' --key voided",
        "--exchange job",
        "--exchange inner",
        "--exchange in --key jobs.a",
        r#"--exchange in --key other --header 'CC=["job.a"]'"#,
        "--exchange jobs --key job.a",
        "--exchange jobs --key full",
        "--exchange jobs --key passing",
        "--exchange jobs --key quorum",
        "--exchange jobs --key quorum --rabbitmq 3.13",
        "--exchange jobs --key inner",
        "--exchange jobs --key tied",
        "--exchange by-header --header tier=1",
        "--exchange hash",
        "--exchange delayed --format json",
    ] {
        command_lines.push(format!("routeproof explain faulty/routing.json {message}"));
    }
    command_lines.push("routeproof explain faulty/import.json --exchange in --key a".to_owned());
    assert_transcript("explain", &command_lines);
}

#[test]
fn init() {
    assert_transcript(
        "init",
        &[
            "routeproof init shop/base.json",
            "cat routes.toml",
            "routeproof init faulty/routing.json --output 1.toml --format markdown",
            "routeproof init faulty/routing.json --output 2.toml --format json",
            "cat 2.toml",
            "routeproof init faulty/import.json --output 3.toml",
            "routeproof init changes/new.json --vhost queue-ttl --rabbitmq 4.2 --output -",
            "echo '{}' | routeproof init - --output -",
        ],
    );
}

#[test]
fn diff() {
    assert_transcript(
        "diff",
        &[
            "routeproof diff shop/base.json shop/base.json",
            "routeproof diff shop/base.json shop/base.json --format json",
            "routeproof diff shop/base.json shop/base.json --format markdown",
            "routeproof diff shop/base.json shop/renamed-binding.json",
            "routeproof diff shop/base.json shop/renamed-binding.json --format json",
            "routeproof diff shop/base.json shop/renamed-binding.json --format markdown",
            "routeproof diff shop/base.json shop/header-type.json",
            "routeproof diff shop/base.json shop/misspelled-dlx.json",
            "routeproof diff shop/base.json shop/shadowed-policy.json",
            "routeproof diff shop/base.json shop/retry-key.json --write-accept list",
            "cat list",
            "routeproof diff shop/base.json shop/retry-key.json --accept list",
            "routeproof diff shop/base.json shop/retry-key.json --accept list --format markdown",
            "routeproof diff shop/base.json shop/base.json --accept list",
            "routeproof diff shop/base.json shop/base.json --accept list --format json",
            r#"sed 's/"shop"/"prod"/' shop/base.json | routeproof diff shop/base.json -"#,
            "routeproof diff faulty/routing.json faulty/routing.json",
            "routeproof diff faulty/routing.json faulty/routing.json --format markdown",
            "routeproof diff changes/old.json changes/new.json --vhost / --fail-on loss",
        ],
    );
}

#[test]
fn diff_of_every_kind_of_change() {
    assert_transcript(
        "diff_kinds",
        &[
            "routeproof diff changes/old.json changes/new.json --write-accept list",
            "cat list",
            "routeproof diff changes/old.json changes/new.json --format markdown",
            "routeproof diff changes/old.json changes/new.json --format json",
        ],
    );
}

#[test]
fn check_offline() {
    let faulty = "routeproof check --offline faulty/routes.toml";
    let shop = "routeproof check --offline shop/routes.toml";
    assert_transcript(
        "check_offline",
        &[
            shop,
            &format!("{shop} --format json"),
            &format!("{shop} --format markdown"),
            &format!("{shop} --shard 2/2 --min-coverage 90"),
            &format!("{shop} --definitions shop/renamed-binding.json"),
            &format!("{shop} --definitions shop/header-type.json"),
            &format!("{shop} --definitions shop/misspelled-dlx.json"),
            &format!("{shop} --definitions shop/shadowed-policy.json"),
            &format!("{shop} --definitions shop/retry-key.json"),
            &format!("{shop} --definitions faulty/import.json --shard 1/5"),
            &format!("GITHUB_ACTIONS=true {faulty} --min-coverage 90 --junit junit.xml"),
            "cat junit.xml",
            &format!("{faulty} --format json"),
            &format!("{faulty} --format markdown"),
        ],
    );
}

#[test]
fn verify() {
    assert_transcript(
        "verify",
        &[
            "routeproof verify bundles/format-1",
            "routeproof verify bundles/format-1 --format json --require-pass",
            "routeproof verify bundles/format-1 --format markdown",
            "routeproof verify bundles/format-1 --digest $(printf %064d 0)",
            "routeproof verify bundles/format-1 --allowed-signers /dev/null",
            "routeproof verify missing",
            "routeproof verify shop",
            "cp -r bundles/format-1 run && cd run && rm junit.xml && touch extra.txt",
            "sed 2d bundles/format-1/ledger.jsonl > run/ledger.jsonl",
            "routeproof verify run",
            "routeproof verify run --format json",
            "routeproof sign run --role producer --key key",
            "rm run/manifest.json && routeproof verify run",
        ],
    );
}
