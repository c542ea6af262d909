//! A diff as JSON. Scripts depend on its keys, which `docs/diff.md` lists.

use super::{
    deployment::DEPLOYERS,
    gaps, kinds,
    outline::{self, MAX_LINES, ProofView},
    sentences::Sentence,
    upgrade_json,
};
use crate::{
    analysis::diff::{
        Cause, ChangeKind, Diff, Edit, Example, Omission, Placed, Reviewable, Risk, RiskKind, Side,
        VhostChange,
    },
    contract::Message,
    rabbitmq::Fate,
    topology::{DeclaredBy, ObjectKey, QueueName},
};
use serde_json::{Value, json};
use std::collections::BTreeSet;

pub fn report(diff: &Diff, proof: &ProofView) -> Value {
    let edits = || diff.comparisons().flat_map(|vhost| &vhost.edits);
    let not_imported = edits().filter(|edit| edit.what.by == DeclaredBy::Import);
    let found = diff.changes();
    let run = proof.run.as_ref();
    let limits = diff.comparisons().flat_map(|vhost| &vhost.limits);
    let omissions = diff.omissions();
    let mut report = json!({
        "complete": diff.is_complete(),
        "findings": found.iter().map(|found| finding(diff, *found)).collect::<Value>(),
        "changes": changes(&found),
        "starved": starved(&found),
        "beyond": beyond(&found),
        "risks": diff.risks().iter().map(risk).collect::<Value>(),
        "left_out": omissions.iter().map(|omission| omission.item.what.sentence()).collect::<Value>(),
        "left_out_entries": omissions.iter().map(omission).collect::<Value>(),
        "outside": gaps::not_compared(diff),
        "deployment": edits().map(edit).collect::<Value>(),
        "not_imported": not_imported.map(placed).collect::<Value>(),
        "limits": limits.map(placed).collect::<Value>(),
        "stale": outline::stale(diff),
        "remarks": outline::remarks(diff, proof),
        "rabbitmq": diff.series.new.to_string(),
        "proof": run.map(|run| run.verdict.status),
        "not_proved": proof.not_tried,
        "evidence": run.map(|run| run.sealed.folder.display().to_string()),
        "digest": run.map(|run| format!("sha256:{}", run.sealed.digest)),
    });
    if diff.is_across_series() {
        upgrade_json::add_to_report(&mut report, diff);
    }
    report
}

/// The same keys for every kind, and a few more for some.
fn finding(diff: &Diff, found: VhostChange) -> Value {
    let change = found.change;
    let place = outline::place(diff, change);
    let mut entry = json!({
        "id": change.id,
        "kind": kinds::names(change).in_json,
        "vhost": vhost_name(found),
        "text": kinds::sentence(change),
        "loss": change.effect.is_loss(),
        "accepted": found.is_accepted,
        "recorded": change.touches_recorded(),
        "file": &*place.file,
        "line": place.line,
    });
    // Those of routing can be thousands, and `changes` has them.
    if !change.is_of_routing() {
        entry["causes"] = change.causes.iter().map(placed).collect();
    }
    match &change.kind {
        ChangeKind::Starved { queue, .. } | ChangeKind::KeyRenamed { queue } => {
            entry["queue"] = json!(queue)
        }
        ChangeKind::CannotPublish { user, exchanges } => {
            entry["user"] = json!(user);
            entry["exchanges"] = json!(exchanges);
        }
        ChangeKind::CannotRead { user, queues } => {
            entry["user"] = json!(user);
            entry["queues"] = json!(queues);
        }
        ChangeKind::BeyondLink(beyond) => entry["link"] = json!(beyond.link.name),
        ChangeKind::LinkRemoved(link) => entry["link"] = json!(link.name),
        ChangeKind::Routing | ChangeKind::Conflict(_) | ChangeKind::Series(_) => {}
    }
    if diff.is_across_series() {
        upgrade_json::add_to_finding(&mut entry, diff, change);
    }
    entry
}

fn vhost_name(found: VhostChange<'_>) -> Option<&str> {
    match found.change.published_in() {
        Some(name) => Some(&name.vhost),
        None => found.vhost.name(),
    }
}

fn starved<'a>(all: &[VhostChange<'a>]) -> BTreeSet<&'a str> {
    let queues = all.iter().filter_map(|found| match &found.change.kind {
        ChangeKind::Starved { queue, .. } => Some(queue.as_str()),
        _ => None,
    });
    queues.collect()
}

/// Each queue that loses or gains messages which are published in another vhost.
fn beyond(all: &[VhostChange]) -> Vec<Value> {
    let mut entries = Vec::new();
    for found in all {
        let ChangeKind::BeyondLink(beyond) = &found.change.kind else {
            continue;
        };
        let queues = &beyond.queues;
        for queue in queues
            .old
            .union(&queues.new)
            .filter(|queue| queue.vhost.is_some())
        {
            let mut entry = json!(queue);
            entry["id"] = json!(found.change.id);
            entry["loses"] = json!(queues.old.contains(queue));
            entry["gains"] = json!(queues.new.contains(queue));
            entries.push(entry);
        }
    }
    entries
}

/// One entry for each example: those of recorded messages first, and losses before gains. The
/// entries of one change share its `id`.
fn changes(all: &[VhostChange]) -> Vec<Value> {
    let mut entries = Vec::new();
    for &found in all {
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
            let rank = (example.recorded_at.is_none(), !example.effect().is_loss());
            entries.push((rank, change_entry(found, example, causes)));
        }
    }
    entries.sort_by_key(|(rank, _)| *rank);
    entries.into_iter().map(|(_, entry)| entry).collect()
}

fn change_entry(found: VhostChange, example: &Example, causes: &[Placed<Cause>]) -> Value {
    let steps: Value = example
        .steps()
        .iter()
        .map(|step| json!({step.action.name(): step.queue}))
        .collect();
    let effect = example.effect();
    let mut entry = json!({
        "id": found.change.id,
        "kind": kinds::names(found.change).in_json,
        "vhost": vhost_name(found),
        "message": message(example.message()),
        "recorded": example.recorded_at.is_some(),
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
    });
    if matches!(found.change.kind, ChangeKind::BeyondLink(_)) {
        entry["before"]["beyond"] = in_other_vhosts(example.queues(Side::Old));
        entry["after"]["beyond"] = in_other_vhosts(example.queues(Side::New));
        entry["beyond"] = json!({
            "lost": in_other_vhosts(example.extra_queue_names(Side::Old)),
            "gained": in_other_vhosts(example.extra_queue_names(Side::New)),
        });
    }
    entry
}

fn message(message: &Message) -> Value {
    let mut entry =
        json!({"exchange": message.exchange, "key": message.key, "headers": message.headers});
    if let Some(user) = &message.user {
        entry["user"] = json!(user);
    }
    entry
}

fn in_other_vhosts<'a>(queues: impl IntoIterator<Item = &'a QueueName>) -> Value {
    let elsewhere = queues.into_iter().filter(|queue| queue.vhost.is_some());
    elsewhere.map(|queue| json!(queue)).collect()
}

fn edit(edit: &Placed<Edit>) -> Value {
    let deployer = DEPLOYERS
        .iter()
        .find(|deployer| deployer.by == edit.what.by);
    let mut entry = placed(edit);
    entry["by"] = json!(deployer.map(|deployer| deployer.in_json));
    entry
}

fn result(example: &Example, side: Side) -> Value {
    let local_queues = example.queues(side).iter().filter_map(QueueName::local);
    json!({
        "outcome": example.cases[side].outcome,
        "queues": local_queues.collect::<Value>(),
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
