//! The keys that a comparison across series adds to the JSON. `docs/upgrade.md` lists them.

use super::upgrade::{about, edit, objects, possible_moves, refused_by_both, unmeasured};
use crate::{
    analysis::diff::{
        Change, Diff,
        upgrade::{Origin, Remedy, Subject},
    },
    rabbitmq::{
        Series,
        upgrade::{Applies, Basis, Row},
    },
    report::lint,
    topology::ObjectKey,
};
use serde_json::{Value, json};

/// Adds the keys that a finding has in a comparison across series.
pub fn add_to_finding(entry: &mut Value, diff: &Diff, change: &Change) {
    let Some(change) = change.of_series() else {
        entry["applies"] = json!(applies_in_json(diff, Applies::Both));
        return;
    };
    entry["rule"] = json!(change.origin.row().map(Row::number));
    entry["basis"] = json!(basis_in_json(diff, change.origin));
    entry["applies"] = json!(applies_in_json(diff, change.applies));
    entry["edit"] = json!(edit(diff, change));
    entry["edits"] = change.remedies.iter().map(remedy).collect();
    if let Subject::Queues { names, .. } = &change.subject {
        entry["queues"] = json!(names);
    }
}

/// Adds the keys that the report has in a comparison across series.
pub fn add_to_report(report: &mut Value, diff: &Diff) {
    let side = |series: Series| {
        let basis = if series.was_measured() {
            "measured"
        } else {
            "read"
        };
        json!({"series": series.to_string(), "version": series.version(), "basis": basis})
    };
    report["from"] = side(diff.series.old);
    report["to"] = side(diff.series.new);
    report["refused"] = refused(diff).into();
    report["refused_by_both"] = refused_by_both(diff).into();
    let rows = diff.advice.iter().flat_map(|advice| &advice.rows);
    let advice = rows.map(|(row, met)| {
        json!({
            "rule": row.number(),
            "text": row.what(diff.series.old, diff.series.new),
            "basis": basis_in_json(diff, Origin::Row(*row)),
            "applies": applies_in_json(diff, row.applies()),
            "objects": objects(diff, met),
        })
    });
    report["advice"] = advice.collect();
}

/// One entry for each object. Those of one finding share its `id`.
fn refused(diff: &Diff) -> Vec<Value> {
    let mut entries = Vec::new();
    for found in diff.changes() {
        let Some(change) = found.change.of_series() else {
            continue;
        };
        for object in found.change.refused() {
            let finding = &object.finding;
            entries.push(json!({
                "id": found.change.id,
                "vhost": found.vhost.name(),
                "object": about(&finding.about),
                "name": finding.subject,
                "skipped": object.is_skipped,
                "text": lint::message(finding),
                "rule": change.origin.row().map(Row::number),
                "basis": basis_in_json(diff, change.origin),
                "applies": applies_in_json(diff, change.applies),
                "accepted": found.is_accepted,
                "file": &*finding.location.file,
                "line": finding.location.line,
            }));
        }
    }
    entries
}

fn remedy(remedy: &Remedy) -> Value {
    let mut entry = match remedy {
        Remedy::Set(_, key, value) => json!({"do": "set", "key": key, "value": value}),
        Remedy::Unset(_, key) => json!({"do": "unset", "key": key}),
        Remedy::SetField(_, key, value) => json!({"do": "set-field", "key": key, "value": value}),
        Remedy::Remove(_) => json!({"do": "remove"}),
        Remedy::CopyPolicy(_, kind) => json!({"do": "copy", "key": "apply-to", "value": kind}),
        Remedy::OwnPolicy(_, key, value) => json!({"do": "own-policy", "key": key, "value": value}),
        Remedy::SortBindings(_) => json!({"do": "sort-bindings"}),
        Remedy::DropByteOrderMark => json!({"do": "drop-byte-order-mark"}),
    };
    entry["object"] = json!(remedy.object().map(ObjectKey::to_string));
    entry
}

fn applies_in_json(diff: &Diff, applies: Applies) -> &'static str {
    match possible_moves(diff, applies) {
        Applies::InPlace => "in-place",
        Applies::Import => "import",
        Applies::Both => "both",
    }
}

fn basis_in_json(diff: &Diff, origin: Origin) -> Option<&'static str> {
    match origin {
        Origin::Edit => None,
        Origin::Row(row) if row.basis() == Basis::Measured && unmeasured(diff).is_empty() => {
            Some("measured")
        }
        Origin::Row(_) | Origin::OtherSetting => Some("read"),
    }
}
