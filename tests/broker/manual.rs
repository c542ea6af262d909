//! The commands of the README and of the tutorial, run as written.
//!
//! A code block is acted on by its language:
//!
//! - `console`: each `$` line is run, and must print the lines after it. `...` stands for any lines.
//! - `sh`: each line that starts with `routeproof` is run.
//! - `diff file=NAME`: its `-` lines in that file are replaced with its `+` lines.
//! - Any other with `file=NAME`: it is saved as that file.
//!
//! A command must exit 0, unless its comment says something like `exits 26`.

use crate::support::*;
use regex::Regex;
use std::{env, fs, path::Path};

/// Follows a page in a workspace, as a reader would.
struct Reader {
    workspace: Workspace,
    commands_run: usize,
}

impl Reader {
    fn new() -> Reader {
        let binaries = Path::new(BINARY).parent().unwrap().display();
        let workspace = Workspace::on(shared_broker())
            .with_env("PATH", &format!("{binaries}:{}", env::var("PATH").unwrap()))
            .with_env("LAB_AMQP_VHOST", &unique_name("lab"))
            .with_env("GIT_CONFIG_GLOBAL", "/dev/null")
            .with_env("GIT_AUTHOR_NAME", "test")
            .with_env("GIT_AUTHOR_EMAIL", "test@example.com")
            .with_env("GIT_COMMITTER_NAME", "test")
            .with_env("GIT_COMMITTER_EMAIL", "test@example.com");
        Reader {
            workspace,
            commands_run: 0,
        }
    }

    fn follow(&mut self, page: &str) {
        let text = fs::read_to_string(project_path(page)).unwrap();
        for block in text.split("```").skip(1).step_by(2) {
            let (label, body) = block.split_once('\n').unwrap();
            match label.split_once(" file=") {
                Some(("diff", name)) => self.edit(name, body),
                Some((_, name)) => self.save(name, body),
                None if label == "console" => self.run_with_output(body),
                None if label == "sh" => self.run_routeproof_lines(body),
                None => {}
            }
        }
    }

    fn save(&self, name: &str, contents: &str) {
        fs::create_dir_all(self.workspace.path(name).parent().unwrap()).unwrap();
        self.workspace.write(name, contents);
    }

    fn edit(&self, name: &str, diff: &str) {
        let side = |mark: char| -> String {
            let lines = diff.split_inclusive('\n');
            let with_mark = lines.filter_map(|line| match line {
                "\n" => Some(line),
                _ => line.strip_prefix([' ', mark]),
            });
            with_mark.collect()
        };
        let text = self.workspace.read(name);
        let old = side('-');
        assert_eq!(text.matches(&old).count(), 1, "{old}in {name}:\n{text}");
        self.workspace.write(name, text.replace(&old, &side('+')));
    }

    fn run_routeproof_lines(&mut self, block: &str) {
        for line in block.lines().filter(|line| line.starts_with("routeproof ")) {
            self.run(line);
        }
    }

    fn run_with_output(&mut self, block: &str) {
        for part in format!("\n{block}").split("\n$ ").skip(1) {
            let (command, shown) = part.split_once('\n').unwrap_or((part, ""));
            let printed = self.run(command);
            assert!(
                is_shown_truly(shown, &printed),
                "the page shows\n{shown}\nbut `{command}` prints\n{printed}"
            );
        }
    }

    /// Returns stdout and stderr together, as a terminal shows them.
    fn run(&mut self, command: &str) -> String {
        let exit_code = match command.split_once("exits ") {
            Some((_, rest)) => rest[..2].parse().unwrap(),
            None => 0,
        };
        self.commands_run += 1;
        let finished = self.workspace.shell(&format!("exec 2>&1\n{command}"));
        finished.exits(exit_code).stdout
    }
}

/// Whether `printed` has exactly the lines of `shown`, apart from what differs between runs.
fn is_shown_truly(shown: &str, printed: &str) -> bool {
    let varying = r"RabbitMQ [0-9]+\.[0-9]+\.[0-9]+|[0-9]{8}T[0-9]{6}Z-[0-9a-f]+|[0-9a-f]{64}";
    let varying = Regex::new(varying).unwrap();
    let mut pattern = String::from("^");
    for line in varying.replace_all(shown, "VARIES").lines() {
        match line.trim() {
            "..." => pattern += "(?:.*\n)*",
            _ => pattern += &format!("{}\n", regex::escape(line)),
        }
    }
    let pattern = Regex::new(&(pattern + "$")).unwrap();
    pattern.is_match(&varying.replace_all(printed, "VARIES"))
}

#[test]
fn the_readmes_commands_do_what_it_says() {
    let mut reader = Reader::new();
    copy_folder(
        &project_path("examples"),
        &reader.workspace.path("examples"),
    );
    reader.follow("README.md");
    assert!(reader.commands_run >= 7, "{} commands", reader.commands_run);
}

#[test]
fn the_tutorial_leads_to_a_check_that_passes_and_that_fails_on_a_loss() {
    let mut reader = Reader::new();
    reader.follow("docs/tutorial.md");
    assert!(
        reader.commands_run >= 12,
        "{} commands",
        reader.commands_run
    );

    // The tutorial's workflow calls the action, which runs this script.
    let workspace = reader.workspace.with_env("ROUTEPROOF_BASE", "main");
    let gate = format!("bash '{}'", project_path("ci/gate").display());
    workspace.shell(&gate).exits(0);
    let renamed = workspace
        .read("definitions.json")
        .replace("order.#", "orders.#");
    workspace.write("definitions.json", renamed);
    workspace.shell(&gate).exits(26).prints("audit");
}

#[test]
fn output_that_differs_from_the_page_is_noticed() {
    let printed = "one\ntwo\nthree on RabbitMQ 4.2.5\n";
    assert!(is_shown_truly("...\nthree on RabbitMQ 4.1.3\n", printed));
    assert!(!is_shown_truly("one\nthree on RabbitMQ 4.1.3\n", printed));
    assert!(!is_shown_truly("...\ntwo\n", printed));
    assert!(!is_shown_truly("two\n...\none\n...\n", printed));
    assert!(!is_shown_truly("", printed));
}
