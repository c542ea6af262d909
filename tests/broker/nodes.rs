//! Private nodes.

use crate::support::*;
use serde_json::{Value, json};
use std::{fs, os::unix::fs::PermissionsExt, process::Command};

/// The settings of each node under this folder's home.
fn nodes(dir: &Dir) -> Vec<Value> {
    let folders = fs::read_dir(dir.path("home/nodes"))
        .into_iter()
        .flatten()
        .flatten();
    folders
        .filter_map(|folder| {
            serde_json::from_slice(&fs::read(folder.path().join("node.json")).ok()?).ok()
        })
        .collect()
}

/// The names of the live processes in a node's process group.
fn processes(node: &Value) -> Vec<String> {
    let listing = String::from_utf8(
        Command::new("ps")
            .args(["-A", "-o", "pgid=,stat=,comm="])
            .output()
            .unwrap()
            .stdout,
    )
    .unwrap();
    let rows = listing
        .lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>());
    rows.filter(|row| row[0].parse().ok() == node["pid"].as_u64() && !row[1].starts_with('Z'))
        .map(|row| row[2].to_owned())
        .collect()
}

fn has_folders(dir: &Dir) -> bool {
    fs::read_dir(dir.path("home/nodes"))
        .unwrap()
        .flatten()
        .any(|entry| entry.path().is_dir())
}

#[test]
fn runs_at_once_get_a_node_each_with_the_plugins_that_they_need_and_leave_nothing() {
    let (dir, mut definitions) = (Dir::new(), direct(&[("1", json!({}))]));
    definitions["exchanges"][0]["type"] = "x-consistent-hash".into();
    dir.contract(&definitions, &[reaches("1")]);
    let runs =
        ["check", "matrix"].map(|command| dir.spawn(&format!("{command} {}", series_flag())));
    eventually("two nodes", || nodes(&dir).len() == 2);
    let started = nodes(&dir);
    runs.into_iter().for_each(|run| _ = Ran::of(run).exits(0));
    assert!(started.iter().all(|node| processes(node).is_empty()) && !has_folders(&dir));
    let manifest = dir.read(&format!("{}/manifest.json", dir.run_folder()));
    assert!(
        manifest.contains("rabbitmq_consistent_hash_exchange")
            && !manifest.contains("rabbitmq_random_exchange")
    );
}

#[test]
fn a_node_stops_when_its_owner_is_killed_and_the_next_run_clears_its_folder() {
    let dir = Dir::new();
    let mut run = dir.spawn(&format!("matrix {}", series_flag()));
    let is_booting = |node: &Value| {
        ["beam", "epmd"]
            .iter()
            .all(|name| processes(node).iter().any(|process| process.contains(name)))
    };
    eventually("a node", || nodes(&dir).iter().any(is_booting));
    let node = nodes(&dir).remove(0);
    run.kill().and(run.wait()).unwrap();
    eventually("the node's end", || processes(&node).is_empty());
    assert!(has_folders(&dir));
    dir.run(&format!("matrix {}", series_flag())).exits(0);
    assert!(!has_folders(&dir));
}

#[test]
fn a_kept_node_serves_later_commands_until_it_is_taken_down() {
    struct Down<'a>(&'a Dir);
    impl Drop for Down<'_> {
        fn drop(&mut self) {
            self.0.run("broker down");
        }
    }
    let dir = Dir::new();
    dir.run("broker status").exits(25);
    let _down = Down(&dir);
    let up = dir.run(&format!("broker up {}", series_flag())).exits(0);
    let node = nodes(&dir).remove(0);
    up.hides(&Server::new(node["url"].as_str().unwrap(), "").password());
    assert_eq!(
        fs::metadata(dir.path("home/nodes/kept/node.json"))
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o600
    );
    #[cfg(target_os = "linux")]
    for port in ["amqp_port", "api_port", "distribution_port", "epmd_port"]
        .map(|key| node[key].as_u64().unwrap())
    {
        let table = ["tcp", "tcp6"]
            .map(|name| fs::read_to_string(format!("/proc/net/{name}")).unwrap_or_default())
            .concat();
        let rows = table
            .lines()
            .map(|line| line.split_whitespace().collect::<Vec<_>>());
        let hosts: Vec<_> = rows
            .filter(|row| row[3] == "0A")
            .filter_map(|row| row[1].strip_suffix(&format!(":{port:04X}")))
            .collect();
        assert!(
            !hosts.is_empty()
                && hosts
                    .iter()
                    .all(|host| ["0100007F", "00000000000000000000000001000000"].contains(host))
        );
    }
    dir.run("broker up").exits(0).says("up already");
    dir.run("broker up --rabbitmq 9.9").exits(25);
    dir.run("reset").exits(0);
    dir.run(crate::lab::GOOD).exits(0);
    dir.run("broker down").exits(0);
    assert!(processes(&node).is_empty() && !has_folders(&dir));
    dir.run("broker down").exits(0).says("no node was up");
}

#[test]
fn a_series_that_cannot_be_had_is_a_setup_error_with_the_way_to_get_one() {
    let dir = Dir::new().with("PATH", "/nowhere");
    dir.run("matrix --rabbitmq 9.9")
        .exits(25)
        .says("micromamba")
        .says("apt-get install rabbitmq-server");
}
