//! Compares the model with the broker, on generated topologies, messages and journeys.
//!
//! `check --offline` predicts each case. The predictions become a contract, which `check` must
//! then pass on the broker. `ROUTEPROOF_TEST_SEEDS=FIRST..END` runs more topologies than the few
//! that every run takes.

pub mod generator;

use crate::support::*;
use generator::Generator;
use serde_json::{Value, json};
use std::{
    env,
    sync::atomic::{AtomicUsize, Ordering},
};

const MESSAGES_PER_TOPOLOGY: usize = 400;
const LONGEST_JOURNEY: usize = 3;
const JOURNEYS_OF_EACH_LENGTH: usize = 4;

/// `usual` is the range that every run takes.
pub fn seeds(usual: &str) -> Vec<u64> {
    let range = env::var("ROUTEPROOF_TEST_SEEDS").unwrap_or(usual.into());
    let (first, end) = range.split_once("..").unwrap();
    (first.parse().unwrap()..end.parse().unwrap()).collect()
}

/// The steps of a case, which may have none.
fn steps(case: &Value) -> &[Value] {
    case["then"].as_array().map_or(&[], Vec::as_slice)
}

/// Makes `case` expect what the model has predicted for it. `None` if no contract can state that:
/// there is no prediction, a step moves nothing, or one queue gets two copies without links.
fn expect_prediction(mut case: Value, predicted: &Value) -> Option<Value> {
    let counts_copies = case["links"] == true;
    let statable_queues = |hop: &Value| {
        let sorted = hop["queues"].as_array()?;
        let has_two_copies = sorted.windows(2).any(|pair| pair[0] == pair[1]);
        if has_two_copies && !counts_copies {
            None
        } else {
            Some(json!(sorted))
        }
    };
    case["outcome"] = predicted["outcome"].clone();
    case["queues"] = statable_queues(predicted)?;
    for index in 0..steps(&case).len() {
        let predicted_step = &predicted["then"][index];
        if predicted_step["fate"] != "moved" {
            return None;
        }
        case["then"][index]["queues"] = statable_queues(predicted_step)?;
    }
    Some(case)
}

/// Those of `cases` whose prediction a contract can state, each expecting it.
fn expect_predictions(definitions: &Value, cases: Vec<Value>) -> Vec<Value> {
    if cases.is_empty() {
        return cases;
    }
    let offline = format!("check --offline --format json --rabbitmq {}", series());
    let report = Workspace::with_contract(definitions, &cases)
        .run(&offline)
        .json();
    cases
        .into_iter()
        .zip(items(&report["cases"]))
        .filter_map(|(case, predicted)| expect_prediction(case, predicted))
        .collect()
}

/// `case` with one more step, from a queue that it ends in. `None` if it ends in no queue.
fn with_another_step(generator: &mut Generator, mut case: Value) -> Option<Value> {
    let mut then = steps(&case).to_vec();
    let last_queues = items(&then.last().unwrap_or(&case)["queues"]);
    if last_queues.is_empty() {
        return None;
    }
    let action = generator.pick(&[
        "reject", "reject", "expire", "expire", "overflow", "exhaust",
    ]);
    let queue = generator.pick(last_queues);
    then.push(json!({action: queue, "queues": []}));
    case["name"] = json!(format!("{}+", case["name"].as_str().unwrap()));
    case["then"] = json!(then);
    Some(case)
}

/// Plain cases and a few journeys of each length, which all expect what the model predicts.
pub fn predicted_cases(
    generator: &mut Generator,
    definitions: &Value,
    messages: Vec<Value>,
) -> Vec<Value> {
    let mut cases = expect_predictions(definitions, messages);
    let mut journeys = cases.clone();
    for _ in 0..LONGEST_JOURNEY {
        let longer = journeys
            .into_iter()
            .filter_map(|case| with_another_step(generator, case))
            .collect();
        journeys = expect_predictions(definitions, longer);
        cases.extend(journeys.iter().take(JOURNEYS_OF_EACH_LENGTH).cloned());
    }
    cases
}

/// Asserts that the broker contradicts no case, and returns how many it has passed.
pub fn assert_broker_agrees(
    workspace: &Workspace,
    seed: u64,
    definitions: &Value,
    cases: &[Value],
) -> usize {
    workspace.write_contract(definitions, cases);
    let check = workspace.run("check --timeout 60");
    let held: Vec<_> = check
        .stdout
        .split("\n\n")
        .filter(|paragraph| paragraph.starts_with("HOLD"))
        .collect();
    // A hold is no disagreement. The only ones that belong here are races with a TTL that the run
    // has shortened.
    let races = ["may have expired", "x-death does not show"];
    let is_race = |text: &&str| races.iter().any(|race| text.contains(race));
    let agrees = match check.code {
        Some(0) => true,
        Some(22) => !held.is_empty() && held.iter().all(is_race),
        _ => false,
    };
    assert!(
        agrees,
        "seed {seed}:\n{}\n{}\n{definitions}",
        check.stdout, check.stderr
    );
    cases.len() - held.len()
}

#[test]
fn the_broker_does_what_the_model_predicts() {
    let seeds = seeds("0..8");
    let probe_count = AtomicUsize::new(0);
    let step_count = AtomicUsize::new(0);
    in_parallel(&seeds, |&seed| {
        let mut generator = Generator::new(seed);
        let definitions = generator.topology();
        let messages = (0..MESSAGES_PER_TOPOLOGY)
            .map(|number| generator.case(number))
            .collect();
        let cases = predicted_cases(&mut generator, &definitions, messages);
        let passed =
            assert_broker_agrees(&Workspace::on(shared_broker()), seed, &definitions, &cases);
        probe_count.fetch_add(passed, Ordering::SeqCst);
        step_count.fetch_add(cases.iter().flat_map(steps).count(), Ordering::SeqCst);
    });

    // The test would prove little if most cases had been dropped.
    let probe_count = probe_count.into_inner();
    let step_count = step_count.into_inner();
    println!(
        "RabbitMQ {} agreed with the model on {probe_count} probes, with {step_count} steps",
        SHARED_NODE.version
    );
    assert!(probe_count > seeds.len() * MESSAGES_PER_TOPOLOGY / 2);
    assert!(step_count > seeds.len());
}
