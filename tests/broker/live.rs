//! Topologies that are read from a running broker, `audit`, and `diff --prove`.

use crate::support::*;
use serde_json::{Value, json};
use std::sync::atomic::{AtomicBool, Ordering};

fn shop_vhost(server: &Server, dir: &Dir) -> String {
    server.vhost(serde_json::from_str(&dir.read("base.json")).unwrap())
}

#[track_caller]
fn assert_only_get(tap: &Tap) {
    let sent = tap.sent();
    let requests: Vec<_> = sent
        .lines()
        .filter(|line| line.contains(" HTTP/"))
        .collect();
    assert!(
        !requests.is_empty()
            && requests
                .iter()
                .all(|request| request.starts_with("GET /api/")),
        "{requests:?}"
    );
}

#[test]
fn every_command_reads_a_live_topology_with_get_and_the_least_rights() {
    let dir = Dir::shop();
    let vhost = shop_vhost(&SHARED.server, &dir);
    let application = SHARED.server.client(&vhost);
    application.declare_exclusive();
    let reader = SHARED.server.user("management", &vhost, "^$");
    let tap = Tap::new(&reader.api_url, |_| Flow::Pass);
    let (login, address) = tap
        .url
        .trim_start_matches("http://")
        .split_once('@')
        .unwrap();
    let (user, password) = login.split_once(':').unwrap();
    let url = format!("http://{address}");
    dir.run(&format!("lint {url}"))
        .exits(25)
        .says("ROUTEPROOF_API_USER");
    dir.run(&format!("init {} --output draft.toml", tap.url))
        .exits(0)
        .hides(password);
    assert!(!dir.read("draft.toml").contains(password));
    let dir = dir
        .with("ROUTEPROOF_API_USER", user)
        .with("ROUTEPROOF_API_PASSWORD", password);
    dir.run(&format!("check --definitions {url}"))
        .exits(0)
        .says("left out 1 exclusive or server-named queue");
    dir.run(&format!("lint {url}")).exits(0);
    dir.run(&format!(
        "explain {url} --exchange orders --key order.eu.created"
    ))
    .exits(0)
    .says("audit.eu");
    dir.run(&format!("diff base.json {url}")).exits(0);
    dir.run(&format!("diff renamed-binding.json {}", tap.url))
        .exits(26)
        .says("billing")
        .hides(password);
    dir.write(
        "routes.toml",
        dir.read("routes.toml").replace("base.json", &tap.url),
    );
    dir.run("check").exits(0).hides(password);
    assert!(!dir.evidence().contains(password));
    assert_only_get(&tap);
}

#[test]
fn audit_catches_a_publisher_with_a_wrong_key() {
    let dir = Dir::new();
    let audit = |key: &str| {
        let vhost = SHARED.server.vhost(direct(&[("q", json!({}))]));
        let tap = Tap::new(
            &SHARED.server.user("management", &vhost, "^$").api_url,
            |_| Flow::Pass,
        );
        let (publisher, is_done) = (SHARED.server.client(&vhost), AtomicBool::new(false));
        let ran = std::thread::scope(|scope| {
            scope.spawn(|| {
                while !is_done.load(Ordering::SeqCst) {
                    publisher.publish("x", key, "job");
                    std::thread::sleep(std::time::Duration::from_millis(50));
                }
            });
            let ran = dir.run(&format!("audit {} --window 8", tap.url));
            is_done.store(true, Ordering::SeqCst);
            ran
        });
        assert_only_get(&tap);
        ran
    };
    in_parallel(&["typo", "q"], |key| match *key {
        "typo" => {
            _ = audit(key)
                .exits(26)
                .says("error[unroutable-dropped]")
                .says("more went into x")
                .says("publishes-go-nowhere")
        }
        _ => _ = audit(key).exits(0).hides("unroutable"),
    });
}

#[test]
fn audit_finds_messages_lying_in_a_catch_all_queue_and_leaves_them() {
    let dir = Dir::shop();
    let vhost = shop_vhost(&SHARED.server, &dir);
    let client = SHARED.server.client(&vhost);
    client.publish("orders", "order.lost", "card 4111");
    eventually("the count", || {
        SHARED
            .server
            .api("GET", &format!("queues/{vhost}/unrouted"), Value::Null)["messages"]
            == 1
    });
    let audit = format!("audit {} --vhost {vhost} --window 1", SHARED.server.api_url);
    dir.run(&audit)
        .exits(0)
        .says("messages-in-catch-queue")
        .says("queue unrouted")
        .hides("card 4111");
    assert_eq!(client.depth("unrouted"), 1);
}

#[test]
fn without_statistics_audit_cannot_tell_and_check_still_works() {
    let node = OwnNode::start("management_agent.disable_metrics_collector = true", None);
    let dir = Dir::on(&node.server).holding("tests/data/shop");
    dir.run(&format!("audit {}", node.server.api_url))
        .exits(22)
        .says("cannot tell");
    dir.run("check").exits(0);
}

#[test]
fn each_change_to_the_shop_is_proved_on_the_broker() {
    in_parallel(
        &[
            "renamed-binding",
            "header-type",
            "retry-key",
            "misspelled-dlx",
            "shadowed-policy",
        ],
        |name| {
            let dir = Dir::shop();
            let found = dir
                .run(&format!("diff base.json {name}.json --prove --format json"))
                .exits(26)
                .json();
            assert_eq!(
                json!([found["proof"], found["evidence"]]),
                json!(["pass", dir.run_folder()])
            );
            let records = dir.records(&format!("{}/snapshots.jsonl", dir.run_folder()));
            assert_eq!(
                of_kind(&records, "case").count(),
                2 * found["changes"].as_array().unwrap().len()
            );
            dir.run(&format!("verify {} --require-pass", dir.run_folder()))
                .exits(0);
        },
    );
}

#[test]
fn a_removed_ttl_is_proved_by_a_copy_that_stays() {
    let dir = Dir::shop();
    dir.write(
        "new.json",
        dir.read("base.json").replace("x-message-ttl", "x-note"),
    );
    dir.run("diff base.json new.json --prove")
        .exits(26)
        .says("Proved")
        .says("Bundle digest");
    assert!(dir.evidence().contains(r#""fate":"stayed""#));
    assert_eq!(
        dir.run("diff base.json base.json --prove --format json")
            .exits(0)
            .json()["evidence"],
        Value::Null
    );
}

#[test]
fn a_proof_that_cannot_be_had_is_not_reported_as_one() {
    let (dir, tap) = (
        Dir::shop(),
        Tap::at(&SHARED.server.url, crate::crashes::PROBE, || Flow::Cut),
    );
    dir.run(&format!(
        "diff base.json renamed-binding.json --prove --url {}",
        tap.url
    ))
    .exits(22)
    .says("HOLD")
    .hides("Proved");
}
