//! A diff as JSON. Scripts depend on its keys, which `docs/diff.md` lists.

use super::{
    outline::{self, MAX_LINES, NEVER_COMPARED, ProofView},
    sentences::Sentence,
};
use crate::{
    analysis::diff::{
        Cause, Diff, Example, Omission, Placed, Reviewable, Risk, RiskKind, Side, VhostChange,
    },
    rabbitmq::Fate,
    topology::ObjectKey,
};
use serde_json::{Value, json};

pub fn report(diff: &Diff, proof: Option<&ProofView>) -> Value {
    let not_imported = diff.comparisons().flat_map(|vhost| &vhost.not_imported);
    let limits = diff.comparisons().flat_map(|vhost| &vhost.limits);
    let omissions = diff.omissions();
    json!({
        "complete": diff.is_complete(),
        "changes": changes(diff),
        "risks": diff.risks().iter().map(risk).collect::<Value>(),
        "left_out": omissions.iter().map(|omission| omission.item.what.sentence()).collect::<Value>(),
        "left_out_entries": omissions.iter().map(omission).collect::<Value>(),
        "outside": NEVER_COMPARED,
        "not_imported": not_imported.map(placed).collect::<Value>(),
        "limits": limits.map(placed).collect::<Value>(),
        "stale": outline::stale(diff),
        "remarks": outline::remarks(diff, proof),
        "rabbitmq": diff.series.to_string(),
        "proof": proof.map(|proof| proof.verdict.status),
        "evidence": proof.map(|proof| proof.sealed.folder.display().to_string()),
        "digest": proof.map(|proof| format!("sha256:{}", proof.sealed.digest)),
    })
}

/// One entry for each example, losses first. The entries of one change share its `id`.
fn changes(diff: &Diff) -> Vec<Value> {
    let mut losses = Vec::new();
    let mut gains = Vec::new();
    for found in diff.changes() {
        let all_causes = found.change.causes.as_slice();
        // A change can have thousands of both causes and examples, so only its first entry has
        // every cause.
        let first_causes = &all_causes[..all_causes.len().min(MAX_LINES)];
        for (position, example) in found.change.examples.iter().enumerate() {
            let causes = if position == 0 {
                all_causes
            } else {
                first_causes
            };
            let entry = change_entry(found, example, causes);
            if example.effect().is_loss() {
                losses.push(entry);
            } else {
                gains.push(entry);
            }
        }
    }
    losses.extend(gains);
    losses
}

fn change_entry(found: VhostChange, example: &Example, causes: &[Placed<Cause>]) -> Value {
    let message = example.message();
    let steps: Value = example
        .steps()
        .iter()
        .map(|step| json!({step.action.name(): step.queue}))
        .collect();
    let effect = example.effect();
    json!({
        "id": found.change.id,
        "vhost": found.vhost.name(),
        "message": {"exchange": message.exchange, "key": message.key, "headers": message.headers},
        "then": steps,
        "before": result(example, Side::Old),
        "after": result(example, Side::New),
        "not_followed_through": example.not_followed_through,
        "lost": example.lost(),
        "gained": example.gained(),
        "loss": effect.is_loss(),
        "silent": effect.is_silent(),
        "accepted": found.is_accepted,
        "causes": causes.iter().map(placed).collect::<Value>(),
    })
}

fn result(example: &Example, side: Side) -> Value {
    json!({
        "outcome": example.cases[side].outcome,
        "queues": example.queues(side),
        "stays": example.fates[side] == Fate::Stayed,
    })
}

fn risk(risk: &Reviewable<Risk>) -> Value {
    let Risk {
        id,
        object,
        kind,
        location,
    } = risk.item;
    let kind_name = match kind {
        RiskKind::Discards(_) => "discards",
        RiskKind::ShorterLife(_) | RiskKind::AutoDelete => "shorter-life",
        RiskKind::Transient | RiskKind::Unreplicated => "lost-durability",
    };
    let mut entry = json!({
        "id": id,
        "vhost": risk.vhost.name(),
        "kind": kind_name,
        "text": risk.item.sentence(),
        "accepted": risk.is_accepted,
        "file": &*location.file,
        "line": location.line,
    });
    match object {
        ObjectKey::Queue(name) => entry["queue"] = json!(name),
        ObjectKey::Exchange(name) => entry["exchange"] = json!(name),
        _ => {}
    }
    if let RiskKind::Discards(bound) | RiskKind::ShorterLife(bound) = kind {
        entry["setting"] = json!(bound.setting);
        entry["before"] = json!(bound.old);
        entry["after"] = json!(bound.new);
    }
    entry
}

fn omission(omission: &Reviewable<Omission>) -> Value {
    json!({
        "id": omission.item.id,
        "vhost": omission.vhost.name(),
        "text": omission.item.what.sentence(),
        "accepted": omission.is_accepted,
    })
}

fn placed(placed: &Placed<impl Sentence>) -> Value {
    json!({
        "side": placed.side.name(),
        "text": placed.what.sentence(),
        "file": &*placed.location.file,
        "line": placed.location.line,
    })
}
