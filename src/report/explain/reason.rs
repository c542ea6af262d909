//! Words for why a case failed.

use super::near_miss;
use crate::{
    analysis::explain::{
        MissingCause, NearMiss, ReasonKind, Refusal, StepEffect, UnexpectedCause, UnknownName,
        Upstream,
    },
    report::phrases,
    text::shown,
    topology::Destination,
};

/// `billing is missing: no binding leads to it`
pub fn reason(kind: &ReasonKind) -> String {
    match kind {
        ReasonKind::Unpredictable(uncertainty) => phrases::uncertainty(uncertainty),
        ReasonKind::Missing { queue, cause } => {
            format!("{queue} is missing: {}", why_missing(cause))
        }
        ReasonKind::Unexpected { queue, cause } => {
            format!("{queue} is unexpected: {}", why_unexpected(cause))
        }
        ReasonKind::Refused(cause) => refusal(cause),
        ReasonKind::Nacked { queue } => format!("{queue} has a limit of 0 and nacks"),
    }
}

pub(super) fn refusal(refusal: &Refusal) -> String {
    match refusal {
        Refusal::NoSuchExchange(unknown) => {
            format!(
                "there is no exchange {}{}",
                unknown.name,
                suggestion(unknown)
            )
        }
        Refusal::InternalExchange { exchange } => {
            format!("the exchange {exchange} is internal, so nobody may publish to it")
        }
        Refusal::HeaderIsNotAnArray { header } => format!("the header {header} must be an array"),
    }
}

/// Finishes the sentence "the queue ...".
pub(super) fn step_effect(effect: &StepEffect) -> String {
    match effect {
        StepEffect::NoSuchQueue => "does not exist".into(),
        StepEffect::NoCopy => "holds no copy".into(),
        StepEffect::Departure(kind) => phrases::departure(kind),
        StepEffect::DeletedWithQueue(deletion) => phrases::early_deletion(*deletion),
    }
}

pub(super) fn suggestion(unknown: &UnknownName) -> String {
    phrases::did_you_mean(unknown.similar.as_deref())
}

fn why_missing(cause: &MissingCause) -> String {
    match cause {
        MissingCause::PublishRefused(cause) => refusal(cause),
        MissingCause::StepSendsNothing { queue, effect } => {
            format!("{queue} {}", step_effect(effect))
        }
        MissingCause::NoSuchQueue(unknown) => {
            format!("the topology has no such queue{}", suggestion(unknown))
        }
        MissingCause::PredictedButAbsent => {
            "the model predicts a copy there, and the broker disagrees".into()
        }
        MissingCause::DeadLetterCycle => {
            "RabbitMQ drops a message that returns to a queue without having been rejected".into()
        }
        MissingCause::NotKept => "the message reaches it, but its TTL or length limit is 0".into(),
        MissingCause::NotRouted => "the message is not routed".into(),
        MissingCause::NoSuchDeadLetterExchange(unknown) => format!(
            "the dead-letter exchange {} does not exist{}",
            unknown.name,
            suggestion(unknown)
        ),
        MissingCause::KeyNamesAnotherQueue { key } => {
            format!(
                "the default exchange goes by the key, which is {}",
                shown(key)
            )
        }
        MissingCause::BindingDoesNotMatch(miss) => nearest_binding(miss),
        MissingCause::AlternateNotUsed {
            exchange,
            condition,
        } => format!(
            "the alternate of {exchange} is not used, since the binding {} matches",
            near_miss::condition(condition)
        ),
        MissingCause::SourceNotReached { source, start } => {
            format!("it is bound to {source}, which this message does not reach from {start}")
        }
        MissingCause::NoBinding => "no binding leads to it".into(),
    }
}

/// The ends of the binding are named only if it does not lead straight to the missing queue.
fn nearest_binding(miss: &NearMiss) -> String {
    let binding = &miss.binding;
    let ends = match binding.destination_type {
        Destination::Queue => String::new(),
        Destination::Exchange => format!(" from {} to {}", binding.source, binding.destination),
    };
    format!(
        "its nearest binding is {}{ends}, {}",
        near_miss::condition(&miss.condition),
        near_miss::difference(&miss.difference)
    )
}

fn why_unexpected(cause: &UnexpectedCause) -> String {
    match cause {
        UnexpectedCause::NotPredicted => "the model does not predict this copy".into(),
        UnexpectedCause::NamedByKey => "the default exchange delivers to it by name".into(),
        UnexpectedCause::Bound {
            exchange,
            condition,
            upstream,
        } => {
            let condition = near_miss::condition(condition);
            let way_there = match upstream {
                Some(Upstream::AlternateOf(other)) => {
                    format!(", the alternate of {other}, where no binding matches")
                }
                Some(Upstream::BoundTo(other)) => format!(", which is bound to {other}"),
                None => String::new(),
            };
            format!("it is bound to {exchange} with {condition}{way_there}")
        }
    }
}
