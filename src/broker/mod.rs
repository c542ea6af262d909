//! Everything that talks to RabbitMQ: AMQP, the management API, private nodes and sandboxes.

pub mod additions;
mod address;
pub mod amqp;
pub mod api;
mod download;
mod import;
mod install;
pub mod links;
pub mod live;
pub mod mqtt;
pub mod node;
pub mod proxy;
pub mod recorder;
pub mod sandbox;
pub mod statistics;
mod tls;
pub mod users;
pub mod vhost;
pub mod witness;

pub use address::Address;
pub use install::Installation;
pub use install::{plugins_for, plugins_for_check};
pub use tls::Tls;

use crate::{error, history::BrokerInfo, progress::say, rabbitmq::Series};
use anyhow::Result;
use api::Api;
use node::{Node, Settings};
use std::time::Duration;

/// Where a broker comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// The user gave its address.
    Named,
    /// The node of `broker up`.
    Kept,
    /// A private node that lasts for one command.
    Throwaway,
}

#[derive(Clone)]
pub struct Broker {
    pub kind: Kind,
    pub address: Address,
    /// `None` for a named broker whose management API is not known.
    pub api: Option<Api>,
    /// `None` unless it is a private node with the MQTT plugin.
    pub mqtt_port: Option<u16>,
    /// Known for a private node; a named broker is asked.
    plugins: Option<Vec<String>>,
}

/// How to come by a broker.
pub struct Access {
    /// The broker that the user named, if any.
    pub named: Option<Broker>,
    /// The series that the user asked for, if any.
    pub series: Option<Series>,
    pub timeout: Duration,
}

impl Broker {
    pub fn named(address: Address, api: Option<Api>) -> Broker {
        Broker {
            kind: Kind::Named,
            address,
            api,
            mqtt_port: None,
            plugins: None,
        }
    }

    fn private(kind: Kind, settings: &Settings, timeout: Duration) -> Result<Broker> {
        let address = Address::parse(&settings.url, Tls::default(), timeout)?;
        let api = Api::new(&settings.api_url, None, &address.tls, timeout)?;
        Ok(Broker {
            kind,
            address,
            api: Some(api),
            mqtt_port: settings.mqtt_port,
            plugins: Some(settings.plugins.clone()),
        })
    }

    pub fn api(&self) -> Result<&Api> {
        let why = "this needs the broker's management API; name it with --api-url";
        self.api.as_ref().ok_or_else(|| error::setup(why))
    }

    pub async fn info(&self) -> Result<BrokerInfo> {
        let api = self.api()?;
        let versions = live::read_versions(api).await?;
        let plugins = match &self.plugins {
            Some(plugins) => Some(plugins.clone()),
            None => live::plugins(api).await,
        };
        Ok(BrokerInfo {
            rabbitmq_version: versions.rabbitmq,
            erlang_version: versions.erlang,
            plugins,
            address: self.address.to_string(),
            private_node: self.kind != Kind::Named,
        })
    }
}

impl Access {
    /// The broker that the user named, else the node of `broker up` if it is of the wanted series.
    pub fn existing(&self) -> Result<Option<Broker>> {
        self.existing_with(&[])
    }

    /// The same, but the node of `broker up` must also have these plugins.
    fn existing_with(&self, plugins: &[&str]) -> Result<Option<Broker>> {
        if self.named.is_some() {
            return Ok(self.named.clone());
        }
        let Some(kept) = node::kept()? else {
            return Ok(None);
        };
        if let Some(series) = self.series
            && Series::of_version(&kept.version) != Some(series)
        {
            say(&format!(
                "not using the node of `broker up`: it runs RabbitMQ {}, not {series}",
                kept.version
            ));
            return Ok(None);
        }
        let lacking = kept.lacking(plugins);
        if !lacking.is_empty() {
            say(&format!(
                "not using the node of `broker up`: it lacks {}. \
                 `routeproof broker down` and `broker up` give it every plugin",
                lacking.join(", ")
            ));
            return Ok(None);
        }
        Broker::private(Kind::Kept, &kept, self.timeout).map(Some)
    }

    /// An existing broker, else a throwaway node, which stops when it is dropped.
    pub async fn any(&self, plugins: &[&str]) -> Result<(Broker, Option<Node>)> {
        if let Some(broker) = self.existing_with(plugins)? {
            if let Err(error) = users::remove_leftovers(&broker).await {
                say(&format!(
                    "warning: the users of a killed run could not be removed: {error:#}"
                ));
            }
            return Ok((broker, None));
        }
        let (broker, node) = self.throwaway(plugins).await?;
        Ok((broker, Some(node)))
    }

    /// Starts a node with these plugins. The broker is usable until the node is dropped.
    pub async fn throwaway(&self, plugins: &[&str]) -> Result<(Broker, Node)> {
        let node = Node::throwaway(self.series, plugins).await?;
        let broker = Broker::private(Kind::Throwaway, node.settings(), self.timeout)?;
        Ok((broker, node))
    }

    /// Refuses a broker of another series than the one asked for.
    pub fn require_series(&self, info: &BrokerInfo) -> Result<()> {
        let version = &info.rabbitmq_version;
        if let Some(series) = self.series
            && Series::of_version(version) != Some(series)
        {
            return Err(error::setup(format!(
                "RabbitMQ {series} was asked for, but the broker at {} runs {version}",
                info.address
            )));
        }
        Ok(())
    }
}
