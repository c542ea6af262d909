//! The manual: its links, and the example of each lint code.

use crate::support::*;
use regex::Regex;
use std::{
    fs,
    path::{Path, PathBuf},
};

/// The codes under this heading need a running broker. `tests/broker/audit.rs` shows them.
const AUDIT_HEADING: &str = "\n## A running broker\n";

/// The file that an example stands for: with its `-` lines, or with its `+` lines.
fn side_of(example: &str, mark: char) -> String {
    let lines = example.lines();
    let kept = lines.filter_map(|line| line.strip_prefix([' ', mark]));
    kept.map(|line| format!("{line}\n")).collect()
}

/// The code and the severity of each finding in a file.
fn findings_in(text: &str) -> Vec<(String, String)> {
    let name = if text.starts_with('{') {
        "example.json"
    } else if text.starts_with("apiVersion") {
        "example.yaml"
    } else {
        "example.tf"
    };
    let folder = Folder::empty();
    folder.write(name, text);
    let result = folder.run("lint . --format json").json();
    let field = |finding: &serde_json::Value, key: &str| finding[key].as_str().unwrap().to_owned();
    items(&result["findings"])
        .iter()
        .map(|finding| (field(finding, "code"), field(finding, "severity")))
        .collect()
}

#[test]
fn each_lint_example_gets_its_code_and_its_fix_leaves_no_error_or_warning() {
    let page = fs::read_to_string(project_path("docs/lint-codes.md")).unwrap();
    let (offline_part, _) = page.split_once(AUDIT_HEADING).unwrap();
    let entries: Vec<_> = offline_part.split("\n### ").skip(1).collect();
    assert!(entries.len() >= 64, "only {} entries", entries.len());

    for entry in entries {
        let code = entry.lines().next().unwrap();
        let (_, rest) = entry.split_once("```diff\n").expect(code);
        let (example, _) = rest.split_once("```").unwrap();

        let before = findings_in(&side_of(example, '-'));
        let has_code = before.iter().any(|(found, _)| found == code);
        assert!(has_code, "the example of {code} gets {before:?}");

        let after = findings_in(&side_of(example, '+'));
        let is_mended = after
            .iter()
            .all(|(found, severity)| found != code && severity == "note");
        assert!(is_mended, "the fix of {code} gets {after:?}");
    }
}

#[test]
fn lint_explains_a_code_and_reads_no_topology_for_it() {
    let folder = Folder::empty();
    folder
        .run("lint --explain transient-queue")
        .exits(0)
        .prints("Warning. A queue is not durable.")
        .prints(r#"  -  "queues": [{"name": "billing", "durable": false}]"#)
        .prints("Fix. Make it durable.")
        .never_prints("transient-exchange");
    let as_json = folder.run("lint --explain unroutable-dropped --format json");
    assert_eq!(as_json.exits(0).json()["severity"], "error");

    folder
        .run("lint --explain transient-queues")
        .exits(2)
        .prints("did you mean transient-queue?");
    // A script that passed both would take the explanation for a clean result.
    folder
        .run("lint definitions.json --explain transient-queue")
        .exits(2);
    folder
        .run("lint --explain transient-queue --format sarif")
        .exits(2);
}

fn pages() -> Vec<PathBuf> {
    let in_docs = fs::read_dir(project_path("docs")).unwrap();
    let mut pages: Vec<_> = in_docs.map(|entry| entry.unwrap().path()).collect();
    pages.retain(|path| path.extension().is_some_and(|extension| extension == "md"));
    let others = [
        "README.md",
        "CONTRIBUTING.md",
        "examples/two-services/README.md",
    ];
    pages.extend(others.map(project_path));
    pages
}

fn without_code_blocks(page: &str) -> String {
    page.split("```").step_by(2).collect()
}

/// The anchors that GitHub gives to the headings of a page.
fn anchors(page: &str) -> Vec<String> {
    let prose = without_code_blocks(page);
    let headings = prose.lines().filter(|line| line.starts_with('#'));
    let anchor = |heading: &str| {
        let title = heading.trim_start_matches(['#', ' ']).to_lowercase();
        let kept = |c: &char| c.is_alphanumeric() || "-_ ".contains(*c);
        let kept: String = title.chars().filter(kept).collect();
        kept.replace(' ', "-")
    };
    headings.map(anchor).collect()
}

/// The links in `text` that lead to no file or to no heading, if it stood in the file `page`.
fn broken_links(page: &Path, text: &str) -> Vec<String> {
    let link = Regex::new(r"\]\(([^)#]*)(?:#([^)]*))?\)").unwrap();
    let mut broken = Vec::new();
    for found in link.captures_iter(&without_code_blocks(text)) {
        let target = match &found[1] {
            address if address.starts_with("https://") => continue,
            "" => page.to_owned(),
            relative => page.parent().unwrap().join(relative),
        };
        let has_anchor = |anchor: regex::Match| {
            anchors(&fs::read_to_string(&target).unwrap()).contains(&anchor.as_str().to_owned())
        };
        if !target.exists() || !found.get(2).is_none_or(has_anchor) {
            broken.push(format!("{}: {}", page.display(), &found[0]));
        }
    }
    broken
}

#[test]
fn every_link_in_the_manual_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for page in pages() {
        broken.extend(broken_links(&page, &fs::read_to_string(&page).unwrap()));
    }
    assert!(broken.is_empty(), "{broken:#?}");

    let mistakes = "[a](docs/none.md), [b](docs/lint.md#none) and [c](docs/lint.md)";
    assert_eq!(broken_links(&project_path("README.md"), mistakes).len(), 2);
}

#[test]
fn the_readme_links_to_every_page() {
    let readme = fs::read_to_string(project_path("README.md")).unwrap();
    for page in pages() {
        if let Ok(name) = page.strip_prefix(project_path("docs")) {
            let link = format!("](docs/{})", name.display());
            assert!(readme.contains(&link), "the README lacks {link}");
        }
    }
}
