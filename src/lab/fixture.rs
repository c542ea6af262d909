//! What is fixed about the lab: its exchange, queue and binding, its message and its scenarios.

use crate::{
    broker::amqp::Delivery,
    contract::{Case, Message},
    exit::Exit,
    history::{Intent, LabFields, MessageId},
    rabbitmq::Outcome,
    topology::{BindingKey, Destination, Table},
};

pub const VHOST: &str = crate::broker::node::DEFAULT_VHOST;
pub const EXCHANGE: &str = "lab.direct";
pub const EXCHANGE_TYPE: &str = "direct";
pub const QUEUE: &str = "lab.jobs";
pub const QUEUE_TYPE: &str = "classic";
pub const BINDING_KEY: &str = "work.ok";

/// The label that the original lab puts on its message and on every record.
pub const BATCH: &str = "2026-09-25-batch2";
pub const MESSAGE_ID: &str = "lab-msg-20260925-001";
pub const BODY: &str = r#"{"job":"inert","message_id":"lab-msg-20260925-001"}"#;

/// A routing key that no binding has.
const MISTYPED_KEY: &str = "work.typo";

/// An exchange that does not exist.
const MISSING_EXCHANGE: &str = "lab.missing";

/// The one binding.
pub fn binding() -> BindingKey {
    BindingKey {
        source: EXCHANGE.into(),
        destination: QUEUE.into(),
        destination_type: Destination::Queue,
        routing_key: BINDING_KEY.into(),
        arguments: Table::new(),
    }
}

/// The lab's message without the `mandatory` flag, so the broker drops it if no queue takes it.
pub fn optional_message(exchange: &str, routing_key: &str) -> Message {
    let mut headers = Table::new();
    headers.insert("commissioning_batch".into(), BATCH.into());
    Message {
        headers,
        mandatory: false,
        persistent: false,
        ..Message::new(exchange, routing_key)
    }
}

/// The lab's message with the `mandatory` flag, so the broker returns it if no queue takes it.
pub fn mandatory_message(exchange: &str, routing_key: &str) -> Message {
    Message {
        mandatory: true,
        ..optional_message(exchange, routing_key)
    }
}

/// Whether `delivery` is a copy of the lab's message.
pub fn is_the_labs(delivery: &Delivery) -> bool {
    delivery.message_id.as_deref() == Some(MESSAGE_ID) && delivery.body == BODY.as_bytes()
}

/// A new attempt to publish `message`. `case` is the index of its scenario, if it is part of one.
pub fn intent(message: &Message, case: Option<usize>) -> Intent {
    Intent::new(MessageId(MESSAGE_ID.into()), BODY.into(), message, case)
}

/// The lab's part of a ledger row, before anything has been observed.
pub fn row_fields() -> Box<LabFields> {
    Box::new(LabFields {
        batch: BATCH.into(),
        intended_exchange: EXCHANGE.into(),
        intended_routing_key: BINDING_KEY.into(),
        publisher_confirms: true,
        routing_evidence: None,
        queue_before: None,
        queue_after: None,
        topology_checked: false,
        interference: Vec::new(),
    })
}

/// One publish of `matrix`, and what must come of it.
pub struct Scenario {
    pub case: Case,
    /// How the `publish` command would end.
    pub expected_exit: Exit,
}

pub fn scenarios() -> [Scenario; 5] {
    [
        Scenario {
            case: Case::built_in(
                "correct_optional",
                optional_message(EXCHANGE, BINDING_KEY),
                Outcome::Confirmed,
                &[QUEUE],
            ),
            expected_exit: Exit::Accept,
        },
        // This is the point of the lab: the publish is confirmed, and no queue has the message.
        Scenario {
            case: Case::built_in(
                "typo_optional",
                optional_message(EXCHANGE, MISTYPED_KEY),
                Outcome::Confirmed,
                &[],
            ),
            expected_exit: Exit::Accept,
        },
        Scenario {
            case: Case::built_in(
                "typo_mandatory",
                mandatory_message(EXCHANGE, MISTYPED_KEY),
                Outcome::Returned,
                &[],
            ),
            expected_exit: Exit::Unroutable,
        },
        Scenario {
            case: Case::built_in(
                "correct_mandatory",
                mandatory_message(EXCHANGE, BINDING_KEY),
                Outcome::Confirmed,
                &[QUEUE],
            ),
            expected_exit: Exit::Accept,
        },
        Scenario {
            case: Case::built_in(
                "missing_exchange",
                mandatory_message(MISSING_EXCHANGE, BINDING_KEY),
                Outcome::ChannelError,
                &[],
            ),
            expected_exit: Exit::ChannelError,
        },
    ]
}
