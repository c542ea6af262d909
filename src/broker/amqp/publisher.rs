//! The one path by which a probe is published.

use super::{Connection, Deadline, channel_error, short_string, value};
use crate::{
    contract::Message,
    evidence::OnDisk,
    history::{Answer, AttemptId, Intent, Returned, sha256},
};
use anyhow::Result;
use lapin::{Confirmation, message::BasicReturnMessage, options::BasicPublishOptions};

/// A channel with nothing in flight.
///
/// lapin attaches a return to whichever confirm completes next. With two publishes in flight an
/// unroutable one can look cleanly confirmed, so a publish owns its channel until it resolves.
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
    /// Gives the broker's answer, and this publisher if its channel can be used again.
    pub async fn publish(
        self,
        intent: &OnDisk<Intent>,
        message: &Message,
    ) -> (Answer, Option<Publisher>) {
        let answer = self
            .send(intent, message)
            .await
            .unwrap_or_else(|error| Answer::NotSent(error.to_string()));
        let reusable = answer.leaves_publisher_usable().then_some(self);
        (answer, reusable)
    }

    /// An error means that no frame has left.
    async fn send(&self, intent: &Intent, message: &Message) -> Result<Answer> {
        let exchange = short_string(&intent.exchange)?;
        let key = short_string(&intent.routing_key)?;
        let properties = value::probe_properties(intent, message)?;
        anyhow::ensure!(self.channel.status().connected(), "the channel had closed");
        let options = BasicPublishOptions {
            mandatory: intent.mandatory,
            immediate: false,
        };
        let body = intent.body();
        let publish = async {
            self.channel
                .basic_publish(exchange, key, options, &body, properties)
                .await?
                .await
        };
        let answer = match tokio::time::timeout(self.deadline.limit, publish).await {
            Ok(Ok(confirmation)) => answer_in(confirmation, intent.publish_attempt_id),
            Ok(Err(error)) => match channel_error(&error) {
                Some(closed) => Answer::ChannelClosed {
                    code: closed.code,
                    text: closed.text,
                },
                None => Answer::Unknown(format!("the connection failed: {error}")),
            },
            Err(_) => Answer::Unknown(self.deadline.explain_timeout()),
        };
        Ok(answer)
    }
}

fn answer_in(confirmation: Confirmation, attempt: AttemptId) -> Answer {
    match confirmation {
        Confirmation::Ack(None) => Answer::Confirmed,
        Confirmation::Ack(Some(back))
            if value::attempt_id(&back.delivery.properties) == Some(attempt) =>
        {
            Answer::Returned(Box::new(returned(&back)))
        }
        Confirmation::Nack(_) => Answer::Nacked,
        _ => Answer::Unknown("the broker's answer does not belong to this attempt".into()),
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
        body_utf8: String::from_utf8_lossy(delivery.data.trim_ascii_end()).into_owned(),
    }
}
