//! A diff as annotations, for SARIF and for GitHub Actions. What is accepted has none.

use super::{
    kinds,
    outline::{self, ProofView},
    sentences::Sentence,
    upgrade,
};
use crate::{
    analysis::diff::{
        Diff, Gate, LeftOut, LinkGap, Omission, PermissionGap, Reviewable, Risk, VhostChange,
    },
    report::annotation::{Annotation, Level},
    source::Location,
};

/// Errors come first, since GitHub shows only so many.
pub fn annotations(diff: &Diff, gate: Gate, proof: &ProofView) -> Vec<Annotation> {
    let mut annotations = Vec::new();
    if proof.run.as_ref().is_some_and(|run| !run.is_proved()) {
        annotations.push(Annotation {
            level: Level::Error,
            rule: "diff-not-proved",
            title: "Not proved".into(),
            lines: outline::remarks(diff, proof),
            location: Some(outline::new_file(diff, None)),
            fingerprint: None,
        });
    }
    if !proof.not_tried.is_empty() {
        annotations.push(Annotation {
            level: Level::Note,
            rule: "diff-not-proved",
            title: "Only predicted".into(),
            lines: outline::remarks(diff, proof),
            location: Some(outline::new_file(diff, None)),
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
    let names = kinds::names(change);
    let label = names.label;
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
    lines.extend(upgrade::notes(diff, change));
    Annotation {
        level: if gate.is_failed_by(found) {
            Level::Error
        } else {
            Level::Note
        },
        rule: names.rule,
        title: label.into(),
        lines,
        location: Some(outline::place(diff, change)),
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
    let place = place_of(&omission.item.what);
    let new_files = &diff.definitions.new.files;
    let location = match place {
        Some(place) if new_files.iter().any(|file| **file == *place.file) => place.clone(),
        _ => outline::new_file(diff, place),
    };
    Annotation {
        level: Level::Error,
        rule: "diff-left-out",
        title: "Left out of the comparison".into(),
        lines: vec![outline::omission_line(diff, omission)],
        location: Some(location),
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
        LeftOut::PartialRecording(location) | LeftOut::RecordedRoute { location, .. } => {
            Some(location)
        }
        LeftOut::Permission(PermissionGap::Unknown(unknown)) => unknown.location.as_ref(),
        LeftOut::Link(gap) => match &**gap {
            LinkGap::Changed { location, .. } => Some(location),
            LinkGap::NotFollowed { uncertainty, .. } => uncertainty.location.as_ref(),
            LinkGap::OutOfBudget => None,
        },
        LeftOut::Search(_) | LeftOut::Permission(_) => None,
    }
}
