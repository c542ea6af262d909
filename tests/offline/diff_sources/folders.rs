//! `diff --base` of folders, globs and lists of sources.

use super::subscriber;
use crate::{
    diff_base::{commit, git, repository},
    support::*,
};
use std::{fs, os::unix::fs::symlink};

fn two_teams() -> Folder {
    repository(&[
        ("k8s/billing.yaml", &subscriber("billing", "order.*")),
        ("k8s/audit.yaml", &subscriber("audit", "#")),
        ("k8s/mail.yaml", &subscriber("mail", "user.*")),
    ])
}

#[test]
fn a_deleted_file_is_a_loss_however_the_sources_are_named() {
    let folder = two_teams();
    folder.write("routes.toml", "definitions = [\"k8s/*.yaml\"]");
    commit(&folder);
    // The last is what a shell makes of the glob, once the file has gone.
    let ways = [
        "k8s",
        ".",
        "./k8s/",
        "k8s/*.yaml",
        "",
        "k8s/audit.yaml k8s/mail.yaml",
    ];
    for sources in ways {
        folder.run(&format!("diff --base main {sources}")).exits(0);
    }
    fs::remove_file(folder.path("k8s/billing.yaml")).unwrap();
    for sources in ways {
        folder
            .run(&format!("diff --base main {sources} --fail-on loss"))
            .exits(26)
            .prints("billing loses messages")
            .prints("k8s/billing.yaml:");
    }
    folder
        .run("diff --base main k8s/audit.yaml")
        .exits(0)
        .prints("the old side lacks k8s/billing.yaml");
}

#[test]
fn a_new_file_is_a_gain_and_a_moved_one_is_no_change() {
    let folder = two_teams();
    fs::create_dir(folder.path("k8s/teams")).unwrap();
    git(&folder, "mv k8s/mail.yaml k8s/teams/mail.yaml");
    folder.run("diff --base main k8s").exits(0);

    folder.write("k8s/fraud.yaml", subscriber("fraud", "order.*"));
    folder
        .run("diff --base main k8s")
        .exits(26)
        .prints("fraud gains");
    folder.run("diff --base main k8s --fail-on loss").exits(0);
}

#[test]
fn a_new_source_is_ordinary_unless_it_may_have_been_renamed() {
    let folder = two_teams();
    folder.write("other/search.yaml", subscriber("search", "#"));
    folder.write("routes.toml", "definitions = \"k8s\"");
    commit(&folder);
    folder.write("more/fraud.yaml", subscriber("fraud", "order.*"));
    folder.write("routes.toml", "definitions = [\"k8s\", \"more\"]");
    folder
        .run("diff --base main --fail-on loss")
        .exits(0)
        .prints("fraud gains");
    let diff = "diff --base main k8s more --fail-on loss";
    folder.run(diff).exits(0).prints("new since main: more");

    fs::remove_file(folder.path("other/search.yaml")).unwrap();
    folder
        .run(diff)
        .exits(2)
        .prints("may be other/search.yaml under another name");
}

#[test]
fn a_linked_file_is_read_as_it_was() {
    let folder = two_teams();
    folder.write("shared/fraud.yaml", subscriber("fraud", "order.*"));
    symlink("../shared", folder.path("k8s/shared")).unwrap();
    symlink("loop", folder.path("k8s/loop")).unwrap();
    commit(&folder);
    folder.run("diff --base main k8s").exits(0);
    folder.write("shared/fraud.yaml", subscriber("fraud", "payment.*"));
    folder
        .run("diff --base main k8s")
        .exits(26)
        .prints("(main:k8s/shared/fraud.yaml:");
}

#[test]
fn what_git_does_not_hold_is_refused() {
    let diff = "diff --base main k8s";
    let outside = Folder::empty();
    outside.write("fraud.yaml", subscriber("fraud", "#"));
    let linked = two_teams();
    symlink(outside.path(""), linked.path("k8s/outside")).unwrap();
    commit(&linked);
    linked.run(diff).exits(2).prints("outside the repository");

    let ignoring = two_teams();
    ignoring.write(".gitignore", "rendered.yaml");
    ignoring.write("k8s/rendered.yaml", subscriber("fraud", "#"));
    ignoring
        .run(diff)
        .exits(2)
        .prints("git ignores k8s/rendered.yaml");

    let with_submodule = two_teams();
    let some_commit = "1".repeat(40);
    git(
        &with_submodule,
        &format!("update-index --add --cacheinfo 160000,{some_commit},k8s/shared"),
    );
    git(&with_submodule, "commit --message Submodule");
    with_submodule.run(diff).exits(2).prints("in a submodule");

    let with_pointer = two_teams();
    with_pointer.write(
        "k8s/mail.yaml",
        "version https://git-lfs.github.com/spec/v1\n",
    );
    commit(&with_pointer);
    with_pointer.write("k8s/mail.yaml", subscriber("mail", "#"));
    with_pointer.run(diff).exits(2).prints("Git LFS");
}

#[test]
fn what_was_removed_is_annotated_in_its_own_file() {
    let folder = two_teams();
    folder.write(
        "k8s/mail.yaml",
        subscriber("mail", "user.*").split("---").next().unwrap(),
    );
    let sarif = folder
        .run("diff --base main k8s --format sarif")
        .exits(26)
        .json();
    let place = &sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], "k8s/mail.yaml");
}
