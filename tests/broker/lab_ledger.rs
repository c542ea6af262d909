//! The lab's running ledgers.

use crate::{lab::GOOD, support::*};
use sha2::{Digest, Sha256};

#[test]
fn processes_that_share_a_folder_lose_and_mix_nothing() {
    let (dir, _) = Dir::lab();
    let children: Vec<_> = (0..12).map(|_| dir.spawn(GOOD)).collect();
    children
        .into_iter()
        .for_each(|child| _ = Ran::of(child).exits(0));
    assert_eq!(dir.records("artifacts/ledger.jsonl").len(), 12);
    for name in ["ledger", "snapshots"] {
        let mut previous = "0".repeat(64);
        for (number, line) in dir
            .read(&format!("artifacts/{name}.jsonl"))
            .lines()
            .enumerate()
        {
            let record: serde_json::Value = serde_json::from_str(line).unwrap();
            assert_eq!(
                (record["format_version"].as_u64(), record["seq"].as_u64()),
                (Some(1), Some(number as u64 + 1))
            );
            assert_eq!(record["prev_sha256"], previous);
            previous = Sha256::digest(line)
                .iter()
                .map(|byte| format!("{byte:02x}"))
                .collect();
        }
    }
    assert_eq!(
        dir.run("drain").exits(0).json()["received"]
            .as_array()
            .unwrap()
            .len(),
        12
    );
}

#[test]
fn a_torn_line_is_kept_and_reported() {
    let (dir, _) = Dir::lab();
    dir.run(GOOD).exits(0);
    let torn = dir.read("artifacts/ledger.jsonl") + r#"{"format_version":1,"se"#;
    dir.write("artifacts/ledger.jsonl", &torn);
    dir.run(GOOD).exits(0).says("line 2 is torn");
    assert!(dir.read("artifacts/ledger.jsonl").starts_with(&torn));
    dir.run("archive sealed").exits(0);
    dir.run("verify sealed").exits(0).says("line 2 is torn");
}

#[test]
fn archive_leaves_the_ledgers_and_never_overwrites() {
    let (dir, _) = Dir::lab();
    dir.run("publish --routing-key work.typo --mandatory")
        .exits(20);
    let before = dir.read("artifacts/ledger.jsonl");
    let sealed = dir.run("archive --format json").exits(0).json();
    let folder = sealed["evidence"].as_str().unwrap();
    assert_eq!(
        [
            dir.read("artifacts/ledger.jsonl"),
            dir.read(&format!("{folder}/ledger.jsonl"))
        ],
        [&*before; 2]
    );
    dir.run(&format!("verify {folder} --require-pass"))
        .exits(26)
        .says("intact");
    dir.run(&format!("{GOOD} --artifacts {folder}"))
        .exits(2)
        .says("sealed");
    dir.run("archive home").exits(2).says("not empty");
    Dir::new().run("archive").exits(2);
}
