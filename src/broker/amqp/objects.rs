//! Looks for, creates and deletes single objects over AMQP, where the management API cannot.
//!
//! Each call has a channel of its own, since a refusal closes the channel.

use super::{Connection, NOT_FOUND, channel_error, short_string, value};
use crate::topology::{BindingKey, Destination, Exchange, Queue};
use anyhow::Result;
use lapin::{
    ExchangeKind,
    options::{ExchangeDeclareOptions, QueueDeclareOptions},
};

impl Connection {
    pub async fn has_exchange(&self, name: &str) -> Result<bool> {
        let channel = self.open_channel().await?;
        let passive = ExchangeDeclareOptions {
            passive: true,
            ..Default::default()
        };
        let declare = channel.exchange_declare(
            short_string(name)?,
            ExchangeKind::Direct,
            passive,
            Default::default(),
        );
        let look = async {
            match declare.await {
                Err(error)
                    if channel_error(&error).is_some_and(|closed| closed.code == NOT_FOUND) =>
                {
                    Ok(false)
                }
                declared => declared.map(|()| true),
            }
        };
        self.deadline.run("look for an exchange", look).await
    }

    pub(in crate::broker) async fn create_exchange(&self, exchange: &Exchange) -> Result<()> {
        let channel = self.open_channel().await?;
        let options = ExchangeDeclareOptions {
            durable: exchange.durable,
            auto_delete: exchange.auto_delete,
            internal: exchange.internal,
            ..Default::default()
        };
        let declare = channel.exchange_declare(
            short_string(&exchange.name)?,
            ExchangeKind::Custom(short_string(&exchange.kind)?.to_string()),
            options,
            value::table(&exchange.arguments)?,
        );
        self.deadline.run("declare an exchange", declare).await
    }

    pub(in crate::broker) async fn create_queue(&self, queue: &Queue) -> Result<()> {
        let channel = self.open_channel().await?;
        let options = QueueDeclareOptions {
            durable: queue.durable,
            auto_delete: queue.auto_delete,
            ..Default::default()
        };
        let arguments = value::table(&queue.arguments)?;
        let declare = channel.queue_declare(short_string(&queue.name)?, options, arguments);
        self.deadline.run("declare a queue", declare).await?;
        Ok(())
    }

    pub(in crate::broker) async fn create_binding(&self, binding: &BindingKey) -> Result<()> {
        let channel = self.open_channel().await?;
        let destination = short_string(&binding.destination)?;
        let source = short_string(&binding.source)?;
        let key = short_string(&binding.routing_key)?;
        let arguments = value::table(&binding.arguments)?;
        match binding.destination_type {
            Destination::Queue => {
                let bind =
                    channel.queue_bind(destination, source, key, Default::default(), arguments);
                self.deadline.run("add a binding", bind).await
            }
            Destination::Exchange => {
                let bind =
                    channel.exchange_bind(destination, source, key, Default::default(), arguments);
                self.deadline.run("add a binding", bind).await
            }
        }
    }

    pub(in crate::broker) async fn delete_exchange(&self, name: &str) -> Result<()> {
        let channel = self.open_channel().await?;
        let delete = channel.exchange_delete(short_string(name)?, Default::default());
        self.deadline.run("delete an exchange", delete).await
    }

    pub(in crate::broker) async fn delete_queue(&self, name: &str) -> Result<()> {
        self.channel().await?.delete_queue(name).await
    }

    /// Removes a binding whose destination is an exchange.
    pub(in crate::broker) async fn unbind_exchange(&self, binding: &BindingKey) -> Result<()> {
        let channel = self.open_channel().await?;
        let unbind = channel.exchange_unbind(
            short_string(&binding.destination)?,
            short_string(&binding.source)?,
            short_string(&binding.routing_key)?,
            Default::default(),
            value::table(&binding.arguments)?,
        );
        self.deadline.run("remove a binding", unbind).await
    }
}
