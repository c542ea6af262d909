//! The ids by which an accept list names changes, risks and what is left out. Nothing that goes
//! into an id may ever change.
//!
//! Users commit their accept lists. If the id of a change were to differ from the one that a
//! released version wrote, a change that they have reviewed would fail their gate again.
//!
//! An id is a digest of text that reads like a report, but nobody is shown this text. It is a
//! private copy, so that reports can be reworded. For that reason this file calls nothing in
//! `report/` or `text`, and no `Display` of a topology type. Do not share its code with them, and
//! do not correct its wording. A new kind of cause gets a new text, and the others stay as they
//! are. The tests in `tests/accept_ids.rs` pin released ids.

use super::{
    cause::{Cause, QueueLimit},
    change::{Change, ChangeKind},
    left_out::{LeftOut, SearchGap},
    reach::Node,
    risks::RiskKind,
    sides::{Placed, Side, Sides},
    upgrade::Treatment,
};
use crate::{
    analysis::departure::{DeadLetterRoute, DepartureKind},
    analysis::lint::About,
    model::{UncertaintyCause, links::LinkName},
    topology::{BindingKey, ObjectKey, Topology},
};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use std::collections::BTreeSet;

/// In hexadecimal digits.
const ID_LENGTH: usize = 12;

/// Whether `text` has the form of an id.
pub fn is_accept_id(text: &str) -> bool {
    text.len() == ID_LENGTH && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// A digest of the vhost, the causes, the queues that lose and gain, and whether a loss is silent.
/// Locations are no part of it, so an id survives reformatting.
pub fn accept_id(vhosts: Sides<Option<&str>>, change: &Change) -> String {
    // Which recorded messages are shown depends on the rest of the recording.
    let causes: BTreeSet<_> = (change.causes.iter())
        .filter(|placed| {
            !matches!(
                (&change.kind, &placed.what),
                (ChangeKind::Starved { .. }, Cause::Recorded(_))
            )
        })
        .map(cause_key)
        .collect();
    let digested = json!([
        vhosts.new.or(vhosts.old),
        causes,
        change.lost,
        change.gained,
        change.effect.is_silent(),
    ]);
    match kind(&change.kind) {
        Some(kind) => id_of(&json!([kind, digested])),
        None => id_of(&digested),
    }
}

/// Equal for the same cause, wherever it stands.
pub fn cause_key(placed: &Placed<Cause>) -> (u8, String) {
    (side_number(placed.side), cause(&placed.what))
}

/// `None` for a change of routing, whose id has no such part.
fn kind(kind: &ChangeKind) -> Option<Value> {
    Some(match kind {
        ChangeKind::Routing => return None,
        ChangeKind::Starved { gets_others, .. } => json!(["starved", gets_others]),
        ChangeKind::KeyRenamed { .. } => json!("key renamed"),
        ChangeKind::CannotPublish { user, exchanges } => json!(["cannot publish", user, exchanges]),
        ChangeKind::CannotRead { user, queues } => json!(["cannot read", user, queues]),
        ChangeKind::BeyondLink(beyond) => json!([
            "beyond",
            link(&beyond.link),
            beyond.published_in,
            beyond.queues.old,
            beyond.queues.new
        ]),
        ChangeKind::LinkRemoved(name) => json!(["link removed", link(name)]),
        ChangeKind::Conflict(_) => json!("conflict"),
        ChangeKind::Series(change) => {
            json!(["series", change.origin.row().map(|row| row.number())])
        }
    })
}

/// A digest of the vhost, and of what is left out there apart from its exchanges and queues.
pub fn omission_id(topologies: Sides<&Topology>, kind: &str, about: &Value) -> String {
    let vhost = topologies
        .new
        .vhost
        .as_ref()
        .or(topologies.old.vhost.as_ref());
    id_of(&json!(["left out", vhost, kind, about]))
}

/// A digest of the vhost, the object, and the setting with its old and new value.
pub fn risk_id(vhosts: Sides<Option<&str>>, object: &ObjectKey, kind: &RiskKind) -> String {
    let object = match object {
        ObjectKey::Queue(name) => node(Node::Queue(name)),
        ObjectKey::Exchange(name) => node(Node::Exchange(name)),
        _ => Value::Null,
    };
    let kind = match kind {
        RiskKind::Discards(bound) | RiskKind::ShorterLife(bound) => {
            json!([bound.setting, bound.old, bound.new])
        }
        RiskKind::AutoDelete => json!("auto-delete"),
        RiskKind::Transient => json!("transient"),
        RiskKind::Unreplicated => json!("unreplicated"),
    };
    id_of(&json!(["risk", vhosts.new.or(vhosts.old), object, kind]))
}

/// A digest of the vhost, what is left out and where, and the fingerprint of its `surroundings`.
pub fn left_out_id(
    vhosts: Sides<Option<&str>>,
    what: &LeftOut,
    at: Option<Node>,
    surroundings: &str,
) -> String {
    let kind = match what {
        LeftOut::Unpredictable(_) => "unpredictable",
        LeftOut::DeathHeaderBinding { .. } => "death headers",
        LeftOut::Delay { .. } => "delay",
        LeftOut::ImportRefused(_) => "refused",
        LeftOut::Search(SearchGap::KeyTooLong { .. }) => "key too long",
        LeftOut::Search(SearchGap::NotFollowed { .. }) => "not followed",
        LeftOut::Search(SearchGap::OutOfBudget { .. }) => "out of budget",
        // Their ids come from `omission_id`.
        LeftOut::PartialRecording(_)
        | LeftOut::RecordedRoute { .. }
        | LeftOut::Permission(_)
        | LeftOut::Link(_) => "",
    };
    let vhost = vhosts.new.or(vhosts.old);
    id_of(&json!([
        "left out",
        vhost,
        kind,
        at.map(node),
        surroundings
    ]))
}

/// In hexadecimal digits.
pub fn digest(value: &Value) -> String {
    hex::encode(Sha256::digest(value.to_string()))
}

fn id_of(value: &Value) -> String {
    let mut id = digest(value);
    id.truncate(ID_LENGTH);
    id
}

fn node(node: Node) -> Value {
    match node {
        Node::Exchange(name) => json!(["exchange", name]),
        Node::Queue(name) => json!(["queue", name]),
    }
}

fn side_number(side: Side) -> u8 {
    match side {
        Side::Old => 0,
        Side::New => 1,
    }
}

fn cause(cause: &Cause) -> String {
    match cause {
        Cause::Exchange { name, is_internal } => {
            let internal = if *is_internal { "internal " } else { "" };
            format!("{internal}exchange {name}")
        }
        Cause::Binding(key) | Cause::BindingOfNamesake(key) => binding(key),
        Cause::BindingOfRetypedExchange {
            binding: key,
            type_name,
        } => format!("{} of a {type_name} exchange", binding(key)),
        Cause::Alternate {
            exchange,
            alternate,
            policy,
            alternate_exists,
        } => {
            let missing = if *alternate_exists {
                ""
            } else {
                ", which does not exist"
            };
            format!(
                "exchange {} has the alternate {}{}{missing}",
                name(exchange),
                name(alternate),
                by_policy(policy.as_deref())
            )
        }
        Cause::NoAlternate { exchange } => format!("exchange {} has no alternate", name(exchange)),
        Cause::Queue {
            name,
            limit,
            on_reject,
            ..
        } => format!("queue {name} {}{}", queue_limit(*limit), reject(on_reject)),
        Cause::Stream { name } => format!("queue {name} is a stream"),
        Cause::Recorded(message) => {
            json!(["recorded", message.exchange, message.key, message.headers]).to_string()
        }
        Cause::Permission(entry) => {
            json!(["permission", entry.user, entry.write, entry.read]).to_string()
        }
        Cause::TopicPermission(entry) => {
            json!(["topic permission", entry.user, entry.exchange, entry.write]).to_string()
        }
        Cause::NoPermission(user) => format!("no permission {user}"),
        Cause::NoUser(user) => format!("no user {user}"),
        Cause::Link(cause) => json!(["link", link(&cause.name), cause.description]).to_string(),
        Cause::LinkObstacle { link: name, .. } => format!("link stopped {}", link(name)),
        Cause::LinkFault { link: name, .. } => format!("link not running {}", link(name)),
        Cause::Declaration { object, fields } => {
            json!(["declaration", declared(object), fields]).to_string()
        }
        Cause::Refusal(finding) => match &finding.about {
            About::Object(object) => json!(["refused", declared(object)]).to_string(),
            _ => "refused file".into(),
        },
        Cause::Treatment {
            queue,
            treatment: what,
        } => json!(["treatment", queue, treatment(what)]).to_string(),
        Cause::HashOrder { exchange, queues } => {
            json!(["hash order", exchange, queues]).to_string()
        }
    }
}

fn treatment(treatment: &Treatment) -> Value {
    match treatment {
        Treatment::Redelivers => json!("redelivers"),
        Treatment::GivesUp {
            deliveries,
            exchange,
        } => json!(["gives up", deliveries, exchange]),
        Treatment::Policy(policy) => json!(["policy", policy]),
        Treatment::Expires(time) => json!(["expires", time]),
        Treatment::DropsHead(drops) => json!(["drops head", drops]),
        Treatment::RefusesWhenFull(refuses) => json!(["refuses when full", refuses]),
    }
}

fn link(link: &LinkName) -> Value {
    json!([link.name, link.federated])
}

fn declared(object: &ObjectKey) -> Value {
    match object {
        ObjectKey::Vhost(name) => json!(["vhost", name]),
        ObjectKey::Exchange(name) => node(Node::Exchange(name)),
        ObjectKey::Queue(name) => node(Node::Queue(name)),
        ObjectKey::Policy(_, name) => json!(["policy", name]),
        ObjectKey::Binding(key) => json!(binding(key)),
        ObjectKey::Parameter { component, name } => json!([component, name]),
        ObjectKey::User(user) | ObjectKey::Permission { user } => json!(["user", user]),
        ObjectKey::TopicPermission { user, exchange } => json!(["user", user, exchange]),
    }
}

fn binding(key: &BindingKey) -> String {
    let arguments = if key.arguments.is_empty() {
        String::new()
    } else {
        format!(" {}", Value::Object(key.arguments.clone()))
    };
    format!(
        "binding {} -> {} ({}{arguments})",
        name(&key.source),
        name(&key.destination),
        name(&key.routing_key)
    )
}

fn queue_limit(limit: Option<QueueLimit>) -> &'static str {
    match limit {
        Some(QueueLimit::NacksEverything) => "nacks every message and ",
        Some(QueueLimit::KeepsNothing) => "keeps no message and ",
        Some(QueueLimit::Ttl) => "has a TTL and ",
        None => "",
    }
}

fn reject(departure: &DepartureKind) -> String {
    match departure {
        DepartureKind::Unpredictable(why) => {
            format!("is unpredictable: {}", uncertainty(&why.cause))
        }
        DepartureKind::NoSettingFor(_) => {
            "has no setting by which `reject` could move a message".into()
        }
        DepartureKind::DeadLetters(route) => dead_letters(route),
        DepartureKind::NoDeadLetterExchange => "has no dead-letter exchange".into(),
        DepartureKind::PolicyDisqualified { policy, key } => format!(
            "has no dead-letter exchange, since {key} disqualifies policy {}",
            name(policy)
        ),
        DepartureKind::PolicyOutranked { winner, outranked } => format!(
            "has no dead-letter exchange, since policy {} outranks policy {}",
            name(winner),
            name(outranked)
        ),
    }
}

fn dead_letters(route: &DeadLetterRoute) -> String {
    let exchange = match route.exchange.as_str() {
        "" => "the default exchange",
        named => named,
    };
    let key = match &route.key {
        Some(key) => format!(" with the key {}", name(key)),
        None => String::new(),
    };
    let policy = by_policy(route.policy.as_deref());
    format!("dead-letters to {exchange}{key}{policy}")
}

fn uncertainty(cause: &UncertaintyCause) -> String {
    match cause {
        UncertaintyCause::PolicyTie { policies, object } => format!(
            "policies {} tie on {}, and RabbitMQ picks one of them arbitrarily",
            policy_list(policies),
            name(object)
        ),
        UncertaintyCause::UnreadablePattern { policy, object } => format!(
            "routeproof cannot evaluate the pattern of policy {policy}, which may apply to {}",
            name(object)
        ),
        // Only policies can make a reject unpredictable, so no id holds any other cause.
        _ => String::new(),
    }
}

fn policy_list(policies: &[String]) -> String {
    const MAX_LISTED: usize = 8;
    if policies.len() <= MAX_LISTED {
        return policies.join(", ");
    }
    let (listed, rest) = policies.split_at(MAX_LISTED);
    format!("{} and {} more", listed.join(", "), rest.len())
}

fn by_policy(policy: Option<&str>) -> String {
    match policy {
        Some(policy) => format!(" (policy {})", name(policy)),
        None => String::new(),
    }
}

fn name(name: &str) -> &str {
    if name.is_empty() { "\"\"" } else { name }
}
