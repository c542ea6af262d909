use crate::run;
use std::process::{Command, Stdio};

#[test]
fn an_address_in_the_wrong_place_does_not_show_its_password() {
    for command in [
        "lint me:hunter2@host:15672",
        "check http://me:hunter2@host",
        "verify http://me:hunter2@host",
        "matrix amqp://me:hunter2@host",
    ] {
        let run = run(&command.split(' ').collect::<Vec<_>>(), "");
        assert!(
            run.code == 2 && run.stderr.contains("host") && !run.stderr.contains("hunter2"),
            "{}",
            run.stderr
        );
    }
}

#[test]
fn junit_overwrites_only_xml() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("file");
    let check = || {
        run(
            &[
                "check",
                "shop/routes.toml",
                "--offline",
                "--junit",
                path.to_str().unwrap(),
            ],
            "",
        )
        .code
    };
    assert_eq!([check(), check()], [0, 0]);
    std::fs::write(&path, "precious").unwrap();
    assert_eq!(
        (check(), std::fs::read_to_string(&path).unwrap()),
        (2, "precious".into())
    );
}

#[test]
fn help_completions_and_the_man_page_cover_the_commands() {
    for arguments in [&["--help"][..], &["completions", "zsh"], &["man"]] {
        let run = run(arguments, "");
        assert!(
            run.code == 0
                && ["republish", "audit"]
                    .iter()
                    .all(|name| run.stdout.contains(name)),
            "{arguments:?}"
        );
    }
}

#[test]
fn a_closed_pipe_ends_quietly_with_the_commands_own_code() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = Command::new(env!("CARGO_BIN_EXE_routeproof"));
    command.args([
        "diff",
        "examples/definitions.json",
        "examples/renamed-binding.json",
    ]);
    let output = command
        .stdout(writer)
        .stderr(Stdio::piped())
        .output()
        .unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(26), vec![]));
}
