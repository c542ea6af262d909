//! The private nodes that routeproof starts when no broker is named.

use crate::{permissions::kill_a_run_with_a_user, support::*};
use serde_json::{Value, json};
use std::{fs, os::unix::fs::PermissionsExt, path::PathBuf, process::Command};

/// The folder of each node under the workspace's `ROUTEPROOF_HOME`.
fn node_folders(workspace: &Workspace) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(workspace.path("home/nodes")) else {
        return Vec::new();
    };
    entries
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| path.is_dir())
        .collect()
}

/// The `node.json` of each node that has written one so far.
fn nodes(workspace: &Workspace) -> Vec<Value> {
    let read_settings = |folder: PathBuf| {
        let bytes = fs::read(folder.join("node.json")).ok()?;
        serde_json::from_slice(&bytes).ok()
    };
    node_folders(workspace)
        .into_iter()
        .filter_map(read_settings)
        .collect()
}

/// The names of the live processes in a node's process group.
fn processes(node: &Value) -> Vec<String> {
    let ps = Command::new("ps")
        .args(["-A", "-o", "pgid=,stat=,comm="])
        .output()
        .unwrap();
    let mut names = Vec::new();
    for line in String::from_utf8(ps.stdout).unwrap().lines() {
        let columns: Vec<_> = line.split_whitespace().collect();
        let [group, state, name, ..] = columns[..] else {
            continue;
        };
        let is_zombie = state.starts_with('Z');
        if group.parse().ok() == node["pid"].as_u64() && !is_zombie {
            names.push(name.to_owned());
        }
    }
    names
}

/// Asserts that something listens on `port`, and on no address but loopback.
#[cfg(target_os = "linux")]
fn assert_listens_only_on_loopback(port: u64) {
    // The kernel's tables write states, addresses and ports in hexadecimal.
    const LISTENING: &str = "0A";
    const LOOPBACK: [&str; 2] = ["0100007F", "00000000000000000000000001000000"];
    let read_table = |name| fs::read_to_string(format!("/proc/net/{name}")).unwrap_or_default();
    let sockets = read_table("tcp") + &read_table("tcp6");

    let mut listeners = 0;
    for line in sockets.lines() {
        let columns: Vec<_> = line.split_whitespace().collect();
        let [_, local_address, _, LISTENING, ..] = columns[..] else {
            continue;
        };
        if let Some(host) = local_address.strip_suffix(&format!(":{port:04X}")) {
            assert!(LOOPBACK.contains(&host), "{line}");
            listeners += 1;
        }
    }
    assert!(listeners > 0, "nothing listens on port {port}");
}

#[test]
fn runs_at_once_get_a_node_each_with_the_plugins_that_they_need_and_leave_nothing() {
    // The key of a binding to a hash exchange is a weight, so the queue is named 1.
    let mut definitions = direct_topology(&[("1", json!({}))]);
    definitions["exchanges"][0]["type"] = json!("x-consistent-hash");
    let workspace = Workspace::new();
    workspace.write_contract(&definitions, &[case_reaching("1")]);

    let check = workspace.spawn(&format!("check {}", series_flag()));
    let matrix = workspace.spawn(&format!("matrix {}", series_flag()));
    eventually("two nodes start", || nodes(&workspace).len() == 2);
    let started = nodes(&workspace);
    Finished::wait_for(check).exits(0);
    Finished::wait_for(matrix).exits(0);

    assert!(started.iter().all(|node| processes(node).is_empty()));
    assert!(node_folders(&workspace).is_empty());
    let manifest = workspace.run_file("manifest.json");
    assert!(manifest.contains("rabbitmq_consistent_hash_exchange"));
    for unneeded in ["random_exchange", "shovel", "federation", "mqtt"] {
        assert!(!manifest.contains(&format!("rabbitmq_{unneeded}")));
    }
}

#[test]
fn a_node_stops_when_its_owner_is_killed_and_the_next_run_clears_its_folder() {
    let workspace = Workspace::new();
    let matrix = format!("matrix {}", series_flag());
    let owner = workspace.spawn(&matrix);
    let is_booting = |node: &Value| {
        let names = processes(node).join(" ");
        names.contains("beam") && names.contains("epmd")
    };
    eventually("a node boots", || nodes(&workspace).iter().any(is_booting));

    let node = &nodes(&workspace)[0];
    kill(owner);
    eventually("the node ends", || processes(node).is_empty());
    assert!(!node_folders(&workspace).is_empty());

    workspace.run(&matrix).exits(0);
    assert!(node_folders(&workspace).is_empty());
}

/// Stops the workspace's kept node, even if the test fails.
struct BrokerDownOnDrop<'a>(&'a Workspace);

impl Drop for BrokerDownOnDrop<'_> {
    fn drop(&mut self) {
        self.0.run("broker down");
    }
}

#[test]
fn a_kept_node_serves_later_commands_until_it_is_taken_down() {
    let workspace = Workspace::new();
    workspace.run("broker status").exits(25);
    let _cleanup = BrokerDownOnDrop(&workspace);
    let up = workspace
        .run(&format!("broker up {}", series_flag()))
        .exits(0);

    // Only this user, on this machine, can reach the node.
    let node = &nodes(&workspace)[0];
    up.never_prints(&Broker::new(node["url"].as_str().unwrap(), "").password());
    let credentials = fs::metadata(workspace.path("home/nodes/kept/node.json")).unwrap();
    assert_eq!(credentials.permissions().mode() & 0o777, 0o600);
    #[cfg(target_os = "linux")]
    for key in [
        "amqp_port",
        "api_port",
        "mqtt_port",
        "distribution_port",
        "epmd_port",
    ] {
        assert_listens_only_on_loopback(node[key].as_u64().unwrap());
    }

    workspace.run("broker up").exits(0).prints("up already");
    workspace.run("broker up --rabbitmq 9.9").exits(25);
    workspace.run("reset").exits(0);
    workspace.run(ROUTABLE_PUBLISH).exits(0);

    workspace.run("broker down").exits(0);
    assert!(processes(node).is_empty());
    assert!(node_folders(&workspace).is_empty());
    workspace
        .run("broker down")
        .exits(0)
        .prints("no node was up");
}

#[test]
fn a_kept_node_is_cleared_of_a_killed_runs_users_and_gives_way_if_it_lacks_a_plugin() {
    let workspace = Workspace::new();
    let _cleanup = BrokerDownOnDrop(&workspace);
    workspace
        .run(&format!("broker up {}", series_flag()))
        .exits(0);
    let mut settings = nodes(&workspace).remove(0);
    let address = |key: &str| settings[key].as_str().unwrap();
    let node = Broker::new(address("url"), address("api_url"));
    let has_user = |name: &str| node.status_of(&format!("users/{name}")) == 200;
    node.put(
        "users/by-hand",
        json!({"password": "p", "tags": "routeproof-sandbox"}),
    );

    let sandbox = kill_a_run_with_a_user(&workspace, &node, "first");
    let listed = workspace
        .run("broker sweep --dry-run --format json")
        .exits(0);
    assert_eq!(listed.json()["users"], json!(["first"]));
    assert!(has_user("first"));
    workspace.run("broker sweep").exits(0).prints("user first");
    assert!(!has_user("first") && !node.has_vhost(&sandbox));

    // The next run does the same, although it has no user itself.
    let sandbox = kill_a_run_with_a_user(&workspace, &node, "second");
    workspace.write_contract(&one_queue_topology(), &[case_reaching("q")]);
    workspace.run("check").exits(0);
    assert!(!has_user("second") && !node.has_vhost(&sandbox));
    assert!(has_user("by-hand"));

    // An earlier release started the node without MQTT.
    settings["plugins"] = json!(["rabbitmq_management"]);
    settings.as_object_mut().unwrap().remove("mqtt_port");
    workspace.write("home/nodes/kept/node.json", &settings);
    let unroutable = json!({"name": "m", "mqtt": "a/b", "outcome": "returned", "queues": []});
    workspace.write_contract(&one_queue_topology(), &[unroutable]);
    workspace
        .run(&format!("check {}", series_flag()))
        .exits(0)
        .prints("not using the node of `broker up`: it lacks rabbitmq_mqtt");
}

#[test]
fn a_series_that_cannot_be_had_is_a_setup_error_with_the_way_to_get_one() {
    Workspace::new()
        .with_env("PATH", "/nowhere")
        .run("matrix --rabbitmq 9.9")
        .exits(25)
        .prints("micromamba")
        .prints("apt-get install rabbitmq-server");
}
