//! The edits that would not take effect if the new topology were imported over the old.
//!
//! An import adds objects and replaces policies. It removes nothing, and leaves the queues and
//! exchanges that exist as they are.

use super::{
    differences::Differences,
    sides::{Placed, Side, Sides},
};
use crate::{
    model::{Model, QueueNode},
    rabbitmq::settings::PolicyKind,
    source::Location,
    topology::{Binding, Exchange, ObjectKey},
};
use serde_json::Value;
use std::collections::HashSet;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NotImported {
    /// The new topology lacks this object, and the broker would keep it.
    Removal(ObjectKey),
    /// This queue or exchange has new settings, and the broker would keep the old ones.
    Settings(ObjectKey),
}

pub fn find(differences: &Differences) -> Vec<Placed<NotImported>> {
    let models = differences.models;
    let mut edits = exchanges(models);
    edits.extend(queues(models));
    edits.extend(bindings(differences));
    edits.extend(policies(models, PolicyKind::Regular));
    edits.extend(policies(models, PolicyKind::Operator));
    edits
}

fn exchanges(models: Sides<&Model>) -> Vec<Placed<NotImported>> {
    let mut edits = Vec::new();
    for old in models.old.exchanges.iter().filter_map(|node| node.declared) {
        let key = || ObjectKey::Exchange(old.name.clone());
        let id = models.new.exchange(&old.name);
        match id.and_then(|id| models.new.exchanges[id].declared) {
            None => edits.push(removal(key(), &old.location)),
            Some(new) if is_same_exchange(old, new) => {}
            Some(new) => edits.push(new_settings(key(), &new.location)),
        }
    }
    edits
}

fn is_same_exchange(old: &Exchange, new: &Exchange) -> bool {
    old.kind == new.kind
        && old.durable == new.durable
        && old.auto_delete == new.auto_delete
        && old.internal == new.internal
        && old.arguments == new.arguments
}

fn queues(models: Sides<&Model>) -> Vec<Placed<NotImported>> {
    let mut edits = Vec::new();
    for old in &models.old.queues {
        let key = || ObjectKey::Queue(old.name.to_owned());
        match models.new.queue(old.name).map(|id| &models.new.queues[id]) {
            None => edits.push(removal(key(), &old.declared.location)),
            Some(new) if is_same_queue(old, new) => {}
            Some(new) => edits.push(new_settings(key(), &new.declared.location)),
        }
    }
    edits
}

fn is_same_queue<'t>(old: &QueueNode<'t>, new: &QueueNode<'t>) -> bool {
    old.kind == new.kind
        && old.declared.durable == new.declared.durable
        && old.declared.auto_delete == new.declared.auto_delete
        && arguments_without_type(old).eq(arguments_without_type(new))
}

/// A broker names the type of every queue and a file need not, so that argument cannot be compared.
fn arguments_without_type<'t>(
    queue: &QueueNode<'t>,
) -> impl Iterator<Item = (&'t String, &'t Value)> {
    let arguments = queue.declared.arguments.iter();
    arguments.filter(|(name, _)| *name != "x-queue-type")
}

fn bindings(differences: &Differences) -> Vec<Placed<NotImported>> {
    // A binding counts as changed on both sides when only the type of its source has changed.
    let still_declared: HashSet<_> = changed_bindings(differences, Side::New)
        .map(Binding::key)
        .collect();
    let mut edits = Vec::new();
    for binding in changed_bindings(differences, Side::Old) {
        let key = binding.key();
        if !still_declared.contains(&key) {
            edits.push(removal(ObjectKey::Binding(key), &binding.location));
        }
    }
    edits
}

fn changed_bindings<'t>(
    differences: &Differences<'_, 't>,
    side: Side,
) -> impl Iterator<Item = &'t Binding> {
    let edges = differences.models[side].bindings.iter().enumerate();
    edges
        .filter(move |(id, _)| differences.is_binding_changed(side, *id))
        .map(|(_, edge)| edge.declared)
}

fn policies(models: Sides<&Model>, kind: PolicyKind) -> Vec<Placed<NotImported>> {
    let policies = models.map(|model| match kind {
        PolicyKind::Regular => &model.topology.policies,
        PolicyKind::Operator => &model.topology.operator_policies,
    });
    let new_names: HashSet<_> = policies.new.iter().map(|policy| &policy.name).collect();
    policies
        .old
        .iter()
        .filter(|policy| !new_names.contains(&policy.name))
        .map(|policy| {
            removal(
                ObjectKey::Policy(kind, policy.name.clone()),
                &policy.location,
            )
        })
        .collect()
}

fn removal(object: ObjectKey, location: &Location) -> Placed<NotImported> {
    Placed::new(Side::Old, NotImported::Removal(object), location)
}

fn new_settings(object: ObjectKey, location: &Location) -> Placed<NotImported> {
    Placed::new(Side::New, NotImported::Settings(object), location)
}
