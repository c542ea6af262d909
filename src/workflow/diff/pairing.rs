//! Decides which vhost of the old definitions is compared with which of the new.

use crate::{
    analysis::diff::{Side, Sides, VhostPair},
    error,
    topology::{Definitions, Topology, VhostId},
    workflow::inputs::Opened,
};
use anyhow::Result;
use std::collections::BTreeSet;

/// Vhosts are paired by name, but if each side has only one, they are a pair whatever their names.
/// With `wanted`, only that vhost is compared. Two contracts that name different vhosts make those
/// a pair.
pub fn pair_vhosts(opened: &Sides<Opened>, wanted: Option<&str>) -> Result<Vec<VhostPair>> {
    let definitions = opened.as_ref().map(|side| &side.definitions);
    if let (Some(old), Some(new)) = (&opened.old.vhost, &opened.new.vhost)
        && old != new
    {
        return Ok(vec![Sides {
            old: Some(definitions.old.choose_one(Some(old))?),
            new: Some(definitions.new.choose_one(Some(new))?),
        }]);
    }
    let chosen = choose(definitions, wanted)?;
    if chosen.iter().all(|vhosts| vhosts.len() == 1) {
        return Ok(vec![chosen.map(|vhosts| Some(vhosts[0]))]);
    }
    pair_by_name(definitions, &chosen)
}

/// If one side has the `wanted` vhost, the other side's only vhost stands in for it under any
/// name. A file's `/` is often a broker's `prod`.
fn choose(definitions: Sides<&Definitions>, wanted: Option<&str>) -> Result<Sides<Vec<VhostId>>> {
    let has_wanted = |definitions: &Definitions| position(definitions, wanted).is_some();
    let one_side_has_it = has_wanted(definitions.old) || has_wanted(definitions.new);
    let chosen = definitions.map(|definitions| {
        let stands_in =
            one_side_has_it && !has_wanted(definitions) && definitions.vhosts.len() == 1;
        definitions.choose_all(if stands_in { None } else { wanted })
    });
    Ok(Sides {
        old: chosen.old?,
        new: chosen.new?,
    })
}

fn pair_by_name(
    definitions: Sides<&Definitions>,
    chosen: &Sides<Vec<VhostId>>,
) -> Result<Vec<VhostPair>> {
    let mut names = BTreeSet::new();
    for side in Side::BOTH {
        for &id in &chosen[side] {
            let topology = &definitions[side].vhosts[id];
            if !topology.is_in_use() {
                continue;
            }
            let Some(name) = topology.vhost.as_deref() else {
                return Err(error::bad_input(format!(
                    "{} names no vhost and {} has several; choose one with --vhost",
                    definitions[side].source,
                    definitions[side.other()].source
                )));
            };
            names.insert(name);
        }
    }
    let pair = |name| definitions.map(|definitions| position(definitions, Some(name)));
    Ok(names.into_iter().map(pair).collect())
}

fn position(definitions: &Definitions, name: Option<&str>) -> Option<VhostId> {
    let by_name = |topology: &Topology| topology.vhost.as_deref().cmp(&name);
    definitions.vhosts.binary_search_by(by_name).ok()
}
