//! Makes up small topologies and messages from a seed.
//!
//! Names, keys and headers come from tiny sets, so that random ones often match each other.

use fastrand::Rng;
use serde_json::{Map, Value, json};

const QUEUES: [&str; 6] = ["q0", "q1", "q2", "q3", "q4", "q5"];
const EXCHANGES: [&str; 5] = ["x0", "x1", "x2", "x3", "x4"];
const BINDINGS: usize = 16;
const POLICIES: usize = 3;

pub struct Generator(Rng);

/// Which settings are generated beyond those that every queue takes.
#[derive(PartialEq)]
enum Extras {
    /// A TTL or a length limit of zero.
    ZeroLimits,
    DeliveryLimit,
}

impl Generator {
    pub fn new(seed: u64) -> Generator {
        Generator(Rng::with_seed(seed))
    }

    /// One of `choices`. A choice that is listed twice is twice as likely.
    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.0.usize(..choices.len())].clone()
    }

    pub fn topology(&mut self) -> Value {
        let exchange_types =
            EXCHANGES.map(|_| self.pick(&["topic", "topic", "direct", "fanout", "headers"]));
        let mut exchanges = Vec::new();
        for (name, exchange_type) in EXCHANGES.into_iter().zip(exchange_types) {
            exchanges.push(self.exchange(name, exchange_type));
        }
        let queues = QUEUES.map(|name| self.queue(name));
        let bindings: Vec<_> = (0..BINDINGS).map(|_| self.binding(&exchanges)).collect();
        // Each policy has its own priority, since the broker decides a tie arbitrarily.
        let policies: Vec<_> = (0..POLICIES)
            .map(|priority| self.policy(priority))
            .collect();
        json!({
            "exchanges": exchanges,
            "queues": queues,
            "bindings": bindings,
            "policies": policies,
        })
    }

    /// A case with a random message. What it expects is for the caller to fill in.
    pub fn case(&mut self, number: usize) -> Value {
        let mut headers = self.headers();
        if self.chance(15) {
            let name = self.pick(&["CC", "BCC"]);
            headers.insert(name.into(), json!([self.message_key()]));
        }
        let exchange = if self.chance(5) {
            ""
        } else {
            self.pick(&EXCHANGES)
        };
        json!({
            "name": number.to_string(),
            "exchange": exchange,
            "key": self.message_key(),
            "headers": headers,
            "mandatory": self.chance(80),
            "queues": [],
        })
    }

    fn exchange(&mut self, name: &str, exchange_type: &str) -> Value {
        let mut arguments = json!({});
        if self.chance(30) {
            arguments["alternate-exchange"] = json!(self.pick(&EXCHANGES));
        }
        json!({
            "name": name,
            "type": exchange_type,
            "internal": self.chance(5),
            "arguments": arguments,
        })
    }

    fn queue(&mut self, name: &str) -> Value {
        let queue_type = self.pick(&[
            "classic", "classic", "classic", "classic", "quorum", "quorum", "stream",
        ]);
        let mut arguments = json!({"x-queue-type": queue_type});
        if queue_type != "stream" && self.chance(70) {
            let extras = if queue_type == "classic" {
                Extras::ZeroLimits
            } else {
                Extras::DeliveryLimit
            };
            for (key, value) in self.settings(extras) {
                arguments[format!("x-{key}")] = value;
            }
        }
        json!({"name": name, "arguments": arguments})
    }

    fn binding(&mut self, exchanges: &[Value]) -> Value {
        let source = self.pick(exchanges);
        let leads_to_exchange = self.chance(25);
        let mut arguments = Map::new();
        if source["type"] == "headers" {
            arguments = self.headers();
            if self.chance(75) {
                let mode = self.pick(&["all", "any", "all-with-x", "any-with-x"]);
                arguments.insert("x-match".into(), json!(mode));
            }
        }
        let (destination_type, destination) = if leads_to_exchange {
            ("exchange", self.pick(&EXCHANGES))
        } else {
            ("queue", self.pick(&QUEUES))
        };
        json!({
            "source": source["name"],
            "destination": destination,
            "destination_type": destination_type,
            "routing_key": self.key(&["a", "a", "b", "b", "*", "#", ""]),
            "arguments": arguments,
        })
    }

    fn policy(&mut self, priority: usize) -> Value {
        let mut definition = self.settings(Extras::DeliveryLimit);
        if definition.is_empty() || self.chance(30) {
            definition.insert("alternate-exchange".into(), json!(self.pick(&EXCHANGES)));
        }
        json!({
            "name": format!("p{priority}"),
            "priority": priority,
            "pattern": self.pick(&["^q[012]$", "[34]", ".*", "^x", "^(?!q0)"]),
            "apply-to": self.pick(&["all", "queues", "exchanges", "quorum_queues"]),
            "definition": definition,
        })
    }

    /// Settings for a queue, under the names that a policy has for them.
    fn settings(&mut self, extras: Extras) -> Map<String, Value> {
        let mut settings = Map::new();
        let mut set = |key: &str, value: Value| settings.insert(key.to_owned(), value);
        if self.chance(65) {
            let exchange = self.pick(&["x0", "x1", "x2", "x3", "x4", "", "gone"]);
            set("dead-letter-exchange", json!(exchange));
            if self.chance(40) {
                set("dead-letter-routing-key", json!(self.message_key()));
            }
        }
        if self.chance(50) {
            set("message-ttl", json!(60_000));
        }
        if self.chance(25) {
            set("max-length", json!(100));
        }
        if extras == Extras::ZeroLimits && self.chance(6) {
            set(self.pick(&["max-length", "message-ttl"]), json!(0));
        }
        if self.chance(15) {
            set(
                "overflow",
                json!(self.pick(&["reject-publish", "drop-head"])),
            );
        }
        if extras == Extras::DeliveryLimit && self.chance(40) {
            set("delivery-limit", json!(5));
        }
        settings
    }

    /// Up to two headers, with values that look alike and differ in type.
    fn headers(&mut self) -> Map<String, Value> {
        let values = [json!(1), json!(1), json!("1"), json!(1.0), json!(true)];
        let mut headers = Map::new();
        for _ in 0..self.0.usize(..3) {
            let name = self.pick(&["h", "i", "x-j"]);
            headers.insert(name.to_owned(), self.pick(&values));
        }
        headers
    }

    /// Now and then this is a queue's name, which the default exchange routes by.
    fn message_key(&mut self) -> String {
        if self.chance(10) {
            self.pick(&QUEUES).to_owned()
        } else {
            self.key(&["a", "a", "b", "b", "c", "", "*"])
        }
    }

    /// Up to three of `words`, with dots between them.
    fn key(&mut self, words: &[&str]) -> String {
        let length = self.pick(&[0, 1, 1, 1, 2, 2, 3]);
        let chosen: Vec<_> = (0..length).map(|_| self.pick(words)).collect();
        chosen.join(".")
    }

    pub fn chance(&mut self, percent: u8) -> bool {
        self.0.u8(..100) < percent
    }
}
