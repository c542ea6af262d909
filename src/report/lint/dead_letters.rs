//! Sentences about dead-letter routes.

use super::{
    exchanges::EXPORT_INTERNAL_EXCHANGES,
    wording::{Subject, Wording},
};
use crate::{
    analysis::{
        departure::DeadLetterRoute,
        lint::dead_letters::{DeadLetterProblem, RouteProblem, Undelivered},
    },
    report::phrases::{dead_letter_route, did_you_mean},
    text::{queue_list, shown, some_of},
};

/// Each bystander needs mending, so far more of them are named than in other lists.
const MAX_BYSTANDERS_NAMED: usize = 50;

pub fn wording(subject: Subject, problem: &DeadLetterProblem) -> Wording {
    let name = subject.name;
    match problem {
        DeadLetterProblem::Route { route, problem } => {
            let Wording { message, fix } = route_wording(route, problem);
            let route = dead_letter_route(route);
            Wording::new(
                format!("queue {name} dead-letters to {route}, {message}"),
                fix,
            )
        }
        DeadLetterProblem::FansOut { destinations } => Wording::new(
            format!(
                "the fanout exchange {name} ignores keys, so every dead letter goes to {}",
                some_of(destinations)
            ),
            "make it a direct exchange",
        ),
        DeadLetterProblem::SearchIncomplete => Wording::new(
            "there are too many overlapping patterns to try every key, so dead letters may be \
             lost unseen",
            "cover the dead-letter routes with a contract",
        ),
    }
}

/// Each message finishes the sentence "queue billing dead-letters to retry, ...".
fn route_wording(route: &DeadLetterRoute, problem: &RouteProblem) -> Wording {
    let exchange = &route.exchange;
    // After a key, "which" would seem to mean the key.
    let which = match route.key {
        Some(_) => format!("but {exchange}"),
        None => "which".to_owned(),
    };
    match problem {
        RouteProblem::ExchangeMissing {
            similar,
            may_be_internal,
            fate,
        } => Wording::new(
            format!(
                "{which} does not exist{}, so its dead letters {}",
                did_you_mean(similar.as_deref()),
                undelivered(*fate)
            ),
            if *may_be_internal {
                EXPORT_INTERNAL_EXCHANGES
            } else {
                "declare it and bind a queue to it, or correct the name"
            },
        ),
        RouteProblem::ExchangeUnbound { fate } => Wording::new(
            format!(
                "{which} has no bindings, so its dead letters {}",
                undelivered(*fate)
            ),
            format!("bind a queue to {exchange}"),
        ),
        RouteProblem::KeyUnroutable { key, fate } => Wording::new(
            format!(
                "where messages with the key {} reach no queue and {}",
                shown(key),
                undelivered(*fate)
            ),
            fix_for_unroutable_key(exchange),
        ),
        RouteProblem::Cycle { queue } => Wording::new(
            format!(
                "which leads back to {queue}; RabbitMQ drops a message that goes round without a \
                 reject"
            ),
            "take the TTL off one queue of the loop, or dead-letter to a queue outside it",
        ),
        RouteProblem::RetryReachesOthers { meant, others } => Wording::new(
            format!("so a retry for {meant} also goes to {}", bystanders(others)),
            format!("dead-letter to the default exchange with the key {meant}"),
        ),
        RouteProblem::RetryReachesAll { subscribers } => Wording::new(
            format!(
                "so a retry that one consumer publishes to it goes to each of {}",
                bystanders(subscribers)
            ),
            "give each consumer a wait queue that dead-letters to the default exchange, with its \
             queue's name as the key",
        ),
        RouteProblem::ReachesOthers { others } => Wording::new(
            format!(
                "so its dead letters go to {}, named for another queue's dead letters",
                bystanders(others)
            ),
            "give each queue a dead-letter key of its own, and bind only its own queue with that",
        ),
        RouteProblem::ReplayLost => Wording::new(
            "where its own name is no key, so a message that a shovel or \"Move messages\" puts \
             back is lost if it is rejected again",
            "give it a dead-letter routing key, or bind its dead-letter queue with its name too",
        ),
        RouteProblem::RetryUncapped { queue } => Wording::new(
            format!(
                "which leads back to {queue}; RabbitMQ never stops a message that keeps being \
                 rejected"
            ),
            "have the consumer count x-death and give up",
        ),
    }
}

fn bystanders(names: &[String]) -> String {
    match names.split_at_checked(MAX_BYSTANDERS_NAMED) {
        Some((named, rest)) if !rest.is_empty() => {
            format!("{} and {} more", queue_list(named), rest.len())
        }
        _ => queue_list(names),
    }
}

fn fix_for_unroutable_key(exchange: &str) -> String {
    if exchange.is_empty() {
        "set the dead-letter key to the name of a queue".into()
    } else {
        format!("bind a queue to {exchange} for it, or give {exchange} an alternate exchange")
    }
}

/// Finishes the sentence "the queue's dead letters ...".
fn undelivered(fate: Undelivered) -> &'static str {
    match fate {
        Undelivered::Lost => "are lost",
        Undelivered::Stuck => "stay stuck in it",
    }
}
