//! YAML as Kubernetes reads it, as people save it, and within limits.

use super::*;
use serde_json::json;
use std::fs;

#[test]
fn plain_values_are_those_of_yaml_1_1() {
    let yaml = resource(
        "Queue",
        "a",
        "name: a; durable: yes; arguments: {a: on, b: N, c: 010, d: 1_000, e: 12:30, f: 1e+06, \
         g: '010', h: 0x1F, i: 1.5, j: !!str 5, k: -7, l: 1.2.3, on: 1}",
    );
    assert_eq!(
        export(&yaml)["queues"][0]["arguments"],
        json!({"a": true, "b": false, "c": 8, "d": 1000, "e": "12:30", "f": 1_000_000, "g": "010",
               "h": 31, "i": 1.5, "j": "5", "k": -7, "l": "1.2.3", "true": 1})
    );
    lint(&yaml).prints("is written 010, which Kubernetes reads as 8");
}

#[test]
fn a_key_that_is_a_comment_is_empty_and_reported() {
    let with_key =
        |key: &str| orders().replace("source:", &format!("routingKey: {key}\n  source:"));
    assert_eq!(export(&with_key("#"))["bindings"][0]["routing_key"], "");
    lint(&with_key("#")).prints("# starts a comment");
    lint(&with_key("#.created")).prints("# starts a comment");
    lint(&with_key("# a fanout needs none")).never_prints("starts a comment");
    lint(&with_key("*.created"))
        .exits(2)
        .prints("Quote a value that starts with `*`");
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let clean = orders();
    let utf16 = [0xFEFF].into_iter().chain(clean.encode_utf16());
    let variants: Vec<Vec<u8>> = vec![
        format!("\u{feff}{clean}").into(),
        clean.replace('\n', "\r\n").into(),
        utf16.flat_map(u16::to_le_bytes).collect(),
        clean
            .replace("---\n", "---\n# nothing\n--- # more\n\n---\n")
            .into(),
        clean.replace("---\n", "...\n---\n\u{feff}").into(),
        clean.replace(": ", ":\t").replace('\n', "\t\n").into(),
        clean.replace("spec:\n", "spec:\n\t\n").into(),
        clean.replace("{name: main}", "{\nname: main\n}").into(),
        format!("%YAML 1.1\n---\n{clean}").into(),
    ];
    let folder = Folder::empty();
    for (number, bytes) in variants.iter().enumerate() {
        fs::write(folder.path("a.yaml"), bytes).unwrap();
        assert_eq!(
            folder.run("export a.yaml").exits(0).json(),
            export(&clean),
            "{number}"
        );
    }
    lint(&clean.replace("  ", "\t"))
        .exits(2)
        .prints("<stdin>:4")
        .prints("tab");
}

#[test]
fn lists_json_aliases_and_merge_keys_are_read() {
    let list = "\
apiVersion: v1
kind: List
items:
  - &first
    apiVersion: rabbitmq.com/v1beta1
    kind: Queue
    metadata: {name: a}
    spec: &spec {name: a, durable: false, rabbitmqClusterReference: {name: main}}
  - <<: *first
    metadata: {name: b}
    spec: {name: b, <<: [*spec]}
";
    let exported = export(list);
    assert_eq!(names(&exported["queues"]), ["a", "b"]);
    assert_eq!(exported["queues"][1]["durable"], false);

    let as_json = json!({"apiVersion": "rabbitmq.com/v1beta1", "kind": "Queue", "metadata": {"name": "a"},
                         "spec": {"name": "a", "rabbitmqClusterReference": {"name": "main"}}});
    let with_tabs = format!("{as_json:#}").replace("  ", "\t");
    assert_eq!(names(&export(&with_tabs)["queues"]), ["a"]);
}

#[test]
fn of_a_repeated_key_the_last_holds() {
    let yaml = resource("Queue", "a", "name: a; durable: true; name: b");
    assert_eq!(names(&export(&yaml)["queues"]), ["b"]);
    lint(&yaml).prints("key-repeated");
    lint(&(queue("a").replace("---\n", "") + &queue("b")))
        .exits(26)
        .prints("put a line with --- between them");
}

#[test]
fn nesting_and_aliases_have_limits() {
    let deep = format!("name: a; arguments: {}", "[".repeat(100_000));
    lint(&resource("Queue", "a", &deep))
        .exits(2)
        .prints("limit of 64 levels");
    lint(&"- ".repeat(100_000))
        .exits(2)
        .prints("limit of 64 levels");

    let mut bomb = "a0: &a0 [x, x]\n".to_owned();
    for level in 1..40 {
        let below = level - 1;
        bomb += &format!("a{level}: &a{level} [*a{below}, *a{below}]\n");
    }
    lint(&bomb).exits(2).prints("limit of 32 MiB");
    lint("a: &a [*a]\n").exits(2).prints("<stdin>:1");
}

#[test]
fn a_syntax_error_has_its_line_and_quotes_nothing() {
    let yaml = queue("a") + &resource("Queue", "b", &format!("name: @{PASSWORD}"));
    lint(&yaml).exits(2).prints("<stdin>:15: not valid YAML");
}

#[test]
fn no_damage_to_a_file_causes_a_panic() {
    let sound = orders() + &embedded::config_map(embedded::DEFINITIONS);
    let insertions = [
        "{{", "}}", "${", "\"", "'", "[", "\t", "&a ", "*a", "<<: ", "\n---", "é", "|\n", "? ",
    ];
    let mut random = fastrand::Rng::with_seed(13);
    for _ in 0..60 {
        let mut damaged: Vec<String> = sound.chars().map(String::from).collect();
        for _ in 0..3 {
            let position = random.usize(..damaged.len());
            damaged[position] = random.choice(insertions).unwrap().to_owned();
        }
        let finished = run_with_stdin("lint -", damaged.concat()).never_prints("panicked");
        assert!(
            matches!(finished.code, Some(0 | 2 | 22 | 26)),
            "{}",
            damaged.concat()
        );
    }
}
