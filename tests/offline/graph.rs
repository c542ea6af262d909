//! Pictures of topologies.

use crate::support::*;
use serde_json::{Value, json};

/// Names that Mermaid, DOT, XML, Markdown or a terminal would obey.
const HOSTILE: [&str; 6] = [
    "</text><script>alert(1)</script>&amp;",
    "a\"]; n9 -> n8 [label=\"\\N\\",
    "%%{init: {}}%% `*b*` $$x$$ fa:fa-car",
    "direction TB",
    "end\n```\nclick n0 call x()",
    "\u{1b}[31m日本語",
];

fn exchange(name: &str, kind: &str) -> Value {
    json!({"name": name, "type": kind, "durable": true})
}

fn queue(name: &str, arguments: Value) -> Value {
    json!({"name": name, "durable": true, "arguments": arguments})
}

/// Queues behind one topic exchange, each bound by its own name.
fn fan_of(names: &[impl AsRef<str>]) -> Value {
    let names = || names.iter().map(AsRef::as_ref);
    json!({
        "exchanges": [exchange("events", "topic")],
        "queues": names().map(|name| queue(name, json!({}))).collect::<Value>(),
        "bindings": names().map(|name| binding("events", name, name)).collect::<Value>(),
    })
}

fn numbered(prefix: &str, how_many: usize) -> Vec<String> {
    (0..how_many).map(|n| format!("{prefix}{n}")).collect()
}

/// The text of each `text` element. It fails unless `svg` is XML with shapes and texts alone.
fn texts_of(svg: &str) -> Vec<String> {
    let document = roxmltree::Document::parse(svg).unwrap();
    let mut texts = Vec::new();
    for element in document.descendants().filter(|node| node.is_element()) {
        let tag = element.tag_name().name();
        let harmless = ["svg", "g", "title", "rect", "path", "text"];
        assert!(harmless.contains(&tag), "{tag}");
        if tag == "text" {
            texts.push(element.text().unwrap_or_default().to_owned());
        }
    }
    texts
}

/// Each edge of a Mermaid flowchart as `source | label | destination`.
fn edges_of(mermaid: &str) -> Vec<String> {
    let name_of = |id: &str| {
        let starts = [format!("  {id}(["), format!("  {id}[")];
        let declares = |line: &&str| starts.iter().any(|start| line.starts_with(start));
        let label = label_of(mermaid.lines().find(declares).unwrap());
        label.split("<br>").next().unwrap().to_owned()
    };
    let edge_lines = mermaid.lines().filter(|line| line.contains("->"));
    edge_lines
        .map(|line| {
            let from = name_of(line.split_whitespace().next().unwrap());
            let to = name_of(line.split_whitespace().last().unwrap());
            format!("{from} | {} | {to}", label_of(line))
        })
        .collect()
}

/// What stands between the quotes of a Mermaid line, with each `#35;` read back.
fn label_of(line: &str) -> String {
    let mut parts = line.split('"').nth(1).unwrap_or_default().split('#');
    let mut label = parts.next().unwrap().to_owned();
    for part in parts {
        let (number, rest) = part.split_once(';').unwrap();
        label.push(char::from_u32(number.parse().unwrap()).unwrap());
        label += rest;
    }
    label
}

fn spelled_out(name: &str) -> String {
    name.replace('\n', "\\n").replace('\u{1b}', "\\u{1b}")
}

#[test]
fn bindings_alternates_and_dead_letter_routes_are_drawn() {
    let retried = json!({"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "work"});
    let mut entry = exchange("in", "topic");
    entry["arguments"] = json!({"alternate-exchange": "rest"});
    let definitions = json!({
        "exchanges": [entry, exchange("rest", "fanout")],
        "queues": [queue("work", json!({})), queue("wait", retried)],
        "bindings": [
            binding("in", "work", "job.*"),
            binding("in", "work", "task.#"),
            binding("rest", "wait", "ignored"),
            binding("in", "gone", "old"),
        ],
        "policies": [{
            "name": "dead", "pattern": "^work$", "apply-to": "queues", "priority": 0,
            "definition": {"dead-letter-exchange": "nowhere"},
        }],
    });
    let drawn = run_with_stdin("graph -", definitions)
        .exits(0)
        .prints("gone<br>no such queue")
        .prints("nowhere<br>no such exchange")
        .never_prints("amq.");
    let mut edges = edges_of(&drawn.stdout);
    edges.sort();
    let expected = [
        "in | alternate | rest",
        "in | broken binding<br>old | gone",
        "in | job.*<br>task.# | work",
        "rest |  | wait",
        "wait | dead letter<br>key work | work",
        "work | broken dead letter | nowhere",
    ];
    assert_eq!(edges, expected);
}

#[test]
fn a_neighbourhood_has_the_way_in_and_the_way_on_and_no_other_queues() {
    let drawn = run("graph shop/routes.toml --around billing --as svg").exits(0);
    let texts = texts_of(&drawn.stdout);
    for name in ["orders", "billing", "billing.wait"] {
        assert!(texts.contains(&name.to_owned()), "{name}: {texts:?}");
    }
    assert!(!texts.contains(&"refunds".to_owned()), "{texts:?}");
    assert!(texts.iter().any(|text| text.ends_with("more routes")));
}

#[test]
fn a_neighbourhood_follows_its_own_key_through_a_shared_dead_letter_exchange() {
    let mut definitions =
        json!({"exchanges": [exchange("dlx", "direct")], "queues": [], "bindings": []});
    for name in numbered("q", 10) {
        let dead = format!("{name}.dead");
        let route = json!({"x-dead-letter-exchange": "dlx", "x-dead-letter-routing-key": name});
        push(&mut definitions["queues"], queue(&name, route));
        push(&mut definitions["queues"], queue(&dead, json!({})));
        push(&mut definitions["bindings"], binding("dlx", &dead, &name));
    }
    let drawn = run_with_stdin("graph - --around q7", definitions).exits(0);
    let expected = ["q7 | dead letter<br>key q7 | dlx", "dlx | q7 | q7.dead"];
    assert_eq!(edges_of(&drawn.stdout), expected);
}

#[test]
fn an_unknown_name_is_bad_input_with_the_nearest_name() {
    let refused = run("graph shop/base.json --around biling")
        .exits(2)
        .prints("no exchange or queue named biling; did you mean billing?");
    assert_eq!(refused.stdout, "");
    run("graph shop/base.json --around express")
        .exits(2)
        .prints("did you mean ship.express?");
}

#[test]
fn a_large_topology_is_cut_to_what_mermaid_takes_and_says_so() {
    let definitions = fan_of(&numbered("q", 300));
    let note = "only 200 of 301 exchanges and queues are drawn";
    let cut = run_with_stdin("graph -", &definitions).exits(0);
    assert!(cut.stdout.contains(note) && cut.stderr.contains(note));
    assert!(cut.stdout.contains("101 more routes"));

    let whole = run_with_stdin("graph - --as svg", &definitions).exits(0);
    assert!(texts_of(&whole.stdout).contains(&"q299".to_owned()));
    assert_eq!(whole.stderr, "");

    let long_names = fan_of(&numbered(&"*".repeat(250), 300));
    let cut = run_with_stdin("graph -", long_names).exits(0);
    assert!(cut.stdout.len() <= 50_000);
    assert!(cut.stdout.contains("of 301 exchanges and queues"));
}

#[test]
fn cycles_and_an_empty_topology_are_drawn() {
    let link = |source: &str, destination: &str| {
        let mut link = binding(source, destination, "k");
        link["destination_type"] = "exchange".into();
        link
    };
    let definitions = json!({
        "exchanges": [exchange("a", "direct"), exchange("b", "direct")],
        "bindings": [link("a", "a"), link("a", "b"), link("b", "a")],
    });
    let drawn = run_with_stdin("graph - --as svg", definitions).exits(0);
    let texts = texts_of(&drawn.stdout);
    assert_eq!(texts.iter().filter(|text| *text == "k").count(), 3);

    let drawn = run_with_stdin("graph - --as svg", json!({"queues": []})).exits(0);
    assert!(texts_of(&drawn.stdout).is_empty());
}

#[test]
fn hostile_names_stay_text_in_svg() {
    let drawn = run_with_stdin("graph - --as svg", fan_of(&HOSTILE)).exits(0);
    let texts = texts_of(&drawn.stdout);
    for name in HOSTILE {
        assert!(texts.contains(&spelled_out(name)), "{name}: {texts:?}");
    }
}

#[test]
fn hostile_names_stay_text_in_mermaid() {
    let drawn = run_with_stdin("graph -", fan_of(&HOSTILE)).exits(0);
    let expected = HOSTILE.map(|name| format!("events | {0} | {0}", spelled_out(name)));
    assert_eq!(edges_of(&drawn.stdout), expected);
    for syntax in ["<script", "%%", "`", "$$", "fa:", "direction TB", "\u{1b}"] {
        assert!(!drawn.stdout.contains(syntax), "{syntax}");
    }
}

#[test]
fn hostile_names_stay_text_in_dot() {
    let drawn = run_with_stdin("graph - --as dot", fan_of(&HOSTILE))
        .exits(0)
        .prints(r#"[label="a\"]; n9 -> n8 [label=\"\\N\\\nclassic queue","#)
        .prints("</script>&amp;amp;")
        .never_prints("\u{1b}");
    let statements = drawn.stdout.lines().filter(|line| line.starts_with("  n"));
    // There is one for the defaults of nodes, one for the exchange, and two for each name.
    assert_eq!(statements.count(), 2 + 2 * HOSTILE.len());
}

#[test]
fn markdown_and_json_hold_the_same_picture() {
    let plain = run("graph shop/base.json").exits(0).stdout;
    let markdown = run("graph shop/base.json --format markdown").exits(0);
    assert_eq!(markdown.stdout, format!("```mermaid\n{plain}```\n"));
    let report = run("graph shop/base.json --format json").exits(0).json();
    assert_eq!(report["picture"], plain);
    assert_eq!(report["nodes_left_out"], 0);
}
