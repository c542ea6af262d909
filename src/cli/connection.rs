//! Options and variables that name a broker.

use super::options::Options;
use crate::{
    broker::{Access, Address, Broker, Tls, api::Api},
    error,
    lab::fixture as lab,
};
use anyhow::Result;
use std::path::PathBuf;

const LAB_VARIABLES: [&str; 5] = [
    "LAB_AMQP_HOST",
    "LAB_AMQP_PORT",
    "LAB_AMQP_USER",
    "LAB_AMQP_PASSWORD",
    "LAB_AMQP_VHOST",
];

// The addresses stay strings, since clap would quote one that it failed to parse, password and all.
#[derive(clap::Args)]
#[command(next_help_heading = "Broker options")]
pub struct Connection {
    /// A broker of yours: amqp(s)://USER:PASSWORD@HOST:PORT
    #[arg(
        long,
        global = true,
        env = "ROUTEPROOF_URL",
        hide_env_values = true,
        value_name = "URL"
    )]
    url: Option<String>,
    /// Its management API: http(s)://HOST:PORT
    #[arg(
        long,
        global = true,
        env = "ROUTEPROOF_API_URL",
        hide_env_values = true,
        value_name = "URL"
    )]
    api_url: Option<String>,
    /// A private CA to trust, as PEM
    #[arg(
        long,
        global = true,
        env = "ROUTEPROOF_CA_CERT",
        hide_env_values = true,
        value_name = "FILE"
    )]
    ca_cert: Option<PathBuf>,
    /// A client certificate, as PEM
    #[arg(
        long,
        global = true,
        env = "ROUTEPROOF_CLIENT_CERT",
        hide_env_values = true,
        value_name = "FILE"
    )]
    client_cert: Option<PathBuf>,
    /// Its private key, if that is in another file
    #[arg(
        long,
        global = true,
        env = "ROUTEPROOF_CLIENT_KEY",
        hide_env_values = true,
        value_name = "FILE"
    )]
    client_key: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Lending {
    /// An empty vhost to use and leave empty, for a user who may not create one
    #[arg(long, value_name = "NAME")]
    sandbox_vhost: Option<String>,
}

impl Lending {
    pub fn vhost(&self, access: &Access) -> Result<Option<String>> {
        match self.sandbox_vhost.as_deref() {
            Some("/") => Err(error::setup(
                "the vhost / cannot be lent: too much else lands in it",
            )),
            Some(_) if access.existing()?.is_none() => Err(error::bad_input(
                "--sandbox-vhost is a vhost on a broker of yours; name that with --url",
            )),
            _ => Ok(self.sandbox_vhost.clone()),
        }
    }
}

/// CI systems set a secret that is not defined to the empty string.
fn variable(name: &str) -> Option<String> {
    std::env::var_os(name)
        .map(|value| value.to_string_lossy().into_owned())
        .filter(|value| !value.is_empty())
}

impl Options {
    fn tls(&self) -> Result<Tls> {
        let Connection {
            ca_cert,
            client_cert,
            client_key,
            ..
        } = &self.connection;
        if client_key.is_some() && client_cert.is_none() {
            return Err(error::bad_input("--client-key needs --client-cert"));
        }
        Tls::load(
            ca_cert.as_deref(),
            client_cert
                .as_deref()
                .map(|cert| (cert, client_key.as_deref().unwrap_or(cert))),
        )
    }

    pub fn access(&self) -> Result<Access> {
        let given = |url: &Option<String>| url.clone().filter(|url| !url.is_empty());
        let api_url = given(&self.connection.api_url);
        let address = match (given(&self.connection.url), LAB_VARIABLES.map(variable)) {
            (Some(url), _) => Some(Address::parse(&url, self.tls()?, self.timeout)?),
            (None, [None, None, None, None, None]) if api_url.is_none() => None,
            (None, [None, None, None, None, None]) => {
                return Err(error::bad_input("--api-url needs --url"));
            }
            (None, [host, port, user, password, _]) => {
                let port = port.map_or(Ok(5672), |port| port.parse());
                let port =
                    port.map_err(|_| error::bad_input("LAB_AMQP_PORT is not a port number"))?;
                let login = (
                    user.as_deref().unwrap_or("lab"),
                    password.as_deref().unwrap_or("lab-only-password"),
                );
                Some(Address::plain(
                    host.as_deref().unwrap_or("127.0.0.1"),
                    port,
                    login,
                    self.timeout,
                ))
            }
        };
        let broker = |address: Address| {
            let api = |url: String| {
                Api::new(
                    &url,
                    Some(address.credentials()),
                    &self.tls()?,
                    self.timeout,
                )
            };
            let api = api_url
                .or_else(|| address.standard_api_url())
                .map(api)
                .transpose()?;
            anyhow::Ok(Broker::named(address, api))
        };
        Ok(Access {
            named: address.map(broker).transpose()?,
            series: self.rabbitmq,
            timeout: self.timeout,
        })
    }

    /// A management API that is given as a TOPOLOGY. It has a login of its own, and never gets the test broker's.
    pub fn source_api(&self, url: &str) -> Result<Api> {
        let login = [
            variable("ROUTEPROOF_API_USER"),
            variable("ROUTEPROOF_API_PASSWORD"),
        ];
        let login = login
            .iter()
            .any(Option::is_some)
            .then(|| login.map(Option::unwrap_or_default).into());
        Api::new(url, login, &self.tls()?, self.timeout)
    }

    /// `broker`, addressed to the lab's vhost.
    pub fn in_lab_vhost(&self, broker: Broker) -> Result<Broker> {
        let in_url = Some(broker.address.vhost().to_owned()).filter(|vhost| !vhost.is_empty());
        let vhost = self
            .vhost
            .clone()
            .or(in_url)
            .or_else(|| variable("LAB_AMQP_VHOST"));
        let mut broker = broker;
        broker.address = broker
            .address
            .in_vhost(vhost.as_deref().unwrap_or(lab::VHOST))?;
        Ok(broker)
    }
}
