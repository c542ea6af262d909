//! The sentences of `record`: why a recording is partial, and what one of its entries says.

use super::Incomplete;
use crate::{
    broker::recorder::Gap,
    text::{shown, some_of},
    topology::formats::recording::Entry,
};
use serde_json::Value;

pub fn incomplete(reason: &Incomplete) -> String {
    match reason {
        Incomplete::CommandFailed { code } => format!("the command failed, with exit code {code}"),
        Incomplete::Stopped { signal } => format!("the command was stopped by signal {signal}"),
        Incomplete::StillRunning(names) => format!(
            "the command left {} running, which was then told to stop. Stop it before the command \
             ends, or give it longer with --timeout",
            some_of(names)
        ),
        Incomplete::StillConnected => "a client was still connected after the command had ended. \
             Stop it before then, or give it longer with --timeout"
            .to_owned(),
        Incomplete::Gap(gap) => self::gap(gap),
        Incomplete::NodeLost => "the node stopped answering".to_owned(),
        Incomplete::NothingConnected => "nothing connected. The address is in AMQP_URL, \
             RABBITMQ_URL, CELERY_BROKER_URL and Spring's variables. Name another variable with \
             --env, or the application's fixed port with --port"
            .to_owned(),
        Incomplete::TooManyMessages(limit) => format!(
            "a vhost got more than the limit of {limit} distinct messages. Their keys may hold an \
             id that is no UUID, number or hex"
        ),
        Incomplete::TooManyDeclarations(limit) => {
            format!("a vhost got more than the limit of {limit} distinct declarations")
        }
    }
}

fn gap(gap: &Gap) -> String {
    let spoke =
        |protocol| format!("a client spoke {protocol}, and only plain AMQP 0-9-1 is recorded");
    match gap {
        Gap::Tls => spoke("TLS"),
        Gap::Amqp1 => spoke("AMQP 1.0"),
        Gap::OtherProtocol => spoke("another protocol"),
        Gap::UnreadableFrame => {
            "a frame could not be read; it is malformed, or has a name or key that is not UTF-8"
                .to_owned()
        }
        Gap::CutOff => "a client's connection broke off while it was sending. \
             Let it close the connection before it exits"
            .to_owned(),
        Gap::NotServed(cause) => format!("a client could not be served: {cause}"),
    }
}

pub fn header_given_up(header: &str) -> String {
    format!(
        "The header {} had too many values to keep, so a route that depends on it is a hold. If it \
         was bound only after the messages were sent, --keep-header {0} keeps more.",
        shown(header)
    )
}

/// `publish orders <- order.created {"vhost":"/"}`. The fields that the words do not give follow as
/// JSON, unless they are empty or false.
pub fn entry(entry: &Entry) -> String {
    let mut fields = entry.value.as_object().cloned().unwrap_or_default();
    let needed_kind = if fields.contains_key("queue") {
        "queue"
    } else {
        "exchange"
    };
    let mut take = |field: &str| {
        let value = fields.remove(field).unwrap_or_default();
        shown(value.as_str().unwrap_or_default()).to_owned()
    };
    let words = match entry.list {
        "vhosts" => format!("vhost {}", take("name")),
        "exchanges" => format!("exchange {}", take("name")),
        "queues" => format!("queue {}", take("name")),
        "bindings" => format!(
            "binding {} -> {} {} ({})",
            take("source"),
            take("destination_type"),
            take("destination"),
            take("routing_key")
        ),
        "publishes" => format!("publish {} <- {}", take("exchange"), take("key")),
        "consumed" => format!("consumer of {}", take("queue")),
        _ => format!("passive declare of {needed_kind} {}", take(needed_kind)),
    };
    fields.retain(|_, value| {
        *value != false && value.as_object().is_none_or(|table| !table.is_empty())
    });
    if fields.is_empty() {
        words
    } else {
        format!("{words} {}", Value::Object(fields))
    }
}
