//! Makes up small networks of vhosts with users and links, and messages for them.
//!
//! No link is refused or blocked, and no two consume one queue. Such a link stops every message
//! behind the first, so it has tests of its own.

use crate::agreement::generator::Generator;
use serde_json::{Value, json};

const VHOSTS: [&str; 3] = ["a", "b", "c"];
const EXCHANGES: [&str; 3] = ["x0", "x1", "x2"];
const QUEUES: [&str; 4] = ["q0", "q1", "q2", "q3"];
const USERS: [&str; 3] = ["app", "k.l", "k"];
const BINDINGS_PER_VHOST: usize = 6;
const KEYS: [&str; 7] = ["k", "l", "k.l", "l.k", "kxl", "", "q1"];

/// Links log in as this user, who may do anything.
const LINK_USER: &str = "mover";

pub struct NetworkGenerator(pub Generator);

impl NetworkGenerator {
    pub fn network(&mut self) -> Value {
        let mut exchanges = Vec::new();
        let mut queues = Vec::new();
        let mut bindings = Vec::new();
        let mut parameters = Vec::new();
        let mut policies = Vec::new();
        for (position, vhost) in VHOSTS.into_iter().enumerate() {
            exchanges.extend(EXCHANGES.map(|name| self.exchange(vhost, name)));
            queues.extend(QUEUES.map(|name| self.queue(vhost, name)));
            for _ in 0..BINDINGS_PER_VHOST {
                bindings.push(self.binding(vhost));
            }
            parameters.extend(self.shovel(position));
            for upstream in VHOSTS.into_iter().filter(|other| *other != vhost) {
                parameters.push(self.upstream(vhost, upstream));
            }
            policies.push(self.federation_policy(vhost));
        }
        let mut definitions = json!({
            "vhosts": VHOSTS.map(|name| json!({"name": name})),
            "exchanges": exchanges,
            "queues": queues,
            "bindings": bindings,
            "parameters": parameters,
            "policies": policies,
        });
        self.add_users(&mut definitions);
        definitions
    }

    /// A case with a random message. What it expects is for the caller to fill in.
    pub fn case(&mut self, number: usize) -> Value {
        let mut case = json!({
            "name": format!("case {number}"),
            "vhost": self.0.pick(&VHOSTS),
            "links": true,
            "exchange": self.0.pick(&["x0", "x0", "x0", "x1", "x2", ""]),
            "key": self.0.pick(&KEYS),
            "queues": [],
        });
        if self.0.chance(20) {
            let header = self.0.pick(&["CC", "BCC"]);
            case["headers"] = json!({header: [self.0.pick(&KEYS)]});
        }
        if self.0.chance(40) {
            case["user"] = json!(self.0.pick(&USERS));
        }
        if self.0.chance(20) {
            case["properties"] = self.0.pick(&[
                json!({"user_id": "app"}),
                json!({"expiration": 60_000}),
                json!({"priority": 5}),
            ]);
        }
        case
    }

    fn exchange(&mut self, vhost: &str, name: &str) -> Value {
        let mut arguments = json!({});
        if self.0.chance(25) {
            arguments["alternate-exchange"] = json!(self.0.pick(&EXCHANGES));
        }
        json!({
            "vhost": vhost, "name": name, "type": self.0.pick(&["topic", "topic", "direct", "fanout"]),
            "durable": true, "auto_delete": false, "arguments": arguments,
        })
    }

    fn queue(&mut self, vhost: &str, name: &str) -> Value {
        let mut arguments = json!({});
        if self.0.chance(50) {
            arguments["x-dead-letter-exchange"] = json!(self.0.pick(&EXCHANGES));
            if self.0.chance(50) {
                arguments["x-dead-letter-routing-key"] = json!(self.0.pick(&KEYS));
            }
        }
        json!({"vhost": vhost, "name": name, "durable": true, "auto_delete": false, "arguments": arguments})
    }

    fn binding_key(&mut self) -> &'static str {
        self.0.pick(&["k", "l", "k.l", "*", "#", "k.*", "#.k", ""])
    }

    fn binding(&mut self, vhost: &str) -> Value {
        let (destination_type, destination) = if self.0.chance(20) {
            ("exchange", self.0.pick(&EXCHANGES))
        } else {
            ("queue", self.0.pick(&QUEUES))
        };
        json!({
            "vhost": vhost, "source": self.0.pick(&["x0", "x0", "x1", "x2"]),
            "destination": destination, "destination_type": destination_type,
            "routing_key": self.binding_key(), "arguments": {},
        })
    }

    fn uri(&mut self, vhost: &str) -> String {
        if self.0.chance(30) {
            format!("amqp://{LINK_USER}@/{vhost}")
        } else {
            format!("amqp:///{vhost}")
        }
    }

    /// A shovel from the vhost at `position` to a later one. The last vhost has none.
    fn shovel(&mut self, position: usize) -> Option<Value> {
        let later = &VHOSTS[position + 1..];
        if later.is_empty() {
            return None;
        }
        let destination = self.0.pick(later);
        let mut value = json!({
            "src-uri": self.uri(VHOSTS[position]),
            "dest-uri": self.uri(destination),
            "ack-mode": self.0.pick(&["on-confirm", "on-publish", "no-ack"]),
        });
        if self.0.chance(60) {
            value["src-queue"] = json!(self.0.pick(&QUEUES));
        } else {
            value["src-exchange"] = json!(self.0.pick(&EXCHANGES));
            value["src-exchange-key"] = json!(self.binding_key());
        }
        if self.0.chance(30) {
            value["dest-queue"] = json!(self.0.pick(&["q0", "q1", "declared"]));
        } else {
            if self.0.chance(70) {
                value["dest-exchange"] = json!(self.0.pick(&EXCHANGES));
            }
            if self.0.chance(40) {
                value["dest-exchange-key"] = json!(self.0.pick(&KEYS));
            }
        }
        Some(
            json!({"vhost": VHOSTS[position], "component": "shovel", "name": "move", "value": value}),
        )
    }

    fn upstream(&mut self, vhost: &str, upstream: &str) -> Value {
        let mut value = json!({"uri": self.uri(upstream), "max-hops": self.0.pick(&[1, 2, 3])});
        if self.0.chance(20) {
            value["exchange"] = json!(self.0.pick(&["x1", "declared"]));
        }
        json!({"vhost": vhost, "component": "federation-upstream", "name": upstream, "value": value})
    }

    /// A policy that names the upstream of its own vhost yields no link.
    fn federation_policy(&mut self, vhost: &str) -> Value {
        let named = self.0.pick(&VHOSTS);
        let definition = self.0.pick(&[
            json!({"federation-upstream": named}),
            json!({"federation-upstream-set": "all"}),
            json!({"federation-upstream-pattern": "a|c"}),
        ]);
        json!({
            "vhost": vhost, "name": "federate", "pattern": self.0.pick(&["^x0$", "^x0$", "^x[01]$"]),
            "apply-to": "exchanges", "priority": 0, "definition": definition,
        })
    }

    fn add_users(&mut self, definitions: &mut Value) {
        let mut users =
            vec![json!({"name": LINK_USER, "password_hash": "", "tags": ["impersonator"]})];
        users.extend(USERS.map(|name| json!({"name": name, "password_hash": "", "tags": []})));
        let mut permissions = Vec::new();
        let mut topic_permissions = Vec::new();
        for vhost in VHOSTS {
            let permission = |user: &str, write: &str| json!({"vhost": vhost, "user": user, "configure": ".*", "write": write, "read": ".*"});
            permissions.push(permission(LINK_USER, ".*"));
            for user in USERS {
                if self.0.chance(85) {
                    let write = self.0.pick(&[".*", ".*", "^x", "0|default", "", "^(?!x1)"]);
                    permissions.push(permission(user, write));
                }
                if self.0.chance(60) {
                    let write = self
                        .0
                        .pick(&["^k", "^{username}$", "", "l$|^{vhost}", r"\."]);
                    topic_permissions.push(
                        json!({"vhost": vhost, "user": user, "exchange": "x0", "write": write, "read": ""}),
                    );
                }
            }
        }
        definitions["users"] = json!(users);
        definitions["permissions"] = json!(permissions);
        definitions["topic_permissions"] = json!(topic_permissions);
    }
}
