//! Three nodes on loopback.

use crate::{
    interference::check_while,
    journeys::{dead_letters, journey},
    support::*,
};
use serde_json::{Value, json};
use std::collections::HashSet;

#[test]
fn check_is_right_with_leaders_on_other_nodes_and_holds_when_one_is_lost() {
    let first = OwnNode::start("", None);
    let (second, third) = (
        OwnNode::start("", Some(&first)),
        OwnNode::start("", Some(&first)),
    );
    eventually("the cluster", || {
        first.server.api("GET", "vhosts/%2f", Value::Null)["cluster_state"]
            .as_object()
            .unwrap()
            .len()
            == 3
    });
    // Queues are led by the node that imports them, and the probes go in through another.
    let entry = Server::new(&first.server.url, &second.server.api_url);
    let names: Vec<_> = (0..9).map(|number| format!("q{number}")).collect();
    let spread = json!({"x-queue-leader-locator": "balanced", "x-message-ttl": 60_000});
    let queues: Vec<_> = (0..9)
        .map(|n| {
            (
                names[n].as_str(),
                dead_letters("quorum", &names[(n + 1) % 9], spread.clone()),
            )
        })
        .collect();
    let definitions = direct(&queues);
    let mut cases: Vec<_> = (0..450)
        .map(|n| json!({"name": n.to_string(), "exchange": "x", "key": names[n % 9], "queues": [names[n % 9]]}))
        .collect();
    let steps = json!([{"reject": "q0", "queues": ["q1"]}, {"expire": "q1", "queues": ["q2"]}, {"reject": "q2", "queues": ["q3"]}]);
    cases.push(journey("across nodes", "q0", steps));
    let prepared = |cases: &[Value]| {
        let dir = Dir::on(&entry);
        dir.contract(&definitions, cases);
        dir
    };
    let spread_out = |vhost: &str| -> Box<dyn std::any::Any> {
        let queues = entry.api(
            "GET",
            &format!("queues/{vhost}?disable_stats=true"),
            Value::Null,
        );
        let homes = queues
            .as_array()
            .unwrap()
            .iter()
            .filter(|queue| queue["type"] == "quorum")
            .map(|queue| queue["node"].to_string());
        assert!(homes.collect::<HashSet<_>>().len() > 1);
        Box::new(())
    };
    check_while(&prepared(&cases), &entry, spread_out).exits(0);
    let unseen = names
        .iter()
        .map(|name| json!({"name": name, "exchange": "x", "key": name, "queues": []}));
    prepared(&unseen.collect::<Vec<_>>())
        .run("check")
        .exits(26)
        .says("0 passed, 9 failed");

    let lose_a_node = |_: &str| -> Box<dyn std::any::Any> {
        drop(third);
        Box::new(())
    };
    check_while(&prepared(&cases), &entry, lose_a_node)
        .exits(22)
        .says("0 passed, 0 failed")
        .says("the cluster changed");
}
