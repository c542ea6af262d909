//! A verdict for a pull-request comment or a job summary.

use super::{
    Line, Sealed, alterations, at_most, contract_line, coverage, place, problem_label, story,
    tally, title, worth_telling,
};
use crate::{
    judge::Verdict,
    report::markdown_table,
    text::{count, markdown},
};

/// GitHub cuts a comment off at 65,536 characters.
const MAX_BYTES: usize = 50_000;
const MAX_ASIDES: usize = 20;

pub fn render(verdict: &Verdict, sealed: Option<&Sealed>) -> String {
    let (command, status) = (&verdict.run.command, verdict.status.name().to_uppercase());
    let mut text = format!(
        "## routeproof {command}: {status}\n\n{}.\n\n",
        markdown(&tally(verdict))
    );
    for problem in &verdict.problems {
        text.extend(
            problem
                .message
                .lines()
                .map(|line| format!("**{}** {}\n\n", problem_label(problem), markdown(line))),
        );
    }
    let drills = verdict.drills();
    if !drills.is_empty() {
        let rows = drills.iter().map(|(name, status, _)| [name, status.name()]);
        let rows: Vec<_> = [["Drill", "Verdict"]]
            .into_iter()
            .chain(rows)
            .map(|row| row.map(String::from))
            .collect();
        text += &(markdown_table(&rows) + "\n");
    }
    let told = worth_telling(verdict);
    for (position, case) in told.iter().enumerate() {
        if text.len() > MAX_BYTES {
            text += &format!(
                "And {} that did not pass.\n\n",
                count(told.len() - position, "more case")
            );
            break;
        }
        let heading = Line {
            text: title(case),
            place: place(verdict.run.contract.as_ref(), contract_line(case)),
        };
        text += &format!(
            "**{}** {}\n\n{}\n",
            case.status.name().to_uppercase(),
            inline(&heading),
            list(&story(verdict, case))
        );
    }
    let altered = Some(alterations(verdict)).filter(|altered| !altered.is_empty());
    for (summary, lines) in [
        coverage(verdict),
        altered.map(|lines| ("Altered in the clone".into(), lines)),
    ]
    .into_iter()
    .flatten()
    {
        text += &match lines.is_empty() {
            true => format!("{summary}\n\n"),
            false => format!(
                "<details><summary>{summary}</summary>\n\n{}\n</details>\n\n",
                list(&at_most(MAX_ASIDES, lines))
            ),
        };
    }
    if let Some(Sealed { folder, digest }) = sealed {
        text += &format!(
            "Evidence: {}, digest `sha256:{digest}`\n",
            markdown(&folder.to_string_lossy())
        );
    }
    text
}

fn inline(line: &Line) -> String {
    markdown(&line.text)
        + &line
            .place
            .as_ref()
            .map(|place| format!(" ({})", markdown(place)))
            .unwrap_or_default()
}

/// A zero-width space keeps a name such as `- x` or `1. x` from starting a list of its own.
fn list(lines: &[Line]) -> String {
    let guard = |line: &Line| {
        if line.text.starts_with(char::is_alphabetic) {
            ""
        } else {
            "&#8203;"
        }
    };
    lines
        .iter()
        .map(|line| format!("- {}{}\n", guard(line), inline(line)))
        .collect()
}
