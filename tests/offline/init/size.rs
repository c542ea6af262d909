//! A draft grows no faster than its topology.

use super::*;

fn names(prefix: &str, count: usize) -> Vec<String> {
    (0..count).map(|n| format!("{prefix}{n}")).collect()
}

fn dead_lettering_to(queue: &str) -> Value {
    json!({"x-dead-letter-exchange": "", "x-dead-letter-routing-key": queue})
}

#[test]
fn one_case_lists_the_queues_of_a_wide_fanout() {
    let mut definitions =
        json!({"exchanges": [exchange("x", "fanout")], "queues": [queue("dead")], "bindings": []});
    for name in names("q", 100) {
        let queue = queue_with(&name, dead_lettering_to("dead"));
        push(&mut definitions["queues"], queue);
        push(&mut definitions["bindings"], binding("x", &name, ""));
    }
    let folder = drafted(&definitions);
    let draft = draft_in(&folder, "routes.toml");
    let cases = items(&draft["case"]).iter();
    assert_eq!(cases.filter(|case| case["exchange"] == "x").count(), 1);
    assert_eq!(unnoticed(&folder).len(), 0);
}

#[test]
fn one_case_passes_a_chain_of_queues_that_keep_nothing() {
    let mut queues = Vec::new();
    for pair in names("q", 301).windows(2) {
        let mut arguments = dead_lettering_to(&pair[1]);
        arguments["x-message-ttl"] = json!(0);
        queues.push(queue_with(&pair[0], arguments));
    }
    queues.push(queue("q300"));
    let folder = drafted(&json!({"queues": queues}));
    // The others are the last queue by its name, and the negative control.
    assert_eq!(items(&draft_in(&folder, "routes.toml")["case"]).len(), 3);
    assert_eq!(unnoticed(&folder).len(), 0);
}

#[test]
fn one_case_stands_for_exchanges_that_all_pass_everything_to_each_other() {
    let mut definitions =
        json!({"exchanges": [], "queues": [queue("q")], "bindings": [binding("x0", "q", "#")]});
    let names = names("x", 30);
    for source in &names {
        push(&mut definitions["exchanges"], exchange(source, "topic"));
        for destination in names.iter().filter(|name| *name != source) {
            let binding = exchange_binding(source, destination, "#");
            push(&mut definitions["bindings"], binding);
        }
    }
    let folder = drafted(&definitions);
    // The other is the negative control.
    assert_eq!(items(&draft_in(&folder, "routes.toml")["case"]).len(), 2);
    assert_eq!(unnoticed(&folder).len(), 30 * 29);
}
