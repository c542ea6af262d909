//! The README's commands, run as written.

use crate::support::*;
use std::fs;

/// A command must exit 0, unless its comment says something like `exits 26`.
fn expected_exit_code(command: &str) -> i32 {
    match command.split_once("exits ") {
        Some((_, rest)) => rest[..2].parse().unwrap(),
        None => 0,
    }
}

/// Runs each `routeproof` command of a code block, and returns how many there were.
///
/// The lines after a command with a `$` prompt are its output, in which `...` stands for any lines.
fn run_code_block(workspace: &Workspace, block: &str) -> usize {
    let mut commands = 0;
    let mut prompted: Option<Finished> = None;
    // The first line names the block's language.
    for line in block.lines().skip(1) {
        if let Some(arguments) = line.trim_start_matches("$ ").strip_prefix("routeproof ") {
            let finished = workspace
                .shell(&format!("\"$ROUTEPROOF\" {arguments}"))
                .exits(expected_exit_code(arguments));
            prompted = line.starts_with('$').then_some(finished);
            commands += 1;
        } else if line != "..." {
            // The broker's version, and the run folder that follows it, differ between runs.
            let stable_part = line.split(" on RabbitMQ").next().unwrap();
            prompted = prompted.map(|finished| finished.prints(stable_part));
        }
    }
    commands
}

#[test]
fn the_readmes_commands_do_what_it_says() {
    let workspace = Workspace::on(shared_broker()).with_env("LAB_AMQP_VHOST", &unique_name("lab"));
    copy_folder(&project_path("examples"), &workspace.path("examples"));
    let readme = fs::read_to_string(project_path("README.md")).unwrap();

    let mut commands = 0;
    for block in readme.split("```").skip(1).step_by(2) {
        commands += run_code_block(&workspace, block);
    }
    assert!(commands >= 7, "only {commands} commands were found");
}
