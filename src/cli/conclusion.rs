//! How `check`, `drill`, `diff --prove` and `archive` end: with a sealed folder and a printed verdict.

use super::{options::Format, output};
use crate::{
    exit::Exit,
    judge::Verdict,
    progress::say,
    report::verdict::{Sealed, github, json, markdown, terminal},
};
use anyhow::Result;

pub fn show(verdict: &Verdict, sealed: Option<&Sealed>, format: Format) -> Result<Exit> {
    say_errors(verdict);
    match format {
        Format::Human => output::print(&terminal::render(verdict, sealed))?,
        Format::Json => output::json(&json::report(verdict, sealed))?,
        Format::Markdown => output::print(&markdown::render(verdict, sealed))?,
    }
    sealed
        .filter(|_| format != Format::Human)
        .map_or(Ok(()), |sealed| point_to(sealed, format))?;
    if std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true") {
        github::annotations(verdict)
            .iter()
            .for_each(|annotation| say(annotation));
    }
    Ok(verdict.exit)
}

/// The digest belongs in the CI log, so it goes to stderr when stdout is meant for a file or a program.
pub fn point_to(sealed: &Sealed, format: Format) -> Result<()> {
    let lines = terminal::evidence(sealed);
    if format == Format::Human {
        return output::print(&(lines + "\n"));
    }
    say(&lines);
    Ok(())
}

pub fn say_errors(verdict: &Verdict) {
    let errors = verdict
        .problems
        .iter()
        .filter(|problem| matches!(problem.exit, Exit::Setup | Exit::Signal(_)));
    errors.for_each(|problem| say(&format!("error: {}", problem.message)));
}
