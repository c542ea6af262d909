//! The lab's fixture, message and scenarios.

use crate::{
    contract::{Case, Message},
    exit::Exit,
    history::{Intent, LabFields, MessageId},
    rabbitmq::Outcome,
};

pub const VHOST: &str = crate::broker::node::DEFAULT_VHOST;
pub const BATCH: &str = "2026-09-25-batch2";
pub const EXCHANGE: &str = "lab.direct";
pub const QUEUE: &str = "lab.jobs";
pub const KEY: &str = "work.ok";
pub const MESSAGE_ID: &str = "lab-msg-20260925-001";
pub const BODY: &str = r#"{"job":"inert","message_id":"lab-msg-20260925-001"}"#;

pub fn message(exchange: &str, key: &str, mandatory: bool) -> Message {
    let headers = [("commissioning_batch".to_owned(), BATCH.into())]
        .into_iter()
        .collect();
    Message {
        headers,
        mandatory,
        persistent: false,
        ..Message::new(exchange, key)
    }
}

pub fn intent(message: &Message, case: Option<usize>) -> Intent {
    Intent::new(MessageId(MESSAGE_ID.into()), BODY.into(), message, case)
}

/// The lab's part of a ledger row, before anything has been observed.
pub fn row_fields() -> Box<LabFields> {
    Box::new(LabFields {
        batch: BATCH.into(),
        intended_exchange: EXCHANGE.into(),
        intended_routing_key: KEY.into(),
        publisher_confirms: true,
        routing_evidence: None,
        queue_before: None,
        queue_after: None,
        topology_checked: false,
        interference: Vec::new(),
    })
}

/// Each scenario, and the code that its `publish` exits with.
pub fn scenarios() -> [(Case, Exit); 5] {
    let case = |name: &str, message, outcome, queues: &[&str]| {
        Case::built_in(name, message, outcome, queues)
    };
    [
        (
            case(
                "correct_optional",
                message(EXCHANGE, KEY, false),
                Outcome::Confirmed,
                &[QUEUE],
            ),
            Exit::Accept,
        ),
        (
            case(
                "typo_optional",
                message(EXCHANGE, "work.typo", false),
                Outcome::Confirmed,
                &[],
            ),
            Exit::Accept,
        ),
        (
            case(
                "typo_mandatory",
                message(EXCHANGE, "work.typo", true),
                Outcome::Returned,
                &[],
            ),
            Exit::Unroutable,
        ),
        (
            case(
                "correct_mandatory",
                message(EXCHANGE, KEY, true),
                Outcome::Confirmed,
                &[QUEUE],
            ),
            Exit::Accept,
        ),
        (
            case(
                "missing_exchange",
                message("lab.missing", KEY, true),
                Outcome::ChannelError,
                &[],
            ),
            Exit::ChannelError,
        ),
    ]
}
