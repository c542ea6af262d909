//! The README's commands, run as written.

use crate::support::*;
use std::{fs, path::Path};

/// In a `sh` block a command must exit 0, or with the code in its comment. A `console` block also shows its output.
#[test]
fn the_readmes_commands_do_what_it_says() {
    let dir = Dir::on(&SHARED.server).with("LAB_AMQP_VHOST", &unique("lab"));
    copy_files(&Path::new(ROOT).join("examples"), &dir.path("examples"));
    let readme = fs::read_to_string(Path::new(ROOT).join("README.md")).unwrap();
    let (mut latest, mut commands) = (None::<Ran>, 0);
    for line in readme
        .split("```")
        .skip(1)
        .step_by(2)
        .flat_map(|block| block.lines().skip(1).chain(["```"]))
    {
        if let Some(command) = line.trim_start_matches("$ ").strip_prefix("routeproof ") {
            let ran = dir.shell(&format!("\"$ROUTEPROOF\" {command}"));
            let code = command
                .split_once("exits ")
                .map_or(0, |(_, rest)| rest[..2].parse().unwrap());
            latest = Some(ran.exits(code)).filter(|_| line.starts_with('$'));
            commands += 1;
        } else if line == "```" {
            latest = None;
        } else if let Some(lasting) = line
            .split(" on RabbitMQ")
            .next()
            .filter(|line| *line != "...")
        {
            latest = latest.map(|ran| ran.says(lasting));
        }
    }
    assert!(commands >= 7, "only {commands} commands were found");
}
