//! The vhosts that routeproof uses on a user's broker: lent ones, and those that killed runs left.

use crate::support::*;
use serde_json::{Value, json};

/// The exchanges, queues, bindings and policies of a vhost on the shared node.
fn contents(vhost: &str) -> [Value; 4] {
    ["exchanges", "queues", "bindings", "policies"]
        .map(|list| shared_broker().get(&format!("{list}/{vhost}?disable_stats=true")))
}

#[test]
fn a_lent_vhost_is_left_empty_and_one_that_holds_anything_is_refused() {
    let vhost = shared_broker().create_vhost(json!({}));
    let when_empty = contents(&vhost);
    let workspace = Workspace::shop_on(&shared_broker().create_user("policymaker", &vhost, ".*"));

    // No exchange's deletion takes this binding with it, so it has to be deleted on its own.
    let between_built_in_exchanges = json!({
        "source": "amq.direct",
        "destination": "amq.topic",
        "destination_type": "exchange",
        "routing_key": "a/b",
    });
    let mut definitions = workspace.read_json("base.json");
    push(&mut definitions["bindings"], between_built_in_exchanges);
    workspace.write("base.json", definitions);

    let run = |command: &str| workspace.run(&format!("{command} --sandbox-vhost {vhost}"));
    run("check").exits(0);
    run("check --definitions renamed-binding.json").exits(26);
    run("drill lost-confirm").exits(0);
    assert_eq!(contents(&vhost), when_empty);

    shared_broker().put(&format!("queues/{vhost}/billing"), json!({"durable": true}));
    let client = shared_broker().client(&vhost);
    client.publish("", "billing", "theirs");
    run("check").exits(25).prints("holds queue billing");
    assert_eq!(client.message_count("billing"), 1);
}

#[test]
fn sweep_removes_what_killed_runs_left_and_nothing_else() {
    // A sweep of the shared node would take the sandboxes that other tests have killed runs in.
    let node = OwnNode::start("");
    let broker = &node.broker;
    let killed = Workspace::shop_on(broker);
    let running = Workspace::shop_on(broker);
    let killed_check = spawn_until_confirm(&killed, broker, "check", PROBE_BODY);
    let running_check = spawn_until_confirm(&running, broker, "check", PROBE_BODY);
    kill(killed_check);
    let lookalike = unique_name("routeproof-sandbox");
    broker.put(&format!("vhosts/{lookalike}"), json!({}));

    let sweep = |flags: &str| {
        let command = format!("broker sweep --format json {flags}");
        killed.run(&command).exits(0).json()["sandboxes"].take()
    };
    let abandoned = json!(killed.sandboxes());
    eventually("the broker notices the kill", || {
        sweep("--dry-run") == abandoned
    });
    assert_eq!(sweep(""), abandoned);

    // A running check could still delete its own sandbox, so it is killed first.
    kill(running_check);
    assert!(!broker.has_vhost(&killed.sandboxes()[0]));
    assert!(broker.has_vhost(&running.sandboxes()[0]));
    assert!(broker.has_vhost(&lookalike));
}

/// Checks the one case in a lent vhost, and asserts that the vhost is left as it was.
fn check_in_lent_vhost(definitions: &Value, case: Value) -> Finished {
    let vhost = shared_broker().create_vhost(json!({}));
    let when_empty = contents(&vhost);
    let check = Workspace::with_contract(definitions, &[case])
        .run(&format!("check --sandbox-vhost {vhost}"));
    assert_eq!(contents(&vhost), when_empty, "{}", check.stderr);
    check.never_prints("left behind")
}

#[test]
fn a_lent_vhost_is_emptied_although_its_bindings_cannot_be_listed() {
    // While the binding exists, no test could list the bindings of all vhosts on its node.
    let node = OwnNode::start("");
    let broker = &node.broker;
    let vhost = broker.create_vhost(json!({}));
    let mut definitions = one_queue_topology();
    let mut unlistable = binding("x", "q", "a~b");
    unlistable["arguments"] = json!({"k": "v"});
    push(&mut definitions["bindings"], unlistable);
    let workspace = Workspace::on(broker);
    workspace.write_contract(&definitions, &[case_reaching("q")]);

    let check = workspace
        .run(&format!("check --sandbox-vhost {vhost}"))
        .never_prints("left behind");
    // A release that has mended its list lets the check pass.
    if check.code != Some(0) {
        check.exits(22).prints("with `~` in its key");
    }
    let export = broker.get("definitions");
    for list in ["exchanges", "queues", "bindings"] {
        assert_eq!(export[list], json!([]));
    }
}

#[test]
fn names_and_keys_that_no_url_can_hold_are_tested_and_removed() {
    let between_built_in_exchanges = |key: &str| {
        json!({
            "source": "amq.direct",
            "destination": "amq.topic",
            "destination_type": "exchange",
            "routing_key": key,
            "arguments": {"table": {"b": 1, "a": [1.5, true]}},
        })
    };
    let mut without_arguments = between_built_in_exchanges("..");
    without_arguments["arguments"] = json!({});
    let definitions = json!({
        "exchanges": [{"name": "..", "type": "direct", "durable": true}],
        "queues": [{"name": ".", "durable": true}],
        "bindings": [
            binding("..", ".", ".."),
            without_arguments,
            between_built_in_exchanges("undefined"),
        ],
    });
    let case = json!({"name": "dots", "exchange": "..", "key": "..", "queues": ["."]});
    check_in_lent_vhost(&definitions, case).exits(0);
}

#[test]
fn the_queues_of_the_sharding_plugin_are_no_interference_and_are_removed() {
    let mut definitions = one_queue_topology();
    let sharded = json!({"name": "sharded", "type": "x-modulus-hash", "durable": true});
    push(&mut definitions["exchanges"], sharded);
    definitions["policies"] = json!([{
        "name": "shards",
        "pattern": "^sharded$",
        "apply-to": "exchanges",
        "definition": {"shards-per-node": 2},
    }]);
    Workspace::with_contract(&definitions, &[case_reaching("q")])
        .run("check")
        .exits(0)
        .prints("sharding plugin has added 2 queues");
    check_in_lent_vhost(&definitions, case_reaching("q")).exits(0);
}

/// Deleting quorum queues side by side can corrupt a node, too rarely for a test to wait for.
#[test]
fn only_classic_queues_are_deleted_ahead_of_their_vhost() {
    let mut definitions = direct_topology(&[
        ("classic", json!({"x-queue-type": "classic"})),
        ("quorum", json!({"x-queue-type": "quorum"})),
        ("stream", json!({"x-queue-type": "stream"})),
        ("quorum-by-default", json!({})),
    ]);
    definitions["metadata"] = json!({"default_queue_type": "quorum"});
    let relay = Relay::recording(&shared_broker().url);
    let workspace = Workspace::on(&Broker::new(&relay.url, &shared_broker().api_url));
    workspace.write_contract(&definitions, &[case_reaching("classic")]);
    workspace.run("check").exits(0);

    let is_deleted = |queue: &str| {
        // AMQP's queue.delete is class 50, method 40. A reserved number and the name follow.
        let length = char::from(u8::try_from(queue.len()).unwrap());
        relay
            .sent()
            .contains(&format!("\0\x32\0\x28\0\0{length}{queue}"))
    };
    assert!(is_deleted("classic"));
    for queue in ["quorum", "stream", "quorum-by-default"] {
        assert!(!is_deleted(queue), "{queue}");
    }
}
