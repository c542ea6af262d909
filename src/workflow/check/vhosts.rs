//! Sorts the cases of a contract by the vhost in which they are published.

use crate::{
    contract::Case,
    error,
    text::shown,
    topology::{DeclaredBy, Definitions, Network, VhostId},
};
use anyhow::Result;
use std::{borrow::Cow, collections::BTreeMap};

/// The cases of one vhost.
pub struct VhostCases {
    pub vhost: VhostId,
    /// Their positions in the contract.
    pub all: Vec<usize>,
    /// Those that the user chose to test.
    pub chosen: Vec<usize>,
}

pub struct Placement {
    /// The vhost of the cases that name none, if there are any.
    pub default_vhost: Option<VhostId>,
    /// In the order of the vhosts.
    pub groups: Vec<VhostCases>,
}

impl VhostCases {
    /// The chosen cases, each with its index in `contract_cases`.
    pub fn tested<'c>(&self, contract_cases: &'c [Case]) -> Vec<(usize, &'c Case)> {
        self.chosen
            .iter()
            .map(|&index| (index, &contract_cases[index]))
            .collect()
    }

    /// All its cases, chosen or not.
    pub fn written<'c>(&self, contract_cases: &'c [Case]) -> Cow<'c, [Case]> {
        if self.all.len() == contract_cases.len() {
            return Cow::Borrowed(contract_cases);
        }
        self.all
            .iter()
            .map(|&index| contract_cases[index].clone())
            .collect()
    }
}

/// It also gives each queue of another vhost the one name under which it is observed.
pub fn place(
    cases: &mut [Case],
    chosen: &[usize],
    definitions: &Definitions,
    wanted: Option<&str>,
) -> Result<Placement> {
    let network = Network::of(definitions);
    let mut vhost_by_name: BTreeMap<Option<String>, VhostId> = BTreeMap::new();
    let mut groups = BTreeMap::new();
    for (index, case) in cases.iter_mut().enumerate() {
        let vhost = match vhost_by_name.get(&case.vhost) {
            Some(&vhost) => vhost,
            None => find_vhost(case, definitions, wanted)?,
        };
        vhost_by_name.insert(case.vhost.clone(), vhost);
        if case.links {
            rename_far_queues(case, &network, vhost);
        }
        let group = groups.entry(vhost).or_insert_with(|| VhostCases {
            vhost,
            all: Vec::new(),
            chosen: Vec::new(),
        });
        group.all.push(index);
        if chosen.binary_search(&index).is_ok() {
            group.chosen.push(index);
        }
    }
    if cases.iter().any(|case| case.links) {
        let all: Vec<_> = (0..definitions.vhosts.len()).collect();
        definitions.require_filled(&all)?;
    }
    for &vhost in groups.keys() {
        require_known_exchanges(definitions, vhost)?;
    }
    Ok(Placement {
        default_vhost: vhost_by_name.get(&None).copied(),
        groups: groups.into_values().collect(),
    })
}

fn find_vhost(case: &Case, definitions: &Definitions, wanted: Option<&str>) -> Result<VhostId> {
    let Some(name) = &case.vhost else {
        return definitions.choose_one(wanted);
    };
    definitions
        .choose_one(Some(name))
        .map_err(|why| match &case.location {
            Some(location) => error::bad_input(format!("{location}: {why}")),
            None => why,
        })
}

/// A vhost that the sources lack keeps its name, and no copy is found there.
fn rename_far_queues(case: &mut Case, network: &Network, published_in: VhostId) {
    for queue in case.queue_names_mut() {
        if let Some(vhost) = queue.vhost.as_deref().and_then(|name| network.find(name)) {
            queue.vhost = network.name_from(published_in, vhost).map(Box::new);
        }
    }
    case.sort_queues();
}

fn require_known_exchanges(definitions: &Definitions, vhost: VhostId) -> Result<()> {
    let mut exchanges = definitions.vhosts[vhost].exchanges.iter();
    match exchanges.find(|exchange| exchange.declared_by == DeclaredBy::Elsewhere) {
        Some(exchange) => Err(error::bad_input(format!(
            "{}: exchange {} is declared elsewhere, so its type is not known and it cannot be \
             tested. Add the source that declares it to `definitions`",
            exchange.location,
            shown(&exchange.name)
        ))),
        None => Ok(()),
    }
}
