//! The wording of examples, risks and limits.

use crate::{
    analysis::diff::{
        Effect, Example, Limit, LimitChange, Placed, Risk, RiskKind, Side, Tightening,
    },
    rabbitmq::Fate,
    text::{queue_list, some_of},
    topology::ObjectKey,
};
use serde_json::Value;
use std::{collections::BTreeSet, fmt::Display};

/// A result that one sentence describes.
pub trait Sentence {
    fn sentence(&self) -> String;
}

/// An example as a reader sees it.
pub struct ExampleText {
    /// The message with its steps.
    pub message: String,
    pub before: String,
    pub after: String,
}

/// `queue billing is a stream (definitions.json:12)`
pub fn with_place(placed: &Placed<impl Sentence>) -> String {
    format!("{} ({})", placed.what.sentence(), placed.location)
}

impl Sentence for LimitChange {
    fn sentence(&self) -> String {
        let when = |limit: &Limit| match limit {
            Limit::Length => "when it is full",
            Limit::Delivery => "past a delivery limit",
        };
        match self {
            LimitChange::Overflow { queue, modes } => {
                format!(
                    "queue {queue} now overflows by {}, not {}",
                    modes.new, modes.old
                )
            }
            LimitChange::StopsNacking { queue } => format!(
                "queue {queue} no longer nacks the publisher when it is full, \
                 and drops its oldest message instead"
            ),
            LimitChange::StartsToDiscard { queue, limit } => {
                format!("queue {queue} now discards messages {}", when(limit))
            }
            LimitChange::StartsToDeadLetter { queue, limit } => {
                format!("queue {queue} now dead-letters messages {}", when(limit))
            }
            LimitChange::StopsDropping { queue, limit } => {
                format!("queue {queue} no longer sheds messages {}", when(limit))
            }
        }
    }
}

impl Sentence for Risk {
    fn sentence(&self) -> String {
        let object = &self.object;
        let is_queue = matches!(object, ObjectKey::Queue(_));
        match &self.kind {
            RiskKind::Discards(bound) => {
                format!("{object} now discards messages past {}", tightening(bound))
            }
            RiskKind::ShorterLife(bound) if bound.setting == "expires" => format!(
                "{object} is now deleted with its messages when it is unused: {}",
                tightening(bound)
            ),
            RiskKind::ShorterLife(bound) => {
                format!(
                    "{object} now keeps a message for less time: {}",
                    tightening(bound)
                )
            }
            RiskKind::AutoDelete if is_queue => format!(
                "{object} becomes auto-delete, and goes with its messages when its last consumer does"
            ),
            RiskKind::AutoDelete => {
                format!("{object} becomes auto-delete, and goes when its last binding does")
            }
            RiskKind::Transient => {
                format!("{object} stops being durable, and may not survive a restart")
            }
            RiskKind::Unreplicated => {
                format!("{object} becomes a classic queue, whose messages are on one node only")
            }
        }
    }
}

/// `max-length 10, down from 1000`
fn tightening(bound: &Tightening) -> String {
    let written = |value: &Value| match value {
        Value::String(age) => age.clone(),
        number if matches!(bound.setting, "message-ttl" | "expires") => format!("{number} ms"),
        number => number.to_string(),
    };
    let setting = format!("{} {}", bound.setting, written(&bound.new));
    match &bound.old {
        Some(old) => format!("{setting}, down from {}", written(old)),
        None => setting,
    }
}

pub fn effect(effect: Effect) -> &'static str {
    match effect {
        Effect::SilentLoss => "Silent loss",
        Effect::Loss => "Loss",
        Effect::Gain => "Gain",
    }
}

/// `billing loses messages; audit, unrouted gain messages`
pub fn who_loses_and_gains<Name: Ord + Display>(
    lost: &BTreeSet<Name>,
    gained: &BTreeSet<Name>,
) -> String {
    let clauses = [
        clause(lost.difference(gained), "loses messages", "lose messages"),
        clause(
            lost.intersection(gained),
            "loses some messages and gains others",
            "lose some messages and gain others",
        ),
        clause(gained.difference(lost), "gains messages", "gain messages"),
    ];
    let clauses: Vec<_> = clauses.into_iter().flatten().collect();
    if clauses.is_empty() {
        return "publishers get another answer".into();
    }
    clauses.join("; ")
}

/// The queues with the verb that fits their number. `None` if there is no queue.
fn clause(queues: impl Iterator<Item: Display>, singular: &str, plural: &str) -> Option<String> {
    let queues: Vec<_> = queues.collect();
    let verb = match queues.len() {
        0 => return None,
        1 => singular,
        _ => plural,
    };
    Some(format!("{} {verb}", some_of(&queues)))
}

impl ExampleText {
    pub fn of(example: &Example) -> ExampleText {
        let mut message = example.message().to_string();
        for step in example.steps() {
            message += &format!(", then {step}");
        }
        if !example.not_followed_through.is_empty() {
            let exchanges: Vec<_> = example.not_followed_through.iter().collect();
            message += &format!(", apart from what goes through {}", some_of(&exchanges));
        }
        if let Some(location) = &example.recorded_at {
            message += &format!(" (recorded in {location})");
        }
        let mut after = where_it_ends(example, Side::New);
        let lost = example.extra_queue_names(Side::Old);
        if example.effect().is_silent() && !lost.is_empty() {
            after += &format!("; it silently stops reaching {}", some_of(&lost));
        }
        ExampleText {
            message,
            before: where_it_ends(example, Side::Old),
            after,
        }
    }
}

/// `audit, billing (confirmed)`, or `stays in billing`.
fn where_it_ends(example: &Example, side: Side) -> String {
    let queues = final_queues(example, side);
    if example.fates[side] == Fate::Stayed {
        format!("stays in {queues}")
    } else if example.steps().is_empty() {
        format!("{queues} ({})", example.cases[side].outcome.name())
    } else {
        queues
    }
}

/// In a list that is too long to be shown whole, the queues that differ come first.
fn final_queues(example: &Example, side: Side) -> String {
    let mut queues: Vec<_> = example.queues(side).iter().collect();
    let is_cut_short = some_of(&queues) != queue_list(&queues);
    if is_cut_short {
        let differing = example.extra_queue_names(side);
        queues.sort_by_key(|queue| differing.binary_search(queue).is_err());
    }
    some_of(&queues)
}
