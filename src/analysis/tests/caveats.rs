//! Which cases are held because their result is a matter of chance.

use crate::{
    analysis::caveat::caveats,
    contract::Case,
    model::{Model, UncertaintyCause, test_topologies::*},
    rabbitmq::{Action, Series},
    topology::Topology,
};
use serde_json::{Value, json};

/// The positions of those of `cases` that get a caveat when they run together.
fn held(topology: &Topology, cases: &[&Case]) -> Vec<usize> {
    let numbered: Vec<_> = cases.iter().copied().enumerate().collect();
    let caveats = caveats(&Model::new(topology, Series::DEFAULT), &numbered);
    caveats.iter().map(|caveat| caveat.case).collect()
}

/// A queue that takes a few messages and then nacks.
fn full_quorum_queue(name: &str) -> Value {
    json!({
        "name": name,
        "arguments": {"x-queue-type": "quorum", "x-max-length": 0, "x-overflow": "reject-publish"},
    })
}

#[test]
fn a_tie_is_chance_only_from_the_hop_that_it_decides() {
    let rows = rows("defects.jsonl");
    let row = rows.iter().find(|row| row["lint"] == "policy-tie").unwrap();
    let topology = topology(&row["definitions"]);
    let model = Model::new(&topology, Series::DEFAULT);
    let steps = [(Action::Reject, "work"), (Action::Expire, "work.wait")];
    let case = case("in", "job.a", &steps);

    let prediction = model.predict(&case);
    assert_eq!(prediction.hops.len(), 2);
    assert_eq!(prediction.hops[1].queues(), ["work.wait"]);
    let tie = UncertaintyCause::PolicyTie {
        policies: vec!["a".into(), "b".into()],
        object: "work.wait".into(),
    };
    assert_eq!(prediction.uncertainty.unwrap().cause, tie);
    assert_eq!(caveats(&model, &[(0, &case)])[0].hop, 2);
}

#[test]
fn what_only_the_model_cannot_know_is_held_only_if_chance_may_lie_behind_it() {
    // The policy's pattern backtracks too long on this name to be evaluated.
    let long_name = format!("{}b", "a".repeat(60));
    let mut topology = topology(&json!({
        "exchanges": [
            {"name": "late", "type": "x-delayed-message"},
            {"name": "dice", "type": "x-random"},
        ],
        "queues": [{"name": long_name}, full_quorum_queue("full")],
        "bindings": [
            {"source": "dice", "destination": long_name},
            {"source": "dice", "destination": "full"},
        ],
        "policies": [
            {"name": "slow", "pattern": r"^(a+)+\1(?=c)", "definition": {"max-length": 0}},
        ],
    }));
    let plugin = &case("late", "", &[]);
    let unreadable = &case("", &long_name, &[]);
    let full = &case("", "full", &[]);
    let random = &case("dice", "", &[]);

    let all = [plugin, unreadable, full, random];
    for case in all {
        let prediction = Model::new(&topology, Series::DEFAULT).predict(case);
        assert!(prediction.uncertainty.is_some(), "{case:?}");
    }
    // The random exchange may pick the full queue, and so race with the case that goes there.
    assert_eq!(held(&topology, &all), [0, 1, 2, 3]);
    assert_eq!(held(&topology, &[plugin, unreadable, full]), [0, 1]);

    // With one destination, the random exchange leaves nothing to chance.
    topology.bindings.pop();
    assert!(held(&topology, &[plugin, unreadable, full]).is_empty());
    assert_eq!(held(&topology, &[full, plugin, full]), [0, 2]);
}

#[test]
fn a_race_counts_in_each_full_quorum_queue_that_a_hop_reaches() {
    let topology = topology(&json!({
        "exchanges": [{"name": "both", "type": "fanout"}],
        "queues": [full_quorum_queue("a"), full_quorum_queue("b")],
        "bindings": [
            {"source": "both", "destination": "a"},
            {"source": "both", "destination": "b"},
        ],
    }));
    let to_both = &case("both", "", &[]);
    assert!(held(&topology, &[to_both]).is_empty());
    assert_eq!(held(&topology, &[to_both, &case("", "b", &[])]), [0, 1]);
}

#[test]
fn a_delayed_message_is_held_since_no_run_waits_for_it() {
    let topology = topology(&json!({"exchanges": [
        {"name": "later", "type": "x-delayed-message", "arguments": {"x-delayed-type": "fanout"}},
    ]}));
    let at_once = case("later", "", &[]);
    let mut delayed = at_once.clone();
    delayed
        .message
        .headers
        .insert("x-delay".into(), 5000.into());
    assert_eq!(held(&topology, &[&at_once, &delayed]), [1]);
}

#[test]
fn a_file_on_one_line_gives_the_same_caveats_as_a_pretty_printed_one() {
    let definitions = json!({"queues": [full_quorum_queue("a"), full_quorum_queue("b")]});
    let to_a = &case("", "a", &[]);
    let to_b = &case("", "b", &[]);
    for text in [format!("{definitions}"), format!("{definitions:#}")] {
        let topology = read(text.clone().into_bytes());
        assert!(held(&topology, &[to_a, to_b]).is_empty(), "{text}");
        assert_eq!(held(&topology, &[to_a, to_b, to_a]), [0, 2], "{text}");
    }
}
