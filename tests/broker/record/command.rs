//! How the command is run: its environment, its signals, its children, and every way to fail.

use super::{record, sent, with_clients};
use crate::support::*;
use serde_json::{Value, json};
use std::{fs, net::TcpStream, os::unix::process::CommandExt, process::Command};

const WHOLE: &str = r#"{"routeproof": {"format_version": 1, "complete": true}}"#;

/// A negative `target` is a process group.
fn send_signal(name: &str, target: i64) {
    let script = format!("kill -s {name} -- {target}");
    let status = Command::new("bash").args(["-c", &script]).status();
    assert!(status.unwrap().success());
}

#[test]
fn the_command_has_its_stdin_and_the_address_and_its_children_are_followed() {
    let workspace = with_clients();
    workspace.write("recording.json.partial", "from an earlier run");
    workspace.write("input", "from.stdin\n");
    workspace.write(
        "run.sh",
        r#"read -r key
           test "$AMQP_URL" = "$RABBITMQ_URL" && test "$AMQP_URL" = "$CELERY_BROKER_URL" || exit 1
           echo "$MY_URL in $SPRING_RABBITMQ_VIRTUALHOST"
           python send.py "$key"
           (sleep 2; python send.py from.an.orphan) &"#,
    );
    let arguments = "--env MY_URL --vhost a/b --timeout 60 -- sh run.sh < input";
    record(&workspace, arguments)
        .exits(0)
        .prints("/a%2Fb in a/b");

    let recording = workspace.read_json("recording.json");
    assert_eq!(recording["vhosts"], json!([{"name": "a/b"}]));
    assert_eq!(
        sent(&recording),
        ["amq.topic <- from.an.orphan", "amq.topic <- from.stdin"]
    );
    assert!(!workspace.path("recording.json.partial").exists());
}

#[test]
fn a_partial_recording_says_why_and_never_replaces_a_whole_one() {
    let workspace = with_clients();
    workspace.write("recording.json", WHOLE);
    // Letters beyond `f` are no hex, so none of these keys collapses.
    workspace.write(
        "run.sh",
        "python unrecordable.py
         python send.py $(seq 10100 | tr 0-9 g-p)
         sleep 300 &
         exit 3",
    );
    let arguments = "--keep-header customer --keep-header region --timeout 5 -- sh run.sh";
    record(&workspace, arguments)
        .exits(22)
        .prints("the command failed, with exit code 3")
        .prints("the command left sleep running")
        .prints("The header customer had too many values")
        .prints("broke off while it was sending")
        .prints("a client spoke TLS")
        .prints("a client spoke AMQP 1.0")
        .prints("the limit of 10000 distinct messages")
        .prints("Wrote recording.json.partial, and left recording.json as it was");

    assert_eq!(workspace.read("recording.json"), WHOLE);
    let partial = workspace.read_json("recording.json.partial");
    assert_eq!(partial["routeproof"]["complete"], false);
    assert!(sent(&partial).len() >= 10_000);
    let text = workspace.read("recording.json.partial");
    assert!(text.contains(r#""many.values", "headers": {"customer":null,"region":"eu"}"#));
}

#[test]
fn each_signal_reaches_the_command_once_and_a_check_that_was_stopped_cannot_tell() {
    let workspace = with_clients();
    workspace.write("recording.json", WHOLE);
    let arguments = format!("record --check {} -- python signals.py", series_flag());
    let mut command = workspace.command(BINARY);
    command.args(arguments.split_whitespace()).process_group(0);
    let child = command.spawn().unwrap();
    let id = i64::from(child.id());
    let interrupts = || fs::read_to_string(workspace.path("interrupts")).unwrap_or_default();

    eventually("the command runs", || workspace.path("ready").exists());
    send_signal("INT", id);
    eventually("SIGINT is passed on", || interrupts() == "x");
    // A terminal sends Ctrl-C to the whole group.
    send_signal("INT", -id);
    eventually("the group's SIGINT arrives", || interrupts().len() >= 2);
    send_signal("TERM", id);

    Finished::wait_for(child)
        .exits(22)
        .prints("the command was stopped by signal 15")
        .prints("nothing connected")
        .prints("not known whether recording.json is up to date");
    assert_eq!(interrupts(), "xx");
    assert!(!workspace.path("recording.json.partial").exists());
}

#[test]
fn the_node_ends_when_routeproof_is_killed() {
    let workspace = with_clients();
    let arguments = format!("record {} -- python signals.py", series_flag());
    let mut command = workspace.command(BINARY);
    command.args(arguments.split_whitespace()).process_group(0);
    let child = command.spawn().unwrap();
    let group = -i64::from(child.id());
    eventually("the command runs", || workspace.path("ready").exists());

    let folders = fs::read_dir(workspace.path("home/nodes"))
        .unwrap()
        .flatten();
    let mut files = folders.filter_map(|folder| fs::read(folder.path().join("node.json")).ok());
    let node: Value = serde_json::from_slice(&files.next().unwrap()).unwrap();
    let port = u16::try_from(node["amqp_port"].as_u64().unwrap()).unwrap();
    let is_listening = || TcpStream::connect(("127.0.0.1", port)).is_ok();
    assert!(is_listening());

    kill(child);
    eventually("the node ends", || !is_listening());
    send_signal("KILL", group);
    assert!(!workspace.path("recording.json").exists());
}
