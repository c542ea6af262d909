//! What `check` copies into its sandbox vhost, what it leaves out, and what the broker refuses.

use crate::support::*;
use serde_json::{Value, json};

/// A contract with one case, which passes on any topology that extends `one_queue_topology`.
fn workspace_with(definitions: &Value) -> Workspace {
    Workspace::with_contract(definitions, &[case_reaching("q")])
}

#[test]
fn the_vhosts_default_queue_type_is_cloned() {
    let mut definitions = one_queue_topology();
    definitions["vhosts"] = json!([{"name": "v", "metadata": {"default_queue_type": "quorum"}}]);
    let workspace = workspace_with(&definitions);
    workspace.run("check").exits(0);
    let on_the_broker = workspace.run_file("topology.routes.before.json");
    assert!(on_the_broker.contains(r#""x-queue-type": "quorum""#));
}

#[test]
fn shovels_upstreams_and_users_reach_neither_the_broker_nor_the_evidence() {
    let uri = format!("amqp://thief:hunter2@127.0.0.1:{}", free_port());
    let shovel = json!({"src-uri": uri, "src-queue": "q", "dest-uri": uri});
    let mut definitions = one_queue_topology();
    definitions["users"] =
        json!([{"name": "boss", "password_hash": "hunter2", "password": "${SECRET}"}]);
    definitions["parameters"] = json!([
        {"component": "shovel", "name": "s", "value": shovel},
        {"component": "federation-upstream", "name": "u", "value": {"uri": uri}},
    ]);
    let workspace = workspace_with(&definitions);
    let contract = workspace.read("routes.toml") + "\n[vars]\nSECRET = \"hunter2\"\n";
    workspace.write("routes.toml", contract);

    let relay = Relay::recording(&shared_broker().api_url);
    workspace
        .run(&format!("check --api-url {}", relay.url))
        .exits(0)
        .prints("shovel s: not cloned")
        .never_prints("hunter2");
    assert!(relay.sent().contains("POST /api/definitions/"));
    for secret in ["hunter2", "boss", &shared_broker().password()] {
        assert!(!relay.sent().contains(secret));
        assert!(!workspace.all_evidence().contains(secret));
    }
}

/// An object that keeps a topology from being cloned.
struct Refused {
    section: &'static str,
    object: Value,
    exit_code: i32,
    explanation: &'static str,
}

#[test]
fn what_the_broker_refuses_or_silently_skips_is_named() {
    let mut refused_objects = vec![
        Refused {
            section: "bindings",
            object: binding("x", "gone", "k"),
            exit_code: 26,
            explanation: "binding x -> gone",
        },
        Refused {
            section: "queues",
            object: json!({"name": "amq.mine"}),
            exit_code: 26,
            explanation: "queue amq.mine: names that start with amq. are reserved",
        },
        Refused {
            section: "queues",
            object: json!({"name": "t", "durable": false, "arguments": {"x-queue-type": "quorum"}}),
            exit_code: 26,
            explanation: "non-durable",
        },
        Refused {
            section: "queues",
            object: json!({"name": "q", "arguments": {"x-max-priority": 2}}),
            exit_code: 26,
            explanation: "queue q",
        },
        Refused {
            section: "exchanges",
            object: json!({"name": "y", "type": "topik"}),
            exit_code: 26,
            explanation: "exchange y",
        },
        Refused {
            section: "exchanges",
            object: json!({"name": "y", "type": "x-delayed-message"}),
            exit_code: 25,
            explanation: "rabbitmq_delayed_message_exchange",
        },
    ];
    if is_rabbitmq_4_or_later() {
        refused_objects.push(Refused {
            section: "policies",
            object: json!({
                "name": "ha",
                "pattern": ".*",
                "apply-to": "all",
                "definition": {"ha-mode": "all"},
            }),
            exit_code: 26,
            explanation: r#"rabbitmq = "3.13""#,
        });
    }
    in_parallel(&refused_objects, |refused| {
        let mut definitions = one_queue_topology();
        definitions["policies"] = json!([]);
        push(&mut definitions[refused.section], refused.object.clone());
        let workspace = workspace_with(&definitions);
        workspace
            .run("check")
            .exits(refused.exit_code)
            .prints(refused.explanation)
            .prints("definitions.json:");
        assert!(!shared_broker().has_vhost(&workspace.sandboxes()[0]));

        // A missing plugin is the broker's lack, which the model cannot know of.
        if refused.exit_code == 26 {
            workspace
                .run("check --offline")
                .exits(26)
                .prints("predicted")
                .prints("definitions.json:");
        }
    });
}

#[test]
fn a_name_that_no_client_can_use_fails_before_anything_is_created() {
    for name in ["", "a\nb"] {
        let workspace = workspace_with(&direct_topology(&[("q", json!({})), (name, json!({}))]));
        workspace
            .run("check")
            .exits(26)
            .prints("no client can use")
            .prints("definitions.json:");
        assert!(workspace.sandboxes().is_empty());
    }
}

#[test]
fn a_server_named_queue_in_an_export_is_left_out() {
    let mut definitions = one_queue_topology();
    push(
        &mut definitions["queues"],
        json!({"name": "amq.gen-1", "durable": false}),
    );
    let workspace = workspace_with(&definitions);
    workspace
        .run("check")
        .exits(0)
        .prints("queue amq.gen-1: not cloned");
    workspace.run("check --offline").exits(0);
}

#[test]
fn a_clone_has_what_the_import_makes_of_a_file() {
    let examples = [
        ("repeated-key", 26),
        ("arguments-as-pairs", 26),
        ("operator-policies-section", 26),
        ("operator-policy-without-apply-to", 26),
        ("binding-without-key", 26),
        ("declared-twice", 26),
        ("newline-in-name", 26),
        ("queue-type-module-name", 26),
        ("binding-without-vhost", 0),
        ("operator-policy-without-priority", 0),
        ("vhost-not-declared", 0),
    ];
    in_parallel(&examples, |(name, exit_code)| {
        example(name).run("check").exits(*exit_code);
    });
}

#[test]
fn a_queue_of_the_type_undefined_is_cloned_with_the_default_of_its_vhost() {
    let workspace = example("queue-type-undefined");
    workspace.run("check").exits(0);
    let on_the_broker = workspace.run_file("topology.routes.before.json");
    assert!(on_the_broker.contains(r#""x-queue-type": "quorum""#));
}

#[test]
fn a_policy_with_an_upstream_pattern_is_cloned() {
    let workspace = example("federation-upstream-pattern");
    let definitions = workspace.read_json("definitions.json");
    workspace.write_contract(&definitions, &[case("c", "k", &["q"])]);
    workspace.run("check").exits(0);
}

fn example(name: &str) -> Workspace {
    Workspace::on(shared_broker()).with_files(&format!("tests/data/reading/{name}"))
}
