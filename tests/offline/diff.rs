//! `diff`, on changes to the shop topology.

use crate::support::*;
use serde_json::{Value, json};

/// Asserts that a changed shop has one finding, a silent loss, and returns its first example.
fn only_silent_loss(file: &str) -> Value {
    let report = run(&format!("diff shop/base.json shop/{file} --format json"))
        .exits(26)
        .json();
    assert_eq!(report["complete"], true, "{file}");
    let examples = items(&report["changes"]);
    let first = &examples[0];
    assert_eq!(first["silent"], true, "{file}");
    for example in examples {
        assert_eq!(example["id"], first["id"], "{file}");
    }
    json!({"key": first["message"]["key"], "then": first["then"], "lost": first["lost"]})
}

#[test]
fn each_change_to_the_shop_is_one_silent_loss() {
    assert_eq!(
        only_silent_loss("renamed-binding.json"),
        json!({"key": "order.any.created", "then": [], "lost": ["billing"]})
    );
    assert_eq!(
        only_silent_loss("header-type.json"),
        json!({"key": "order.eu.paid", "then": [], "lost": ["ship.express"]})
    );
    let lost_after_a_reject = json!({
        "key": "order.any.created",
        "then": [{"reject": "billing"}],
        "lost": ["billing.wait"],
    });
    assert_eq!(only_silent_loss("misspelled-dlx.json"), lost_after_a_reject);
    assert_eq!(
        only_silent_loss("shadowed-policy.json"),
        lost_after_a_reject
    );
    let lost_after_an_expiry = json!({
        "key": "order.any.created",
        "then": [{"reject": "billing"}, {"expire": "billing.wait"}],
        "lost": ["billing"],
    });
    assert_eq!(only_silent_loss("retry-key.json"), lost_after_an_expiry);
}

#[test]
fn eu_orders_silently_stop_reaching_billing() {
    let text = run_with_stdin("diff - shop/renamed-binding.json", SHOP).stdout;
    let cause = "  old  binding orders -> billing (order.*.created) (<stdin>:130)\n";
    let example = concat!(
        "  orders <- order.eu.created\n",
        "    before  audit.eu, billing (confirmed)\n",
        "    after   audit.eu (confirmed); it silently stops reaching billing\n",
    );
    let note = "  binding orders -> billing (order.*.created) would not be removed (<stdin>:130)\n";
    for expected in [cause, example, note] {
        assert!(text.contains(expected), "{text}");
    }

    let markdown =
        run_with_stdin("diff - shop/renamed-binding.json --format markdown", shop()).stdout;
    let row = "| orders &lt;- order.eu.created | audit.eu, billing (confirmed) |";
    assert!(markdown.contains(row), "{markdown}");
}

#[test]
fn reordering_and_rewriting_are_no_change() {
    // The key order.eu.# becomes the two keys order.eu and order.eu.*.#.
    let mut rewritten = shop_with_bindings("audit.eu", &["order.eu.*.#"]);
    rewritten["bindings"][2]["routing_key"] = json!("order.eu");
    rewritten["bindings"].as_array_mut().unwrap().reverse();

    let report = run_with_stdin("diff shop/base.json - --format json", rewritten)
        .exits(0)
        .json();
    assert_eq!(report["complete"], true);
    assert_eq!(report["changes"], json!([]));
}

#[test]
fn something_unpredictable_or_refused_is_never_no_change() {
    let mut tied = shop();
    let second_policy = json!({
        "vhost": "shop",
        "name": "t",
        "pattern": "^billing$",
        "priority": 1,
        "definition": {"expires": 9},
    });
    push(&mut tied["policies"], second_policy);
    let refused = shop_with_bindings("nobody", &["k"]);

    for (new, reason) in [
        (tied, "policies billing-retry, t tie on billing"),
        (refused, "there is no queue nobody"),
    ] {
        let diff = run_with_stdin("diff shop/base.json -", new)
            .exits(22)
            .never_prints("No change");
        assert!(diff.stdout.contains(reason), "{}", diff.stdout);
    }
}

#[test]
fn fail_on_loss_lets_only_additions_pass() {
    let larger = shop_with_bindings("billing", &["order.*.refunded"]);
    run_with_stdin("diff shop/base.json -", &larger).exits(26);
    run_with_stdin("diff shop/base.json - --fail-on loss", &larger).exits(0);
    run_with_stdin("diff - shop/base.json --fail-on loss", &larger).exits(26);
}

#[test]
fn every_vhost_is_compared_and_one_that_is_gone_loses_its_messages() {
    let mut two_vhosts = shop();
    push(
        &mut two_vhosts["queues"],
        json!({"vhost": "b", "name": "q"}),
    );
    let report = run_with_stdin("diff - shop/base.json --format json", &two_vhosts).json();
    assert_eq!(report["changes"][0]["vhost"], "b");
    assert_eq!(report["changes"][0]["lost"], json!(["q"]));
    run_with_stdin("diff - shop/base.json --vhost shop", &two_vhosts).exits(0);
}

#[test]
fn a_lone_vhost_stands_in_for_the_chosen_one() {
    let renamed = SHOP.replace(r#""shop""#, r#""prod""#);
    run_with_stdin("diff shop/base.json - --vhost prod", &renamed).exits(0);
    run_with_stdin("diff shop/base.json - --vhost prdo", &renamed).exits(2);
}
