//! `env`: records what the lab runs on, and what its fixture is meant to be.

use super::fixture;
use crate::{
    broker::{Broker, live},
    evidence::{Journal, bundle::Tool},
    history::{BrokerInfo, Record, now},
    topology::Topology,
    unix,
};
use anyhow::{Context, Result};
use serde_json::{Value, json};

pub struct Environment {
    /// The record, with the fields of the original lab's environment manifest.
    pub manifest: Value,
    /// Whether a broker was reached, in words. The manifest has this too.
    pub note: String,
}

/// A broker that is missing or cannot be reached is no error. The note says so.
pub async fn record(journal: &Journal, broker: Option<&Broker>) -> Result<Environment> {
    let reached = read_broker(broker).await;
    let note = match &reached {
        Ok(reached) => {
            journal.record(Record::Broker(reached.info.clone()));
            format!("RabbitMQ {} was reached", reached.info.rabbitmq_version)
        }
        Err(error) => format!("no broker's versions, plugins or policies were recorded: {error:#}"),
    };
    let manifest = json!({
        "phase": "environment-manifest",
        "ts": now(),
        "batch": fixture::BATCH,
        "tool": Tool::this(),
        "os": unix::os(),
        "connection": broker.map(connection_json),
        "topology": fixture_json(),
        "broker": reached.as_ref().ok().map(broker_json),
        "note": note,
    });
    let fields = manifest.as_object().cloned().unwrap_or_default();
    journal.record(Record::Environment(fields));
    journal.sync()?;
    Ok(Environment { manifest, note })
}

struct ReachedBroker {
    info: BrokerInfo,
    /// `None` if the lab's vhost cannot be read. Before the first reset it may not exist.
    topology: Option<Topology>,
}

async fn read_broker(broker: Option<&Broker>) -> Result<ReachedBroker> {
    let broker = broker
        .context("none is named with --url, and `routeproof broker up` has not started one")?;
    let info = broker.info().await?;
    let vhost = live::read(broker.api()?, broker.address.vhost()).await;
    Ok(ReachedBroker {
        info,
        topology: vhost.ok().map(|vhost| vhost.topology),
    })
}

fn broker_json(broker: &ReachedBroker) -> Value {
    let topology = broker.topology.as_ref();
    let mut fields = json!(broker.info);
    fields["policies"] = json!(topology.map(|topology| &topology.policies));
    fields["operator_policies"] = json!(topology.map(|topology| &topology.operator_policies));
    fields
}

fn connection_json(broker: &Broker) -> Value {
    let address = &broker.address;
    let timeout_seconds = address.timeout.as_secs_f64();
    json!({
        "host": address.host(),
        "port": address.port(),
        "vhost": address.vhost(),
        "user": address.user(),
        "api": broker.api.as_ref().map(ToString::to_string),
        "connection_attempts": 1,
        "socket_timeout_s": timeout_seconds,
        "blocked_connection_timeout_s": timeout_seconds,
    })
}

fn fixture_json() -> Value {
    json!({
        "exchange": fixture::EXCHANGE,
        "exchange_type": fixture::EXCHANGE_TYPE,
        "exchange_durable": true,
        "exchange_auto_delete": false,
        "exchange_arguments": {},
        "queue": fixture::QUEUE,
        "queue_type": fixture::QUEUE_TYPE,
        "queue_durable": true,
        "queue_exclusive": false,
        "queue_auto_delete": false,
        "binding_keys": [fixture::BINDING_KEY],
    })
}
