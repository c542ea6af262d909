//! Parts of sentences about shovels and federation links.

use super::{
    denial, did_you_mean, exchange_name, publish_refusal, uncertainty_cause, unknown_access,
};
use crate::{
    model::links::{LinkDoubt, LinkFault, LinkKind, LinkName, Obstacle, Unlinked, UnlinkedCause},
    rabbitmq::names::{is_plugin_queue, is_server_named},
    text::shown,
    topology::Unresolved,
};

/// `shovel replay`, or `federation of exchange events from upstream east`
pub fn link(link: &LinkName) -> String {
    let name = shown(&link.name);
    let federated = shown(link.federated.as_deref().unwrap_or_default());
    match link.kind {
        LinkKind::Shovel => format!("shovel {name}"),
        LinkKind::ExchangeFederation => {
            format!("federation of exchange {federated} from upstream {name}")
        }
        LinkKind::QueueFederation => {
            format!("federation of queue {federated} from upstream {name}")
        }
    }
}

/// Finishes the sentence "the link cannot start: ...".
pub fn link_fault(fault: &LinkFault) -> String {
    match fault {
        LinkFault::NoSource => "it has neither src-queue nor src-exchange".into(),
        LinkFault::TwoSources => "it has both src-queue and src-exchange".into(),
        LinkFault::TwoDestinations => "it has both dest-queue and dest-exchange".into(),
        LinkFault::NoSuchSourceExchange(exchange) if exchange.is_empty() => {
            "its src-exchange is the default exchange, to which nothing can be bound".into()
        }
        LinkFault::NoSuchSourceExchange(exchange) => {
            format!("its src-exchange {exchange} does not exist")
        }
        LinkFault::NoSuchQueue(queue) => {
            format!("its predeclared queue {} does not exist", shown(queue))
        }
        LinkFault::StreamWithoutAcks(stream) => {
            format!("the stream {stream} cannot be consumed with the ack-mode no-ack")
        }
        LinkFault::Denied(cause) => denial(cause),
    }
}

/// Finishes the sentence "the link ...".
pub fn link_doubt(doubt: &LinkDoubt) -> String {
    match doubt {
        LinkDoubt::Source(why) => {
            format!("may take the message: its source is {}", unresolved(why))
        }
        LinkDoubt::Destination(why) => format!("takes the message to {}", unresolved(why)),
        LinkDoubt::Protocol(protocol) => {
            format!("uses the protocol {protocol}, which routeproof cannot model")
        }
        LinkDoubt::DeletesItself => "deletes itself after some messages".into(),
        LinkDoubt::Access(unknown) => format!("may be refused: {}", unknown_access(unknown)),
        LinkDoubt::PlaceholderUser => "logs in as a user whose name is not known".into(),
        LinkDoubt::Policy(cause) => format!("may or may not run: {}", uncertainty_cause(cause)),
        LinkDoubt::RefusedSet(set) => format!(
            "comes from the upstream set {}, which RabbitMQ refuses, since a member has a uri",
            shown(set)
        ),
        LinkDoubt::SharedQueue { queue, other } => format!(
            "shares {} with {}, and each message goes to one of them by chance",
            source_queue(queue),
            link(other)
        ),
        LinkDoubt::LeavesOnArrival { queue } => format!(
            "gets the message only if it is ready at that moment, since the message cannot wait in {}",
            source_queue(queue)
        ),
        LinkDoubt::Loops => "gets the message back, so that it loops for ever".into(),
        LinkDoubt::Repeats => {
            "is nacked by one queue and tries again for ever, so that other queues get copy after copy"
                .into()
        }
    }
}

/// The model makes up the name of a link's own queue, so that is not shown.
fn source_queue(name: &str) -> String {
    if is_server_named(name) || is_plugin_queue(name) {
        "the link's queue".into()
    } else {
        format!("queue {}", shown(name))
    }
}

/// `the host eu.example, which [hosts] does not map`
pub fn unresolved(why: &Unresolved) -> String {
    match why {
        Unresolved::UnknownAddress => "an address that could not be read".into(),
        Unresolved::UnmappedHost(host) => format!("the host {host}, which [hosts] does not map"),
        Unresolved::NoSuchVhost(vhost) => {
            format!(
                "the vhost {}, which the sources do not describe",
                shown(vhost)
            )
        }
        Unresolved::SeveralVhosts => "one of several vhosts, picked by chance".into(),
    }
}

/// `exchange in routes the key order to no queue`
pub fn obstacle(obstacle: &Obstacle) -> String {
    match obstacle {
        Obstacle::Unroutable { exchange, key } => format!(
            "{} routes the key {} to no queue",
            exchange_name(exchange),
            shown(key)
        ),
        Obstacle::Refused(refusal) => publish_refusal(refusal),
        Obstacle::Nacked { queue } => format!("{} is full and nacks it", shown(queue)),
    }
}

/// `policy federate names the upstream west, which does not exist (did you mean east?)`
pub fn unlinked(unlinked: &Unlinked) -> String {
    let rest = match &unlinked.cause {
        UnlinkedCause::NoSuchUpstream { name, similar } => format!(
            "names the upstream {}, which does not exist{}",
            shown(name),
            did_you_mean(similar.as_deref())
        ),
        UnlinkedCause::NoSuchSet { name, similar } => format!(
            "names the upstream set {}, which does not exist{}",
            shown(name),
            did_you_mean(similar.as_deref())
        ),
        UnlinkedCause::NoUpstreamChosen => "chooses no upstream".into(),
        UnlinkedCause::Outranked { object, winner } => format!(
            "does not federate {object}, since policy {} outranks it",
            shown(winner)
        ),
        UnlinkedCause::InternalExchange(exchange) => {
            format!("does not federate exchange {exchange}, which is internal")
        }
        UnlinkedCause::MatchesNothing => "matches no exchange or queue to federate".into(),
        UnlinkedCause::UpstreamUnused => "is chosen by no policy".into(),
    };
    format!("{} {rest}", unlinked.declared)
}
