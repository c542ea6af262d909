//! Tests of the sentences for failed cases.

use super::reason::reason;
use crate::{
    analysis::explain::{Failure, explain_failure},
    model::{Model, test_topologies::*},
    rabbitmq::{Action, Series},
};

/// The first reason why `hop` of the shop's case number `case` lacks `queue`.
fn why_missing(file: &str, case: usize, hop: usize, queue: &str) -> String {
    let topology = read(data(&format!("shop/{file}.json")));
    let failure = Failure {
        case: &shop_cases()[case],
        hop,
        missing: &[queue.into()],
        unexpected: &[],
    };
    let explained = explain_failure(&Model::new(&topology, Series::DEFAULT), failure);
    let sentence = reason(&explained.reasons[0].kind);
    assert!(
        sentence.starts_with(&format!("{queue} is missing: ")),
        "{sentence}"
    );
    sentence
}

#[track_caller]
fn assert_says(sentence: &str, part: &str) {
    assert!(sentence.contains(part), "{sentence}");
}

#[test]
fn each_change_to_the_shop_is_put_into_words() {
    assert_says(
        &why_missing("renamed-binding", 0, 0, "billing"),
        "its nearest binding is order.*.placed, which has `placed` where",
    );
    assert_says(
        &why_missing("header-type", 2, 0, "ship.express"),
        r#"needs tier = "1" where the message has 1; the types differ"#,
    );
    assert_says(
        &why_missing("misspelled-dlx", 4, 1, "billing.wait"),
        "exchange retyr does not exist (did you mean retry?)",
    );
    assert_says(
        &why_missing("shadowed-policy", 4, 1, "billing.wait"),
        "since policy cap outranks policy billing-retry",
    );
    assert_says(
        &why_missing("retry-key", 4, 2, "billing"),
        "its nearest binding is billing.v2",
    );
}

#[test]
fn the_caveat_for_a_tie_names_the_policies_and_their_place() {
    let rows = rows("defects.jsonl");
    let row = rows.iter().find(|row| row["lint"] == "policy-tie").unwrap();
    let topology = topology(&row["definitions"]);
    let steps = [(Action::Reject, "work"), (Action::Expire, "work.wait")];
    let caveats = crate::analysis::caveat::caveats(
        &Model::new(&topology, Series::DEFAULT),
        &[(0, &case("in", "job.a", &steps))],
    );
    assert_eq!(
        super::caveat::cause(&caveats[0].cause),
        "policies a, b tie on work.wait, and RabbitMQ picks one of them arbitrarily (t.json:1)"
    );
}
