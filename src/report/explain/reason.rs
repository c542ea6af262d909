//! Words for why a case failed.

use super::{links, near_miss};
use crate::{
    analysis::explain::{
        LinkMet, MissingCause, NearMiss, NoRoom, ReasonKind, Refusal, StepEffect, UnexpectedCause,
        UnknownName, Upstream,
    },
    model::links::LinkKind,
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
        ReasonKind::Nacked { queue, why } => match why {
            NoRoom::TooLarge { .. } => format!("{queue} nacks, since {}", no_room(*why, "limit")),
            NoRoom::LimitOfZero | NoRoom::ExpirationOfZero => {
                format!("{queue} has a limit of 0 and nacks")
            }
        },
        ReasonKind::Copies { queue, ways } => {
            let ways: Vec<_> = ways.iter().map(|links| way_of_a_copy(links)).collect();
            format!("{queue} gets one copy {}", ways.join(", and one "))
        }
    }
}

pub(super) fn refusal(refusal: &Refusal) -> String {
    phrases::publish_refusal(&refusal.cause) + &phrases::did_you_mean(refusal.similar.as_deref())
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
        MissingCause::NotKept(why) => format!(
            "the message reaches it, but {}",
            no_room(*why, "TTL or length limit")
        ),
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
        MissingCause::NoSuchVhost => "the sources have no such vhost".into(),
        MissingCause::NoLinkLeadsThere => "no link takes the message to that vhost".into(),
        MissingCause::Unlinked(unlinked) => {
            format!(
                "no link takes the message there: {}",
                phrases::unlinked(unlinked)
            )
        }
        MissingCause::TakenByLink(link) => {
            format!(
                "the message reaches it, and {} takes it away",
                phrases::link(&link.name)
            )
        }
        MissingCause::LinkStops { link, result } => {
            format!(
                "{} {}",
                phrases::link(&link.name),
                links::result(link, result)
            )
        }
        MissingCause::LinkNotReached {
            link,
            source,
            cause,
        } => why_not_reached(link, source.as_deref(), cause),
        MissingCause::BeyondLink {
            link,
            exchange,
            key,
            cause,
        } => format!(
            "{} publishes to {} with the key {}, and {}",
            links::placed(link),
            phrases::exchange_name(exchange),
            shown(key),
            why_missing(cause)
        ),
    }
}

fn why_not_reached(link: &LinkMet, source: Option<&str>, cause: &MissingCause) -> String {
    let name = phrases::link(&link.name);
    match (source, cause) {
        (Some(queue), _) => {
            format!(
                "{name} takes from {}, which gets no copy: {}",
                shown(queue),
                why_missing(cause)
            )
        }
        (None, MissingCause::NoBinding) if link.name.kind == LinkKind::ExchangeFederation => {
            format!(
                "{name} gets no copy: no binding downstream comes as far as this link, within its \
             max-hops and those of the links after it"
            )
        }
        (None, _) => format!("{name} gets no copy: {}", why_missing(cause)),
    }
}

/// `over shovel a (file:3) and shovel b (file:9)`
fn way_of_a_copy(crossed: &[LinkMet]) -> String {
    if crossed.is_empty() {
        return "without a link".into();
    }
    let names: Vec<_> = crossed.iter().map(links::placed).collect();
    format!("over {}", names.join(" and then "))
}

/// `limit` is the setting of the queue that may be 0.
pub(super) fn no_room(why: NoRoom, limit: &str) -> String {
    match why {
        NoRoom::LimitOfZero => format!("its {limit} is 0"),
        NoRoom::ExpirationOfZero => "the message's expiration is 0".into(),
        NoRoom::TooLarge { size, max_bytes } => {
            format!("a body of {size} bytes is above its max-length-bytes of {max_bytes}")
        }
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
        UnexpectedCause::LeftByLink { link, result } => {
            format!(
                "{} {}",
                phrases::link(&link.name),
                links::result(link, result)
            )
        }
        UnexpectedCause::BeyondLink { link, cause } => {
            format!(
                "{} brings the message, and {}",
                phrases::link(&link.name),
                why_unexpected(cause)
            )
        }
    }
}
