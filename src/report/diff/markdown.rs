//! A diff as Markdown that fits a pull-request comment.

use super::outline::{self, ProofView};
use crate::{
    analysis::diff::{Change, Diff},
    text::markdown as escape,
};

/// No further change is added past this size. GitHub cuts a comment off at 65,536 characters.
const MAX_BYTES: usize = 40_000;

pub fn render(diff: &Diff, proof: Option<&ProofView>) -> String {
    let changes = diff.changes();
    let summary = escape(&outline::summary(diff, &changes));
    let mut text = format!("### Routing changes\n\n**{summary}**\n\n");
    for (position, &found) in changes.iter().enumerate() {
        if text.len() > MAX_BYTES {
            let hidden = changes.len() - position;
            text += &format!("And {hidden} more; `routeproof diff` lists them all.\n\n");
            break;
        }
        text += &format!(
            "#### {}: {} (`{}`)\n\n",
            outline::label(found),
            escape(&outline::title(diff, found)),
            found.change.id
        );
        if !found.is_accepted {
            text += &examples_and_causes(found.change);
        }
    }
    for section in outline::sections(diff) {
        text += &format!("**{}**\n\n", section.heading);
        text += &bullet_list(&section.lines);
    }
    text + &escape(&outline::closing(diff, proof).join(" ")) + "\n"
}

fn examples_and_causes(change: &Change) -> String {
    let mut table = String::from("| Message | Before | After |\n|---|---|---|\n");
    for example in outline::shown_examples(change) {
        table += &format!(
            "| {} | {} | {} |\n",
            escape(&example.message),
            escape(&example.before),
            escape(&example.after)
        );
    }
    let mut lines = outline::cause_lines(change);
    lines.extend(outline::more_examples(change));
    format!("{table}\n{}", bullet_list(&lines))
}

/// The list, and the empty line that ends it.
fn bullet_list(lines: &[String]) -> String {
    let mut text = String::new();
    for line in lines {
        text += &format!("- {}\n", escape(line));
    }
    text + "\n"
}
