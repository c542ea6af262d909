//! What is on disk when routeproof is killed, signalled or out of space.

use crate::{
    lab::{BODY, GOOD},
    support::*,
};
use serde_json::{Value, json};
use std::{collections::HashSet, process::Child, sync::mpsc, time::Duration};

pub const PROBE: &str = r#"{"routeproof":"#;

fn ids<'a>(records: impl Iterator<Item = &'a Value>) -> HashSet<String> {
    records
        .filter_map(|record| record["publish_attempt_id"].as_str())
        .map(String::from)
        .collect()
}

/// A command whose publish of `text` has reached the broker, and which waits for the confirm.
pub fn waiting_for_a_confirm(
    dir: &Dir,
    server: &Server,
    command: &str,
    text: &'static str,
) -> Child {
    let (sent, seen) = mpsc::channel();
    let tap = Tap::at(&server.url, text, move || {
        sent.send(()).map_or(Flow::Cut, |()| Flow::Deafen)
    });
    let child = dir.spawn(&format!("{command} --timeout 100 --url {}", tap.url));
    seen.recv_timeout(Duration::from_secs(100)).unwrap();
    child
}

#[test]
fn the_next_command_closes_an_attempt_that_was_killed_before_its_confirm() {
    let (dir, vhost) = Dir::lab();
    let (mut child, client) = (
        waiting_for_a_confirm(&dir, &SHARED.server, GOOD, BODY),
        SHARED.server.client(&vhost),
    );
    eventually("the message's arrival", || client.depth("lab.jobs") == 1);
    child.kill().and(child.wait()).unwrap();
    assert_eq!(dir.read("artifacts/ledger.jsonl"), "");
    dir.run("inspect").exits(0).says("now recorded as unknown");
    let row = dir.records("artifacts/ledger.jsonl").remove(0);
    assert_eq!(
        json!([row["decision"], row["sent"], row["publish_attempt_id"]]),
        json!(["hold", true, client.take_ids("lab.jobs")[0]])
    );
}

#[test]
fn a_signal_records_what_is_open_and_cleans_up() {
    let (dir, _) = Dir::lab();
    let child = waiting_for_a_confirm(&dir, &SHARED.server, GOOD, BODY);
    signal(&child, "INT");
    Ran::of(child).exits(130);
    assert_eq!(
        dir.records("artifacts/ledger.jsonl")[0]["api_outcome"],
        "unknown_transport_or_connection_outcome"
    );

    let dir = Dir::shop();
    let child = waiting_for_a_confirm(&dir, &SHARED.server, "check", PROBE);
    assert!(SHARED.server.has_vhost(&dir.sandboxes()[0]));
    signal(&child, "TERM");
    Ran::of(child).exits(143);
    assert!(!SHARED.server.has_vhost(&dir.sandboxes()[0]));
    let found = dir
        .run(&format!(
            "verify {} --require-pass --format json",
            dir.run_folder()
        ))
        .exits(143)
        .json();
    assert_eq!(
        json!([found["intact"], found["verdict"], found["unresolved"]]),
        json!([true, "hold", []])
    );
}

#[test]
fn a_killed_run_is_unsealed_and_lists_its_open_attempts() {
    let dir = Dir::shop();
    let mut child = waiting_for_a_confirm(&dir, &SHARED.server, "check", PROBE);
    child.kill().and(child.wait()).unwrap();
    dir.run(&format!("verify {}", dir.run_folder()))
        .exits(27)
        .says("never sealed")
        .says("unresolved: attempt");
    dir.run(&format!("archive {}", dir.run_folder()))
        .exits(2)
        .says("killed run");
}

/// Runs `command` once, and returns a function that kills it at a seeded point of all that it says over AMQP.
fn killer<'a>(dir: &Dir, command: &'a str, seed: u64) -> impl FnMut(&Dir) + use<'a> {
    let (whole, mut random) = (
        Tap::new(&SHARED.server.url, |_| Flow::Pass),
        fastrand::Rng::with_seed(seed),
    );
    dir.run(&format!("{command} --url {}", whole.url)).exits(0);
    let length = whole.sent().len();
    move |dir| {
        let (mut left, (reached, point)) = (random.usize(..length), mpsc::channel());
        let tap = Tap::new(&SHARED.server.url, move |piece| {
            left = left.saturating_sub(piece.len());
            let _ = (left == 0).then(|| reached.send(()));
            Flow::Pass
        });
        let mut child = dir.spawn(&format!("{command} --url {}", tap.url));
        while point.recv_timeout(Duration::from_millis(20)).is_err()
            && child.try_wait().unwrap().is_none()
        {}
        std::thread::sleep(Duration::from_micros(random.u64(..3000)));
        child.kill().and(child.wait()).unwrap();
    }
}

#[test]
fn fifty_kills_of_publish_and_of_drain_leave_nothing_unrecorded() {
    let (dir, vhost) = Dir::lab();
    let (client, snapshots) = (SHARED.server.client(&vhost), || {
        dir.records("artifacts/snapshots.jsonl")
    });
    let mut kill = killer(&dir, GOOD, 1);
    (0..50).for_each(|_| kill(&dir));
    let found = client.take_ids("lab.jobs");
    let intended = ids(of_kind(&snapshots(), "intent"));
    assert!(!found.is_empty() && found.iter().all(|id| intended.contains(id)));

    dir.run("reset").exits(0);
    let publish = || {
        dir.run(GOOD).exits(0).json()["publish_attempt_id"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    let mut published = vec![publish(), publish()];
    let mut kill = killer(&dir, "drain", 2);
    for _ in 0..50 {
        published.push(publish());
        kill(&dir);
    }
    // What a killed drain held unacknowledged goes back once the broker has noticed its end.
    let mut accounted = ids(of_kind(&snapshots(), "receipt"));
    eventually(
        "every message being in the queue or having a receipt",
        || {
            accounted.extend(client.take_ids("lab.jobs"));
            published.iter().all(|id| accounted.contains(id))
        },
    );
    dir.run("archive sealed").exits(0);
    dir.run("verify sealed").exits(0);
}

#[test]
fn fifty_kills_of_check_leave_nothing_unrecorded() {
    let cases: Vec<_> = (0..300)
        .map(|n| json!({"name": n.to_string(), "exchange": "x", "key": "q", "queues": ["q"]}))
        .collect();
    let prepared = || {
        let dir = Dir::on(&SHARED.server);
        dir.contract(&direct(&[("q", json!({}))]), &cases);
        dir
    };
    let (first, mut messages) = (prepared(), 0);
    let mut kill = killer(&first, "check", 3);
    for _ in 0..50 {
        let dir = prepared();
        kill(&dir);
        let [snapshots, ledger] = ["snapshots", "ledger"]
            .map(|name| dir.records(&format!("{}/{name}.jsonl", dir.run_folder())));
        let confirmed = ids(ledger.iter().filter(|row| row["decision"] == "accept"));
        let (mut accounted, intended) = (
            ids(of_kind(&snapshots, "receipt")),
            ids(of_kind(&snapshots, "intent").chain(of_kind(&snapshots, "marker"))),
        );
        // A sandbox is filled before anything is intended, and deleted only after it has been observed.
        if intended.is_empty() || of_kind(&snapshots, "observed").next().is_some() {
            assert!(confirmed.is_subset(&accounted));
            continue;
        }
        let client = SHARED.server.client(&dir.sandboxes()[0]);
        eventually(
            "every confirmed probe being in the queue or having a receipt",
            || {
                let found = client.take_ids("q");
                assert!(found.iter().all(|id| intended.contains(id)));
                messages += found.len();
                accounted.extend(found);
                confirmed.is_subset(&accounted)
            },
        );
    }
    assert!(messages > 0, "no kill fell between a publish and its ack");
}

/// A file size limit fails a write as a full disk does, and needs no root.
#[test]
fn with_no_room_for_evidence_nothing_is_published() {
    let (dir, vhost) = Dir::lab();
    dir.shell(&format!("ulimit -f 0; exec $ROUTEPROOF {GOOD}"))
        .exits(25)
        .says("cannot write");
    assert_eq!(SHARED.server.client(&vhost).depth("lab.jobs"), 0);

    let mut stopped_early = 0;
    for kilobytes in [0, 2, 4, 6] {
        let (dir, tap) = (Dir::shop(), Tap::new(&SHARED.server.url, |_| Flow::Pass));
        dir.shell(&format!(
            "ulimit -f {kilobytes}; exec $ROUTEPROOF check --url {}",
            tap.url
        ))
        .exits(25);
        let records = dir.records(&format!("{}/snapshots.jsonl", dir.run_folder()));
        let sent = tap.sent().matches(PROBE).count();
        assert!(sent <= of_kind(&records, "intent").count());
        assert!(
            dir.sandboxes()
                .iter()
                .all(|vhost| !SHARED.server.has_vhost(vhost))
        );
        stopped_early += usize::from(sent == 0);
    }
    assert!(stopped_early > 0);
}
