//! Shovels that lose messages, and the other rules where shovels run.

use super::{broker, lint};
use crate::{
    lint_recordings::{publish, recording},
    lint_rules::{Linted, Vhost},
    support::*,
};
use serde_json::{Value, json};

const LOST: &str = "error[link-message-lost]";
const MAYBE_LOST: &str = "warning[link-message-lost]";
const BROKEN: &str = "error[link-broken]";

impl Vhost {
    /// Both ends are in the vhost `/`, unless `settings` has a URI.
    fn shovel(self, name: &str, settings: Value) -> Vhost {
        let mut value = json!({"src-uri": "amqp://", "dest-uri": "amqp://"});
        for (key, setting) in settings.as_object().unwrap() {
            value[key] = setting.clone();
        }
        self.parameter("shovel", name, value)
    }
}

/// `in` routes `taken` to `outbox`, and `out` routes `orders` to `inbox`.
fn two_sides(taken: &str) -> Vhost {
    Vhost::new()
        .exchange("in", "topic")
        .subscriber("in", "outbox", taken)
        .exchange("out", "topic")
        .subscriber("out", "inbox", "orders")
}

#[track_caller]
fn lint_shovel(vhost: Vhost, settings: Value, exit: i32) -> Linted {
    lint(&vhost.shovel("move", settings).named("/"), exit)
}

#[test]
fn a_key_that_the_destination_does_not_bind_is_lost() {
    let with_key = |key, exit| {
        let settings =
            json!({"src-queue": "outbox", "dest-exchange": "out", "dest-exchange-key": key});
        lint_shovel(two_sides("k"), settings, exit)
    };
    with_key("orders", 0).gets(&[]);
    with_key("order", 26).gets(&[LOST]).says(
        LOST,
        "shovel move sends to out with the key order, which reaches no queue",
    );
}

#[test]
fn a_kept_key_is_an_error_only_where_its_loss_is_certain() {
    let keeping = |vhost, exit| {
        lint_shovel(
            vhost,
            json!({"src-queue": "outbox", "dest-exchange": "out"}),
            exit,
        )
    };
    keeping(two_sides("orders"), 0).gets(&[]);
    keeping(two_sides("invoices.*"), 26).gets(&[LOST]);
    keeping(two_sides("orders").bind("in", "outbox", "refunds"), 26).says(LOST, "key refunds");
    keeping(two_sides("#"), 0).gets(&[MAYBE_LOST]);

    let unbound = two_sides("k").exchange("live", "topic");
    lint_shovel(
        unbound,
        json!({"src-queue": "outbox", "dest-exchange": "live"}),
        0,
    )
    .says(MAYBE_LOST, "no source binds anything to live");
}

#[test]
fn a_missing_exchange_blocks_the_source_or_loses_the_message() {
    let with = |settings| lint_shovel(two_sides("orders"), settings, 26).gets(&[BROKEN]);
    with(json!({"src-queue": "outbox", "dest-exchange": "outt"}))
        .says(BROKEN, "did you mean out?")
        .says(BROKEN, "stays in the source queue");
    with(json!({"src-queue": "outbox", "dest-exchange": "outt", "ack-mode": "no-ack"}))
        .says(BROKEN, "the message is lost");
    with(json!({"src-exchange": "gone", "dest-queue": "inbox"})).says(BROKEN, "cannot start");
    // Where the messages come from makes no difference.
    with(json!({"src-uri": "amqp://far", "src-queue": "q", "dest-exchange": "outt"}));
    let unfilled = json!({"src-queue": "outbox", "dest-exchange": "${TARGET}"});
    lint_shovel(two_sides("orders"), unfilled, 0).says("note[link-unchecked]", "placeholder");
    let events = json!({"src-exchange": "amq.rabbitmq.event", "dest-queue": "inbox"});
    lint_shovel(two_sides("orders"), events, 0).gets(&[]);
}

#[test]
fn a_loop_and_doubled_copies_are_found() {
    let back_with =
        |key| json!({"src-queue": "outbox", "dest-exchange": "in", "dest-exchange-key": key});
    let vhost = two_sides("k").bind("in", "inbox", "done");
    lint_shovel(vhost.clone(), back_with("done"), 0).gets(&[]);
    lint_shovel(vhost, back_with("k"), 0)
        .gets(&["warning[link-loop]"])
        .says("warning[link-loop]", "loops for ever");

    let moving = json!({"src-queue": "outbox", "dest-queue": "inbox"});
    lint_shovel(two_sides("k"), moving.clone(), 0).gets(&[]);
    lint_shovel(two_sides("k").bind("in", "inbox", "k"), moving, 0)
        .gets(&["warning[link-doubles]"])
        .says(
            "warning[link-doubles]",
            "2 copies of one message reach queue inbox",
        );
}

#[test]
fn a_replayed_dead_letter_is_lost_on_its_next_reject() {
    let vhost = Vhost::new()
        .exchange("in", "direct")
        .exchange("dlx", "direct")
        .queue("work", json!({"x-dead-letter-exchange": "dlx"}))
        .bind("in", "work", "job")
        .subscriber("dlx", "dead", "job");
    let replay = json!({"src-queue": "dead", "dest-queue": "work"});
    lint(&vhost.named("/"), 0)
        .gets(&[])
        .says("note[replay-lost]", "work");
    lint_shovel(vhost.clone(), replay.clone(), 0)
        .gets(&["warning[link-replay-lost]"])
        .says("warning[link-replay-lost]", "with the key work")
        .lacks("replay-lost");
    lint_shovel(vhost.bind("dlx", "dead", "work"), replay, 0).gets(&[]);
}

#[test]
fn a_host_is_a_note_until_the_contract_maps_it() {
    let settings = json!({
        "src-queue": "outbox", "dest-uri": "amqp://app:hunter2@dr.example", "dest-exchange": "out",
    });
    let here = two_sides("k").shovel("move", settings).named("/");
    lint(&here, 0).gets(&[]).says(
        "note[link-unchecked]",
        "the host dr.example, which [hosts] does not map",
    );

    let folder = Folder::empty();
    folder.write("here.json", here);
    folder.write("dr.json", two_sides("k").named("/"));
    folder.write(
        "routes.toml",
        "definitions = 'here.json'\n[hosts]\n'dr.example' = 'dr.json'\n",
    );
    folder
        .run("lint --notes")
        .exits(26)
        .prints("link-message-lost")
        .never_prints("hunter2");
    folder.write(
        "dr.json",
        two_sides("k").bind("out", "inbox", "k").named("/"),
    );
    folder.run("lint --notes").exits(0).never_prints("link-");
}

#[test]
fn a_shovel_without_a_source_key_copies_next_to_nothing() {
    let mut settings = json!({"src-exchange": "in", "dest-queue": "inbox"});
    lint_shovel(two_sides("k"), settings.clone(), 0)
        .says("note[empty-key-on-topic]", "src-exchange-key");
    settings["src-exchange-key"] = json!("#");
    lint_shovel(two_sides("k"), settings, 0).lacks("empty-key-on-topic");
}

#[test]
fn a_vhost_that_is_not_declared_is_a_warning() {
    let settings = json!({"src-queue": "outbox", "dest-uri": "amqp:///dr", "dest-queue": "inbox"});
    let here = two_sides("k").shovel("move", settings);
    lint(&here.named("/"), 0).says("warning[link-missing]", "vhost dr");
    lint(&broker(&[("/", &here), ("dr", &two_sides("k"))]), 0).gets(&[]);
}

#[test]
fn other_rules_know_what_a_shovel_takes_feeds_and_declares() {
    let dead_letters = Vhost::new()
        .exchange("dlx", "topic")
        .queue("work", json!({"x-dead-letter-exchange": "dlx"}))
        .queue("archive", json!({}));
    lint(&dead_letters.named("/"), 26).gets(&["error[dead-letter-lost]"]);
    let taking =
        |key| json!({"src-exchange": "dlx", "src-exchange-key": key, "dest-queue": "archive"});
    let linted = lint_shovel(dead_letters.clone(), taking("#"), 0)
        .gets(&[])
        .lacks("exchange-unbound");
    assert!(
        linted
            .findings
            .iter()
            .all(|finding| finding["subject"] != "archive")
    );
    lint_shovel(dead_letters, taking("other"), 26).gets(&["error[dead-letter-lost]"]);

    let expiring = two_sides("k").queue("relay", json!({"x-expires": 60000}));
    lint(&expiring.named("/"), 0).gets(&["warning[queue-expires]"]);
    lint_shovel(
        expiring,
        json!({"src-queue": "relay", "dest-queue": "inbox"}),
        0,
    )
    .gets(&[]);

    let undeclared = two_sides("k").bind("in", "relay", "r");
    lint(&undeclared.named("/"), 26).gets(&["error[binding-target-missing]"]);
    lint_shovel(
        undeclared,
        json!({"src-queue": "relay", "dest-queue": "inbox"}),
        0,
    )
    .gets(&["warning[binding-needs-link]"])
    .says("note[link-declares-queue]", "queue relay");
}

#[test]
fn recorded_messages_follow_a_shovel() {
    let deployed = two_sides("#").shovel(
        "move",
        json!({"src-queue": "outbox", "dest-exchange": "out"}),
    );
    let sending = |key, consumed: &[&str], exit| {
        let app = recording(&Vhost::new(), &[publish("in", key)], consumed);
        Linted::files(
            &[("infra.json", &deployed.named("/")), ("app.json", &app)],
            exit,
        )
    };
    sending("orders", &["inbox"], 0).gets(&[MAYBE_LOST]);
    sending("orders", &[], 0).says("warning[queue-unconsumed]", "queue inbox");
    sending("order", &["inbox"], 26)
        .says(
            "error[publish-unroutable]",
            "shovel move passes on a message of app.json as order",
        )
        .says("warning[queue-starved]", "inbox binds orders")
        .lacks("queue-unconsumed");
}
