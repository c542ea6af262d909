//! Watches what comes to links: through each sandbox's trace, and in queues that stand in for them.

use super::{ClonedVhost, Position};
use crate::{
    broker::{
        amqp::{Connection, Sighted, Sighting, TRACE_EXCHANGE, WatchChannel},
        links::OWN_PREFIX,
    },
    error,
    evidence::OnDisk,
    history::AttemptId,
    source::Location,
    topology::{Binding, DeclaredBy, Destination, Policy, Priority, Queue, Table, Topology},
};
use anyhow::Result;
use futures_util::{
    StreamExt,
    future::{join_all, try_join_all},
    stream::{LocalBoxStream, SelectAll},
};
use std::time::Duration;

/// A length that no run reaches.
const UNREACHED_LENGTH: i64 = 1_000_000_000;

pub struct Watch {
    pub marker_id: OnDisk<AttemptId>,
    /// By the position of their vhost.
    connections: Vec<Connection>,
    channels: Vec<WatchChannel>,
    pub queues: Vec<VhostQueue>,
    /// Each sighting comes with the position in `queues` of the queue that it is from.
    sightings: SelectAll<LocalBoxStream<'static, (usize, Result<Sighting, String>)>>,
}

/// A queue in one of a stage's sandboxes.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct VhostQueue {
    pub vhost: Position,
    pub name: String,
}

/// A message that was seen, and where.
pub struct Seen {
    pub vhost: Position,
    pub sighting: Sighting,
    /// The queues of that vhost in which it is known to have been.
    pub queues: Vec<String>,
}

impl Watch {
    pub async fn connect(
        vhosts: &[ClonedVhost<'_>],
        marker_id: OnDisk<AttemptId>,
    ) -> Result<Watch> {
        let connecting = vhosts.iter().map(|vhost| Connection::open(vhost.address));
        let connections = try_join_all(connecting).await?;
        let channels = try_join_all(connections.iter().map(Connection::watch_channel)).await?;
        Ok(Watch {
            marker_id,
            connections,
            channels,
            queues: Vec::new(),
            sightings: SelectAll::new(),
        })
    }

    /// Takes all that comes to `queue`, from now on.
    pub async fn add(&mut self, queue: VhostQueue) -> Result<()> {
        if self.queues.contains(&queue) {
            return Ok(());
        }
        let sightings = self.channels[queue.vhost].watch(&queue.name).await?;
        let position = self.queues.len();
        let numbered = sightings.map(move |sighting| (position, sighting));
        self.sightings.push(numbered.boxed_local());
        self.queues.push(queue);
        Ok(())
    }

    pub async fn send_marker(&self, vhost: Position, queue: &str, body: &str) -> Result<()> {
        self.channels[vhost]
            .send_marker(queue, &self.marker_id, body)
            .await
    }

    /// `None` if nothing is seen within `timeout`.
    pub async fn next(&mut self, timeout: Duration) -> Result<Option<Seen>> {
        let Ok(Some((position, sighting))) =
            tokio::time::timeout(timeout, self.sightings.next()).await
        else {
            return Ok(None);
        };
        let VhostQueue { vhost, name } = &self.queues[position];
        let sighting = sighting
            .map_err(|why| error::no_answer(format!("could not watch queue {name}: {why}")))?;
        let queues = match &sighting.how {
            Sighted::Arrived => vec![name.clone()],
            Sighted::Delivered { queue } => vec![queue.clone()],
            Sighted::Published { queues, .. } => queues.clone(),
        };
        Ok(Some(Seen {
            vhost: *vhost,
            sighting,
            queues,
        }))
    }

    pub async fn close(&self) {
        join_all(self.connections.iter().map(Connection::close)).await;
    }
}

pub fn trace_queue() -> String {
    format!("{OWN_PREFIX}trace")
}

/// A queue for the trace of `clone`, and policies that keep the user's away from our queues.
///
/// It takes the record of every publish, and of each delivery from `link_queues`.
pub fn objects_for_tracing(clone: &Topology, link_queues: &[&str]) -> Topology {
    let trace_queue = trace_queue();
    let mut keys = vec!["publish.#".to_owned()];
    keys.extend(link_queues.iter().map(|queue| format!("deliver.{queue}")));
    Topology {
        queues: vec![classic_queue(&trace_queue)],
        bindings: keys
            .iter()
            .map(|key| binding(TRACE_EXCHANGE, &trace_queue, key))
            .collect(),
        policies: Vec::from_iter(policy_above(&clone.policies)),
        operator_policies: Vec::from_iter(policy_above(&clone.operator_policies)),
        ..Topology::default()
    }
}

pub fn may_dead_letter(clone: &Topology) -> bool {
    let mut queues = clone.queues.iter();
    let mut policies = clone.all_policies();
    queues.any(|queue| queue.arguments.contains_key("x-dead-letter-exchange"))
        || policies.any(|policy| policy.definition.contains_key("dead-letter-exchange"))
}

/// A policy for our queues that outranks all of `others`, and has no effect.
fn policy_above(others: &[Policy]) -> Option<Policy> {
    let highest = others.iter().map(|policy| &policy.priority).max()?;
    let rounded = highest.0.as_f64().unwrap_or_default() as i64;
    let priority = highest.0.as_i64().unwrap_or(rounded).saturating_add(1);
    Some(Policy {
        name: format!("{OWN_PREFIX}queues"),
        pattern: format!("^{}", OWN_PREFIX.replace('.', r"\.")),
        apply_to: "queues".into(),
        priority: Priority(priority.into()),
        definition: Table::from_iter([("max-length".to_owned(), UNREACHED_LENGTH.into())]),
        location: Location::default(),
        declared_by: DeclaredBy::Import,
    })
}

pub fn classic_queue(name: &str) -> Queue {
    Queue {
        name: name.to_owned(),
        durable: true,
        auto_delete: false,
        arguments: Table::from_iter([("x-queue-type".to_owned(), "classic".into())]),
        location: Location::default(),
        declared_by: DeclaredBy::Import,
    }
}

pub fn binding(exchange: &str, queue: &str, key: &str) -> Binding {
    Binding {
        source: exchange.to_owned(),
        destination: queue.to_owned(),
        destination_type: Destination::Queue,
        routing_key: key.to_owned(),
        arguments: Table::new(),
        location: Location::default(),
        declared_by: DeclaredBy::Import,
    }
}
