//! Writes down what a user sees of a series of shell commands, for a snapshot.

use super::BINARY;
use serde_json::Value;
use std::{
    env,
    path::Path,
    process::{Command, Stdio},
};

/// Runs `command_line` in `bash`, where `routeproof` is the binary under test. The result has the
/// command line, its stdout, its stderr and its exit code.
pub fn record(mut bash: Command, command_line: &str) -> String {
    let folder = Path::new(BINARY).parent().unwrap().display();
    let output = bash
        .args(["-c", command_line])
        .env("PATH", format!("{folder}:{}", env::var("PATH").unwrap()))
        // These would change the width and the colours of the output.
        .env_remove("COLUMNS")
        .env_remove("CLICOLOR_FORCE")
        .stdin(Stdio::null())
        .output()
        .unwrap();
    let stdout = pretty_if_json(String::from_utf8(output.stdout).unwrap());
    let stderr = String::from_utf8(output.stderr).unwrap();

    let mut transcript = format!("$ {command_line}\n{stdout}");
    if !stderr.is_empty() {
        transcript += &format!("[stderr]\n{stderr}");
    }
    transcript + &format!("[exit {}]\n\n", output.status.code().unwrap())
}

/// A JSON result is one line. It is spread out here, with sorted keys, so that a diff is readable.
fn pretty_if_json(stdout: String) -> String {
    let is_one_line = stdout.ends_with('\n') && stdout.lines().count() == 1;
    match serde_json::from_str::<Value>(&stdout) {
        Ok(value) if is_one_line => format!("{value:#}\n"),
        _ => stdout,
    }
}
