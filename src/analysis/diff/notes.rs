//! What a comparison says beside its changes.

use super::{NEW, OLD, delta::Delta};
use crate::{
    history::{Located, at},
    model::{ExchangeKind, Model, headers::Condition},
    rabbitmq::{Action, headers::is_set_by_dead_lettering},
};
use std::collections::HashSet;

/// Whatever the model cannot predict on either side, each once.
pub fn unpredictable(delta: &Delta) -> Vec<String> {
    let (mut gaps, mut seen) = (Vec::new(), HashSet::new());
    for model in [delta.models[NEW], delta.models[OLD]] {
        let uncertainties = model
            .uncertainties()
            .filter(|uncertainty| seen.insert(uncertainty.old_reason().clone()));
        gaps.extend(uncertainties.map(|uncertainty| model.old_placed(&uncertainty)));
    }
    if let Some((model, link)) =
        delta
            .models
            .iter()
            .filter(|_| !delta.is_empty())
            .find_map(|model| {
                let mut links = model
                    .bindings
                    .iter()
                    .filter(|link| model.exchanges[link.from].kind == ExchangeKind::Headers);
                let watches = |terms: Vec<(&str, _)>| {
                    terms.iter().any(|(name, _)| is_set_by_dead_lettering(name))
                };
                Some((
                    model,
                    links.find(|link| watches(Condition::of(&link.declared.arguments).terms))?,
                ))
            })
    {
        let place = model.topology.place(link.declared.line);
        gaps.push(format!(
            "not every journey was tried against {}, which tests how a message died ({place})",
            link.declared
        ));
    }
    let refusals = crate::analysis::lint::import_refusals(delta.models[NEW]);
    if !refusals.is_empty() {
        let before = crate::analysis::lint::import_refusals(delta.models[OLD]);
        let known: HashSet<_> = before.iter().map(|refusal| refusal.identity()).collect();
        let fresh = refusals
            .iter()
            .filter(|refusal| !known.contains(&refusal.identity()));
        gaps.extend(
            fresh.map(|why| format!("{} ({})", crate::report::lint::message(why), why.location)),
        );
    }
    gaps
}

/// An import adds objects and replaces policies. It removes nothing, and leaves existing queues and exchanges alone.
pub fn not_imported(delta: &Delta) -> Vec<(usize, Located)> {
    let [old, new] = delta.models;
    let mut notes = Vec::new();
    let removed = |line, what: &dyn std::fmt::Display| {
        (OLD, at(line, format!("{what} would not be removed")))
    };
    let kept = |line, what: &dyn std::fmt::Display| {
        (NEW, at(line, format!("{what} would keep its old settings")))
    };
    for before in old.exchanges.iter().filter_map(|node| node.declared) {
        match new
            .exchange(&before.name)
            .and_then(|id| new.exchanges[id].declared)
        {
            None => notes.push(removed(before.line, before)),
            Some(after) => {
                let [a, b] = [before, after]
                    .map(|x| (&x.kind, x.durable, x.auto_delete, x.internal, &x.arguments));
                notes.extend((a != b).then(|| kept(after.line, after)));
            }
        }
    }
    for node in &old.queues {
        let Some(twin) = new.queue(node.name).map(|id| &new.queues[id]) else {
            notes.push(removed(node.declared.line, node.declared));
            continue;
        };
        // A broker names the type of every queue, and a file need not.
        let [a, b] = [node, twin].map(|node| {
            let arguments = node
                .declared
                .arguments
                .iter()
                .filter(|(key, _)| *key != "x-queue-type");
            (
                node.kind,
                node.declared.durable,
                node.declared.auto_delete,
                arguments.collect::<Vec<_>>(),
            )
        });
        notes.extend((a != b).then(|| kept(twin.declared.line, twin.declared)));
    }
    let changed = |side: usize| {
        let links = delta.models[side]
            .bindings
            .iter()
            .zip(&delta.bindings[side]);
        links
            .filter(|(_, is_changed)| **is_changed)
            .map(|(link, _)| link.declared)
    };
    let remaining: HashSet<_> = changed(NEW).map(ToString::to_string).collect();
    notes.extend(
        changed(OLD)
            .filter(|b| !remaining.contains(&b.to_string()))
            .map(|b| removed(b.line, b)),
    );
    let lists = |model: &Model<'_>| {
        [&model.topology.policies, &model.topology.operator_policies].map(Vec::clone)
    };
    for (before, after) in lists(old).iter().zip(lists(new)) {
        let names: HashSet<_> = after.iter().map(|policy| &policy.name).collect();
        notes.extend(
            before
                .iter()
                .filter(|p| !names.contains(&p.name))
                .map(|policy| removed(policy.line, policy)),
        );
    }
    notes
}

pub fn limits(delta: &Delta) -> Vec<(usize, Located)> {
    let [old, new] = delta.models;
    let mut notes = Vec::new();
    for (id, node) in new.queues.iter().enumerate() {
        let Some(twin) = old.queue(node.name) else {
            continue;
        };
        let [before, after] = [old.settings(twin).first(), new.settings(id).first()];
        if before.length.is_some() && after.length.is_some() && before.overflow != after.overflow {
            let text = format!(
                "queue {} now overflows by {}, not {}",
                node.name, after.overflow, before.overflow
            );
            notes.push((NEW, at(node.declared.line, text)));
        }
        for (action, what) in [
            (Action::Overflow, "when it is full"),
            (Action::Exhaust, "past a delivery limit"),
        ] {
            let (Ok(before), Ok(after)) = (
                old.old_departure(twin, action),
                new.old_departure(id, action),
            ) else {
                continue;
            };
            let verb = match (before, after) {
                (None, Some(None)) => "now discards",
                (None, Some(Some(_))) => "now dead-letters",
                (Some(_), None) => "no longer sheds",
                _ => continue,
            };
            notes.push((
                NEW,
                at(
                    node.declared.line,
                    format!("queue {} {verb} messages {what}", node.name),
                ),
            ));
        }
    }
    notes
}
