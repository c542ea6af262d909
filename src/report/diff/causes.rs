//! The wording of the causes of a change.

use super::{sentences::Sentence, upgrade};
use crate::{
    analysis::diff::{Cause, LinkCause, QueueLimit},
    model::links::Source,
    report::{lint, phrases},
    text::{shown, some_of},
    topology::{Destination, ObjectKey, VhostName},
};
use serde_json::Value;

impl Sentence for Cause {
    fn sentence(&self) -> String {
        match self {
            Cause::Exchange { name, is_internal } => {
                let internal = if *is_internal { "internal " } else { "" };
                format!("{internal}exchange {name}")
            }
            Cause::Binding(binding) => binding.to_string(),
            Cause::BindingOfNamesake(binding) => {
                let kind = match binding.destination_type {
                    Destination::Queue => "queue",
                    Destination::Exchange => "exchange",
                };
                format!("{binding}, to the {kind} {}", shown(&binding.destination))
            }
            Cause::BindingOfRetypedExchange { binding, type_name } => {
                format!("{binding} of a {type_name} exchange")
            }
            Cause::Alternate {
                exchange,
                alternate,
                policy,
                alternate_exists,
            } => {
                let mut text = format!(
                    "exchange {} has the alternate {}{}",
                    shown(exchange),
                    shown(alternate),
                    phrases::set_by_policy(policy.as_deref())
                );
                if !alternate_exists {
                    text += ", which does not exist";
                }
                text
            }
            Cause::NoAlternate { exchange } => {
                format!("exchange {} has no alternate", shown(exchange))
            }
            Cause::Queue {
                name,
                limit,
                on_reject,
                early_deletion,
            } => {
                let limit = match limit {
                    Some(QueueLimit::NacksEverything) => "nacks every message and ",
                    Some(QueueLimit::KeepsNothing) => "keeps no message and ",
                    Some(QueueLimit::Ttl) => "has a TTL and ",
                    None => "",
                };
                let mut text = format!("queue {name} {limit}{}", phrases::departure(on_reject));
                if let Some(deletion) = early_deletion {
                    text += &format!(", but {}", phrases::early_deletion(*deletion));
                }
                text
            }
            Cause::Stream { name } => format!("queue {name} is a stream"),
            Cause::Recorded(message) => format!("an application sends {message}"),
            Cause::Permission(entry) => format!(
                "user {} may write {} and read {}",
                shown(&entry.user),
                shown(&entry.write),
                shown(&entry.read)
            ),
            Cause::TopicPermission(entry) => format!(
                "user {} may write the keys {} to exchange {}",
                shown(&entry.user),
                shown(&entry.write),
                shown(&entry.exchange)
            ),
            Cause::NoPermission(user) => {
                format!("user {} has no permission in this vhost", shown(user))
            }
            Cause::NoUser(user) => format!("there is no user {}", shown(user)),
            Cause::Link(cause) => link(cause),
            Cause::LinkObstacle { link, obstacle } => format!(
                "{} takes it, but {}",
                phrases::link(link),
                phrases::obstacle(obstacle)
            ),
            Cause::LinkFault { link, fault } => format!(
                "{} cannot start: {}",
                phrases::link(link),
                phrases::link_fault(fault)
            ),
            Cause::Declaration { object, fields } => declaration(object, fields),
            Cause::Refusal(finding) => lint::message(finding),
            Cause::Treatment { queue, treatment } => {
                format!("queue {queue} {}", upgrade::treatment(treatment))
            }
            Cause::HashOrder { exchange, queues } => {
                format!("exchange {exchange} counts {}", some_of(queues))
            }
        }
    }
}

/// `shovel move, from queue outbox to exchange out with the key order in vhost dr`
fn link(link: &LinkCause) -> String {
    let in_vhost = |vhost: &Option<VhostName>| match vhost {
        Some(vhost) => format!(" in {vhost}"),
        None => String::new(),
    };
    let with_key = |key: &Option<String>| match key {
        Some(key) => format!(" with the key {}", shown(key)),
        None => String::new(),
    };
    let source = match &link.source {
        Source::Queue(name) => format!("queue {}", shown(name)),
        Source::Exchange { name, key } => format!("exchange {}{}", shown(name), with_key(key)),
    };
    let mut text = format!(
        "{}, from {source}{}",
        phrases::link(&link.name),
        in_vhost(&link.from)
    );
    if link.name.federated.is_some() {
        let policy = phrases::set_by_policy(link.policy.as_deref());
        return format!("{text}, with max-hops {}{policy}", link.max_hops);
    }
    text += &match (link.exchange.as_deref(), &link.key) {
        (Some(""), Some(queue)) => format!(" to queue {}", shown(queue)),
        (Some(exchange), key) => format!(" to exchange {}{}", shown(exchange), with_key(key)),
        (None, key) => format!(" to the message's own exchange{}", with_key(key)),
    };
    text + &in_vhost(&link.to)
}

/// `queue billing with durable true, no x-message-ttl`
fn declaration(object: &ObjectKey, fields: &[(String, Option<Value>)]) -> String {
    let fields = fields.iter().map(|(name, value)| match value {
        Some(value) => format!("{name} {value}"),
        None => format!("no {name}"),
    });
    format!("{object} with {}", fields.collect::<Vec<_>>().join(", "))
}
