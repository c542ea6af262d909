//! Merges what several sources declare into one broker.

mod brokers;
mod conflicts;

pub use conflicts::{Conflict, Declaration, Difference};

use super::{
    DeclaredBy, Definitions, DeviationKind, Form, ObjectKey, Topology, definitions::quoted_names,
};
use crate::{
    error,
    rabbitmq::{PREDECLARED, names::DEFAULT_VHOST},
};
use anyhow::Result;
use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    sync::Arc,
};

/// What the user has chosen, where the sources leave it open.
#[derive(Clone, Copy, Default)]
pub struct Choices<'a> {
    /// From `--broker`.
    pub broker: Option<&'a str>,
    /// From `--vhost`. Objects that name no vhost join it.
    pub vhost: Option<&'a str>,
}

/// `source` is the name to show for all the `parts` together.
pub fn merge(source: String, parts: Vec<Definitions>, choices: Choices) -> Result<Definitions> {
    let mut parts = brokers::keep_one(parts, choices.broker)?;
    // Applications start after a deployment, so their declarations come second.
    parts.sort_by_key(is_recording);
    name_unnamed_vhosts(&mut parts, choices.vhost)?;
    require_shared_vhosts(&parts)?;
    let is_one_import = matches!(&parts[..], [only] if only.is_one_import());

    let mut merged = Definitions {
        source,
        ..Definitions::default()
    };
    let mut vhosts: BTreeMap<Option<String>, Topology> = BTreeMap::new();
    for mut part in parts {
        for topology in std::mem::take(&mut part.vhosts) {
            match vhosts.get_mut(&topology.vhost) {
                Some(earlier) => join(earlier, topology),
                None => drop(vhosts.insert(topology.vhost.clone(), topology)),
            }
        }
        merged.append_all_but_vhosts(part);
    }
    merged.vhosts = vhosts.into_values().collect();
    if merged.vhosts.is_empty() {
        merged.vhosts.push(Topology::default());
    }

    let has_permissions = |topology: &Topology| !topology.permissions.is_empty();
    merged.users.have_permissions |= merged.vhosts.iter().any(has_permissions);
    let users = Arc::new(merged.users.clone());
    for topology in &mut merged.vhosts {
        topology.source.clone_from(&merged.source);
        topology.users = users.clone();
        // What an import makes of a name that its own file declares twice is a rule of the import.
        if !is_one_import {
            drop_needless_stand_ins(topology);
            conflicts::reconcile(topology);
        }
    }
    Ok(merged)
}

fn is_recording(part: &Definitions) -> bool {
    let mut vhosts = part.vhosts.iter();
    vhosts.any(|topology| !topology.recorded.recordings.is_empty())
}

/// Adds a later source's view of the same vhost.
fn join(topology: &mut Topology, later: Topology) {
    conflicts::join_default_queue_types(topology, &later);
    if topology.declared_at.is_none() {
        topology.declared_at.clone_from(&later.declared_at);
    }
    topology.omits_internal_exchanges |= later.omits_internal_exchanges;
    topology.append(later);
    if topology.declared_at.is_some() {
        let undeclared = DeviationKind::Form(Form::VhostUndeclared);
        topology
            .deviations
            .retain(|deviation| deviation.kind != undeclared);
    }
}

/// An exchange that one source only refers to is known in full if another declares it, or the broker.
fn drop_needless_stand_ins(topology: &mut Topology) {
    let is_known = |name: &str| PREDECLARED.iter().any(|known| known.name == name);
    topology.exchanges.retain(|exchange| {
        exchange.declared_by != DeclaredBy::Elsewhere || !is_known(&exchange.name)
    });
    let is_declared = |by| by != DeclaredBy::Elsewhere;
    let declared = topology
        .exchanges
        .iter()
        .filter(|exchange| is_declared(exchange.declared_by));
    let mut known: HashSet<_> = declared
        .map(|exchange| ObjectKey::Exchange(exchange.name.clone()))
        .collect();
    topology.exchanges.retain(|exchange| {
        is_declared(exchange.declared_by)
            || known.insert(ObjectKey::Exchange(exchange.name.clone()))
    });
}

/// A single-vhost export names no vhost. Beside sources that do, it is taken for the `chosen` one,
/// or else for the only one that they use.
fn name_unnamed_vhosts(parts: &mut [Definitions], chosen: Option<&str>) -> Result<()> {
    let vhosts = || parts.iter().flat_map(|part| &part.vhosts);
    let Some(unnamed) = vhosts().find(|topology| topology.vhost.is_none()) else {
        return Ok(());
    };
    if vhosts().all(|topology| topology.vhost.is_none()) {
        return Ok(());
    }
    let in_use = vhosts().filter(|topology| topology.is_in_use());
    let names: BTreeSet<_> = in_use
        .filter_map(|topology| topology.vhost.as_deref())
        .collect();
    let name = match (chosen, names.first()) {
        (Some(chosen), _) => chosen,
        (None, Some(only)) if names.len() == 1 || !unnamed.is_in_use() => only,
        (None, None) => DEFAULT_VHOST,
        (None, Some(_)) => {
            return Err(error::bad_input(format!(
                "{} names no vhost, and the other sources have several: {}. Choose one with --vhost",
                unnamed.source,
                quoted_names(names)
            )));
        }
    }
    .to_owned();
    for topology in parts.iter_mut().flat_map(|part| &mut part.vhosts) {
        topology.vhost.get_or_insert_with(|| name.clone());
    }
    Ok(())
}

/// A recording that was made in `/`, beside a topology in `shop`, would be compared with nothing.
fn require_shared_vhosts(parts: &[Definitions]) -> Result<()> {
    let vhosts_of = |part: &'_ Definitions| -> Vec<String> {
        let in_use = part.vhosts.iter().filter(|topology| topology.is_in_use());
        in_use
            .filter_map(|topology| topology.vhost.clone())
            .collect()
    };
    let deployed = parts.iter().filter(|part| !is_recording(part));
    let deployed: BTreeSet<_> = deployed.flat_map(vhosts_of).collect();
    let used: Vec<_> = parts.iter().map(vhosts_of).collect();
    for (position, part) in parts.iter().enumerate() {
        if !is_recording(part) || used[position].is_empty() {
            continue;
        }
        let mut others = deployed.clone();
        if others.is_empty() {
            let other_parts = used
                .iter()
                .enumerate()
                .filter(|(other, _)| *other != position);
            others.extend(other_parts.flat_map(|(_, names)| names.iter().cloned()));
        }
        if !others.is_empty() && !used[position].iter().any(|name| others.contains(name)) {
            return Err(error::bad_input(format!(
                "the recording {} uses the vhost {}, and the other sources use {}, so they have \
                 nothing in common. Record it again with --vhost",
                part.source,
                quoted_names(used[position].iter().map(String::as_str)),
                quoted_names(others.iter().map(String::as_str))
            )));
        }
    }
    Ok(())
}
