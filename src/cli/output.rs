//! Results go to stdout, and everything else to stderr.

use crate::progress::say;
use anyhow::{Context, Result};
use std::io::{ErrorKind, Write};

/// Prints a result. Colour is dropped in a pipe and under `NO_COLOR`; a reader that has left is not an error.
pub fn print(text: &str) -> Result<()> {
    let mut stdout = anstream::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error).context("cannot write to stdout"),
        _ => Ok(()),
    }
}

/// Prints one JSON object on one line.
pub fn json(value: &impl serde::Serialize) -> Result<()> {
    let mut line = String::new();
    // JSON lets these stand unescaped, but a terminal would obey them.
    for c in serde_json::to_string(value)?.chars() {
        if c.is_control() { line.push_str(&format!("\\u{:04x}", u32::from(c))) } else { line.push(c) }
    }
    print(&(line + "\n"))
}

pub fn error(error: &anyhow::Error) {
    say(&format!("error: {error:#}"));
}
