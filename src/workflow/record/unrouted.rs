//! Predicts which recorded messages reach no queue, among all that the node was asked to have.

use super::given::Given;
use crate::{
    model::Model,
    rabbitmq::{Series, headers::EXTRA_KEY_HEADERS},
    report::record::Sent,
    topology::{self, Topology, Vars, recorded::RecordedPublish},
};
use anyhow::Result;
use serde_json::Value;
use std::collections::BTreeSet;

/// `text` is the recording. It is read as any other, which sets replies aside.
pub fn predict(text: &str, given: &Given) -> Result<BTreeSet<Sent>> {
    let recording = topology::parse("the recording", text.into(), &Vars::new())?;
    let mut unrouted = BTreeSet::new();
    for recorded in &recording.vhosts {
        let vhost = recorded.vhost.as_deref().unwrap_or_default();
        let together = together(given.topology(vhost), recorded);
        let model = Model::new(&together, given.series.unwrap_or(Series::DEFAULT));
        for publish in &recorded.recorded.publishes {
            if reaches_no_queue(&model, publish) {
                unrouted.insert(Sent {
                    vhost: vhost.to_owned(),
                    exchange: publish.exchange.clone(),
                    key: publish.key.clone(),
                });
            }
        }
    }
    Ok(unrouted)
}

/// Of two declarations of one name the first holds, as it did on the node.
fn together(given: &Topology, recorded: &Topology) -> Topology {
    let mut topology = given.clone();
    topology.exchanges.extend_from_slice(&recorded.exchanges);
    topology.queues.extend_from_slice(&recorded.queues);
    topology.bindings.extend_from_slice(&recorded.bindings);
    topology
}

/// It says no where the route cannot be told.
fn reaches_no_queue(model: &Model, publish: &RecordedPublish) -> bool {
    let Some(exchange) = model.publishable_exchange(&publish.exchange) else {
        return true;
    };
    let mut keys = vec![publish.key.as_str()];
    for name in EXTRA_KEY_HEADERS {
        let extra_keys = publish.headers.get(name).and_then(Value::as_array);
        keys.extend(extra_keys.into_iter().flatten().filter_map(Value::as_str));
    }
    // A binding may ask only that a header be there.
    let mut headers = publish.headers.clone();
    for name in &publish.headers_not_kept {
        headers.insert(name.clone(), Value::Null);
    }
    let route = model.route(exchange, &keys, &headers, None);
    route.queues.is_empty() && route.uncertainty.is_none()
}
