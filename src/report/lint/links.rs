//! Sentences about shovels and federation links.

use super::wording::{Subject, Wording};
use crate::{
    analysis::lint::{
        About,
        dead_letters::Undelivered,
        links::{Extent, LinkProblem},
    },
    model::{
        links::{LinkDoubt, LinkFault, LinkName, Obstacle, Unlinked, UnlinkedCause},
        refusal::PublishRefusal,
    },
    rabbitmq::Action,
    report::phrases::{self, did_you_mean, exchange_name, link as named},
    source::Location,
    text::{queue_list, shown},
    topology::{QueueName, Unresolved},
};

pub fn wording(subject: Subject, problem: &LinkProblem) -> Wording {
    match problem {
        LinkProblem::CannotStart { link, fault } => Wording::new(
            format!(
                "{} cannot start: {}",
                named(link),
                phrases::link_fault(fault)
            ),
            fix_for_fault(fault),
        ),
        LinkProblem::Undelivered {
            link,
            obstacle,
            fate,
            similar,
            extent,
        } => undelivered(link, obstacle, *fate, similar.as_deref(), *extent),
        LinkProblem::Loop { links } => looping(links),
        LinkProblem::Doubles {
            link,
            queue,
            copies,
        } => Wording::new(
            format!(
                "{copies} copies of one message reach queue {queue}, since {} brings one by a \
                 further way",
                named(link)
            ),
            "remove one of the ways, or lower max-hops; or have the consumer drop duplicates",
        ),
        LinkProblem::LostOnDeparture {
            link,
            queue,
            action,
            exchange,
            key,
        } => lost_on_departure(link, queue, *action, exchange, key),
        LinkProblem::Unlinked(cause) => unlinked(subject, cause),
        LinkProblem::VhostMissing { link, vhost } => Wording::new(
            format!(
                "{} connects to the vhost {}, which no source declares, so it never starts unless \
                 the broker has that already",
                named(link),
                shown(vhost)
            ),
            "correct the vhost in its URI, or add the source that declares it",
        ),
        LinkProblem::TypesDiffer {
            link,
            upstream_type,
            downstream_type,
        } => Wording::new(
            format!(
                "{} misses messages: the bindings of this {downstream_type} exchange are matched \
                 upstream by the rules of a {upstream_type} exchange",
                named(link)
            ),
            "give both exchanges the same type",
        ),
        LinkProblem::Unchecked { link, doubt } => unchecked(subject, link, doubt),
        LinkProblem::Placeholder { link } => Wording::new(
            format!(
                "{} has a placeholder for a name or a key, so what crosses it was not checked",
                named(link)
            ),
            "give the placeholder a value with --var",
        ),
        LinkProblem::Unread => Wording::new(
            "the shovels and upstreams of this vhost could not be read, so they were not checked",
            "read the broker as a user with the tag policymaker",
        ),
        LinkProblem::QueueFederation { link } => queue_federation(link),
        LinkProblem::DeclaresQueue {
            link,
            queue,
            similar,
        } => declares_queue(link, queue, similar.as_deref()),
        LinkProblem::EmptySourceKey { exchange } => Wording::new(
            format!(
                "{subject} binds the topic exchange {exchange} with the empty key, and so copies only messages that have no key"
            ),
            "set src-exchange-key; # takes every message",
        ),
        LinkProblem::BindingNeedsLink { object } => Wording::new(
            format!(
                "{subject} needs {object}, which only a link declares, so it is refused unless that link has started first"
            ),
            format!("declare {object} beside the binding"),
        ),
        LinkProblem::SearchIncomplete => Wording::new(
            "there are too many overlapping patterns to try every key, so links may lose messages unseen",
            "cover the links with cases that have `links = true`",
        ),
    }
}

fn lost_on_departure(
    link: &LinkName,
    queue: &QueueName,
    action: Action,
    exchange: &str,
    key: &str,
) -> Wording {
    Wording::new(
        format!(
            "a message that {} puts in queue {queue} is lost on its next {}: it is dead-lettered \
                 to {} with the key {}, which reaches no queue",
            named(link),
            action.name(),
            exchange_name(exchange),
            shown(key)
        ),
        format!(
            "give {} a dead-letter routing key, or bind its dead-letter queue with {} too",
            queue.name,
            shown(key)
        ),
    )
}

fn fix_for_fault(fault: &LinkFault) -> &'static str {
    match fault {
        LinkFault::NoSource => "add one of them",
        LinkFault::TwoSources | LinkFault::TwoDestinations => "remove one of them",
        LinkFault::NoSuchSourceExchange(_) | LinkFault::NoSuchQueue(_) => {
            "declare it, or correct the name"
        }
        LinkFault::StreamWithoutAcks(_) => "use the ack-mode on-confirm",
        LinkFault::Denied(_) => "grant that right, or put another user in the URI",
    }
}

fn undelivered(
    link: &LinkName,
    obstacle: &Obstacle,
    fate: Undelivered,
    similar: Option<&str>,
    extent: Extent,
) -> Wording {
    let link = named(link);
    let outcome = match fate {
        Undelivered::Lost => "the message is lost",
        Undelivered::Stuck => "the message stays in the source queue, and blocks those behind it",
    };
    let Obstacle::Unroutable { exchange, key } = obstacle else {
        let fix = match obstacle {
            Obstacle::Refused(PublishRefusal::NoSuchExchange(_)) => {
                "declare the exchange, which a shovel never does, or correct the name"
            }
            Obstacle::Refused(PublishRefusal::Denied(_)) => {
                "grant that right, or put another user in the URI"
            }
            _ => "give it a destination that takes the message",
        };
        let why = phrases::obstacle(obstacle) + &did_you_mean(similar);
        return Wording::new(format!("{link} cannot deliver: {why}; {outcome}"), fix);
    };
    let exchange = exchange_name(exchange);
    let (why, fix) = match extent {
        Extent::NothingBound => (
            format!(", since no source binds anything to {exchange}"),
            format!("bind a queue to {exchange}, unless applications bind their own"),
        ),
        Extent::Certain => (
            String::new(),
            "correct the key, or bind a queue for it".to_owned(),
        ),
        Extent::SomeMessages => (
            String::new(),
            format!("narrow what the link takes, or give {exchange} an alternate exchange"),
        ),
    };
    let sends = match extent {
        Extent::SomeMessages => "can send",
        Extent::Certain | Extent::NothingBound => "sends",
    };
    Wording::new(
        format!(
            "{link} {sends} to {exchange} with the key {}, which reaches no queue{why}; {outcome}, \
             and the link stays running",
            shown(key)
        ),
        fix,
    )
}

fn looping(links: &[LinkName]) -> Wording {
    let names: Vec<_> = links.iter().map(named).collect();
    let first = names.first().map_or("", String::as_str);
    let way = match names.get(1..) {
        Some(others) if !others.is_empty() => format!(" by way of {}", queue_list(others)),
        _ => String::new(),
    };
    Wording::new(
        format!("what {first} publishes comes back to it{way}, so the message loops for ever"),
        "publish with a key, or to an exchange, that does not lead back to the source",
    )
}

fn unlinked(subject: Subject, cause: &UnlinkedCause) -> Wording {
    let what = match subject.about {
        About::Object(declared) => phrases::unlinked(&Unlinked {
            vhost: 0,
            declared: declared.clone(),
            location: Location::default(),
            cause: cause.clone(),
        }),
        _ => subject.to_string(),
    };
    let fix = match cause {
        UnlinkedCause::NoSuchUpstream { .. } | UnlinkedCause::NoSuchSet { .. } => {
            "declare it, or correct the name"
        }
        UnlinkedCause::NoUpstreamChosen => "declare an upstream, or correct the set or the pattern",
        UnlinkedCause::Outranked { .. } => "add the federation key to the policy that wins",
        UnlinkedCause::InternalExchange(_) => "federate an exchange that is bound to it",
        UnlinkedCause::MatchesNothing => {
            "correct its pattern or apply-to, unless applications declare what it matches"
        }
        UnlinkedCause::UpstreamUnused => "name it in a policy, or remove it",
    };
    Wording::new(
        format!("{what}; the broker starts no link for that, and gives no error"),
        fix,
    )
}

fn unchecked(subject: Subject, link: &LinkName, doubt: &LinkDoubt) -> Wording {
    let (LinkDoubt::Source(why) | LinkDoubt::Destination(why)) = doubt else {
        return Wording::new(
            format!(
                "{} {}; what crosses it was not checked",
                named(link),
                phrases::link_doubt(doubt)
            ),
            "make sure that this is meant",
        );
    };
    let direction = match doubt {
        LinkDoubt::Source(_) => "from",
        _ => "to",
    };
    let fix = match why {
        Unresolved::UnmappedHost(host) => {
            format!(
                "under [hosts] in a contract, map \"{host}\" to its topology or to \"self\", and lint the contract"
            )
        }
        Unresolved::UnknownAddress => {
            "add the source that has its URI, or give its placeholders values".to_owned()
        }
        Unresolved::NoSuchVhost(_) => "add the source that describes that vhost".to_owned(),
        Unresolved::SeveralVhosts => "list only URIs of one vhost".to_owned(),
    };
    Wording::new(
        format!(
            "{subject} takes messages {direction} {}, so what crosses it was not checked",
            phrases::unresolved(why)
        ),
        fix,
    )
}

fn queue_federation(link: &LinkName) -> Wording {
    Wording::new(
        format!(
            "{} moves a message only while the downstream queue is empty and has a consumer, so \
             where one ends up depends on consumers",
            named(link)
        ),
        "use a shovel if every message must move",
    )
}

fn declares_queue(link: &LinkName, queue: &str, similar: Option<&str>) -> Wording {
    Wording::new(
        format!(
            "{} names the queue {}, which no source declares{}, so it declares that itself",
            named(link),
            shown(queue),
            did_you_mean(similar)
        ),
        "declare the queue, or correct the name",
    )
}
