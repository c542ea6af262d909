//! The comparisons of all vhosts together, and which of their changes have been accepted.

use super::{
    change::Change,
    comparison::{Comparison, compare},
    sides::Sides,
};
use crate::{rabbitmq::Series, topology::Topology};
use std::collections::HashSet;

/// All that `diff` has found.
pub struct Diff {
    pub vhosts: Vec<ComparedVhost>,
    /// The series for which the changes are predicted.
    pub series: Series,
    /// The entries of the accept list that match no change.
    pub stale: Vec<AcceptEntry>,
    accepted_ids: HashSet<String>,
}

/// One vhost, old and new.
pub struct ComparedVhost {
    pub topologies: Sides<Topology>,
    pub comparison: Comparison,
}

/// One line of an accept list, which names a change that somebody has reviewed.
#[derive(Debug)]
pub struct AcceptEntry {
    pub id: String,
    /// The whole line, with its comment.
    pub text: String,
}

/// A change, with what is known of it beyond its own vhost's comparison.
#[derive(Clone, Copy)]
pub struct VhostChange<'a> {
    pub vhost: &'a ComparedVhost,
    pub change: &'a Change,
    pub is_accepted: bool,
}

impl Diff {
    pub fn new(pairs: Vec<Sides<Topology>>, series: Series, accepted: Vec<AcceptEntry>) -> Diff {
        let vhosts: Vec<_> = pairs
            .into_iter()
            .map(|topologies| ComparedVhost {
                comparison: compare(&topologies.old, &topologies.new, series),
                topologies,
            })
            .collect();
        let found_ids: HashSet<_> = vhosts
            .iter()
            .flat_map(|vhost| &vhost.comparison.changes)
            .map(|change| &change.id)
            .collect();
        let (matching, stale): (Vec<_>, Vec<_>) = accepted
            .into_iter()
            .partition(|entry| found_ids.contains(&entry.id));
        Diff {
            vhosts,
            series,
            stale,
            accepted_ids: matching.into_iter().map(|entry| entry.id).collect(),
        }
    }

    /// The changes of every vhost, gravest first. Those that are accepted come last.
    pub fn changes(&self) -> Vec<VhostChange<'_>> {
        let mut changes = Vec::new();
        for vhost in &self.vhosts {
            for change in &vhost.comparison.changes {
                changes.push(VhostChange {
                    vhost,
                    change,
                    is_accepted: self.accepted_ids.contains(&change.id),
                });
            }
        }
        changes.sort_by_cached_key(|found| (found.is_accepted, found.change.effect()));
        changes
    }

    pub fn comparisons(&self) -> impl Iterator<Item = &Comparison> {
        self.vhosts.iter().map(|vhost| &vhost.comparison)
    }

    /// Whether nothing was left out, so that there is no change beyond those that were found.
    pub fn is_complete(&self) -> bool {
        self.comparisons()
            .all(|comparison| comparison.left_out.is_empty())
    }
}

impl ComparedVhost {
    /// Its name on the new side, or else on the old. An export of a single vhost names none.
    pub fn name(&self) -> Option<&str> {
        let Sides { old, new } = &self.topologies;
        new.vhost.as_deref().or(old.vhost.as_deref())
    }
}
