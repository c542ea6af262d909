//! The options and variables that name a broker.

use super::options::Options;
use crate::{
    broker::{Access, Address, Broker, api::Api},
    error,
    lab::fixture,
    workflow::inputs::{TlsFiles, TopologyReader},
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

// The addresses stay strings, since clap would quote one that it failed to parse, with its password.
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
    pub sandbox_vhost: Option<String>,
}

impl Options {
    /// How to come by a broker: the one that the user named, or else a private node.
    pub fn access(&self) -> Result<Access> {
        let api_url = non_empty(&self.connection.api_url);
        let named = match self.named_address()? {
            Some(address) => Some(self.named_broker(address, api_url)?),
            None if api_url.is_some() => return Err(error::bad_input("--api-url needs --url")),
            None => None,
        };
        Ok(Access {
            named,
            series: self.rabbitmq,
            timeout: self.timeout,
        })
    }

    pub fn topology_reader(&self) -> TopologyReader {
        let api_login = match (
            variable("ROUTEPROOF_API_USER"),
            variable("ROUTEPROOF_API_PASSWORD"),
        ) {
            (None, None) => None,
            (user, password) => Some((user.unwrap_or_default(), password.unwrap_or_default())),
        };
        TopologyReader {
            vhost: self.vhost.clone(),
            broker: self.broker.clone(),
            moment: Default::default(),
            vars: self.vars(),
            api_login,
            tls: self.tls_files(),
            timeout: self.timeout,
        }
    }

    /// `broker`, addressed to the lab's vhost.
    pub fn in_lab_vhost(&self, mut broker: Broker) -> Result<Broker> {
        let in_url = Some(broker.address.vhost().to_owned()).filter(|vhost| !vhost.is_empty());
        let vhost = self
            .vhost
            .clone()
            .or(in_url)
            .or_else(|| variable("LAB_AMQP_VHOST"));
        broker.address = broker
            .address
            .in_vhost(vhost.as_deref().unwrap_or(fixture::VHOST))?;
        Ok(broker)
    }

    /// From `--url`, or else from the variables of the original lab if any of them is set.
    fn named_address(&self) -> Result<Option<Address>> {
        if let Some(url) = non_empty(&self.connection.url) {
            return Address::parse(url, self.tls_files().load()?, self.timeout).map(Some);
        }
        if LAB_VARIABLES.iter().all(|name| variable(name).is_none()) {
            return Ok(None);
        }
        let variable_or =
            |name, default: &str| variable(name).unwrap_or_else(|| default.to_owned());
        let host = variable_or("LAB_AMQP_HOST", "127.0.0.1");
        let port = variable_or("LAB_AMQP_PORT", "5672")
            .parse()
            .map_err(|_| error::bad_input("LAB_AMQP_PORT is not a port number"))?;
        let user = variable_or("LAB_AMQP_USER", "lab");
        let password = variable_or("LAB_AMQP_PASSWORD", "lab-only-password");
        Ok(Some(Address::plain(
            &host,
            port,
            (&user, &password),
            self.timeout,
        )))
    }

    fn named_broker(&self, address: Address, api_url: Option<&str>) -> Result<Broker> {
        let Some(url) = api_url
            .map(str::to_owned)
            .or_else(|| address.standard_api_url())
        else {
            return Ok(Broker::named(address, None));
        };
        let api = Api::new(
            &url,
            Some(address.credentials()),
            &self.tls_files().load()?,
            self.timeout,
        )?;
        Ok(Broker::named(address, Some(api)))
    }

    fn tls_files(&self) -> TlsFiles {
        TlsFiles {
            ca_cert: self.connection.ca_cert.clone(),
            client_cert: self.connection.client_cert.clone(),
            client_key: self.connection.client_key.clone(),
        }
    }
}

/// An empty value counts as none, since CI systems set a secret that is not defined to that.
fn non_empty(value: &Option<String>) -> Option<&str> {
    value.as_deref().filter(|value| !value.is_empty())
}

fn variable(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?.to_string_lossy().into_owned();
    (!value.is_empty()).then_some(value)
}
