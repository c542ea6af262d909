//! A diff as annotations, for SARIF and for GitHub Actions. What is accepted has none.

use super::{
    outline::{self, ProofView},
    sentences::{self, Sentence},
};
use crate::{
    analysis::diff::{Diff, Effect, Gate, LeftOut, Omission, Reviewable, Risk, Side, VhostChange},
    report::annotation::{Annotation, Level},
    source::Location,
};

/// Errors come first, since GitHub shows only so many.
pub fn annotations(diff: &Diff, gate: Gate, proof: Option<&ProofView>) -> Vec<Annotation> {
    let mut annotations = Vec::new();
    if proof.is_some_and(|proof| !proof.is_proved()) {
        annotations.push(Annotation {
            level: Level::Error,
            rule: "diff-not-proved",
            title: "Not proved".into(),
            lines: outline::remarks(diff, proof),
            location: diff
                .vhosts
                .first()
                .map(|vhost| vhost.topologies.new.location()),
            fingerprint: None,
        });
    }
    for found in diff.changes() {
        if !found.is_accepted {
            annotations.push(of_change(diff, gate, found));
        }
    }
    for risk in diff.risks().iter().filter(|risk| !risk.is_accepted) {
        annotations.push(of_risk(diff, gate, risk));
    }
    for omission in diff
        .omissions()
        .iter()
        .filter(|omission| !omission.is_accepted)
    {
        annotations.push(of_omission(diff, omission));
    }
    annotations.sort_by_key(|annotation| annotation.level != Level::Error);
    annotations
}

fn of_change(diff: &Diff, gate: Gate, found: VhostChange) -> Annotation {
    let change = found.change;
    let label = sentences::effect(change.effect());
    let mut lines = vec![format!(
        "{label}: {}   {}",
        outline::title(diff, found),
        change.id
    )];
    lines.extend(outline::cause_lines(change));
    for example in outline::shown_examples(change) {
        lines.push(example.message);
        lines.push(format!("  before  {}", example.before));
        lines.push(format!("  after   {}", example.after));
    }
    // A pull request shows the new file, in which something that was removed has no line.
    let on_new_side = change.causes.iter().find(|cause| cause.side == Side::New);
    Annotation {
        level: if gate.is_failed_by(found) {
            Level::Error
        } else {
            Level::Note
        },
        rule: match change.effect() {
            Effect::SilentLoss => "diff-silent-loss",
            Effect::Loss => "diff-loss",
            Effect::Gain => "diff-gain",
        },
        title: label.into(),
        lines,
        location: Some(match on_new_side {
            Some(cause) => cause.location.clone(),
            None => found.vhost.topologies.new.location(),
        }),
        fingerprint: Some(change.id.clone()),
    }
}

fn of_risk(diff: &Diff, gate: Gate, risk: &Reviewable<Risk>) -> Annotation {
    let text = outline::in_vhost(diff, risk.vhost, risk.item.sentence());
    Annotation {
        level: if gate.strict {
            Level::Error
        } else {
            Level::Warning
        },
        rule: "diff-risk",
        title: "Risk".into(),
        lines: vec![format!("{text}   {}", risk.item.id)],
        location: Some(risk.item.location.clone()),
        fingerprint: Some(risk.item.id.clone()),
    }
}

/// It is an error, since it keeps the command from passing.
fn of_omission(diff: &Diff, omission: &Reviewable<Omission>) -> Annotation {
    let new_file = omission.vhost.topologies.new.location();
    let location = place_of(&omission.item.what).filter(|location| location.file == new_file.file);
    Annotation {
        level: Level::Error,
        rule: "diff-left-out",
        title: "Left out of the comparison".into(),
        lines: vec![outline::omission_line(diff, omission)],
        location: Some(location.cloned().unwrap_or(new_file)),
        fingerprint: omission.item.id.clone(),
    }
}

fn place_of(left_out: &LeftOut) -> Option<&Location> {
    match left_out {
        LeftOut::Unpredictable(uncertainty) => uncertainty.location.as_ref(),
        LeftOut::DeathHeaderBinding { location, .. } | LeftOut::Delay { location, .. } => {
            Some(location)
        }
        LeftOut::ImportRefused(finding) => Some(&finding.location),
        LeftOut::Search(_) => None,
    }
}
