//! What the broker tests share: a folder to run in, nodes, a second client and a relay.

mod builders;
mod client;
mod lab;
mod own_node;
mod pause;
mod relay;
mod shared_node;
#[cfg(target_os = "linux")]
pub mod sockets;
mod workspace;

pub use crate::common::*;
pub use builders::*;
pub use client::{Broker, Client};
pub use lab::*;
pub use own_node::{OwnNode, free_port};
pub use pause::{check_with_pause, spawn_until_confirm};
pub use relay::{Flow, Relay};
pub use shared_node::{SHARED_NODE, is_rabbitmq_4_or_later, series, series_flag, shared_broker};
pub use workspace::Workspace;

use serde_json::Value;
use sha2::{Digest, Sha256};
use std::{
    process::Child,
    thread,
    time::{Duration, Instant},
};

/// The start of the body of every probe that `check` and `drill` publish.
pub const PROBE_BODY: &str = r#"{"routeproof":"#;

/// The records of one kind, such as `intent`, among those of a `snapshots.jsonl`.
pub fn of_kind<'a>(records: &'a [Value], kind: &'a str) -> impl Iterator<Item = &'a Value> {
    records
        .iter()
        .filter(move |record| record["record"] == kind)
}

pub fn unique_name(prefix: &str) -> String {
    format!("{prefix}-{}", uuid::Uuid::new_v4().simple())
}

pub fn sha256_hex(text: &str) -> String {
    Sha256::digest(text)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

/// Sends SIGKILL, and waits until the process is gone.
pub fn kill(mut child: Child) {
    child.kill().unwrap();
    child.wait().unwrap();
}

/// Waits until `condition` holds, and fails after two minutes.
#[track_caller]
pub fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !condition() {
        assert!(Instant::now() < deadline, "never happened: {what}");
        thread::sleep(Duration::from_millis(10));
    }
}

/// Runs `test` on each of `inputs`, four at a time.
pub fn in_parallel<T: Sync>(inputs: &[T], test: impl Fn(&T) + Sync) {
    const THREADS: usize = 4;
    let test = &test;
    thread::scope(|scope| {
        for first in 0..THREADS {
            scope.spawn(move || {
                for input in inputs.iter().skip(first).step_by(THREADS) {
                    test(input);
                }
            });
        }
    });
}
