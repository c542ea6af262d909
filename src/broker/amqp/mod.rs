//! AMQP, with a deadline on every wait.

mod channel;
mod objects;
mod publisher;
mod value;
mod watch;

pub use channel::{Channel, Delivery, MARKER_BYTES, PREFETCH, QueueBinding};
pub use publisher::Publisher;
pub use watch::{LINK_MARKER_KEY, Sighted, Sighting, TRACE_EXCHANGE, WatchChannel};

use super::{Address, tls};
use crate::{error, rabbitmq::MAX_NAME};
use anyhow::Result;
use futures_util::StreamExt;
use lapin::{ConnectionProperties, ErrorKind, Event, types::ShortString, uri::AMQPScheme};
use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};
use tokio::time::timeout;

/// What stands before the broker's reason in the error of a wait on a blocked connection.
pub const BLOCKED_BECAUSE: &str = "the broker blocked the connection: ";

/// AMQP's reply codes.
const REPLY_SUCCESS: u16 = 200;
const ACCESS_REFUSED: u16 = 403;
const NOT_FOUND: u16 = 404;

const CLOSE_DEADLINE: Duration = Duration::from_secs(2);

/// A connection. It is never recovered, since recovery would replay publishes.
pub struct Connection {
    connection: lapin::Connection,
    deadline: Deadline,
}

/// Limits each wait on one connection, and explains a wait that fails.
#[derive(Clone)]
struct Deadline {
    limit: Duration,
    /// Why the broker blocked the connection, if it ever did.
    blocked: Arc<OnceLock<String>>,
}

/// The broker took the login, and has no such vhost.
#[derive(Debug, thiserror::Error)]
#[error("the broker at {address} has no vhost `{vhost}`")]
pub struct NoSuchVhost {
    address: String,
    vhost: String,
}

/// The broker took the login, and the user has no permission entry for the vhost.
#[derive(Debug, thiserror::Error)]
#[error("user `{user}` has no permission on the vhost `{vhost}` at {address}")]
pub struct NoAccessToVhost {
    address: String,
    user: String,
    vhost: String,
    /// In the broker's words.
    pub reply_text: String,
}

/// What the broker said when it closed a channel, and left the connection open.
struct ChannelError {
    code: u16,
    text: String,
}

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
            Ok(connected) => connected.map_err(|error| explain_failed_connect(address, &error))?,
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
            blocked: listen_for_block(&connection),
        };
        Ok(Connection {
            connection,
            deadline,
        })
    }

    /// Opens a channel in confirm mode.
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
        // Half are kept in reserve: closing a failed channel can overlap with opening the next.
        let allowed = usize::from(self.connection.configuration().channel_max() / 2);
        wanted.min(allowed).max(1)
    }

    /// It does not wait for long, because under a resource alarm a close is never answered.
    pub async fn close(&self) {
        if !self.connection.status().blocked() {
            let limit = self.deadline.limit.min(CLOSE_DEADLINE);
            let _ = timeout(limit, self.connection.close(REPLY_SUCCESS, "".into())).await;
        }
    }
}

/// Gives a cell that gets the broker's reason when it first blocks the connection.
fn listen_for_block(connection: &lapin::Connection) -> Arc<OnceLock<String>> {
    let blocked = Arc::new(OnceLock::new());
    let cell = blocked.clone();
    let mut events = Box::pin(connection.events_listener());
    tokio::spawn(async move {
        while let Some(event) = events.next().await {
            if let Event::ConnectionBlocked(reason) = event {
                cell.get_or_init(|| reason);
            }
        }
    });
    blocked
}

impl Deadline {
    /// `doing` completes the sentence "could not ...". Work that cannot be finished leaves the
    /// state of the broker unknown, unless it failed for the lack of a right.
    async fn run<T>(&self, doing: &str, work: impl Future<Output = lapin::Result<T>>) -> Result<T> {
        let why = match timeout(self.limit, work).await {
            Ok(Ok(done)) => return Ok(done),
            Ok(Err(error)) => match channel_error(&error) {
                Some(ChannelError {
                    code: ACCESS_REFUSED,
                    text,
                }) => {
                    return Err(error::setup(format!("no right to {doing}: {text}")));
                }
                Some(closed) => closed.text,
                None => error.to_string(),
            },
            Err(_) => self.explain_timeout(),
        };
        Err(error::no_answer(format!("could not {doing}: {why}")))
    }

    fn explain_timeout(&self) -> String {
        let limit = self.limit;
        match self.blocked.get() {
            Some(reason) => format!("no answer within {limit:?}; {BLOCKED_BECAUSE}{reason}"),
            None => format!("no answer within {limit:?}"),
        }
    }
}

fn channel_error(error: &lapin::Error) -> Option<ChannelError> {
    match error.kind() {
        ErrorKind::ProtocolError(reply) if error.is_amqp_soft_error() => Some(ChannelError {
            code: reply.get_id(),
            text: reply.get_message().to_string(),
        }),
        _ => None,
    }
}

fn explain_failed_connect(address: &Address, error: &lapin::Error) -> anyhow::Error {
    let user = address.user();
    let vhost = address.vhost();
    if let ErrorKind::ProtocolError(reply) = error.kind() {
        if reply.get_id() == ACCESS_REFUSED {
            return error::setup(format!(
                "the broker at {address} refused the login of `{user}`: wrong user name or password"
            ));
        }
        // A missing vhost and a missing permission have the same code, so only the text tells.
        let text = reply.get_message().as_str();
        if text.ends_with("not found") {
            return anyhow::Error::new(NoSuchVhost {
                address: address.to_string(),
                vhost: vhost.to_owned(),
            });
        }
        if text.contains("refused for user") {
            return anyhow::Error::new(NoAccessToVhost {
                address: address.to_string(),
                user: user.to_owned(),
                vhost: vhost.to_owned(),
                reply_text: text.to_owned(),
            });
        }
    }
    if let ErrorKind::IOError(cause) = error.kind()
        && cause.kind() == std::io::ErrorKind::ConnectionRefused
    {
        return error::setup(format!("connection refused: nothing listens on {address}"));
    }
    let advice = match address.uri.scheme {
        AMQPScheme::AMQPS => tls::advice(&error.to_string()),
        AMQPScheme::AMQP => "",
    };
    error::setup(format!("no AMQP connection to {address}: {error}{advice}"))
}

/// A name or a key as AMQP carries it.
fn short_string(text: &str) -> Result<ShortString> {
    ShortString::try_new(text)
        .map_err(|_| error::bad_input(format!("`{text}` is longer than AMQP's {MAX_NAME} bytes")))
}
