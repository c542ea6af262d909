//! The drills' names and topologies.

use crate::{
    contract::{Case, Message},
    engine::stage::SHORT_TTL_MS,
    rabbitmq::Outcome,
    topology,
    topology::Topology,
};
use anyhow::Result;
use clap::ValueEnum;
use serde_json::{Value, json};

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

impl Drill {
    /// Its name, its fault, and what it must show.
    pub fn describe(self) -> [&'static str; 3] {
        match self {
            Drill::CutBeforePublish => [
                "cut-before-publish",
                "the connection is cut before the publish arrives",
                "unknown; the queue is empty",
            ],
            Drill::LostConfirm => [
                "lost-confirm",
                "cut after the broker took it, before the ack",
                "unknown; the message is there, and a retry doubles it",
            ],
            Drill::LostReturn => [
                "lost-return",
                "cut between the return and the ack",
                "unknown, never accept",
            ],
            Drill::Nack => [
                "nack",
                "a full queue with reject-publish",
                "nack; the message is absent",
            ],
            Drill::PartialNack => [
                "partial-nack",
                "one full and one healthy queue",
                "nack; the healthy queue has it",
            ],
            Drill::RemovedBinding => [
                "removed-binding",
                "a binding goes between two publishes",
                "accept, then unroutable; after repair a republish is accepted",
            ],
            Drill::Blocked => [
                "blocked",
                "a memory alarm, on a throwaway node",
                "unknown, with the broker's reason; it arrives when the alarm clears",
            ],
            Drill::Restart => [
                "restart",
                "kill -9 and restart of a throwaway node",
                "which confirmed messages survive",
            ],
            Drill::RetryCap => [
                "retry-cap",
                "a poison message in a TTL retry loop",
                "the x-death count rises, and at the cap it is parked once",
            ],
        }
    }

    pub fn name(self) -> &'static str {
        self.describe()[0]
    }

    pub fn needs_own_node(self) -> bool {
        matches!(self, Drill::Blocked | Drill::Restart)
    }

    /// One direct exchange, and each queue bound to it by its own name.
    pub fn topology(self) -> Result<Topology> {
        let queue = |name: &str, arguments: Value| json!({"name": name, "durable": name != "transient", "arguments": arguments});
        let plain = |name| queue(name, json!({}));
        let full = queue(
            "full",
            json!({"x-max-length": 1, "x-overflow": "reject-publish"}),
        );
        let dead_letters =
            |to: &str| json!({"x-dead-letter-exchange": EXCHANGE, "x-dead-letter-routing-key": to});
        let queues = match self {
            Drill::Nack => vec![full],
            Drill::PartialNack => vec![full, plain("healthy")],
            Drill::Restart => {
                vec![
                    plain("durable"),
                    plain("transient"),
                    queue("quorum", json!({"x-queue-type": "quorum"})),
                ]
            }
            Drill::RetryCap => {
                let mut waits = dead_letters("work");
                waits["x-message-ttl"] = SHORT_TTL_MS.into();
                vec![
                    queue("work", dead_letters("wait")),
                    queue("wait", waits),
                    plain("parked"),
                ]
            }
            _ => vec![plain("work")],
        };
        let binding = |queue: &Value, key: &Value| json!({"source": EXCHANGE, "destination": queue["name"], "routing_key": key});
        let mut bindings: Vec<_> = queues
            .iter()
            .map(|queue| binding(queue, &queue["name"]))
            .collect();
        if self == Drill::PartialNack {
            bindings.extend(queues.iter().map(|queue| binding(queue, &json!("both"))));
        }
        let definitions = json!({"exchanges": [{"name": EXCHANGE, "type": "direct"}], "queues": queues, "bindings": bindings});
        topology::parse(
            self.name(),
            definitions.to_string().into_bytes(),
            &Default::default(),
        )?
        .select_one(None)
    }
}

pub fn case(name: &str, key: &str, outcome: Outcome, queues: &[&str]) -> Case {
    Case::built_in(name, Message::new(EXCHANGE, key), outcome, queues)
}
