//! What would become of each removal and each change of settings, if the new topology were deployed
//! over the old.
//!
//! An import adds objects and replaces policies. It removes nothing, and leaves the queues and
//! exchanges that exist as they are. The Operator, Terraform and applications each do otherwise.

use super::{
    differences::Differences,
    sides::{Placed, Side, Sides},
};
use crate::{
    model::{Model, QueueNode},
    rabbitmq::settings::PolicyKind,
    source::Location,
    topology::{Binding, DeclaredBy, Exchange, ObjectKey, Topology},
};
use serde_json::Value;
use std::collections::HashSet;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub object: ObjectKey,
    pub kind: EditKind,
    /// What would carry it out: whatever declares the object, or did before its removal.
    pub by: DeclaredBy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EditKind {
    Removal,
    /// A queue or an exchange has new settings.
    Settings,
    /// The same, and something else declared it before, so `by` finds it on the broker as it was.
    Takeover,
}

pub fn find(differences: &Differences) -> Vec<Placed<Edit>> {
    let models = differences.models;
    let mut edits = exchanges(models);
    edits.extend(queues(models));
    edits.extend(bindings(differences));
    edits.extend(policies(models, PolicyKind::Regular));
    edits.extend(policies(models, PolicyKind::Operator));
    edits.extend(links_and_permissions(models.map(|model| model.topology)));
    edits.retain(|edit| edit.what.by != DeclaredBy::Elsewhere);
    edits
}

fn exchanges(models: Sides<&Model>) -> Vec<Placed<Edit>> {
    let mut edits = Vec::new();
    for old in models.old.exchanges.iter().filter_map(|node| node.declared) {
        let key = || ObjectKey::Exchange(old.name.clone());
        let id = models.new.exchange(&old.name);
        match id.and_then(|id| models.new.exchanges[id].declared) {
            None => edits.push(removal(key(), old.declared_by, &old.location)),
            Some(new) if is_same_exchange(old, new) || old.declared_by == DeclaredBy::Elsewhere => {
            }
            Some(new) => edits.push(new_settings(
                key(),
                Sides { old, new }.map(|side| side.declared_by),
                &new.location,
            )),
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

fn queues(models: Sides<&Model>) -> Vec<Placed<Edit>> {
    let mut edits = Vec::new();
    for old in &models.old.queues {
        let key = || ObjectKey::Queue(old.name.to_owned());
        match models.new.queue(old.name).map(|id| &models.new.queues[id]) {
            None => edits.push(removal(
                key(),
                old.declared.declared_by,
                &old.declared.location,
            )),
            Some(new) if is_same_queue(old, new) => {}
            Some(new) => edits.push(new_settings(
                key(),
                Sides { old, new }.map(|side| side.declared.declared_by),
                &new.declared.location,
            )),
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

fn bindings(differences: &Differences) -> Vec<Placed<Edit>> {
    // A binding counts as changed on both sides when only the type of its source has changed.
    let still_declared: HashSet<_> = changed_bindings(differences, Side::New)
        .map(Binding::key)
        .collect();
    let mut edits = Vec::new();
    for binding in changed_bindings(differences, Side::Old) {
        let key = binding.key();
        if !still_declared.contains(&key) {
            edits.push(removal(
                ObjectKey::Binding(key),
                binding.declared_by,
                &binding.location,
            ));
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

fn policies(models: Sides<&Model>, kind: PolicyKind) -> Vec<Placed<Edit>> {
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
                policy.declared_by,
                &policy.location,
            )
        })
        .collect()
}

fn links_and_permissions(topologies: Sides<&Topology>) -> Vec<Placed<Edit>> {
    let removals = topologies.map(|topology| {
        let links = &topology.links;
        let mut all = Vec::new();
        all.extend(
            links
                .shovels
                .iter()
                .map(|link| removal(link.key(), link.declared_by, &link.location)),
        );
        all.extend(
            links
                .upstreams
                .iter()
                .map(|link| removal(link.key(), link.declared_by, &link.location)),
        );
        for entry in &topology.permissions {
            let user = entry.user.clone();
            all.push(removal(
                ObjectKey::Permission { user },
                entry.declared_by,
                &entry.location,
            ));
        }
        all
    });
    let kept: HashSet<_> = removals
        .new
        .into_iter()
        .map(|edit| edit.what.object)
        .collect();
    let mut edits = removals.old;
    edits.retain(|edit| !kept.contains(&edit.what.object));
    edits
}

fn removal(object: ObjectKey, by: DeclaredBy, location: &Location) -> Placed<Edit> {
    let kind = EditKind::Removal;
    Placed::new(Side::Old, Edit { object, kind, by }, location)
}

fn new_settings(object: ObjectKey, by: Sides<DeclaredBy>, location: &Location) -> Placed<Edit> {
    let edit = Edit {
        object,
        kind: if by.differ() {
            EditKind::Takeover
        } else {
            EditKind::Settings
        },
        by: by.new,
    };
    Placed::new(Side::New, edit, location)
}
