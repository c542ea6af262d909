//! `explain`, which predicts the route of one message.

use crate::support::*;
use serde_json::json;

#[test]
fn the_route_is_a_tree_with_lines_and_what_a_reject_would_do() {
    let explain = run("explain shop/base.json --exchange orders --key order.eu.created").exits(0);
    let expected = "\
orders <- order.eu.created

exchange orders (topic)   shop/base.json:15
├─ order.*.created -> queue billing (quorum)   shop/base.json:130
│  ├─ policy billing-retry applies   shop/base.json:220
│  └─ on reject or exhaust: goes to billing.wait; the queue dead-letters to retry \
(policy billing-retry)   shop/base.json:220
└─ order.eu.# -> queue audit.eu (classic)   shop/base.json:146
   └─ on reject: lost; the queue has no dead-letter exchange   shop/base.json:107

On RabbitMQ 4.1 this is predicted to be confirmed and to reach audit.eu, billing.
";
    assert_eq!(explain.stdout, expected);
}

#[test]
fn a_header_shows_its_type_and_a_miss_shows_the_difference() {
    let paid_order = "explain shop/base.json --exchange orders --key order.us.paid";
    let with_number = run(&format!("{paid_order} --header tier=1 --format json")).json();
    assert_eq!(with_number["outcome"], "confirmed");
    assert_eq!(with_number["queues"], json!(["ship.express"]));

    let with_string = run(&format!(r#"{paid_order} --header tier="1""#)).stdout;
    for expected in [
        r#"header tier = "1" is a string"#,
        r#"needs tier = 1 where the message has "1"; the types differ"#,
    ] {
        assert!(with_string.contains(expected), "{with_string}");
    }
}

#[test]
fn a_plugin_exchange_is_unpredictable_and_its_name_cannot_drive_the_terminal() {
    let definitions = json!({"exchanges": [{"name": "x", "type": "x-\u{1b}[2J"}]});
    let report = run_with_stdin("explain - --exchange x --format json", &definitions)
        .exits(22)
        .json();
    assert_eq!(report["outcome"], "unpredictable");
    let text = run_with_stdin("explain - --exchange x", &definitions).stdout;
    assert!(text.contains(r"x-\u{1b}[2J"), "{text}");
}
