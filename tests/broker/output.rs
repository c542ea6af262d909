//! Snapshots of what a user sees of the commands that need a broker.
//!
//! Each test is a list of shell commands. The snapshots hold on every tested series. After an
//! intended change, run the tests with `INSTA_UPDATE=always` and review the diff of `snapshots/`.

use crate::support::*;
use serde_json::json;

/// What differs between runs, machines and series, and what a snapshot has in its place.
const FILTERS: &[(&str, &str)] = &[
    (r"\d{8}T\d{6}Z-[0-9a-f]{4}", "[run]"),
    (r"\d{4}-\d\d-\d\d[T ][\d:.]+(Z|\+00:00| UTC)", "[time]"),
    (r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "[id]"),
    (r"\b[0-9a-f]{64}\b", "[digest]"),
    (r"\b[0-9a-f]{32}\b", "[unique]"),
    (r"SHA256\\?:[^,\s\x22]+", "[fingerprint]"),
    (r"127\.0\.0\.1(\\?:)\d+", "127.0.0.1$1[port]"),
    (r"[^\s\x22]+/home/nodes/", "[home]/nodes/"),
    (r"(RabbitMQ|Erlang|routeproof) \d+(\.\d+)+", "$1 [version]"),
    (
        r#""(rabbitmq|(?:rabbitmq_|erlang_)?version|commit|os|port|pid)": ?("[^"]*"|\w+)"#,
        r#""$1": "[varies]""#,
    ),
    (r#""plugins": ?\[[^\]]*\]"#, r#""plugins": "[varies]""#),
];

/// Compares the transcript of `command_lines` with `snapshots/NAME.snap`.
fn assert_transcript(name: &str, workspace: &Workspace, command_lines: &[&str]) {
    let mut text = String::new();
    for command_line in command_lines {
        text += &transcript::record(workspace.command("bash"), command_line);
    }

    let mut settings = insta::Settings::clone_current();
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.set_filters(FILTERS.iter().copied());
    settings.bind(|| insta::assert_snapshot!(name, text));
}

#[test]
fn check() {
    assert_transcript(
        "check",
        &Workspace::shop(),
        &[
            "routeproof check",
            "routeproof check --format json",
            "routeproof check --format markdown",
            "routeproof check --shard 1/5 --min-coverage 90",
            "GITHUB_ACTIONS=true routeproof check --definitions renamed-binding.json",
            "routeproof check --definitions retry-key.json --format json",
            "routeproof check --definitions misspelled-dlx.json --format markdown",
            r#"sed 's/"destination": "refunds"/"destination": "refund"/' base.json > refused.json"#,
            "routeproof check --definitions refused.json --shard 1/5",
            "routeproof check --definitions refused.json --shard 1/5 --format json",
        ],
    );
}

#[test]
fn check_with_every_kind_of_failure() {
    assert_transcript(
        "check_failures",
        &Workspace::on(shared_broker()).with_files("tests/data/faulty"),
        &[
            // The broker lacks this plugin, and the last two cases end differently in each run.
            "grep -v delayed routing.json > live.json && head -n 91 routes.toml > live.toml",
            "routeproof check live.toml --definitions live.json",
        ],
    );
}

#[test]
fn check_that_is_held() {
    // Both policies lead to the queue, so the output is the same whichever wins the tie.
    let mut definitions = one_queue_topology();
    definitions["policies"] = json!([
        alternate_policy("amq.fanout"),
        alternate_policy("amq.topic")
    ]);
    definitions["bindings"] = json!([
        binding("amq.fanout", "q", ""),
        binding("amq.topic", "q", "#")
    ]);
    let workspace = Workspace::with_contract(&definitions, &[case_reaching("q")]);
    assert_transcript(
        "check_held",
        &workspace,
        &[
            "GITHUB_ACTIONS=true routeproof check --junit junit.xml",
            "cat junit.xml",
            "routeproof verify artifacts/*Z-* --require-pass",
            "routeproof check --format json",
            "routeproof check --format markdown",
        ],
    );
}

#[test]
fn run_folder() {
    assert_transcript(
        "run_folder",
        &Workspace::shop(),
        &[
            // With one case, the records have the same order in every run.
            "routeproof check --definitions retry-key.json --shard 5/5",
            "mv artifacts/*Z-* run",
            "cat run/manifest.json run/junit.xml run/ledger.jsonl",
            "grep -v marker-receipt run/snapshots.jsonl | cut -d , -f 4-",
            "cat run/topology.journeys.tested.json",
            "sed '/<style>/,/<.style>/d' run/report.html",
            "ssh-keygen -q -t ed25519 -N '' -f key",
            "routeproof sign run --role producer --key key",
            "routeproof sign run --role producer --key key",
            "routeproof sign run --role topology --key key --format json",
            "rm run/*.topology.sig",
            "routeproof sign run --role topology --key key --format markdown",
            "routeproof verify run",
            r#"echo "owner namespaces=\"routeproof-producer\" $(cat key.pub)" > signers"#,
            "routeproof verify run --allowed-signers signers",
            "routeproof verify run --allowed-signers signers --format json",
        ],
    );
}

#[test]
fn diff_with_proof() {
    assert_transcript(
        "diff_prove",
        &Workspace::shop(),
        &[
            "routeproof diff base.json retry-key.json --prove",
            "routeproof diff base.json header-type.json --prove --format json",
            "routeproof diff base.json renamed-binding.json --prove --format markdown",
            "routeproof diff base.json base.json --prove",
        ],
    );
}

#[test]
fn drill() {
    // The drills `blocked` and `restart` each start a node, and `drills.rs` runs them.
    let on_any_broker = "routeproof drill cut-before-publish lost-confirm lost-return nack \
        partial-nack removed-binding retry-cap";
    assert_transcript(
        "drill",
        &Workspace::on(shared_broker()),
        &[
            on_any_broker,
            "routeproof drill lost-confirm --format json",
            "routeproof drill nack --format markdown",
        ],
    );
}

#[test]
fn matrix() {
    let workspace = Workspace::lab();
    assert_transcript(
        "matrix",
        &workspace,
        &[
            "routeproof matrix",
            "routeproof archive run",
            "sed '/<style>/,/<.style>/d' run/report.html",
            "routeproof matrix --format markdown",
            "routeproof matrix --format json",
            "routeproof archive --format json",
            "routeproof archive --format markdown",
        ],
    );
}

#[test]
fn lab_steps() {
    let workspace = Workspace::lab();
    let republish_last = "routeproof republish \
        $(tail -n 1 artifacts/ledger.jsonl | grep -Eo '[0-9a-f]{8}-[0-9a-f-]{27}' | head -n 1)";
    assert_transcript(
        "lab",
        &workspace,
        &[
            "routeproof env",
            "routeproof setup",
            "routeproof publish --routing-key work.ok --exchange lab.missing",
            "routeproof publish --routing-key work.typo --mandatory",
            &format!("{republish_last} --routing-key work.ok"),
            "routeproof publish --routing-key work.ok",
            republish_last,
            "routeproof inspect",
            "routeproof drain",
            "routeproof reset --vhost /",
            "routeproof archive run",
            "cat run/junit.xml",
            "routeproof verify run",
        ],
    );
}

#[test]
fn audit() {
    let workspace = Workspace::shop();
    let vhost = shared_broker().create_vhost(workspace.read_json("base.json"));
    let client = shared_broker().client(&vhost);
    client.publish("orders", "order.lost", "caught by the alternate");
    client.publish("amq.direct", "nobody", "dropped");
    eventually("the statistics of both publishes", || {
        let totals = &shared_broker().get(&format!("vhosts/{vhost}"))["message_stats"];
        let caught = &shared_broker().get(&format!("queues/{vhost}/unrouted"))["messages"];
        totals["publish"] == 2 && totals["drop_unroutable"] == 1 && caught == 1
    });
    let audit = "routeproof audit $ROUTEPROOF_API_URL --vhost $VHOST --window 1";
    assert_transcript(
        "audit",
        &workspace.with_env("VHOST", &vhost),
        &[
            audit,
            &format!("{audit} --format json"),
            &format!("{audit} --format markdown"),
        ],
    );
}

#[test]
fn broker() {
    assert_transcript(
        "broker",
        &Workspace::new().with_env("SERIES_FLAG", &series_flag()),
        &[
            // On its first start, a series is installed, and says so on stderr.
            "routeproof broker up $SERIES_FLAG 2> /dev/null",
            "routeproof broker up",
            "routeproof broker status",
            "routeproof broker status --format json",
            "routeproof broker status --format markdown",
            "routeproof broker sweep --dry-run",
            "routeproof broker sweep --format json",
            "routeproof broker down",
        ],
    );
}
