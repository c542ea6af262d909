//! The drills' names and topologies.

use crate::{
    contract::{Case, Message},
    engine::stage::SHORT_TTL_MS,
    rabbitmq::{Outcome, settings::REJECT_PUBLISH},
    topology::{self, Topology},
};
use anyhow::Result;
use clap::ValueEnum;
use serde_json::{Value, json};

/// The one exchange of every drill.
pub const EXCHANGE: &str = "drill";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Drill {
    CutBeforePublish,
    LostConfirm,
    LostReturn,
    Nack,
    PartialNack,
    RemovedBinding,
    Blocked,
    Restart,
    RetryCap,
}

pub struct Description {
    pub name: &'static str,
    /// The fault that is injected.
    pub fault: &'static str,
    /// What the drill must show.
    pub shows: &'static str,
}

impl Drill {
    pub fn description(self) -> Description {
        match self {
            Drill::CutBeforePublish => Description {
                name: "cut-before-publish",
                fault: "the connection is cut before the publish arrives",
                shows: "unknown; the queue is empty",
            },
            Drill::LostConfirm => Description {
                name: "lost-confirm",
                fault: "cut after the broker took it, before the ack",
                shows: "unknown; the message is there, and a retry doubles it",
            },
            Drill::LostReturn => Description {
                name: "lost-return",
                fault: "cut between the return and the ack",
                shows: "unknown, never accept",
            },
            Drill::Nack => Description {
                name: "nack",
                fault: "a full queue with reject-publish",
                shows: "nack; the message is absent",
            },
            Drill::PartialNack => Description {
                name: "partial-nack",
                fault: "one full and one healthy queue",
                shows: "nack; the healthy queue has it",
            },
            Drill::RemovedBinding => Description {
                name: "removed-binding",
                fault: "a binding goes between two publishes",
                shows: "accept, then unroutable; after repair a republish is accepted",
            },
            Drill::Blocked => Description {
                name: "blocked",
                fault: "a memory alarm, on a throwaway node",
                shows: "unknown, with the broker's reason; it arrives when the alarm clears",
            },
            Drill::Restart => Description {
                name: "restart",
                fault: "kill -9 and restart of a throwaway node",
                shows: "which confirmed messages survive",
            },
            Drill::RetryCap => Description {
                name: "retry-cap",
                fault: "a poison message in a TTL retry loop",
                shows: "the x-death count rises, and at the cap it is parked once",
            },
        }
    }

    pub fn name(self) -> &'static str {
        self.description().name
    }

    /// Whether the drill harms its node, and so runs on a throwaway whatever broker is named.
    pub fn needs_own_node(self) -> bool {
        matches!(self, Drill::Blocked | Drill::Restart)
    }

    /// One direct exchange, and each queue bound to it by its own name.
    pub fn topology(self) -> Result<Topology> {
        let queues = self.queues();
        let mut bindings = Vec::new();
        for queue in &queues {
            bindings.push(binding(queue, &queue["name"]));
        }
        if self == Drill::PartialNack {
            for queue in &queues {
                bindings.push(binding(queue, &json!("both")));
            }
        }
        let definitions = json!({
            "exchanges": [{"name": EXCHANGE, "type": "direct"}],
            "queues": queues,
            "bindings": bindings,
        });
        let bytes = definitions.to_string().into_bytes();
        topology::parse(self.name(), bytes, &Default::default())?.select_one(None)
    }

    fn queues(self) -> Vec<Value> {
        let plain = |name| durable_queue(name, json!({}));
        let full = durable_queue(
            "full",
            json!({"x-max-length": 1, "x-overflow": REJECT_PUBLISH}),
        );
        match self {
            Drill::CutBeforePublish
            | Drill::LostConfirm
            | Drill::LostReturn
            | Drill::RemovedBinding
            | Drill::Blocked => vec![plain("work")],
            Drill::Nack => vec![full],
            Drill::PartialNack => vec![full, plain("healthy")],
            Drill::Restart => vec![
                plain("durable"),
                json!({"name": "transient", "durable": false, "arguments": {}}),
                durable_queue("quorum", json!({"x-queue-type": "quorum"})),
            ],
            Drill::RetryCap => {
                let mut wait_arguments = dead_letters_to("work");
                wait_arguments["x-message-ttl"] = SHORT_TTL_MS.into();
                vec![
                    durable_queue("work", dead_letters_to("wait")),
                    durable_queue("wait", wait_arguments),
                    plain("parked"),
                ]
            }
        }
    }
}

fn durable_queue(name: &str, arguments: Value) -> Value {
    json!({"name": name, "durable": true, "arguments": arguments})
}

fn dead_letters_to(queue: &str) -> Value {
    json!({"x-dead-letter-exchange": EXCHANGE, "x-dead-letter-routing-key": queue})
}

fn binding(queue: &Value, key: &Value) -> Value {
    json!({"source": EXCHANGE, "destination": queue["name"], "routing_key": key})
}

/// A case that publishes to the drills' exchange with this routing key.
pub fn case(name: &str, key: &str, outcome: Outcome, queues: &[&str]) -> Case {
    Case::built_in(name, Message::new(EXCHANGE, key), outcome, queues)
}
