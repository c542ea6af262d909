//! Sentences about the policies that compete for an exchange or a queue.

use super::wording::{Subject, Wording};
use crate::{
    analysis::lint::{About, policies::PolicyProblem},
    rabbitmq::settings::PolicyKind,
    text::some_of,
    topology::ObjectKey,
};

pub fn wording(subject: Subject, problem: &PolicyProblem) -> Wording {
    let object = match subject.about {
        About::Object(ObjectKey::Queue(name)) => format!("queue {name}"),
        _ => subject.to_string(),
    };
    match problem {
        PolicyProblem::Tie {
            kind,
            policies,
            priority,
        } => {
            let kind = match kind {
                PolicyKind::Regular => "policies",
                PolicyKind::Operator => "operator policies",
            };
            Wording::new(
                format!(
                    "{kind} {} match {object} at priority {priority}, and RabbitMQ applies one \
                     of them arbitrarily",
                    some_of(policies)
                ),
                "give them different priorities, or anchor their patterns with ^ and $",
            )
        }
        PolicyProblem::Shadowed {
            kind,
            policy,
            winner,
            lost_keys,
        } => {
            let winner = policy_name(*kind, winner);
            Wording::new(
                format!(
                    "{object} does not get {} from {}, since {winner} outranks it",
                    lost_keys.join(", "),
                    policy_name(*kind, policy)
                ),
                format!(
                    "only one policy applies: repeat those keys in {winner}, or narrow its pattern"
                ),
            )
        }
        PolicyProblem::Disqualified {
            kind,
            policy,
            unsupported_key,
            lost_keys,
        } => Wording::new(
            format!(
                "{object} does not get {} from {}: its type has no {unsupported_key}, which voids \
                 the whole policy",
                lost_keys.join(", "),
                policy_name(*kind, policy)
            ),
            "write one policy for each queue type, with apply-to",
        ),
        PolicyProblem::UnreadablePattern { kind, policy } => Wording::new(
            format!(
                "routeproof cannot tell whether the pattern of {} matches {object}",
                policy_name(*kind, policy)
            ),
            "simplify the pattern, or test it with check",
        ),
        PolicyProblem::Unanchored { named, others } => Wording::new(
            format!(
                "the pattern of {object} is the name {named}, and also matches {}",
                some_of(others)
            ),
            format!("if it is for {named} alone, put it between ^ and $ and escape its dots"),
        ),
    }
}

/// `policy retry`, or `operator policy limits`.
pub fn policy_name(kind: PolicyKind, name: &str) -> String {
    ObjectKey::Policy(kind, name.to_owned()).to_string()
}
