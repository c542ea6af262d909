//! `diff` in a pull request: against a git revision, with settings, SARIF and annotations.

use crate::support::*;
use serde_json::json;
use std::{fs, os::unix::fs::symlink, process::Command};

const RENAMED: &str = include_str!("../data/shop/renamed-binding.json");
const CONTRACT: &str = "definitions = \"definitions.json\"\n";

/// Runs git in `folder`, free of the user's settings. `arguments` are split at spaces.
pub fn git(folder: &Folder, arguments: &str) {
    let output = Command::new("git")
        .args(["-c", "user.name=Test", "-c", "user.email=test@example.com"])
        .args(arguments.split_whitespace())
        .current_dir(folder.path(""))
        .env("GIT_CONFIG_GLOBAL", "/dev/null")
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
}

pub fn commit(folder: &Folder) {
    git(folder, "add --all");
    git(folder, "commit --allow-empty --message Change");
}

/// A repository whose branch `main` has these files.
pub fn repository(files: &[(&str, &str)]) -> Folder {
    let folder = Folder::empty();
    git(&folder, "init --initial-branch main");
    for (name, contents) in files {
        folder.write(name, contents);
    }
    commit(&folder);
    folder
}

#[test]
fn a_file_is_compared_with_its_past_and_nothing_is_touched() {
    let folder = repository(&[("mq/definitions.json", SHOP)]);
    let diff = "diff --base main mq/definitions.json";
    folder.run(diff).exits(0);

    folder.write("mq/definitions.json", RENAMED);
    let index = fs::read(folder.path(".git/index")).unwrap();
    folder
        .run(diff)
        .exits(26)
        .prints("(order.*.created) (main:mq/definitions.json:130)")
        .prints("(order.*.placed) (mq/definitions.json:130)");
    assert_eq!(folder.read("mq/definitions.json"), RENAMED);
    assert_eq!(fs::read(folder.path(".git/index")).unwrap(), index);

    let from_elsewhere = folder.path("mq/definitions.json");
    let arguments = ["diff", "--base", "main", from_elsewhere.to_str().unwrap()];
    run_arguments(arguments, "").exits(26);
}

#[test]
fn the_old_contract_names_the_old_definitions() {
    let folder = repository(&[
        ("team/routes.toml", "definitions = \"../old/shop.json\""),
        ("old/shop.json", SHOP),
    ]);
    fs::remove_dir_all(folder.path("old")).unwrap();
    folder.write("team/routes.toml", CONTRACT);
    folder.write("team/definitions.json", RENAMED);
    folder
        .run("diff --base HEAD team/routes.toml")
        .exits(26)
        .prints("silently stops reaching billing");
}

#[test]
fn a_link_is_followed_to_where_it_led_then() {
    let folder = repository(&[("v1/shop.json", SHOP), ("v2/shop.json", RENAMED)]);
    symlink("v1", folder.path("current")).unwrap();
    commit(&folder);
    folder.run("diff --base main current/shop.json").exits(0);
    fs::remove_file(folder.path("current")).unwrap();
    symlink("v2", folder.path("current")).unwrap();
    folder.run("diff --base main current/shop.json").exits(26);
}

#[test]
fn a_new_contract_is_compared_and_new_definitions_are_not() {
    let folder = repository(&[("definitions.json", SHOP)]);
    folder.write("routes.toml", CONTRACT);
    folder.write("definitions.json", RENAMED);
    folder
        .run("diff --base main")
        .exits(26)
        .prints("routes.toml is new since main");

    folder.write("moved.json", RENAMED);
    folder
        .run("diff --base main moved.json --fail-on loss")
        .exits(2)
        .prints("at main: moved.json does not exist in that revision");
}

#[test]
fn a_revision_that_cannot_be_read_is_explained() {
    let folder = repository(&[("definitions.json", SHOP)]);
    commit(&folder);
    folder
        .run("diff --base mian definitions.json")
        .exits(2)
        .prints("has no revision mian")
        .never_prints("shallow");

    git(&folder, "clone --no-local --depth 1 . shallow");
    folder
        .run("diff --base HEAD~1 shallow/definitions.json")
        .exits(2)
        .prints("This is a shallow clone");

    let plain = Folder::empty();
    plain.write("definitions.json", SHOP);
    plain
        .run("diff --base main definitions.json")
        .exits(2)
        .prints("needs a git repository");
}

#[test]
fn what_has_no_revisions_is_refused() {
    let folder = repository(&[
        ("definitions.json", SHOP),
        ("routes.toml", "definitions = \"-\""),
    ]);
    folder.write("routes.toml", CONTRACT);
    for (arguments, reason) in [
        ("--base=--all definitions.json", "takes a git revision"),
        ("--base main -", "has no revisions"),
        ("--base main", "has no revisions"),
        (
            "definitions.json definitions.json definitions.json",
            "either",
        ),
    ] {
        let diff = folder.run(&format!("diff {arguments}"));
        diff.exits(2).prints(reason);
    }
}

#[test]
fn the_contract_has_the_settings_and_a_flag_beats_it() {
    let folder = repository(&[("routes.toml", CONTRACT), ("definitions.json", SHOP)]);
    let with_settings = |settings: &str| {
        folder.write("routes.toml", format!("{CONTRACT}[diff]\n{settings}"));
    };
    let mut changed = shop_with_bindings("billing", &["order.*.refunded"]);
    changed["queues"][0]["arguments"]["x-expires"] = json!(3_600_000);
    folder.write("definitions.json", changed);
    folder.run("diff --base main").exits(26);

    with_settings("fail_on = \"loss\"");
    folder.run("diff --base main").exits(0);
    folder.run("diff --base main --fail-on change").exits(26);

    with_settings("fail_on = \"loss\"\nstrict = true");
    folder.run("diff --base main").exits(26);

    with_settings("strict = true\naccept = \"accepted.txt\"");
    folder.run("diff --base main").exits(2);
    folder
        .run("diff --base main --write-accept accepted.txt")
        .exits(26);
    folder.run("diff --base main").exits(0);
}

#[test]
fn sarif_and_annotations_point_at_the_new_file() {
    let folder = repository(&[("definitions.json", SHOP)]);
    folder.write("definitions.json", RENAMED);
    let diff = "diff --base main definitions.json";
    let sarif = folder.run(&format!("{diff} --format sarif")).exits(26);
    let result = &sarif.json()["runs"][0]["results"][0];
    assert_eq!(result["ruleId"], "diff-silent-loss");
    assert_eq!(result["level"], "error");
    assert_eq!(
        result["locations"][0]["physicalLocation"],
        json!({"artifactLocation": {"uri": "definitions.json"}, "region": {"startLine": 130}})
    );

    let on_github = folder.run_with_env(diff, &[("GITHUB_ACTIONS", "true")]);
    let command = "::error file=definitions.json,line=130,title=Silent loss::";
    assert!(on_github.stderr.contains(command), "{}", on_github.stderr);
    folder.run(diff).never_prints("::error");
}

#[test]
fn markdown_has_a_picture_of_each_cause() {
    let diff = run("diff shop/base.json shop/renamed-binding.json --format markdown");
    let (_, picture) = diff.stdout.split_once("```mermaid").unwrap();
    for expected in ["orders", "billing", "created", "placed"] {
        assert!(picture.contains(expected), "{picture}");
    }
}

#[test]
fn markdown_fits_a_comment_however_long_the_names_are() {
    let name = |number: usize| format!("{}{number}", "#".repeat(250));
    let queues = |arguments| -> Vec<_> {
        let queue = |number| json!({"name": name(number), "arguments": arguments});
        (0..100).map(queue).collect()
    };
    let bindings: Vec<_> = (0..100)
        .map(|number| binding("amq.direct", &name(number), &name(number)))
        .collect();
    let folder = Folder::empty();
    folder.write(
        "old.json",
        json!({"queues": queues(json!({})), "bindings": bindings}),
    );
    folder.write(
        "new.json",
        json!({"queues": queues(json!({"x-max-length": 5}))}),
    );
    let diff = folder.run("diff old.json new.json --format markdown");
    assert!(diff.stdout.len() < 65_536, "{}", diff.stdout.len());
    diff.exits(26)
        .prints("100 changes")
        .prints("more; `routeproof diff` lists them all")
        .prints("Not compared");
}
