//! The object that a reason holds responsible.

use crate::{
    analysis::departure::{
        DeadLetterRoute, DepartureKind, DepartureRule, policy_that_sets_expires,
    },
    model::{
        BindingId, Model, QueueId, Uncertainty, UncertaintyCause, links::Scope, policy::Selection,
    },
    rabbitmq::settings::PolicyKind,
    source::Location,
    topology::{ObjectKey, VhostId, VhostName},
};

/// What a person would edit to change the result. Failures with one cause blame the same key.
#[derive(Clone, Debug, Default)]
pub struct Blame {
    /// `None` if the fault is not in the topology, as with a malformed header.
    pub object: Option<ObjectKey>,
    /// `None` if the topology does not declare the object, which may be the very fault.
    pub location: Option<Location>,
    /// `None` for the vhost in which the case is published.
    pub vhost: Option<VhostName>,
}

impl Blame {
    pub fn in_vhost(self, scope: Scope, vhost: VhostId) -> Blame {
        Blame {
            vhost: scope.vhost_name(vhost),
            ..self
        }
    }

    pub fn binding(model: &Model, binding: BindingId) -> Blame {
        let declared = model.bindings[binding].declared;
        Blame {
            object: Some(ObjectKey::Binding(declared.key())),
            location: Some(declared.location.clone()),
            vhost: None,
        }
    }

    pub fn queue(model: &Model, queue: QueueId) -> Blame {
        let declared = model.queues[queue].declared;
        Blame {
            object: Some(ObjectKey::Queue(declared.name.clone())),
            location: Some(declared.location.clone()),
            vhost: None,
        }
    }

    /// The exchange of this name, which need not exist.
    pub fn exchange(model: &Model, name: &str) -> Blame {
        let location = model
            .exchange(name)
            .and_then(|exchange| model.exchanges[exchange].location());
        Blame {
            object: Some(ObjectKey::Exchange(name.to_owned())),
            location: location.cloned(),
            vhost: None,
        }
    }

    /// A queue as a whole, where no line of the topology is at fault.
    pub fn queue_name(name: &str) -> Blame {
        Blame {
            object: Some(ObjectKey::Queue(name.to_owned())),
            location: None,
            vhost: None,
        }
    }

    /// The policy that decides `rule`, or else the queue that it is about.
    pub fn departure(model: &Model, queue: &str, rule: &DepartureRule) -> Blame {
        let object = match &rule.kind {
            DepartureKind::Unpredictable(cause) => return Blame::uncertainty(model, cause),
            DepartureKind::DeadLetters(DeadLetterRoute {
                policy: Some(policy),
                ..
            })
            | DepartureKind::PolicyDisqualified { policy, .. }
            | DepartureKind::PolicyOutranked { winner: policy, .. } => {
                ObjectKey::Policy(PolicyKind::Regular, policy.clone())
            }
            DepartureKind::DeadLetters(_)
            | DepartureKind::NoSettingFor(_)
            | DepartureKind::NoDeadLetterExchange => ObjectKey::Queue(queue.to_owned()),
        };
        Blame {
            object: Some(object),
            location: rule.location.clone(),
            vhost: None,
        }
    }

    /// The policy that gives the queue its `expires`, or else the queue.
    pub fn expires(model: &Model, queue: QueueId) -> Blame {
        match policy_that_sets_expires(model, queue) {
            Some((kind, policy)) => Blame {
                object: Some(ObjectKey::Policy(kind, policy.name.clone())),
                location: Some(policy.location.clone()),
                vhost: None,
            },
            None => Blame::queue(model, queue),
        }
    }

    /// Of policies that tie, this blames the first.
    pub fn uncertainty(model: &Model, uncertainty: &Uncertainty) -> Blame {
        let object = match &uncertainty.cause {
            UncertaintyCause::PluginExchange { exchange, .. }
            | UncertaintyCause::ExchangePicksOne { exchange, .. } => {
                Some(ObjectKey::Exchange(exchange.clone()))
            }
            UncertaintyCause::UnknownQueueType { queue, .. }
            | UncertaintyCause::OversizedInQuorum { queue }
            | UncertaintyCause::QuorumOvershoot { queue } => Some(ObjectKey::Queue(queue.clone())),
            UncertaintyCause::PolicyTie { policies, object } => policies
                .first()
                .map(|policy| key_of_doubtful_policy(model, policy, object)),
            UncertaintyCause::UnreadablePattern { policy, object } => {
                Some(key_of_doubtful_policy(model, policy, object))
            }
            UncertaintyCause::Access(unknown) => Some(ObjectKey::User(unknown.user.clone())),
            UncertaintyCause::Link { link, .. } => Some(link.key()),
            UncertaintyCause::TooManyLegs
            | UncertaintyCause::TooManyCrossings
            | UncertaintyCause::LinksUnread { .. } => None,
        };
        Blame {
            object,
            location: uncertainty.location.clone(),
            vhost: None,
        }
    }
}

/// The key of the policy or operator policy `name`, which may or may not apply to `object`. Only a
/// queue can have an operator policy.
fn key_of_doubtful_policy(model: &Model, name: &str, object: &str) -> ObjectKey {
    let is_in_doubt = |selection: &Selection| {
        let is_tied = selection.winners.len() > 1
            && selection.winners.iter().any(|policy| policy.name == name);
        is_tied
            || selection
                .unreadable
                .iter()
                .any(|policy| policy.name == name)
    };
    let kind = match model.queue(object).map(|queue| model.settings(queue)) {
        Some(settings) if is_in_doubt(&settings.operator) && !is_in_doubt(&settings.selection) => {
            PolicyKind::Operator
        }
        _ => PolicyKind::Regular,
    };
    ObjectKey::Policy(kind, name.to_owned())
}
