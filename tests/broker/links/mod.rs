//! Cases with `links = true`, for which shovels and federation run between sandboxes.

mod routes;
mod safety;
mod steps;
mod trouble;

use crate::support::*;
use serde_json::{Value, json};

/// Definitions of several vhosts, built up one object at a time.
#[derive(Clone)]
struct Vhosts(Value);

impl Vhosts {
    fn new(names: &[&str]) -> Vhosts {
        let vhosts: Vec<_> = names.iter().map(|name| json!({"name": name})).collect();
        Vhosts(json!({"vhosts": vhosts}))
    }

    /// In `a`, the topic exchange `x` sends `eu.*` to the queue `out` and `local.*` to `local`. In
    /// `b`, the topic exchange `in` sends `eu.*` to `inbox`.
    fn two() -> Vhosts {
        Vhosts::new(&["a", "b"])
            .exchange("a", "x", "topic")
            .bound_queue("a", "x", "eu.*", "out")
            .bound_queue("a", "x", "local.*", "local")
            .exchange("b", "in", "topic")
            .bound_queue("b", "in", "eu.*", "inbox")
    }

    fn with(mut self, section: &str, object: Value) -> Vhosts {
        if self.0[section].is_null() {
            self.0[section] = json!([]);
        }
        push(&mut self.0[section], object);
        self
    }

    fn exchange(self, vhost: &str, name: &str, kind: &str) -> Vhosts {
        let exchange = json!({
            "vhost": vhost, "name": name, "type": kind,
            "durable": true, "auto_delete": false, "arguments": {},
        });
        self.with("exchanges", exchange)
    }

    fn queue(self, vhost: &str, name: &str, arguments: Value) -> Vhosts {
        let queue = json!({
            "vhost": vhost, "name": name,
            "durable": true, "auto_delete": false, "arguments": arguments,
        });
        self.with("queues", queue)
    }

    fn bind(self, vhost: &str, exchange: &str, key: &str, queue: &str) -> Vhosts {
        let mut binding = binding(exchange, queue, key);
        binding["vhost"] = json!(vhost);
        binding["arguments"] = json!({});
        self.with("bindings", binding)
    }

    fn bound_queue(self, vhost: &str, exchange: &str, key: &str, queue: &str) -> Vhosts {
        self.queue(vhost, queue, json!({}))
            .bind(vhost, exchange, key, queue)
    }

    fn parameter(self, vhost: &str, component: &str, name: &str, value: Value) -> Vhosts {
        let parameter =
            json!({"vhost": vhost, "component": component, "name": name, "value": value});
        self.with("parameters", parameter)
    }

    /// A shovel of `a`, which leads from there to `b` unless `settings` has other URIs.
    fn shovel(self, name: &str, settings: Value) -> Vhosts {
        let mut value = json!({"src-uri": "amqp:///a", "dest-uri": "amqp:///b"});
        for (key, setting) in settings.as_object().unwrap() {
            value[key] = setting.clone();
        }
        self.parameter("a", "shovel", name, value)
    }

    fn policy(self, vhost: &str, pattern: &str, definition: Value) -> Vhosts {
        let policy = json!({
            "vhost": vhost, "name": pattern, "pattern": pattern,
            "apply-to": "all", "priority": 0, "definition": definition,
        });
        self.with("policies", policy)
    }

    /// A user who may do anything in `a`, and may write in `b` to the names that match `write`.
    fn user(self, name: &str, write: &str) -> Vhosts {
        let permission = |vhost: &str, write: &str| json!({"user": name, "vhost": vhost, "configure": ".*", "write": write, "read": ".*"});
        let user = json!({"name": name, "password_hash": "hash-from-the-file", "tags": []});
        self.with("users", user)
            .with("permissions", permission("a", ".*"))
            .with("permissions", permission("b", write))
    }

    /// A folder with these definitions and cases, on the node of `broker up`.
    fn with_cases(&self, cases: &[Value]) -> Workspace {
        let workspace = Workspace::on_kept_node();
        workspace.write_contract(&self.0, cases);
        workspace
    }
}

/// A case that publishes `key` to `x` in `a`, with links.
fn linked(key: &str, queues: Value) -> Value {
    json!({"name": key, "vhost": "a", "links": true, "exchange": "x", "key": key, "queues": queues})
}

/// A case for [`Vhosts::two`] that crosses no link.
fn bystander() -> Value {
    linked("local.new", json!(["local"]))
}

fn in_b(queue: &str) -> Value {
    json!({"vhost": "b", "queue": queue})
}

/// Runs `check`, requires this exit code and these statuses of the cases, and gives the output.
#[track_caller]
fn check(workspace: &Workspace, exit: i32, statuses: &[&str]) -> Finished {
    let finished = workspace.run("check --format json").exits(exit);
    let output = finished.json();
    let cases = items(&output["cases"]).iter();
    let found: Vec<_> = cases
        .map(|case| case["verdict"].as_str().unwrap())
        .collect();
    assert_eq!(found, statuses, "{}", finished.stdout);
    finished
}

/// The reasons of the caveats that the run recorded itself, before the model was asked.
fn observed_holds(workspace: &Workspace) -> String {
    let records = workspace.run_records("snapshots.jsonl");
    let end = records
        .iter()
        .rposition(|record| record["record"] == "observed");
    let caveats = of_kind(&records[..end.unwrap()], "caveat");
    caveats
        .map(|caveat| format!("{}\n", caveat["reason"].as_str().unwrap()))
        .collect()
}
