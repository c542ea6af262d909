//! What can stop a message before any exchange routes it: a refused publish, or a step that
//! sends nothing on.

use super::blame::Blame;
use crate::{
    analysis::departure::{DepartureKind, DepartureRule, EarlyDeletion},
    contract::{Message, Step},
    model::{Model, journey::Hop},
    rabbitmq::{Action, Fate, headers::EXTRA_KEY_HEADERS},
};

/// The name of an exchange or a queue that does not exist.
#[derive(Clone, Debug)]
pub struct UnknownName {
    pub name: String,
    /// The existing name of which it is probably a misspelling.
    pub similar: Option<String>,
}

/// Why the broker closes the channel on a publish.
#[derive(Clone, Debug)]
pub enum Refusal {
    NoSuchExchange(UnknownName),
    InternalExchange {
        exchange: String,
    },
    /// `CC` or `BCC` has a value of another type.
    HeaderIsNotAnArray {
        header: &'static str,
    },
}

/// A step of a case, and what the model says comes of it.
#[derive(Clone, Debug)]
pub struct StepTaken {
    pub action: Action,
    pub queue: String,
    pub effect: StepEffect,
    pub blame: Blame,
}

#[derive(Clone, Debug)]
pub enum StepEffect {
    NoSuchQueue,
    /// No earlier hop left a copy in the queue.
    NoCopy,
    /// The queue holds a copy, and its settings decide what becomes of that.
    Departure(DepartureKind),
    /// The copy is lost with its queue while it waits to expire.
    DeletedWithQueue(EarlyDeletion),
}

impl UnknownName {
    pub fn of_exchange(model: &Model, name: &str) -> UnknownName {
        UnknownName {
            name: name.to_owned(),
            similar: model.similar_exchange(name).map(str::to_owned),
        }
    }

    pub fn of_queue(model: &Model, name: &str) -> UnknownName {
        UnknownName {
            name: name.to_owned(),
            similar: model.similar_queue(name).map(str::to_owned),
        }
    }
}

impl Refusal {
    /// `None` if the broker takes the publish.
    pub fn of(model: &Model, message: &Message) -> Option<Refusal> {
        let Some(exchange) = model.exchange(&message.exchange) else {
            let unknown = UnknownName::of_exchange(model, &message.exchange);
            return Some(Refusal::NoSuchExchange(unknown));
        };
        if model.exchanges[exchange].internal {
            return Some(Refusal::InternalExchange {
                exchange: message.exchange.clone(),
            });
        }
        let is_malformed = |header: &&str| {
            let value = message.headers.get(*header);
            value.is_some_and(|value| !value.is_array())
        };
        let header = EXTRA_KEY_HEADERS.into_iter().find(is_malformed)?;
        Some(Refusal::HeaderIsNotAnArray { header })
    }

    pub fn blame(&self, model: &Model) -> Blame {
        match self {
            Refusal::NoSuchExchange(unknown) => Blame::exchange(model, &unknown.name),
            Refusal::InternalExchange { exchange } => Blame::exchange(model, exchange),
            Refusal::HeaderIsNotAnArray { .. } => Blame::default(),
        }
    }
}

impl StepTaken {
    /// `hop` is the one that `step` starts.
    pub fn of(model: &Model, step: &Step, hop: &Hop) -> StepTaken {
        let taken = |effect, blame| StepTaken {
            action: step.action,
            queue: step.queue.name.clone(),
            effect,
            blame,
        };
        let Some(queue) = model.queue(&step.queue.name) else {
            return taken(StepEffect::NoSuchQueue, Blame::queue_name(&step.queue.name));
        };
        if hop.fate == Fate::NoCopy {
            return taken(StepEffect::NoCopy, Blame::queue_name(&step.queue.name));
        }
        let rule = DepartureRule::of(model, queue, step.action);
        if let Some(deletion) = rule.early_deletion {
            let effect = StepEffect::DeletedWithQueue(deletion);
            return taken(effect, Blame::expires(model, queue));
        }
        let blame = Blame::departure(model, &step.queue.name, &rule);
        taken(StepEffect::Departure(rule.kind), blame)
    }
}
