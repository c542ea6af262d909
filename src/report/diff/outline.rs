//! The parts that the views of a diff share: titles, lists, sections and the closing sentences.

use super::sentences::{self, ExampleText, Sentence, with_place};
use crate::{
    analysis::diff::{Change, Diff, LeftOut, VhostChange},
    exit::Status,
    judge::Verdict,
    report::verdict::{Sealed, tally},
    text::count,
};

/// How many examples of a change are shown to people. JSON has them all.
const MAX_EXAMPLES: usize = 4;

/// How many lines of a list are shown to people.
pub const MAX_LINES: usize = 12;

/// What no comparison covers.
pub const NEVER_COMPARED: [&str; 5] = [
    "CC and BCC headers",
    "per-message TTLs",
    "when a length or delivery limit is reached",
    "queue expiry and durability",
    "the key that a dead letter ends with",
];

/// What a real broker made of the examples.
pub struct ProofView<'a> {
    pub verdict: Verdict<'a>,
    pub sealed: &'a Sealed,
}

/// A list that follows the changes.
pub struct Section {
    pub heading: &'static str,
    pub lines: Vec<String>,
}

/// `Silent loss`, `Loss`, `Gain` or `Accepted`.
pub fn label(found: VhostChange) -> &'static str {
    if found.is_accepted {
        "Accepted"
    } else {
        sentences::effect(found.change.effect())
    }
}

/// Says which queues lose and gain, and in which vhost if there are several.
pub fn title(diff: &Diff, found: VhostChange) -> String {
    let title = sentences::who_loses_and_gains(found.change);
    match found.vhost.name() {
        Some(vhost) if diff.vhosts.len() > 1 => format!("{title} in vhost {vhost}"),
        _ => title,
    }
}

pub fn cause_lines(change: &Change) -> Vec<String> {
    let causes = change.causes.iter();
    shortened(
        causes
            .map(|cause| format!("{}  {}", cause.side.name(), with_place(cause)))
            .collect(),
    )
}

pub fn shown_examples(change: &Change) -> impl Iterator<Item = ExampleText> {
    let shown = change.examples.iter().take(MAX_EXAMPLES);
    shown.map(ExampleText::of)
}

/// Says how many examples are not shown, if any.
pub fn more_examples(change: &Change) -> Option<String> {
    let hidden = change.examples.len().saturating_sub(MAX_EXAMPLES);
    if hidden == 0 {
        return None;
    }
    let hidden = count(hidden, "more example");
    Some(format!("and {hidden}; --format json lists them all"))
}

/// The sections that have something to say.
pub fn sections(diff: &Diff) -> Vec<Section> {
    let limits = diff.comparisons().flat_map(|vhost| &vhost.limits);
    let not_imported = diff.comparisons().flat_map(|vhost| &vhost.not_imported);
    let mut sections = vec![
        Section::new("Left out", left_out(diff)),
        Section::new("Limits that change", limits.map(with_place).collect()),
        Section::new(
            "An import only adds. If the new file were imported over the old",
            not_imported.map(with_place).collect(),
        ),
        Section::new("Stale entries, which match no change", stale(diff)),
    ];
    sections.retain(|section| !section.lines.is_empty());
    sections
}

/// For each vhost, what its topologies leave out, and then the gaps of the search alphabetically.
pub fn left_out(diff: &Diff) -> Vec<String> {
    let mut lines = Vec::new();
    for comparison in diff.comparisons() {
        let mut search_gaps = Vec::new();
        for left_out in &comparison.left_out {
            match left_out {
                LeftOut::Search(_) => search_gaps.push(left_out.sentence()),
                _ => lines.push(left_out.sentence()),
            }
        }
        search_gaps.sort();
        lines.extend(search_gaps);
    }
    lines
}

pub fn stale(diff: &Diff) -> Vec<String> {
    diff.stale.iter().map(|entry| entry.text.clone()).collect()
}

/// The result as a whole. `changes` are those of `diff`.
pub fn summary(diff: &Diff, changes: &[VhostChange]) -> String {
    let series = diff.series;
    if changes.is_empty() {
        return if diff.is_complete() {
            format!(
                "No change predicted for RabbitMQ {series}, for any key, headers, reject or expiry."
            )
        } else {
            "Unknown: the comparison is incomplete, so changes may exist that were not found."
                .into()
        };
    }
    let effects: Vec<_> = changes.iter().map(|found| found.change.effect()).collect();
    let mut text = format!(
        "{} predicted for RabbitMQ {series}: {} with a loss, {} silent",
        count(changes.len(), "change"),
        effects.iter().filter(|effect| effect.is_loss()).count(),
        effects.iter().filter(|effect| effect.is_silent()).count()
    );
    let accepted = changes.iter().filter(|found| found.is_accepted).count();
    if accepted > 0 {
        text += &format!(", {accepted} accepted");
    }
    text.push('.');
    if !diff.is_complete() {
        text += " The comparison is incomplete, so there may be more.";
    }
    text
}

/// Says which vhosts were paired under different names, and how the proof went.
pub fn remarks(diff: &Diff, proof: Option<&ProofView>) -> Vec<String> {
    let mut remarks = Vec::new();
    for vhost in &diff.vhosts {
        if let Some(old) = &vhost.topologies.old.vhost
            && let Some(new) = &vhost.topologies.new.vhost
            && old != new
        {
            remarks.push(format!(
                "The vhost {old} was compared with the vhost {new}."
            ));
        }
    }
    if let Some(proof) = proof {
        let result = if proof.is_proved() {
            "Proved: every example did as predicted on both sides"
        } else {
            "NOT PROVED"
        };
        remarks.push(format!("{result}; {}.", tally(&proof.verdict)));
    }
    remarks
}

/// The sentences that follow the summary.
pub fn closing(diff: &Diff, proof: Option<&ProofView>) -> Vec<String> {
    let mut closing = remarks(diff, proof);
    closing.push(format!("Not compared: {}.", NEVER_COMPARED.join("; ")));
    closing
}

/// Ends a long list with a count. One line too many is shown, as the count would take its place.
fn shortened(mut lines: Vec<String>) -> Vec<String> {
    if lines.len() > MAX_LINES + 1 {
        let hidden = lines.split_off(MAX_LINES).len();
        lines.push(format!("and {hidden} more; --format json lists them all"));
    }
    lines
}

impl ProofView<'_> {
    pub fn is_proved(&self) -> bool {
        self.verdict.status == Status::Pass
    }
}

impl Section {
    fn new(heading: &'static str, lines: Vec<String>) -> Section {
        Section {
            heading,
            lines: shortened(lines),
        }
    }
}
