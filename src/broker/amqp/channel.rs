//! A channel for reading queues, and for the few declarations that routeproof makes over AMQP.

use super::{Connection, Deadline, NOT_FOUND, channel_error, short_string, value};
use crate::{
    evidence::OnDisk,
    history::{AttemptId, Death},
};
use anyhow::Result;
use futures_util::{Stream, StreamExt, stream};
use lapin::{
    ExchangeKind,
    options::*,
    types::{AMQPValue, FieldTable},
};
use std::pin::Pin;

/// The most that a consumer holds unacknowledged.
pub const PREFETCH: u16 = 2000;

/// The length of a marker's body. A queue whose length limit has been lowered holds one marker
/// and no more.
pub const MARKER_BYTES: usize = 256;

pub struct Channel {
    channel: lapin::Channel,
    deadline: Deadline,
}

/// A binding of a queue to an exchange, without arguments.
#[derive(Clone, Copy)]
pub struct QueueBinding<'a> {
    pub exchange: &'a str,
    pub queue: &'a str,
    pub key: &'a str,
}

/// What a passive declare says about a queue.
#[derive(Clone, Copy)]
pub struct Depth {
    pub messages: u32,
    pub consumers: u32,
}

pub struct Delivery {
    pub tag: u64,
    pub redelivered: bool,
    /// The routing key.
    pub key: String,
    pub message_id: Option<String>,
    pub attempt: Option<AttemptId>,
    pub body: Vec<u8>,
    pub deaths: Vec<Death>,
}

/// The deliveries to one consumer. The last item is an error that says why it ended.
pub type Consumer = Pin<Box<dyn Stream<Item = Result<Delivery, String>>>>;

impl From<lapin::message::Delivery> for Delivery {
    fn from(delivery: lapin::message::Delivery) -> Delivery {
        Delivery {
            tag: delivery.delivery_tag,
            redelivered: delivery.redelivered,
            key: delivery.routing_key.to_string(),
            message_id: delivery
                .properties
                .message_id()
                .as_ref()
                .map(ToString::to_string),
            attempt: value::attempt_id(&delivery.properties),
            deaths: value::deaths(&delivery.properties),
            body: delivery.data,
        }
    }
}

impl Connection {
    pub async fn channel(&self) -> Result<Channel> {
        let channel = self.open_channel().await?;
        let set_prefetch = channel.basic_qos(PREFETCH, Default::default());
        self.deadline.run("set a prefetch", set_prefetch).await?;
        Ok(Channel {
            channel,
            deadline: self.deadline.clone(),
        })
    }
}

impl Channel {
    /// `None` if there is no such queue, which also closes the channel.
    pub async fn depth(&self, queue: &str) -> Result<Option<Depth>> {
        let declare = self.channel.queue_declare(
            short_string(queue)?,
            QueueDeclareOptions::default().passive(),
            no_arguments(),
        );
        let count = async {
            match declare.await {
                Ok(found) => Ok(Some(Depth {
                    messages: found.message_count(),
                    consumers: found.consumer_count(),
                })),
                Err(error)
                    if channel_error(&error).is_some_and(|closed| closed.code == NOT_FOUND) =>
                {
                    Ok(None)
                }
                Err(error) => Err(error),
            }
        };
        self.deadline
            .run(&format!("count queue {queue}"), count)
            .await
    }

    pub async fn get(&self, queue: &str) -> Result<Option<Delivery>> {
        let options = BasicGetOptions { no_ack: false };
        let get = self.channel.basic_get(short_string(queue)?, options);
        let message = self
            .deadline
            .run(&format!("read queue {queue}"), get)
            .await?;
        Ok(message.map(|message| message.delivery.into()))
    }

    pub async fn consume(&self, queue: &str, tag: &str) -> Result<Consumer> {
        self.consume_with(queue, tag, no_arguments()).await
    }

    /// Reads a stream from its first message. By default a consumer would get only new ones.
    pub async fn consume_stream(&self, queue: &str, tag: &str) -> Result<Consumer> {
        let from_start = one_argument("x-stream-offset", "first");
        self.consume_with(queue, tag, from_start).await
    }

    async fn consume_with(
        &self,
        queue: &str,
        tag: &str,
        arguments: FieldTable,
    ) -> Result<Consumer> {
        let options = BasicConsumeOptions::default();
        let consume = self.channel.basic_consume(
            short_string(queue)?,
            short_string(tag)?,
            options,
            arguments,
        );
        let doing = format!("consume from queue {queue}");
        let consumer = self.deadline.run(&doing, consume).await?;
        let deliveries = consumer.map(|delivery| match delivery {
            Ok(delivery) => Ok(Delivery::from(delivery)),
            Err(error) => Err(error.to_string()),
        });
        let end = stream::iter([Err("its consumer was cancelled".to_owned())]);
        Ok(Box::pin(deliveries.chain(end)))
    }

    pub async fn cancel(&self, tag: &str) -> Result<()> {
        let cancel = self
            .channel
            .basic_cancel(short_string(tag)?, Default::default());
        self.deadline.run("cancel a consumer", cancel).await
    }

    /// Sends a marker straight to `queue`, with `label` as its message id. It returns once the
    /// marker is sent, with a future that says whether the queue took it.
    pub async fn send_marker(
        &self,
        queue: &str,
        marker_id: &OnDisk<AttemptId>,
        label: &str,
    ) -> Result<impl Future<Output = Result<bool>> + use<>> {
        let properties = value::marker_properties(label, **marker_id)?;
        let deadline = self.deadline.clone();
        let doing = format!("send a marker to queue {queue}");
        let body = [b' '; MARKER_BYTES];
        let publish = self.channel.basic_publish(
            "".into(),
            short_string(queue)?,
            Default::default(),
            &body,
            properties,
        );
        let confirm = deadline.run(&doing, publish).await?;
        Ok(async move { Ok(deadline.run(&doing, confirm).await?.is_ack()) })
    }

    pub async fn ack_one(&self, tag: u64) -> Result<()> {
        self.ack_with(tag, BasicAckOptions { multiple: false })
            .await
    }

    /// Acknowledges `tag`, and every earlier delivery on this channel.
    pub async fn ack_up_to(&self, tag: u64) -> Result<()> {
        self.ack_with(tag, BasicAckOptions { multiple: true }).await
    }

    async fn ack_with(&self, tag: u64, options: BasicAckOptions) -> Result<()> {
        let ack = self.channel.basic_ack(tag, options);
        self.deadline.run("acknowledge a message", ack).await
    }

    /// Gives a message back to its queue.
    pub async fn requeue(&self, tag: u64) -> Result<()> {
        self.reject_with(tag, BasicRejectOptions { requeue: true })
            .await
    }

    /// The queue dead-letters the message, or drops it.
    pub async fn reject_without_requeue(&self, tag: u64) -> Result<()> {
        self.reject_with(tag, BasicRejectOptions { requeue: false })
            .await
    }

    async fn reject_with(&self, tag: u64, options: BasicRejectOptions) -> Result<()> {
        let reject = self.channel.basic_reject(tag, options);
        self.deadline.run("reject a message", reject).await
    }

    /// Declares a queue that lasts as long as the connection.
    pub(in crate::broker) async fn declare_exclusive(&self, queue: &str) -> Result<()> {
        let options = QueueDeclareOptions::exclusive();
        let declare = self
            .channel
            .queue_declare(short_string(queue)?, options, classic());
        self.deadline.run("declare a queue", declare).await?;
        Ok(())
    }

    pub(in crate::broker) async fn delete_queue(&self, queue: &str) -> Result<()> {
        let delete = self
            .channel
            .queue_delete(short_string(queue)?, Default::default());
        self.deadline
            .run(&format!("delete queue {queue}"), delete)
            .await?;
        Ok(())
    }

    pub(in crate::broker) async fn bind(&self, binding: QueueBinding<'_>) -> Result<()> {
        let bind = self.channel.queue_bind(
            short_string(binding.queue)?,
            short_string(binding.exchange)?,
            short_string(binding.key)?,
            Default::default(),
            no_arguments(),
        );
        self.deadline.run("add a binding", bind).await
    }

    pub(in crate::broker) async fn unbind(&self, binding: QueueBinding<'_>) -> Result<()> {
        let unbind = self.channel.queue_unbind(
            short_string(binding.queue)?,
            short_string(binding.exchange)?,
            short_string(binding.key)?,
            no_arguments(),
        );
        self.deadline.run("remove a binding", unbind).await
    }

    /// Deletes a queue and a direct exchange, declares them again, and binds them. The names are
    /// `'static`, so that none can come from a user's input.
    pub async fn rebuild(
        &self,
        exchange: &'static str,
        queue: &'static str,
        key: &'static str,
    ) -> Result<()> {
        self.delete_queue(queue).await?;
        let channel = &self.channel;
        let durable = ExchangeDeclareOptions {
            durable: true,
            ..Default::default()
        };
        let declare = async {
            channel
                .exchange_delete(exchange.into(), Default::default())
                .await?;
            channel
                .exchange_declare(
                    exchange.into(),
                    ExchangeKind::Direct,
                    durable,
                    no_arguments(),
                )
                .await?;
            channel
                .queue_declare(queue.into(), QueueDeclareOptions::durable(), classic())
                .await
        };
        self.deadline
            .run("declare the lab's fixture", declare)
            .await?;
        self.bind(QueueBinding {
            exchange,
            queue,
            key,
        })
        .await
    }
}

fn no_arguments() -> FieldTable {
    FieldTable::default()
}

/// The arguments of a classic queue, whatever the vhost's default type is.
fn classic() -> FieldTable {
    one_argument("x-queue-type", "classic")
}

fn one_argument(name: &'static str, text: &str) -> FieldTable {
    let mut arguments = no_arguments();
    arguments.insert(name.into(), AMQPValue::LongString(text.into()));
    arguments
}
