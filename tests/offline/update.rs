//! `check --update`.

use crate::{
    support::*,
    teams::{bind, replace_in, teams},
};
use serde_json::json;
use std::fs;

const SHIPPING: &str = "teams/shipping.toml";

fn contract_texts(folder: &Folder) -> [String; 3] {
    ["routes.toml", "teams/billing.toml", SHIPPING].map(|name| folder.read(name))
}

fn with_a_new_subscriber() -> Folder {
    let folder = teams();
    bind(&folder, "orders", "search", "order.#");
    folder
}

#[test]
fn an_update_adds_a_queue_and_keeps_comments_and_layout() {
    let folder = with_a_new_subscriber();
    let mut expected = contract_texts(&folder);
    expected[2] = expected[2]
        .replace("[\"shipping\"]", "[\"search\", \"shipping\"]")
        .replace("[\n  \"shipping\"", "[\n  \"search\",\n  \"shipping\"");

    let report = folder
        .run("check --offline --update --format json")
        .exits(0)
        .json();
    assert_eq!(contract_texts(&folder), expected);
    assert_eq!(report["verdict"], "fail");
    assert_eq!(
        report["updated"][0],
        json!({
            "case": "EU orders", "file": SHIPPING, "line": 4, "hop": 0,
            "change": "queues", "added": ["search"], "removed": [], "loss": false,
        })
    );
    folder
        .run("check --offline --update")
        .exits(0)
        .prints("Nothing was updated");
}

#[test]
fn a_loss_changes_no_file_until_it_is_accepted() {
    let folder = with_a_new_subscriber();
    bind(&folder, "orders", "search", "refund.*");
    replace_in(&folder, "definitions.json", "order.us.*", "order.ca.*");
    let before = contract_texts(&folder);
    folder
        .run("check --offline --update")
        .exits(26)
        .prints("removed us.analytics")
        .prints("--accept-loss");
    assert_eq!(contract_texts(&folder), before);

    folder
        .run("check --offline --update --accept-loss")
        .exits(0)
        .prints("Updated 3 cases in 2 files");
    assert!(folder.read(SHIPPING).contains("# first of all"));
    folder.run("check --offline").exits(0);
}

#[test]
fn a_publish_that_stops_being_confirmed_is_a_loss() {
    let folder = teams();
    folder.write(
        "teams/more.toml",
        "[[case]]\nname = 'a'\nexchange = 'gone'\nqueues = []\n",
    );
    folder
        .run("check --offline --update")
        .exits(26)
        .prints("confirmed -> channel-error");
    folder
        .run("check --offline --update --accept-loss")
        .exits(0);
    folder.run("check --offline").exits(0);
}

#[test]
fn a_step_that_moves_nothing_is_removed_as_a_loss() {
    let folder = teams();
    let case = "[[case]]\nname = 'a'\nexchange = 'orders'\nkey = 'order.eu.created'\nqueues = ['billing']\n";
    let kept = "  { reject = 'billing', queues = ['billing.wait'] },\n";
    let stale = "  { expire = 'billing.wait', queues = ['billing'] },\n";
    folder.write(
        "teams/more.toml",
        format!("{case}then = [\n{kept}{stale}]\n"),
    );
    folder
        .run("check --offline --update")
        .exits(26)
        .prints("step removed");
    folder
        .run("check --offline --update --accept-loss")
        .exits(0);
    assert_eq!(
        folder.read("teams/more.toml"),
        format!("{case}then = [\n{kept}]\n")
    );
}

#[test]
fn reaches_and_never_are_not_updated() {
    for (old, new) in [
        ("order.*.created", "order.*.placed"),
        ("order.us.*", "order.*.created"),
    ] {
        let folder = teams();
        replace_in(&folder, "definitions.json", old, new);
        let before = contract_texts(&folder);
        folder
            .run("check --offline --update --accept-loss --owner billing")
            .exits(26)
            .prints("Still failing: 1 case");
        assert_eq!(contract_texts(&folder), before);
    }
}

#[test]
fn a_held_case_is_not_updated() {
    let folder = teams();
    replace_in(&folder, "definitions.json", "\"topic\"", "\"x-random\"");
    let before = contract_texts(&folder);
    folder
        .run("check --offline --update --accept-loss --owner shipping")
        .exits(22);
    assert_eq!(contract_texts(&folder), before);
}

#[test]
fn a_file_keeps_its_encoding_and_line_endings() {
    let as_windows_saves = |text: &str| -> Vec<u8> {
        let text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        text.encode_utf16().flat_map(u16::to_le_bytes).collect()
    };
    let plain = with_a_new_subscriber();
    let windows = with_a_new_subscriber();
    fs::write(
        windows.path(SHIPPING),
        as_windows_saves(&plain.read(SHIPPING)),
    )
    .unwrap();
    plain.run("check --offline --update").exits(0);
    windows.run("check --offline --update").exits(0);
    assert_eq!(
        fs::read(windows.path(SHIPPING)).unwrap(),
        as_windows_saves(&plain.read(SHIPPING))
    );
}

#[test]
fn if_one_file_cannot_be_written_none_is() {
    let folder = with_a_new_subscriber();
    bind(&folder, "orders", "search", "refund.*");
    let mut permissions = fs::metadata(folder.path(SHIPPING)).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(folder.path(SHIPPING), permissions).unwrap();
    let before = contract_texts(&folder);
    folder
        .run("check --offline --update")
        .exits(25)
        .prints("read-only");
    assert_eq!(contract_texts(&folder), before);
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 3);
}

#[test]
fn a_write_that_breaks_off_leaves_the_file_whole() {
    let folder = with_a_new_subscriber();
    folder.write(
        SHIPPING,
        folder.read(SHIPPING) + &"# padding\n".repeat(1_000),
    );
    let before = contract_texts(&folder);
    let update = std::process::Command::new("bash")
        .args([
            "-c",
            "ulimit -f 1; exec \"$0\" check --offline --update",
            BINARY,
        ])
        .current_dir(folder.path(""))
        .output()
        .unwrap();
    assert_eq!(update.status.code(), Some(25));
    assert_eq!(contract_texts(&folder), before);
}
