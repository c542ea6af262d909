//! A channel for looking into queues, and for the few declarations that routeproof makes over AMQP.

use super::{Connection, Deadline, short, soft_error, value};
use crate::{
    evidence::OnDisk,
    history::{AttemptId, Death},
    topology::Table,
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

/// The length of a marker's body. A queue whose length limit is lowered holds one marker and no more.
pub const MARKER_BYTES: usize = 256;

pub struct Channel {
    channel: lapin::Channel,
    deadline: Deadline,
}

#[derive(Clone, Copy)]
pub struct Depth {
    pub messages: u32,
    pub consumers: u32,
}

pub struct Delivery {
    pub tag: u64,
    pub redelivered: bool,
    pub key: String,
    pub message_id: Option<String>,
    pub attempt: Option<AttemptId>,
    pub body: Vec<u8>,
    pub deaths: Vec<Death>,
}

/// Its last item is an error that says why it ended.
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
        self.deadline
            .run(
                "set a prefetch",
                channel.basic_qos(PREFETCH, Default::default()),
            )
            .await?;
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
            short(queue)?,
            QueueDeclareOptions::default().passive(),
            no_arguments(),
        );
        let count = async {
            match declare.await {
                Ok(found) => Ok(Some(Depth {
                    messages: found.message_count(),
                    consumers: found.consumer_count(),
                })),
                Err(error) if soft_error(&error).is_some_and(|(code, _)| code == 404) => Ok(None),
                Err(error) => Err(error),
            }
        };
        self.deadline
            .run(&format!("count queue {queue}"), count)
            .await
    }

    pub async fn get(&self, queue: &str) -> Result<Option<Delivery>> {
        let get = self
            .channel
            .basic_get(short(queue)?, BasicGetOptions { no_ack: false });
        Ok(self
            .deadline
            .run(&format!("read queue {queue}"), get)
            .await?
            .map(|message| message.delivery.into()))
    }

    pub async fn consume(&self, queue: &str, tag: &str, is_stream: bool) -> Result<Consumer> {
        let mut arguments = no_arguments();
        if is_stream {
            arguments.insert(
                "x-stream-offset".into(),
                AMQPValue::LongString("first".into()),
            );
        }
        let consume =
            self.channel
                .basic_consume(short(queue)?, short(tag)?, Default::default(), arguments);
        let consumer = self
            .deadline
            .run(&format!("consume from queue {queue}"), consume)
            .await?;
        let deliveries = consumer.map(|delivery| {
            delivery
                .map(Delivery::from)
                .map_err(|error| error.to_string())
        });
        Ok(Box::pin(deliveries.chain(stream::iter([Err(
            "its consumer was cancelled".to_owned(),
        )]))))
    }

    pub async fn cancel(&self, tag: &str) -> Result<()> {
        self.deadline
            .run(
                "cancel a consumer",
                self.channel.basic_cancel(short(tag)?, Default::default()),
            )
            .await
    }

    /// Sends a helper message straight to `queue`. The future that it returns says whether the queue took it.
    pub async fn mark(
        &self,
        queue: &str,
        marker: &OnDisk<AttemptId>,
        label: &str,
    ) -> Result<impl Future<Output = Result<bool>> + use<>> {
        let properties = value::properties(label, **marker, &Table::new(), false)?;
        let (deadline, doing) = (
            self.deadline.clone(),
            format!("send a marker to queue {queue}"),
        );
        let body = [b' '; MARKER_BYTES];
        let publish = self.channel.basic_publish(
            "".into(),
            short(queue)?,
            Default::default(),
            &body,
            properties,
        );
        let confirm = deadline.run(&doing, publish).await?;
        Ok(async move { Ok(deadline.run(&doing, confirm).await?.is_ack()) })
    }

    /// With `and_earlier`, everything up to `tag` that is still unacknowledged.
    pub async fn ack(&self, tag: u64, and_earlier: bool) -> Result<()> {
        let ack = self.channel.basic_ack(
            tag,
            BasicAckOptions {
                multiple: and_earlier,
            },
        );
        self.deadline.run("acknowledge a message", ack).await
    }

    pub async fn reject(&self, tag: u64, requeue: bool) -> Result<()> {
        self.deadline
            .run(
                "reject a message",
                self.channel
                    .basic_reject(tag, BasicRejectOptions { requeue }),
            )
            .await
    }

    /// An empty queue that lasts as long as the connection.
    pub(in crate::broker) async fn declare_exclusive(&self, queue: &str) -> Result<()> {
        let declare =
            self.channel
                .queue_declare(short(queue)?, QueueDeclareOptions::exclusive(), classic());
        self.deadline
            .run("declare a queue", declare)
            .await
            .map(drop)
    }

    pub(in crate::broker) async fn delete_queue(&self, queue: &str) -> Result<()> {
        let delete = self.channel.queue_delete(short(queue)?, Default::default());
        self.deadline
            .run(&format!("delete queue {queue}"), delete)
            .await
            .map(drop)
    }

    pub(in crate::broker) async fn set_binding(
        &self,
        [exchange, queue, key]: [&str; 3],
        bound: bool,
    ) -> Result<()> {
        let (exchange, queue, key) = (short(exchange)?, short(queue)?, short(key)?);
        if bound {
            let bind =
                self.channel
                    .queue_bind(queue, exchange, key, Default::default(), no_arguments());
            self.deadline.run("add a binding", bind).await
        } else {
            self.deadline
                .run(
                    "remove a binding",
                    self.channel
                        .queue_unbind(queue, exchange, key, no_arguments()),
                )
                .await
        }
    }

    /// Deletes and declares a queue and a direct exchange, and binds them. The names are `'static`, so that none can come from a user's input.
    pub async fn rebuild(
        &self,
        exchange: &'static str,
        queue: &'static str,
        key: &'static str,
    ) -> Result<()> {
        let (channel, durable) = (
            &self.channel,
            ExchangeDeclareOptions {
                durable: true,
                ..Default::default()
            },
        );
        self.delete_queue(queue).await?;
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
        self.set_binding([exchange, queue, key], true).await
    }
}

fn no_arguments() -> FieldTable {
    FieldTable::default()
}

fn classic() -> FieldTable {
    let mut arguments = no_arguments();
    arguments.insert(
        "x-queue-type".into(),
        AMQPValue::LongString("classic".into()),
    );
    arguments
}
