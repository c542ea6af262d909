//! A second search, for when the first has run out of budget. It takes the shortest paths first.
//!
//! The first search starts where publishers do, since that gives the most natural examples, and one
//! long chain or dense mesh can use up its budget. This one gives each exchange a share of its own,
//! so that nothing costly in one place hides a plain loss in another.

use super::{
    differences::Differences,
    finder::ExampleFinder,
    group::Groups,
    hop::{HopStart, NextEdge, PathLister},
    scope::{Scope, drops_on_arrival},
    sides::Side,
    walk::Walk,
};
use crate::model::{Target, search::Search};
use std::collections::HashSet;

pub struct Found<'t> {
    pub groups: Groups<'t>,
    /// Whether the longer paths, which the first search did not finish, can hide no other change.
    pub is_conclusive: bool,
}

/// Each of the three rounds has the budget of `unspent`.
pub fn search<'t>(
    differences: &Differences<'_, 't>,
    scope: &Scope<'t>,
    unspent: &Search,
) -> Found<'t> {
    let next_to_differences = exchanges_next_to_differences(differences);
    let mut exchanges = differences.exchange_names();
    exchanges.retain(|name| is_worth_publishing_to(differences, scope, name));
    let (nearest, further): (Vec<_>, Vec<_>) = exchanges
        .into_iter()
        .partition(|name| next_to_differences.contains(name));

    let mut rounds = Rounds {
        differences,
        unspent,
        groups: Groups::default(),
    };
    rounds.run(&nearest, |share, exchange, finder| {
        search_one_edge(differences, share, exchange, finder);
    });
    let follow_to_the_end = |share: &Search, exchange, finder: &mut ExampleFinder<'_, 't>| {
        Walk::new(differences, scope, share).search_from(vec![exchange], finder);
    };
    let is_conclusive = rounds.run(&nearest, follow_to_the_end) == Coverage::Whole
        && publishes_stand_for_all(differences, &next_to_differences);
    if !is_conclusive {
        rounds.run(&further, follow_to_the_end);
    }
    Found {
        groups: rounds.groups,
        is_conclusive,
    }
}

struct Rounds<'a, 't> {
    differences: &'a Differences<'a, 't>,
    unspent: &'a Search,
    groups: Groups<'t>,
}

#[derive(PartialEq, Eq)]
enum Coverage {
    Whole,
    Partial,
}

impl<'t> Rounds<'_, 't> {
    /// Searches from each of `exchanges` with an equal share of the budget.
    fn run(
        &mut self,
        exchanges: &[&'t str],
        search_from: impl Fn(&Search, &'t str, &mut ExampleFinder<'_, 't>),
    ) -> Coverage {
        let mut coverage = Coverage::Whole;
        for exchange in exchanges {
            let share = self.unspent.share(exchanges.len());
            let mut finder = ExampleFinder::new(self.differences, &share);
            finder.groups = std::mem::take(&mut self.groups);
            search_from(&share, exchange, &mut finder);
            if !share.is_complete() || !finder.gaps.is_empty() {
                coverage = Coverage::Partial;
            }
            self.groups = finder.groups;
        }
        coverage
    }
}

/// The exchanges that differ, and those that are bound to a queue that does. The default exchange
/// is bound to every queue.
fn exchanges_next_to_differences<'t>(differences: &Differences<'_, 't>) -> HashSet<&'t str> {
    let mut names = HashSet::from([""]);
    names.extend(&differences.with_changed_bindings);
    names.extend(&differences.with_changed_alternate);
    names.extend(&differences.publishable_on_one_side);
    for model in differences.models.iter() {
        let changed = differences.changed_queues.iter();
        for queue in changed.filter_map(|name| model.queue(name)) {
            for &binding in &model.queues[queue].incoming {
                names.insert(model.exchanges[model.bindings[binding].from].name);
            }
        }
    }
    names
}

/// A message is the same on both sides until it meets its first difference, at one of `exchanges`.
/// If it can be published there as it then is, its way there does not matter. Where a queue drops
/// messages as they arrive, that way decides how many copies there are.
fn publishes_stand_for_all(differences: &Differences, exchanges: &HashSet<&str>) -> bool {
    differences.models.iter().all(|model| {
        let is_publishable = |name: &&str| model.publishable_exchange(name).is_some();
        exchanges.iter().all(is_publishable) && !drops_on_arrival(model)
    })
}

fn is_worth_publishing_to(differences: &Differences, scope: &Scope, name: &str) -> bool {
    let leads_to_difference = |side: Side| {
        let exchange = differences.models[side].publishable_exchange(name);
        exchange.is_some_and(|id| scope.leads_to_difference(side, Target::Exchange(id)))
    };
    differences.publishable_on_one_side.contains(name)
        || Side::BOTH.into_iter().any(leads_to_difference)
}

/// Looks at the publishes that go from `exchange` straight into a queue that keeps them.
fn search_one_edge<'t>(
    differences: &Differences<'_, 't>,
    search: &Search,
    exchange: &'t str,
    finder: &mut ExampleFinder<'_, 't>,
) {
    let hop = HopStart::publish(differences, exchange);
    for side in Side::BOTH {
        let lister = PathLister {
            differences,
            search,
            side,
        };
        let keeps_messages = |queue| {
            let on_arrival = differences.models[side].on_arrival(queue);
            on_arrival.is_ok_and(|on_arrival| on_arrival.keeps())
        };
        let is_wanted =
            |edge: NextEdge| edge.may_differ && edge.to.queue().is_some_and(keeps_messages);
        for path in lister.paths(&hop, &hop.arrivals[side].shape, is_wanted) {
            finder.look_along(&hop, side, &path);
        }
    }
}
