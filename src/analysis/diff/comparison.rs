//! Compares the two topologies of one vhost.

use super::{
    change::Change,
    differences::Differences,
    finder::ExampleFinder,
    left_out::{self, Omission, SearchGap},
    limits::{self, LimitChange},
    not_imported::{self, NotImported},
    risks::{self, Risk},
    scope::Scope,
    short_paths,
    sides::{Placed, Sides},
    walk,
};
use crate::{
    model::{Model, search::Search},
    rabbitmq::Series,
    topology::Topology,
};
use std::collections::BTreeSet;

pub struct Comparison {
    /// Silent losses come first, then other losses, then gains.
    pub changes: Vec<Change>,
    /// What could not be compared. While there is any, the absence of changes proves nothing.
    pub left_out: Vec<Omission>,
    pub risks: Vec<Risk>,
    /// What would not take effect if the new topology were imported over the old.
    pub not_imported: Vec<Placed<NotImported>>,
    /// Differences in limits, which do not change a route but can change how often it is taken.
    pub limits: Vec<Placed<LimitChange>>,
}

impl Comparison {
    /// The id of everything that can be accepted.
    pub fn ids(&self) -> impl Iterator<Item = &String> {
        let of_changes = self.changes.iter().map(|change| &change.id);
        let of_risks = self.risks.iter().map(|risk| &risk.id);
        let of_omissions = self
            .left_out
            .iter()
            .filter_map(|omission| omission.id.as_ref());
        of_changes.chain(of_risks).chain(of_omissions)
    }
}

pub fn compare(old: &Topology, new: &Topology, series: Series) -> Comparison {
    let models = Sides { old, new }.map(|topology| Model::new(topology, series));
    let differences = Differences::between(models.as_ref());
    let Searched { changes, gaps } = search(&differences);
    Comparison {
        changes,
        left_out: left_out::find(&differences, gaps),
        risks: risks::find(models.as_ref()),
        not_imported: not_imported::find(&differences),
        limits: limits::find(models.as_ref()),
    }
}

#[derive(Default)]
struct Searched {
    changes: Vec<Change>,
    gaps: BTreeSet<SearchGap>,
}

fn search(differences: &Differences) -> Searched {
    if differences.is_empty() {
        return Searched::default();
    }
    let scope = Scope::of(differences);
    let unspent = Search::new(&[differences.models.old, differences.models.new]);
    let search = unspent.clone();
    let mut finder = ExampleFinder::new(differences, &search);
    walk::search_all_hops(differences, &scope, &search, &mut finder);

    let mut groups = finder.groups;
    let mut gaps = finder.gaps;
    if !search.is_complete() {
        let second = short_paths::search(differences, &scope, &unspent);
        groups.add_those_it_lacks(second.groups);
        if second.is_conclusive {
            gaps.retain(|gap| !matches!(gap, SearchGap::OutOfBudget { .. }));
        }
    }
    let mut changes = groups.into_changes(differences);
    changes.sort_by_key(Change::effect);
    Searched { changes, gaps }
}
