//! Sentences about what a running broker has counted.

use super::wording::{Subject, Wording};
use crate::{
    analysis::lint::audit::AuditProblem,
    text::{count, shown, some_of},
};

const CORRECT_KEY_OR_BINDING: &str =
    "correct the publisher's key or the binding; `routeproof explain` shows where a key goes";

pub fn wording(subject: Subject, problem: &AuditProblem) -> Wording {
    match problem {
        AuditProblem::NoStatistics => cannot_tell("this broker collects no statistics"),
        AuditProblem::CountersReset => cannot_tell("the counters were reset during the window"),
        AuditProblem::Dropped { messages, suspects } => Wording::new(
            format!(
                "{} matched no binding and got dropped during the window, unknown to the \
                 publisher{}",
                counted(*messages),
                suspects_clause(suspects)
            ),
            CORRECT_KEY_OR_BINDING,
        ),
        AuditProblem::MaybeDirectReplies { messages } => Wording::new(
            format!(
                "{} to the default exchange counted as dropped during the window, and may be \
                 lost or not: before 4.2 RabbitMQ counts each delivered reply over direct \
                 reply-to in the same way as a message to a queue that does not exist",
                counted(*messages)
            ),
            "if no client here uses amq.rabbitmq.reply-to, they are lost: correct the queue's \
             name, and audit with --deny direct-reply-dropped",
        ),
        AuditProblem::Returned { messages, suspects } => Wording::new(
            format!(
                "{} matched no binding and got returned during the window{}",
                counted(*messages),
                suspects_clause(suspects)
            ),
            CORRECT_KEY_OR_BINDING,
        ),
        AuditProblem::DroppedEarlier { messages } => Wording::new(
            format!(
                "{} matched no binding and got dropped before the window",
                counted(*messages)
            ),
            "audit with a longer --window, and publish as mandatory",
        ),
        AuditProblem::ReturnedEarlier { messages } => Wording::new(
            format!(
                "{} matched no binding and got returned before the window",
                counted(*messages)
            ),
            "check that the publishers handle returns",
        ),
        AuditProblem::PublishesGoNowhere { messages } => Wording::new(
            format!(
                "{} came in during the window, yet nothing was delivered and no queue grew",
                counted(*messages)
            ),
            "look for a missing binding, or a TTL or length limit that discards them",
        ),
        AuditProblem::MessagesInCatchQueue { messages } => Wording::new(
            format!(
                "queue {}, which takes unroutable messages or dead letters, holds {}",
                subject.name,
                counted(*messages)
            ),
            "find out from their keys and x-death headers why they are there",
        ),
    }
}

fn cannot_tell(why: &str) -> Wording {
    Wording::new(
        format!("cannot tell whether messages are being lost: {why}"),
        "audit again with management statistics on, or watch \
         rabbitmq_global_messages_unroutable_dropped_total in Prometheus",
    )
}

/// `3 messages`
fn counted(messages: u64) -> String {
    count(usize::try_from(messages).unwrap_or(usize::MAX), "message")
}

/// `; more went into orders than came out`, or nothing.
fn suspects_clause(exchanges: &[String]) -> String {
    if exchanges.is_empty() {
        return String::new();
    }
    let names: Vec<_> = exchanges.iter().map(|name| shown(name)).collect();
    format!("; more went into {} than came out", some_of(&names))
}
