//! Declares one object: through the management API, or over AMQP where that has no address for it.

use super::Import;
use crate::{
    broker::api::{Refusal, is_addressable, segment},
    error,
    rabbitmq::{PREDECLARED, settings::PolicyKind},
    topology::{Binding, Destination, Object, ObjectKey},
};
use anyhow::Result;
use reqwest::Method;
use serde_json::json;

impl Import<'_> {
    /// The object is noted first, since a signal can come while the request is under way.
    pub(super) async fn declare(&self, object: &Object<'_>) -> Result<()> {
        if let Object::Policy(policy) | Object::OperatorPolicy(policy) = object
            && !is_addressable(&policy.name)
        {
            return Err(error::setup(
                "only an import of definitions can set a policy of this name",
            ));
        }
        self.created.add(object.key());
        let declared = match object {
            Object::Exchange(exchange) if !is_addressable(&exchange.name) => {
                self.connection.create_exchange(exchange).await
            }
            Object::Queue(queue) if !is_addressable(&queue.name) => {
                self.connection
                    .create_queue(&self.topology.typed(queue))
                    .await
            }
            Object::Binding(binding) if needs_amqp(binding) => {
                self.connection.create_binding(&binding.key()).await
            }
            _ => self.declare_through_api(object).await,
        };
        // After any other failure the object may exist.
        if let Err(error) = &declared
            && matches!(Refusal::status(error), Some(400..500))
        {
            self.created.forget_last();
        }
        declared
    }

    async fn declare_through_api(&self, object: &Object<'_>) -> Result<()> {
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
        let path = path(self.vhost, &object.key())?;
        self.api.change(method, &path, &body, 0).await
    }
}

/// A binding between predeclared exchanges is removed over AMQP. That finds it only if its
/// arguments are encoded as they were when it was made, so it is made over AMQP too.
fn needs_amqp(binding: &Binding) -> bool {
    let is_predeclared = |name: &str| PREDECLARED.iter().any(|known| known.name == name);
    let joins_predeclared = binding.destination_type == Destination::Exchange
        && is_predeclared(&binding.source)
        && is_predeclared(&binding.destination);
    joins_predeclared || !is_addressable(&binding.source) || !is_addressable(&binding.destination)
}

/// The API's path for `object`. For a binding it is the path of all between the same two ends.
pub fn path(vhost: &str, object: &ObjectKey) -> Result<String> {
    let vhost = segment(vhost);
    let named = |list: &str, name: &str| format!("{list}/{vhost}/{}", segment(name));
    Ok(match object {
        ObjectKey::Exchange(name) => named("exchanges", name),
        ObjectKey::Queue(name) => named("queues", name),
        ObjectKey::Policy(PolicyKind::Regular, name) => named("policies", name),
        ObjectKey::Policy(PolicyKind::Operator, name) => named("operator-policies", name),
        ObjectKey::Binding(binding) => {
            let source = segment(&binding.source);
            let destination = segment(&binding.destination);
            match binding.destination_type {
                Destination::Queue => format!("bindings/{vhost}/e/{source}/q/{destination}"),
                Destination::Exchange => format!("bindings/{vhost}/e/{source}/e/{destination}"),
            }
        }
        _ => anyhow::bail!("{object} is no part of a clone"),
    })
}
