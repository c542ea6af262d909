//! Federation of exchanges and of queues.

use super::*;

const IN_C: &str = "queues = [{ vhost = 'c', queue = 'inbox' }]";

impl Vhosts {
    /// Federates all that is named `x` in `vhost` from the upstream named `upstream`.
    fn policy(self, vhost: &str, upstream: &str) -> Vhosts {
        let policy = json!({"vhost": vhost, "name": format!("from-{upstream}"), "pattern": "^x$",
            "apply-to": "all", "priority": 0, "definition": {"federation-upstream": upstream}});
        self.with("policies", policy)
    }

    fn federated(self, vhost: &str, from: &str, max_hops: u8) -> Vhosts {
        let upstream = json!({"uri": format!("amqp:///{from}"), "max-hops": max_hops});
        self.parameter(vhost, "federation-upstream", from, upstream)
            .policy(vhost, from)
    }

    /// The topic exchange `x` in each vhost. In the last, it sends `eu.*` to `inbox`.
    fn exchanges(names: &[&str]) -> Vhosts {
        let mut vhosts = Vhosts::new(names);
        for vhost in names {
            vhosts = vhosts.exchange(vhost, "x", "topic", json!({}));
        }
        vhosts.bound_queue(names[names.len() - 1], "x", "eu.*", "inbox")
    }
}

#[test]
fn a_binding_travels_upstream_as_far_as_max_hops_allows() {
    let chain = |max_hops| {
        let vhosts = Vhosts::exchanges(&["a", "b", "c"]).federated("b", "a", 1);
        vhosts.federated("c", "b", max_hops)
    };
    chain(2).check(&[LINKED, IN_C]).exits(0);
    chain(1).check(&[LINKED, IN_C]).exits(26).prints("max-hops");
    chain(1)
        .bound_queue("b", "x", "#", "all")
        .explain("--vhost a --exchange x --key eu.new")
        .prints("from upstream b does not take it: its max-hops allows 1 link");
}

#[test]
fn a_message_never_returns_to_a_vhost_that_it_has_left() {
    Vhosts::exchanges(&["a", "b"])
        .bound_queue("a", "x", "#", "own")
        .federated("b", "a", 5)
        .federated("a", "b", 5)
        .check(&[LINKED, "queues = ['own', { vhost = 'b', queue = 'inbox' }]"])
        .exits(0);
}

#[test]
fn bcc_pulls_a_message_over_the_link_and_then_matches_nothing() {
    let vhosts = Vhosts::exchanges(&["a", "b"]).federated("b", "a", 1);
    let with_header = |header: &str| {
        let arguments = format!(
            r#"--vhost a --exchange x --key us --header {header}=["eu.new"] --format json"#
        );
        vhosts.explain(&arguments).json()["links"][0]["result"].clone()
    };
    assert_eq!(with_header("CC"), "delivered");
    assert_eq!(with_header("BCC"), "lost");
}

#[test]
fn a_policy_that_yields_no_link_explains_the_missing_copy() {
    Vhosts::exchanges(&["a", "b"])
        .parameter(
            "b",
            "federation-upstream",
            "east",
            json!({"uri": "amqp:///a"}),
        )
        .policy("b", "west")
        .check(&[LINKED, IN_INBOX])
        .exits(26)
        .prints(
            "policy from-west names the upstream west, which does not exist (did you mean east?)",
        );
}

#[test]
fn a_tie_between_policies_holds_the_case() {
    let rival = json!({"vhost": "b", "name": "rival", "pattern": ".*", "apply-to": "exchanges",
        "priority": 0, "definition": {"alternate-exchange": "amq.fanout"}});
    Vhosts::exchanges(&["a", "b"])
        .federated("b", "a", 1)
        .with("policies", rival)
        .check(&[LINKED, IN_INBOX])
        .exits(22)
        .prints("may or may not run");
}

#[test]
fn a_set_that_the_broker_refuses_holds_the_case() {
    let with_member = |member: Value| {
        let policy = json!({"vhost": "b", "name": "federate", "pattern": "^x$", "apply-to": "exchanges",
            "priority": 0, "definition": {"federation-upstream-set": "some"}});
        Vhosts::exchanges(&["a", "b"])
            .parameter("b", "federation-upstream", "a", json!({"uri": "amqp:///a"}))
            .parameter("b", "federation-upstream-set", "some", json!([member]))
            .with("policies", policy)
            .check(&[LINKED, IN_INBOX])
    };
    with_member(json!({"upstream": "a"})).exits(0);
    with_member(json!({"upstream": "a", "uri": "amqp:///a"}))
        .prints("since a member has a uri")
        .never_prints("PASS");
}

#[test]
fn an_upstream_on_another_broker_holds_nothing_here() {
    Vhosts::exchanges(&["a"])
        .parameter(
            "a",
            "federation-upstream",
            "eu",
            json!({"uri": "amqp://eu.example"}),
        )
        .policy("a", "eu")
        .check(&[LINKED, "queues = ['inbox']"])
        .exits(0)
        .never_prints("meets");
}

#[test]
fn what_a_running_link_has_declared_in_an_export_is_not_taken_for_the_topology() {
    let queue = "federation: x -> rabbit@host:b:x";
    let internal = format!("{queue} B");
    let to_internal = json!({"vhost": "a", "source": "x", "destination": internal,
        "destination_type": "exchange", "routing_key": "eu.*", "arguments": {}});
    Vhosts::exchanges(&["a", "b"])
        .federated("b", "a", 1)
        .exchange(
            "a",
            &internal,
            "x-federation-upstream",
            json!({"x-max-hops": 1}),
        )
        .bound_queue("a", &internal, "", queue)
        .with("bindings", to_internal)
        .check(&[LINKED, IN_INBOX])
        .exits(0);
}

#[test]
fn queue_federation_is_said_to_depend_on_consumers() {
    let vhosts = Vhosts::new(&["a", "b"])
        .queue("a", "x", json!({}))
        .queue("b", "x", json!({}))
        .federated("b", "a", 1);
    vhosts
        .check(&["vhost = 'a'\nlinks = true\nexchange = ''\nkey = 'x'\nqueues = ['x']"])
        .exits(0)
        .prints("depends on consumers");
    vhosts
        .explain("--vhost a --exchange= --key x")
        .prints("only while the queue there has a consumer");
}
