//! Holds the model to the broker, on generated topologies, messages and journeys.
//!
//! `ROUTEPROOF_TEST_SEEDS=FIRST..END` runs more topologies than the few that every run takes.

use crate::support::*;
use fastrand::Rng;
use serde_json::{Map, Value, json};
use std::sync::atomic::{AtomicUsize, Ordering};

const MESSAGES: usize = 400;
const JOURNEYS: usize = 12;
const QUEUES: [&str; 6] = ["q0", "q1", "q2", "q3", "q4", "q5"];
const EXCHANGES: [&str; 5] = ["x0", "x1", "x2", "x3", "x4"];

struct Generator(Rng);

impl Generator {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.0.usize(..choices.len())].clone()
    }

    fn chance(&mut self, percent: u8) -> bool {
        self.0.u8(..100) < percent
    }

    fn key(&mut self, words: &[&str]) -> String {
        (0..self.pick(&[0, 1, 1, 1, 2, 2, 3]))
            .map(|_| self.pick(words))
            .collect::<Vec<_>>()
            .join(".")
    }

    fn message_key(&mut self) -> String {
        if self.chance(10) {
            self.pick(&QUEUES).into()
        } else {
            self.key(&["a", "a", "b", "b", "c", "", "*"])
        }
    }

    fn headers(&mut self) -> Map<String, Value> {
        let values = [json!(1), json!(1), json!("1"), json!(1.0), json!(true)];
        (0..self.0.usize(..3))
            .map(|_| (self.pick(&["h", "i", "x-j"]).to_owned(), self.pick(&values)))
            .collect()
    }

    /// Arguments or a policy's definition.
    fn settings(&mut self, prefix: &str, is_classic: bool) -> Map<String, Value> {
        let mut settings = Vec::new();
        if self.chance(65) {
            settings.push((
                "dead-letter-exchange",
                json!(self.pick(&["x0", "x1", "x2", "x3", "x4", "", "gone"])),
            ));
            settings.extend(
                self.chance(40)
                    .then(|| ("dead-letter-routing-key", json!(self.message_key()))),
            );
        }
        settings.extend(self.chance(50).then_some(("message-ttl", json!(60_000))));
        settings.extend(self.chance(25).then_some(("max-length", json!(100))));
        if is_classic && self.chance(6) {
            settings.push((self.pick(&["max-length", "message-ttl"]), json!(0)));
        }
        settings.extend(self.chance(15).then(|| {
            (
                "overflow",
                json!(self.pick(&["reject-publish", "drop-head"])),
            )
        }));
        settings.extend((!is_classic && self.chance(40)).then_some(("delivery-limit", json!(5))));
        settings
            .into_iter()
            .map(|(key, value)| (format!("{prefix}{key}"), value))
            .collect()
    }

    fn topology(&mut self) -> Value {
        let kinds =
            EXCHANGES.map(|_| self.pick(&["topic", "topic", "direct", "fanout", "headers"]));
        let exchanges = [0, 1, 2, 3, 4].map(|at| {
            let arguments =
                if self.chance(30) { json!({"alternate-exchange": self.pick(&EXCHANGES)}) } else { json!({}) };
            json!({"name": EXCHANGES[at], "type": kinds[at], "internal": self.chance(5), "arguments": arguments})
        });
        let queues = QUEUES.map(|name| {
            let kind = self.pick(&[
                "classic", "classic", "classic", "classic", "quorum", "quorum", "stream",
            ]);
            let mut arguments = if kind != "stream" && self.chance(70) {
                self.settings("x-", kind == "classic")
            } else {
                Map::new()
            };
            arguments.insert("x-queue-type".into(), kind.into());
            json!({"name": name, "arguments": arguments})
        });
        let bindings = [(); 16].map(|()| {
            let source = self.0.usize(..5);
            let (kind, names) = if self.chance(25) { ("exchange", &EXCHANGES[..]) } else { ("queue", &QUEUES[..]) };
            let mut arguments = if kinds[source] == "headers" { self.headers() } else { Map::new() };
            if kinds[source] == "headers" && self.chance(75) {
                arguments.insert("x-match".into(), self.pick(&["all", "any", "all-with-x", "any-with-x"]).into());
            }
            let (destination, key) = (self.pick(names), self.key(&["a", "a", "b", "b", "*", "#", ""]));
            json!({"source": EXCHANGES[source], "destination": destination, "destination_type": kind, "routing_key": key, "arguments": arguments})
        });
        let policies = [0, 1, 2].map(|priority| {
            let mut definition = self.settings("", false);
            if definition.is_empty() || self.chance(30) {
                definition.insert("alternate-exchange".into(), self.pick(&EXCHANGES).into());
            }
            let (pattern, to) = (self.pick(&["^q[012]$", "[34]", ".*", "^x", "^(?!q0)"]), self.pick(&["all", "queues", "exchanges", "quorum_queues"]));
            json!({"name": format!("p{priority}"), "priority": priority, "pattern": pattern, "apply-to": to, "definition": definition})
        });
        json!({"exchanges": exchanges, "queues": queues, "bindings": bindings, "policies": policies})
    }

    fn case(&mut self, number: usize) -> Value {
        let mut headers = self.headers();
        if self.chance(15) {
            headers.insert(
                self.pick(&["CC", "BCC"]).into(),
                json!([self.message_key()]),
            );
        }
        let exchange = if self.chance(5) {
            ""
        } else {
            self.pick(&EXCHANGES)
        };
        json!({"name": number.to_string(), "exchange": exchange, "key": self.message_key(), "headers": headers, "mandatory": self.chance(80), "queues": []})
    }
}

/// Makes each case expect what the model predicts, and drops those that no contract can state: with no
/// answer, a step that moves nothing, or two copies in one queue.
fn adopt_predictions(dir: &Dir, definitions: &Value, cases: Vec<Value>) -> Vec<Value> {
    dir.contract(definitions, &cases);
    let report = dir
        .run(&format!(
            "check --offline --format json --rabbitmq {}.{}",
            series().0,
            series().1
        ))
        .json();
    let adopt = |(mut case, predicted): (Value, &Value)| {
        (case["outcome"], case["queues"]) = (
            predicted["outcome"].clone(),
            predicted["queues"].as_array()?.clone().into(),
        );
        for (at, step) in case
            .get_mut("then")
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten()
            .enumerate()
        {
            step["queues"] =
                Some(&predicted["then"][at]).filter(|hop| hop["fate"] == "moved")?["queues"]
                    .clone();
        }
        let hops = case["then"].as_array().into_iter().flatten().chain([&case]);
        let is_doubled = hops
            .flat_map(|hop| hop["queues"].as_array().unwrap().windows(2))
            .any(|pair| pair[0] == pair[1]);
        (!is_doubled).then_some(case)
    };
    cases
        .into_iter()
        .zip(report["cases"].as_array().unwrap())
        .filter_map(adopt)
        .collect()
}

#[test]
fn the_broker_does_what_the_model_predicts() {
    let seeds = std::env::var("ROUTEPROOF_TEST_SEEDS").unwrap_or("0..8".into());
    let (first, end) = seeds.split_once("..").unwrap();
    let seeds: Vec<u64> = (first.parse().unwrap()..end.parse().unwrap()).collect();
    let (probes, steps) = (AtomicUsize::new(0), AtomicUsize::new(0));
    in_parallel(&seeds, |&seed| {
        let (dir, mut generator) = (Dir::on(&SHARED.server), Generator(Rng::with_seed(seed)));
        let definitions = generator.topology();
        let mut cases = adopt_predictions(
            &dir,
            &definitions,
            (0..MESSAGES).map(|number| generator.case(number)).collect(),
        );
        let mut journeys = cases.clone();
        for length in 1..=3 {
            let lengthen = |mut case: Value| {
                let mut then = case["then"].as_array().cloned().unwrap_or_default();
                let holding = then.last().unwrap_or(&case)["queues"]
                    .as_array()
                    .filter(|queues| !queues.is_empty())?
                    .clone();
                let action = generator.pick(&[
                    "reject", "reject", "expire", "expire", "overflow", "exhaust",
                ]);
                then.push(json!({action: generator.pick(&holding), "queues": []}));
                (case["name"], case["then"]) =
                    (format!("{}+", case["name"].as_str()?).into(), then.into());
                Some(case)
            };
            journeys = journeys.into_iter().filter_map(lengthen).collect();
            if !journeys.is_empty() {
                journeys = adopt_predictions(&dir, &definitions, journeys);
            }
            steps.fetch_add(length * journeys.len().min(JOURNEYS / 3), Ordering::SeqCst);
            cases.extend(journeys.iter().take(JOURNEYS / 3).cloned());
        }
        dir.contract(&definitions, &cases);
        let ran = dir.run("check --timeout 60");
        // A hold is no disagreement, but the only one that belongs here is a race with a TTL that the run has shortened.
        let is_race = |block: &&str| {
            block.contains("may have expired") || block.contains("x-death does not show")
        };
        let held = ran
            .stdout
            .split("\n\n")
            .filter(|block| block.starts_with("HOLD"))
            .collect::<Vec<_>>();
        let agrees = ran.code == Some(0)
            || ran.code == Some(22) && !held.is_empty() && held.iter().all(is_race);
        assert!(
            agrees,
            "seed {seed}:\n{}\n{}\n{definitions}",
            ran.stdout, ran.stderr
        );
        probes.fetch_add(cases.len() - held.len(), Ordering::SeqCst);
    });
    let (probes, steps) = (probes.into_inner(), steps.into_inner());
    println!(
        "RabbitMQ {} agreed with the model on {probes} probes, with {steps} steps",
        SHARED.version
    );
    assert!(probes > seeds.len() * MESSAGES / 2 && steps > seeds.len());
}
