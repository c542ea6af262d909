//! Holds the search to brute force, which tries every short message on random topologies.

use crate::{
    analysis::diff::{
        Example, LeftOut, Omission, Side, Sides,
        comparison::{Comparison, compare},
    },
    contract::Message,
    model::{
        Model,
        journey::Hop,
        test_topologies::{
            random_binding, random_definitions, random_exchange, random_queue, topology,
        },
    },
    rabbitmq::{Action, Fate, Series},
    topology::Table,
};
use fastrand::Rng;
use serde_json::Value;
use std::collections::BTreeSet;

/// How many rejects and expiries brute force follows after a publish.
const MAX_STEPS: usize = 3;

/// The queues that get more of some message on one side, each with that side.
type ExtraQueues = BTreeSet<(Side, String)>;

#[derive(Default)]
struct BruteForce {
    extra_queues: ExtraQueues,
    some_outcome_differs: bool,
}

/// `DIFF_ROUNDS=20000` runs it for longer.
#[test]
fn no_change_is_missed_and_no_example_is_false() {
    let rounds = std::env::var("DIFF_ROUNDS").map_or(120, |rounds| rounds.parse().unwrap());
    let messages = all_messages();
    let mut changed = 0;
    let mut incomplete = 0;
    for seed in 0..rounds {
        let definitions = random_pair(seed);
        let context = format!("seed {seed}\n{}\n{}", definitions.old, definitions.new);
        let topologies = definitions.as_ref().map(topology);
        let models = Sides::from_fn(|side| Model::new(&topologies[side], Series::DEFAULT));
        let comparison = compare(&topologies.old, &topologies.new, Series::DEFAULT);

        let mut reported = ExtraQueues::new();
        for example in comparison
            .changes
            .iter()
            .flat_map(|change| &change.examples)
        {
            assert_example_is_true(&models, example, &context);
            for side in Side::BOTH {
                let queues = example.extra_queues(side).into_iter();
                reported.extend(queues.map(|queue| (side, queue.to_owned())));
            }
        }
        let found = BruteForce::run(&models, &messages);
        if searched_everything(&comparison) {
            let missed: Vec<_> = found.extra_queues.difference(&reported).collect();
            assert!(missed.is_empty(), "missed {missed:?} in {context}");
        } else {
            incomplete += 1;
        }
        if comparison.changes.is_empty() {
            assert!(!found.some_outcome_differs, "{context}");
        } else {
            changed += 1;
        }
    }
    // The rounds show little unless most of them have a change, and nearly all are complete.
    assert!(
        changed > rounds / 2 && changed < rounds,
        "{changed} changed"
    );
    assert!(incomplete <= rounds / 50, "{incomplete} incomplete");
}

/// What an import would refuse makes a comparison incomplete, but does not hinder the search.
fn searched_everything(comparison: &Comparison) -> bool {
    let is_refusal = |omission: &Omission| matches!(omission.what, LeftOut::ImportRefused(_));
    comparison.left_out.iter().all(is_refusal)
}

fn assert_example_is_true(models: &Sides<Model>, example: &Example, context: &str) {
    let cases = &example.cases;
    assert!(example.differs(), "{context}");
    assert!(cases.old.actions().eq(cases.new.actions()), "{context}");
    for side in Side::BOTH {
        let prediction = models[side].predict(&cases[side]);
        let last_hop = prediction.hops.last().unwrap();
        assert_eq!(prediction.outcome, cases[side].outcome, "{context}");
        assert_eq!(last_hop.fate, example.fates[side], "{context}");
        if last_hop.fate != Fate::Stayed {
            assert_eq!(last_hop.queues(), example.queues(side), "{context}");
        }
    }
}

impl BruteForce {
    fn run<'a>(models: &Sides<Model<'a>>, messages: &'a [Message]) -> BruteForce {
        let mut found = BruteForce::default();
        for message in messages {
            let journeys = Sides::from_fn(|side| models[side].travel(message, [], None));
            found.some_outcome_differs |= journeys.old.outcome != journeys.new.outcome;
            let publishes = journeys.as_ref().map(|journey| &journey.hops[0]);
            found.compare_hops(models.as_ref(), publishes, MAX_STEPS);
        }
        found
    }

    /// Notes how `hops` differ. If they agree, it goes on with every step that can follow them.
    fn compare_hops<'a>(&mut self, models: Sides<&Model<'a>>, hops: Sides<&Hop<'a>>, steps: usize) {
        let queues = Sides::from_fn(|side| models[side].predicted_hop(hops[side]).queues());
        for side in Side::BOTH {
            for queue in &queues[side] {
                if !queues[side.other()].contains(queue) {
                    self.extra_queues.insert((side, queue.name.clone()));
                }
            }
        }
        let has_two_copies = queues.old.windows(2).any(|pair| pair[0] == pair[1]);
        if steps == 0 || queues.differ() || has_two_copies {
            return;
        }
        for queue in &queues.old {
            for action in [Action::Reject, Action::Expire] {
                let next =
                    Sides::from_fn(|side| depart(models[side], hops[side], &queue.name, action));
                if next.old.fate == next.new.fate {
                    self.compare_hops(models, next.as_ref(), steps - 1);
                } else if next.new.fate == Fate::Stayed {
                    self.extra_queues.insert((Side::New, queue.name.clone()));
                } else {
                    self.extra_queues.insert((Side::Old, queue.name.clone()));
                }
            }
        }
    }
}

/// Takes `action` on the copy that `hop` brought to the queue of this name.
fn depart<'a>(model: &Model<'a>, hop: &Hop<'a>, name: &str, action: Action) -> Hop<'a> {
    let queue = model.queue(name).unwrap();
    let mut copies = hop.copies.iter();
    let (_, envelope) = copies.find(|(holder, _)| *holder == queue).unwrap();
    model.depart(queue, envelope, action, None)
}

/// Random definitions, and the same after one or two edits.
fn random_pair(seed: u64) -> Sides<Value> {
    let random = &mut Rng::with_seed(seed);
    let old = random_definitions(random);
    let mut new = old.clone();
    for _ in 0..random.u8(1..3) {
        edit(random, &mut new);
    }
    Sides { old, new }
}

fn edit(random: &mut Rng, definitions: &mut Value) {
    let position = random.usize(..3);
    match random.u8(..12) {
        0..=2 => bindings(definitions).push(random_binding(random)),
        3..=5 => drop(bindings(definitions).pop()),
        6 | 7 => {
            let exchange = &mut definitions["exchanges"][position];
            *exchange = random_exchange(random, exchange["name"].as_str().unwrap());
        }
        8..=10 => {
            let queue = &mut definitions["queues"][position];
            *queue = random_queue(random, queue["name"].as_str().unwrap());
        }
        _ => {
            let section = if random.bool() { "queues" } else { "exchanges" };
            definitions[section][position]["name"] = "gone".into();
        }
    }
    random.shuffle(bindings(definitions));
}

fn bindings(definitions: &mut Value) -> &mut Vec<Value> {
    definitions["bindings"].as_array_mut().unwrap()
}

/// Every key with every set of headers, on every exchange.
fn all_messages() -> Vec<Message> {
    let mut messages = Vec::new();
    for exchange in ["", "x0", "x1", "x2", "x3", "gone"] {
        for key in all_keys() {
            for headers in all_headers() {
                messages.push(Message {
                    headers,
                    ..Message::new(exchange, &key)
                });
            }
        }
    }
    messages
}

/// The empty key, the names of queues, and every key of up to three words.
fn all_keys() -> Vec<String> {
    const WORDS: [&str; 3] = ["a", "b", "c"];
    let mut keys = ["", "q", "r", "gone"].map(String::from).to_vec();
    for first in WORDS {
        keys.push(first.to_owned());
        for second in WORDS {
            keys.push(format!("{first}.{second}"));
            keys.extend(WORDS.map(|third| format!("{first}.{second}.{third}")));
        }
    }
    keys
}

/// Each of the headers `h` and `i` is absent, 1 or 2.
fn all_headers() -> Vec<Table> {
    let mut tables = vec![Table::new()];
    for name in ["h", "i"] {
        for without in tables.clone() {
            for value in [1, 2] {
                let mut table = without.clone();
                table.insert(name.to_owned(), value.into());
                tables.push(table);
            }
        }
    }
    tables
}
