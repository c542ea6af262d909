//! What holds for the command line as a whole: slips in the arguments, help, and pipes.

use crate::support::*;
use std::{fs, io, process::Command};

#[test]
fn an_address_in_the_wrong_place_does_not_show_its_password() {
    for command in [
        "lint me:hunter2@host:15672",
        "check http://me:hunter2@host",
        "verify http://me:hunter2@host",
        "matrix amqp://me:hunter2@host",
    ] {
        let error = run(command).exits(2).never_prints("hunter2").stderr;
        assert!(error.contains("host"), "{error}");
    }
}

#[test]
fn junit_overwrites_only_xml() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("file");
    let arguments = [
        "check",
        "shop/routes.toml",
        "--offline",
        "--junit",
        file.to_str().unwrap(),
    ];
    run_arguments(arguments, "").exits(0).prints("5 passed");
    // This run replaces the XML of the first.
    run_arguments(arguments, "").exits(0);

    fs::write(&file, "precious").unwrap();
    run_arguments(arguments, "").exits(2);
    assert_eq!(fs::read_to_string(&file).unwrap(), "precious");
}

#[test]
fn help_completions_and_the_man_page_cover_the_commands() {
    for arguments in ["--help", "completions zsh", "man"] {
        let text = run(arguments).exits(0).stdout;
        assert!(text.contains("republish"), "{arguments}");
        assert!(text.contains("audit"), "{arguments}");
    }
}

#[test]
fn help_shows_only_the_options_that_apply_and_the_others_are_still_taken() {
    run("lint --help")
        .exits(0)
        .prints("--vhost")
        .never_prints("--url")
        .never_prints("--artifacts");
    run("check --help")
        .exits(0)
        .prints("--url")
        .prints("--artifacts");
    run("broker down --help")
        .exits(0)
        .prints("--format")
        .never_prints("--vhost");
    run("lint shop/base.json --artifacts nowhere --url amqp://unused").exits(0);
    run("--format json --vhost shop lint shop/base.json")
        .exits(0)
        .prints("\"findings\"");
}

#[test]
fn a_closed_pipe_ends_quietly_with_the_commands_own_code() {
    let (reader, writer) = io::pipe().unwrap();
    drop(reader);
    let output = Command::new(BINARY)
        .args([
            "diff",
            "examples/definitions.json",
            "examples/renamed-binding.json",
        ])
        .stdout(writer)
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(26));
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
}
