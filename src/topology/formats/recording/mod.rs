//! Reads and writes a recording: definitions JSON with the further key `routeproof`.
//!
//! `docs/recording.md` describes the format.

mod compare;
mod section;
mod temporary;
mod write;

pub use compare::{Entries, Entry};
pub use temporary::is_temporary;
pub use write::Writer;

use crate::{
    rabbitmq::names::DEFAULT_VHOST,
    source::Location,
    topology::{DeclaredBy, Definitions, Topology, recorded::Recording},
};
use anyhow::Result;
use section::Section;
use serde::Deserialize;
use serde_json::value::RawValue;

/// The top-level key that makes definitions a recording.
pub const KEY: &str = "routeproof";

/// The version that is written, and the newest that is read.
const FORMAT_VERSION: u64 = 1;

/// What a recording says of a queue, and definitions cannot.
#[derive(Deserialize)]
struct QueueEntry {
    vhost: Option<String>,
    name: String,
    exclusive: Option<bool>,
}

/// Adds what stands under [`KEY`] to the `definitions` that the rest of the file gave. `queues` is
/// the file's list of that name. `line_of` gives the line of any raw value in the file.
pub fn read(
    section: &RawValue,
    queues: Option<&RawValue>,
    line_of: impl Fn(&RawValue) -> usize,
    definitions: &mut Definitions,
) -> Result<()> {
    let file = Location::of_file(&definitions.source);
    let location_of = |value: &RawValue| file.at_line(line_of(value));
    let recorded = Section::read(section, &location_of)?;
    let usual_vhost = name_usual_vhost(definitions, recorded.first_vhost());
    let recording = Recording {
        location: location_of(section),
        is_complete: recorded.is_complete,
    };
    recorded.add_to(definitions, &usual_vhost);
    // Even a recording that saw nothing has to say whether it is complete.
    if definitions.vhosts.is_empty() {
        definitions.vhost_mut(&usual_vhost);
    }

    let queues: Vec<QueueEntry> = queues
        .and_then(|list| serde_json::from_str(list.get()).ok())
        .unwrap_or_default();
    definitions.deviations.clear();
    for topology in &mut definitions.vhosts {
        let is_here = |queue: &&QueueEntry| queue.vhost.is_none() || queue.vhost == topology.vhost;
        let exclusive = queues
            .iter()
            .filter(is_here)
            .filter(|queue| queue.exclusive == Some(true))
            .map(|queue| queue.name.as_str())
            .collect();
        topology.recorded.recordings.push(recording.clone());
        mark_as_declared_by_clients(topology);
        temporary::set_aside(topology, &exclusive);
    }
    Ok(())
}

/// The vhost of the entries that name none: the file's only one, or else `/`. If no object names a
/// vhost, the objects are put there too.
fn name_usual_vhost(definitions: &mut Definitions, first_of_section: Option<&str>) -> String {
    let otherwise = first_of_section.unwrap_or(DEFAULT_VHOST).to_owned();
    match &mut definitions.vhosts[..] {
        [] => otherwise,
        [only] => only.vhost.get_or_insert(otherwise).clone(),
        _ => DEFAULT_VHOST.to_owned(),
    }
}

/// No import ever sees a recording, so nothing that an import would make of its text matters. A
/// client also creates no vhost.
fn mark_as_declared_by_clients(topology: &mut Topology) {
    topology.deviations.clear();
    topology.declared_at = None;
    topology.bindings.append(&mut topology.keyless_bindings);
    for exchange in &mut topology.exchanges {
        exchange.declared_by = DeclaredBy::Client;
    }
    for queue in &mut topology.queues {
        queue.declared_by = DeclaredBy::Client;
    }
    for binding in &mut topology.bindings {
        binding.declared_by = DeclaredBy::Client;
    }
}
