//! The lists of reviewed changes that `diff --write-accept` writes and `diff --accept` reads.

use crate::support::*;
use serde_json::json;
use std::{collections::BTreeSet, fs, path::Path};

/// Compares the shop with `new`. `flag` is the option that names the list.
fn diff_with_list(new: impl ToString, flag: &str, list: &Path) -> Finished {
    run_arguments(
        ["diff", "shop/base.json", "-", flag, list.to_str().unwrap()],
        new,
    )
}

#[test]
fn an_accepted_change_passes_until_it_grows_or_goes() {
    let folder = tempfile::tempdir().unwrap();
    let list = folder.path().join("accepted.txt");
    let changed = shop_with_bindings("billing", &["order.*.refunded"]);
    diff_with_list(&changed, "--write-accept", &list).exits(26);

    let reformatted = format!("{changed:#}");
    diff_with_list(reformatted, "--accept", &list).exits(0);

    let grown = shop_with_bindings("billing", &["order.*.refunded", "order.*.paid"]);
    diff_with_list(grown, "--accept", &list).exits(26);

    let undone = diff_with_list(shop(), "--accept", &list).exits(0);
    assert!(undone.stdout.contains("Stale entries"), "{}", undone.stdout);
}

#[test]
fn a_file_that_is_no_list_is_neither_read_nor_overwritten() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("accepted.txt");
    fs::write(&file, "{}").unwrap();
    let changed = shop_with_bindings("billing", &["order.*.refunded"]);
    diff_with_list(&changed, "--accept", &file).exits(2);
    diff_with_list(&changed, "--write-accept", &file).exits(2);
    assert_eq!(fs::read_to_string(&file).unwrap(), "{}");
}

/// `tests/data/changes` has one vhost for each kind of change, and the list that version 0.1.0
/// wrote for them. Users have committed such lists, so its files are never edited or regenerated.
#[test]
fn every_id_in_a_released_accept_list_still_matches() {
    let listed: BTreeSet<_> = include_str!("../data/changes/accepted.txt")
        .lines()
        .map(|line| line.split('#').next().unwrap().trim())
        .filter(|id| !id.is_empty())
        .collect();
    assert!(listed.len() > 25, "{listed:?}");

    let diff =
        run("diff changes/old.json changes/new.json --accept changes/accepted.txt --format json");
    let report = diff.json();
    let found: BTreeSet<_> = items(&report["changes"])
        .iter()
        .map(|change| change["id"].as_str().unwrap())
        .collect();
    assert_eq!(found, listed);
    assert_eq!(report["stale"], json!([]));
    diff.exits(0);
}
