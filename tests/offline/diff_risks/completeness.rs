//! What is unpredictable or too costly to search, and when that leaves a comparison incomplete.

use super::{diff, edited, pair};
use crate::support::*;
use serde_json::{Value, json};

fn exchange(name: &str, type_name: &str) -> Value {
    json!({"name": name, "type": type_name, "durable": true, "arguments": {}})
}

fn queue(name: &str, arguments: Value) -> Value {
    json!({"name": name, "durable": true, "arguments": arguments})
}

fn exchange_binding(source: &str, destination: &str, key: &str) -> Value {
    let to_queue = binding(source, destination, key);
    edited(&to_queue, "/destination_type", "exchange")
}

/// Jobs go through an exchange of this type to two shards. Mail has nothing to do with it.
fn sharded(type_name: &str) -> Value {
    json!({
        "exchanges": [exchange("in", "direct"), exchange("spread", type_name)],
        "queues": [queue("one", json!({})), queue("two", json!({})), queue("mail", json!({}))],
        "bindings": [
            exchange_binding("in", "spread", "job"),
            binding("spread", "one", "1"),
            binding("spread", "two", "1"),
            binding("in", "mail", "mail"),
        ],
    })
}

fn left_out_ids(old: &Value, new: &Value) -> Vec<Value> {
    let report = diff(old, new, "--format json").json();
    let entries = items(&report["left_out_entries"]).iter();
    entries.map(|entry| entry["id"].clone()).collect()
}

#[test]
fn what_no_change_concerns_is_not_left_out() {
    for type_name in ["x-consistent-hash", "x-random", "x-unheard-of"] {
        let old = sharded(type_name);
        diff(&old, &old, "").exits(0).prints("No change predicted");

        let new = edited(&old, "/bindings/3/routing_key", "letter");
        let report = diff(&old, &new, "--format json").exits(26).json();
        assert_eq!(report["complete"], true, "{type_name}");
    }
}

#[test]
fn a_change_before_at_or_behind_it_leaves_it_out() {
    let old = sharded("x-consistent-hash");
    let edits = [
        ("/bindings/0/routing_key", json!("task")),
        ("/bindings/1/routing_key", json!("9")),
        ("/exchanges/1/type", json!("x-random")),
        ("/exchanges/1/arguments", json!({"hash-header": "user"})),
        (
            "/queues/0/arguments",
            json!({"x-dead-letter-exchange": "amq.fanout"}),
        ),
        (
            "/queues/2/arguments",
            json!({"x-dead-letter-exchange": "spread"}),
        ),
        (
            "/exchanges/0/arguments",
            json!({"alternate-exchange": "spread"}),
        ),
    ];
    for (pointer, value) in edits {
        let report = diff(&old, &edited(&old, pointer, value), "--format json");
        assert_ne!(report.code, Some(0), "{pointer}");
        assert_eq!(report.json()["complete"], false, "{pointer}");
    }
}

#[test]
fn policies_that_tie_are_left_out_only_when_one_of_them_changes() {
    let policy = |name: &str| {
        let definition = json!({"dead-letter-exchange": name});
        json!({"name": name, "pattern": "^q$", "priority": 0, "definition": definition})
    };
    let old = json!({
        "queues": [queue("q", json!({}))],
        "policies": [policy("amq.direct"), policy("amq.topic")],
    });
    diff(&old, &old, "").exits(0);
    let new = edited(&old, "/policies/1/definition/dead-letter-exchange", "gone");
    diff(&old, &new, "").exits(22).prints("tie on q");
}

#[test]
fn what_is_left_out_can_be_accepted_until_it_changes_again() {
    let old = sharded("x-consistent-hash");
    let new = edited(&old, "/bindings/1/routing_key", "9");
    let folder = pair(&old, &new);
    let run = |flags| folder.run(&format!("diff old.json new.json {flags}"));
    run("--write-accept list").exits(22);
    run("--accept list")
        .exits(0)
        .prints("left out and accepted");

    let mut reordered = new.clone();
    reordered["bindings"].as_array_mut().unwrap().reverse();
    folder.write("new.json", reordered);
    run("--accept list").exits(0);

    folder.write("new.json", edited(&old, "/bindings/1/routing_key", "8"));
    run("--accept list").exits(22);
}

#[test]
fn an_id_changes_with_what_reaches_the_unpredictable_part() {
    let old = sharded("x-unheard-of");
    let new = edited(&old, "/exchanges/1/arguments", json!({"mode": 1}));
    let id = &left_out_ids(&old, &new)[0];
    let id_after = |pointer| left_out_ids(&old, &edited(&new, pointer, "other")).remove(0);
    assert_ne!(&id_after("/bindings/0/routing_key"), id);
    assert_eq!(&id_after("/bindings/3/routing_key"), id);
}

#[test]
fn a_long_chain_does_not_hide_a_loss_of_one_hop() {
    const LENGTH: usize = 1500;
    let link = |position: usize| {
        let arguments = json!({
            "x-message-ttl": 1000,
            "x-dead-letter-exchange": "",
            "x-dead-letter-routing-key": format!("link{}", position + 1),
        });
        queue(&format!("link{position}"), arguments)
    };
    let mut old = json!({
        "exchanges": [exchange("in", "direct"), exchange("dead", "direct")],
        "queues": (0..LENGTH).map(link).collect::<Value>(),
        "bindings": [binding("dead", "parked", "k"), binding("in", "link0", "k")],
    });
    let work = queue("work", json!({"x-dead-letter-exchange": "dead"}));
    push(&mut old["queues"], work);
    push(&mut old["queues"], queue("parked", json!({})));
    let last_key = format!("/queues/{}/arguments/x-dead-letter-routing-key", LENGTH - 1);
    let mut new = edited(&old, &last_key, "work");
    new["bindings"].as_array_mut().unwrap().remove(0);

    let report = diff(&old, &new, "--format json").exits(26).json();
    let changes = items(&report["changes"]);
    assert!(
        changes
            .iter()
            .any(|change| change["lost"] == json!(["parked"]))
    );
}

#[test]
fn a_costly_pattern_does_not_hide_a_loss_on_another_exchange() {
    let costly = "#.a.".repeat(40) + "b";
    let new = json!({
        "queues": [queue("q", json!({})), queue("r", json!({}))],
        "exchanges": [exchange("first", "topic"), exchange("second", "direct")],
        "bindings": [binding("first", "q", "#")],
    });
    let mut old = new.clone();
    push(&mut old["bindings"], binding("first", "q", &costly));
    push(&mut old["bindings"], binding("second", "r", "k"));
    diff(&old, &new, "")
        .exits(26)
        .prints("ran out of budget")
        .prints("r loses messages");
}

/// Each level doubles the ways to the last: a key waits in its queue, or passes it by.
#[test]
fn a_change_behind_too_many_ways_is_compared_where_it_lies() {
    const LEVELS: usize = 20;
    let name = |level: usize| format!("level{level}");
    let mut old = json!({
        "exchanges": (0..=LEVELS).map(|level| exchange(&name(level), "topic")).collect::<Value>(),
        "queues": [queue("work", json!({}))],
        "bindings": [binding(&name(LEVELS), "work", "#.work")],
    });
    for level in 0..LEVELS {
        let key = |bit| format!("{}{bit}.#", "*.".repeat(level));
        let next = name(level + 1);
        let waits = json!({"x-message-ttl": 1000, "x-dead-letter-exchange": next});
        push(&mut old["queues"], queue(&name(level), waits));
        push(
            &mut old["bindings"],
            binding(&name(level), &name(level), &key(1)),
        );
        push(
            &mut old["bindings"],
            exchange_binding(&name(level), &next, &key(0)),
        );
    }
    // A pattern with many `#` makes every message cost more, so the budget is spent sooner.
    push(&mut old["queues"], queue("other", json!({})));
    push(
        &mut old["bindings"],
        binding("amq.topic", "other", &"#.a.".repeat(40)),
    );
    let mut redundant = old.clone();
    push(
        &mut redundant["bindings"],
        binding(&name(LEVELS), "work", "work"),
    );
    diff(&old, &redundant, "").exits(0);

    // No publish can stand for the messages that come to an internal exchange.
    for definitions in [&mut old, &mut redundant] {
        definitions["exchanges"][LEVELS]["internal"] = json!(true);
    }
    diff(&old, &redundant, "").exits(22);
}

#[test]
fn a_delay_is_left_out_only_where_it_can_change_a_route() {
    let arguments = json!({"x-delayed-type": "fanout"});
    let old = edited(
        &sharded("x-delayed-message"),
        "/exchanges/1/arguments",
        arguments,
    );
    diff(&old, &old, "").exits(0);
    let rebound = edited(&old, "/bindings/1/destination", "mail");
    let report = diff(&old, &rebound, "--format json").exits(26).json();
    assert_eq!(report["complete"], true);

    diff(&old, &sharded("fanout"), "")
        .exits(22)
        .prints("x-delay");

    // Every plain message matches a binding, and only a delayed one goes to the alternate.
    let mut with_alternate = old.clone();
    with_alternate["exchanges"][1]["arguments"]["alternate-exchange"] = json!("amq.fanout");
    diff(&with_alternate, &with_alternate, "").exits(0);
    diff(&with_alternate, &old, "").exits(22).prints("x-delay");
}

#[test]
fn a_change_beside_a_hash_exchange_is_found_in_a_message_that_goes_to_both() {
    let old = edited(
        &sharded("x-consistent-hash"),
        "/bindings/3/routing_key",
        "job",
    );
    let mut unbound = old.clone();
    unbound["bindings"].as_array_mut().unwrap().pop();
    let report = diff(&old, &unbound, "--format json").exits(26).json();
    assert_eq!(report["complete"], true);
    let change = &report["changes"][0];
    assert_eq!(change["lost"], json!(["mail"]));
    assert_eq!(change["silent"], true);
    assert_eq!(change["not_followed_through"], json!(["spread"]));

    let arguments = json!({"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "mail"});
    let retrying = edited(&old, "/queues/2/arguments", arguments);
    let report = diff(&retrying, &old, "--format json").exits(26).json();
    assert_eq!(report["complete"], true);
}
