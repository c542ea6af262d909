//! `env`: records what the lab runs on and is meant to be.

use super::{options::Options, output};
use crate::{
    broker::{Broker, live},
    evidence::{Journal, bundle::Tool},
    exit::Exit,
    history::{Record, now},
    lab::fixture as lab,
    progress::say,
    unix,
};
use anyhow::{Context, Result};
use serde_json::{Value, json};

pub async fn run(options: &Options) -> Result<Exit> {
    let broker = options
        .access()?
        .existing()?
        .map(|broker| options.in_lab_vhost(broker))
        .transpose()?;
    let journal = Journal::lab(&options.artifacts)?;
    let connection = broker.as_ref().map(|Broker { address, api, .. }| {
        let seconds = address.timeout.as_secs_f64();
        json!({
            "host": address.host(),
            "port": address.port(),
            "vhost": address.vhost(),
            "user": address.user(),
            "api": api.as_ref().map(ToString::to_string),
            "connection_attempts": 1,
            "socket_timeout_s": seconds,
            "blocked_connection_timeout_s": seconds,
        })
    });
    let described = describe(&journal, broker.as_ref()).await;
    let note = match &described {
        Ok(broker) => format!(
            "RabbitMQ {} was reached",
            broker["rabbitmq_version"].as_str().unwrap_or_default()
        ),
        Err(error) => format!("no broker's versions, plugins or policies were recorded: {error:#}"),
    };
    let manifest = json!({
        "phase": "environment-manifest",
        "ts": now(),
        "batch": lab::BATCH,
        "tool": Tool::this(),
        "os": unix::os(),
        "connection": connection,
        "topology": {
            "exchange": lab::EXCHANGE,
            "exchange_type": "direct",
            "exchange_durable": true,
            "exchange_auto_delete": false,
            "exchange_arguments": {},
            "queue": lab::QUEUE,
            "queue_type": "classic",
            "queue_durable": true,
            "queue_exclusive": false,
            "queue_auto_delete": false,
            "binding_keys": [lab::KEY],
        },
        "broker": described.ok(),
        "note": note,
    });

    journal.record(Record::Environment(
        manifest.as_object().cloned().unwrap_or_default(),
    ));
    journal.sync()?;
    say(&note);
    output::json(&manifest).map(|()| Exit::Accept)
}

async fn describe(journal: &Journal, broker: Option<&Broker>) -> Result<Value> {
    let broker = broker
        .context("none is named with --url, and `routeproof broker up` has not started one")?;
    let info = broker.info().await?;
    // Before the first reset there may be no vhost to have policies.
    let found = live::read(broker.api()?, broker.address.vhost())
        .await
        .ok()
        .map(|live| live.topology);
    let mut described = json!(info);
    described["policies"] = json!(found.as_ref().map(|topology| &topology.policies));
    described["operator_policies"] =
        json!(found.as_ref().map(|topology| &topology.operator_policies));
    journal.record(Record::Broker(info));
    Ok(described)
}
