//! AMQP, with a deadline on every wait.

mod channel;
mod publisher;
mod value;

pub use channel::{Channel, Delivery, Depth, MARKER_BYTES, PREFETCH};
pub use publisher::Publisher;

use super::{Address, tls};
use crate::error;
use anyhow::Result;
use futures_util::StreamExt;
use lapin::{ConnectionProperties, ErrorKind, Event, types::ShortString, uri::AMQPScheme};
use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};
use tokio::time::timeout;

/// A connection. It is never recovered, since recovery would replay publishes.
pub struct Connection {
    connection: lapin::Connection,
    deadline: Deadline,
}

#[derive(Clone)]
struct Deadline {
    limit: Duration,
    /// Why the broker blocked the connection, if it ever did.
    blocked: Arc<OnceLock<String>>,
}

/// The broker took the login, and has no such vhost.
#[derive(Debug)]
pub struct NoSuchVhost(String);

impl Connection {
    pub async fn open(address: &Address) -> Result<Connection> {
        let properties = ConnectionProperties::default().with_connection_name("routeproof".into());
        let target = Arc::new(address.clone());
        let socket = move |_, _| {
            let target = target.clone();
            async move { Ok(target.socket().await?) }
        };
        let connecting = lapin::Connection::connector(
            address.uri.clone(),
            lapin::runtime::default_runtime()?,
            socket,
            properties,
        );
        let connection = match timeout(address.timeout, connecting).await {
            Ok(connected) => connected.map_err(|error| refusal(address, &error))?,
            Err(_) => {
                let why = format!(
                    "no answer from {address} within {:?}: the port is silent or not AMQP",
                    address.timeout
                );
                return Err(error::setup(why));
            }
        };
        let deadline = Deadline {
            limit: address.timeout,
            blocked: Arc::default(),
        };
        let (mut events, blocked) = (
            Box::pin(connection.events_listener()),
            deadline.blocked.clone(),
        );
        tokio::spawn(async move {
            while let Some(event) = events.next().await {
                if let Event::ConnectionBlocked(reason) = event {
                    blocked.get_or_init(|| reason);
                }
            }
        });
        Ok(Connection {
            connection,
            deadline,
        })
    }

    /// A channel in confirm mode.
    async fn open_channel(&self) -> Result<lapin::Channel> {
        let open = async {
            let channel = self.connection.create_channel().await?;
            channel
                .confirm_select(Default::default())
                .await
                .map(|()| channel)
        };
        self.deadline.run("open a channel", open).await
    }

    /// How many of `wanted` channels the broker allows.
    pub fn channels(&self, wanted: usize) -> usize {
        // Closing a failed channel can overlap with opening the next.
        wanted
            .min(usize::from(
                self.connection.configuration().channel_max() / 2,
            ))
            .max(1)
    }

    /// Does not wait for long: under a resource alarm a close is never answered.
    pub async fn close(&self) {
        if !self.connection.status().blocked() {
            let _ = timeout(
                self.deadline.limit.min(Duration::from_secs(2)),
                self.connection.close(200, "".into()),
            )
            .await;
        }
    }
}

impl Deadline {
    /// What cannot be finished leaves the state of the broker unknown.
    async fn run<T>(&self, doing: &str, work: impl Future<Output = lapin::Result<T>>) -> Result<T> {
        let why = match timeout(self.limit, work).await {
            Ok(Ok(done)) => return Ok(done),
            Ok(Err(error)) => match soft_error(&error) {
                Some((403, text)) => {
                    return Err(error::setup(format!("no right to {doing}: {text}")));
                }
                Some((_, text)) => text,
                None => error.to_string(),
            },
            Err(_) => self.passed(),
        };
        Err(error::no_answer(format!("could not {doing}: {why}")))
    }

    fn passed(&self) -> String {
        let blocked = self
            .blocked
            .get()
            .map(|reason| format!("; the broker blocked the connection: {reason}"));
        format!(
            "no answer within {:?}{}",
            self.limit,
            blocked.unwrap_or_default()
        )
    }
}

/// The code and text with which the broker closed a channel.
fn soft_error(error: &lapin::Error) -> Option<(u16, String)> {
    match error.kind() {
        ErrorKind::ProtocolError(e) if error.is_amqp_soft_error() => {
            Some((e.get_id(), e.get_message().to_string()))
        }
        _ => None,
    }
}

fn refusal(address: &Address, error: &lapin::Error) -> anyhow::Error {
    let (user, vhost) = (address.user(), address.vhost());
    error::setup(match error.kind() {
        ErrorKind::ProtocolError(e) if e.get_id() == 403 => {
            format!(
                "the broker at {address} refused the login of `{user}`: wrong user name or password"
            )
        }
        ErrorKind::ProtocolError(e) if e.get_message().as_str().ends_with("not found") => {
            return anyhow::Error::new(NoSuchVhost(format!(
                "the broker at {address} has no vhost `{vhost}`"
            )));
        }
        ErrorKind::ProtocolError(e) if e.get_message().as_str().contains("refused for user") => {
            format!("user `{user}` has no permission on the vhost `{vhost}` at {address}")
        }
        ErrorKind::IOError(e) if e.kind() == std::io::ErrorKind::ConnectionRefused => {
            format!("connection refused: nothing listens on {address}")
        }
        _ => format!(
            "no AMQP connection to {address}: {error}{}",
            tls::advice(&error.to_string(), address.uri.scheme == AMQPScheme::AMQPS)
        ),
    })
}

fn short(text: &str) -> Result<ShortString> {
    ShortString::try_new(text)
        .map_err(|_| error::bad_input(format!("`{text}` is longer than AMQP's 255 bytes")))
}

impl std::fmt::Display for NoSuchVhost {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for NoSuchVhost {}
