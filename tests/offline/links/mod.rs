//! What `check --offline`, `explain` and `graph` make of shovels and federation.

mod coverage;
mod federation;
mod pictures;
mod shovels;

use crate::support::*;
use serde_json::{Value, json};

/// Definitions of several vhosts, built up one object at a time.
#[derive(Clone)]
pub struct Vhosts(pub Value);

/// A case that publishes `eu.new` to `x` in the vhost `a` while links run. It lacks its queues.
const LINKED: &str = "vhost = 'a'\nlinks = true\nexchange = 'x'\nkey = 'eu.new'\n";
/// The same without `links`.
const UNLINKED: &str = "vhost = 'a'\nexchange = 'x'\nkey = 'eu.new'\n";
const IN_INBOX: &str = "queues = [{ vhost = 'b', queue = 'inbox' }]\n";

impl Vhosts {
    pub fn new(names: &[&str]) -> Vhosts {
        let vhosts: Vec<_> = names.iter().map(|name| json!({"name": name})).collect();
        Vhosts(json!({"vhosts": vhosts}))
    }

    /// In `a`, the topic exchange `x` sends `eu.*` to `out`. In `b`, `in` sends `eu.*` to `inbox`.
    fn two() -> Vhosts {
        Vhosts::new(&["a", "b"])
            .exchange("a", "x", "topic", json!({}))
            .bound_queue("a", "x", "eu.*", "out")
            .exchange("b", "in", "topic", json!({}))
            .bound_queue("b", "in", "eu.*", "inbox")
    }

    pub fn with(mut self, section: &str, object: Value) -> Vhosts {
        if self.0[section].is_null() {
            self.0[section] = json!([]);
        }
        push(&mut self.0[section], object);
        self
    }

    pub fn exchange(self, vhost: &str, name: &str, kind: &str, arguments: Value) -> Vhosts {
        let exchange = json!({"vhost": vhost, "name": name, "type": kind,
            "durable": true, "auto_delete": false, "arguments": arguments});
        self.with("exchanges", exchange)
    }

    pub fn queue(self, vhost: &str, name: &str, arguments: Value) -> Vhosts {
        let queue = json!({"vhost": vhost, "name": name,
            "durable": true, "auto_delete": false, "arguments": arguments});
        self.with("queues", queue)
    }

    pub fn bind(self, vhost: &str, exchange: &str, key: &str, queue: &str) -> Vhosts {
        let mut binding = binding(exchange, queue, key);
        binding["vhost"] = json!(vhost);
        binding["arguments"] = json!({});
        self.with("bindings", binding)
    }

    pub fn bound_queue(self, vhost: &str, exchange: &str, key: &str, queue: &str) -> Vhosts {
        self.queue(vhost, queue, json!({}))
            .bind(vhost, exchange, key, queue)
    }

    /// A user who may read and configure everything in `vhost`.
    pub fn user(self, vhost: &str, name: &str, write: &str) -> Vhosts {
        let permission =
            json!({"vhost": vhost, "user": name, "configure": ".*", "write": write, "read": ".*"});
        self.with(
            "users",
            json!({"name": name, "password_hash": "", "tags": []}),
        )
        .with("permissions", permission)
    }

    fn parameter(self, vhost: &str, component: &str, name: &str, value: Value) -> Vhosts {
        let parameter =
            json!({"vhost": vhost, "component": component, "name": name, "value": value});
        self.with("parameters", parameter)
    }

    /// A shovel from `a` to `b`, unless `settings` has other URIs.
    fn shovel(self, name: &str, settings: Value) -> Vhosts {
        let mut value = json!({"src-uri": "amqp:///a", "dest-uri": "amqp:///b"});
        for (key, setting) in settings.as_object().unwrap() {
            value[key] = setting.clone();
        }
        self.parameter("a", "shovel", name, value)
    }

    /// A folder with these definitions, and a contract with a case for each of `cases`.
    pub fn folder(&self, cases: &[&str]) -> Folder {
        let folder = Folder::empty();
        folder.write("d.json", format!("{:#}", self.0));
        let mut contract = String::from("definitions = 'd.json'\n");
        for (number, case) in cases.iter().enumerate() {
            contract += &format!("[[case]]\nname = 'case {number}'\n{case}\n");
        }
        folder.write("routes.toml", contract);
        folder
    }

    /// Predicts one case, whose keys are the `parts` together.
    pub fn check(&self, parts: &[&str]) -> Finished {
        self.folder(&[&parts.concat()]).run("check --offline")
    }

    pub fn explain(&self, arguments: &str) -> Finished {
        self.folder(&[]).run(&format!("explain d.json {arguments}"))
    }
}

#[test]
fn every_recorded_case_is_predicted_for_each_series() {
    let rows = data_rows("links.jsonl");
    assert_eq!(rows.len(), 27);
    for row in rows {
        let publish = &row["publish"];
        let queues: Vec<_> = items(&row["observed"]["queues"])
            .iter()
            .map(|pair| format!("{{ vhost = {}, queue = {} }}", pair[0], pair[1]))
            .collect();
        let case = |queues: &[String]| {
            format!(
                "links = true\nmandatory = false\nvhost = {}\nexchange = {}\nkey = {}\nqueues = [{}]",
                publish["vhost"],
                publish["exchange"],
                publish["routing_key"],
                queues.join(", ")
            )
        };
        // The second case expects one more copy, and must fail.
        let one_more = [&queues[..], &["'q'".to_owned()]].concat();
        let folder = Vhosts(row["definitions"].clone()).folder(&[&case(&queues), &case(&one_more)]);
        for series in ["3.13", "4.1", "4.2"] {
            let check = folder.run(&format!(
                "check --offline --format json --rabbitmq {series}"
            ));
            let report = check.exits(26).json();
            let statuses: Vec<_> = items(&report["cases"])
                .iter()
                .map(|case| &case["verdict"])
                .collect();
            assert_eq!(statuses, ["pass", "fail"], "{} on {series}", row["name"]);
        }
    }
}
