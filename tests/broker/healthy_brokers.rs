//! Brokers that are set up otherwise than a private node, and on which nothing is wrong.

use crate::support::*;
use serde_json::{Value, json};

const DEFAULT_POLICY: &str = "default_policies.operator.cap.vhost_pattern = .*
default_policies.operator.cap.queue_pattern = .*
default_policies.operator.cap.max_length = 20";

fn operator_policy(name: &str, priority: i64) -> Value {
    json!([{
        "component": "operator_policy",
        "name": name,
        "value": {
            "pattern": "^q$",
            "apply-to": "queues",
            "priority": priority,
            "definition": {"max-length": 1000},
        },
    }])
}

#[test]
fn a_default_operator_policy_is_kept_and_reported() {
    let node = OwnNode::start(DEFAULT_POLICY);
    let broker = &node.broker;
    let reported = "has set operator policy cap";
    let workspace = Workspace::on(broker);
    let mut definitions = one_queue_topology();
    workspace.write_contract(&definitions, &[case_reaching("q")]);
    workspace.run("check").exits(0).prints(reported);
    assert!(workspace.run_file("snapshots.jsonl").contains(reported));
    workspace
        .run("drill nack retry-cap")
        .exits(0)
        .prints(reported);

    let lent = broker.create_vhost(json!({}));
    let check_in_lent = format!("check --sandbox-vhost {lent}");
    workspace.run(&check_in_lent).exits(0).prints(reported);

    let over_the_limit: Vec<_> = (0..30).map(|number| case(number, "q", &["q"])).collect();
    workspace.write_contract(&definitions, &over_the_limit);
    workspace
        .run("check")
        .exits(22)
        .prints("may have discarded");

    definitions["parameters"] = operator_policy("ours", 0);
    workspace.write_contract(&definitions, &[case_reaching("q")]);
    workspace.run("check").exits(22).prints("may apply either");

    // A policy of the same name replaces the broker's, but not in the user's own vhost.
    definitions["parameters"] = operator_policy("cap", 1);
    workspace.write_contract(&definitions, &[case_reaching("q")]);
    workspace.run("check").exits(0).never_prints(reported);
    workspace.run(&check_in_lent).exits(25);
    let kept = broker.get(&format!("operator-policies/{lent}/cap"));
    assert_eq!(kept["definition"], json!({"max-length": 20}));
}

#[test]
fn a_path_prefix_may_start_with_api() {
    let node = OwnNode::start("management.path_prefix = /api/rabbit");
    for pasted in ["", "/", "/api", "/api/", "/api/overview", "/api/queues/api"] {
        let api_url = format!("{}/api/rabbit{pasted}", node.broker.api_url);
        Workspace::shop_on(&Broker::new(&node.broker.url, &api_url))
            .run("check")
            .exits(0);
    }
}

#[test]
fn a_clone_over_the_body_limit_is_imported_in_pieces() {
    let node = OwnNode::start("management.http.max_body_size = 1000000");
    let mut definitions = one_queue_topology();
    for number in 0..50 {
        let mut large = binding("x", "q", &format!("key-{number}"));
        large["arguments"] = json!({"note": "n".repeat(40_000)});
        push(&mut definitions["bindings"], large);
    }
    let relay = Relay::recording(&node.broker.api_url);
    let workspace = Workspace::on(&Broker::new(&node.broker.url, &relay.url));
    workspace.write_contract(&definitions, &[case("last", "key-49", &["q"])]);
    workspace.run("check").exits(0);
    assert!(!relay.sent().contains("POST /api/bindings/"));
}

#[test]
fn a_policy_ttl_that_crashes_the_queue_is_named_and_is_no_interference() {
    let check_with_ttl = |ttl: i64| {
        let mut definitions = one_queue_topology();
        definitions["policies"] = json!([{
            "name": "for-ever",
            "pattern": "^q$",
            "apply-to": "queues",
            "definition": {"message-ttl": ttl},
        }]);
        Workspace::with_contract(&definitions, &[case_reaching("q")]).run("check")
    };
    check_with_ttl(i64::MAX)
        .exits(26)
        .prints("the message-ttl of policy for-ever");
    check_with_ttl(9_000_000_000_000).exits(0);
}

#[test]
fn a_monitoring_user_is_told_which_vhosts_were_not_read() {
    let broker = shared_broker();
    let readable = broker.create_vhost(one_queue_topology());
    let closed = broker.create_vhost(one_queue_topology());
    let api_url = broker.create_user("monitoring", &readable, "^$").api_url;
    let workspace = Workspace::new();
    for command in ["lint", "audit --window 1"] {
        workspace
            .run(&format!("{command} {api_url}"))
            .exits(0)
            .prints("not read")
            .prints(&closed);
    }
    workspace
        .run(&format!("lint {api_url} --vhost {closed}"))
        .exits(25);
}

#[test]
fn a_signal_stops_a_run_that_has_finished_with_the_broker() {
    let cases: Vec<_> = (0..1000).map(|number| case(number, "q", &["q"])).collect();
    let workspace = Workspace::with_contract(&one_queue_topology(), &cases);
    // Nobody reads on, and the report is larger than a pipe holds, so the run cannot end by itself.
    let mut check = workspace.spawn("check --format json");
    let stdout = check.stdout.as_mut().unwrap();
    std::io::Read::read_exact(stdout, &mut [0]).unwrap();
    workspace
        .shell(&format!("kill -INT {}", check.id()))
        .exits(0);
    eventually("the run's end", || check.try_wait().unwrap().is_some());
    Finished::wait_for(check)
        .exits(130)
        .prints("stopped by signal 2");
}
