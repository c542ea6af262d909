//! Decides which vhost of the old definitions is compared with which of the new.

use crate::{
    analysis::diff::{Side, Sides},
    error,
    topology::{Definitions, Topology},
    workflow::inputs::Opened,
};
use anyhow::Result;
use std::collections::BTreeMap;

/// Vhosts are paired by name, but if each side has only one, they are a pair whatever their names.
/// With `wanted`, only that vhost is compared. Two contracts that name different vhosts make those
/// a pair.
pub fn pair_vhosts(opened: Sides<Opened>, wanted: Option<&str>) -> Result<Vec<Sides<Topology>>> {
    if let (Some(old), Some(new)) = (&opened.old.vhost, &opened.new.vhost)
        && old != new
    {
        return Ok(vec![Sides {
            old: opened.old.definitions.select_one(Some(old))?,
            new: opened.new.definitions.select_one(Some(new))?,
        }]);
    }
    let definitions = opened.map(|side| side.definitions);
    let mut selected = select(definitions, wanted)?;
    if selected.iter().all(|vhosts| vhosts.len() == 1) {
        return Ok(vec![Sides::from_fn(|side| selected[side].remove(0))]);
    }
    pair_by_name(selected)
}

/// If one side has the `wanted` vhost, the other side's only vhost stands in for it under any
/// name. A file's `/` is often a broker's `prod`.
fn select(definitions: Sides<Definitions>, wanted: Option<&str>) -> Result<Sides<Vec<Topology>>> {
    let has_wanted = |definitions: &Definitions| {
        let mut vhosts = definitions.vhosts.iter();
        vhosts.any(|topology| topology.vhost.as_deref() == wanted)
    };
    let one_side_has_it = definitions.iter().any(has_wanted);
    let selected = definitions.map(|definitions| {
        let stands_in =
            one_side_has_it && !has_wanted(&definitions) && definitions.vhosts.len() == 1;
        definitions.select_all(if stands_in { None } else { wanted })
    });
    Ok(Sides {
        old: selected.old?,
        new: selected.new?,
    })
}

/// A vhost that one side lacks is empty there.
fn pair_by_name(mut vhosts: Sides<Vec<Topology>>) -> Result<Vec<Sides<Topology>>> {
    let sources = vhosts.as_ref().map(|topologies| match topologies.first() {
        Some(topology) => topology.source.clone(),
        None => String::new(),
    });
    let empty_pair = || {
        sources.clone().map(|source| Topology {
            source,
            ..Topology::default()
        })
    };
    let mut pairs = BTreeMap::new();
    for side in Side::BOTH {
        for topology in vhosts[side].drain(..) {
            if topology.is_empty() {
                continue;
            }
            let Some(name) = topology.vhost.clone() else {
                return Err(error::bad_input(format!(
                    "{} names no vhost and {} has several; choose one with --vhost",
                    sources[side],
                    sources[side.other()]
                )));
            };
            pairs.entry(name).or_insert_with(empty_pair)[side] = topology;
        }
    }
    Ok(pairs.into_values().collect())
}
