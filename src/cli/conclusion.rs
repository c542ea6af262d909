//! Prints the verdict of `check`, `drill` or `diff --prove`, and where its evidence is.

use super::{options::Format, output};
use crate::{
    exit::Exit,
    judge::Verdict,
    progress::say,
    report::verdict::{Sealed, github, json, markdown, sentences::problem_text, terminal},
};
use anyhow::Result;

/// The function that a workflow calls with its verdict. It prints that, and gives the run's exit.
pub fn show_as(format: Format) -> impl FnOnce(&Verdict, Option<&Sealed>) -> Result<Exit> {
    move |verdict, sealed| {
        say_errors(verdict);
        print(verdict, sealed, format)?;
        if is_in_github_actions() {
            for annotation in github::annotations(verdict) {
                say(&annotation);
            }
        }
        Ok(verdict.exit)
    }
}

/// Says where the evidence is. Its digest belongs in the CI log, so it goes to stderr when stdout
/// is meant for a file or a program.
pub fn point_to(sealed: &Sealed, format: Format) -> Result<()> {
    let lines = terminal::evidence(sealed);
    if format == Format::Human {
        return output::print(&(lines + "\n"));
    }
    say(&lines);
    Ok(())
}

/// Puts setup problems and signals on stderr, where the errors of every other command go.
pub fn say_errors(verdict: &Verdict) {
    for problem in &verdict.problems {
        if problem.is_command_error() {
            say(&format!("error: {}", problem_text(problem)));
        }
    }
}

fn print(verdict: &Verdict, sealed: Option<&Sealed>, format: Format) -> Result<()> {
    match format {
        // This view ends by pointing to the evidence itself.
        Format::Human => return output::print(&terminal::render(verdict, sealed)),
        Format::Json => output::json(&json::report(verdict, sealed))?,
        Format::Markdown => output::print(&markdown::render(verdict, sealed))?,
    }
    match sealed {
        Some(sealed) => point_to(sealed, format),
        None => Ok(()),
    }
}

fn is_in_github_actions() -> bool {
    std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true")
}
