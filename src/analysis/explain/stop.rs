//! What can stop a message before any exchange routes it: a refused publish, or a step that
//! sends nothing on.

use super::blame::Blame;
use crate::{
    analysis::departure::{DepartureKind, DepartureRule, EarlyDeletion},
    contract::{Message, Step},
    model::{
        Model,
        links::{NetworkHop, Scope},
        refusal::{Admission, PublishRefusal},
    },
    rabbitmq::{Action, Fate},
    topology::QueueName,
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
pub struct Refusal {
    pub cause: Box<PublishRefusal>,
    /// The exchange that was probably meant, if the publish names one that does not exist.
    pub similar: Option<String>,
}

/// A step of a case, and what the model says comes of it.
#[derive(Clone, Debug)]
pub struct StepTaken {
    pub action: Action,
    pub queue: QueueName,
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
        let Admission::Refused(cause) = model.admission(message) else {
            return None;
        };
        let similar = match &cause {
            PublishRefusal::NoSuchExchange(name) => model.similar_exchange(name),
            _ => None,
        };
        Some(Refusal {
            cause: cause.into(),
            similar: similar.map(str::to_owned),
        })
    }

    pub fn blame(&self, model: &Model) -> Blame {
        match &*self.cause {
            PublishRefusal::NoSuchExchange(name) | PublishRefusal::InternalExchange(name) => {
                Blame::exchange(model, name)
            }
            PublishRefusal::Denied(denial) => Blame {
                object: Some(denial.object()),
                location: denial.location.clone(),
                vhost: None,
            },
            PublishRefusal::HeaderIsNotAnArray(_)
            | PublishRefusal::TooLarge { .. }
            | PublishRefusal::ExpirationTooLong(_) => Blame::default(),
        }
    }
}

impl StepTaken {
    /// `hop` is the one that `step` starts.
    pub fn of(scope: Scope, step: &Step, hop: &NetworkHop) -> StepTaken {
        let name = &step.queue.name;
        let taken = |effect, blame| StepTaken {
            action: step.action,
            queue: step.queue.clone(),
            effect,
            blame: Blame {
                vhost: step.queue.vhost.as_deref().cloned(),
                ..blame
            },
        };
        let model = scope.vhost_of(&step.queue).map(|vhost| scope.model(vhost));
        let (Some(model), Some(queue)) = (model, model.and_then(|model| model.queue(name))) else {
            return taken(StepEffect::NoSuchQueue, Blame::queue_name(name));
        };
        let Some(passage) = hop
            .passages
            .first()
            .filter(|first| first.hop.fate != Fate::NoCopy)
        else {
            return taken(StepEffect::NoCopy, Blame::queue_name(name));
        };
        let rule = DepartureRule::for_message(model, queue, step.action, passage.hop.own_limits);
        if let Some(deletion) = rule.early_deletion {
            let effect = StepEffect::DeletedWithQueue(deletion);
            return taken(effect, Blame::expires(model, queue));
        }
        let blame = Blame::departure(model, name, &rule);
        taken(StepEffect::Departure(rule.kind), blame)
    }
}
