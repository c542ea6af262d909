//! What a queue does with a message that is to leave it, and which setting decides that.

use crate::{
    model::{
        Model, QueueId, Uncertainty,
        envelope::OwnLimits,
        settings::{DeadLetter, Departure, Settings},
    },
    rabbitmq::{Action, settings::PolicyKind},
    source::Location,
    topology::Policy,
};

/// The answer for one queue and one action.
#[derive(Clone, Debug)]
pub struct DepartureRule {
    pub kind: DepartureKind,
    /// Of the queue or the policy that decides.
    pub location: Option<Location>,
    /// For an expiry that never comes. The message is then lost, whatever `kind` says.
    pub early_deletion: Option<EarlyDeletion>,
}

/// A queue that nobody uses is deleted, with its messages, before their TTL has passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EarlyDeletion {
    pub expires_ms: i64,
    pub ttl_ms: i64,
}

impl EarlyDeletion {
    /// `None` also if the queue has no dead-letter exchange, since an expiry would then lose the
    /// message too.
    pub fn of(settings: &Settings) -> Option<EarlyDeletion> {
        if !settings.expires_before_ttl() || settings.dead_letter.is_none() {
            return None;
        }
        Some(EarlyDeletion {
            expires_ms: settings.expires?,
            ttl_ms: settings.ttl?,
        })
    }
}

#[derive(Clone, Debug)]
pub enum DepartureKind {
    Unpredictable(Uncertainty),
    /// The message stays, since the queue has no setting for this action, such as a TTL.
    NoSettingFor(Action),
    DeadLetters(DeadLetterRoute),
    /// The message is discarded, and no policy that matches the queue would have prevented it.
    NoDeadLetterExchange,
    /// It is discarded, since `key` voids the policy that names a dead-letter exchange.
    PolicyDisqualified {
        policy: String,
        key: String,
    },
    /// It is discarded, since `winner` applies in place of the policy that names one.
    PolicyOutranked {
        winner: String,
        outranked: String,
    },
}

/// Where a queue sends its dead letters.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DeadLetterRoute {
    pub exchange: String,
    /// The key that replaces the message's own.
    pub key: Option<String>,
    /// The policy that names the exchange. `None` if an argument does.
    pub policy: Option<String>,
}

impl From<DeadLetter<'_>> for DeadLetterRoute {
    fn from(route: DeadLetter) -> DeadLetterRoute {
        DeadLetterRoute {
            exchange: route.exchange.to_owned(),
            key: route.key.map(str::to_owned),
            policy: route.origin.policy_name(),
        }
    }
}

impl DepartureRule {
    pub fn of(model: &Model, queue: QueueId, action: Action) -> DepartureRule {
        DepartureRule::for_message(model, queue, action, OwnLimits::default())
    }

    pub fn for_message(
        model: &Model,
        queue: QueueId,
        action: Action,
        own: OwnLimits,
    ) -> DepartureRule {
        match model.departure_of(queue, action, own) {
            Err(uncertainty) => DepartureRule {
                location: uncertainty.location.clone(),
                kind: DepartureKind::Unpredictable(uncertainty),
                early_deletion: None,
            },
            Ok(Departure::Stays) => DepartureRule::at(
                &model.queues[queue].declared.location,
                DepartureKind::NoSettingFor(action),
            ),
            Ok(Departure::DeadLettered(route)) => DepartureRule::at(
                route.origin.location,
                DepartureKind::DeadLetters(route.into()),
            ),
            Ok(Departure::Discarded) => {
                let settings = model.settings(queue).first().for_message(own);
                match (EarlyDeletion::of(&settings), settings.dead_letter) {
                    (Some(early_deletion), Some(route)) => DepartureRule {
                        kind: DepartureKind::DeadLetters(route.into()),
                        location: Some(where_expires_is_set(model, queue).clone()),
                        early_deletion: Some(early_deletion),
                    },
                    _ => why_discarded(model, queue),
                }
            }
        }
    }

    fn at(location: &Location, kind: DepartureKind) -> DepartureRule {
        DepartureRule {
            kind,
            location: Some(location.clone()),
            early_deletion: None,
        }
    }
}

/// The policy or operator policy that gives the queue its `expires`, if no argument does.
pub fn policy_that_sets_expires<'t>(
    model: &Model<'t>,
    queue: QueueId,
) -> Option<(PolicyKind, &'t Policy)> {
    let settings = model.settings(queue);
    let expires = settings.first().expires?;
    let sets_it = |policy: &&Policy| policy.definition.get("expires") == Some(&expires.into());
    let regular = settings.selection.winners.iter().copied().find(sets_it);
    let operator = settings.operator.winners.iter().copied().find(sets_it);
    regular
        .map(|policy| (PolicyKind::Regular, policy))
        .or(operator.map(|policy| (PolicyKind::Operator, policy)))
}

pub fn where_expires_is_set<'t>(model: &Model<'t>, queue: QueueId) -> &'t Location {
    match policy_that_sets_expires(model, queue) {
        Some((_, policy)) => &policy.location,
        None => &model.queues[queue].declared.location,
    }
}

/// Looks for a policy that was probably meant to give the queue a dead-letter exchange.
fn why_discarded(model: &Model, queue: QueueId) -> DepartureRule {
    const KEY: &str = "dead-letter-exchange";
    let selection = &model.settings(queue).selection;
    let disqualified = selection
        .disqualified
        .iter()
        .find(|(policy, _)| policy.definition.contains_key(KEY));
    if let Some((policy, key)) = disqualified {
        let kind = DepartureKind::PolicyDisqualified {
            policy: policy.name.clone(),
            key: (*key).to_owned(),
        };
        return DepartureRule::at(&policy.location, kind);
    }
    let outranked = selection
        .shadowed
        .iter()
        .find(|policy| policy.definition.contains_key(KEY));
    if let (Some(outranked), Some(winner)) = (outranked, selection.winners.first()) {
        let kind = DepartureKind::PolicyOutranked {
            winner: winner.name.clone(),
            outranked: outranked.name.clone(),
        };
        return DepartureRule::at(&winner.location, kind);
    }
    DepartureRule::at(
        &model.queues[queue].declared.location,
        DepartureKind::NoDeadLetterExchange,
    )
}
