//! One publish: what was meant, what the broker answered, and the ledger row that joins them.

use super::{AttemptId, LabFields, MessageId, now};
use crate::{
    exit::{Exit, PublishResult},
    rabbitmq::Outcome,
};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

/// A publish that is about to happen. It is on disk before the message is sent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Intent {
    pub ts_started: String,
    pub logical_message_id: MessageId,
    pub publish_attempt_id: AttemptId,
    /// Of the whole body, with any padding.
    pub payload_sha256: String,
    pub payload_utf8: String,
    /// The length of the body, if spaces follow `payload_utf8` up to that length.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub padded_to: Option<usize>,
    pub exchange: String,
    pub routing_key: String,
    pub mandatory: bool,
    /// The index of the case that this attempt tests.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub case: Option<usize>,
    /// The earlier attempt at the same message.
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
    /// The broker refused the publisher's connection, or the message by way of the connection.
    Disconnected(String),
    /// No answer came, for this reason. The message may have arrived.
    Unknown(String),
    /// No publish frame can have left, for this reason.
    NotSent(String),
}

/// A message that came back in a `basic.return`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Returned {
    pub reply_code: u16,
    pub reply_text: String,
    pub exchange: String,
    pub routing_key: String,
    pub message_id: Option<String>,
    pub body_sha256: String,
    /// Without the spaces that pad it.
    pub body_utf8: String,
}

/// The broker's answer under the name that the ledger stores. The two that start with `Fixture`
/// say why the lab did not publish.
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

/// What a publisher may safely do after an attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    /// A queue has the message.
    Accept,
    /// No queue has it, so it can be sent again once the route is repaired.
    Repair,
    /// A queue may have it, so sending it again risks a duplicate.
    Hold,
}

/// A row of `ledger.jsonl`: an intent, and how it ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attempt {
    #[serde(flatten)]
    pub intent: Intent,
    pub ts_finished: String,
    pub api_outcome: ApiOutcome,
    /// False only if it is certain that the message did not leave.
    pub sent: bool,
    pub decision: Decision,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub returned_messages: Vec<Returned>,
    /// With `reply_text`, why the broker closed the channel. A closed connection has only the text.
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

impl Intent {
    /// The body that is published.
    pub fn body(&self) -> Cow<'_, [u8]> {
        let text = self.payload_utf8.as_bytes();
        let Some(length) = self.padded_to else {
            return Cow::Borrowed(text);
        };
        let mut body = text.to_vec();
        body.extend_from_slice(&vec![b' '; length.saturating_sub(text.len())]);
        Cow::Owned(body)
    }
}

impl Answer {
    /// Whether the channel or connection can carry another publish.
    pub fn leaves_publisher_usable(&self) -> bool {
        matches!(
            self,
            Answer::Confirmed | Answer::Returned(_) | Answer::Nacked
        )
    }

    fn api_outcome(&self) -> ApiOutcome {
        match self {
            Answer::Confirmed => ApiOutcome::ConfirmedNoException,
            Answer::Returned(_) => ApiOutcome::UnroutableReturnedThenAcked,
            Answer::Nacked => ApiOutcome::Nacked,
            Answer::ChannelClosed { .. } | Answer::Disconnected(_) => {
                ApiOutcome::ChannelClosedByBroker
            }
            Answer::Unknown(_) | Answer::NotSent(_) => {
                ApiOutcome::UnknownTransportOrConnectionOutcome
            }
        }
    }

    fn decision(&self, intent: &Intent) -> Decision {
        match self {
            Answer::Confirmed if intent.mandatory => Decision::Accept,
            // Without `mandatory`, the broker also confirms a message that no queue took.
            Answer::Confirmed => Decision::Hold,
            Answer::Returned(_) | Answer::ChannelClosed { .. } | Answer::Disconnected(_) => {
                Decision::Repair
            }
            Answer::Nacked | Answer::Unknown(_) | Answer::NotSent(_) => Decision::Hold,
        }
    }
}

impl Attempt {
    /// An attempt that ends at this moment with `answer`.
    pub fn new(intent: Intent, answer: Answer) -> Attempt {
        let mut attempt = Attempt {
            ts_finished: now(),
            api_outcome: answer.api_outcome(),
            sent: !matches!(answer, Answer::NotSent(_)),
            decision: answer.decision(&intent),
            intent,
            returned_messages: Vec::new(),
            reply_code: None,
            reply_text: None,
            exception: None,
            lab: None,
        };
        match answer {
            Answer::Returned(returned) => attempt.returned_messages = vec![*returned],
            Answer::ChannelClosed { code, text } => {
                attempt.reply_code = Some(code);
                attempt.reply_text = Some(text);
            }
            Answer::Disconnected(text) => attempt.reply_text = Some(text),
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
            ApiOutcome::UnknownTransportOrConnectionOutcome
            | ApiOutcome::FixtureInterferenceConsumersPresent
            | ApiOutcome::FixtureNotReady => Outcome::Unknown,
        }
    }

    /// How the lab's exchange or queue was disturbed around this attempt.
    pub fn interference(&self) -> &[String] {
        self.lab.as_ref().map_or(&[], |lab| &lab.interference)
    }

    fn result(&self) -> PublishResult {
        match self.api_outcome {
            ApiOutcome::ConfirmedNoException if self.interference().is_empty() => {
                PublishResult::Confirmed
            }
            ApiOutcome::ConfirmedNoException | ApiOutcome::FixtureInterferenceConsumersPresent => {
                PublishResult::Disturbed
            }
            ApiOutcome::UnroutableReturnedThenAcked => PublishResult::Returned,
            ApiOutcome::Nacked => PublishResult::Nacked,
            ApiOutcome::ChannelClosedByBroker => PublishResult::ChannelClosed,
            ApiOutcome::UnknownTransportOrConnectionOutcome => PublishResult::NoAnswer,
            ApiOutcome::FixtureNotReady => PublishResult::NotReady,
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
            Outcome::ChannelError if self.reply_code.is_none() && self.reply_text.is_some() => {
                format!("disconnected: {why}")
            }
            Outcome::ChannelError => format!("channel closed: {why}"),
            Outcome::Unknown if self.sent => format!("unknown: {why}"),
            Outcome::Unknown => format!("not sent: {why}"),
        }
    }
}

/// The exit of the `publish` that wrote this row.
impl From<&Attempt> for Exit {
    fn from(attempt: &Attempt) -> Exit {
        attempt.result().into()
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
