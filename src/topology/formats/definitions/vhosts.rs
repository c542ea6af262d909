//! Sorts the entries of a file into their vhosts.

use super::{
    bindings,
    entry::{Entry, EntryError},
};
use crate::{
    rabbitmq::{names, settings::PolicyKind},
    source::Location,
    topology::{DeclaredBy, Deviation, DeviationKind, Form, ObjectKey, Topology, links::Parameter},
};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

/// A top-level list in which a bad entry is an error.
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
    /// The names under `vhosts`.
    declared: BTreeSet<String>,
    /// For each other vhost, the place of the first object that names it.
    undeclared: BTreeMap<String, Location>,
    /// Whether a vhost is listed with `limits`, as `rabbitmqctl` writes it.
    has_vhost_limits: bool,
    /// Whether an exchange has the field `internal`, which `rabbitmqctl` never writes.
    has_internal_field: bool,
}

impl Vhosts {
    pub fn add(&mut self, section: Section, mut entry: Entry) -> Result<(), EntryError> {
        match section {
            Section::Vhosts => self.add_vhost(entry),
            Section::Exchanges => {
                self.has_internal_field |= entry.has("internal");
                add_exchange(self.topology_of(&mut entry)?, entry)
            }
            Section::Queues => add_queue(self.topology_of(&mut entry)?, entry),
            Section::Bindings => add_binding(self.topology_of(&mut entry)?, entry),
            Section::Policies => add_policy(self.topology_of(&mut entry)?, entry),
            // The import never looks at this section, and older exports of a single vhost name
            // it in their parameters. So neither makes a file one for a whole broker.
            Section::OperatorPolicies => {
                note_ignored_operator_policy(self.topology_named(entry.text("vhost")?), entry)
            }
            Section::Parameters if self.is_whole_broker() => {
                add_parameter(self.topology_of(&mut entry)?, entry)
            }
            Section::Parameters => add_parameter(self.topology_named(entry.text("vhost")?), entry),
        }
    }

    /// Whether the file can only be meant for an import into a whole broker.
    pub fn is_whole_broker(&self) -> bool {
        !self.declared.is_empty() || !self.undeclared.is_empty()
    }

    fn topology_of(&mut self, entry: &mut Entry) -> Result<&mut Topology, EntryError> {
        let vhost = entry.text("vhost")?;
        if let Some(name) = &vhost
            && !self.declared.contains(name)
            && !self.undeclared.contains_key(name)
        {
            self.undeclared
                .insert(name.clone(), entry.location().clone());
        }
        Ok(self.topology_named(vhost))
    }

    fn topology_named(&mut self, vhost: Option<String>) -> &mut Topology {
        self.by_name.entry(vhost).or_default()
    }

    /// The import reads a vhost's default queue type from its `metadata` only.
    fn add_vhost(&mut self, mut entry: Entry) -> Result<(), EntryError> {
        let name = entry.required("name")?;
        self.declared.insert(name.clone());
        self.has_vhost_limits |= entry.has("limits");
        let topology = self.by_name.entry(Some(name.clone())).or_default();
        topology.declared_at = Some(entry.location().clone());
        topology.default_queue_type = entry.take("metadata").as_ref().and_then(default_queue_type);
        if let Some(beside_metadata) = entry.text("default_queue_type")?
            && !matches!(beside_metadata.as_str(), "undefined" | "classic")
            && topology.default_queue_type != Some(beside_metadata)
        {
            entry.note_form(Form::OutsideMetadata);
        }
        entry.finish(topology, || ObjectKey::Vhost(name.clone()));
        Ok(())
    }

    /// Objects that name no vhost join the file's only vhost, or the only one that holds objects.
    /// If there are several of those, the error is the place of one object that needs a vhost.
    pub fn place_loose_objects(&mut self) -> Result<(), Location> {
        let Some(mut loose) = self.by_name.remove(&None) else {
            return Ok(());
        };
        if self.is_whole_broker() {
            note_missing_vhosts(&mut loose);
        }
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

    /// The topologies in name order. `metadata` is that of the file as a whole, where a single-vhost
    /// export describes the vhost that it came from.
    pub fn finish(self, source: &str, metadata: Option<&Value>) -> Vec<Topology> {
        let is_whole_broker = self.is_whole_broker();
        let mut topologies = Vec::new();
        for (vhost, mut topology) in self.by_name {
            if let Some(name) = &vhost
                && name != names::DEFAULT_VHOST
                && let Some(location) = self.undeclared.get(name)
            {
                topology.deviations.push(Deviation {
                    location: location.clone(),
                    object: ObjectKey::Vhost(name.clone()),
                    kind: DeviationKind::Form(Form::VhostUndeclared),
                });
            }
            topology.source = source.to_owned();
            topology.vhost = vhost;
            topology.omits_internal_exchanges = self.has_vhost_limits && !self.has_internal_field;
            if !is_whole_broker {
                topology.default_queue_type = metadata.and_then(default_queue_type);
            }
            bindings::place_keyless(&mut topology);
            topologies.push(topology);
        }
        topologies
    }
}

/// Notes that each object of `loose` lacks the `vhost` that an import into a whole broker needs.
fn note_missing_vhosts(loose: &mut Topology) {
    let missing = |object: ObjectKey, location: &Location| Deviation {
        location: location.clone(),
        object,
        kind: DeviationKind::Missing("vhost"),
    };
    let mut deviations = Vec::new();
    for object in loose.objects() {
        deviations.push(missing(object.key(), object.location()));
    }
    for binding in &loose.keyless_bindings {
        deviations.push(missing(
            ObjectKey::Binding(binding.key()),
            &binding.location,
        ));
    }
    for noted in &loose.deviations {
        if noted.kind == DeviationKind::Parameter {
            deviations.push(missing(noted.object.clone(), &noted.location));
        }
    }
    loose.deviations.append(&mut deviations);
}

fn default_queue_type(metadata: &Value) -> Option<String> {
    let name = metadata.get("default_queue_type")?.as_str()?;
    (name != "undefined").then(|| name.to_owned())
}

fn add_exchange(topology: &mut Topology, mut entry: Entry) -> Result<(), EntryError> {
    let exchange = entry.exchange()?;
    if exchange.name.is_empty() || names::is_reserved(&exchange.name) {
        entry.forget_all_but_repeated_keys();
    }
    entry.finish(topology, || ObjectKey::Exchange(exchange.name.clone()));
    topology.exchanges.push(exchange);
    Ok(())
}

fn add_queue(topology: &mut Topology, mut entry: Entry) -> Result<(), EntryError> {
    let queue = entry.queue()?;
    if entry
        .text("type")?
        .is_some_and(|written| written != topology.queue_type(&queue))
    {
        entry.note_form(Form::QueueTypeAsField);
    }
    if names::is_reserved(&queue.name) {
        entry.forget_all_but_repeated_keys();
    }
    entry.finish(topology, || ObjectKey::Queue(queue.name.clone()));
    topology.queues.push(queue);
    Ok(())
}

fn add_binding(topology: &mut Topology, mut entry: Entry) -> Result<(), EntryError> {
    let has_routing_key = entry.has_routing_key();
    let binding = entry.binding()?;
    entry.finish(topology, || ObjectKey::Binding(binding.key()));
    if has_routing_key {
        topology.bindings.push(binding);
    } else {
        topology.keyless_bindings.push(binding);
    }
    Ok(())
}

fn add_policy(topology: &mut Topology, mut entry: Entry) -> Result<(), EntryError> {
    let policy = entry.policy()?;
    entry.finish(topology, || {
        ObjectKey::Policy(PolicyKind::Regular, policy.name.clone())
    });
    topology.policies.push(policy);
    Ok(())
}

fn note_ignored_operator_policy(
    topology: &mut Topology,
    mut entry: Entry,
) -> Result<(), EntryError> {
    let name = entry.required("name")?;
    entry.note_form(Form::InOperatorPoliciesSection);
    entry.finish(topology, || {
        ObjectKey::Policy(PolicyKind::Operator, name.clone())
    });
    Ok(())
}

/// Of a parameter that is no policy and no link only the name is kept, since its value may hold a password.
fn add_parameter(topology: &mut Topology, mut entry: Entry) -> Result<(), EntryError> {
    let component = entry.required("component")?;
    let name = entry.required("name")?;
    match component.as_str() {
        "policy" => {
            topology
                .policies
                .push(entry.policy_as_parameter(name.clone())?);
            entry.finish(topology, || {
                ObjectKey::Policy(PolicyKind::Regular, name.clone())
            });
        }
        "operator_policy" => {
            topology
                .operator_policies
                .push(entry.operator_policy(name.clone())?);
            entry.finish(topology, || {
                ObjectKey::Policy(PolicyKind::Operator, name.clone())
            });
        }
        _ => {
            topology.links.add(Parameter {
                component: &component,
                name: name.clone(),
                value: entry.take("value").unwrap_or_default(),
                location: entry.location().clone(),
                declared_by: DeclaredBy::Import,
            });
            entry.note(DeviationKind::Parameter);
            entry.finish(topology, || ObjectKey::Parameter {
                component: component.clone(),
                name: name.clone(),
            });
        }
    }
    Ok(())
}
