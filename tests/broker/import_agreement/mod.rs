//! Compares how routeproof reads a definitions file with what a broker makes of the same text.
//!
//! Each seed is one generated file. `ROUTEPROOF_TEST_SEEDS=FIRST..END` runs more than the few that
//! every run takes; add `--nocapture` to see the counts.

mod comparison;
mod generator;
mod node;
mod reading;
mod samples;
mod text;

use comparison::{Outcome, compare};
use generator::{File, Scope};
use node::Node;
use reading::Reading;
use std::{collections::BTreeMap, env, ops::Range};

const FILES_BETWEEN_REPORTS: usize = 250;

fn seeds() -> Range<u64> {
    let range = env::var("ROUTEPROOF_TEST_SEEDS").unwrap_or("0..120".into());
    let (first, end) = range.split_once("..").unwrap();
    first.parse().unwrap()..end.parse().unwrap()
}

/// Gives `ours` to routeproof and `theirs` to the broker. Only the negative control makes them differ.
fn read_and_import(node: &mut Node, ours: &str, theirs: &File) -> Outcome {
    let reader = Reading::start(node.workspace(), ours);
    let imported = node.import(theirs);
    compare(&Reading::finish(reader), &imported)
}

fn try_seed(node: &mut Node, seed: u64) -> (File, Outcome) {
    let file = generator::generate(seed, node.vhost());
    let outcome = read_and_import(node, &file.text, &file);
    (file, outcome)
}

/// The comparison must notice a different object, a different choice of policy and a refusal.
fn assert_differences_are_noticed(node: &mut Node) {
    let text = r#"{
        "queues": [{"name": "q", "durable": true}],
        "bindings": [{"source": "amq.direct", "destination": "q", "destination_type": "queue", "routing_key": "k"}],
        "policies": [{"name": "p", "pattern": "^q", "definition": {"max-length": 1}}]
    }"#;
    let by_vhost = |text: String| File {
        text,
        scope: Scope::OneVhost,
        default_queue_type: None,
    };
    let unchanged = read_and_import(node, text, &by_vhost(text.into()));
    assert!(matches!(unchanged, Outcome::SameObjects), "{unchanged:?}");
    for (from, to, noticed) in [
        (r#""k""#, r#""other""#, "bindings"),
        ("^q", "^r", "the policy of"),
        ("true", "null", "only the broker refuses"),
    ] {
        let outcome = read_and_import(node, text, &by_vhost(text.replace(from, to)));
        let is_noticed = matches!(&outcome, Outcome::Disagreement(why) if why.contains(noticed));
        assert!(is_noticed, "{from} -> {to}: {outcome:?}");
    }
}

#[derive(Default)]
struct Tally {
    files: usize,
    whole_broker_files: usize,
    outcomes: BTreeMap<&'static str, usize>,
}

impl Tally {
    fn add(&mut self, file: &File, outcome: &Outcome) {
        self.files += 1;
        self.whole_broker_files += usize::from(file.scope == Scope::WholeBroker);
        *self.outcomes.entry(outcome.name()).or_default() += 1;
    }

    fn of(&self, outcome: &Outcome) -> usize {
        self.outcomes.get(outcome.name()).copied().unwrap_or(0)
    }

    fn print(&self, node: &Node) {
        println!(
            "RabbitMQ {}: {} files, {} for a whole broker: {:?}; {} broke the node, {} restarts",
            crate::support::SHARED_NODE.version,
            self.files,
            self.whole_broker_files,
            self.outcomes,
            node.times_broken,
            node.restarts,
        );
    }
}

#[test]
fn a_file_is_read_as_the_broker_imports_it() {
    let mut node = Node::start();
    assert_differences_are_noticed(&mut node);

    let mut tally = Tally::default();
    let mut disagreeing_seeds = Vec::new();
    for seed in seeds() {
        let (mut file, mut outcome) = try_seed(&mut node, seed);
        // An import goes on after it has reported an error, so an earlier file can leave an
        // object behind. A disagreement counts if it shows in a new vhost too.
        if matches!(outcome, Outcome::Disagreement(_)) {
            node.replace_vhost();
            (file, outcome) = try_seed(&mut node, seed);
        }
        if let Outcome::Disagreement(why) = &outcome {
            println!("seed {seed}: {why}\n    {}", file.text);
            disagreeing_seeds.push(seed);
        }
        tally.add(&file, &outcome);
        if tally.files % FILES_BETWEEN_REPORTS == 0 {
            tally.print(&node);
        }
    }
    tally.print(&node);
    assert!(disagreeing_seeds.is_empty(), "seeds {disagreeing_seeds:?}");

    // The test would prove little if nearly all files were refused, or nearly none.
    assert!(tally.of(&Outcome::SameObjects) >= tally.files / 4);
    assert!(tally.of(&Outcome::BothRefuse) >= tally.files / 10);
}
