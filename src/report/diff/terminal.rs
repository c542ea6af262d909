//! A diff for a terminal.

use super::{
    outline::{self, ProofView},
    upgrade,
};
use crate::{
    analysis::diff::{Change, Diff, VhostChange},
    report::verdict,
    text::printable,
};
use anstyle::{AnsiColor, Style};

pub fn render(diff: &Diff, proof: &ProofView) -> String {
    let changes = diff.changes();
    let mut text = String::new();
    for &found in &changes {
        text += &heading(diff, found);
        if !found.is_accepted {
            text += &causes_and_examples(found.change);
            for note in upgrade::notes(diff, found.change) {
                text += &indented(&note);
            }
        }
        text.push('\n');
    }
    let mut sections = outline::sections(diff);
    sections.extend(outline::risk_section(diff));
    for section in sections {
        text += &format!("{}:\n", section.heading);
        for line in &section.lines {
            text += &indented(line);
        }
        text.push('\n');
    }
    text += &format!("{}\n", outline::summary(diff, &changes));
    for sentence in outline::closing(diff, proof) {
        text += &format!("{}\n", printable(&sentence));
    }
    if let Some(run) = &proof.run
        && !run.is_proved()
    {
        text += &format!("\n{}", verdict::terminal::render(&run.verdict, None));
    }
    text
}

/// `SILENT LOSS  billing loses messages   fcb6ccd7f55c`
fn heading(diff: &Diff, found: VhostChange) -> String {
    let colour = if found.change.effect.is_loss() && !found.is_accepted {
        AnsiColor::Red
    } else {
        AnsiColor::Green
    };
    let bold = Style::new().bold().fg_color(Some(colour.into()));
    let dim = Style::new().dimmed();
    format!(
        "{bold}{}{bold:#}  {}   {dim}{}{dim:#}\n",
        outline::label(found).to_uppercase(),
        printable(&outline::title(diff, found)),
        found.change.id
    )
}

fn causes_and_examples(change: &Change) -> String {
    let mut text = String::new();
    for cause in outline::cause_lines(change) {
        text += &indented(&cause);
    }
    for example in outline::shown_examples(change) {
        text += &indented(&example.message);
        text += &format!("    before  {}\n", printable(&example.before));
        text += &format!("    after   {}\n", printable(&example.after));
    }
    if let Some(more) = outline::more_examples(change) {
        text += &indented(&more);
    }
    text
}

fn indented(line: &str) -> String {
    format!("  {}\n", printable(line))
}
