//! A diff as the list that `--write-accept` writes and `--accept` reads.

use super::{outline, sentences};
use crate::{analysis::diff::Diff, text::printable};

const HEADER: &str =
    "# Routing changes that are intended, for `routeproof diff --accept`. Only the ids count.\n";

/// The id of every change, with comments that tell a reviewer what it stands for.
pub fn render(diff: &Diff) -> String {
    let mut text = String::from(HEADER);
    for found in diff.changes() {
        text += &format!(
            "\n{}  # {}: {}\n",
            found.change.id,
            sentences::effect(found.change.effect()),
            printable(&outline::title(diff, found))
        );
        for cause in outline::cause_lines(found.change) {
            text += &format!("#   {}\n", printable(&cause));
        }
    }
    text
}
