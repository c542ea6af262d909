//! The tables of the HTML report that sum up many cases, for the producer's and topology's owners.

use crate::{
    exit::Status,
    history::Attempt,
    judge::{CaseVerdict, Verdict},
    rabbitmq::Outcome,
};
use std::collections::BTreeMap;

/// Something that a publisher can see. Rows are sorted by its name.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct AnswerKind {
    pub name: &'static str,
    pub meaning: &'static str,
}

/// How many failed cases were wrong about one queue.
#[derive(Default)]
pub struct QueueMistakes {
    pub missed: usize,
    pub wrongly_reached: usize,
}

/// How many publishes got each kind of answer.
pub fn answers(verdict: &Verdict) -> BTreeMap<AnswerKind, usize> {
    let mut publishes = BTreeMap::new();
    for case in &verdict.cases {
        if let Some(attempt) = case.attempt {
            *publishes.entry(answer_kind(case, attempt)).or_default() += 1;
        }
    }
    publishes
}

fn answer_kind(case: &CaseVerdict, attempt: &Attempt) -> AnswerKind {
    let reached_no_queue = case.hops.first().is_some_and(|hop| hop.receipts.is_empty());
    match attempt.outcome() {
        Outcome::Confirmed if reached_no_queue => AnswerKind {
            name: "Confirmed, yet in no queue",
            meaning: "A producer would not notice. Publish as mandatory, and handle returns.",
        },
        Outcome::Confirmed => AnswerKind {
            name: "Confirmed",
            meaning: "The broker took it. A confirm does not say which queues have it.",
        },
        Outcome::Returned => AnswerKind {
            name: "Returned",
            meaning: "No queue matched. It is safe to send again once the route is repaired.",
        },
        Outcome::Nacked => AnswerKind {
            name: "Nacked",
            meaning: "A queue refused it. Others may hold a copy, so a retry can double it.",
        },
        Outcome::ChannelError => AnswerKind {
            name: "Channel error",
            meaning: "The broker refused the publish. It is safe to repair and send again.",
        },
        Outcome::Unknown => AnswerKind {
            name: "No answer",
            meaning: "It may or may not have arrived. A retry can double it.",
        },
    }
}

/// The cases of each message that has more than one attempt, oldest first, by the message's id.
pub fn repeated_messages<'v, 'a>(
    verdict: &'v Verdict<'a>,
) -> BTreeMap<&'a str, Vec<&'v CaseVerdict<'a>>> {
    let mut messages = BTreeMap::<_, Vec<_>>::new();
    for case in &verdict.cases {
        if let Some(attempt) = case.attempt {
            let id = attempt.intent.logical_message_id.0.as_str();
            messages.entry(id).or_default().push(case);
        }
    }
    messages.retain(|_, cases| cases.len() > 1);
    for cases in messages.values_mut() {
        cases.sort_by_key(|case| case.attempt.map(|attempt| &attempt.intent.ts_started));
    }
    messages
}

/// Each queue that a failed case missed or wrongly reached.
pub fn wrong_queues(verdict: &Verdict) -> BTreeMap<String, QueueMistakes> {
    let mut queues = BTreeMap::<_, QueueMistakes>::new();
    for case in verdict.cases_with(Status::Fail) {
        let difference = case.difference(case.deciding_hop);
        for queue in difference.missing {
            queues.entry(queue.to_string()).or_default().missed += 1;
        }
        for queue in difference.unexpected {
            queues.entry(queue.to_string()).or_default().wrongly_reached += 1;
        }
    }
    queues
}
