//! What is found, how it is grouped, and what is only advice.

use super::*;

#[test]
fn a_topology_that_nothing_touches_passes_between_any_two_series() {
    let definitions = json!({
        "exchanges": [exchange("x", "topic")],
        "queues": [queue("q1", json!({})), quorum("q2", json!({"x-delivery-limit": 5}))],
        "bindings": [binding("x", "q1", "a.*"), binding("x", "q2", "#")],
    });
    let all = ["3.13", "4.0", "4.1", "4.2", "4.3"];
    for from in all {
        for to in all {
            let report = moved(&definitions, from, to).exits(0).json();
            assert_eq!(report["findings"], json!([]));
            assert_eq!(report["refused"], json!([]));
        }
    }
}

#[test]
fn the_default_limit_is_one_finding_for_each_fate_with_a_message_that_takes_a_binding() {
    let mut queues: Vec<_> = (0..30)
        .map(|n| quorum(&format!("q{n}"), json!({})))
        .collect();
    queues.push(quorum("work", json!({"x-dead-letter-exchange": "dlx"})));
    queues.push(queue("dead", json!({})));
    let definitions = json!({
        "exchanges": [exchange("x", "topic"), exchange("dlx", "topic")],
        "queues": queues,
        "bindings": [binding("x", "work", "job.*"), binding("dlx", "dead", "job.#")],
    });
    let report = moved(&definitions, "3.13", "4.2").exits(26).json();
    assert_eq!(rules(&report["findings"]), [1, 1]);
    assert_eq!(items(&report["findings"][0]["queues"]).len(), 30);
    assert_eq!(report["risks"], json!([]));
    let example = items(&report["changes"]).last().unwrap();
    assert_eq!(example["message"]["key"], "job.any");
    assert_eq!(example["then"], json!([{"exhaust": "work"}]));
    assert_eq!(example["before"]["stays"], true);
    assert_eq!(example["after"]["queues"], json!(["dead"]));
}

#[test]
fn a_refused_object_neither_hides_other_findings_nor_brings_its_consequences() {
    let mut transient = queue("cache", json!({}));
    transient["durable"] = false.into();
    let definitions = json!({
        "exchanges": [exchange("x", "direct")],
        "queues": [transient, queue("q1", json!({})), quorum("work", json!({}))],
        "bindings": [binding("x", "cache", "a"), binding("x", "cache", "b")],
        "policies": [policy("ha", 0, json!({"ha-mode": "all", "message-ttl": 1000}))],
    });
    let report = moved(&definitions, "3.13", "4.3").exits(26).json();
    assert_eq!(rules(&report["refused"]), [26, 33]);
    assert_eq!(items(&report["findings"]).len(), 3);
    assert_eq!(rules(&report["findings"]), [1, 26, 33]);
    assert_eq!(report["complete"], true);
    assert_eq!(report["deployment"], json!([]));
    assert_eq!(report["refused"][0]["applies"], "import");
    assert_eq!(report["refused"][1]["skipped"], true);
    assert_eq!(report["refused"][1]["basis"], "read");
}

#[test]
fn a_policy_that_starts_to_apply_is_one_finding_with_each_step() {
    let definition = json!({"queue-leader-locator": "balanced", "message-ttl": 9, "max-length": 9});
    let definitions = json!({
        "queues": [queue("q1", json!({})), queue("q2", json!({}))],
        "policies": [policy("p", 0, definition)],
    });
    let report = moved(&definitions, "3.13", "4.1").exits(26).json();
    assert_eq!(items(&report["findings"]).len(), 1);
    assert_eq!(rules(&report["findings"]), [7]);
    for step in [json!({"expire": "q1"}), json!({"overflow": "q2"})] {
        assert!(
            items(&report["changes"])
                .iter()
                .any(|change| change["then"][0] == step)
        );
    }
}

#[test]
fn a_weight_above_the_limit_is_refused_by_4_3_and_advice_for_4_2() {
    let with_weight = |weight: &str| {
        json!({
            "exchanges": [exchange("x", "x-consistent-hash")],
            "queues": [queue("q", json!({}))],
            "bindings": [binding("x", "q", weight)],
        })
    };
    let report = moved(&with_weight("10001"), "4.1", "4.3").exits(26).json();
    assert_eq!(rules(&report["refused"]), [38]);
    let report = moved(&with_weight("10001"), "4.1", "4.2").exits(0).json();
    assert!(rules(&report["advice"]).contains(&38));
    moved(&with_weight("10000"), "4.1", "4.3").exits(0);
}

#[test]
fn advice_is_listed_only_where_the_topology_can_meet_it() {
    let advice = |queue: Value, from: &str, to: &str| {
        let report = moved(&json!({"queues": [queue]}), from, to).exits(0).json();
        rules(&report["advice"])
    };
    let classic = || queue("q", json!({"x-queue-type": "classic"}));
    assert_eq!(advice(classic(), "3.13", "4.1"), [9]);
    assert_eq!(advice(classic(), "4.1", "4.3"), [18, 21, 25]);
    assert!(advice(classic(), "4.0", "4.1").is_empty());
    let arguments = json!({
        "x-delivery-limit": 5, "x-message-ttl": 9, "x-max-length-bytes": 9,
        "x-dead-letter-exchange": "amq.direct",
    });
    assert_eq!(
        advice(quorum("q", arguments), "3.13", "4.2"),
        [2, 9, 10, 11, 12, 13, 14, 15, 18]
    );
}

#[test]
fn a_second_change_of_a_rule_is_told_only_to_those_who_meet_it() {
    let definitions = json!({"queues": [quorum("q", json!({"x-delivery-limit": 5}))]});
    moved(&definitions, "4.2", "4.3")
        .exits(0)
        .prints("From 4.3 a nack");
    moved(&definitions, "3.13", "4.2")
        .exits(0)
        .never_prints("From 4.3");
}

#[test]
fn an_edit_that_comes_with_the_upgrade_is_found_too() {
    let folder = Folder::empty();
    let with = |arguments: Value, key: &str| json!({"queues": [queue("q", arguments)], "bindings": [binding("amq.direct", "q", key)]});
    folder.write("old.json", with(json!({}), "a"));
    folder.write("new.json", with(json!({"x-max-length": 5}), "b"));
    let diff = folder.run("diff old.json new.json --from 4.1 --to 4.2 --format json");
    let report = diff.exits(26).json();
    let findings = items(&report["findings"]).iter();
    let mut kinds: Vec<_> = findings
        .map(|finding| finding["kind"].as_str().unwrap())
        .collect();
    kinds.sort_unstable();
    assert_eq!(kinds, ["fate", "routing"]);
    assert!(rules(&report["findings"]).is_empty());
}

#[test]
fn what_both_series_refuse_is_listed_and_fails_nothing() {
    let definitions = json!({"policies": [policy("ha", 0, json!({"ha-mode": "all"}))]});
    let report = moved(&definitions, "4.1", "4.2").exits(0).json();
    assert_eq!(report["refused"], json!([]));
    assert_eq!(items(&report["refused_by_both"]).len(), 1);
    run_with_stdin("diff - --from 4.1 --to 4.2", &definitions)
        .prints("by both series")
        .prints("ha-mode");

    let report = moved(&definitions, "3.13", "4.2").exits(26).json();
    assert_eq!(report["refused_by_both"], json!([]));
}

#[test]
fn a_limit_that_refuses_publishes_is_a_finding_when_an_edit_adds_or_removes_it() {
    let folder = Folder::empty();
    let limit = json!({"x-max-length": 10, "x-overflow": "reject-publish"});
    folder.write("open.json", json!({"queues": [queue("q", json!({}))]}));
    folder.write("limited.json", json!({"queues": [queue("q", limit)]}));
    let diff = |files: &str| folder.run(&format!("diff {files} --from 3.13 --to 4.2"));
    diff("open.json limited.json")
        .exits(26)
        .prints("LOSS  in q, a publish is nacked when the queue is full");
    diff("limited.json open.json")
        .exits(26)
        .prints("GAIN  in q, the length limit is gone");
    diff("limited.json").exits(0);
}

#[test]
fn a_downgrade_applies_only_to_an_import() {
    let definitions = json!({"queues": [quorum("q", json!({}))]});
    let applies = |from, to| moved(&definitions, from, to).json()["findings"][0]["applies"].clone();
    assert_eq!(applies("3.13", "4.2"), "both");
    assert_eq!(applies("4.2", "3.13"), "import");
}
