//! A channel that watches messages pass through links, mostly by reading a vhost's trace.

use super::{Connection, Deadline, short_string, value};
use crate::{contract::ATTEMPT_HEADER, evidence::OnDisk, history::AttemptId, topology::Table};
use anyhow::Result;
use futures_util::{StreamExt, stream, stream::LocalBoxStream};
use lapin::{
    options::BasicConsumeOptions,
    types::{AMQPValue, FieldTable},
};
use serde_json::json;

/// The exchange to which the broker publishes a record of each publish and each delivery.
pub const TRACE_EXCHANGE: &str = "amq.rabbitmq.trace";

/// The routing key of a marker for a link. A link that keeps keys publishes it with this one too.
pub const LINK_MARKER_KEY: &str = "routeproof-link-marker";

/// As much of a body as is needed to read a marker.
const BODY_START_BYTES: usize = 64;

pub struct WatchChannel {
    channel: lapin::Channel,
    deadline: Deadline,
}

/// A message that was seen in a watched queue, or of which the trace tells.
pub struct Sighting {
    pub attempt: Option<AttemptId>,
    pub body_start: String,
    pub how: Sighted,
}

pub enum Sighted {
    /// The message itself was in the watched queue.
    Arrived,
    /// The broker routed it to these queues. A link's connection is inside the node, and its
    /// name starts with `<`.
    Published {
        connection: String,
        queues: Vec<String>,
    },
    /// This queue gave it to a consumer.
    Delivered { queue: String },
}

impl Connection {
    pub async fn watch_channel(&self) -> Result<WatchChannel> {
        Ok(WatchChannel {
            channel: self.open_channel().await?,
            deadline: self.deadline.clone(),
        })
    }
}

impl WatchChannel {
    /// Takes whatever comes to `queue`. The last item is an error that says why that ended.
    pub async fn watch(
        &self,
        queue: &str,
    ) -> Result<LocalBoxStream<'static, Result<Sighting, String>>> {
        let options = BasicConsumeOptions {
            no_ack: true,
            ..Default::default()
        };
        let consume = self.channel.basic_consume(
            short_string(queue)?,
            "".into(),
            options,
            FieldTable::default(),
        );
        let doing = format!("consume from queue {queue}");
        let consumer = self.deadline.run(&doing, consume).await?;
        let sightings = consumer.map(|delivery| match delivery {
            Ok(delivery) => Ok(Sighting::of(&delivery)),
            Err(error) => Err(error.to_string()),
        });
        let end = stream::iter([Err("its consumer was cancelled".to_owned())]);
        Ok(sightings.chain(end).boxed_local())
    }

    /// Puts a marker into `queue`, and does not wait for a confirm.
    ///
    /// The queue is named in `BCC`, which the broker removes. With the queue's name as its key, the
    /// marker would be sent back there by a shovel that keeps the exchange and the key.
    pub async fn send_marker(
        &self,
        queue: &str,
        marker_id: &OnDisk<AttemptId>,
        body: &str,
    ) -> Result<()> {
        let headers = Table::from_iter([
            ("BCC".to_owned(), json!([queue])),
            (ATTEMPT_HEADER.to_owned(), json!(marker_id.to_string())),
        ]);
        let publish = self.channel.basic_publish(
            "".into(),
            LINK_MARKER_KEY.into(),
            Default::default(),
            body.as_bytes(),
            lapin::BasicProperties::default().with_headers(value::table(&headers)?),
        );
        let doing = format!("send a marker to queue {queue}");
        self.deadline.run(&doing, publish).await.map(drop)
    }
}

impl Sighting {
    fn of(delivery: &lapin::message::Delivery) -> Sighting {
        let body_start = &delivery.data[..delivery.data.len().min(BODY_START_BYTES)];
        let mut sighting = Sighting {
            attempt: value::attempt_id(&delivery.properties),
            body_start: String::from_utf8_lossy(body_start).into_owned(),
            how: Sighted::Arrived,
        };
        if delivery.exchange.as_str() == TRACE_EXCHANGE
            && let Some(record) = delivery.properties.headers()
        {
            sighting.attempt = traced_attempt(record);
            sighting.how = traced_how(delivery.routing_key.as_str(), record);
        }
        sighting
    }
}

fn traced_attempt(record: &FieldTable) -> Option<AttemptId> {
    let properties = record.inner().get("properties")?.as_field_table()?;
    let headers = properties.inner().get("headers")?.as_field_table()?;
    let id = text(headers.inner().get(ATTEMPT_HEADER)?)?;
    id.parse().ok().map(AttemptId)
}

/// The key of a record is `deliver.QUEUE` or `publish.EXCHANGE`.
fn traced_how(key: &str, record: &FieldTable) -> Sighted {
    if let Some(queue) = key.strip_prefix("deliver.") {
        let queue = queue.to_owned();
        return Sighted::Delivered { queue };
    }
    let field = |name: &str| record.inner().get(name);
    let routed = field("routed_queues").and_then(AMQPValue::as_array);
    let routed = routed.into_iter().flat_map(|list| list.as_slice());
    Sighted::Published {
        connection: field("connection").and_then(text).unwrap_or_default(),
        queues: routed.filter_map(text).collect(),
    }
}

fn text(value: &AMQPValue) -> Option<String> {
    let bytes = value.as_long_string()?.as_bytes();
    Some(String::from_utf8_lossy(bytes).into_owned())
}
