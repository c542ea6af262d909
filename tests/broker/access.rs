//! Brokers that the user names, and what is done to them.

use crate::{
    crashes::{PROBE, waiting_for_a_confirm},
    support::*,
};
use serde_json::{Value, json};
use std::net::TcpListener;

#[test]
fn each_way_of_not_getting_in_has_its_own_message() {
    let (server, silent) = (&SHARED.server, TcpListener::bind("127.0.0.1:0").unwrap());
    let at = |url: &str, port: u16| format!("{}:{port}", url.rsplit_once(':').unwrap().0);
    let (closed, silent) = (free_port(), silent.local_addr().unwrap().port());
    let wrong = |url: &str| url.replace(&server.password(), "hunter2");
    let stranger = server.user("management", &server.vhost(json!({})), ".*");
    let ways = [
        (
            wrong(&server.url),
            server.api_url.clone(),
            "the broker at",
            "wrong user name or password",
        ),
        (
            server.url.clone(),
            wrong(&server.api_url),
            "the management API at",
            "wrong user name or password",
        ),
        (
            stranger.url.clone(),
            stranger.api_url.clone(),
            "lacks the right",
            "--sandbox-vhost",
        ),
        (
            at(&server.url, closed),
            server.api_url.clone(),
            "connection refused",
            "nothing listens",
        ),
        (
            server.url.clone(),
            at(&server.api_url, closed),
            "connection refused",
            "no management API",
        ),
        (
            at(&server.url, silent),
            server.api_url.clone(),
            "no answer",
            "silent",
        ),
        (
            server.url.clone(),
            at(&server.api_url, silent),
            "no answer",
            "management API",
        ),
    ];
    in_parallel(&ways, |(url, api_url, first, second)| {
        let dir = Dir::on(&Server::new(url, api_url)).holding("tests/data/shop");
        dir.run("check --timeout 5")
            .exits(25)
            .says(first)
            .says(second)
            .hides("hunter2")
            .hides(&server.password());
        assert!(
            !dir.evidence().contains("hunter2") && !dir.evidence().contains(&server.password())
        );
    });
    Dir::on(&stranger)
        .run("reset")
        .exits(25)
        .says("no permission on the vhost");
    Dir::shop()
        .run("check --url amqp://me:hun/ter2@127.0.0.1")
        .exits(2)
        .hides("ter2");
    Dir::shop()
        .run("check --rabbitmq 9.9")
        .exits(25)
        .says("9.9 was asked for");
}

#[test]
fn an_api_of_another_cluster_is_refused_and_left_as_it_was() {
    let other = OwnNode::start("", None);
    let dir =
        Dir::on(&Server::new(&SHARED.server.url, &other.server.api_url)).holding("tests/data/shop");
    dir.run("check").exits(25).says("not of the same cluster");
    dir.run("reset").exits(25).says("not of the same cluster");
    dir.run("reset --vhost on-neither")
        .exits(25)
        .says("not of the same cluster");
    assert_eq!(
        other
            .server
            .api("GET", "vhosts", Value::Null)
            .as_array()
            .unwrap()
            .len(),
        1
    );
}

#[test]
fn a_lent_vhost_is_left_empty_and_one_that_holds_anything_is_refused() {
    let vhost = SHARED.server.vhost(json!({}));
    let dir = Dir::on(&SHARED.server.user("policymaker", &vhost, ".*")).holding("tests/data/shop");
    let contents = || {
        ["exchanges", "queues", "bindings", "policies"].map(|list| {
            SHARED.server.api(
                "GET",
                &format!("{list}/{vhost}?disable_stats=true"),
                Value::Null,
            )
        })
    };
    let (empty, check) = (contents(), format!("check --sandbox-vhost {vhost}"));
    let mut definitions: Value = serde_json::from_str(&dir.read("base.json")).unwrap();
    let between = json!({"source": "amq.direct", "destination": "amq.topic", "destination_type": "exchange", "routing_key": "a/b"});
    definitions["bindings"]
        .as_array_mut()
        .unwrap()
        .push(between);
    dir.write("base.json", definitions);
    dir.run(&check).exits(0);
    dir.run(&format!("{check} --definitions renamed-binding.json"))
        .exits(26);
    dir.run(&format!("drill lost-confirm --sandbox-vhost {vhost}"))
        .exits(0);
    assert_eq!(contents(), empty);

    SHARED.server.api(
        "PUT",
        &format!("queues/{vhost}/billing"),
        json!({"durable": true}),
    );
    let client = SHARED.server.client(&vhost);
    client.publish("", "billing", "theirs");
    dir.run(&check).exits(25).says("holds queue billing");
    assert_eq!(client.depth("billing"), 1);
}

#[test]
fn sweep_removes_what_killed_runs_left_and_nothing_else() {
    // Sweeping the shared node would take the sandboxes that other tests have killed their runs in.
    let node = OwnNode::start("", None);
    let [killed, running] = [(); 2].map(|()| Dir::on(&node.server).holding("tests/data/shop"));
    let [mut first, mut second] =
        [&killed, &running].map(|dir| waiting_for_a_confirm(dir, &node.server, "check", PROBE));
    first.kill().and(first.wait()).unwrap();
    let lookalike = format!("routeproof-sandbox-{}", uuid::Uuid::new_v4().simple());
    node.server
        .api("PUT", &format!("vhosts/{lookalike}"), json!({}));
    let swept = |flag| {
        killed
            .run(&format!("broker sweep --format json {flag}"))
            .exits(0)
            .json()["sandboxes"]
            .clone()
    };
    eventually("the broker's noticing the kill", || {
        swept("--dry-run") == json!(killed.sandboxes())
    });
    assert_eq!(swept(""), json!(killed.sandboxes()));
    let kept = [&killed.sandboxes()[0], &running.sandboxes()[0], &lookalike]
        .map(|vhost| node.server.has_vhost(vhost));
    second.kill().and(second.wait()).unwrap();
    assert_eq!(kept, [false, true, true]);
}
