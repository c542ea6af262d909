//! Stops a running command at a publish, so that a test can act at that exact moment.

use super::{Broker, Finished, Flow, PROBE_BODY, Relay, Workspace};
use std::{process::Child, sync::mpsc, time::Duration};

const DEADLINE: Duration = Duration::from_secs(100);

/// Starts `command`, and returns once it has published a message that contains `body`.
///
/// The broker gets the message, but its confirm is dropped, so the command goes on waiting.
pub fn spawn_until_confirm(
    workspace: &Workspace,
    broker: &Broker,
    command: &str,
    body: &'static str,
) -> Child {
    let (announce_publish, published) = mpsc::channel();
    let relay = Relay::on_first(&broker.url, body, move || match announce_publish.send(()) {
        Ok(()) => Flow::DropReplies,
        Err(_) => Flow::Cut,
    });
    let child = workspace.spawn(&format!("{command} --timeout 100 --url {}", relay.url));
    published.recv_timeout(DEADLINE).unwrap();
    child
}

/// Runs `check`, and holds back its first probe while `interfere` runs.
///
/// `interfere` gets the name of the sandbox vhost. What it returns, such as a consumer, is kept
/// alive until `check` has ended.
pub fn check_with_pause<T>(
    workspace: &Workspace,
    broker: &Broker,
    interfere: impl FnOnce(&str) -> T,
) -> Finished {
    let (announce_pause, paused) = mpsc::channel();
    let (resume, resumed) = mpsc::channel();
    let relay = Relay::on_first(&broker.url, PROBE_BODY, move || {
        // These fail only if the test has failed already.
        let _ = announce_pause.send(());
        let _ = resumed.recv();
        Flow::Pass
    });
    let child = workspace.spawn(&format!("check --timeout 20 --url {}", relay.url));
    if paused.recv_timeout(DEADLINE).is_err() {
        let check = Finished::wait_for(child);
        panic!("no probe was published:\n{}{}", check.stdout, check.stderr);
    }
    let _kept_alive = interfere(workspace.sandboxes().last().unwrap());
    resume.send(()).unwrap();
    Finished::wait_for(child)
}
