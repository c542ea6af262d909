//! Sorts the entries of a file into their vhosts.

use super::entry::{Entry, EntryError};
use crate::{
    source::Location,
    topology::{DeviationKind, ObjectKey, Topology},
};
use serde_json::Value;
use std::collections::BTreeMap;

/// A top-level list that is read. Others, such as `users`, are never looked at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Section {
    Vhosts,
    Exchanges,
    Queues,
    Bindings,
    Policies,
    OperatorPolicies,
    Parameters,
}

impl Section {
    /// Vhosts come first, since a queue's type can depend on its vhost.
    pub const ALL: [Section; 7] = [
        Section::Vhosts,
        Section::Exchanges,
        Section::Queues,
        Section::Bindings,
        Section::Policies,
        Section::OperatorPolicies,
        Section::Parameters,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Section::Vhosts => "vhosts",
            Section::Exchanges => "exchanges",
            Section::Queues => "queues",
            Section::Bindings => "bindings",
            Section::Policies => "policies",
            Section::OperatorPolicies => "operator_policies",
            Section::Parameters => "parameters",
        }
    }

    /// Whether some section has this name.
    pub fn is_named(key: &str) -> bool {
        Section::ALL.iter().any(|section| section.name() == key)
    }
}

/// The topologies that have been read so far.
#[derive(Default)]
pub struct Vhosts {
    /// Under `None` stand the objects that name no vhost.
    by_name: BTreeMap<Option<String>, Topology>,
}

impl Vhosts {
    pub fn add(&mut self, section: Section, mut entry: Entry) -> Result<(), EntryError> {
        match section {
            Section::Vhosts => return self.add_vhost(entry),
            Section::Exchanges => add_exchange(self.topology_of(&mut entry)?, entry)?,
            Section::Queues => add_queue(self.topology_of(&mut entry)?, entry)?,
            Section::Bindings => add_binding(self.topology_of(&mut entry)?, entry)?,
            Section::Policies => self.topology_of(&mut entry)?.policies.push(entry.policy()?),
            Section::OperatorPolicies => self
                .topology_of(&mut entry)?
                .operator_policies
                .push(entry.policy()?),
            Section::Parameters => add_parameter(self.topology_of(&mut entry)?, entry)?,
        }
        Ok(())
    }

    fn topology_of(&mut self, entry: &mut Entry) -> Result<&mut Topology, EntryError> {
        Ok(self.by_name.entry(entry.text("vhost")?).or_default())
    }

    /// The import reads a vhost's default queue type from its `metadata` only.
    fn add_vhost(&mut self, mut entry: Entry) -> Result<(), EntryError> {
        let name = entry.required("name")?;
        let topology = self.by_name.entry(Some(name.clone())).or_default();
        topology.default_queue_type = entry.take("metadata").as_ref().and_then(default_queue_type);
        if let Some(beside_metadata) = entry.text("default_queue_type")?
            && !matches!(beside_metadata.as_str(), "undefined" | "classic")
            && topology.default_queue_type != Some(beside_metadata)
        {
            entry.note(DeviationKind::Ignored("default_queue_type"));
        }
        entry.finish(topology, || ObjectKey::Vhost(name.clone()));
        Ok(())
    }

    /// Objects that name no vhost join the file's only vhost, or the only one that holds objects.
    /// If there are several of those, the error is the place of one object that needs a vhost.
    pub fn place_loose_objects(&mut self) -> Result<(), Location> {
        let Some(loose) = self.by_name.remove(&None) else {
            return Ok(());
        };
        let holding_objects = self
            .by_name
            .values()
            .filter(|topology| !topology.is_empty())
            .count();
        if holding_objects > 1
            && !loose.is_empty()
            && let Some(location) = loose.find_text("")
        {
            return Err(location);
        }
        let is_the_only_vhost = self.by_name.len() == 1;
        match self
            .by_name
            .values_mut()
            .find(|topology| is_the_only_vhost || !topology.is_empty())
        {
            Some(topology) => topology.append(loose),
            None => self.by_name = BTreeMap::from([(None, loose)]),
        }
        Ok(())
    }

    /// The topologies in name order. `metadata` is that of the file as a whole.
    pub fn finish(self, source: &str, metadata: Option<&Value>) -> Vec<Topology> {
        let mut topologies = Vec::new();
        for (vhost, mut topology) in self.by_name {
            topology.source = source.to_owned();
            topology.vhost = vhost;
            if topology.default_queue_type.is_none() {
                topology.default_queue_type = metadata.and_then(default_queue_type);
            }
            topologies.push(topology);
        }
        topologies
    }
}

fn default_queue_type(metadata: &Value) -> Option<String> {
    let name = metadata.get("default_queue_type")?.as_str()?;
    (name != "undefined").then(|| name.to_owned())
}

fn add_exchange(topology: &mut Topology, mut entry: Entry) -> Result<(), EntryError> {
    let exchange = entry.exchange()?;
    // The import skips a predeclared exchange, however it is written.
    if !exchange.is_predeclared() {
        entry.finish(topology, || ObjectKey::Exchange(exchange.name.clone()));
    }
    topology.exchanges.push(exchange);
    Ok(())
}

fn add_queue(topology: &mut Topology, mut entry: Entry) -> Result<(), EntryError> {
    let queue = entry.queue()?;
    if entry
        .text("type")?
        .is_some_and(|written| written != topology.queue_type(&queue))
    {
        entry.note(DeviationKind::Ignored("type"));
    }
    entry.finish(topology, || ObjectKey::Queue(queue.name.clone()));
    topology.queues.push(queue);
    Ok(())
}

fn add_binding(topology: &mut Topology, mut entry: Entry) -> Result<(), EntryError> {
    let binding = entry.binding()?;
    entry.finish(topology, || ObjectKey::Binding(binding.key()));
    topology.bindings.push(binding);
    Ok(())
}

/// Of any parameter but a policy only the name is kept, since its value may hold a password.
fn add_parameter(topology: &mut Topology, mut entry: Entry) -> Result<(), EntryError> {
    let component = entry.required("component")?;
    let name = entry.required("name")?;
    match component.as_str() {
        "policy" => topology.policies.push(entry.policy_in_value(name)?),
        "operator_policy" => topology
            .operator_policies
            .push(entry.policy_in_value(name)?),
        _ => {
            entry.note(DeviationKind::Parameter);
            entry.finish(topology, || ObjectKey::Parameter {
                component: component.clone(),
                name: name.clone(),
            });
        }
    }
    Ok(())
}
