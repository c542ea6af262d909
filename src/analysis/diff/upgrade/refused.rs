//! The objects that one series refuses or skips, and the other takes.

use super::{
    Origin, SeriesChange, Subject,
    reasons::{Why, policies_of, remedies, row, why},
    remedy::{self, Remedy},
};
use crate::{
    analysis::{
        diff::{
            cause::Cause,
            change::{Change, ChangeKind, Effect},
            sides::{Placed, Side, Sides},
            vhosts::VhostPair,
        },
        lint::{
            About, Finding, Problem, import::ImportProblem, import_refusals,
            refusals::vhost_refusals, syntax::lint_text,
        },
    },
    model::Model,
    rabbitmq::{
        Series,
        settings::PolicyKind,
        upgrade::{Applies, Row},
    },
    topology::{Definitions, Destination, ObjectKey, Topology},
};
use std::collections::HashSet;

/// An object that a series does not take.
pub struct RefusedObject {
    pub finding: Finding,
    /// Whether the import succeeds without it.
    pub is_skipped: bool,
    /// The object as it is written, with no more than it needs beside it. `None` if a clone cannot
    /// show the refusal, as of a missing field.
    pub alone: Option<Topology>,
    /// Whether the topology that is compared has it in a form that the series takes.
    pub is_mended: bool,
    origin: Origin,
    remedies: Vec<Remedy>,
}

/// What was found and mended in one vhost, before it was compared.
#[derive(Default)]
pub struct Mending {
    /// On the new side.
    refused: Vec<RefusedObject>,
    /// What the new series refuses on the new side, and the old series on the old side too.
    pub(super) refused_by_both: Vec<Finding>,
    /// What only the old series refuses.
    pub(super) newly_taken: Vec<(Row, About)>,
    /// On either side.
    pub(super) mended: HashSet<ObjectKey>,
}

/// Equal for the same refusal on two series.
type Key = (About, Option<Row>);

impl Mending {
    /// Mends both sides of each pair of vhosts. What concerns a whole file stands with the first.
    pub fn of_all(
        definitions: &mut Sides<Definitions>,
        pairs: &[VhostPair],
        series: Sides<Series>,
    ) -> Vec<Mending> {
        let mut mendings = Vec::new();
        for (position, pair) in pairs.iter().enumerate() {
            let found = Sides::from_fn(|side| {
                let file = &definitions[side];
                let Some(id) = pair[side] else {
                    return Vec::new();
                };
                let text = (position == 0).then_some(file);
                refused_in(&file.vhosts[id], text, series[side], series[side.other()])
            });
            for side in Side::BOTH {
                if let Some(id) = pair[side] {
                    let remedies = found[side].iter().flat_map(|refused| &refused.remedies);
                    remedy::apply(&mut definitions[side].vhosts[id], remedies);
                }
            }
            mendings.push(Mending::of(found));
        }
        mendings
    }

    fn of(found: Sides<Vec<RefusedObject>>) -> Mending {
        let mut mending = Mending::default();
        for refused in found.iter().flatten() {
            let objects = refused.remedies.iter().filter_map(Remedy::object);
            mending.mended.extend(objects.cloned());
        }
        for refused in &found.old {
            if let Origin::Row(row) = refused.origin {
                mending
                    .newly_taken
                    .push((row, refused.finding.about.clone()));
            }
        }
        let known: HashSet<_> = found.old.iter().map(|old| key(&old.finding)).collect();
        for new in found.new {
            if known.contains(&key(&new.finding)) {
                mending.refused_by_both.push(new.finding);
            } else {
                mending.refused.push(new);
            }
        }
        mending
    }

    /// One change for each reason.
    pub(super) fn into_changes(self, topologies: Sides<&Topology>) -> Vec<Change> {
        let mut groups: Vec<Vec<RefusedObject>> = Vec::new();
        for refused in self.refused {
            let is_alike = |group: &&mut Vec<RefusedObject>| {
                group[0].origin == refused.origin && group[0].applies() == refused.applies()
            };
            match groups.iter_mut().find(is_alike) {
                Some(group) => group.push(refused),
                None => groups.push(vec![refused]),
            }
        }
        let changes = groups.into_iter().map(change_of);
        changes.map(|change| change.with_id(topologies)).collect()
    }
}

impl RefusedObject {
    /// The Operator, Terraform and applications declare their objects on an upgraded cluster too.
    fn applies(&self) -> Applies {
        match self.finding.problem {
            Problem::Declaration(_) => Applies::Both,
            _ => self.origin.row().map_or(Applies::Import, Row::applies),
        }
    }
}

/// `group` is not empty.
fn change_of(group: Vec<RefusedObject>) -> Change {
    let cause = |refused: &RefusedObject| {
        let finding = &refused.finding;
        Placed::new(
            Side::New,
            Cause::Refusal(Box::new(finding.clone())),
            &finding.location,
        )
    };
    let causes = group.iter().map(cause).collect();
    let change = SeriesChange {
        origin: group[0].origin,
        applies: group[0].applies(),
        remedies: group
            .iter()
            .flat_map(|refused| refused.remedies.clone())
            .collect(),
        subject: Subject::Refused(group),
    };
    Change {
        causes,
        ..Change::new(ChangeKind::Series(Box::new(change)), Effect::Loss)
    }
}

/// All that `series` refuses in `topology`, and in the `text` of its file.
fn refused_in(
    topology: &Topology,
    text: Option<&Definitions>,
    series: Series,
    other_series: Series,
) -> Vec<RefusedObject> {
    let findings = refusals(&Model::new(topology, series), text);
    if findings.is_empty() {
        return Vec::new();
    }
    let taken = Model::new(topology, other_series);
    let on_both: HashSet<_> = refusals(&taken, text).iter().map(key).collect();
    let mut all = Vec::new();
    for finding in findings {
        let is_of_series = !on_both.contains(&key(&finding));
        let origin = match row(&finding) {
            _ if !is_of_series => Origin::Edit,
            Some(row) => Origin::Row(row),
            None => Origin::OtherSetting,
        };
        let remedies = if is_of_series {
            remedies(&taken, &finding).unwrap_or_default()
        } else {
            Vec::new()
        };
        all.push(RefusedObject {
            is_skipped: matches!(
                finding.problem,
                Problem::Import(
                    ImportProblem::Skipped(_) | ImportProblem::SkippedForArgument { .. }
                )
            ),
            alone: alone(&taken, &finding),
            is_mended: !remedies.is_empty(),
            origin,
            remedies,
            finding,
        });
    }
    all
}

/// Without the bindings that are refused only because one of their ends is.
fn refusals(model: &Model, text: Option<&Definitions>) -> Vec<Finding> {
    let mut findings = import_refusals(model);
    let mut of_syntax = vhost_refusals(model);
    if let Some(file) = text {
        of_syntax.extend(lint_text(file, model.series));
    }
    of_syntax.retain(|finding| matches!(finding.problem, Problem::Syntax(_)));
    findings.append(&mut of_syntax);
    findings.retain(is_refusal);
    let refused: HashSet<_> = findings
        .iter()
        .map(|finding| finding.about.clone())
        .collect();
    findings.retain(|finding| match why(finding) {
        Some(Why::MissingEnd(Destination::Queue, name)) => {
            !refused.contains(&About::Object(ObjectKey::Queue(name.to_owned())))
        }
        _ => true,
    });
    findings
}

/// Whether this module speaks for the finding.
pub fn is_refusal(finding: &Finding) -> bool {
    why(finding).is_some()
}

fn key(finding: &Finding) -> Key {
    (finding.about.clone(), row(finding))
}

fn alone(taken: &Model, finding: &Finding) -> Option<Topology> {
    let About::Object(object) = &finding.about else {
        return None;
    };
    if matches!(why(finding)?, Why::Syntax(_) | Why::MissingEnd(..)) {
        return None;
    }
    let whole = taken.topology;
    let mut alone = Topology {
        source: whole.source.clone(),
        default_queue_type: whole.default_queue_type.clone(),
        ..Topology::default()
    };
    let exchange = |name: &str| taken.exchanges[taken.exchange(name)?].declared.cloned();
    let queue = |name: &str| Some(taken.queues[taken.queue(name)?].declared.clone());
    match object {
        ObjectKey::Exchange(name) => alone.exchanges.push(exchange(name)?),
        ObjectKey::Queue(name) => alone.queues.push(queue(name)?),
        ObjectKey::Policy(kind, name) => {
            let mut policies = policies_of(whole, *kind).iter();
            let policy = policies.rfind(|policy| policy.name == *name)?.clone();
            match kind {
                PolicyKind::Regular => alone.policies.push(policy),
                PolicyKind::Operator => alone.operator_policies.push(policy),
            }
        }
        ObjectKey::Binding(key) => {
            let outgoing = &taken.exchanges[taken.exchange(&key.source)?].outgoing;
            let mut bindings = outgoing.iter().map(|&id| taken.bindings[id].declared);
            alone
                .bindings
                .push(bindings.find(|binding| binding.key() == *key)?.clone());
            alone.exchanges.extend(exchange(&key.source));
            match key.destination_type {
                Destination::Queue => alone.queues.push(queue(&key.destination)?),
                Destination::Exchange => alone.exchanges.extend(exchange(&key.destination)),
            }
        }
        _ => return None,
    }
    Some(alone)
}
