//! Builds a binary delay ladder with the arguments that Celery gives it.

use crate::common::{binding, push};
use serde_json::{Value, json};

/// The levels `delay.0` and up, the exchange `delay.out` behind them, and the application's exchange
/// and queue `tasks`.
pub fn delay_ladder(levels: u32) -> Value {
    let mut definitions = json!({
        "exchanges": [topic("tasks"), topic("delay.out")],
        "queues": [quorum_queue("tasks", json!({}))],
        "bindings": [
            queue_binding("tasks", "tasks"),
            queue_binding("tasks", "#.tasks"),
            exchange_binding("delay.out", "tasks", "#.tasks"),
        ],
    });
    let mut next = "delay.out".to_owned();
    for level in 0..levels {
        let name = format!("delay.{level}");
        let earlier_digits = "*.".repeat((levels - 1 - level) as usize);
        let arguments = json!({
            "x-message-ttl": 1000_u64 << level,
            "x-dead-letter-exchange": next,
            "x-dead-letter-strategy": "at-least-once",
            "x-overflow": "reject-publish",
        });
        push(&mut definitions["exchanges"], topic(&name));
        push(&mut definitions["queues"], quorum_queue(&name, arguments));
        let waits = queue_binding(&name, &format!("{earlier_digits}1.#"));
        let passes = exchange_binding(&name, &next, &format!("{earlier_digits}0.#"));
        push(&mut definitions["bindings"], waits);
        push(&mut definitions["bindings"], passes);
        next = name;
    }
    definitions
}

fn topic(name: &str) -> Value {
    json!({"name": name, "type": "topic", "durable": true, "auto_delete": false, "arguments": {}})
}

fn quorum_queue(name: &str, mut arguments: Value) -> Value {
    arguments["x-queue-type"] = json!("quorum");
    json!({"name": name, "durable": true, "auto_delete": false, "arguments": arguments})
}

/// Binds a queue to the exchange of the same name.
fn queue_binding(name: &str, key: &str) -> Value {
    let mut binding = binding(name, name, key);
    binding["arguments"] = json!({});
    binding
}

fn exchange_binding(source: &str, destination: &str, key: &str) -> Value {
    let mut binding = queue_binding(source, key);
    binding["destination"] = json!(destination);
    binding["destination_type"] = json!("exchange");
    binding
}
