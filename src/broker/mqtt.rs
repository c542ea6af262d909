//! Publishes probes to a private node's MQTT plugin: version 5 at QoS 1, with a deadline on every
//! wait.

use super::Address;
use crate::{
    contract::{ATTEMPT_HEADER, Message},
    evidence::OnDisk,
    history::{Answer, Intent, Returned},
    rabbitmq::mqtt,
};
use rumqttc::{
    NetworkOptions,
    v5::{
        AsyncClient, ConnectionError, Event, EventLoop, MqttOptions, StateError,
        mqttbytes::{
            self, QoS,
            v5::{ConnectReturnCode, Packet, PubAckReason, PublishProperties},
        },
    },
};
use std::{io, time::Duration};
use tokio::time::timeout;
use uuid::Uuid;

/// An idle publisher sends no pings, so it asks for the longest interval that MQTT has.
const KEEP_ALIVE: Duration = Duration::from_secs(u16::MAX as u64);

/// The plugin's listener, with the login and the vhost to publish in.
pub struct Target {
    /// Its port is that of AMQP, and is not used.
    pub address: Address,
    pub port: u16,
    /// Whether the login is a case's `user`, and so may lack a right.
    pub may_be_refused: bool,
}

/// A connection with nothing in flight. It is dropped at its first error, since rumqttc would
/// connect again and repeat the publish.
pub struct Publisher {
    client: AsyncClient,
    events: EventLoop,
}

impl Target {
    /// The error is the answer for the message that was to be published.
    pub async fn connect(&self) -> Result<Publisher, Answer> {
        let (client, mut events) = AsyncClient::new(self.options(), 1);
        let limit = self.address.timeout;
        match timeout(limit, events.poll()).await {
            Ok(Ok(_)) => Ok(Publisher { client, events }),
            Ok(Err(ConnectionError::ConnectionRefused(ConnectReturnCode::NotAuthorized)))
                if self.may_be_refused =>
            {
                Err(Answer::Disconnected(
                    "MQTT CONNACK 0x87, not authorized: the user has no access to the vhost".into(),
                ))
            }
            Ok(Err(error)) => Err(Answer::NotSent(format!("no MQTT connection: {error}"))),
            Err(_) => Err(Answer::NotSent(format!(
                "no answer from the MQTT listener within {limit:?}"
            ))),
        }
    }

    fn options(&self) -> MqttOptions {
        let client_id = format!("routeproof-{}", Uuid::new_v4().simple());
        let (user, password) = self.address.credentials();
        let mut network = NetworkOptions::new();
        network.set_tcp_nodelay(true);
        let mut options = MqttOptions::new(client_id, self.address.host(), self.port);
        options
            .set_credentials(mqtt::login(self.address.vhost(), &user), password)
            .set_keep_alive(KEEP_ALIVE)
            // Our own deadline comes first.
            .set_connection_timeout(self.address.timeout.as_secs().saturating_add(1))
            .set_outgoing_inflight_upper_limit(1)
            .set_network_options(network);
        options
    }

    /// The plugin refuses a publish by closing the connection, and gives no reason.
    fn answer_for(&self, error: &ConnectionError) -> Answer {
        match error {
            ConnectionError::MqttState(
                StateError::OutgoingPacketTooLarge { pkt_size, max }
                | StateError::Deserialization(mqttbytes::Error::OutgoingPacketTooLarge {
                    pkt_size,
                    max,
                }),
            ) => Answer::Disconnected(format!(
                "the MQTT packet has {pkt_size} bytes, and the broker takes at most {max}"
            )),
            _ if self.may_be_refused && is_closed_by_broker(error) => {
                Answer::Disconnected(format!(
                    "the broker closed the MQTT connection, as it does if the user may not write \
                     to {} or to the topic",
                    mqtt::EXCHANGE
                ))
            }
            _ => Answer::Unknown(format!("the MQTT connection failed: {error}")),
        }
    }
}

impl Publisher {
    /// Gives the broker's answer, and this publisher if its connection can be used again.
    pub async fn publish(
        mut self,
        target: &Target,
        topic: &str,
        intent: &OnDisk<Intent>,
        message: &Message,
    ) -> (Answer, Option<Publisher>) {
        let queued = self.client.try_publish_with_properties(
            topic,
            QoS::AtLeastOnce,
            false,
            intent.body().into_owned(),
            properties(intent, message),
        );
        if queued.is_err() {
            let why = "the MQTT client did not take the topic";
            return (Answer::NotSent(why.into()), None);
        }
        let limit = target.address.timeout;
        let answer = match timeout(limit, self.next_puback()).await {
            Ok(Ok(PubAckReason::Success)) => Answer::Confirmed,
            Ok(Ok(PubAckReason::NoMatchingSubscribers)) => returned(intent),
            Ok(Ok(PubAckReason::ImplementationSpecificError)) => Answer::Nacked,
            Ok(Ok(other)) => Answer::Unknown(format!("the broker's PUBACK says {other:?}")),
            Ok(Err(error)) => target.answer_for(&error),
            Err(_) => Answer::Unknown(format!("no answer within {limit:?}")),
        };
        let reusable = answer.leaves_publisher_usable().then_some(self);
        (answer, reusable)
    }

    async fn next_puback(&mut self) -> Result<PubAckReason, Box<ConnectionError>> {
        loop {
            if let Event::Incoming(Packet::PubAck(puback)) = self.events.poll().await? {
                return Ok(puback.reason);
            }
        }
    }
}

/// The plugin makes string headers of user properties. A contract gives such a case no others.
fn properties(intent: &Intent, message: &Message) -> PublishProperties {
    let mut user_properties = Vec::new();
    for (name, value) in &message.headers {
        user_properties.push((name.clone(), value.as_str().unwrap_or_default().to_owned()));
    }
    let attempt = intent.publish_attempt_id.to_string();
    user_properties.push((ATTEMPT_HEADER.to_owned(), attempt));
    let stated = &message.properties;
    let in_seconds = |milliseconds: u64| milliseconds.div_ceil(1000).try_into().unwrap_or(u32::MAX);
    PublishProperties {
        message_expiry_interval: stated.expiration.map(in_seconds),
        correlation_data: stated.correlation_id.clone().map(Into::into),
        user_properties,
        ..PublishProperties::default()
    }
}

/// MQTT does not send the message back, so this describes the one that was published.
fn returned(intent: &Intent) -> Answer {
    Answer::Returned(Box::new(Returned {
        reply_code: mqtt::NO_MATCHING_SUBSCRIBERS,
        reply_text: "no matching subscribers".into(),
        exchange: intent.exchange.clone(),
        routing_key: intent.routing_key.clone(),
        message_id: None,
        body_sha256: intent.payload_sha256.clone(),
        body_utf8: intent.payload_utf8.clone(),
    }))
}

fn is_closed_by_broker(error: &ConnectionError) -> bool {
    let ConnectionError::MqttState(error) = error else {
        return false;
    };
    match error {
        StateError::ConnectionAborted => true,
        StateError::ServerDisconnect { reason_code, .. } => {
            *reason_code == mqttbytes::v5::DisconnectReasonCode::NotAuthorized
        }
        StateError::Deserialization(mqttbytes::Error::Io(cause)) => {
            cause.kind() == io::ErrorKind::ConnectionReset
        }
        _ => false,
    }
}
