//! Sentences about the policies that compete for an exchange or a queue.

use super::wording::{Subject, Wording};
use crate::{
    analysis::lint::{About, policies::PolicyProblem},
    text::{shown, some_of},
    topology::ObjectKey,
};

pub fn wording(subject: Subject, problem: &PolicyProblem) -> Wording {
    let object = match subject.about {
        About::Object(ObjectKey::Queue(name)) => format!("queue {name}"),
        _ => subject.to_string(),
    };
    match problem {
        PolicyProblem::Tie { policies, priority } => Wording::new(
            format!(
                "policies {} match {object} at priority {priority}, and RabbitMQ applies one of \
                 them arbitrarily",
                some_of(policies)
            ),
            "give them different priorities, or anchor their patterns with ^ and $",
        ),
        PolicyProblem::Shadowed {
            policy,
            winner,
            lost_keys,
        } => {
            let winner = shown(winner);
            Wording::new(
                format!(
                    "{object} does not get {} from policy {}, since policy {winner} outranks it",
                    lost_keys.join(", "),
                    shown(policy)
                ),
                format!(
                    "only one policy applies: repeat those keys in policy {winner}, or narrow its \
                     pattern"
                ),
            )
        }
        PolicyProblem::Disqualified {
            policy,
            unsupported_key,
            lost_keys,
        } => Wording::new(
            format!(
                "{object} does not get {} from policy {}: its type has no {unsupported_key}, \
                 which voids the whole policy",
                lost_keys.join(", "),
                shown(policy)
            ),
            "write one policy for each queue type, with apply-to",
        ),
        PolicyProblem::UnreadablePattern { policy } => Wording::new(
            format!(
                "routeproof cannot tell whether the pattern of policy {} matches {object}",
                shown(policy)
            ),
            "simplify the pattern, or test it with check",
        ),
    }
}
