//! `check` on a cluster of three nodes.

use crate::support::*;
use serde_json::{Value, json};
use std::collections::HashSet;

const QUEUES: [&str; 9] = ["q0", "q1", "q2", "q3", "q4", "q5", "q6", "q7", "q8"];

/// Quorum queues with their leaders spread over the nodes. Each dead-letters to the next.
fn ring_of_queues() -> Value {
    let arguments = json!({"x-queue-leader-locator": "balanced", "x-message-ttl": 60_000});
    let mut queues = Vec::new();
    for (position, name) in QUEUES.into_iter().enumerate() {
        let next = QUEUES[(position + 1) % QUEUES.len()];
        queues.push((name, dead_lettering("quorum", next, arguments.clone())));
    }
    direct_topology(&queues)
}

/// Fifty cases for each queue, and a journey through four of them.
fn passing_cases() -> Vec<Value> {
    let queues = QUEUES.into_iter().cycle().take(450).enumerate();
    let mut cases: Vec<_> = queues
        .map(|(number, queue)| case(number, queue, &[queue]))
        .collect();
    let steps = json!([
        {"reject": "q0", "queues": ["q1"]},
        {"expire": "q1", "queues": ["q2"]},
        {"reject": "q2", "queues": ["q3"]},
    ]);
    cases.push(journey("across nodes", "q0", steps));
    cases
}

fn assert_leaders_are_on_several_nodes(broker: &Broker, vhost: &str) {
    let queues = broker.get(&format!("queues/{vhost}?disable_stats=true"));
    let quorum_queues = items(&queues)
        .iter()
        .filter(|queue| queue["type"] == "quorum");
    let nodes: HashSet<_> = quorum_queues.map(|queue| &queue["node"]).collect();
    assert!(nodes.len() > 1);
}

#[test]
fn check_is_right_with_leaders_on_other_nodes_and_holds_when_one_is_lost() {
    let first = OwnNode::start("");
    let second = first.start_peer();
    let third = first.start_peer();
    eventually("a cluster of three", || {
        let vhost = first.broker.get("vhosts/%2f");
        vhost["cluster_state"].as_object().unwrap().len() == 3
    });

    // One node imports the topology, and the probes go in through another.
    let broker = Broker::new(&first.broker.url, &second.broker.api_url);
    let workspace_with = |cases: &[Value]| {
        let workspace = Workspace::on(&broker);
        workspace.write_contract(&ring_of_queues(), cases);
        workspace
    };

    check_with_pause(&workspace_with(&passing_cases()), &broker, |vhost| {
        assert_leaders_are_on_several_nodes(&broker, vhost)
    })
    .exits(0);

    let expecting_no_queue = QUEUES.map(|queue| case(queue, queue, &[]));
    workspace_with(&expecting_no_queue)
        .run("check")
        .exits(26)
        .prints("0 passed, 9 failed");

    check_with_pause(&workspace_with(&passing_cases()), &broker, |_| drop(third))
        .exits(22)
        .prints("0 passed, 0 failed")
        .prints("the cluster changed");
}
