//! The comparisons of all vhosts together, and which of their results have been accepted.

use super::{
    change::Change,
    comparable::{NotCompared, Relation, make_comparable},
    comparison::{Comparison, compare_vhost},
    left_out::{LeftOut, Omission},
    links, permissions,
    refusals::{self, RefusalKey},
    risks::Risk,
    sides::{Side, Sides},
    upgrade::{self, Advice, Mending},
};
use crate::{
    analysis::{
        lint::Finding,
        picture::{Focus, Graph, Limit, Picture},
    },
    model::Model,
    rabbitmq::Series,
    topology::{Definitions, ObjectKey, Topology, VhostId},
};
use std::{cell::OnceCell, collections::HashSet, rc::Rc};

/// One vhost of each side. `None` where a side lacks it.
pub type VhostPair = Sides<Option<VhostId>>;

/// What is to be compared.
pub struct Compared {
    pub definitions: Sides<Definitions>,
    pub pairs: Vec<VhostPair>,
    pub relation: Relation,
    /// The vhost that the user chose, if any.
    pub only_vhost: Option<String>,
}

/// The series on which the sides run.
#[derive(Clone, Copy)]
pub enum OnSeries {
    One(Series),
    /// The user has named one for each side, to see what a move between them does.
    Across(Sides<Series>),
}

/// All that `diff` has found.
pub struct Diff {
    /// Without what is `not_compared`. Across series, what only one of them refuses is mended.
    pub definitions: Rc<Sides<Definitions>>,
    pub not_compared: Vec<NotCompared>,
    pub vhosts: Vec<ComparedVhost>,
    /// The series for which the changes are predicted.
    pub series: Sides<Series>,
    /// `None` unless the comparison is across series.
    pub advice: Option<Advice>,
    /// The entries of the accept list that match nothing.
    pub stale: Vec<AcceptEntry>,
    accepted_ids: HashSet<String>,
}

/// One vhost, old and new.
pub struct ComparedVhost {
    pub ids: VhostPair,
    pub comparison: Comparison,
    definitions: Rc<Sides<Definitions>>,
    /// The empty vhost of a side that lacks this one.
    absent: Topology,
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
    pub fn new(compared: Compared, on: OnSeries, accepted: Vec<AcceptEntry>) -> Diff {
        let Compared {
            mut definitions,
            pairs,
            relation,
            only_vhost,
        } = compared;
        let mut not_compared = make_comparable(&mut definitions, &pairs, relation);
        let unrecorded = not_compared.iter().find_map(|part| match part {
            NotCompared::Recordings(side) => Some(*side),
            _ => None,
        });
        let series = match on {
            OnSeries::One(series) => Sides::from_fn(|_| series),
            OnSeries::Across(series) => series,
        };
        let mendings = matches!(on, OnSeries::Across(_))
            .then(|| Mending::of_all(&mut definitions, &pairs, series));
        let definitions = Rc::new(definitions);
        let mut vhosts: Vec<_> = (pairs.into_iter())
            .map(|ids| ComparedVhost::new(&definitions, ids, series, unrecorded))
            .collect();
        not_compared.extend(links::add_to(&mut vhosts, &definitions, series, unrecorded));
        if let Some(first) = vhosts.first_mut() {
            let omission = permissions::unread_and_removed(first.topologies());
            first.comparison.left_out.extend(omission);
        }
        let refusals = refusals::new_in_file(
            Sides::as_ref(&definitions),
            series.new,
            only_vhost.as_deref(),
        );
        add_refusals(&mut vhosts, &refusals);
        let advice = mendings.map(|mendings| upgrade::add_to(&mut vhosts, mendings, series));

        let found_ids: HashSet<_> = vhosts
            .iter()
            .flat_map(|vhost| vhost.comparison.ids())
            .collect();
        let (matching, stale): (Vec<_>, Vec<_>) = accepted
            .into_iter()
            .partition(|entry| found_ids.contains(&entry.id));
        Diff {
            definitions,
            not_compared,
            vhosts,
            series,
            advice,
            stale,
            accepted_ids: matching.into_iter().map(|entry| entry.id).collect(),
        }
    }

    /// The changes of every vhost, those that touch recorded messages first, and then the gravest.
    /// Those that are accepted come last.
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
        changes.sort_by_cached_key(|found| {
            (
                found.is_accepted,
                !found.change.touches_recorded(),
                found.change.effect,
            )
        });
        changes
    }

    /// The causes of a change of routing with what surrounds them, and the queues that lose and gain.
    pub fn picture(&self, found: VhostChange) -> Picture {
        let graph = found.vhost.graph.get_or_init(|| {
            let topologies = found.vhost.topologies();
            let models = Sides::from_fn(|side| Model::new(topologies[side], self.series[side]));
            Graph::of_change(&models.old, &models.new)
        });
        let change = found.change;
        let causes = change.causes.iter().filter_map(|cause| cause.what.object());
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

    pub fn is_across_series(&self) -> bool {
        self.advice.is_some()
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
    fn new(
        definitions: &Rc<Sides<Definitions>>,
        ids: VhostPair,
        series: Sides<Series>,
        unrecorded: Option<Side>,
    ) -> ComparedVhost {
        let mut vhost = ComparedVhost {
            ids,
            comparison: Comparison::default(),
            definitions: definitions.clone(),
            absent: Topology {
                source: definitions[if ids.old.is_none() {
                    Side::Old
                } else {
                    Side::New
                }]
                .source
                .clone(),
                ..Topology::default()
            },
            graph: OnceCell::new(),
        };
        vhost.comparison = compare_vhost(vhost.topologies(), series, unrecorded);
        vhost
    }

    pub fn topologies(&self) -> Sides<&Topology> {
        Sides::from_fn(|side| match self.ids[side] {
            Some(id) => &self.definitions[side].vhosts[id],
            None => &self.absent,
        })
    }

    /// Its name on the new side, or else on the old. An export of a single vhost names none.
    pub fn name(&self) -> Option<&str> {
        let Sides { old, new } = self.topologies();
        new.vhost.as_deref().or(old.vhost.as_deref())
    }
}

/// Adds reasons for which the new sources as a whole would not deploy, unless they are listed.
fn add_refusals(vhosts: &mut [ComparedVhost], refusals: &[Finding]) {
    let listed: HashSet<_> = vhosts
        .iter()
        .flat_map(|vhost| &vhost.comparison.left_out)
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
        let own = vhosts
            .iter()
            .position(|vhost| vhost.topologies().new.vhost == refusal.vhost);
        // What concerns the whole file stands with its first vhost.
        if let Some(vhost) = vhosts.get_mut(own.unwrap_or(0)) {
            vhost.comparison.left_out.push(Omission::refusal(refusal));
        }
    }
}
