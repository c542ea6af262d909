//! Comparisons of topologies that were written to show one thing each.

use crate::{
    analysis::diff::{
        EditKind, LeftOut, Omission, SearchGap,
        comparison::{Comparison, compare},
    },
    model::{
        UncertaintyCause,
        test_topologies::{pick, random_definitions, topology},
    },
    rabbitmq::Series,
    topology::{ObjectKey, Topology},
};
use fastrand::Rng;
use serde_json::{Value, json};

/// Compares two lists of patterns by which one queue is bound to `amq.topic`.
fn compare_patterns(old: &[&str], new: &[&str]) -> Comparison {
    let bound_by = |patterns: &[&str]| {
        let bindings: Value = patterns
            .iter()
            .map(|key| json!({"source": "amq.topic", "destination": "q", "routing_key": key}))
            .collect();
        topology(&json!({"queues": [{"name": "q"}], "bindings": bindings}))
    };
    compare(&bound_by(old), &bound_by(new), Series::DEFAULT)
}

/// The key of the first example that the two lists of patterns treat differently.
fn changed_key(old: &[&str], new: &[&str]) -> Option<String> {
    let comparison = compare_patterns(old, new);
    assert!(comparison.left_out.is_empty(), "{:?}", comparison.left_out);
    let change = comparison.changes.first()?;
    Some(change.examples[0].message().key.clone())
}

#[test]
fn patterns_that_match_the_same_keys_are_no_change() {
    assert_eq!(changed_key(&["a.#"], &["a", "a.*.#"]), None);
    assert_eq!(changed_key(&["#.*"], &["*.#"]), None);
    assert_eq!(changed_key(&["#"], &["", "*", "*.*.#"]), None);
}

#[test]
fn a_key_that_only_the_old_patterns_match_is_found() {
    let all_but_five_words = ["a", "a.*", "a.*.*", "a.*.*.*", "a.*.*.*.*.*.#"];
    assert_eq!(
        changed_key(&["a.#"], &all_but_five_words).unwrap(),
        "a.any.any.any.any"
    );
    assert_eq!(changed_key(&["#"], &["*.#"]).unwrap(), "");
    assert_eq!(
        changed_key(&["#.a.#"], &["a.#", "#.a"]).unwrap(),
        "any.a.any"
    );
}

#[test]
fn a_search_that_runs_out_of_budget_says_so() {
    let costly = "#.a.".repeat(40) + "b";
    let comparison = compare_patterns(&["#", &costly], &["#"]);
    assert!(comparison.changes.is_empty());
    let expected = SearchGap::OutOfBudget {
        exchange: "amq.topic".into(),
    };
    assert!(
        matches!(&comparison.left_out[0].what, LeftOut::Search(gap) if *gap == expected),
        "{:?}",
        comparison.left_out
    );
}

#[test]
fn a_binding_to_a_queue_is_not_one_to_an_exchange_of_the_same_name() {
    let bound_to = |destination_type: &str| {
        topology(&json!({
            "exchanges": [{"name": "audit", "type": "fanout"}],
            "queues": [{"name": "audit"}],
            "bindings": [{
                "source": "amq.direct",
                "destination": "audit",
                "destination_type": destination_type,
                "routing_key": "k",
            }],
        }))
    };
    let old = bound_to("queue");
    let comparison = compare(&old, &bound_to("exchange"), Series::DEFAULT);
    let notes: Vec<_> = comparison
        .edits
        .iter()
        .map(|note| (&note.what.object, note.what.kind))
        .collect();
    let old_binding = ObjectKey::Binding(old.bindings[0].key());
    assert_eq!(notes, [(&old_binding, EditKind::Removal)]);
}

#[test]
fn an_edited_exchange_of_a_plugin_is_left_out_whatever_else_is_unpredictable() {
    let is_plugin_exchange = |omission: &Omission| {
        matches!(&omission.what, LeftOut::Unpredictable(uncertainty)
            if matches!(uncertainty.cause, UncertaintyCause::PluginExchange { .. }))
    };
    let random = &mut Rng::with_seed(3);
    for _ in 0..150 {
        let old = unpredictable_topology(random);
        let mut new = unpredictable_topology(random);
        new.exchanges[0]
            .arguments
            .insert("edited".into(), true.into());
        let left_out = compare(&old, &new, Series::DEFAULT).left_out;
        assert!(left_out.iter().any(is_plugin_exchange), "{left_out:?}");
    }
}

/// It has a plugin's exchange, a random exchange, and policies that tie or are unreadable.
fn unpredictable_topology(random: &mut Rng) -> Topology {
    let mut definitions = random_definitions(random);
    definitions["exchanges"][0]["type"] = pick(random, &["x-some", "x-other"]).into();
    definitions["exchanges"][1]["type"] = "x-random".into();
    definitions["queues"][0]["arguments"]["x-queue-type"] =
        pick(random, &["quorum", "stream", "?"]).into();
    let settings = [
        json!({"dead-letter-exchange": "x2"}),
        json!({"alternate-exchange": "x3"}),
        json!({"message-ttl": 0}),
        json!({"max-length": "many"}),
    ];
    let policy = |name| {
        let definition = pick(random, &settings);
        let pattern = pick(random, &["", "^q", "(", r"\h"]);
        json!({"name": name, "pattern": pattern, "definition": definition})
    };
    definitions["policies"] = ["p1", "p2", "p3"].into_iter().map(policy).collect();
    topology(&definitions)
}
