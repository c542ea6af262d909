//! Where an AMQP listener is, and how to log in to it.

use super::Tls;
use crate::{error, rabbitmq::MAX_NAME};
use anyhow::Result;
use async_rs::{Tokio, traits::Reactor};
use lapin::{
    runtime::default_runtime,
    tcp::{AMQPUriTcpExt, AsyncTcpStream, RustlsConnector},
    uri::{AMQPScheme, AMQPUri, SASLMechanism},
};
use std::{fmt, io, time::Duration};
use url::Url;

/// It has no `Debug`, and its `Display` is `host:port`, so that the password cannot be printed.
#[derive(Clone)]
pub struct Address {
    pub(super) uri: AMQPUri,
    pub tls: Tls,
    /// How long to wait for each answer.
    pub timeout: Duration,
}

impl Address {
    /// No error quotes `url`: in a malformed one there is no telling which part is the password.
    pub fn parse(url: &str, tls: Tls, timeout: Duration) -> Result<Address> {
        let malformed = || {
            error::bad_input(
                "the broker's address is not of the form \
                 amqp(s)://USER:PASSWORD@HOST:PORT/VHOST; \
                 percent-encode any of / ? # @ % in the password",
            )
        };
        let parts = parse_url(url, &["amqp", "amqps"]).ok_or_else(malformed)?;
        let mut uri: AMQPUri = url.parse().map_err(|_| malformed())?;
        uri.authority.host = parts
            .host_str()
            .unwrap_or_default()
            .trim_matches(['[', ']'])
            .to_owned();
        if matches!(parts.path(), "" | "/") {
            uri.vhost.clear();
        }
        let address = Address { uri, tls, timeout };
        address.in_vhost(&address.uri.vhost)
    }

    /// An address without TLS, and without a vhost.
    pub fn plain(
        host: &str,
        port: u16,
        (user, password): (&str, &str),
        timeout: Duration,
    ) -> Address {
        let mut uri = AMQPUri {
            vhost: String::new(),
            ..AMQPUri::default()
        };
        uri.authority.host = host.trim_matches(['[', ']']).into();
        uri.authority.port = port;
        uri.authority.userinfo.username = user.into();
        uri.authority.userinfo.password = password.into();
        Address {
            uri,
            tls: Tls::default(),
            timeout,
        }
    }

    pub fn in_vhost(&self, vhost: &str) -> Result<Address> {
        if vhost.len() > MAX_NAME {
            return Err(error::bad_input(format!(
                "a vhost's name has at most {MAX_NAME} bytes"
            )));
        }
        Ok(Address {
            uri: AMQPUri {
                vhost: vhost.into(),
                ..self.uri.clone()
            },
            ..self.clone()
        })
    }

    /// The same listener and vhost, for another user.
    pub(super) fn with_login(&self, user: &str, password: &str) -> Address {
        let mut address = self.clone();
        address.uri.authority.userinfo.username = user.into();
        address.uri.authority.userinfo.password = password.into();
        address
    }

    /// The same login, through a plain loopback port.
    pub(super) fn through_loopback(&self, port: u16) -> Address {
        let mut address = self.clone();
        address.uri.scheme = AMQPScheme::AMQP;
        address.uri.authority.port = port;
        address.uri.authority.host = "127.0.0.1".into();
        address
    }

    /// Empty if the address names none.
    pub fn vhost(&self) -> &str {
        &self.uri.vhost
    }

    pub fn host(&self) -> &str {
        &self.uri.authority.host
    }

    pub fn port(&self) -> u16 {
        self.uri.authority.port
    }

    pub fn user(&self) -> &str {
        &self.uri.authority.userinfo.username
    }

    /// Whether the broker takes the user's name from the client certificate.
    pub(super) fn logs_in_by_certificate(&self) -> bool {
        self.uri.query.auth_mechanism == Some(SASLMechanism::External)
    }

    /// The user and the password.
    pub fn credentials(&self) -> (String, String) {
        (
            self.user().to_owned(),
            self.uri.authority.userinfo.password.clone(),
        )
    }

    /// The management API's usual address, if the AMQP port is the usual one too. Any other port
    /// may lead to a tunnel or a container, and the usual API port then to another broker.
    pub fn standard_api_url(&self) -> Option<String> {
        let host = if self.host().contains(':') {
            format!("[{}]", self.host())
        } else {
            self.host().to_owned()
        };
        match (&self.uri.scheme, self.port()) {
            (AMQPScheme::AMQP, 5672) => Some(format!("http://{host}:15672")),
            (AMQPScheme::AMQPS, 5671) => Some(format!("https://{host}:15671")),
            _ => None,
        }
    }

    /// Opens a TCP connection, with TLS if the scheme asks for it.
    pub(super) async fn socket(&self) -> io::Result<AsyncTcpStream<<Tokio as Reactor>::TcpStream>> {
        let runtime = default_runtime().map_err(io::Error::other)?;
        let without_tls = AMQPUri {
            scheme: AMQPScheme::AMQP,
            ..self.uri.clone()
        };
        let plain = without_tls.connect_async(&runtime).await?;
        if self.uri.scheme == AMQPScheme::AMQP {
            return Ok(plain);
        }
        let connector = RustlsConnector::from(self.tls.config().map_err(io::Error::other)?);
        plain.into_rustls(&connector, self.host()).await
    }
}

/// Parses the address of a broker or of its API. It also gives `None` where an unescaped character
/// has pushed a part of the password past the host, from where it would be printed.
pub(super) fn parse_url(text: &str, schemes: &[&str]) -> Option<Url> {
    let url = Url::parse(text).ok()?;
    let has_host = url.host_str().is_some_and(|host| !host.is_empty());
    let has_login_past_host = url[url::Position::BeforePath..].contains('@');
    (has_host && !has_login_past_host && schemes.contains(&url.scheme())).then_some(url)
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host(), self.port())
    }
}
