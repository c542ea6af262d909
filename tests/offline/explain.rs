use crate::run;
use serde_json::json;

#[test]
fn the_route_is_a_tree_with_lines_and_what_a_reject_would_do() {
    let run = run(
        &[
            "explain",
            "shop/base.json",
            "--exchange",
            "orders",
            "--key",
            "order.eu.created",
        ],
        "",
    );
    let expected = "\
orders <- order.eu.created

exchange orders (topic)   shop/base.json:15
├─ order.*.created -> queue billing (quorum)   shop/base.json:130
│  ├─ policy billing-retry applies   shop/base.json:220
│  └─ on reject or exhaust: goes to billing.wait; the queue dead-letters to retry (policy billing-retry)   shop/base.json:220
└─ order.eu.# -> queue audit.eu (classic)   shop/base.json:146
   └─ on reject: lost; the queue has no dead-letter exchange   shop/base.json:107

On RabbitMQ 4.1 this is predicted to be confirmed and to reach audit.eu, billing.
";
    assert_eq!((run.code, run.stdout.as_str()), (0, expected));
}

#[test]
fn a_header_shows_its_type_and_a_miss_shows_the_difference() {
    let paid = [
        "explain",
        "shop/base.json",
        "--exchange",
        "orders",
        "--key",
        "order.us.paid",
        "--header",
    ];
    let hit = run(&[&paid[..], &["tier=1", "--format", "json"]].concat(), "").json();
    assert_eq!(
        (&hit["outcome"], &hit["queues"]),
        (&json!("confirmed"), &json!(["ship.express"]))
    );
    let miss = run(&[&paid[..], &[r#"tier="1""#]].concat(), "").stdout;
    assert!(miss.contains(r#"header tier = "1" is a string"#), "{miss}");
    assert!(
        miss.contains(r#"needs tier = 1 where the message has "1"; the types differ"#),
        "{miss}"
    );
}

#[test]
fn a_plugin_exchange_is_unpredictable_and_its_name_cannot_drive_the_terminal() {
    let definitions = json!({"exchanges": [{"name": "x", "type": "x-\u{1b}[2J"}]}).to_string();
    let found = run(
        &["explain", "-", "--exchange", "x", "--format", "json"],
        &definitions,
    );
    assert_eq!(
        (found.code, &found.json()["outcome"]),
        (22, &json!("unpredictable"))
    );
    assert!(
        run(&["explain", "-", "--exchange", "x"], &definitions)
            .stdout
            .contains(r"x-\u{1b}[2J")
    );
}
