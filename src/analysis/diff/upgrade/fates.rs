//! Gathers the queues that differ for one cause into one change, with its examples and its edit.

use super::{
    Models, Origin, SeriesChange, Subject,
    examples::Examples,
    queues::{ComparedQueue, Found, LOCATOR},
    remedy::{self, QUORUM_QUEUES, Remedy},
};
use crate::{
    analysis::diff::{
        cause::Cause,
        change::{Change, ChangeKind, Example},
        sides::{Placed, Side},
    },
    rabbitmq::{
        Action,
        settings::PolicyKind,
        upgrade::{Applies, Row},
    },
    topology::{ObjectKey, Policy},
};
use std::collections::BTreeSet;

/// The queues that differ alike. There is at least one.
struct Group<'m, 't> {
    members: Vec<Member<'m, 't>>,
}

struct Member<'m, 't> {
    queue: ComparedQueue<'m, 't>,
    found: Found<'t>,
}

pub(super) fn add_to(changes: &mut Vec<Change>, models: Models) {
    let mut groups: Vec<Group> = Vec::new();
    for id in 0..models.sides.new.queues.len() {
        let Some(queue) = ComparedQueue::of(models, id) else {
            continue;
        };
        for found in queue.differences() {
            let alike = groups
                .iter_mut()
                .find(|group| group.members[0].found.is_like(&found));
            let member = Member { queue, found };
            match alike {
                Some(group) => group.members.push(member),
                None => groups.push(Group {
                    members: vec![member],
                }),
            }
        }
    }
    let mut examples = Examples::default();
    for group in groups {
        let change = group.into_change(changes, &mut examples);
        changes.push(change.with_id(models.sides.map(|model| model.topology)));
    }
}

impl Group<'_, '_> {
    /// Takes from `changes` those of routing that have the same cause.
    fn into_change(self, changes: &mut Vec<Change>, examples: &mut Examples) -> Change {
        let Member {
            queue,
            found: first,
        } = &self.members[0];
        let names: BTreeSet<_> = self
            .members
            .iter()
            .map(|member| member.queue.name.to_owned())
            .collect();
        let mut shown = Vec::new();
        if matches!(
            first.origin,
            Origin::Row(Row::LeaderLocatorPolicy | Row::ExpiresBesidePolicy)
        ) {
            for taken in changes.extract_if(.., |change| is_caused_by(change, &names)) {
                shown.extend(taken.examples);
            }
        }
        let mut causes = Vec::new();
        for Member { queue, found } in &self.members {
            causes.extend(Side::BOTH.map(|side| cause(*queue, found, side)));
            if let Some(action) = found.action
                && let Some(example) = examples.of(queue.models.sides, queue.name, action)
                && (action == Action::Exhaust || example.shows_a_change())
            {
                shown.push(example);
            }
        }
        shown.sort_by_cached_key(|example| (example.recorded_at.is_none(), example.effect()));
        let effect = match first.policy {
            Some(_) => shown
                .iter()
                .map(Example::effect)
                .min()
                .unwrap_or(first.effect),
            None => first.effect,
        };
        let remedies = match first.policy {
            Some(policy) => remedies_for_policy(queue.models, policy),
            None => self
                .members
                .iter()
                .filter_map(|member| member.found.remedy.clone())
                .collect(),
        };
        let change = SeriesChange {
            subject: Subject::Queues {
                names,
                treatments: first.treatments.clone(),
            },
            origin: first.origin,
            applies: first.origin.row().map_or(Applies::Both, Row::applies),
            remedies,
        };
        Change {
            causes,
            lost: shown
                .iter()
                .flat_map(Example::lost)
                .map(str::to_owned)
                .collect(),
            gained: shown
                .iter()
                .flat_map(Example::gained)
                .map(str::to_owned)
                .collect(),
            examples: shown,
            ..Change::new(ChangeKind::Series(Box::new(change)), effect)
        }
    }
}

fn cause(queue: ComparedQueue, found: &Found, side: Side) -> Placed<Cause> {
    let location = match found.policy {
        Some(policy) if side == Side::New => &policy.location,
        _ => queue.location(side),
    };
    let cause = Cause::Treatment {
        queue: queue.name.to_owned(),
        treatment: found.treatments[side].clone(),
    };
    Placed::new(side, cause, location)
}

fn is_caused_by(change: &Change, queues: &BTreeSet<String>) -> bool {
    let is_one_of_them = |cause: &Placed<Cause>| match &cause.what {
        Cause::Queue { name, .. } => queues.contains(name),
        Cause::Recorded(_) => true,
        _ => false,
    };
    change.is_of_routing() && !change.causes.is_empty() && change.causes.iter().all(is_one_of_them)
}

fn remedies_for_policy(models: Models, policy: &Policy) -> Vec<Remedy> {
    let key = ObjectKey::Policy(PolicyKind::Regular, policy.name.clone());
    if Row::LeaderLocatorPolicy
        .before()
        .contains(models.sides.new.series)
    {
        remedy::without_keys(models.unmoved, &key, policy, &[LOCATOR.to_owned()])
    } else if policy.apply_to == remedy::CLASSIC_QUEUES {
        vec![Remedy::Remove(key)]
    } else {
        remedy::narrowed(models.unmoved, &key, policy, QUORUM_QUEUES)
    }
}
