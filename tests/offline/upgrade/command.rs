//! The arguments, the views and the accept list.

use super::*;

fn with_quorum_queue() -> Folder {
    let folder = Folder::empty();
    folder.write("d.json", json!({"queues": [quorum("q", json!({}))]}));
    folder
}

#[test]
fn wrong_arguments_are_exit_2() {
    let folder = with_quorum_queue();
    let run = |arguments: &str| folder.run(&format!("diff d.json {arguments}")).exits(2);
    run("--from 3.12 --to 4.2").prints("3.13, 4.0, 4.1, 4.2, 4.3");
    run("--from 3.13 --to 9.9").prints("3.13, 4.0, 4.1, 4.2, 4.3");
    run("--from 3.13").prints("--to");
    run("--to 4.2").prints("--from");
    run("--from 3.13 --to 4.2 --rabbitmq 4.1").prints("leave out --rabbitmq");
}

#[test]
fn each_view_has_the_edit_and_where_it_applies() {
    let folder = with_quorum_queue();
    for format in ["human", "markdown", "sarif"] {
        folder
            .run(&format!(
                "diff d.json --from 3.13 --to 4.2 --format {format}"
            ))
            .exits(26)
            .prints("is lost after 21 deliveries")
            .prints("upgrade in place")
            .prints("acts as 0")
            .never_prints("never run");
    }
}

#[test]
fn the_patch_versions_and_what_was_only_read_are_said() {
    let folder = with_quorum_queue();
    folder
        .run("diff d.json --from 3.13 --to 4.0")
        .exits(26)
        .prints("3.13 (3.13.7) to 4.0 (4.0.9)")
        .prints("for 4.0 read from source, never run");
}

#[test]
fn a_finding_can_be_accepted() {
    let folder = with_quorum_queue();
    let diff = "diff d.json --from 3.13 --to 4.2";
    folder.run(&format!("{diff} --write-accept list")).exits(26);
    folder.run(&format!("{diff} --accept list")).exits(0);
    folder.write("d.json", json!({"queues": [quorum("other", json!({}))]}));
    folder.run(&format!("{diff} --accept list")).exits(26);
}

#[test]
fn base_gives_the_old_side() {
    let folder = with_quorum_queue();
    let identity = "-c user.name=test -c user.email=test@example.org -c commit.gpgsign=false";
    for arguments in ["init -q", "add d.json", "commit -q -m first"] {
        let status = std::process::Command::new("git")
            .args(identity.split(' ').chain(arguments.split(' ')))
            .current_dir(folder.path(""))
            .status();
        assert!(status.unwrap().success());
    }
    let diff = "diff --base HEAD d.json --from 3.13 --to 4.2";
    folder.run(diff).exits(26);
    let unlimited = quorum("q", json!({"x-delivery-limit": -1}));
    folder.write("d.json", json!({"queues": [unlimited]}));
    folder.run(diff).exits(0);
}

#[test]
fn a_series_that_cannot_be_installed_is_exit_25() {
    let folder = with_quorum_queue();
    // No installation can be made in a home that is a file.
    let home = folder.path("d.json");
    let variables = [("ROUTEPROOF_HOME", home.to_str().unwrap())];
    folder
        .run_with_env("diff d.json --from 3.13 --to 4.0 --prove", &variables)
        .exits(25)
        .prints("is not installed")
        .never_prints("Proved");
}

#[test]
fn what_no_node_can_show_is_not_called_proved() {
    let definitions = json!({"queues": [quorum("q", json!({"x-delivery-limit": 3.0}))]});
    let arguments = "diff - --from 4.1 --to 4.2 --prove --format json";
    let report = run_with_stdin(arguments, definitions).exits(26).json();
    assert_eq!(report["proof"], Value::Null);
    assert_eq!(report["not_proved"], json!([report["findings"][0]["id"]]));
}
