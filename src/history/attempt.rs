//! One publish: what was meant, what the broker answered, and the ledger row that joins them.

use super::{AttemptId, MessageId, QueueSnapshot, now};
use crate::{exit::Exit, rabbitmq::Outcome};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Intent {
    pub ts_started: String,
    pub logical_message_id: MessageId,
    pub publish_attempt_id: AttemptId,
    pub payload_sha256: String,
    pub payload_utf8: String,
    pub exchange: String,
    pub routing_key: String,
    pub mandatory: bool,
    /// The index of the case that this attempt tests.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub case: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub republish_of: Option<AttemptId>,
    /// Somebody chose to send this although the earlier attempt may have arrived.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub allow_duplicate: bool,
}

/// What a broker made of a publish.
#[derive(Clone, Debug)]
pub enum Answer {
    Confirmed,
    Returned(Box<Returned>),
    Nacked,
    ChannelClosed {
        code: u16,
        text: String,
    },
    Unknown(String),
    /// No publish frame can have left.
    NotSent(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Returned {
    pub reply_code: u16,
    pub reply_text: String,
    pub exchange: String,
    pub routing_key: String,
    pub message_id: Option<String>,
    pub body_sha256: String,
    pub body_utf8: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ApiOutcome {
    ConfirmedNoException,
    UnroutableReturnedThenAcked,
    Nacked,
    ChannelClosedByBroker,
    UnknownTransportOrConnectionOutcome,
    FixtureInterferenceConsumersPresent,
    FixtureNotReady,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    Accept,
    Repair,
    Hold,
}

/// A row of `ledger.jsonl`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attempt {
    #[serde(flatten)]
    pub intent: Intent,
    pub ts_finished: String,
    pub api_outcome: ApiOutcome,
    pub sent: bool,
    pub decision: Decision,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub returned_messages: Vec<Returned>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reply_code: Option<u16>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reply_text: Option<String>,
    /// Why no answer could be had, or why nothing was sent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exception: Option<String>,
    #[serde(flatten)]
    pub lab: Option<Box<LabFields>>,
}

/// What a row of the lab adds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LabFields {
    pub batch: String,
    pub intended_exchange: String,
    pub intended_routing_key: String,
    pub publisher_confirms: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub routing_evidence: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub queue_before: Option<QueueSnapshot>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub queue_after: Option<QueueSnapshot>,
    pub topology_checked: bool,
    pub interference: Vec<String>,
}

impl Attempt {
    pub fn new(intent: Intent, answer: Answer) -> Attempt {
        let (api_outcome, decision) = match answer {
            Answer::Confirmed if intent.mandatory => {
                (ApiOutcome::ConfirmedNoException, Decision::Accept)
            }
            Answer::Confirmed => (ApiOutcome::ConfirmedNoException, Decision::Hold),
            Answer::Returned(_) => (ApiOutcome::UnroutableReturnedThenAcked, Decision::Repair),
            Answer::ChannelClosed { .. } => (ApiOutcome::ChannelClosedByBroker, Decision::Repair),
            Answer::Nacked => (ApiOutcome::Nacked, Decision::Hold),
            Answer::Unknown(_) | Answer::NotSent(_) => (
                ApiOutcome::UnknownTransportOrConnectionOutcome,
                Decision::Hold,
            ),
        };
        let mut attempt = Attempt {
            intent,
            ts_finished: now(),
            api_outcome,
            sent: !matches!(answer, Answer::NotSent(_)),
            decision,
            returned_messages: Vec::new(),
            reply_code: None,
            reply_text: None,
            exception: None,
            lab: None,
        };
        match answer {
            Answer::Returned(returned) => attempt.returned_messages = vec![*returned],
            Answer::ChannelClosed { code, text } => {
                (attempt.reply_code, attempt.reply_text) = (Some(code), Some(text))
            }
            Answer::Unknown(why) | Answer::NotSent(why) => attempt.exception = Some(why),
            Answer::Confirmed | Answer::Nacked => {}
        }
        attempt
    }

    pub fn id(&self) -> AttemptId {
        self.intent.publish_attempt_id
    }

    pub fn outcome(&self) -> Outcome {
        match self.api_outcome {
            ApiOutcome::ConfirmedNoException => Outcome::Confirmed,
            ApiOutcome::UnroutableReturnedThenAcked => Outcome::Returned,
            ApiOutcome::Nacked => Outcome::Nacked,
            ApiOutcome::ChannelClosedByBroker => Outcome::ChannelError,
            _ => Outcome::Unknown,
        }
    }

    /// How the lab's fixture was disturbed around this attempt.
    pub fn interference(&self) -> &[String] {
        self.lab.as_ref().map_or(&[], |lab| &lab.interference)
    }

    /// The exit code of the `publish` that wrote this row.
    pub fn exit(&self) -> Exit {
        match self.api_outcome {
            ApiOutcome::ConfirmedNoException if self.interference().is_empty() => Exit::Accept,
            ApiOutcome::ConfirmedNoException | ApiOutcome::FixtureInterferenceConsumersPresent => {
                Exit::Interference
            }
            ApiOutcome::UnroutableReturnedThenAcked => Exit::Unroutable,
            ApiOutcome::Nacked => Exit::Nack,
            ApiOutcome::ChannelClosedByBroker => Exit::ChannelError,
            ApiOutcome::UnknownTransportOrConnectionOutcome => Exit::Unknown,
            ApiOutcome::FixtureNotReady => Exit::Setup,
        }
    }

    /// What the publisher saw, in words.
    pub fn summary(&self) -> String {
        let why = self
            .exception
            .as_deref()
            .or(self.reply_text.as_deref())
            .unwrap_or_default();
        match self.outcome() {
            Outcome::Confirmed if self.intent.mandatory => "confirmed, not returned".into(),
            Outcome::Confirmed => "confirmed, but not mandatory, so no return could come".into(),
            Outcome::Returned => "returned, then confirmed".into(),
            Outcome::Nacked => "nacked".into(),
            Outcome::ChannelError => format!("channel closed: {why}"),
            Outcome::Unknown if self.sent => format!("unknown: {why}"),
            Outcome::Unknown => format!("not sent: {why}"),
        }
    }
}

impl Decision {
    pub fn name(self) -> &'static str {
        match self {
            Decision::Accept => "accept",
            Decision::Repair => "repair",
            Decision::Hold => "hold",
        }
    }
}
