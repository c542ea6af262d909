//! Compares the two topologies of one vhost.

use super::{
    change::Change,
    differences::Differences,
    finder::ExampleFinder,
    left_out::{self, LeftOut},
    limits::{self, LimitChange},
    not_imported::{self, NotImported},
    sides::{Placed, Sides},
    walk,
};
use crate::{
    model::{Model, search::Search},
    rabbitmq::Series,
    topology::Topology,
};

pub struct Comparison {
    /// Silent losses come first, then other losses, then gains.
    pub changes: Vec<Change>,
    /// What could not be compared. While there is any, the absence of changes proves nothing.
    pub left_out: Vec<LeftOut>,
    /// What would not take effect if the new topology were imported over the old.
    pub not_imported: Vec<Placed<NotImported>>,
    /// Differences in limits, which do not change a route but can change how often it is taken.
    pub limits: Vec<Placed<LimitChange>>,
}

pub fn compare(old: &Topology, new: &Topology, series: Series) -> Comparison {
    let models = Sides { old, new }.map(|topology| Model::new(topology, series));
    let differences = Differences::between(models.as_ref());
    let mut comparison = Comparison {
        changes: Vec::new(),
        left_out: left_out::before_the_search(&differences),
        not_imported: not_imported::find(&differences),
        limits: limits::find(models.as_ref()),
    };
    if !differences.is_empty() {
        let search = Search::new(&[&models.old, &models.new]);
        let mut finder = ExampleFinder::new(&differences, &search);
        walk::search_all_hops(&differences, &search, &mut finder);
        let gaps = finder.gaps.into_iter().map(LeftOut::Search);
        comparison.left_out.extend(gaps);
        comparison.changes = finder.groups.into_changes(&differences);
        comparison.changes.sort_by_key(Change::effect);
    }
    comparison
}
