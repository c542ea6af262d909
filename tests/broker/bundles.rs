//! `verify` on sealed run folders: intact, damaged and forged.

use crate::support::*;
use serde_json::json;
use std::fs;

/// A bundle of each format version, as it was sealed. These are never regenerated.
const STORED_BUNDLES: [&str; 2] = ["format-1", "format-2"];

#[test]
fn a_bundle_of_every_format_version_still_opens() {
    for name in STORED_BUNDLES {
        let report = Workspace::with_stored_bundle(name)
            .run("verify run --require-pass --format json")
            .exits(26)
            .json();
        assert_eq!(report["intact"], true);
        assert_eq!(report["verdict"], "fail");
    }
}

#[test]
fn a_bundle_says_what_ran() {
    let workspace = Workspace::shop();
    let commit_everything = "
        git init -q .
        git add *.*
        git -c user.name=t -c user.email=t@example.com commit -qm t
        git rev-parse HEAD";
    let commit = workspace.shell(commit_everything).exits(0).stdout;
    let report = workspace.run("check --format json").exits(0).json();

    let run = workspace.run_folder();
    let manifest = workspace.read_json(&format!("{run}/manifest.json"));
    assert_eq!(
        manifest["inputs"],
        json!({"git_commit": commit.trim(), "modified": false})
    );
    assert_eq!(manifest["verdict"], "pass");
    assert_eq!(manifest["broker"]["rabbitmq_version"], SHARED_NODE.version);

    let digest = report["digest"].as_str().unwrap();
    workspace
        .run(&format!("verify {run} --require-pass --digest {digest}"))
        .exits(0)
        .prints(&format!("Commit: {commit}"))
        .prints("intact")
        .prints("Verdict: pass");
    workspace
        .run(&format!("verify {run} --digest {}", "0".repeat(64)))
        .exits(27);
}

/// `text` after each of several accidents.
fn damaged_versions(text: &str) -> [String; 5] {
    let mut lines: Vec<_> = text.split_inclusive('\n').collect();
    let without_last_line = lines[..lines.len() - 1].concat();
    lines.swap(1, 2);
    let with_swapped_lines = lines.concat();
    let (before, after) = text.rsplit_once('e').unwrap();
    let with_one_letter_changed = format!("{before}a{after}");
    let cut_in_half = text[..text.len() / 2].to_owned();
    let with_a_line_added = format!("{text}\n");
    [
        without_last_line,
        with_swapped_lines,
        with_one_letter_changed,
        cut_in_half,
        with_a_line_added,
    ]
}

#[test]
fn every_damage_to_every_file_is_found() {
    let workspace = Workspace::shop();
    workspace.run("check").exits(0);
    let run = workspace.run_folder();
    let verify = || workspace.run(&format!("verify {run}"));

    let manifest = workspace.read_json(&format!("{run}/manifest.json"));
    let listed = manifest["files"].as_object().unwrap().keys();
    let files: Vec<_> = listed
        .map(String::as_str)
        .chain(["manifest.json"])
        .collect();
    assert_eq!(files.len(), 12, "{files:?}");

    for name in files {
        let path = format!("{run}/{name}");
        let intact = workspace.read(&path);
        for damaged in damaged_versions(&intact) {
            assert_ne!(damaged, intact);
            workspace.write(&path, damaged);
            verify().exits(27).prints(name).prints("NOT INTACT");
        }
        fs::remove_file(workspace.path(&path)).unwrap();
        verify().exits(27).prints(name);
        workspace.write(&path, intact);
    }
    verify().exits(0);

    workspace.write(&format!("{run}/extra.txt"), "");
    verify().exits(27).prints("extra.txt: not listed");
}

#[test]
fn a_forged_verdict_is_refused() {
    let workspace = Workspace::with_stored_bundle("format-1");
    // A manifest holds its own digest, which is computed with zeros in that place.
    let manifest = workspace.read_json("run/manifest.json");
    let zeros = "0".repeat(64);
    let forged = workspace
        .read("run/manifest.json")
        .replace(manifest["manifest_sha256"].as_str().unwrap(), &zeros)
        .replace(r#""fail""#, r#""pass""#)
        .replace(r#"code": 26"#, r#"code": 0"#);
    workspace.write(
        "run/manifest.json",
        forged.replace(&zeros, &sha256_hex(&forged)),
    );
    workspace
        .run("verify run")
        .exits(27)
        .prints("the history supports fail");
}

#[test]
fn a_newer_format_is_refused() {
    let workspace = Workspace::with_stored_bundle("format-1");
    let newer = workspace
        .read("run/manifest.json")
        .replace(r#""format_version": 1"#, r#""format_version": 99"#);
    workspace.write("run/manifest.json", newer);
    workspace
        .run("verify run")
        .exits(27)
        .prints("upgrade routeproof");
}

/// The peak is read from `/proc`, and the zeros are a hole in the file.
#[cfg(target_os = "linux")]
#[test]
fn a_ledger_full_of_zeros_is_damaged_and_is_not_read_into_memory() {
    let workspace = Workspace::with_stored_bundle("format-1");
    let ledger = fs::File::options()
        .write(true)
        .open(workspace.path("run/ledger.jsonl"));
    ledger.unwrap().set_len(256 << 20).unwrap();

    let mut verify = workspace.spawn("verify run");
    let mut peak_kilobytes = 0;
    eventually("the end of verify", || {
        let status = fs::read_to_string(format!("/proc/{}/status", verify.id())).unwrap();
        if let Some((_, rest)) = status.split_once("VmHWM:") {
            peak_kilobytes = rest.split_whitespace().next().unwrap().parse().unwrap();
        }
        verify.try_wait().unwrap().is_some()
    });
    Finished::wait_for(verify).exits(27).prints("ledger.jsonl");
    assert!(
        (1..150_000).contains(&peak_kilobytes),
        "{peak_kilobytes} kB"
    );
}
