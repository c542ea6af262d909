//! Compares our matching of policy patterns with a real node's.
//!
//! Each name is an exchange, and each pattern is a policy that sets an alternate exchange which does
//! not exist. `lint` then reports the exchanges that it takes the policy to match, and the node lists
//! those to which it has applied it. `ROUTEPROOF_TEST_SEEDS=FIRST..END` runs more seeds.

mod generate;

use crate::support::*;
use serde_json::{Value, json};
use std::{collections::BTreeSet, env, ops::Range};

const NAMES_PER_SEED: usize = 30;
const PATTERNS_PER_SEED: usize = 100;

type Names = BTreeSet<String>;

/// What becomes of a pattern.
#[derive(Debug, PartialEq)]
enum Answer {
    Refused,
    Matches(Names),
    /// Only `lint` gives this answer.
    Unknown,
}

#[derive(Debug, Default)]
struct Tally {
    /// Both sides take the pattern, and find it in the same names.
    agreed: usize,
    /// Of those, the patterns that match some of the names and not all.
    selective: usize,
    refused_by_both: usize,
    unknown: usize,
    disagreements: Vec<String>,
}

impl Tally {
    fn compare(&mut self, patterns: &[String], names: &Names) {
        let predicted = predict(patterns, names);
        let observed = observe(patterns, names);
        for ((pattern, predicted), observed) in patterns.iter().zip(predicted).zip(observed) {
            self.add(pattern, names, predicted, observed);
        }
    }

    fn add(&mut self, pattern: &str, names: &Names, predicted: Answer, observed: Answer) {
        match predicted {
            Answer::Unknown => self.unknown += 1,
            _ if predicted != observed => self
                .disagreements
                .push(format!("{pattern}: lint {predicted:?}, node {observed:?}")),
            Answer::Refused => self.refused_by_both += 1,
            Answer::Matches(matched) => {
                self.agreed += 1;
                if !matched.is_empty() && matched != *names {
                    self.selective += 1;
                }
            }
        }
    }
}

fn exchange(name: &str) -> Value {
    json!({"name": name, "type": "fanout", "durable": true, "auto_delete": false, "arguments": {}})
}

fn policy(pattern: &str) -> Value {
    json!({
        "name": "p",
        "pattern": pattern,
        "apply-to": "exchanges",
        "priority": 0,
        "definition": {"alternate-exchange": "not-declared"},
    })
}

/// Lints one file that has a vhost for each pattern.
fn predict(patterns: &[String], names: &Names) -> Vec<Answer> {
    let mut definitions = json!({"vhosts": [], "exchanges": [], "policies": []});
    for (position, pattern) in patterns.iter().enumerate() {
        let vhost = position.to_string();
        let in_vhost = |mut object: Value| {
            object["vhost"] = json!(vhost);
            object
        };
        push(&mut definitions["vhosts"], json!({"name": vhost}));
        push(&mut definitions["policies"], in_vhost(policy(pattern)));
        for name in names {
            push(&mut definitions["exchanges"], in_vhost(exchange(name)));
        }
    }
    let workspace = Workspace::new();
    workspace.write("definitions.json", definitions);
    let lint = format!("lint definitions.json --format json {}", series_flag());
    let report = workspace.run(&lint).json();
    (0..patterns.len())
        .map(|position| answer_in(&report, &position.to_string()))
        .collect()
}

fn answer_in(report: &Value, vhost: &str) -> Answer {
    let subjects = |code: &str| -> Names {
        items(&report["findings"])
            .iter()
            .filter(|finding| finding["vhost"] == vhost && finding["code"] == code)
            .map(|finding| finding["subject"].as_str().unwrap().to_owned())
            .collect()
    };
    if subjects("import-refused").contains("p") {
        Answer::Refused
    } else if !subjects("not-checked").is_empty() {
        Answer::Unknown
    } else {
        Answer::Matches(subjects("alternate-exchange-missing"))
    }
}

/// Sets each pattern in turn on the node, which applies a policy before it answers.
fn observe(patterns: &[String], names: &Names) -> Vec<Answer> {
    let broker = shared_broker();
    let exchanges: Vec<_> = names.iter().map(|name| exchange(name)).collect();
    let vhost = broker.create_vhost(json!({"exchanges": exchanges}));
    let names_under_policy = || -> Names {
        let listed = broker.get(&format!("exchanges/{vhost}?disable_stats=true"));
        items(&listed)
            .iter()
            .filter(|exchange| exchange["policy"] == "p")
            .map(|exchange| exchange["name"].as_str().unwrap().to_owned())
            .filter(|name| names.contains(name))
            .collect()
    };
    let answer = |pattern: &String| match broker
        .status_of_put(&format!("policies/{vhost}/p"), policy(pattern))
    {
        201 | 204 => Answer::Matches(names_under_policy()),
        400 => Answer::Refused,
        status => panic!("HTTP {status} for the pattern {pattern}"),
    };
    let answers = patterns.iter().map(answer).collect();
    broker.delete(&format!("vhosts/{vhost}"));
    answers
}

fn seeds() -> Range<u64> {
    let range = env::var("ROUTEPROOF_TEST_SEEDS").unwrap_or("0..2".into());
    let (first, end) = range.split_once("..").unwrap();
    first.parse().unwrap()..end.parse().unwrap()
}

fn owned<C: FromIterator<String>>(texts: &[&str]) -> C {
    texts.iter().map(|&text| text.to_owned()).collect()
}

#[test]
fn random_patterns_match_what_they_match_on_a_node() {
    let mut tally = Tally::default();
    for seed in seeds() {
        let random = &mut fastrand::Rng::with_seed(seed);
        let names = (0..NAMES_PER_SEED)
            .map(|_| generate::name(random))
            .collect();
        let patterns: Vec<_> = (0..PATTERNS_PER_SEED)
            .map(|_| generate::pattern(random))
            .collect();
        tally.compare(&patterns, &names);
    }
    println!("RabbitMQ {}: {tally:#?}", SHARED_NODE.version);
    assert!(tally.disagreements.is_empty(), "{tally:#?}");
    // Agreement would mean little if most patterns were unknown, or matched nothing.
    assert!(tally.unknown * 5 < tally.agreed, "{tally:#?}");
    assert!(tally.selective * 4 > tally.agreed, "{tally:#?}");
}

#[test]
fn no_pattern_of_the_usual_kinds_is_unknown() {
    let patterns: Vec<_> = owned(&[
        "",
        ".*",
        "*",
        "*.dlq",
        "^*",
        "orders.#",
        r"^(?!amq\.).*",
        r"^(?!amq\.)(?!.*\.dlq$).+",
        r"^((?!dlq).)*$",
        r"^.*(?<!\.dlq)$",
        r"^.*(?<!\.dlq|\.retry)$",
        r"^.*(?<!\.(dlq|retry))$",
        r"^[\w-.]+$",
        r"^[a-z0-9_\-]+\.(dlq|retry)$",
        r"^(\w+\.)*\w+$",
        r"^[^.]+\.\d{1,3}$",
        r"(?i)^ORDERS\b",
        r"^\Qorders.dlq\E$",
        r"^\<a\>$",
        r"^\w",
        "^..v",
        "^[é]v",
    ]);
    let names = owned(&[
        "orders",
        "orders.dlq",
        "orders.retry",
        "Orders.12",
        "my-app.jobs",
        "événements",
        "注文.dlq",
        "<a>",
    ]);
    let mut tally = Tally::default();
    tally.compare(&patterns, &names);
    assert!(tally.disagreements.is_empty(), "{tally:#?}");
    assert_eq!(tally.unknown, 0);
    assert_eq!(tally.refused_by_both, 4);
}

/// The negative control. The node gets `\w`, and `lint` gets what most regex libraries mean by it.
#[test]
fn a_matcher_that_knows_only_ascii_letters_is_caught() {
    let names = owned(&["events", "événements"]);
    let predicted = predict(&["^[A-Za-z0-9_]".to_owned()], &names).remove(0);
    let observed = observe(&[r"^\w".to_owned()], &names).remove(0);
    let mut tally = Tally::default();
    tally.add(r"^\w", &names, predicted, observed);
    assert_eq!(tally.disagreements.len(), 1, "{tally:#?}");
}
