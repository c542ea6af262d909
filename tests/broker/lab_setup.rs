//! Setting up the lab: `reset`, `env`, and the script for a broker's owner.

use crate::support::*;
use serde_json::{Value, json};

#[test]
fn reset_counts_what_it_discards_and_refuses_the_root_vhost() {
    let workspace = Workspace::lab();
    workspace.run(ROUTABLE_PUBLISH).exits(0);
    let printed = workspace.run("setup").exits(0).json();
    assert_eq!(printed["discarded_messages"], 1);
    let records = workspace.records("artifacts/snapshots.jsonl");
    let recorded = of_kind(&records, "reset").last().unwrap();
    assert_eq!(recorded["discarded_messages"], 1);

    workspace.run("reset --vhost /").exits(25);
}

#[test]
fn reset_creates_nothing_in_a_vhost_that_serves_something_else() {
    let vhost = shared_broker().create_vhost(one_queue_topology());
    Workspace::on(shared_broker())
        .run(&format!("reset --vhost {vhost}"))
        .exits(23)
        .prints("nothing was created");
    let lab_queue = format!("queues/{vhost}/lab.jobs");
    assert_eq!(shared_broker().status_of(&lab_queue), 404);
}

#[test]
fn a_missing_queue_is_a_setup_error() {
    let workspace = Workspace::lab();
    shared_broker().delete(&format!("queues/{}/lab.jobs", workspace.lab_vhost()));
    for command in [ROUTABLE_PUBLISH, "inspect", "drain"] {
        workspace
            .run(command)
            .exits(25)
            .prints("run `routeproof reset`");
    }
}

#[test]
fn without_the_api_the_lab_works_and_says_what_it_did_not_check() {
    let prepared = Workspace::lab();
    let vhost = prepared.lab_vhost();
    let amqp_only_user = shared_broker().create_user("", vhost, ".*");
    let api_refuses = Workspace::on(&amqp_only_user);
    let api_is_not_named = Workspace::new().with_env("ROUTEPROOF_URL", &amqp_only_user.url);

    for workspace in [api_refuses, api_is_not_named] {
        let workspace = workspace.with_env("LAB_AMQP_VHOST", vhost);
        workspace
            .run("matrix")
            .exits(0)
            .prints("the topology was not checked");
        let row = workspace.run(ROUTABLE_PUBLISH).exits(0).json();
        assert_eq!(row["topology_checked"], false);
        assert!(
            workspace
                .all_evidence()
                .contains("topology was not checked")
        );
    }
}

#[test]
fn env_records_what_the_broker_reports_and_needs_none() {
    let workspace = Workspace::lab();
    let manifest = workspace
        .run("env")
        .exits(0)
        .never_prints(&shared_broker().password())
        .json();
    assert_eq!(manifest["broker"]["rabbitmq_version"], SHARED_NODE.version);
    assert_eq!(manifest["broker"]["policies"], json!([]));
    let records = workspace.records("artifacts/snapshots.jsonl");
    assert_eq!(records.last().unwrap()["phase"], "environment-manifest");

    let without_broker = Workspace::new()
        .run("env")
        .exits(0)
        .prints("no broker")
        .json();
    assert_eq!(without_broker["broker"], Value::Null);
}

#[test]
fn the_owners_script_can_be_repeated_and_touches_only_its_own() {
    let node = OwnNode::start("");
    let script = project_path("broker-lab.sh").display().to_string();
    let run_script = |verb: &str| node.workspace.shell(&format!("{script} {verb}"));
    run_script("bootstrap").exits(0);
    run_script("bootstrap").exits(0);

    // The script creates the user and the vhost that the lab uses by default.
    let (_, amqp_port) = node.broker.url.rsplit_once(':').unwrap();
    let (_, api_port) = node.broker.api_url.rsplit_once(':').unwrap();
    Workspace::new()
        .with_env("LAB_AMQP_PORT", amqp_port)
        .run(&format!("matrix --api-url http://127.0.0.1:{api_port}"))
        .exits(0)
        .never_prints("not checked");
    run_script("evidence").exits(0).prints("lab.jobs");
    run_script("cleanup").exits(0);
    assert!(!node.broker.has_vhost("routeproof-lab"));

    let foreign_vhost = node.broker.create_vhost(json!({}));
    let foreign_names = format!("LAB_AMQP_USER=admin LAB_AMQP_VHOST={foreign_vhost}");
    node.workspace
        .shell(&format!("{foreign_names} {script} cleanup"))
        .exits(0)
        .prints("left the user");
    assert!(node.broker.has_vhost(&foreign_vhost));
    run_script("nonsense").exits(2);
}

#[test]
fn the_lab_leaves_an_applications_queue_that_has_the_name_of_its_own() {
    let broker = shared_broker();
    let queue = |name: &str| json!({"name": name, "durable": true, "arguments": {}});
    let exchange =
        |name: &str| json!({"name": name, "type": "direct", "durable": true, "auto_delete": false});
    let with_unbound_queue = json!({
        "exchanges": [exchange("lab.direct")],
        "queues": [queue("lab.jobs"), queue("billing")],
    });
    let with_exchange = json!({
        "exchanges": [exchange("lab.direct"), exchange("orders")],
        "queues": [queue("lab.jobs")],
        "bindings": [binding("orders", "lab.jobs", "new")],
    });
    let alone = json!({"queues": [queue("lab.jobs")]});
    for (definitions, sign) in [
        (with_unbound_queue, "it has queue billing"),
        (with_exchange, "it has exchange orders"),
        (alone, "there is no exchange lab.direct"),
    ] {
        let vhost = broker.create_vhost(definitions);
        let client = broker.client(&vhost);
        client.publish("", "lab.jobs", "theirs");
        for command in ["reset", "setup", "matrix", "drain"] {
            Workspace::on(broker)
                .run(&format!("{command} --vhost {vhost}"))
                .exits(23)
                .prints(sign);
        }
        let left = client.take_all("lab.jobs");
        assert_eq!(left.len(), 1);
        assert!(!left[0].redelivered);
    }
}

#[test]
fn without_the_api_reset_discards_only_the_labs_messages() {
    let prepared = Workspace::lab();
    let vhost = prepared.lab_vhost();
    let without_api = Workspace::new().with_env("ROUTEPROOF_URL", &shared_broker().url);
    let reset = || without_api.run(&format!("reset --vhost {vhost}"));
    prepared.run(ROUTABLE_PUBLISH).exits(0);
    assert_eq!(reset().exits(0).json()["discarded_messages"], 1);

    let client = shared_broker().client(vhost);
    client.publish("", "lab.jobs", "card 4111");
    reset().exits(23).never_prints("card 4111");
    assert_eq!(client.message_count("lab.jobs"), 1);
}
