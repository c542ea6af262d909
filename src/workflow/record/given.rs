//! What the node has before the command starts: the topology of `--definitions`.

use crate::{
    broker::plugins_for,
    rabbitmq::{
        Series,
        names::{self, DEFAULT_VHOST},
        plugins::PLUGINS,
    },
    source::Location,
    topology::{DeclaredBy, Destination, Topology},
    workflow::inputs::TopologyReader,
};
use anyhow::Result;
use std::{
    collections::{BTreeMap, HashSet},
    path::Path,
};

pub struct Given {
    /// The vhost of the address that the command gets.
    pub vhost: String,
    /// The series that the user or the contract has asked for.
    pub series: Option<Series>,
    pub topologies: BTreeMap<String, Topology>,
    /// What any other vhost has.
    nothing: Topology,
}

impl Given {
    /// `output` is the recording that is to be made.
    pub async fn read(
        sources: &[String],
        series: Option<Series>,
        output: &Path,
        reader: &TopologyReader,
    ) -> Result<Given> {
        let mut given = Given {
            vhost: reader.vhost.clone().unwrap_or(DEFAULT_VHOST.to_owned()),
            series,
            topologies: BTreeMap::new(),
            nothing: Topology::default(),
        };
        if sources.is_empty() {
            return Ok(given);
        }
        let opened = reader.open(sources).await?;
        given.series = opened.series(series);
        let in_use = opened.definitions.choose_all(None)?;
        let vhosts = &opened.definitions.vhosts;
        let only_vhost = match in_use[..] {
            [only] => vhosts[only].vhost.clone(),
            _ => None,
        };
        if let Some(vhost) = opened.vhost.or(only_vhost) {
            given.vhost = vhost;
        }
        for (id, mut topology) in opened.definitions.vhosts.into_iter().enumerate() {
            // An empty vhost may still have a default queue type.
            if in_use.contains(&id) || topology.default_queue_type.is_some() {
                leave_out_earlier_recording(&mut topology, output);
                leave_out_what_is_not_imported(&mut topology);
                let name = topology.vhost.clone().unwrap_or(given.vhost.clone());
                given.topologies.insert(name, topology);
            }
        }
        Ok(given)
    }

    pub fn topology(&self, vhost: &str) -> &Topology {
        self.topologies.get(vhost).unwrap_or(&self.nothing)
    }

    /// The application may declare an exchange of any type that a client can declare.
    pub fn plugins(&self) -> Vec<&'static str> {
        let is_for_clients =
            |added: &&str| added.starts_with("x-") && !added.contains("federation");
        let of_exchange_types = PLUGINS
            .iter()
            .filter(|plugin| plugin.adds.iter().any(is_for_clients));
        let mut plugins: Vec<_> = of_exchange_types.map(|plugin| plugin.name).collect();
        plugins.extend(self.topologies.values().flat_map(plugins_for));
        plugins.sort_unstable();
        plugins.dedup();
        plugins
    }
}

/// A folder of recordings may hold the one that is being renewed. With its objects in place, the
/// broker would refuse the very changes that are to be recorded.
fn leave_out_earlier_recording(topology: &mut Topology, output: &Path) {
    let Ok(output) = output.canonicalize() else {
        return;
    };
    let is_output = |file: &str| {
        Path::new(file)
            .canonicalize()
            .is_ok_and(|path| path == output)
    };
    let mut recordings = topology.recorded.recordings.iter();
    let Some(earlier) = recordings.find(|recording| is_output(&recording.location.file)) else {
        return;
    };
    let file = earlier.location.file.clone();
    let is_elsewhere = |location: &Location| location.file != file;
    // An exchange stays if another source binds to it.
    topology
        .queues
        .retain(|queue| is_elsewhere(&queue.location));
    topology
        .bindings
        .retain(|binding| is_elsewhere(&binding.location));
    let sources: HashSet<_> = topology
        .bindings
        .iter()
        .map(|binding| &binding.source)
        .collect();
    topology
        .exchanges
        .retain(|exchange| is_elsewhere(&exchange.location) || sources.contains(&exchange.name));
}

/// Leaves out what the broker makes by itself, temporary queues, exchanges of which only the name
/// is known, and the bindings of those. Links and users are never imported.
fn leave_out_what_is_not_imported(topology: &mut Topology) {
    let temporary = &topology.recorded.temporary_queues;
    let queues: HashSet<_> = topology
        .queues
        .extract_if(.., |queue| {
            queue.is_server_named() || temporary.contains(&queue.name)
        })
        .map(|queue| queue.name)
        .collect();
    let exchanges: HashSet<_> = topology
        .exchanges
        .extract_if(.., |exchange| exchange.declared_by == DeclaredBy::Elsewhere)
        .map(|exchange| exchange.name)
        .collect();
    topology
        .exchanges
        .retain(|exchange| !exchange.is_predeclared());
    topology.bindings.retain(|binding| {
        let destinations = match binding.destination_type {
            Destination::Queue => &queues,
            Destination::Exchange => &exchanges,
        };
        let source = &binding.source;
        let is_the_brokers = source.is_empty() || names::is_broker_event_exchange(source);
        !is_the_brokers
            && !exchanges.contains(source)
            && !destinations.contains(&binding.destination)
    });
}
