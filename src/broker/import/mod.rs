//! Puts a topology into a vhost, and reads it back.

mod created;
mod pieces;
mod refusal;
mod single;

pub use created::Created;

use super::{
    amqp::Connection,
    api::{Api, Refusal, segment},
    live::Live,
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

const MAX_REFUSALS: usize = 20;

/// One topology on its way into one sandbox.
pub struct Import<'a> {
    pub api: &'a Api,
    pub connection: &'a Connection,
    pub vhost: &'a str,
    /// The sandbox's own queue, which is no part of the topology.
    pub witness: &'a Witness,
    pub topology: &'a Topology,
    /// Gets each object that is declared singly.
    pub created: &'a Created,
}

impl Import<'_> {
    /// Imports the topology as definitions, and gives what the broker then has.
    ///
    /// Such an import stops at its first error, and skips some objects silently. So whatever the
    /// broker lacks afterwards is declared singly, which gets a reason for each.
    pub async fn in_bulk(&self) -> Result<Live> {
        let imported = match self.post_definitions().await {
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

    async fn post_definitions(&self) -> Result<()> {
        let path = format!("definitions/{}", segment(self.vhost));
        for piece in pieces::split(self.topology)? {
            self.api
                .change(Method::POST, &path, &piece, piece.size())
                .await?;
        }
        Ok(())
    }

    async fn read_back(&self) -> Result<Live> {
        let read = self.witness.read_vhost(self.api, self.vhost).await;
        read.map_err(|error| self.blame_unlistable_binding(error))
    }

    fn blame_unlistable_binding(&self, error: anyhow::Error) -> anyhow::Error {
        let mut bindings = self.topology.bindings.iter();
        if Refusal::status(&error) == Some(500)
            && let Some(binding) = bindings.find(|binding| breaks_listing(binding))
        {
            return error::no_answer(format!(
                "{}: the clone cannot be read back: with `~` in its key and with arguments, \
                 {binding} keeps RabbitMQ from listing bindings and from exporting definitions \
                 ({error:#})",
                binding.location
            ));
        }
        error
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
                None => {
                    let error = error.context(format!("cannot create {}", object.key()));
                    return Err(self.blame_unlistable_binding(error));
                }
            }
        }
        refusal::require_none(&refused)
    }
}

/// The management API fails on such a binding when it makes up a name for it.
fn breaks_listing(binding: &Binding) -> bool {
    binding.routing_key.contains('~') && !binding.arguments.is_empty()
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

fn has_reserved_name(object: &Object) -> bool {
    match object {
        Object::Exchange(exchange) => names::is_reserved(&exchange.name),
        Object::Queue(queue) => names::is_reserved(&queue.name),
        _ => false,
    }
}
