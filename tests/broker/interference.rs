//! Somebody else acts in the sandbox while the probes are on their way.

use crate::{crashes::PROBE, support::*};
use serde_json::{Value, json};
use std::{any::Any, sync::mpsc, time::Duration};

/// Runs `check` on `server`. `meddle` gets the sandbox's name just before the first probe, and what it returns is kept.
pub fn check_while(dir: &Dir, server: &Server, meddle: impl FnOnce(&str) -> Box<dyn Any>) -> Ran {
    let ((paused, pause), (resume, resumed)) = (mpsc::channel(), mpsc::channel::<()>());
    let tap = Tap::at(&server.url, PROBE, move || {
        let _ = (paused.send(()), resumed.recv());
        Flow::Pass
    });
    let child = dir.spawn(&format!("check --timeout 20 --url {}", tap.url));
    if pause.recv_timeout(Duration::from_secs(100)).is_err() {
        Ran::of(child).says("a probe");
        unreachable!("no probe was published");
    }
    let _kept = meddle(dir.sandboxes().last().unwrap());
    drop(resume);
    Ran::of(child)
}

fn disturbed(meddle: impl FnOnce(&str) -> Box<dyn Any>) -> (Ran, String) {
    let dir = Dir::shop();
    let ran = check_while(&dir, &SHARED.server, meddle)
        .exits(23)
        .says("0 passed, 0 failed, 5 held");
    assert!(!SHARED.server.has_vhost(&dir.sandboxes()[0]));
    let junit = dir.read(&format!("{}/junit.xml", dir.run_folder()));
    assert!(junit.contains("<error") && !junit.contains("<failure"));
    (ran, dir.evidence())
}

#[test]
fn a_pause_alone_disturbs_nothing() {
    check_while(&Dir::shop(), &SHARED.server, |_| Box::new(())).exits(0);
}

#[test]
fn a_foreign_message_is_interference_and_its_body_is_not_kept() {
    let (ran, evidence) = disturbed(|vhost| {
        SHARED
            .server
            .client(vhost)
            .publish("", "refunds", "card 4111");
        Box::new(())
    });
    ran.says("queue refunds held 1 message that this run did not send")
        .hides("card 4111");
    assert!(!evidence.contains("card 4111"));
}

#[test]
fn a_consumer_is_interference() {
    let (ran, _) = disturbed(|vhost| {
        let client = SHARED.server.client(vhost);
        Box::new((client.consume("billing"), client))
    });
    ran.says("queue billing has a consumer");
}

#[test]
fn somebody_who_takes_messages_and_leaves_is_interference() {
    disturbed(|vhost| Box::new(SHARED.server.client(vhost).take("refunds")))
        .0
        .says("somebody took messages from queue refunds");
}

#[test]
fn a_topology_change_is_interference() {
    let api = |method, path: String, body| -> Box<dyn Any> {
        Box::new(SHARED.server.api(method, &path, body))
    };
    let bind = |vhost: &str| {
        api(
            "POST",
            format!("bindings/{vhost}/e/orders/q/refunds"),
            json!({"routing_key": "new"}),
        )
    };
    disturbed(bind)
        .0
        .says("binding orders -> refunds (new) appeared");
    disturbed(|vhost| api("DELETE", format!("queues/{vhost}/billing"), Value::Null))
        .0
        .says("queue billing was removed");
    disturbed(|vhost| api("DELETE", format!("vhosts/{vhost}"), Value::Null))
        .0
        .says("vhost was deleted");
}

#[test]
fn a_cut_connection_is_a_hold() {
    let (dir, tap) = (
        Dir::shop(),
        Tap::at(&SHARED.server.url, PROBE, || Flow::Cut),
    );
    dir.run(&format!("check --url {}", tap.url))
        .exits(22)
        .says("0 failed")
        .says("unknown");
}
