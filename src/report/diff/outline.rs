//! The parts that the views of a diff share: titles, lists, sections and the closing sentences.

use super::{
    deployment::DEPLOYERS,
    gaps, kinds,
    sentences::{self, ExampleText, Sentence, with_place},
    upgrade,
};
use crate::{
    analysis::diff::{Change, ComparedVhost, Diff, Omission, Reviewable, Side, VhostChange},
    exit::Status,
    judge::Verdict,
    report::verdict::{Sealed, tally},
    source::Location,
    text::{count, some_of},
};

/// How many examples of a change are shown to people. JSON has them all.
const MAX_EXAMPLES: usize = 4;

/// How many lines of a list are shown to people.
pub const MAX_LINES: usize = 12;

/// What came of `--prove`. It is empty if no proof was asked for.
pub struct ProofView<'a> {
    /// `None` if there was nothing to publish.
    pub run: Option<ProofRun<'a>>,
    /// The ids of the changes that were not shown to a broker.
    pub not_tried: &'a [String],
}

/// What a real broker made of the examples.
pub struct ProofRun<'a> {
    pub verdict: Verdict<'a>,
    pub sealed: &'a Sealed,
}

/// A list that follows the changes.
pub struct Section {
    pub heading: &'static str,
    pub lines: Vec<String>,
}

/// Such as `Silent loss`, `Starved` or `Accepted`.
pub fn label(found: VhostChange) -> &'static str {
    if found.is_accepted {
        "Accepted"
    } else {
        kinds::names(found.change).label
    }
}

/// Says what has changed, and in which vhost if there are several.
pub fn title(diff: &Diff, found: VhostChange) -> String {
    let sentence = kinds::sentence(found.change);
    match found.change.published_in() {
        Some(vhost) => format!("{sentence}, for publishes in {vhost}"),
        None => in_vhost(diff, found.vhost, sentence),
    }
}

/// Where a change is shown in a pull request, which has only the new files. What was removed has no
/// line there, so it gets its file if that still exists.
pub fn place(diff: &Diff, change: &Change) -> Location {
    let mut causes = change.causes.iter();
    match causes.find(|cause| cause.side == Side::New && cause.location.line.is_some()) {
        Some(cause) => cause.location.clone(),
        None => new_file(diff, change.causes.first().map(|cause| &cause.location)),
    }
}

/// The new version of the file of `old`, or else the first file of the new side.
pub fn new_file(diff: &Diff, old: Option<&Location>) -> Location {
    let new = &diff.definitions.new;
    let is_its_new_version =
        |file: &&String| old.is_some_and(|old| old.file.ends_with(&format!(":{file}")));
    let file = new
        .files
        .iter()
        .find(is_its_new_version)
        .or(new.files.first());
    Location::of_file(file.unwrap_or(&new.source))
}

/// Adds the name of the vhost to `text`, if there are several.
pub fn in_vhost(diff: &Diff, vhost: &ComparedVhost, text: String) -> String {
    match vhost.name() {
        Some(name) if diff.vhosts.len() > 1 => format!("{text} in vhost {name}"),
        _ => text,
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

/// The risks, if there are any. Every view shows them above its summary.
pub fn risk_section(diff: &Diff) -> Option<Section> {
    let mut lines = Vec::new();
    for risk in diff.risks() {
        let text = in_vhost(diff, risk.vhost, risk.item.sentence());
        let text = format!("{text} ({})", risk.item.location);
        lines.push(with_id(text, &risk.item.id, &risk));
    }
    (!lines.is_empty()).then(|| Section::new("Risks", lines))
}

/// For the evidence's list of what a run does not prove. It also says what the id stands for.
pub fn note_for_proof(change: &Change) -> String {
    format!(
        "That change {} is wanted. The diff reports it as a {}: {}.",
        change.id,
        sentences::effect(change.effect).to_lowercase(),
        kinds::sentence(change)
    )
}

/// The other sections that have something to say.
pub fn sections(diff: &Diff) -> Vec<Section> {
    let limits = diff.comparisons().flat_map(|vhost| &vhost.limits);
    let omissions = diff.omissions();
    let left_out = omissions
        .iter()
        .map(|omission| omission_line(diff, omission));
    let mut sections = vec![
        Section::new("Left out", left_out.collect()),
        Section::new("Limits that change", limits.map(with_place).collect()),
    ];
    for deployer in &DEPLOYERS {
        let edits = diff.comparisons().flat_map(|vhost| &vhost.edits);
        let own = edits.filter(|edit| edit.what.by == deployer.by);
        sections.push(Section::new(
            deployer.heading,
            own.map(with_place).collect(),
        ));
    }
    sections.push(Section::new(
        "Refused or skipped by both series, which fails nothing here but matters to an import",
        upgrade::refused_by_both(diff),
    ));
    sections.push(upgrade::advice_section(diff));
    sections.push(Section::new(
        "Stale entries, which match no change",
        stale(diff),
    ));
    sections.retain(|section| !section.lines.is_empty());
    sections
}

pub fn omission_line(diff: &Diff, omission: &Reviewable<Omission>) -> String {
    let text = in_vhost(diff, omission.vhost, omission.item.what.sentence());
    match &omission.item.id {
        Some(id) => with_id(text, id, omission),
        None => text,
    }
}

fn with_id<T>(text: String, id: &str, reviewable: &Reviewable<T>) -> String {
    if reviewable.is_accepted {
        format!("accepted: {text}   {id}")
    } else {
        format!("{text}   {id}")
    }
}

pub fn stale(diff: &Diff) -> Vec<String> {
    diff.stale.iter().map(|entry| entry.text.clone()).collect()
}

/// The result as a whole. `changes` are those of `diff`.
pub fn summary(diff: &Diff, changes: &[VhostChange]) -> String {
    let mut text = if changes.is_empty() {
        summary_without_changes(diff)
    } else {
        summary_of_changes(diff, changes)
    };
    let risks = diff.risks();
    if !risks.is_empty() {
        text += &format!(" {}", count(risks.len(), "risk"));
        let accepted = risks.iter().filter(|risk| risk.is_accepted).count();
        if accepted > 0 {
            text += &format!(", {accepted} accepted");
        }
        text.push('.');
    }
    text
}

fn summary_without_changes(diff: &Diff) -> String {
    let series = upgrade::series(diff);
    if diff.is_complete() && diff.is_across_series() {
        format!(
            "No change predicted for RabbitMQ {series}: no further object is refused, and no \
             publish, reject, expiry, overflow or delivery limit ends otherwise."
        )
    } else if diff.is_complete() {
        format!(
            "No change predicted for RabbitMQ {series}, for any key, headers, reject or expiry."
        )
    } else if diff.omissions().iter().all(|omission| omission.is_accepted) {
        format!("No change found for RabbitMQ {series}, outside what is left out and accepted.")
    } else {
        "Unknown: the comparison is incomplete, so changes may exist that were not found.".into()
    }
}

fn summary_of_changes(diff: &Diff, changes: &[VhostChange]) -> String {
    let series = upgrade::series(diff);
    let effects: Vec<_> = changes.iter().map(|found| found.change.effect).collect();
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
pub fn remarks(diff: &Diff, proof: &ProofView) -> Vec<String> {
    let mut remarks = Vec::from_iter(upgrade::remark(diff));
    for vhost in &diff.vhosts {
        if let Some(old) = &vhost.topologies().old.vhost
            && let Some(new) = &vhost.topologies().new.vhost
            && old != new
        {
            remarks.push(format!(
                "The vhost {old} was compared with the vhost {new}."
            ));
        }
    }
    if let Some(run) = &proof.run {
        let result = if !run.is_proved() {
            "NOT PROVED"
        } else if proof.not_tried.is_empty() {
            "Proved: every example did as predicted on both sides"
        } else {
            "Proved in part: every example that was published did as predicted on both sides"
        };
        remarks.push(format!("{result}; {}.", tally(&run.verdict)));
        if diff.is_across_series() {
            let brokers = run.verdict.brokers.iter();
            let versions: Vec<_> = brokers
                .map(|broker| broker.rabbitmq_version.as_str())
                .collect();
            remarks.push(upgrade::proof_remark(&versions));
        }
    }
    if !proof.not_tried.is_empty() && diff.is_across_series() {
        remarks.push(format!(
            "Not proved, or not in whole, and so only predicted: {}. A proof shows where a message \
             ends and whether an object imports. It cannot show a count of deliveries, the life of \
             a queue, a hash, or how a file is written.",
            some_of(proof.not_tried)
        ));
    } else if !proof.not_tried.is_empty() {
        remarks.push(format!(
            "Not proved, and so only predicted: {}. A proof needs a message to publish, and for \
             users and links a node of routeproof's own and users whom both sides list.",
            some_of(proof.not_tried)
        ));
    }
    remarks
}

/// The sentences that follow the summary.
pub fn closing(diff: &Diff, proof: &ProofView) -> Vec<String> {
    let mut closing = remarks(diff, proof);
    closing.push(format!(
        "Not compared: {}.",
        gaps::not_compared(diff).join("; ")
    ));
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

impl ProofRun<'_> {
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
