//! A baseline hides the findings that it was written from, and no others.

use super::*;
use std::fs;

const WRITE: &str = "lint definitions.json --write-baseline known.json";
const LINT: &str = "lint definitions.json --baseline known.json";
const LINT_AS_JSON: &str = "lint definitions.json --baseline known.json --format json";

fn baselined(definitions: &Value) -> Folder {
    let folder = folder_with(definitions);
    folder.run(WRITE).exits(0);
    folder
}

#[test]
fn only_new_findings_count_and_stale_entries_are_reported() {
    let folder = baselined(&losing(&["a", "b"]));
    folder.run(LINT).exits(0).prints("4 in the baseline");

    folder.write("definitions.json", losing(&["new", "b", "a"]));
    assert_eq!(errors(&folder.run(LINT_AS_JSON).exits(26)), ["new"]);

    folder.write("definitions.json", losing(&["b"]));
    folder
        .run(LINT)
        .exits(0)
        .prints("No longer found: dead-letter-lost for queue a.")
        .prints("2 baseline entries are stale");
    folder.run(WRITE).exits(0);
    folder.run(LINT).never_prints("stale");
}

#[test]
fn another_finding_of_the_same_code_and_subject_is_new() {
    let folder = baselined(&losing(&["a"]));
    let elsewhere = json!({"queues": [dead_lettering_to("a", "elsewhere")]});
    folder.write("definitions.json", elsewhere);
    folder.run(LINT).exits(26);

    let with_arguments = |arguments| json!({"queues": [queue("a", arguments)]});
    let folder = baselined(&with_arguments(json!({"x-message-ttl": "5"})));
    folder.write(
        "definitions.json",
        with_arguments(json!({"x-max-length": "5"})),
    );
    folder.run(LINT).exits(26);

    let with_key = |key| json!({"bindings": [binding("amq.direct", "missing", key)]});
    let folder = baselined(&with_key("one"));
    folder.write("definitions.json", with_key("two"));
    folder.run(LINT).exits(26);
}

#[test]
fn a_finding_that_names_a_line_survives_reformatting() {
    let definitions = json!({"queues": [
        queue("a", json!({"x-max-priority": 1})),
        queue("a", json!({"x-max-priority": 2})),
    ]});
    let folder = baselined(&definitions);
    folder
        .run("lint definitions.json --deny warnings")
        .exits(26);
    folder.write("definitions.json", format!("\n\n\n\n{definitions}"));
    let report = folder.run(LINT_AS_JSON).exits(0).json();
    assert_eq!(report["findings"], json!([]));
    assert_eq!(report["stale_baseline_entries"], json!([]));
}

#[test]
fn linting_one_vhost_leaves_the_entries_of_the_others() {
    let mut definitions = losing(&["a", "a"]);
    definitions["vhosts"] = json!([{"name": "eu"}, {"name": "us"}]);
    definitions["queues"][0]["vhost"] = "eu".into();
    definitions["queues"][1]["vhost"] = "us".into();
    let folder = folder_with(&definitions);
    folder.run(&format!("{WRITE} --vhost eu")).exits(0);
    folder.run(LINT).exits(26).prints("(vhost us)");
    folder.run(&format!("{WRITE} --vhost us")).exits(0);
    folder.run(LINT).exits(0);
    let one_vhost = format!("{LINT} --vhost us");
    folder.run(&one_vhost).exits(0).never_prints("stale");
}

#[test]
fn a_baseline_opens_however_it_was_saved_and_keeps_that_form() {
    let folder = baselined(&losing(&["événements"]));
    let reformatted: Value = serde_json::from_str(&folder.read("known.json")).unwrap();
    let text = format!("\u{feff}{reformatted:#}").replace('\n', "\r\n");
    let utf16: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.into_bytes(), utf16] {
        fs::write(folder.path("known.json"), &bytes).unwrap();
        folder.run(LINT).exits(0).never_prints("stale");
        folder.run(WRITE).exits(0);
        assert_eq!(
            fs::read(folder.path("known.json")).unwrap()[..4],
            bytes[..4]
        );
    }
}

#[test]
fn a_file_that_is_no_baseline_is_neither_used_nor_overwritten() {
    let header = r#""format": "routeproof-lint-baseline", "format_version""#;
    for (text, cause) in [
        (losing(&["a"]).to_string(), "is no baseline"),
        ("password = hunter2".to_owned(), "line 1 is not JSON"),
        (format!("{{{header}: 2}}"), "has format version 2"),
        (
            format!("{{{header}: 1,\n\"findings\": [\"hunter2\"]}}"),
            "damaged at line 2",
        ),
    ] {
        let folder = folder_with(&losing(&["a"]));
        folder.write("known.json", &text);
        for command in [LINT, WRITE] {
            folder
                .run(command)
                .exits(2)
                .prints(cause)
                .never_prints("hunter2");
        }
        assert_eq!(folder.read("known.json"), text);
    }
}

#[test]
fn a_baseline_says_when_it_hides_what_could_not_be_checked() {
    let policy = json!({"name": "p", "pattern": r"\p{L}", "definition": {"max-length": 5}});
    baselined(&json!({"queues": [queue("q", json!({}))], "policies": [policy]}))
        .run(LINT)
        .prints("hides 1 finding of something that could not be checked");
}

/// The stored file is never written again. It stands for the baselines that users have.
#[test]
fn a_stored_baseline_of_version_1_still_matches() {
    run("lint baseline/definitions.json").exits(26);
    let report =
        run("lint baseline/definitions.json --baseline baseline/format-1.json --format json")
            .exits(0)
            .json();
    assert_eq!(report["stale_baseline_entries"], json!([]));
}

#[test]
fn a_baseline_that_no_contract_names_comes_with_a_hint() {
    let folder = Folder::empty();
    folder.write("definitions.json", SHOP);
    folder.run(WRITE).exits(0).prints("[lint] table");
    let contract = "definitions = 'definitions.json'\n[lint]\nbaseline = 'known.json'";
    folder.write("routes.toml", contract);
    folder
        .run("lint --write-baseline known.json")
        .exits(0)
        .never_prints("[lint] table");
}
