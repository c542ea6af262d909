//! Follows messages through both topologies together, one hop at a time.

use super::{
    differences::{Difference, Differences},
    finder::ExampleFinder,
    hop::{HopStart, NextEdge, PathLister},
    left_out::SearchGap,
    next_hops::NextHops,
    scope::Scope,
    sides::{Side, Sides},
};
use crate::model::{ExchangeId, QueueId, pattern::Pattern, search::Search, traffic::Arrival};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};

/// All that decides what happens on a hop and after it. Each state is searched once, which is what
/// ends the search of a retry loop.
#[derive(PartialEq, Eq, Hash)]
struct HopState<'t> {
    exchanges: Sides<Option<ExchangeId>>,
    copies: Sides<CopyState<'t>>,
    headers: BTreeMap<&'t str, &'t Value>,
    causes: Vec<Difference<'t>>,
}

#[derive(PartialEq, Eq, Hash)]
struct CopyState<'t> {
    key: CopyKey<'t>,
    avoided: BTreeSet<(ExchangeId, Option<&'t str>)>,
    barred: Vec<QueueId>,
}

#[derive(PartialEq, Eq, Hash)]
enum CopyKey<'t> {
    /// The publisher's key, which matches this pattern.
    Published(Pattern<'t>),
    /// A dead-letter key has replaced it.
    Replaced(&'t str),
}

/// Gives `finder` every path that may differ, until there is no other or the budget is spent.
pub fn search_all_hops<'t>(
    differences: &Differences<'_, 't>,
    scope: &Scope<'t>,
    search: &Search,
    finder: &mut ExampleFinder<'_, 't>,
) {
    let mut walk = Walk::new(differences, scope, search);
    for exchanges in exchanges_in_rounds(differences) {
        walk.search_from(exchanges, finder);
    }
}

/// A search that goes on from each hop to those that can follow it, the earliest first.
pub struct Walk<'a, 't> {
    differences: &'a Differences<'a, 't>,
    scope: &'a Scope<'t>,
    search: &'a Search,
    seen: HashSet<HopState<'t>>,
}

impl<'a, 't> Walk<'a, 't> {
    pub fn new(
        differences: &'a Differences<'a, 't>,
        scope: &'a Scope<'t>,
        search: &'a Search,
    ) -> Walk<'a, 't> {
        Walk {
            differences,
            scope,
            search,
            seen: HashSet::new(),
        }
    }

    /// Follows all that can be published to `exchanges`.
    pub fn search_from(&mut self, exchanges: Vec<&'t str>, finder: &mut ExampleFinder<'_, 't>) {
        let search = self.search;
        let mut pending: VecDeque<_> = exchanges
            .into_iter()
            .map(|exchange| HopStart::publish(self.differences, exchange))
            .collect();
        while !search.is_spent()
            && let Some(hop) = pending.pop_front()
        {
            let was_complete = search.is_complete();
            for next in search_hop(self.differences, self.scope, search, finder, &hop) {
                if self.seen.insert(HopState::of(&next)) {
                    pending.push_back(next);
                }
            }
            if was_complete && !search.is_complete() {
                finder.gaps.insert(SearchGap::OutOfBudget {
                    exchange: hop.published_to.to_owned(),
                });
            }
        }
    }
}

/// The first example of a change is the one that is kept, and it should look natural. So the
/// exchanges that publishers use are searched first, with every hop that follows. Then come the
/// other exchanges, and last the default exchange.
fn exchanges_in_rounds<'t>(differences: &Differences<'_, 't>) -> [Vec<&'t str>; 3] {
    const DEFAULT_EXCHANGE_NAME: &str = "";
    let mut listed = HashSet::from([DEFAULT_EXCHANGE_NAME]);
    let mut used_by_publishers = Vec::new();
    for model in differences.models.iter() {
        for exchange in model.publisher_exchanges() {
            let name = model.exchanges[exchange].name;
            if listed.insert(name) {
                used_by_publishers.push(name);
            }
        }
    }
    let mut others = differences.exchange_names();
    others.retain(|name| !listed.contains(name));
    [used_by_publishers, others, vec![DEFAULT_EXCHANGE_NAME]]
}

/// Looks for examples within `hop`, and gives the hops that can follow it.
fn search_hop<'t>(
    differences: &Differences<'_, 't>,
    scope: &Scope<'t>,
    search: &Search,
    finder: &mut ExampleFinder<'_, 't>,
    hop: &HopStart<'t>,
) -> Vec<HopStart<'t>> {
    let next_hops = NextHops {
        differences,
        scope,
        search,
        hop,
    };
    let mut following = Vec::new();
    for side in Side::BOTH {
        let lister = PathLister {
            differences,
            search,
            side,
        };
        let is_wanted =
            |edge: NextEdge| edge.may_differ || scope.leads_to_difference(side, edge.to);
        for path in lister.paths(hop, &hop.arrivals[side].shape, is_wanted) {
            if path.may_differ {
                finder.look_along(hop, side, &path);
            }
            // A step needs a copy on both sides, so the old side's paths lead to every next hop.
            if side == Side::Old {
                following.extend(next_hops.after(&path));
            }
        }
    }
    // Messages that set out differently can differ without taking any edge: one side may refuse
    // the publish, or discard what the other keeps.
    if !hop.causes.is_empty() {
        let path = hop.empty_path(Side::Old, &hop.arrivals.old.shape);
        finder.look_along(hop, Side::Old, &path);
    }
    following
}

impl<'t> HopState<'t> {
    fn of(hop: &HopStart<'t>) -> HopState<'t> {
        HopState {
            exchanges: hop.exchanges,
            copies: hop.arrivals.as_ref().map(CopyState::of),
            headers: hop.arrivals.old.shape.headers.clone(),
            causes: hop.causes.clone(),
        }
    }
}

impl<'t> CopyState<'t> {
    fn of(arrival: &Arrival<'t>) -> CopyState<'t> {
        CopyState {
            key: match arrival.key {
                Some(key) => CopyKey::Replaced(key),
                None => CopyKey::Published(arrival.shape.key.clone()),
            },
            avoided: arrival.avoided.clone(),
            barred: arrival.barred(),
        }
    }
}
