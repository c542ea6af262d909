//! Compares the two topologies of one vhost.

use super::{
    change::Change,
    conflicts, dead_ends,
    deployment::{self, Edit},
    differences::Differences,
    finder::ExampleFinder,
    group::Groups,
    left_out::{self, Omission, SearchGap},
    limits::{self, LimitChange},
    permissions, recordings,
    risks::{self, Risk},
    scope::Scope,
    short_paths,
    sides::{Placed, Side, Sides},
    walk,
};
use crate::{
    model::{Model, search::Search},
    rabbitmq::Series,
    topology::Topology,
};
use std::collections::BTreeSet;

#[derive(Default)]
pub struct Comparison {
    /// Those of routing come first: silent losses, then other losses, then gains.
    pub changes: Vec<Change>,
    /// What could not be compared. While there is any, the absence of changes proves nothing.
    pub left_out: Vec<Omission>,
    pub risks: Vec<Risk>,
    /// The removals and new settings, which not every way of deploying carries out.
    pub edits: Vec<Placed<Edit>>,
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

/// All that can be told without the other vhosts. `unrecorded` is a side that has no recordings,
/// and for which the other side's stand.
pub fn compare_vhost(
    topologies: Sides<&Topology>,
    series: Sides<Series>,
    unrecorded: Option<Side>,
) -> Comparison {
    let models = Sides::from_fn(|side| Model::new(topologies[side], series[side]));
    let mut comparison = compare_routing(models.as_ref());
    recordings::add_to(&mut comparison, models.as_ref(), unrecorded);
    // Rights in a vhost that has gone are no further loss.
    if topologies.new.is_in_use() {
        permissions::add_to(&mut comparison, models.as_ref());
    }
    comparison.changes.extend(conflicts::find(topologies));
    comparison
}

#[cfg(test)]
pub fn compare(old: &Topology, new: &Topology, series: Series) -> Comparison {
    compare_vhost(Sides { old, new }, Sides::from_fn(|_| series), None)
}

fn compare_routing(models: Sides<&Model>) -> Comparison {
    let differences = Differences::between(models);
    let Searched { groups, gaps } = search_around_the_unpredictable(&differences);
    let mut changes = groups.into_changes(&differences);
    changes.sort_by_key(|change| change.effect);
    Comparison {
        changes,
        left_out: left_out::find(&differences, gaps),
        risks: risks::find(models),
        edits: deployment::find(&differences),
        limits: limits::find(models),
    }
}

#[derive(Default)]
struct Searched<'t> {
    groups: Groups<'t>,
    gaps: BTreeSet<SearchGap>,
}

/// Examples that can be followed to their end are preferred, so dead ends are for a second search.
fn search_around_the_unpredictable<'t>(differences: &Differences<'_, 't>) -> Searched<'t> {
    let mut searched = search(differences);
    let is_not_followed = |gap: &SearchGap| matches!(gap, SearchGap::NotFollowed { .. });
    if !searched.gaps.iter().any(is_not_followed) {
        return searched;
    }
    let dead_ends = dead_ends::find(differences);
    if dead_ends.is_empty() {
        return searched;
    }
    let models = dead_ends::models_with(differences.models, &dead_ends);
    let mut with_dead_ends = Differences::between(models.as_ref());
    with_dead_ends.dead_ends = dead_ends;
    let second = search(&with_dead_ends);
    searched.groups.add_those_it_lacks(second.groups);
    searched.gaps = second.gaps;
    searched
}

fn search<'t>(differences: &Differences<'_, 't>) -> Searched<'t> {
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
    Searched { groups, gaps }
}
