//! One cause is one entry for people, and each subject has its own for programs.

use super::*;

fn entries(lint: &Finished, heading: &str) -> usize {
    lint.stdout.matches(heading).count()
}

#[test]
fn an_unbound_dead_letter_exchange_is_one_error_that_lists_the_queues() {
    let with_own_key = |name: &str| {
        let arguments = json!({"x-dead-letter-exchange": "dlx", "x-dead-letter-routing-key": name});
        queue(name, arguments)
    };
    let folder = folder_with(&json!({
        "exchanges": [{"name": "dlx", "type": "direct", "durable": true, "auto_delete": false}],
        "queues": [with_own_key("a"), with_own_key("b"), with_own_key("c")],
    }));
    let lint = folder
        .run("lint definitions.json")
        .exits(26)
        .prints("3 findings have this cause: a, b, c")
        .prints("1 error (3 findings), 0 warnings");
    assert_eq!(entries(&lint, "error["), 1);

    let markdown = folder.run("lint definitions.json --format markdown");
    assert_eq!(entries(&markdown, "| error |"), 1);
    let all = folder.run("lint definitions.json --all");
    assert_eq!(entries(&all, "error["), 3);
    let json = folder.run("lint definitions.json --format json");
    assert_eq!(errors(&json), ["a", "b", "c"]);
}

#[test]
fn different_causes_stay_apart() {
    let mut definitions = losing(&["a", "b"]);
    push(&mut definitions["queues"], dead_lettering_to("c", "other"));
    let lint = run_with_stdin("lint -", definitions).prints("2 errors (3 findings)");
    assert_eq!(entries(&lint, "error["), 2);
}

#[test]
fn a_policy_that_causes_a_hundred_findings_is_one() {
    let queues: Vec<_> = (0..100)
        .map(|number| queue(&format!("q{number}"), json!({})))
        .collect();
    let definition = json!({"dead-letter-exchange": ""  , "dead-letter-routing-key": "nowhere"});
    let policy = json!({"name": "p", "pattern": "^q", "priority": 0, "definition": definition});
    let lint = run_with_stdin("lint -", json!({"queues": queues, "policies": [policy]}))
        .exits(26)
        .prints("100 findings have this cause: q0, q1,")
        .prints("and 92 more");
    assert_eq!(entries(&lint, "error["), 1);
}

#[test]
fn ten_thousand_like_warnings_take_one_screen() {
    let queues: Vec<_> = (0..10_000)
        .map(|number| json!({"name": format!("q{number}"), "durable": false, "auto_delete": false}))
        .collect();
    let folder = folder_with(&json!({"queues": queues}));
    let lint = folder
        .run("lint definitions.json")
        .exits(0)
        .prints("10000 findings are of this kind")
        .prints("--all lists each");
    assert!(lint.stdout.lines().count() < 24, "{}", lint.stdout);
    let all = folder.run("lint definitions.json --all");
    assert_eq!(entries(&all, "warning[transient-queue]"), 10_000);
}

#[test]
fn among_many_causes_a_large_one_keeps_its_own_entry() {
    let mut definitions = losing(&["a", "b", "c"]);
    for number in 0..50 {
        let queue = dead_lettering_to(&format!("q{number}"), &format!("exchange-{number}"));
        push(&mut definitions["queues"], queue);
    }
    run_with_stdin("lint -", definitions)
        .prints("3 findings have this cause: a, b, c")
        .prints("50 findings are of this kind")
        .prints("51 errors (53 findings)");
}

#[test]
fn markdown_fits_a_comment_whatever_the_names() {
    let names: Vec<_> = (0..300)
        .map(|number| format!("{number}{}", "@".repeat(240)))
        .collect();
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    let unused: String = names
        .iter()
        .map(|name| format!(" --allow policy-tie:{name}"))
        .collect();
    let lint = run_with_stdin(
        &format!("lint - --all --format markdown{unused}"),
        losing(&names),
    )
    .prints(" more |")
    .prints("1 error (300 findings)");
    assert!(lint.stdout.len() <= 65_536, "{}", lint.stdout.len());
}

#[test]
fn sarif_has_a_result_for_each_subject_that_survives_a_move() {
    let results = |definitions: &Value| {
        let log = folder_with(definitions)
            .run("lint definitions.json --format sarif --allow queue-unbound")
            .exits(26)
            .json();
        items(&log["runs"][0]["results"]).to_vec()
    };
    let before = results(&losing(&["a", "b"]));
    let after = results(&losing(&["b", "a"]));
    assert_eq!(before.len(), 2);
    assert_eq!(before[0]["ruleId"], "dead-letter-lost");
    assert_eq!(before[0]["level"], "error");
    let place = &before[0]["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], "definitions.json");
    assert_eq!(place["region"]["startLine"], 3);
    let key = "partialFingerprints";
    assert_eq!(before[0][key], after[1][key]);
    assert_ne!(before[0][key], before[1][key]);
}

#[test]
fn github_gets_one_annotation_for_each_cause() {
    let folder = folder_with(&losing(&["a", "b\n::error::forged"]));
    let lint = folder.run_with_env("lint definitions.json", &[("GITHUB_ACTIONS", "true")]);
    let commands: Vec<_> = (lint.stdout.lines().chain(lint.stderr.lines()))
        .filter(|line| {
            line.starts_with("::") && line.contains("dead-letter-lost")
                || line.starts_with("::error::")
        })
        .collect();
    assert_eq!(commands.len(), 1, "{commands:?}");
    assert!(commands[0].starts_with("::error file=definitions.json,line=3,"));
    folder.run("lint definitions.json").never_prints("::error ");
}

#[test]
fn too_many_pairs_of_name_and_policy_are_refused() {
    let queues: Vec<_> = (0..1_500)
        .map(|number| queue(&format!("q{number}"), json!({})))
        .collect();
    let policies: Vec<_> = (0..1_500)
        .map(|number| json!({"name": format!("p{number}"), "pattern": ".", "definition": {}}))
        .collect();
    run_with_stdin("lint -", json!({"queues": queues, "policies": policies}))
        .exits(2)
        .prints("more than 2000000 pairs");
}
