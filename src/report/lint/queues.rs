//! Sentences about queues and their settings.

use super::wording::{Subject, Wording};
use crate::{
    analysis::lint::queues::{Limit, QueueProblem},
    text::shown,
};

const KEEP_IN_ONE_PLACE: &str = "keep the setting in one place";

pub fn wording(queue: Subject, problem: &QueueProblem) -> Wording {
    match problem {
        QueueProblem::Unbound => Wording::new(
            format!("{queue} has no bindings, so only the default exchange reaches it"),
            "bind it, unless it is published to by name",
        ),
        QueueProblem::Discards { limits } => Wording::new(
            format!(
                "{queue} has no dead-letter exchange, so it discards a message {}",
                occasions(limits)
            ),
            "give it a dead-letter exchange that leads to a queue",
        ),
        QueueProblem::Retention { limits } => Wording::new(
            format!(
                "{queue} is the last stop for failed messages, and discards one {}",
                occasions(limits)
            ),
            "see that somebody looks at them before that",
        ),
        QueueProblem::QuorumRejectPublishDlx => Wording::new(
            format!(
                "{queue} drops its oldest message when full, since quorum queues have no \
                 reject-publish-dlx"
            ),
            "use reject-publish",
        ),
        QueueProblem::AtLeastOnceNotInForce => Wording::new(
            format!(
                "{queue} dead-letters at most once, since at-least-once needs the overflow \
                 reject-publish"
            ),
            "set overflow to reject-publish",
        ),
        QueueProblem::DeadLetterKeyUnused { policy } => Wording::new(
            format!(
                "{queue} gets a dead-letter key from policy {}, but has no dead-letter exchange",
                shown(policy)
            ),
            "add dead-letter-exchange to the policy",
        ),
        QueueProblem::ArgumentOverridesPolicy(conflict) => Wording::new(
            format!(
                "{queue} ignores {} {} of policy {}, since its own argument is {}",
                conflict.key,
                conflict.policy_value,
                shown(&conflict.policy),
                conflict.argument_value
            ),
            KEEP_IN_ONE_PLACE,
        ),
        QueueProblem::PolicyOverridesArgument(conflict) => Wording::new(
            format!(
                "{queue} ignores its argument x-{} {}, since policy {} sets {}",
                conflict.key,
                conflict.argument_value,
                shown(&conflict.policy),
                conflict.policy_value
            ),
            KEEP_IN_ONE_PLACE,
        ),
    }
}

/// Finishes the sentence "the queue discards a message ...".
fn occasions(limits: &[Limit]) -> String {
    let occasions: Vec<_> = limits.iter().map(when_exceeded).collect();
    occasions.join(" or ")
}

fn when_exceeded(limit: &Limit) -> String {
    match limit {
        Limit::Ttl { milliseconds } => format!("after {milliseconds} ms"),
        Limit::Length => "when it is full".into(),
        Limit::Deliveries(deliveries) => format!("past its delivery limit of {deliveries}"),
    }
}
