//! Which objects a policy's pattern takes.

use crate::support::*;
use serde_json::{Value, json};

/// An exchange for each name, and a policy for each pattern. Each policy sets an alternate exchange
/// that does not exist, so `lint` reports the exchanges that get one.
fn definitions(patterns: &[impl AsRef<str>], names: &[impl AsRef<str>]) -> Value {
    let exchange =
        |name: &str| json!({"name": name, "type": "fanout", "durable": true, "auto_delete": false});
    let policy = |position: usize, pattern: &str| {
        json!({
            "name": format!("p{position}"),
            "pattern": pattern,
            "priority": position,
            "definition": {"alternate-exchange": "not-declared"},
        })
    };
    let exchanges: Vec<_> = names.iter().map(|name| exchange(name.as_ref())).collect();
    let policies: Vec<_> = (0..patterns.len())
        .map(|position| policy(position, patterns[position].as_ref()))
        .collect();
    json!({"exchanges": exchanges, "policies": policies})
}

fn subjects(report: &Value, code: &str) -> Vec<String> {
    items(&report["findings"])
        .iter()
        .filter(|finding| finding["code"] == code)
        .map(|finding| finding["subject"].as_str().unwrap().to_owned())
        .collect()
}

fn answer(pattern: &str, name: &str) -> &'static str {
    let report = run_with_stdin("lint - --format json", definitions(&[pattern], &[name])).json();
    let has = |code| !subjects(&report, code).is_empty();
    if has("import-refused") {
        "refused"
    } else if has("not-checked") {
        "unknown"
    } else if has("alternate-exchange-missing") {
        "match"
    } else {
        "no match"
    }
}

#[test]
fn patterns_are_read_as_pcre_over_bytes() {
    for (pattern, name, expected) in [
        (r"^\Qa.b\E$", "a.b", "match"),
        (r"^\Qa.b\E$", "a-b", "no match"),
        (r"^[é]$", "é", "no match"),
        (r"^[é]{2}$", "é", "match"),
        (r"^\w", "é", "match"),
        (r"^\w+$", "é", "no match"),
        (r"^\w+$", "ê", "match"),
        (r"(?i)^É", "é", "no match"),
        (r"^[[a]+$", "[a", "match"),
        (r"^[a&&b]$", "&", "match"),
        (r"^[]a]$", "]", "match"),
        (r"^[[:digit:]x]+$", "1x", "match"),
        (r"^\<a\>$", "<a>", "match"),
        (r"(?i)^ORDERS\.", "orders.eu", "match"),
        (r"^ORDERS\.", "orders.eu", "no match"),
        (r"^a\\d$", r"a\d", "match"),
        (r"^(a|b)\1$", "ab", "no match"),
        (r"(?<!\.dlq|\.retry)$", "a.retry", "no match"),
        (r"(?<!\.(dlq|retry))$", "a", "refused"),
        (r"^*", "a", "refused"),
        (r"[z-a]", "a", "refused"),
        (r"\u00e9", "é", "refused"),
        (r"\p{L}", "a", "unknown"),
        (r"a*(b)?+a", "aa", "unknown"),
        (r"^jobs\.x\p{L}", "a", "no match"),
    ] {
        assert_eq!(answer(pattern, name), expected, "{pattern} on {name}");
    }
}

#[test]
fn a_pattern_on_which_the_broker_may_give_up_is_unknown() {
    let name = "a".repeat(40) + "c";
    assert_eq!(answer("^((a+)+b|a+c)", &name), "unknown");
}

#[test]
fn a_pattern_of_any_size_gets_an_answer() {
    let deep = "(".repeat(100_000);
    for pattern in [&deep, "((a{999}){999}){999}", "(((){999}){999}){999}"] {
        assert_eq!(answer(pattern, "a"), "unknown");
    }
}

#[test]
fn among_many_policies_each_finds_its_own_names() {
    let patterns: Vec<_> = (0..300)
        .map(|number| format!(r"(?i)^shared\.\w+\.(q{number}|r{number})$"))
        .collect();
    let names = ["shared.x.q7", "SHARED.x.R299", "shared.x.q300", "x.q7"];
    let report = run_with_stdin("lint - --format json", definitions(&patterns, &names)).json();
    assert_eq!(subjects(&report, "alternate-exchange-missing"), names[..2]);
}

#[test]
fn a_latin_1_letter_makes_a_tie() {
    run("lint patterns/latin1-tie/definitions.json")
        .exits(26)
        .prints("error[policy-tie]");
    run("check patterns/latin1-tie/routes.toml --offline").exits(22);
}

#[test]
fn an_escaped_angle_bracket_is_an_ordinary_character() {
    run("check patterns/regex-dialect/routes.toml --offline").exits(0);
}

#[test]
fn a_lookbehind_of_varying_length_is_refused() {
    run("lint patterns/pcre-lookbehind/definitions.json")
        .exits(26)
        .prints("error[import-refused]");
}
