//! The lab's ledgers, which many commands append to, and `archive`, which seals a copy.

use crate::support::*;
use serde_json::Value;

const LEDGER: &str = "artifacts/ledger.jsonl";

/// Asserts that the records are numbered from 1, and that each holds the digest of the one before.
fn assert_hash_chain(text: &str) {
    let mut previous_digest = "0".repeat(64);
    for (index, line) in text.lines().enumerate() {
        let record: Value = serde_json::from_str(line).unwrap();
        assert_eq!(record["format_version"], 2);
        assert_eq!(record["seq"], index + 1);
        assert_eq!(record["prev_sha256"], previous_digest);
        previous_digest = sha256_hex(line);
    }
}

#[test]
fn processes_that_share_a_folder_lose_and_mix_nothing() {
    let workspace = Workspace::lab();
    let publishers: Vec<_> = (0..12).map(|_| workspace.spawn(ROUTABLE_PUBLISH)).collect();
    for publisher in publishers {
        Finished::wait_for(publisher).exits(0);
    }
    assert_eq!(workspace.records(LEDGER).len(), 12);
    assert_hash_chain(&workspace.read(LEDGER));
    assert_hash_chain(&workspace.read("artifacts/snapshots.jsonl"));
    let drained = workspace.run("drain").exits(0).json();
    assert_eq!(items(&drained["received"]).len(), 12);
}

#[test]
fn a_torn_line_is_kept_and_reported() {
    let workspace = Workspace::lab();
    workspace.run(ROUTABLE_PUBLISH).exits(0);
    let with_half_a_line = workspace.read(LEDGER) + r#"{"format_version":1,"se"#;
    workspace.write(LEDGER, &with_half_a_line);

    workspace
        .run(ROUTABLE_PUBLISH)
        .exits(0)
        .prints("line 2 is torn");
    assert!(workspace.read(LEDGER).starts_with(&with_half_a_line));
    workspace.run("archive sealed").exits(0);
    workspace
        .run("verify sealed")
        .exits(0)
        .prints("line 2 is torn");
}

#[test]
fn archive_leaves_the_ledgers_and_never_overwrites() {
    let workspace = Workspace::lab();
    workspace.run(UNROUTABLE_PUBLISH).exits(20);
    let before = workspace.read(LEDGER);

    let archived = workspace.run("archive --format json").exits(0).json();
    let folder = archived["evidence"].as_str().unwrap();
    assert_eq!(workspace.read(LEDGER), before);
    assert_eq!(workspace.read(&format!("{folder}/ledger.jsonl")), before);
    workspace
        .run(&format!("verify {folder} --require-pass"))
        .exits(26)
        .prints("intact");

    workspace
        .run(&format!("{ROUTABLE_PUBLISH} --artifacts {folder}"))
        .exits(2)
        .prints("sealed");
    workspace.run("archive home").exits(2).prints("not empty");
    Workspace::new().run("archive").exits(2);
}
