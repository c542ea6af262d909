//! A diff as the list that `--write-accept` writes and `--accept` reads.

use super::{kinds, outline, sentences::Sentence};
use crate::{analysis::diff::Diff, text::printable};

const HEADER: &str =
    "# Routing changes that are intended, for `routeproof diff --accept`. Only the ids count.\n";

/// The id of every change, risk and omission, with comments that tell a reviewer what it stands for.
pub fn render(diff: &Diff) -> String {
    let mut text = String::from(HEADER);
    for found in diff.changes() {
        text += &format!(
            "\n{}  # {}: {}\n",
            found.change.id,
            kinds::names(found.change).label,
            printable(&outline::title(diff, found))
        );
        for cause in outline::cause_lines(found.change) {
            text += &format!("#   {}\n", printable(&cause));
        }
    }
    for risk in diff.risks() {
        let comment = outline::in_vhost(diff, risk.vhost, risk.item.sentence());
        text += &format!("\n{}  # Risk: {}\n", risk.item.id, printable(&comment));
    }
    for omission in diff.omissions() {
        if let Some(id) = &omission.item.id {
            let comment = outline::in_vhost(diff, omission.vhost, omission.item.what.sentence());
            text += &format!("\n{id}  # Left out: {}\n", printable(&comment));
        }
    }
    text
}
