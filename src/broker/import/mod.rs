//! Puts a topology into a vhost and takes it out again, through the management API.

mod refusal;

use super::{
    api::{Api, Refusal, segment},
    live::{self, Live},
    witness::Witness,
};
use crate::{
    error,
    rabbitmq::names,
    topology::{Binding, Destination, Object, ObjectKey, Topology},
};
use anyhow::Result;
use refusal::{Reason, RefusedObject};
use reqwest::Method;
use serde::Deserialize;
use serde_json::json;
use std::collections::HashSet;

const MAX_REFUSALS: usize = 20;

/// One topology on its way into one sandbox.
pub struct Import<'a> {
    pub api: &'a Api,
    pub vhost: &'a str,
    /// The sandbox's own queue, which is no part of the topology.
    pub witness: &'a Witness,
    pub topology: &'a Topology,
}

impl Import<'_> {
    /// Imports the topology in one request, and gives what the broker then has.
    ///
    /// That request stops at its first error, and skips some objects silently. So whatever the
    /// broker lacks afterwards is declared singly, which gets a reason for each.
    pub async fn in_bulk(&self) -> Result<Live> {
        let path = format!("definitions/{}", segment(self.vhost));
        let size = self.topology.size();
        let imported = match self
            .api
            .change(Method::POST, &path, self.topology, size)
            .await
        {
            Err(error) if Refusal::of(&error).is_none() => return Err(error),
            answered => answered,
        };
        let live = self.read_back().await?;
        let missing = self.topology.not_in(&live.topology);
        self.declare_each(&missing).await?;
        // No single object is to blame, so the import's own error is the best that is known.
        imported?;
        let Some(skipped) = missing.first() else {
            return Ok(live);
        };
        self.require_complete().await?;
        Err(error::no_answer(format!(
            "the import skipped {}, which the broker then took singly",
            skipped.key()
        )))
    }

    /// Declares each object with a request of its own, which needs no administrator, and gives what
    /// the broker then has.
    pub async fn one_by_one(&self) -> Result<Live> {
        let live = self.read_back().await?;
        let missing = self.topology.not_in(&live.topology);
        if missing.is_empty() {
            return Ok(live);
        }
        self.declare_each(&missing).await?;
        self.require_complete().await
    }

    async fn read_back(&self) -> Result<Live> {
        self.witness.read_vhost(self.api, self.vhost).await
    }

    /// Reads the vhost, and fails if it lacks an object that the broker has accepted.
    async fn require_complete(&self) -> Result<Live> {
        let live = self.read_back().await?;
        let missing = self.topology.not_in(&live.topology);
        let refused: Vec<_> = missing
            .iter()
            .take(MAX_REFUSALS)
            .map(|object| RefusedObject::new(object, Reason::NotKept))
            .collect();
        refusal::require_none(&refused)?;
        Ok(live)
    }

    /// Goes on past a refused object, so that the error lists them all.
    async fn declare_each(&self, objects: &[Object<'_>]) -> Result<()> {
        let mut refused = Vec::new();
        for object in objects {
            if refused.len() == MAX_REFUSALS {
                break;
            }
            if binds_a_refused_object(object, &refused) {
                continue;
            }
            let Err(error) = self.declare(object).await else {
                continue;
            };
            match Refusal::of(&error).and_then(|answer| Reason::of(object, answer)) {
                Some(reason) => refused.push(RefusedObject::new(object, reason)),
                None => return Err(error.context(format!("cannot create {}", object.key()))),
            }
        }
        refusal::require_none(&refused)
    }

    async fn declare(&self, object: &Object<'_>) -> Result<()> {
        let method = match object {
            Object::Binding(_) => Method::POST,
            _ => Method::PUT,
        };
        let body = match object {
            Object::Exchange(exchange) => json!(exchange),
            Object::Policy(policy) | Object::OperatorPolicy(policy) => json!(policy),
            // The type is stated, because a lent vhost has a default queue type of its own.
            Object::Queue(queue) => json!(self.topology.typed(queue)),
            Object::Binding(binding) => {
                json!({"routing_key": binding.routing_key, "arguments": binding.arguments})
            }
        };
        let path = path(self.vhost, object);
        self.api.change(method, &path, &body, 0).await
    }
}

/// Such a binding would be refused too, which would tell the user nothing new.
fn binds_a_refused_object(object: &Object, refused: &[RefusedObject]) -> bool {
    let Object::Binding(binding) = object else {
        return false;
    };
    let is_destination =
        |kind, name: &str| binding.destination_type == kind && binding.destination == name;
    refused.iter().any(|refused| match &refused.object {
        ObjectKey::Exchange(name) => {
            binding.source == *name || is_destination(Destination::Exchange, name)
        }
        ObjectKey::Queue(name) => is_destination(Destination::Queue, name),
        _ => false,
    })
}

/// Deletes the objects of `topology` from a lent vhost, and no others.
pub async fn remove(api: &Api, vhost: &str, topology: &Topology) -> Result<()> {
    let ours: HashSet<_> = topology.objects().map(|object| object.key()).collect();
    let found = live::read(api, vhost).await?.topology;
    for object in found.objects() {
        // A binding goes with the exchange or queue at either end.
        let is_binding = matches!(object, Object::Binding(_));
        if !is_binding && !has_reserved_name(&object) && ours.contains(&object.key()) {
            api.delete(&path(vhost, &object), 1).await?;
        }
    }
    remove_remaining_bindings(api, vhost, &ours).await
}

/// A binding between two predeclared exchanges is left when everything else has been deleted.
async fn remove_remaining_bindings(
    api: &Api,
    vhost: &str,
    ours: &HashSet<ObjectKey>,
) -> Result<()> {
    #[derive(Deserialize)]
    struct ListedBinding {
        #[serde(flatten)]
        binding: Binding,
        /// The API's name for this one among the bindings between the same two ends.
        properties_key: String,
    }

    let remaining: Vec<ListedBinding> = api.get(&format!("bindings/{}", segment(vhost))).await?;
    for listed in remaining {
        let object = Object::Binding(&listed.binding);
        if ours.contains(&object.key()) {
            let between_ends = path(vhost, &object);
            let path = format!("{between_ends}/{}", segment(&listed.properties_key));
            api.delete(&path, 1).await?;
        }
    }
    Ok(())
}

fn has_reserved_name(object: &Object) -> bool {
    match object {
        Object::Exchange(exchange) => names::is_reserved(&exchange.name),
        Object::Queue(queue) => names::is_reserved(&queue.name),
        _ => false,
    }
}

/// The API's path for `object`. For a binding it is the path of all between the same two ends.
fn path(vhost: &str, object: &Object) -> String {
    let vhost = segment(vhost);
    let named = |list: &str, name: &str| format!("{list}/{vhost}/{}", segment(name));
    match object {
        Object::Exchange(exchange) => named("exchanges", &exchange.name),
        Object::Queue(queue) => named("queues", &queue.name),
        Object::Policy(policy) => named("policies", &policy.name),
        Object::OperatorPolicy(policy) => named("operator-policies", &policy.name),
        Object::Binding(binding) => {
            let source = segment(&binding.source);
            let destination = segment(&binding.destination);
            match binding.destination_type {
                Destination::Queue => format!("bindings/{vhost}/e/{source}/q/{destination}"),
                Destination::Exchange => format!("bindings/{vhost}/e/{source}/e/{destination}"),
            }
        }
    }
}
