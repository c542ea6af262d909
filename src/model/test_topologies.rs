//! Topologies and cases for the tests of the model and of the analyses.

use crate::{
    contract,
    contract::{Case, Message, Step},
    rabbitmq::{Action, Outcome},
    topology,
    topology::{Topology, Vars},
};
use serde_json::{Value, json};

pub fn topology(definitions: &Value) -> Topology {
    read(definitions.to_string().into_bytes())
}

pub fn read(bytes: Vec<u8>) -> Topology {
    topology::parse("t.json", bytes, &Vars::new())
        .unwrap()
        .select_one(None)
        .unwrap()
}

pub fn data(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/data/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

pub fn rows(name: &str) -> Vec<Value> {
    String::from_utf8(data(name))
        .unwrap()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

pub fn shop_cases() -> Vec<Case> {
    contract::parse("routes.toml", data("shop/routes.toml"))
        .unwrap()
        .cases
}

pub fn case(exchange: &str, key: &str, steps: &[(Action, &str)]) -> Case {
    let step = |&(action, queue): &(Action, &str)| Step::new(action, queue, vec![]);
    let then = steps.iter().map(step).collect();
    Case {
        then,
        ..Case::built_in("", Message::new(exchange, key), Outcome::Confirmed, &[])
    }
}

pub fn pick<T: Clone>(random: &mut fastrand::Rng, items: &[T]) -> T {
    items[random.usize(..items.len())].clone()
}

pub fn random_binding(random: &mut fastrand::Rng) -> Value {
    let key: Vec<_> = (0..random.usize(..3))
        .map(|_| pick(random, &["a", "b", "*", "#"]))
        .collect();
    let mut arguments = json!({"x-match": pick(random, &["all", "any"])});
    for _ in 0..random.usize(..3) {
        arguments[pick(random, &["h", "i"])] = random.u8(1..3).into();
    }
    let (kind, destination) = match random.u8(..4) {
        0 => ("exchange", format!("x{}", random.u8(..4))),
        _ => ("queue", pick(random, &["a", "b", "q", "r"]).into()),
    };
    json!({"source": format!("x{}", random.u8(..4)), "destination": destination, "destination_type": kind,
        "routing_key": key.join("."), "arguments": arguments})
}

pub fn random_exchange(random: &mut fastrand::Rng, name: &str) -> Value {
    let alternate = json!({"alternate-exchange": format!("x{}", random.u8(..4))});
    json!({"name": name, "type": pick(random, &["direct", "fanout", "topic", "topic", "headers"]),
        "internal": random.u8(..4) == 0, "arguments": if random.u8(..3) == 0 { alternate } else { json!({}) }})
}

pub fn random_queue(random: &mut fastrand::Rng, name: &str) -> Value {
    let mut arguments = json!({});
    if random.bool() {
        arguments["x-dead-letter-exchange"] = pick(random, &["", "x0", "x1", "x2", "x3"]).into();
        if random.bool() {
            arguments["x-dead-letter-routing-key"] = pick(random, &["a", "b", "a.b"]).into();
        }
    }
    match random.u8(..12) {
        0..=3 => arguments["x-message-ttl"] = 100.into(),
        4 => arguments["x-message-ttl"] = 0.into(),
        5 => {
            arguments["x-max-length"] = random.u8(..2).into();
            arguments["x-overflow"] = pick(
                random,
                &["drop-head", "reject-publish", "reject-publish-dlx"],
            )
            .into();
        }
        _ => {}
    }
    json!({"name": name, "arguments": arguments})
}

/// Four exchanges and four queues over the words `a` and `b` and the headers `h` and `i`.
pub fn random_definitions(random: &mut fastrand::Rng) -> Value {
    json!({
        "exchanges": (["x0", "x1", "x2", "x3"].map(|name| random_exchange(random, name))),
        "queues": (["a", "b", "q", "r"].map(|name| random_queue(random, name))),
        "bindings": (0..random.usize(2..12)).map(|_| random_binding(random)).collect::<Value>(),
    })
}
