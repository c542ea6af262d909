//! Sentences about queues and exchanges that the broker deletes.

use super::{
    policies::policy_name,
    wording::{Subject, Wording},
};
use crate::{
    analysis::lint::lifetimes::{Expiry, LifetimeProblem},
    text::some_of,
};

pub fn wording(subject: Subject, problem: &LifetimeProblem) -> Wording {
    match problem {
        LifetimeProblem::TransientQueue => Wording::new(
            format!(
                "{subject} is not durable, so a restart loses it, its bindings and its messages"
            ),
            "set durable to true",
        ),
        LifetimeProblem::AutoDeleteQueue => Wording::new(
            format!(
                "{subject} is auto-delete, so it is deleted with its bindings and its messages \
                 when its last consumer leaves"
            ),
            "set auto_delete to false",
        ),
        LifetimeProblem::Expires(expiry) => Wording::new(
            format!(
                "{subject} is deleted with its bindings and its messages {}",
                when_deleted(expiry)
            ),
            "remove expires, unless its messages are of no use once its consumers are gone",
        ),
        LifetimeProblem::ExpiresWhileMessagesWait(expiry) => Wording::new(
            format!(
                "{subject} is deleted {}; a publish does not renew it, and messages that still \
                 wait in it are not dead-lettered",
                when_deleted(expiry)
            ),
            "remove expires, unless it has a consumer or is declared again before each publish",
        ),
        LifetimeProblem::ExpiresBeforeTtl { expiry, ttl } => Wording::new(
            format!(
                "{subject} is deleted {}, before a message can reach its TTL of {ttl} ms, and a \
                 deleted queue dead-letters nothing",
                when_deleted(expiry)
            ),
            "remove expires, or make it longer than the TTL and declare the queue again before \
             each publish",
        ),
        LifetimeProblem::TransientExchange { destinations } => Wording::new(
            format!(
                "{subject} is not durable, so a restart can lose it and its bindings to {}, and \
                 declaring it again does not bring those back",
                some_of(destinations)
            ),
            "set durable to true, unless every broker uses Khepri, as a new one does from 4.2",
        ),
    }
}

/// `after 1000 ms without a consumer (policy cleanup)`
fn when_deleted(expiry: &Expiry) -> String {
    let when = format!("after {} ms without a consumer", expiry.milliseconds);
    match &expiry.policy {
        Some(policy) => format!("{when} ({})", policy_name(policy.kind, &policy.name)),
        None => when,
    }
}
