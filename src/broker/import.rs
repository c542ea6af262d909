//! Puts a topology into a sandbox, and finds out what the broker refused and why.

use super::{
    api::{Api, Refusal, segment},
    live,
    live::Live,
    sandbox::Sandbox,
};
use crate::{
    error::{self, ErrorKind},
    rabbitmq::plugins::PLUGINS,
    topology::{Binding, Destination, Exchange, Object, Queue, Topology},
};
use anyhow::Result;
use reqwest::Method;
use serde::Deserialize;
use serde_json::json;
use std::collections::HashSet;

const MAX_REFUSALS: usize = 20;

/// The bulk import stops at its first error and skips some objects silently. So whatever the read-back lacks is then
/// declared singly, which gets a reason for each. A lent vhost, which takes no bulk import, is filled that way alone.
pub async fn import(sandbox: &Sandbox, topology: &Topology) -> Result<Live> {
    let (api, vhost) = (&sandbox.api, sandbox.address.vhost());
    let mut bulk = Ok(());
    if !sandbox.is_lent {
        bulk = api
            .change(
                Method::POST,
                &format!("definitions/{}", segment(vhost)),
                topology,
                topology.size(),
            )
            .await;
        if bulk
            .as_ref()
            .is_err_and(|error| Refusal::of(error).is_none())
        {
            return bulk.map(|()| Live::default());
        }
    }
    let mut live = sandbox.read().await?;
    let mut missing = topology.not_in(&live.topology);
    let (mut refusals, mut refused) = (Vec::new(), HashSet::new());
    for object in &missing {
        if refusals.len() == MAX_REFUSALS || needs_any(object, &refused) {
            continue;
        }
        let Err(error) = declare(api, vhost, topology, object).await else {
            continue;
        };
        let Some((exit, reason)) =
            Refusal::of(&error).and_then(|refusal| classify(object, refusal))
        else {
            return Err(error.context(format!("cannot create {object}")));
        };
        refusals.push((
            exit,
            format!(
                "{}: RabbitMQ refuses {object}: {reason}",
                topology.place(object.line())
            ),
        ));
        match object {
            Object::Exchange(exchange) => {
                refused.insert((Destination::Exchange, exchange.name.as_str()))
            }
            Object::Queue(queue) => refused.insert((Destination::Queue, queue.name.as_str())),
            _ => false,
        };
    }
    if refusals.is_empty() && !missing.is_empty() {
        bulk?;
        let skipped = missing
            .first()
            .filter(|_| !sandbox.is_lent)
            .map(ToString::to_string);
        live = sandbox.read().await?;
        missing = topology.not_in(&live.topology);
        refusals.extend(missing.iter().take(MAX_REFUSALS).map(|object| {
            let place = topology.place(object.line());
            (
                ErrorKind::TopologyRefused,
                format!(
                    "{place}: RabbitMQ does not keep {object} as written; is it defined twice?"
                ),
            )
        }));
        if let Some(object) = skipped.filter(|_| refusals.is_empty()) {
            return Err(error::no_answer(format!(
                "the import skipped {object}, which the broker then took singly"
            )));
        }
    } else if refusals.is_empty() {
        bulk?;
    }
    if refusals.is_empty() {
        return Ok(live);
    }
    let exit = if refusals.iter().any(|(kind, _)| *kind == ErrorKind::Setup) {
        ErrorKind::Setup
    } else {
        ErrorKind::TopologyRefused
    };
    Err(exit.because(
        refusals
            .into_iter()
            .map(|(_, text)| text)
            .collect::<Vec<_>>()
            .join("\n"),
    ))
}

fn needs_any(object: &Object, refused: &HashSet<(Destination, &str)>) -> bool {
    let Object::Binding(binding) = object else {
        return false;
    };
    refused.contains(&(Destination::Exchange, &binding.source))
        || refused.contains(&(binding.destination_type, &binding.destination))
}

fn is_reserved(object: &Object) -> bool {
    matches!(object, Object::Exchange(Exchange { name, .. }) | Object::Queue(Queue { name, .. }) if name.starts_with("amq."))
}

/// `None` for a refusal that is about the user or the broker, not the object.
fn classify(
    object: &Object,
    Refusal { status, reason, .. }: &Refusal,
) -> Option<(ErrorKind, String)> {
    let plugin = PLUGINS
        .iter()
        .find(|plugin| plugin.adds.iter().any(|sign| reason.contains(sign)))
        .map(|plugin| plugin.name);
    let lacks = |plugin: &str| {
        Some((
            ErrorKind::Setup,
            format!("{reason}. This broker lacks {plugin}; name one that has it with --url"),
        ))
    };
    match object {
        _ if is_reserved(object) => Some((
            ErrorKind::TopologyRefused,
            "names that start with amq. are reserved".into(),
        )),
        _ if !matches!(status, 400 | 404)
            || reason.contains("limit") && reason.contains("reached") =>
        {
            None
        }
        Object::Exchange(exchange)
            if exchange.kind.starts_with("x-") && reason.contains("exchange type") =>
        {
            lacks(plugin.unwrap_or("the plugin for that type"))
        }
        Object::Policy(_) if reason.contains("not recognised") && plugin.is_some() => {
            lacks(plugin?)
        }
        Object::Policy(policy) | Object::OperatorPolicy(policy)
            if policy.definition.contains_key("ha-mode") && reason.contains("not recognised") =>
        {
            let hint = "RabbitMQ 4 has no ha-mode; rabbitmq = \"3.13\" tests this file on the series it was written for";
            Some((ErrorKind::TopologyRefused, format!("{reason}. {hint}")))
        }
        _ => Some((ErrorKind::TopologyRefused, reason.clone())),
    }
}

async fn declare(api: &Api, vhost: &str, topology: &Topology, object: &Object<'_>) -> Result<()> {
    let (method, body) = match object {
        Object::Exchange(exchange) => (Method::PUT, json!(exchange)),
        Object::Policy(policy) | Object::OperatorPolicy(policy) => (Method::PUT, json!(policy)),
        Object::Binding(b) => (
            Method::POST,
            json!({"routing_key": b.routing_key, "arguments": b.arguments}),
        ),
        // A lent vhost has a default queue type of its own.
        Object::Queue(queue) => (Method::PUT, json!(topology.typed(queue))),
    };
    api.change(method, &path(vhost, object), &body, 0).await
}

fn path(vhost: &str, object: &Object) -> String {
    let (list, name) = match object {
        Object::Exchange(exchange) => ("exchanges", segment(&exchange.name)),
        Object::Queue(queue) => ("queues", segment(&queue.name)),
        Object::Policy(policy) => ("policies", segment(&policy.name)),
        Object::OperatorPolicy(policy) => ("operator-policies", segment(&policy.name)),
        Object::Binding(binding) => {
            let kind = if binding.destination_type == Destination::Queue {
                "q"
            } else {
                "e"
            };
            (
                "bindings",
                format!(
                    "e/{}/{kind}/{}",
                    segment(&binding.source),
                    segment(&binding.destination)
                ),
            )
        }
    };
    format!("{list}/{}/{name}", segment(vhost))
}

/// Deletes the objects of `topology` from a lent vhost, and no others.
pub async fn remove(api: &Api, vhost: &str, topology: &Topology) -> Result<()> {
    #[derive(Deserialize)]
    struct Listed {
        #[serde(flatten)]
        binding: Binding,
        properties_key: String,
    }
    let is_ours = |object: &Object| !is_reserved(object) && !matches!(object, Object::Binding(_));
    let found = live::read(api, vhost).await?.topology;
    let own: HashSet<_> = topology
        .objects()
        .map(|object| object.to_string())
        .collect();
    for object in found
        .objects()
        .filter(|object| is_ours(object) && own.contains(&object.to_string()))
    {
        api.delete(&path(vhost, &object), 1).await?;
    }
    // Only a binding between two predeclared exchanges has outlived its ends.
    for Listed {
        binding,
        properties_key,
    } in api
        .get::<Vec<Listed>>(&format!("bindings/{}", segment(vhost)))
        .await?
    {
        if own.contains(&binding.to_string()) {
            api.delete(
                &format!(
                    "{}/{}",
                    path(vhost, &Object::Binding(&binding)),
                    segment(&properties_key)
                ),
                1,
            )
            .await?;
        }
    }
    Ok(())
}
