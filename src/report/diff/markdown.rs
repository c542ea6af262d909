//! A diff as Markdown that fits a pull-request comment.

use super::{
    outline::{self, ProofView, Section},
    upgrade,
};
use crate::{
    analysis::diff::{Change, Diff, VhostChange},
    report::{GITHUB_COMMENT_LIMIT, picture::mermaid_block},
    text::markdown as escape,
};

/// One list, picture or paragraph gets no more than this, however long the names in it are.
const MAX_BLOCK_BYTES: usize = 6_000;

/// Longer text is cut. An escaped character takes at most 10 bytes.
const MAX_CHARACTERS: usize = MAX_BLOCK_BYTES / 12;

/// Enough for the line that counts the changes that are not shown, and for a bot's own signature.
const SPARE_BYTES: usize = 1_000;

pub fn render(diff: &Diff, proof: &ProofView) -> String {
    let changes = diff.changes();
    let mut opening = String::from("### Routing changes\n\n");
    if let Some(risks) = outline::risk_section(diff) {
        opening += &section(&risks);
    }
    opening += &format!("**{}**\n\n", escape(&outline::summary(diff, &changes)));

    let mut ending: String = outline::sections(diff).iter().map(section).collect();
    let closing = outline::closing(diff, proof).into_iter();
    ending += as_many_as_fit(closing.map(|sentence| inline(&sentence) + " ")).trim_end();
    ending.push('\n');

    let room = GITHUB_COMMENT_LIMIT.saturating_sub(opening.len() + ending.len() + SPARE_BYTES);
    opening + &entries(diff, &changes, room) + &ending
}

/// As many changes as fit into `room` bytes, the gravest first.
fn entries(diff: &Diff, changes: &[VhostChange], room: usize) -> String {
    let mut text = String::new();
    for (position, &found) in changes.iter().enumerate() {
        let entry = entry(diff, found);
        if text.len() + entry.len() > room {
            let hidden = changes.len() - position;
            text += &format!("And {hidden} more; `routeproof diff` lists them all.\n\n");
            break;
        }
        text += &entry;
    }
    text
}

fn entry(diff: &Diff, found: VhostChange) -> String {
    let mut text = format!(
        "#### {}: {} (`{}`)\n\n",
        outline::label(found),
        inline(&outline::title(diff, found)),
        found.change.id
    );
    if !found.is_accepted {
        text += &examples_and_causes(found.change);
        for note in upgrade::notes(diff, found.change) {
            text += &format!("{}\n\n", inline(&note));
        }
    }
    if !found.is_accepted && found.change.is_of_routing() {
        let picture = diff.picture(found);
        let block = mermaid_block(&picture);
        if !picture.is_empty() && block.len() <= MAX_BLOCK_BYTES {
            text += &format!("{block}\n");
        }
    }
    text
}

fn examples_and_causes(change: &Change) -> String {
    let mut lines = outline::cause_lines(change);
    if change.examples.is_empty() {
        return bullet_list(&lines);
    }
    let mut table = String::from("| Message | Before | After |\n|---|---|---|\n");
    for example in outline::shown_examples(change) {
        table += &format!(
            "| {} | {} | {} |\n",
            inline(&example.message),
            inline(&example.before),
            inline(&example.after)
        );
    }
    lines.extend(outline::more_examples(change));
    format!("{table}\n{}", bullet_list(&lines))
}

fn section(section: &Section) -> String {
    format!("**{}**\n\n{}", section.heading, bullet_list(&section.lines))
}

/// The list, and the empty line that ends it.
fn bullet_list(lines: &[String]) -> String {
    as_many_as_fit(lines.iter().map(|line| format!("- {}\n", inline(line)))) + "\n"
}

fn as_many_as_fit(parts: impl Iterator<Item = String>) -> String {
    let mut text = String::new();
    for part in parts {
        if text.len() + part.len() > MAX_BLOCK_BYTES {
            return text + "\nAnd more; `--format json` has it all.\n";
        }
        text += &part;
    }
    text
}

fn inline(text: &str) -> String {
    match text.char_indices().nth(MAX_CHARACTERS) {
        Some((end, _)) => escape(&text[..end]) + "…",
        None => escape(text),
    }
}
