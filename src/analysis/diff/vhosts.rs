//! The comparisons of all vhosts together, and which of their results have been accepted.

use super::{
    change::Change,
    comparison::{Comparison, compare},
    left_out::{LeftOut, Omission},
    refusals::RefusalKey,
    risks::Risk,
    sides::Sides,
};
use crate::{
    analysis::{
        lint::Finding,
        picture::{Focus, Graph, Limit, Picture},
    },
    model::Model,
    rabbitmq::Series,
    topology::{ObjectKey, Topology},
};
use std::{cell::OnceCell, collections::HashSet};

/// All that `diff` has found.
pub struct Diff {
    pub vhosts: Vec<ComparedVhost>,
    /// The series for which the changes are predicted.
    pub series: Series,
    /// The entries of the accept list that match nothing.
    pub stale: Vec<AcceptEntry>,
    accepted_ids: HashSet<String>,
}

/// One vhost, old and new.
pub struct ComparedVhost {
    pub topologies: Sides<Topology>,
    pub comparison: Comparison,
    /// Both sides in one graph. Only pictures need it.
    graph: OnceCell<Graph>,
}

/// One line of an accept list, which names something that somebody has reviewed.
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

/// A risk or an omission, with its vhost and whether the accept list names it.
pub struct Reviewable<'a, T> {
    pub vhost: &'a ComparedVhost,
    pub item: &'a T,
    pub is_accepted: bool,
}

impl Diff {
    pub fn new(pairs: Vec<Sides<Topology>>, series: Series, accepted: Vec<AcceptEntry>) -> Diff {
        let vhosts: Vec<_> = pairs
            .into_iter()
            .map(|topologies| ComparedVhost {
                comparison: compare(&topologies.old, &topologies.new, series),
                topologies,
                graph: OnceCell::new(),
            })
            .collect();
        let found_ids: HashSet<_> = vhosts
            .iter()
            .flat_map(|vhost| vhost.comparison.ids())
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

    /// Adds reasons for which the new file as a whole would not import, unless they are listed.
    pub fn add_refusals(&mut self, refusals: &[Finding]) {
        let listed: HashSet<_> = self
            .comparisons()
            .flat_map(|comparison| &comparison.left_out)
            .filter_map(|omission| match &omission.what {
                LeftOut::ImportRefused(finding) => Some((&finding.vhost, RefusalKey::of(finding))),
                _ => None,
            })
            .collect();
        let further: Vec<_> = refusals
            .iter()
            .filter(|refusal| !listed.contains(&(&refusal.vhost, RefusalKey::of(refusal))))
            .cloned()
            .collect();
        for refusal in further {
            let mut vhosts = self.vhosts.iter();
            let own = vhosts.position(|vhost| vhost.topologies.new.vhost == refusal.vhost);
            // What concerns the whole file stands with its first vhost.
            if let Some(vhost) = self.vhosts.get_mut(own.unwrap_or(0)) {
                vhost.comparison.left_out.push(Omission::refusal(refusal));
            }
        }
    }

    /// The causes of a change with what surrounds them, and the queues that lose and gain.
    pub fn picture(&self, found: VhostChange) -> Picture {
        let graph = found.vhost.graph.get_or_init(|| {
            let topologies = found.vhost.topologies.as_ref();
            let models = topologies.map(|topology| Model::new(topology, self.series));
            Graph::of_change(&models.old, &models.new)
        });
        let change = found.change;
        let causes = change.causes.iter().map(|cause| cause.what.object());
        let queues = change.lost.iter().chain(&change.gained).cloned();
        let objects = causes.chain(queues.map(ObjectKey::Queue));
        graph.around(&objects.map(Focus::on).collect::<Vec<_>>(), Limit::SMALL)
    }

    /// The risks of every vhost. Those that are accepted come last.
    pub fn risks(&self) -> Vec<Reviewable<'_, Risk>> {
        let mut risks = Vec::new();
        for vhost in &self.vhosts {
            risks.extend(vhost.comparison.risks.iter().map(|item| Reviewable {
                vhost,
                item,
                is_accepted: self.accepted_ids.contains(&item.id),
            }));
        }
        risks.sort_by_key(|risk| risk.is_accepted);
        risks
    }

    /// What is left out of every vhost. What is accepted comes last.
    pub fn omissions(&self) -> Vec<Reviewable<'_, Omission>> {
        let is_accepted = |id: &String| self.accepted_ids.contains(id);
        let mut omissions = Vec::new();
        for vhost in &self.vhosts {
            omissions.extend(vhost.comparison.left_out.iter().map(|item| Reviewable {
                vhost,
                item,
                is_accepted: item.id.as_ref().is_some_and(is_accepted),
            }));
        }
        omissions.sort_by_key(|omission| omission.is_accepted);
        omissions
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
