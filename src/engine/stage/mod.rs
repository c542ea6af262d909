//! Sorts cases into stages. The cases of one stage share one clone of the topology.
//!
//! A step can need a setting lowered, such as a TTL that would otherwise take an hour to pass.
//! That would disturb cases that need the setting out of their way, so those get another stage.

mod alter;
pub mod stand_in;

use super::IndexedCase;
use super::zero_limit;
use crate::rabbitmq::settings::TEN_YEARS_MS;
use crate::{
    contract::Case,
    history::Alteration,
    rabbitmq::{Action, Series, settings::AT_LEAST_ONCE},
    topology::{Topology, VhostName},
};
use alter::Steps;
use std::time::Duration;

/// What a TTL is lowered to for an `expire` step.
pub const SHORT_TTL_MS: u64 = 50;
/// What it is lowered to where a copy must outlast other steps first.
const LONGER_TTL_MS: u64 = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StageKind {
    /// Cases without steps.
    Routes,
    /// Cases whose steps only reject or expire.
    Journeys,
    /// Cases that run into a length limit or a delivery limit, and do not expire.
    Limits,
    /// Cases that both run into a limit and expire.
    Mixed,
}

pub struct Stage<'a> {
    pub kind: StageKind,
    pub cases: Vec<IndexedCase<'a>>,
    /// What is to be cloned. The cases are published in the first, and links lead to the others.
    pub vhosts: Vec<StageVhost>,
    /// What TTLs were lowered to.
    pub ttl: Duration,
    /// Whether a copy that waits for an overflow or a delivery limit could expire first.
    pub ttl_may_come_first: bool,
}

#[derive(Clone)]
pub struct StageVhost {
    /// How the cases name it. `None` for the one in which they are published.
    pub name: Option<VhostName>,
    /// With `alterations` made.
    pub topology: Topology,
    pub alterations: Vec<Alteration>,
}

impl StageVhost {
    pub fn new(topology: Topology) -> StageVhost {
        StageVhost {
            name: None,
            topology,
            alterations: Vec::new(),
        }
    }
}

/// The stages that `cases` need, in the order in which they run. The first may have no cases; see
/// [`Stage::is_needless`].
pub fn split<'a>(
    vhosts: &[StageVhost],
    cases: &[IndexedCase<'a>],
    series: Series,
) -> impl Iterator<Item = Stage<'a>> {
    StageKind::ALL.into_iter().filter_map(move |kind| {
        let own_cases: Vec<_> = cases
            .iter()
            .copied()
            .filter(|indexed| StageKind::of(indexed.case) == kind)
            .collect();
        if own_cases.is_empty() && kind != StageKind::Routes {
            return None;
        }
        Some(Stage::new(kind, own_cases, vhosts.to_vec(), series))
    })
}

impl StageKind {
    const ALL: [StageKind; 4] = [
        StageKind::Routes,
        StageKind::Journeys,
        StageKind::Limits,
        StageKind::Mixed,
    ];

    fn of(case: &Case) -> StageKind {
        let meets_a_limit = has_step(case, Action::Overflow) || has_step(case, Action::Exhaust);
        if case.then.is_empty() {
            StageKind::Routes
        } else if !meets_a_limit {
            StageKind::Journeys
        } else if has_step(case, Action::Expire) {
            StageKind::Mixed
        } else {
            StageKind::Limits
        }
    }

    /// As records and the names of evidence files spell it.
    pub fn name(self) -> &'static str {
        match self {
            StageKind::Routes => "routes",
            StageKind::Journeys => "journeys",
            StageKind::Limits => "limits",
            StageKind::Mixed => "mixed",
        }
    }
}

impl<'a> Stage<'a> {
    fn new(
        kind: StageKind,
        cases: Vec<IndexedCase<'a>>,
        mut vhosts: Vec<StageVhost>,
        series: Series,
    ) -> Stage<'a> {
        let steps = Steps::of(&cases);
        let ttl_may_come_first = vhosts
            .iter()
            .any(|vhost| steps.ttl_may_come_first(&vhost.topology));
        let ttl_ms = if ttl_may_come_first {
            LONGER_TTL_MS
        } else {
            SHORT_TTL_MS
        };
        for vhost in &mut vhosts {
            let alterations = alter::for_steps(&mut vhost.topology, &steps, ttl_ms, series);
            vhost.alterations.extend(alterations);
        }
        Stage {
            kind,
            cases,
            vhosts,
            ttl: Duration::from_millis(ttl_ms),
            ttl_may_come_first,
        }
    }

    /// A stage for journeys through a clone that exists already, and whose TTLs are
    /// [`SHORT_TTL_MS`].
    pub fn in_existing_clone(cases: Vec<IndexedCase<'a>>) -> Stage<'a> {
        let nothing_to_clone = Vec::new();
        Stage::new(
            StageKind::Journeys,
            cases,
            nothing_to_clone,
            Series::DEFAULT,
        )
    }

    /// A first stage without cases still tests the import, and finds out which limits of zero apply.
    /// The stage for journeys among `all_cases` tests the same import, unless it lowers a TTL that
    /// the broker would refuse.
    pub fn is_needless(&self, all_cases: &[IndexedCase]) -> bool {
        let is_journey = |indexed: &IndexedCase| StageKind::of(indexed.case) == StageKind::Journeys;
        let needs_own_stage = |vhost: &StageVhost| {
            has_too_long_ttl(&vhost.topology) || zero_limit::may_be_in(&vhost.topology)
        };
        self.cases.is_empty()
            && all_cases.iter().any(is_journey)
            && !self.vhosts.iter().any(needs_own_stage)
    }

    pub fn has_steps(&self) -> bool {
        self.kind != StageKind::Routes
    }

    /// Whether any queue may use the `at-least-once` strategy. Such a queue dead-letters through a
    /// process of its own, in its own time.
    pub fn dead_letters_at_least_once(&self) -> bool {
        let topologies = self.vhosts.iter().map(|vhost| &vhost.topology);
        let queues = topologies.clone().flat_map(|topology| &topology.queues);
        let arguments = queues.map(|queue| &queue.arguments);
        let definitions = topologies
            .flat_map(Topology::all_policies)
            .map(|policy| &policy.definition);
        arguments
            .chain(definitions)
            .flat_map(|settings| settings.values())
            .any(|value| value == AT_LEAST_ONCE)
    }
}

fn has_too_long_ttl(topology: &Topology) -> bool {
    let of_queues = topology
        .queues
        .iter()
        .map(|queue| queue.arguments.get("x-message-ttl"));
    let of_policies = topology
        .all_policies()
        .map(|policy| policy.definition.get("message-ttl"));
    let mut ttls = of_queues.chain(of_policies).flatten();
    ttls.any(|ttl| ttl.as_i64().is_some_and(|ttl| ttl > TEN_YEARS_MS))
}

fn has_step(case: &Case, action: Action) -> bool {
    case.then.iter().any(|step| step.action == action)
}
