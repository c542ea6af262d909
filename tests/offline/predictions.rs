//! What the model predicts for short-lived queues and for exchanges of plugins.

use crate::support::*;
use serde_json::{Value, json};

/// Runs `check --offline` on one case, given as its keys in TOML.
fn check(definitions: &Value, case: &str, options: &str) -> Finished {
    let folder = Folder::empty();
    folder.write("d.json", format!("{definitions:#}"));
    let contract = format!("definitions = 'd.json'\n[[case]]\nname = 'c'\n{case}");
    folder.write("routes.toml", contract);
    folder.run(&format!("check --offline {options}"))
}

fn explain(definitions: &Value, options: &str) -> Finished {
    run_with_stdin(&format!("explain - {options}"), definitions)
}

/// The queue `q`, which has these further arguments and dead-letters to `next`.
fn dead_lettering(mut arguments: Value) -> Value {
    arguments["x-dead-letter-exchange"] = json!("");
    arguments["x-dead-letter-routing-key"] = json!("next");
    json!({"queues": [{"name": "q", "arguments": arguments}, {"name": "next"}]})
}

fn step(action: &str) -> String {
    format!(
        "exchange = ''\nkey = 'q'\nqueues = ['q']\nthen = [{{{action} = 'q', queues = ['next']}}]"
    )
}

#[test]
fn a_queue_that_expires_before_its_ttl_loses_the_copy() {
    let with_expires = |ms: u32| dead_lettering(json!({"x-message-ttl": 3000, "x-expires": ms}));
    let loss = "is deleted after 1000 ms unused, before its TTL of 3000 ms";
    check(&with_expires(1000), &step("expire"), "")
        .exits(26)
        .prints(loss);
    check(&with_expires(3000), &step("expire"), "").exits(26);
    check(&with_expires(9000), &step("expire"), "").exits(0);
    check(&with_expires(1000), &step("reject"), "").exits(0);
    explain(&with_expires(1000), "--exchange= --key q")
        .prints(&format!("on expire: lost; the queue {loss}"))
        .prints("on reject: goes to next");

    let folder = Folder::empty();
    folder.write("old.json", with_expires(9000));
    folder.write("new.json", with_expires(1000));
    folder
        .run("diff old.json new.json")
        .exits(26)
        .prints("next");
}

#[test]
fn on_3_13_a_policy_beats_the_shorter_expires_of_a_quorum_queue() {
    let mut definitions =
        dead_lettering(json!({"x-queue-type": "quorum", "x-message-ttl": 3000, "x-expires": 1000}));
    definitions["policies"] =
        json!([{"name": "p", "pattern": "^q$", "definition": {"expires": 9000}}]);
    check(&definitions, &step("expire"), "--rabbitmq 3.13").exits(0);
    check(&definitions, &step("expire"), "--rabbitmq 4.1").exits(26);
}

#[test]
fn a_delivery_limit_that_is_a_string_is_no_limit_before_4_2() {
    let exhaust = |limit: Value, series: &str| {
        let definitions =
            dead_lettering(json!({"x-queue-type": "quorum", "x-delivery-limit": limit}));
        check(
            &definitions,
            &step("exhaust"),
            &format!("--rabbitmq {series}"),
        )
    };
    exhaust(json!("3"), "3.13")
        .exits(26)
        .prints("has no delivery limit");
    exhaust(json!("3"), "4.1")
        .exits(26)
        .prints("has no delivery limit");
    exhaust(json!("3"), "4.2").exits(0);
    exhaust(json!(3.0), "3.13").exits(0);
    exhaust(json!(-1), "4.1").exits(26);
}

#[test]
fn a_queue_with_no_room_for_a_small_message_is_held() {
    let case = "exchange = ''\nkey = 'q'\nqueues = ['q']";
    check(&dead_lettering(json!({"x-max-length-bytes": 10})), case, "")
        .exits(22)
        .prints("max-length-bytes of 10 bytes");
    check(
        &dead_lettering(json!({"x-max-length-bytes": 1000})),
        case,
        "",
    )
    .exits(0);
}

/// The exchange `later` delays, routes the key `k` to `q`, and has these further arguments.
fn delayed(mut arguments: Value) -> Value {
    arguments["x-delayed-type"] = json!("direct");
    json!({
        "exchanges": [
            {"name": "later", "type": "x-delayed-message", "arguments": arguments},
            {"name": "ae", "type": "fanout"},
        ],
        "queues": [{"name": "q"}, {"name": "stray"}],
        "bindings": [binding("later", "q", "k"), binding("ae", "stray", "")],
    })
}

#[test]
fn a_delayed_exchange_routes_by_its_delayed_type_and_returns_what_it_holds_back() {
    let plain = delayed(json!({}));
    let with_alternate = delayed(json!({"alternate-exchange": "ae"}));
    let table = [
        (&plain, "k", "", "confirmed", json!(["q"])),
        (&plain, "other", "", "returned", json!([])),
        (&plain, "k", "5000", "returned", json!(["q"])),
        (&plain, "k", r#""5000""#, "returned", json!(["q"])),
        (&plain, "k", "0", "confirmed", json!(["q"])),
        (&plain, "k", "-5", "confirmed", json!(["q"])),
        (&plain, "k", "4294967296", "confirmed", json!(["q"])),
        (&plain, "k", "soon", "unpredictable", json!([])),
        (&with_alternate, "k", "", "confirmed", json!(["q"])),
        (
            &with_alternate,
            "k",
            "5000",
            "confirmed",
            json!(["q", "stray"]),
        ),
        (
            &with_alternate,
            "other",
            "5000",
            "confirmed",
            json!(["stray", "stray"]),
        ),
    ];
    for (definitions, key, delay, outcome, queues) in table {
        let mut options = format!("--exchange later --key {key} --format json");
        if !delay.is_empty() {
            options += &format!(" --header x-delay={delay}");
        }
        let answer = explain(definitions, &options).json();
        assert_eq!(answer["outcome"], outcome, "{options}");
        assert_eq!(answer["queues"], queues, "{options}");
    }
    let message = "--exchange later --key k --header x-delay=5000";
    explain(&plain, message)
        .exits(0)
        .prints("The return is no loss");
    explain(&with_alternate, message).prints("the alternate gets an extra copy");
}

/// `in` gives a copy to `audit`, and one to `hash`, which picks `a` or `b`. `audit` and `a`
/// dead-letter to `dead`.
fn sharded(exchange_type: &str) -> Value {
    let to_dead = json!({"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead"});
    json!({
        "exchanges": [{"name": "in", "type": "fanout"}, {"name": "hash", "type": exchange_type}],
        "queues": [
            {"name": "a", "arguments": to_dead},
            {"name": "b"},
            {"name": "audit", "arguments": to_dead},
            {"name": "dead"},
        ],
        "bindings": [
            binding("in", "audit", ""),
            {"source": "in", "destination": "hash", "destination_type": "exchange", "routing_key": ""},
            binding("hash", "a", "1"),
            binding("hash", "b", "1"),
        ],
    })
}

#[test]
fn a_case_behind_an_exchange_that_picks_is_held_unless_every_choice_satisfies_it() {
    let table = [
        ("queues = ['audit']\none_of = ['a', 'b']", 0),
        ("reaches = ['audit']", 0),
        ("reaches = ['audit']\nnever = ['dead']", 0),
        ("queues = ['a', 'audit']", 22),
        ("queues = ['audit', 'b']", 22),
        ("reaches = ['a']", 22),
        ("reaches = ['audit']\nnever = ['b']", 22),
        ("reaches = ['audit']\none_of = ['a', 'dead']", 22),
        (
            "reaches = ['audit']\nthen = [{reject = 'audit', queues = ['dead']}]",
            0,
        ),
        (
            "reaches = ['audit']\nthen = [{reject = 'audit', queues = []}]",
            26,
        ),
        (
            "reaches = ['audit']\nthen = [{reject = 'a', queues = ['dead']}]",
            22,
        ),
    ];
    for exchange_type in ["x-consistent-hash", "x-modulus-hash", "x-random"] {
        for (expectation, code) in table {
            let case = format!("exchange = 'in'\n{expectation}");
            check(&sharded(exchange_type), &case, "").exits(code);
        }
    }
}

#[test]
fn a_held_case_names_a_choice_that_would_fail_it() {
    let case = "exchange = 'in'\nqueues = ['a', 'audit']";
    check(&sharded("x-random"), case, "")
        .exits(22)
        .prints("with one choice the message reaches audit, b, and the case fails");
}

#[test]
fn the_choices_of_two_exchanges_are_combined() {
    let mut definitions = sharded("x-random");
    push(
        &mut definitions["exchanges"],
        json!({"name": "second", "type": "x-random"}),
    );
    push(&mut definitions["queues"], json!({"name": "c"}));
    let bindings = &mut definitions["bindings"];
    push(
        bindings,
        json!({"source": "in", "destination": "second", "destination_type": "exchange", "routing_key": ""}),
    );
    push(bindings, binding("second", "c", ""));
    push(bindings, binding("second", "dead", ""));
    let with = |one_of: &str| format!("exchange = 'in'\nreaches = ['audit']\none_of = {one_of}");
    check(&definitions, &with("['a', 'b']"), "").exits(0);
    check(&definitions, &with("['c', 'dead']"), "").exits(0);
    // This holds if both pick their first or both their second, and for no other pair.
    check(&definitions, &with("['a', 'dead']"), "").exits(22);
}

#[test]
fn an_explanation_blames_only_what_the_rules_forbid() {
    let definitions = json!({
        "exchanges": [{"name": "in", "type": "direct"}],
        "queues": [{"name": "mine"}, {"name": "theirs"}, {"name": "spy"}, {"name": "a"}, {"name": "b"}],
        "bindings": [binding("in", "mine", "k"), binding("in", "theirs", "k"), binding("in", "spy", "k")],
    });
    let case = "exchange = 'in'\nkey = 'k'\nreaches = ['mine']";
    check(&definitions, &format!("{case}\nnever = ['spy']"), "")
        .exits(26)
        .prints("spy is unexpected: it is bound to in")
        .never_prints("theirs is unexpected");
    check(&definitions, &format!("{case}\none_of = ['a', 'b']"), "")
        .exits(26)
        .prints("a is missing: no binding leads to it")
        .never_prints("is unexpected");
}

#[test]
fn a_near_miss_speaks_of_words_only_on_a_topic_exchange() {
    let miss = |exchange_type: &str, key: &str| {
        let definitions = json!({
            "exchanges": [{"name": "in", "type": exchange_type}],
            "queues": [{"name": "q"}],
            "bindings": [binding("in", "q", "log.error")],
        });
        explain(&definitions, &format!("--exchange in --key {key}"))
    };
    for key in ["log", "log.warning", "log.error.disk", "log.*"] {
        miss("direct", key)
            .prints("needs exactly that key")
            .never_prints("word");
    }
    miss("direct", "log.ERROR").prints("letter case counts");
    for key in ["log.*", "log.#", "#"] {
        miss("topic", key).prints("* and # are ordinary words in a published key");
    }
    miss("topic", "log")
        .prints("needs 2 words")
        .never_prints("ordinary");
}

#[test]
fn a_queue_whose_ttl_would_crash_it_is_held() {
    for (ttl, code) in [(315_360_000_000, 0), (i64::MAX, 22)] {
        let definitions = json!({
            "queues": [{"name": "q"}],
            "policies": [{"name": "p", "pattern": "^q$", "definition": {"message-ttl": ttl}}],
        });
        check(&definitions, "exchange = ''\nkey = 'q'\nqueues = ['q']", "").exits(code);
    }
}
