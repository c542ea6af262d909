//! The one path by which a probe is published.

use super::{Connection, Deadline, short, soft_error, value};
use crate::{
    contract::Message,
    evidence::OnDisk,
    history::{Answer, Intent, Returned, sha256},
};
use anyhow::Result;
use lapin::{Confirmation, message::BasicReturnMessage, options::BasicPublishOptions};

/// A channel with nothing in flight.
///
/// lapin attaches a return to whichever confirm completes next. With two publishes in flight an unroutable one can look
/// cleanly confirmed, so a publish owns its channel until it resolves.
pub struct Publisher {
    channel: lapin::Channel,
    deadline: Deadline,
}

impl Connection {
    pub async fn publisher(&self) -> Result<Publisher> {
        Ok(Publisher {
            channel: self.open_channel().await?,
            deadline: self.deadline.clone(),
        })
    }
}

impl Publisher {
    /// Gives the channel back only after a clean answer.
    pub async fn publish(
        self,
        intent: &OnDisk<Intent>,
        message: &Message,
    ) -> (Answer, Option<Publisher>) {
        let answer = self
            .send(intent, message)
            .await
            .unwrap_or_else(|error| Answer::NotSent(error.to_string()));
        let is_clean = matches!(
            answer,
            Answer::Confirmed | Answer::Returned(_) | Answer::Nacked
        );
        (answer, is_clean.then_some(self))
    }

    /// An error means that no frame has left.
    async fn send(&self, intent: &Intent, message: &Message) -> Result<Answer> {
        let (exchange, key) = (short(&intent.exchange)?, short(&intent.routing_key)?);
        let id = intent.publish_attempt_id;
        let properties = value::properties(
            &intent.logical_message_id.0,
            id,
            &message.headers,
            message.persistent,
        )?;
        anyhow::ensure!(self.channel.status().connected(), "the channel had closed");
        let options = BasicPublishOptions {
            mandatory: intent.mandatory,
            immediate: false,
        };
        let body = intent.payload_utf8.as_bytes();
        let publish = async {
            self.channel
                .basic_publish(exchange, key, options, body, properties)
                .await?
                .await
        };
        Ok(
            match tokio::time::timeout(self.deadline.limit, publish).await {
                Ok(Ok(Confirmation::Ack(None))) => Answer::Confirmed,
                Ok(Ok(Confirmation::Ack(Some(back))))
                    if value::attempt_id(&back.delivery.properties) == Some(id) =>
                {
                    Answer::Returned(Box::new(returned(&back)))
                }
                Ok(Ok(Confirmation::Nack(_))) => Answer::Nacked,
                Ok(Ok(_)) => {
                    Answer::Unknown("the broker's answer does not belong to this attempt".into())
                }
                Ok(Err(error)) => match soft_error(&error) {
                    Some((code, text)) => Answer::ChannelClosed { code, text },
                    None => Answer::Unknown(format!("the connection failed: {error}")),
                },
                Err(_) => Answer::Unknown(self.deadline.passed()),
            },
        )
    }
}

fn returned(back: &BasicReturnMessage) -> Returned {
    let delivery = &back.delivery;
    Returned {
        reply_code: back.reply_code,
        reply_text: back.reply_text.to_string(),
        exchange: delivery.exchange.to_string(),
        routing_key: delivery.routing_key.to_string(),
        message_id: delivery
            .properties
            .message_id()
            .as_ref()
            .map(ToString::to_string),
        body_sha256: sha256(&delivery.data),
        body_utf8: String::from_utf8_lossy(&delivery.data).into_owned(),
    }
}
