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

struct Process {
    id: u32,
    name: String,
}

/// The live processes in a node's process group.
fn processes(node: &Value) -> Vec<Process> {
    let ps = Command::new("ps")
        .args(["-A", "-o", "pid=,pgid=,stat=,comm="])
        .output()
        .unwrap();
    let mut found = Vec::new();
    for line in String::from_utf8(ps.stdout).unwrap().lines() {
        let columns: Vec<_> = line.split_whitespace().collect();
        let [id, group, state, name, ..] = columns[..] else {
            continue;
        };
        let is_zombie = state.starts_with('Z');
        if group.parse().ok() == node["pid"].as_u64() && !is_zombie {
            found.push(Process {
                id: id.parse().unwrap(),
                name: name.to_owned(),
            });
        }
    }
    found
}

/// Asks the kernel and not the settings, since a node that misses its configuration file listens on
/// RabbitMQ's default ports, on every interface.
#[cfg(target_os = "linux")]
fn listeners(node: &Value) -> Vec<std::net::SocketAddr> {
    let ids: Vec<_> = processes(node).iter().map(|process| process.id).collect();
    sockets::listening_addresses(&ids)
}

/// Asserts that the node listens on loopback alone, and there on exactly the ports of its settings.
#[cfg(target_os = "linux")]
fn assert_only_loopback(node: &Value, listeners: &[std::net::SocketAddr]) {
    use std::collections::BTreeSet;
    let is_private = listeners.iter().all(|address| address.ip().is_loopback());
    assert!(is_private, "{listeners:?}");
    let keys = ["amqp", "api", "mqtt", "distribution", "epmd"].map(|name| format!("{name}_port"));
    let chosen: BTreeSet<_> = keys.iter().filter_map(|key| node[key].as_u64()).collect();
    let found = listeners.iter().map(|address| u64::from(address.port()));
    assert_eq!(found.collect::<BTreeSet<_>>(), chosen);
}

/// The path has what a start script could split or expand, and so lose the configuration file by.
#[cfg(target_os = "linux")]
#[test]
fn a_throwaway_listens_only_on_loopback_from_its_start_to_its_end_also_in_an_awkward_folder() {
    let workspace = Workspace::new();
    let home = workspace.path("my h\u{f6}me v1.2 (it's $new)");
    fs::rename(workspace.path("home"), &home).unwrap();
    std::os::unix::fs::symlink(&home, workspace.path("home")).unwrap();
    let workspace = workspace.with_env("ROUTEPROOF_HOME", home.to_str().unwrap());

    let mut owner = workspace.spawn(&format!("matrix {}", series_flag()));
    let mut seen = Vec::new();
    let mut last_node = Value::Null;
    while owner.try_wait().unwrap().is_none() {
        if let Some(node) = nodes(&workspace).pop() {
            // A node gets new ports if one of its first was taken.
            if node["amqp_port"] != last_node["amqp_port"] {
                seen.clear();
            }
            seen.extend(listeners(&node));
            last_node = node;
        }
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    Finished::wait_for(owner).exits(0);
    assert_only_loopback(&last_node, &seen);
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
        let running = processes(node);
        let runs = |name: &str| running.iter().any(|process| process.name.contains(name));
        runs("beam") && runs("epmd")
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
    assert_only_loopback(node, &listeners(node));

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
