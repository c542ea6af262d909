//! Results go to stdout, and everything else to stderr.

use super::options::Format;
use crate::{
    progress::say,
    report,
    text::{markdown, printable, without_logins, without_workflow_commands},
};
use anyhow::{Context, Result};
use std::io::{ErrorKind, Write};

/// Prints a result. Colour is dropped in a pipe and under `NO_COLOR`. A reader that has left, as
/// `head` does, is not an error.
pub fn print(text: &str) -> Result<()> {
    let mut stdout = anstream::stdout().lock();
    match stdout
        .write_all(without_workflow_commands(text).as_bytes())
        .and_then(|()| stdout.flush())
    {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(error).context("cannot write to stdout")
        }
        _ => Ok(()),
    }
}

/// Prints one JSON object on one line.
pub fn json(value: &impl serde::Serialize) -> Result<()> {
    let mut line = String::new();
    // JSON lets some control characters stand unescaped, but a terminal would obey them.
    for c in serde_json::to_string(value)?.chars() {
        if c.is_control() {
            line.push_str(&format!("\\u{:04x}", u32::from(c)))
        } else {
            line.push(c)
        }
    }
    print(&(line + "\n"))
}

/// A short result: `lines` for people, or `value` for programs.
pub fn lines(lines: &[String], value: &serde_json::Value, format: Format) -> Result<()> {
    let text: String = match format {
        Format::Json => return json(value),
        Format::Human => lines
            .iter()
            .map(|line| format!("{}\n", printable(line)))
            .collect(),
        Format::Markdown => lines
            .iter()
            .map(|line| format!("- {}\n", markdown(line.trim())))
            .collect(),
    };
    print(&text)
}

/// The first of `rows` is the header.
pub fn table<const N: usize>(rows: &[[String; N]], format: Format) -> Result<()> {
    match format {
        Format::Markdown => print(&report::markdown_table(rows)),
        Format::Human | Format::Json => print(&report::table(rows)),
    }
}

pub fn error(error: &anyhow::Error) {
    // A user may give an address where a file belongs, and an error names its file.
    say(&without_logins(&format!("error: {error:#}")));
}
