//! Sentences about delay ladders.

use super::wording::{Subject, Wording};
use crate::analysis::lint::ladders::LadderProblem;

pub fn wording(subject: Subject, problem: &LadderProblem) -> Wording {
    let level = format!("{subject} is a level of a delay ladder, but");
    match problem {
        LadderProblem::NoQueue { binding_key } => Wording::new(
            format!("{level} has no queue for the messages that should wait there"),
            format!("bind the level's queue to it with the key {binding_key}"),
        ),
        LadderProblem::NoBindingToNext { binding_key, next } => Wording::new(
            format!("{level} messages that should not wait there do not go on to {next}"),
            format!("bind the exchange {next} to it with the key {binding_key}"),
        ),
        LadderProblem::NoDeadLetterToNext { next } => Wording::new(
            format!("{level} messages that have waited there do not go on to {next}"),
            format!("set its dead-letter exchange to {next}"),
        ),
        LadderProblem::KeyReplaced => Wording::new(
            format!("{level} its dead-letter key replaces the key that holds the destination"),
            "remove its dead-letter routing key",
        ),
        LadderProblem::NoTtl { expected } => Wording::new(
            format!("{level} has no TTL, so messages never leave it"),
            format!("set its message TTL to {expected}"),
        ),
        LadderProblem::WrongTtl { ttl, expected } => Wording::new(
            format!("{level} messages wait there for {ttl} ms in place of {expected} ms"),
            format!("set its message TTL to {expected}, and see that no policy lowers it"),
        ),
        LadderProblem::EndpointUnbound {
            delivery,
            exchange,
            address,
        } => {
            let name = subject.name;
            Wording::new(
                format!(
                    "{subject} lacks its binding from {delivery}, the end of a delay ladder, so \
                     delayed messages for it are lost"
                ),
                match exchange {
                    Some(exchange) => format!(
                        "bind the exchange {exchange} to {delivery} with the key #.{address}, and \
                         see that {exchange} routes such keys to {name}"
                    ),
                    None => format!("bind {name} to {delivery} with the key #.{address}"),
                },
            )
        }
    }
}
