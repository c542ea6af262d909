//! An accept list that version 0.1.0 wrote must go on matching the changes that it lists.
//!
//! `tests/data/changes` has one vhost for each kind of change. Its three files are never edited
//! or regenerated, because users have committed lists like this one.

use crate::run;
use serde_json::json;
use std::collections::BTreeSet;

#[test]
fn every_id_in_a_released_accept_list_still_matches() {
    let listed: BTreeSet<_> = include_str!("../data/changes/accepted.txt")
        .lines()
        .map(|line| line.split('#').next().unwrap().trim())
        .filter(|id| !id.is_empty())
        .collect();
    assert!(listed.len() > 25, "{listed:?}");

    let command =
        "diff changes/old.json changes/new.json --accept changes/accepted.txt --format json";
    let ran = run(&command.split(' ').collect::<Vec<_>>(), "");
    let report = ran.json();
    let changes = report["changes"].as_array().unwrap();
    let found: BTreeSet<_> = changes
        .iter()
        .map(|change| change["id"].as_str().unwrap())
        .collect();
    assert_eq!(found, listed);
    assert_eq!(report["stale"], json!([]));
    assert_eq!(ran.code, 0);
}
