//! The objects that two of the new sources declare differently, and the old ones did not.

use super::{
    cause::Cause,
    change::{Change, ChangeKind, Effect},
    sides::{Placed, Side, Sides},
};
use crate::topology::{Conflict, Declaration, Difference, ObjectKey, Topology};
use serde_json::Value;
use std::collections::HashSet;

pub fn find(topologies: Sides<&Topology>) -> Vec<Change> {
    let mut known: HashSet<_> = topologies.old.conflicts.iter().flat_map(fields).collect();
    let mut changes = Vec::new();
    for conflict in &topologies.new.conflicts {
        if fields(conflict).all(|field| known.contains(&field)) {
            continue;
        }
        known.extend(fields(conflict));
        let change = Change {
            causes: vec![
                cause(conflict, &conflict.second, |difference| &difference.second),
                cause(conflict, &conflict.first, |difference| &difference.first),
            ],
            ..Change::new(ChangeKind::Conflict(conflict.object.clone()), Effect::Loss)
        };
        changes.push(change.with_id(topologies));
    }
    changes
}

/// Each field of the object on which the declarations disagree.
fn fields(conflict: &Conflict) -> impl Iterator<Item = (&ObjectKey, &str)> {
    let differences = conflict.differences.iter();
    differences.map(|difference| (&conflict.object, difference.field.as_str()))
}

fn cause(
    conflict: &Conflict,
    declaration: &Declaration,
    value_in: fn(&Difference) -> &Option<Value>,
) -> Placed<Cause> {
    let differences = conflict.differences.iter();
    let cause = Cause::Declaration {
        object: conflict.object.clone(),
        fields: differences
            .map(|difference| (difference.field.clone(), value_in(difference).clone()))
            .collect(),
    };
    Placed::new(Side::New, cause, &declaration.location)
}
