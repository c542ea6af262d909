//! Sentences about what recorded applications send, consume and expect.

use super::wording::{Subject, Wording};
use crate::{
    analysis::{
        lint::recordings::{RecordingProblem, Sent, Unroutable, Use},
        recorded::{Cause, Way},
    },
    model::{Uncertainty, UncertaintyKind, refusal::PublishRefusal},
    report::phrases::{self, did_you_mean, exchange_name},
    text::shown,
    topology::{BindingKey, Table},
};
use serde_json::Value;

/// Why it is not known where a recorded message goes.
pub struct WhyUnknown {
    /// It finishes the sentence "the route is not known: ...".
    pub why: String,
    pub fix: String,
}

pub(super) fn wording(subject: Subject, problem: &RecordingProblem) -> Wording {
    match problem {
        RecordingProblem::Unroutable {
            sent,
            why,
            may_be_incomplete,
        } => {
            let Wording { message, fix } = unroutable(sent, why);
            let caution = if *may_be_incomplete {
                ", unless the partial recording lacks what it needs"
            } else {
                ""
            };
            Wording::new(format!("{}, {message}{caution}", sends_to(sent)), fix)
        }
        RecordingProblem::RouteUnknown { sent, cause } => {
            let WhyUnknown { why, fix } = why_unknown(cause);
            let message = format!("{}, and its route is not known: {why}", sends_to(sent));
            Wording::new(message, fix)
        }
        RecordingProblem::Starved { binding, nearest } => Wording::new(
            format!(
                "{}; {}. No message that is recorded for {} matches this binding; that one, at {}, \
                 is the nearest",
                binds(binding),
                sends(nearest),
                binding.source,
                nearest.location
            ),
            "correct the publisher or the binding; or record the application that sends what it binds",
        ),
        RecordingProblem::Unconsumed { sent } => Wording::new(
            format!(
                "{subject} gets recorded messages, and no recorded application consumes it: {}",
                sends_to(sent)
            ),
            "correct the name in the publisher or the consumer; or add the consumer's recording",
        ),
        RecordingProblem::NeedUnmet { how, similar } => {
            let verb = match how {
                Use::PassiveDeclare => "passively declares",
                Use::Consume => "consumes",
                Use::Bind => "makes a binding with",
            };
            Wording::new(
                format!(
                    "the application {verb} {subject}, which no source declares{}; without it the \
                     broker answers 404 and closes the channel",
                    did_you_mean(similar.as_deref())
                ),
                "add the source that declares it, or correct the name",
            )
        }
        RecordingProblem::Partial => Wording::new(
            "this recording is partial, so it may lack declarations, messages and consumers, and \
             what it lacks was not checked",
            "record it again, with a command that succeeds",
        ),
    }
}

/// Each message finishes the sentence "orders.json sends order.placed to orders, ...".
fn unroutable(sent: &Sent, why: &Unroutable) -> Wording {
    match why {
        Unroutable::ExchangeMissing { similar } => Wording::new(
            format!(
                "which no source declares{}, so the broker closes the publisher's channel",
                did_you_mean(similar.as_deref())
            ),
            "correct the name, declare the exchange, or add the source that declares it",
        ),
        Unroutable::Refused(refusal) => Wording::new(
            format!(
                "and the broker closes its channel: {}",
                phrases::publish_refusal(refusal)
            ),
            match refusal {
                PublishRefusal::InternalExchange(_) => {
                    "publish to an exchange that is bound to it, or do not make it internal"
                }
                _ => "correct the publisher",
            },
        ),
        Unroutable::QueueMissing { similar } => Wording::new(
            format!(
                "and no source declares a queue {}{}, so it reaches no queue",
                shown(&sent.key),
                did_you_mean(similar.as_deref())
            ),
            "correct the name, declare the queue, or add the source that declares it",
        ),
        Unroutable::NoBindingMatches { nearest } => Wording::new(
            match nearest {
                Some(binding) => format!("where it reaches no queue; {}", binds(binding)),
                None => "where it reaches no queue".to_owned(),
            },
            "correct the publisher, or bind a queue for this message",
        ),
        Unroutable::NothingBound { exchange } => Wording::new(
            format!("where it reaches no queue, since no source binds anything to {exchange}"),
            "add the recordings or the topology of its subscribers",
        ),
        Unroutable::TakenByAlternate { exchange } => Wording::new(
            format!("and only the alternate of {exchange} takes it, since no binding matches"),
            "correct the publisher, or bind a queue for this message",
        ),
    }
}

pub fn why_unknown(cause: &Cause) -> WhyUnknown {
    let (why, fix) = match cause {
        Cause::HeaderNotKept { header, way } => (
            format!(
                "{} reads the header {header}, whose value was not kept without --keep-header {header}",
                named(way)
            ),
            format!("record it again with --keep-header {header}"),
        ),
        Cause::IdCollapsed { way } => (
            format!(
                "{} takes one id, and the recording has replaced the ids in this key",
                named(way)
            ),
            "record it again with --definitions TOPOLOGY, which keeps the ids that bindings name"
                .to_owned(),
        ),
        Cause::DeclaredElsewhere { exchange } => (
            format!("exchange {exchange} is declared elsewhere"),
            "add the source that declares it".to_owned(),
        ),
        Cause::Model(cause) => (
            phrases::uncertainty(&Uncertainty {
                kind: UncertaintyKind::NotModelled,
                cause: cause.clone(),
                location: None,
            }),
            "cover this message with a case, and run `routeproof check`".to_owned(),
        ),
    };
    WhyUnknown { why, fix }
}

fn named(way: &Way) -> String {
    match way {
        Way::Binding(binding) => binding.to_string(),
        Way::Queue(name) => format!("queue {name}"),
    }
}

/// `billing binds order.created`
fn binds(binding: &BindingKey) -> String {
    let selector = selector(&binding.routing_key, &binding.arguments);
    format!("{} binds {selector}", binding.destination)
}

/// `orders.json sends order.placed`
fn sends(sent: &Sent) -> String {
    let path = &*sent.location.file;
    let file = path.rsplit('/').next().unwrap_or(path);
    let selector = selector(&sent.key, &sent.headers);
    match &sent.link {
        Some(link) => format!(
            "{} passes on a message of {file} as {selector}",
            phrases::link(link)
        ),
        None => format!("{file} sends {selector}"),
    }
}

/// `orders.json sends order.placed to orders`
fn sends_to(sent: &Sent) -> String {
    format!("{} to {}", sends(sent), exchange_name(&sent.exchange))
}

fn selector(key: &str, headers: &Table) -> String {
    match (key, headers.is_empty()) {
        (_, true) => shown(key).to_owned(),
        ("", _) => Value::Object(headers.clone()).to_string(),
        _ => format!("{key} {}", Value::Object(headers.clone())),
    }
}
