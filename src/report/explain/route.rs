//! Words for the entries of a route tree.

use super::{
    links, near_miss,
    reason::{no_room, refusal, step_effect, suggestion},
};
use crate::{
    analysis::{
        departure::DeadLetterRoute,
        explain::{EntryKind, NextStop, NoRoom, Node, Outlook, PropertyEffect, Visit, Way},
    },
    rabbitmq::{Action, exchange_types::HashInput, settings::PolicyKind},
    report::phrases,
    text::{shown, some_of},
    topology::ObjectKey,
};

/// `order.*.created -> queue billing (quorum)`
pub fn entry(kind: &EntryKind) -> String {
    match kind {
        EntryKind::Refused(cause) => refusal(cause),
        EntryKind::Step {
            action,
            queue,
            effect,
        } => {
            format!(
                "{} {queue}: the queue {}",
                action.name(),
                step_effect(effect)
            )
        }
        EntryKind::Reached { way, node, visit } => reached(way, node, *visit),
        EntryKind::NoSuchDeadLetterExchange(unknown) => format!(
            "there is no exchange {}{}: the message is lost",
            unknown.name,
            suggestion(unknown)
        ),
        EntryKind::Unpredictable(uncertainty) => {
            format!("unpredictable: {}", phrases::uncertainty(uncertainty))
        }
        EntryKind::RestLeftOut => "(the rest of the route is left out)".into(),
        EntryKind::Property(effect) => property(effect),

        EntryKind::NoSuchQueue(unknown) => {
            format!(
                "there is no queue {}{}",
                shown(&unknown.name),
                suggestion(unknown)
            )
        }
        EntryKind::Delayed { milliseconds } => {
            format!("x-delay holds it back for {milliseconds} ms, and then")
        }
        EntryKind::AlternateGetsExtraCopy => {
            "a message that is held back counts as unroutable, so the alternate gets an extra copy at once".into()
        }
        EntryKind::NoBindings => "it has no bindings".into(),
        EntryKind::NoBindingMatches => "no binding matches".into(),
        EntryKind::NearMiss(miss) => format!(
            "near: {} -> {}, {}",
            near_miss::condition(&miss.condition),
            miss.binding.destination,
            near_miss::difference(&miss.difference)
        ),
        EntryKind::NearMissOfLink(miss, link) => format!(
            "near: {} -> {}, {}",
            near_miss::condition(&miss.condition),
            phrases::link(link),
            near_miss::difference(&miss.difference)
        ),
        EntryKind::NoSuchAlternate { exchange } => {
            format!("its alternate {exchange} does not exist")
        }

        EntryKind::DeadLetterCycle => {
            "dropped: it has been here before, and was not rejected since".into()
        }
        EntryKind::PolicyApplies {
            kind,
            policy,
            outranked,
        } => {
            format!(
                "{} applies{}",
                policy_title(*kind, policy),
                in_place_of(outranked)
            )
        }
        EntryKind::PolicyTies {
            kind,
            policy,
            outranked,
        } => {
            format!(
                "{} ties{}",
                policy_title(*kind, policy),
                in_place_of(outranked)
            )
        }
        EntryKind::PolicyDisqualified { kind, policy, key } => {
            let policy = policy_title(*kind, policy);
            format!("{policy} is passed over: this type of queue has no {key}")
        }
        EntryKind::Nacks(why) => format!("refused: {}", no_room(*why, "length limit")),
        EntryKind::LeavesOnArrival { why, action, route } => leaves_on_arrival(*why, *action, route.as_ref()),
        EntryKind::Outlook(next) => outlook(next),
        EntryKind::Link(link, result) => format!("{} {}", phrases::link(&link.name), links::result(link, result)),
    }
}

fn reached(way: &Way, node: &Node, visit: Visit) -> String {
    let way = match way {
        Way::Sent => String::new(),
        Way::Binding(condition) => format!("{} -> ", near_miss::condition(condition)),
        Way::Alternate { policy } => {
            format!("alternate{} -> ", phrases::set_by_policy(policy.as_deref()))
        }
        Way::Name => "by name -> ".into(),
    };
    let node = match node {
        Node::DefaultExchange => "the default exchange".into(),
        Node::Exchange { name, type_name } => format!("exchange {name} ({type_name})"),
        Node::Queue { name, type_name } => format!("queue {} ({type_name})", shown(name)),
        Node::LinkQueue => "a link's own queue".into(),
    };
    let remark = match visit {
        Visit::First => "",
        Visit::Repeated => ", already reached",
        Visit::TooDeep => ", and so on",
    };
    format!("{way}{node}{remark}")
}

/// `operator policy cap`
fn policy_title(kind: PolicyKind, name: &str) -> String {
    ObjectKey::Policy(kind, name.to_owned()).to_string()
}

fn in_place_of(outranked: &[String]) -> String {
    if outranked.is_empty() {
        String::new()
    } else {
        format!(", in place of {}", some_of(outranked))
    }
}

fn leaves_on_arrival(why: NoRoom, action: Action, route: Option<&DeadLetterRoute>) -> String {
    let setting = if action == Action::Expire {
        "TTL"
    } else {
        "length limit"
    };
    let why = no_room(why, setting);
    match route {
        Some(route) => {
            let route = phrases::dead_letter_route(route);
            format!("{why}: the message goes to {route}")
        }
        None => format!("{why}: the message is lost"),
    }
}

/// `on reject or expire: goes to billing.wait; the queue dead-letters to retry`
fn outlook(outlook: &Outlook) -> String {
    let actions: Vec<_> = outlook.actions.iter().map(|action| action.name()).collect();
    let rule = match outlook.rule.early_deletion {
        Some(deletion) => phrases::early_deletion(deletion),
        None => phrases::departure(&outlook.rule.kind),
    };
    let result = match &outlook.next_stop {
        NextStop::Unpredictable(uncertainty) => {
            format!("unpredictable: {}", phrases::uncertainty(uncertainty))
        }
        NextStop::Discarded => format!("lost; the queue {rule}"),
        NextStop::Unrouted => format!("lost; the queue {rule}, and no queue takes it there"),
        NextStop::Reaches(queues) => format!("goes to {}; the queue {rule}", some_of(queues)),
    };
    let mut text = format!("on {}: {result}", actions.join(" or "));
    if !outlook.links.is_empty() {
        let names: Vec<_> = outlook.links.iter().map(phrases::link).collect();
        text += &format!("; on the way it meets {}", some_of(&names));
    }
    text
}

fn property(effect: &PropertyEffect) -> String {
    let hashed = |input: &HashInput| match input {
        HashInput::Header(name) => format!("it picks by the header {name}, and not by the key"),
        HashInput::Property(name) => format!("it picks by the property {name}, and not by the key"),
    };
    match effect {
        PropertyEffect::ExpiresAtHead(milliseconds) => format!(
            "its expiration of {milliseconds} ms takes effect only at the head of the queue, so it \
             waits behind any message that lives longer"
        ),
        PropertyEffect::StreamIgnoresExpiration => "a stream ignores its expiration".into(),
        PropertyEffect::PriorityIgnored => "this queue ignores its priority".into(),
        PropertyEffect::PriorityCounts(priority) => format!("its priority counts as {priority}"),
        PropertyEffect::PriorityIsHigh => "its priority counts as high".into(),
        PropertyEffect::PriorityIsNormal => "its priority counts as normal".into(),
        PropertyEffect::Hashed(input) => hashed(input),
        PropertyEffect::HashedButAbsent(input) => format!(
            "{}; this message has none, and all such messages go to one destination",
            hashed(input)
        ),
    }
}
