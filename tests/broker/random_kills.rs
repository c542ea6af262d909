//! Kills commands at seeded random points, and checks that no message goes unrecorded.
//!
//! Two rules must hold after any kill. Every message on the broker has an intent on disk. Every
//! confirmed message is still in its queue, or has a receipt on disk.

use crate::support::*;
use fastrand::Rng;
use serde_json::Value;
use std::{collections::HashSet, sync::mpsc, thread, time::Duration};

const KILLS: usize = 50;

/// Kills a command at a random point of what it sends over AMQP. A point in the traffic, unlike
/// one in time, means the same on a fast machine and on a slow one.
struct Killer {
    command: &'static str,
    /// How many bytes a whole run of the command sends.
    traffic_size: usize,
    random: Rng,
}

impl Killer {
    /// Runs `command` once to its end, to measure its traffic.
    fn measure(workspace: &Workspace, command: &'static str, seed: u64) -> Killer {
        let relay = Relay::recording(&shared_broker().url);
        workspace
            .run(&format!("{command} --url {}", relay.url))
            .exits(0);
        Killer {
            command,
            traffic_size: relay.sent().len(),
            random: Rng::with_seed(seed),
        }
    }

    fn run_and_kill(&mut self, workspace: &Workspace) {
        let mut bytes_left = self.random.usize(..self.traffic_size);
        let (announce_point, point_reached) = mpsc::channel();
        let relay = Relay::new(&shared_broker().url, move |chunk| {
            bytes_left = bytes_left.saturating_sub(chunk.len());
            if bytes_left == 0 {
                // After the kill, nobody listens.
                let _ = announce_point.send(());
            }
            Flow::Pass
        });

        let mut child = workspace.spawn(&format!("{} --url {}", self.command, relay.url));
        while point_reached
            .recv_timeout(Duration::from_millis(20))
            .is_err()
        {
            // This run sent less than the measured one.
            if child.try_wait().unwrap().is_some() {
                break;
            }
        }
        // A short delay lets the kill also fall between two writes to the socket.
        thread::sleep(Duration::from_micros(self.random.u64(..3000)));
        kill(child);
    }
}

fn attempt_ids<'a>(records: impl Iterator<Item = &'a Value>) -> HashSet<String> {
    records
        .filter_map(|record| record["publish_attempt_id"].as_str())
        .map(String::from)
        .collect()
}

#[test]
fn fifty_kills_of_publish_leave_nothing_unrecorded() {
    let workspace = Workspace::lab();
    let mut killer = Killer::measure(&workspace, ROUTABLE_PUBLISH, 1);
    for _ in 0..KILLS {
        killer.run_and_kill(&workspace);
    }

    let client = shared_broker().client(workspace.lab_vhost());
    let in_queue = client.take_attempt_ids("lab.jobs");
    let records = workspace.records("artifacts/snapshots.jsonl");
    let intended = attempt_ids(of_kind(&records, "intent"));
    assert!(!in_queue.is_empty());
    assert!(in_queue.iter().all(|id| intended.contains(id)));

    workspace.run("reset").exits(0);
    workspace.run("archive sealed").exits(0);
    workspace.run("verify sealed").exits(0);
}

#[test]
fn fifty_kills_of_drain_leave_nothing_unrecorded() {
    let workspace = Workspace::lab();
    let publish = || {
        let row = workspace.run(ROUTABLE_PUBLISH).exits(0).json();
        row["publish_attempt_id"].as_str().unwrap().to_owned()
    };
    let mut published = vec![publish(), publish()];
    let mut killer = Killer::measure(&workspace, "drain", 2);
    for _ in 0..KILLS {
        published.push(publish());
        killer.run_and_kill(&workspace);
    }

    // What a killed drain held unacknowledged goes back once the broker has noticed its end.
    let client = shared_broker().client(workspace.lab_vhost());
    let records = workspace.records("artifacts/snapshots.jsonl");
    let mut accounted_for = attempt_ids(of_kind(&records, "receipt"));
    eventually("every message is in the queue or has a receipt", || {
        accounted_for.extend(client.take_attempt_ids("lab.jobs"));
        published.iter().all(|id| accounted_for.contains(id))
    });
    workspace.run("archive sealed").exits(0);
    workspace.run("verify sealed").exits(0);
}

/// Asserts both rules for a killed `check`, and returns how many messages it left in its queue.
fn assert_killed_check_recorded_everything(workspace: &Workspace) -> usize {
    let ledger = workspace.run_records("ledger.jsonl");
    let records = workspace.run_records("snapshots.jsonl");
    let confirmed = attempt_ids(ledger.iter().filter(|row| row["decision"] == "accept"));
    let intended = attempt_ids(of_kind(&records, "intent").chain(of_kind(&records, "marker")));
    let mut accounted_for = attempt_ids(of_kind(&records, "receipt"));

    // The queue surely exists only from the first intent until the cases are recorded as observed.
    let is_observed = of_kind(&records, "observed").next().is_some();
    if intended.is_empty() || is_observed {
        assert!(confirmed.is_subset(&accounted_for));
        return 0;
    }

    let client = shared_broker().client(&workspace.sandboxes()[0]);
    let mut left_in_queue = 0;
    eventually(
        "every confirmed probe is in the queue or has a receipt",
        || {
            let found = client.take_attempt_ids("q");
            assert!(found.iter().all(|id| intended.contains(id)));
            left_in_queue += found.len();
            accounted_for.extend(found);
            confirmed.is_subset(&accounted_for)
        },
    );
    left_in_queue
}

#[test]
fn fifty_kills_of_check_leave_nothing_unrecorded() {
    let cases: Vec<_> = (0..300).map(|number| case(number, "q", &["q"])).collect();
    let new_workspace = || Workspace::with_contract(&one_queue_topology(), &cases);
    let mut killer = Killer::measure(&new_workspace(), "check", 3);
    let mut left_in_queues = 0;
    for _ in 0..KILLS {
        let workspace = new_workspace();
        killer.run_and_kill(&workspace);
        left_in_queues += assert_killed_check_recorded_everything(&workspace);
    }
    assert!(
        left_in_queues > 0,
        "no kill fell between a publish and its ack"
    );
}
