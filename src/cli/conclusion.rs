//! Prints the verdict of `check`, `drill` or `diff --prove`, and where its evidence is.

use super::{
    annotate,
    options::{Format, Options},
    output,
};
use crate::{
    exit::Exit,
    judge::Verdict,
    progress::say,
    report::{
        Conclusion,
        update::Update,
        verdict::{Sealed, annotations, json, markdown, sentences::problem_text, terminal},
    },
};
use anyhow::Result;

/// The function that a workflow calls with its verdict. It prints that, and gives the run's exit.
pub fn show_as(options: &Options) -> impl FnOnce(Conclusion) -> Result<Exit> {
    move |conclusion| {
        let verdict = conclusion.verdict;
        say_errors(verdict);
        print(conclusion, options)?;
        let exit = conclusion.update.map_or(verdict.exit, |update| update.exit);
        // After an update that mended everything, nothing is left to point at.
        if exit == verdict.exit {
            annotate::for_github(|| annotations::for_each_cause(verdict));
        }
        Ok(exit)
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

fn print(conclusion: Conclusion, options: &Options) -> Result<()> {
    let Conclusion {
        verdict,
        sealed,
        update,
    } = conclusion;
    match options.format() {
        // This view points to the evidence itself.
        Format::Human => {
            let update = update.map(Update::human).unwrap_or_default();
            return output::print(&(terminal::render(verdict, sealed) + &update));
        }
        Format::Markdown => {
            let update = update.map(Update::markdown).unwrap_or_default();
            output::print(&(markdown::render(verdict, sealed) + &update))?;
        }
        Format::Json if options.wants_sarif() => {
            annotate::print_sarif(annotations::for_each_case(verdict))?
        }
        Format::Json => print_json(conclusion)?,
    }
    match sealed {
        Some(sealed) => point_to(sealed, options.format()),
        None => Ok(()),
    }
}

fn print_json(conclusion: Conclusion) -> Result<()> {
    let report = json::report(conclusion.verdict, conclusion.sealed);
    let Some(update) = conclusion.update else {
        return output::json(&report);
    };
    let mut report = serde_json::to_value(report)?;
    update.add_to(&mut report);
    output::json(&report)
}
