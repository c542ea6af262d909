//! The causes of a change: what one side's definitions say of an object that differs.

use super::{
    differences::Difference,
    sides::{Placed, Side, Sides},
    upgrade::Treatment,
};
use crate::{
    analysis::departure::{DepartureKind, DepartureRule, EarlyDeletion, where_expires_is_set},
    analysis::lint::Finding,
    contract::Message,
    model::{
        BindingId, ExchangeId, ExchangeNode, Model, QueueId,
        links::{LinkFault, LinkName, Obstacle, Source},
        settings::Settings,
    },
    rabbitmq::{Action, exchange_types::delayed_type},
    source::Location,
    topology::{BindingKey, ObjectKey, Permission, TopicPermission, VhostName},
};
use serde_json::Value;

/// Each variant holds the name or key of its object, so that the object can be found again.
#[derive(Clone, Debug)]
pub enum Cause {
    /// The other side lacks this exchange, or differs in whether it is internal.
    Exchange {
        name: String,
        is_internal: bool,
    },
    /// The other side lacks this binding.
    Binding(BindingKey),
    /// The same, where its destination has the name of both a queue and an exchange.
    BindingOfNamesake(BindingKey),
    /// The source of this binding has another type on the other side.
    BindingOfRetypedExchange {
        binding: BindingKey,
        type_name: String,
    },
    Alternate {
        exchange: String,
        alternate: String,
        /// The policy that names the alternate. `None` if an argument does.
        policy: Option<String>,
        alternate_exists: bool,
    },
    NoAlternate {
        exchange: String,
    },
    /// The other side lacks this queue, or there it treats messages differently.
    Queue {
        name: String,
        limit: Option<QueueLimit>,
        on_reject: DepartureKind,
        early_deletion: Option<EarlyDeletion>,
    },
    /// The same for a stream, which no message leaves.
    Stream {
        name: String,
    },
    /// An application of this side was recorded sending this message.
    Recorded(Box<Message>),
    Permission(Permission),
    TopicPermission(TopicPermission),
    /// The user of this name has no permission in the vhost.
    NoPermission(String),
    NoUser(String),
    /// The other side lacks this link, or declares it otherwise.
    Link(Box<LinkCause>),
    /// The link takes the message, and brings it to no queue.
    LinkObstacle {
        link: LinkName,
        obstacle: Box<Obstacle>,
    },
    /// The link cannot start.
    LinkFault {
        link: LinkName,
        fault: Box<LinkFault>,
    },
    /// One of two declarations of an object, with its value of each field in which they differ.
    Declaration {
        object: ObjectKey,
        fields: Vec<(String, Option<Value>)>,
    },
    /// This side's series refuses or skips an object.
    Refusal(Box<Finding>),
    /// What the queue does on this side's series.
    Treatment {
        queue: String,
        treatment: Treatment,
    },
    /// The order in which a hash exchange counts its queues.
    HashOrder {
        exchange: String,
        queues: Vec<String>,
    },
}

#[derive(Clone, Debug)]
pub struct LinkCause {
    pub name: LinkName,
    pub source: Source,
    /// The vhost of each end. `None` if it is the one that declares the link, or is not known.
    pub from: Option<VhostName>,
    pub to: Option<VhostName>,
    /// Where the link publishes. `None` if the message keeps its own.
    pub exchange: Option<String>,
    pub key: Option<String>,
    pub max_hops: usize,
    /// The policy that asks for a federation link.
    pub policy: Option<String>,
    /// All that is declared of it, for ids.
    pub description: Value,
}

/// A setting by which a queue gets rid of messages without any consumer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QueueLimit {
    /// Its length limit is 0, and it refuses what does not fit.
    NacksEverything,
    /// Its TTL or its length limit is 0, so it drops each message as it arrives.
    KeepsNothing,
    Ttl,
}

impl Cause {
    /// The exchange, queue or binding that it is about, if it is about one.
    pub fn object(&self) -> Option<ObjectKey> {
        Some(match self {
            Cause::Binding(binding)
            | Cause::BindingOfNamesake(binding)
            | Cause::BindingOfRetypedExchange { binding, .. } => {
                ObjectKey::Binding(binding.clone())
            }
            Cause::Exchange { name: exchange, .. }
            | Cause::Alternate { exchange, .. }
            | Cause::NoAlternate { exchange } => ObjectKey::Exchange(exchange.clone()),
            Cause::Queue { name, .. } | Cause::Stream { name } => ObjectKey::Queue(name.clone()),
            _ => return None,
        })
    }
}

/// What `side` has for `difference`. `None` if it lacks the object.
pub fn on_side(models: Sides<&Model>, side: Side, difference: Difference) -> Option<Placed<Cause>> {
    let describer = Describer {
        side,
        model: models[side],
        other_model: models[side.other()],
    };
    let model = describer.model;
    match difference {
        Difference::Exchange(name) => Some(describer.exchange(model.exchange(name)?)),
        Difference::Queue(name) => Some(describer.queue(model.queue(name)?)),
        Difference::Binding(owner, binding) => (owner == side).then(|| describer.binding(binding)),
        Difference::Alternate(name) => describer.alternate(model.exchange(name)?),
    }
}

/// Describes the objects of one side.
struct Describer<'m, 't> {
    side: Side,
    model: &'m Model<'t>,
    other_model: &'m Model<'t>,
}

impl Describer<'_, '_> {
    fn exchange(&self, exchange: ExchangeId) -> Placed<Cause> {
        let node = &self.model.exchanges[exchange];
        let cause = Cause::Exchange {
            name: node.name.to_owned(),
            is_internal: node.internal,
        };
        self.place(cause, node.location())
    }

    fn binding(&self, binding: BindingId) -> Placed<Cause> {
        let edge = &self.model.bindings[binding];
        let source = &self.model.exchanges[edge.from];
        let is_retyped = self
            .other_model
            .exchange(source.name)
            .is_some_and(|id| self.other_model.exchanges[id].kind != source.kind);
        if is_retyped {
            let cause = Cause::BindingOfRetypedExchange {
                binding: edge.declared.key(),
                type_name: type_with_delayed_type(source),
            };
            return self.place(cause, source.location());
        }
        let destination = &edge.declared.destination;
        let models = [self.model, self.other_model];
        let has_namesake = models
            .iter()
            .any(|model| model.queue(destination).is_some())
            && models
                .iter()
                .any(|model| model.exchange(destination).is_some());
        let cause = if has_namesake {
            Cause::BindingOfNamesake(edge.declared.key())
        } else {
            Cause::Binding(edge.declared.key())
        };
        self.place(cause, Some(&edge.declared.location))
    }

    /// `None` if the alternate cannot be predicted.
    fn alternate(&self, exchange: ExchangeId) -> Option<Placed<Cause>> {
        let node = &self.model.exchanges[exchange];
        let Some(alternate) = self.model.alternate(exchange).ok()? else {
            // A policy that applies, and names no alternate, is the likeliest thing to edit.
            let policy = self.model.alternates(exchange).selection.winners.first();
            let location = policy.map(|policy| &policy.location).or(node.location());
            let cause = Cause::NoAlternate {
                exchange: node.name.to_owned(),
            };
            return Some(self.place(cause, location));
        };
        let cause = Cause::Alternate {
            exchange: node.name.to_owned(),
            alternate: alternate.exchange.to_owned(),
            policy: alternate.origin.policy_name(),
            alternate_exists: self.model.exchange(alternate.exchange).is_some(),
        };
        Some(self.place(cause, Some(alternate.origin.location)))
    }

    fn queue(&self, queue: QueueId) -> Placed<Cause> {
        let name = self.model.queues[queue].name.to_owned();
        let settings = self.model.settings(queue).first();
        let on_reject = DepartureRule::of(self.model, queue, Action::Reject);
        let early_deletion = EarlyDeletion::of(settings);
        let location = match early_deletion {
            Some(_) => Some(where_expires_is_set(self.model, queue)),
            None => on_reject.location.as_ref(),
        };
        let cause = if settings.is_stream {
            Cause::Stream { name }
        } else {
            Cause::Queue {
                name,
                limit: QueueLimit::of(settings),
                on_reject: on_reject.kind,
                early_deletion,
            }
        };
        self.place(cause, location)
    }

    /// What has no location, such as an exchange that the broker declares, gets that of the file.
    fn place(&self, cause: Cause, location: Option<&Location>) -> Placed<Cause> {
        match location {
            Some(location) => Placed::new(self.side, cause, location),
            None => Placed::new(self.side, cause, &self.model.topology.location()),
        }
    }
}

/// `topic`, or `topic x-delayed-message`, since the latter name alone does not say how it routes.
fn type_with_delayed_type(exchange: &ExchangeNode) -> String {
    let declared = exchange.declared;
    match declared.and_then(|declared| delayed_type(&declared.kind, &declared.arguments)) {
        Some(routes_as) => format!("{routes_as} {}", exchange.type_name),
        None => exchange.type_name.to_owned(),
    }
}

impl QueueLimit {
    fn of(settings: &Settings) -> Option<QueueLimit> {
        let on_arrival = settings.on_arrival();
        if on_arrival.nacks {
            Some(QueueLimit::NacksEverything)
        } else if !on_arrival.keeps() {
            Some(QueueLimit::KeepsNothing)
        } else if settings.ttl.is_some() {
            Some(QueueLimit::Ttl)
        } else {
            None
        }
    }
}
