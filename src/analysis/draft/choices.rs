//! A case that holds whatever a hash or random exchange picks.

use crate::topology::QueueName;
use crate::{
    contract::{Case, Message},
    model::{Model, journey::Journey},
    rabbitmq::Action,
};
use std::collections::BTreeSet;

/// What several lists of queues have in common, and how they differ.
struct Split {
    in_all: Vec<QueueName>,
    /// Each list has exactly one of these. Empty if the lists are equal.
    one_of: Vec<QueueName>,
}

/// The case that all of `journeys` meet, with `one_of` where they differ. `None` if they differ by
/// more than one queue in a hop, since a hop has a single `one_of`.
pub fn case_for_all(
    model: &Model,
    message: &Message,
    steps: &[(Action, &str)],
    journeys: &[Journey],
) -> Option<Case> {
    let cases: Vec<_> = journeys
        .iter()
        .map(|journey| model.case_for(message, steps, journey))
        .collect();
    merge(&cases)
}

/// The same for `cases` that have one message and the same steps.
pub fn merge(cases: &[Case]) -> Option<Case> {
    let mut merged = cases.first()?.clone();
    if cases.iter().any(|case| case.outcome != merged.outcome) {
        return None;
    }
    let published = split(cases.iter().map(|case| &case.queues))?;
    merged.queues = published.in_all;
    merged.rules.one_of = published.one_of;
    for (position, step) in merged.then.iter_mut().enumerate() {
        let next = split(cases.iter().map(|case| &case.then[position].queues))?;
        step.queues = next.in_all;
        step.rules.one_of = next.one_of;
    }
    Some(merged)
}

/// Each list is sorted.
fn split<'c>(lists: impl Iterator<Item = &'c Vec<QueueName>> + Clone) -> Option<Split> {
    let mut in_all = lists.clone().next()?.clone();
    if lists.clone().all(|list| *list == in_all) {
        return Some(Split {
            in_all,
            one_of: Vec::new(),
        });
    }
    in_all.retain(|queue| lists.clone().all(|list| list.binary_search(queue).is_ok()));
    let mut one_of = BTreeSet::new();
    for list in lists {
        if list.len() != in_all.len() + 1 {
            return None;
        }
        let picked = list
            .iter()
            .find(|queue| in_all.binary_search(queue).is_err())?;
        one_of.insert(picked.clone());
    }
    Some(Split {
        in_all,
        one_of: one_of.into_iter().collect(),
    })
}
