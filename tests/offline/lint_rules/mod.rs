//! The rules of `lint`: the smallest topology that gets each finding, and a healthy one like it.

mod dead_letters;
mod keys;
mod ladders;
mod lifetimes;
mod linted;
mod settings;

pub use linted::Linted;

use crate::support::*;
use serde_json::{Value, json};

/// Builds definitions. Everything is durable unless a test changes that.
#[derive(Clone)]
pub struct Vhost(pub Value);

impl Vhost {
    pub fn new() -> Vhost {
        Vhost(json!({
            "exchanges": [], "queues": [], "bindings": [], "policies": [], "parameters": [],
        }))
    }

    pub fn add(mut self, section: &str, object: Value) -> Vhost {
        push(&mut self.0[section], object);
        self
    }

    /// Sets a field of the object that was last added to `section`.
    pub fn with(mut self, section: &str, field: &str, value: Value) -> Vhost {
        let objects = self.0[section].as_array_mut().unwrap();
        objects.last_mut().unwrap()[field] = value;
        self
    }

    pub fn exchange(self, name: &str, exchange_type: &str) -> Vhost {
        let exchange = json!({
            "name": name, "type": exchange_type, "durable": true, "auto_delete": false,
            "internal": false, "arguments": {},
        });
        self.add("exchanges", exchange)
    }

    pub fn queue(self, name: &str, arguments: Value) -> Vhost {
        let queue =
            json!({"name": name, "durable": true, "auto_delete": false, "arguments": arguments});
        self.add("queues", queue)
    }

    pub fn bind(self, exchange: &str, queue: &str, key: &str) -> Vhost {
        self.add("bindings", binding(exchange, queue, key))
    }

    /// A queue without arguments, and its binding.
    pub fn subscriber(self, exchange: &str, queue: &str, key: &str) -> Vhost {
        self.queue(queue, json!({})).bind(exchange, queue, key)
    }

    pub fn bind_exchange(self, source: &str, destination: &str, key: &str) -> Vhost {
        self.bind(source, destination, key)
            .with("bindings", "destination_type", json!("exchange"))
    }

    pub fn policy(self, name: &str, pattern: &str, definition: Value) -> Vhost {
        let policy = json!({
            "name": name, "pattern": pattern, "apply-to": "queues", "priority": 0,
            "definition": definition,
        });
        self.add("policies", policy)
    }

    /// For every queue.
    fn operator_policy(self, name: &str, priority: i64, definition: Value) -> Vhost {
        let value = json!({
            "pattern": ".*", "apply-to": "queues", "priority": priority, "definition": definition,
        });
        self.add(
            "parameters",
            json!({"component": "operator_policy", "name": name, "value": value}),
        )
    }

    /// The definitions of a whole broker, which has this as its vhost `name`.
    pub fn named(&self, name: &str) -> Value {
        let mut definitions = self.0.clone();
        for objects in definitions.as_object_mut().unwrap().values_mut() {
            for object in objects.as_array_mut().unwrap() {
                object["vhost"] = name.into();
            }
        }
        definitions["vhosts"] = json!([{"name": name}]);
        definitions
    }

    /// What `lint` finds, but for the notes that nearly every small topology gets.
    fn findings(&self) -> Vec<Value> {
        let usual = [
            "exchange-unbound",
            "queue-unbound",
            "plugin-needed",
            "retry-uncapped",
        ];
        let report = run_with_stdin("lint - --format json", &self.0).json();
        let mut findings = items(&report["findings"]).to_vec();
        findings.retain(|finding| !usual.iter().any(|code| finding["code"] == *code));
        findings
    }

    /// Asserts that there is exactly one finding, whose message or fix has `text`. `label` is as in
    /// `warning[keys-on-fanout]`.
    #[track_caller]
    fn gets_only(&self, label: &str, text: &str) {
        let findings = self.findings();
        let [finding] = &findings[..] else {
            panic!("expected only {label}: {findings:#?}");
        };
        let field = |name: &str| finding[name].as_str().unwrap();
        assert_eq!(format!("{}[{}]", field("severity"), field("code")), label);
        assert!(
            field("message").contains(text) || field("fix").contains(text),
            "{finding:#}"
        );
    }

    #[track_caller]
    fn is_healthy(&self) {
        assert_eq!(self.findings(), [] as [Value; 0]);
    }
}

/// The arguments of a queue that dead-letters to `exchange` with `key`.
pub fn dead_letter_to(exchange: &str, key: &str) -> Value {
    json!({"x-dead-letter-exchange": exchange, "x-dead-letter-routing-key": key})
}

/// The same for a queue in which messages wait for three seconds.
pub fn wait_then(exchange: &str, key: &str) -> Value {
    let mut arguments = dead_letter_to(exchange, key);
    arguments["x-message-ttl"] = json!(3000);
    arguments
}
