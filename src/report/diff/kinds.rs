//! The names and the sentence of each kind of change.

use super::{sentences, upgrade};
use crate::{
    analysis::diff::{Cause, Change, ChangeKind, Effect},
    report::phrases,
    text::{shown, some_of},
};
use std::collections::BTreeSet;

/// What the views call one kind of change.
pub struct Names {
    /// For people.
    pub label: &'static str,
    /// The value of `kind` in JSON.
    pub in_json: &'static str,
    /// The rule in SARIF.
    pub rule: &'static str,
}

pub fn names(change: &Change) -> Names {
    let by_effect = sentences::effect(change.effect);
    let named = |label, in_json, rule| Names {
        label,
        in_json,
        rule,
    };
    match change.kind {
        ChangeKind::Routing => {
            let rule = match change.effect {
                Effect::SilentLoss => "diff-silent-loss",
                Effect::Loss => "diff-loss",
                Effect::Gain => "diff-gain",
            };
            named(by_effect, "routing", rule)
        }
        ChangeKind::Starved { .. } => named("Starved", "starved", "diff-starved"),
        ChangeKind::KeyRenamed { .. } => named("Loss", "key-renamed", "diff-key-renamed"),
        ChangeKind::CannotPublish { .. } => {
            named("Refused", "cannot-publish", "diff-cannot-publish")
        }
        ChangeKind::CannotRead { .. } => named("Refused", "cannot-read", "diff-cannot-read"),
        ChangeKind::BeyondLink(_) => named(by_effect, "beyond-link", "diff-beyond-link"),
        ChangeKind::LinkRemoved(_) => named("Loss", "link-removed", "diff-link-removed"),
        ChangeKind::Series(_) if change.refused().is_empty() => {
            named(by_effect, "fate", "diff-fate")
        }
        ChangeKind::Series(_) => named("Refused", "refused", "diff-refused"),
        ChangeKind::Conflict(_) => named(
            "Conflict",
            "declaration-conflict",
            "diff-declaration-conflict",
        ),
    }
}

pub fn sentence(change: &Change) -> String {
    match &change.kind {
        ChangeKind::Routing => sentences::who_loses_and_gains(&change.lost, &change.gained),
        ChangeKind::Starved { queue, gets_others } => {
            let subject = if *gets_others {
                "a binding that leads to "
            } else {
                ""
            };
            format!(
                "{subject}{} got recorded messages, and now gets none",
                shown(queue)
            )
        }
        ChangeKind::KeyRenamed { queue } => format!(
            "a recorded message that reached {} has given way to one that no queue is bound for",
            shown(queue)
        ),
        ChangeKind::CannotPublish { user, exchanges } => {
            let exchanges: Vec<_> = exchanges
                .iter()
                .map(|name| phrases::exchange_name(name))
                .collect();
            let is_for_some_keys = change
                .causes
                .iter()
                .any(|cause| matches!(cause.what, Cause::TopicPermission(_)));
            let what = if is_for_some_keys {
                " some messages"
            } else {
                ""
            };
            format!(
                "user {} can no longer publish{what} to {}",
                shown(user),
                some_of(&exchanges)
            )
        }
        ChangeKind::CannotRead { user, queues } => {
            format!("user {} can no longer read {}", shown(user), list(queues))
        }
        ChangeKind::BeyondLink(beyond) => format!(
            "with {}, {}",
            phrases::link(&beyond.link),
            sentences::who_loses_and_gains(&beyond.queues.old, &beyond.queues.new)
        ),
        ChangeKind::LinkRemoved(link) => format!(
            "{} has gone, so its far end is no longer linked",
            phrases::link(link)
        ),
        ChangeKind::Series(change) => upgrade::sentence(change),
        ChangeKind::Conflict(object) => format!(
            "two sources declare {object} differently (declaration-conflict); \
             `routeproof lint` says what the broker would do"
        ),
    }
}

fn list(names: &BTreeSet<String>) -> String {
    some_of(&Vec::from_iter(names))
}
