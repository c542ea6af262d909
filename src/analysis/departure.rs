//! What a queue does with a message that is to leave it, and which setting decides that.

use crate::{
    model::{
        Model, QueueId, Uncertainty,
        settings::{DeadLetter, Departure},
    },
    rabbitmq::Action,
    source::Location,
};

/// The answer for one queue and one action.
#[derive(Clone, Debug)]
pub struct DepartureRule {
    pub kind: DepartureKind,
    /// Of the queue or the policy that decides.
    pub location: Option<Location>,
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
        match model.departure(queue, action) {
            Err(uncertainty) => DepartureRule {
                location: uncertainty.location.clone(),
                kind: DepartureKind::Unpredictable(uncertainty),
            },
            Ok(Departure::Stays) => DepartureRule::at(
                &model.queues[queue].declared.location,
                DepartureKind::NoSettingFor(action),
            ),
            Ok(Departure::DeadLettered(route)) => DepartureRule::at(
                route.origin.location,
                DepartureKind::DeadLetters(route.into()),
            ),
            Ok(Departure::Discarded) => why_discarded(model, queue),
        }
    }

    fn at(location: &Location, kind: DepartureKind) -> DepartureRule {
        DepartureRule {
            kind,
            location: Some(location.clone()),
        }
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
