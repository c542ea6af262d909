//! Parts of sentences that several reports share.

mod access;
mod links;

pub use access::{denial, publish_refusal, unknown_access};
pub use links::{link, link_doubt, link_fault, obstacle, unlinked, unresolved};

use crate::{
    analysis::departure::{DeadLetterRoute, DepartureKind, EarlyDeletion},
    model::{Uncertainty, UncertaintyCause},
    source::Location,
    text::{shown, some_of},
};

/// `policies a, b tie on work, and RabbitMQ picks one of them arbitrarily`
pub fn uncertainty(uncertainty: &Uncertainty) -> String {
    uncertainty_cause(&uncertainty.cause)
}

fn uncertainty_cause(cause: &UncertaintyCause) -> String {
    match cause {
        UncertaintyCause::PluginExchange {
            exchange,
            type_name,
        } => {
            format!("{exchange} has the type {type_name}, which routeproof cannot model")
        }
        UncertaintyCause::ExchangePicksOne {
            exchange,
            type_name,
        } => {
            format!(
                "{exchange} is an {type_name} exchange, which picks one of several destinations"
            )
        }
        UncertaintyCause::UnknownQueueType { queue, type_name } => {
            format!("routeproof does not know the queue type {type_name} of {queue}")
        }
        UncertaintyCause::PolicyTie { policies, object } => {
            format!(
                "policies {} tie on {}, and RabbitMQ picks one of them arbitrarily",
                some_of(policies),
                shown(object)
            )
        }
        UncertaintyCause::UnreadablePattern { policy, object } => {
            format!(
                "routeproof cannot evaluate the pattern of policy {policy}, which may apply to {}",
                shown(object)
            )
        }
        UncertaintyCause::QuorumOvershoot { queue } => {
            format!("the quorum queue {queue} takes a few messages past its limit of 0, then nacks")
        }
        UncertaintyCause::TooManyLegs => {
            "queues with a limit of zero pass the message on too many times to follow".into()
        }
        UncertaintyCause::OversizedInQuorum { queue } => format!(
            "the quorum queue {queue} takes one message above its max-length-bytes, then nacks"
        ),
        UncertaintyCause::Access(unknown) => unknown_access(unknown),
        UncertaintyCause::Link { link: name, doubt } => {
            format!("{} {}", link(name), link_doubt(doubt))
        }
        UncertaintyCause::LinksUnread { vhost } => {
            format!("the shovels and upstreams of vhost {vhost} could not be read")
        }
        UncertaintyCause::TooManyCrossings => {
            "links pass the message on too many times to follow".into()
        }
    }
}

/// The same, followed by its place in the definitions if it has a line there.
pub fn uncertainty_with_place(cause: &Uncertainty) -> String {
    with_place(uncertainty(cause), cause.location.as_ref())
}

/// `text`, followed by its place in the definitions if it has a line there.
pub fn with_place(text: String, location: Option<&Location>) -> String {
    match location.and_then(Location::with_line) {
        Some(location) => format!("{text} ({location})"),
        None => text,
    }
}

/// Finishes the sentence "the queue ...".
pub fn early_deletion(deletion: EarlyDeletion) -> String {
    format!(
        "is deleted after {} ms unused, before its TTL of {} ms has passed, and a deleted queue \
         dead-letters nothing",
        deletion.expires_ms, deletion.ttl_ms
    )
}

/// Finishes the sentence "the queue ...".
pub fn departure(kind: &DepartureKind) -> String {
    const LACK: &str = "has no dead-letter exchange";
    match kind {
        DepartureKind::Unpredictable(cause) => format!("is unpredictable: {}", uncertainty(cause)),
        DepartureKind::NoSettingFor(action) => format!(
            "has no setting by which `{}` could move a message",
            action.name()
        ),
        DepartureKind::DeadLetters(route) => {
            format!("dead-letters to {}", dead_letter_route(route))
        }
        DepartureKind::NoDeadLetterExchange => LACK.into(),
        DepartureKind::PolicyDisqualified { policy, key } => {
            format!("{LACK}, since {key} disqualifies policy {}", shown(policy))
        }
        DepartureKind::PolicyOutranked { winner, outranked } => {
            format!(
                "{LACK}, since policy {} outranks policy {}",
                shown(winner),
                shown(outranked)
            )
        }
    }
}

/// `retry with the key billing (policy billing-retry)`
pub fn dead_letter_route(route: &DeadLetterRoute) -> String {
    let mut text = exchange_name(&route.exchange).to_owned();
    if let Some(key) = &route.key {
        text += &format!(" with the key {}", shown(key));
    }
    text + &set_by_policy(route.policy.as_deref())
}

/// The name, or `the default exchange` for the empty one.
pub fn exchange_name(name: &str) -> &str {
    if name.is_empty() {
        "the default exchange"
    } else {
        name
    }
}

/// ` (policy retry)`, or nothing for a setting that an argument gives.
pub fn set_by_policy(policy: Option<&str>) -> String {
    policy
        .map(|name| format!(" (policy {})", shown(name)))
        .unwrap_or_default()
}

/// ` (did you mean retry?)`, or nothing.
pub fn did_you_mean(name: Option<&str>) -> String {
    name.map(|name| format!(" (did you mean {name}?)"))
        .unwrap_or_default()
}
