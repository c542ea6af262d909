//! Opens the two sides of a comparison: two topologies, or one and its past in git.

use super::git::Revision;
use crate::{
    analysis::diff::Sides,
    contract,
    error::{self, ErrorKind},
    progress::say,
    source::{self, Location, STDIN},
    topology::{self, Definitions},
    workflow::inputs::{DEFAULT_CONTRACT, Opened, TopologyReader, is_address},
};
use anyhow::Result;
use std::{path::Path, sync::Arc};

#[derive(Clone, Copy)]
pub enum Sources<'a> {
    /// Each is a definitions file, a contract, `-` for stdin, or the address of a management API.
    Pair(Sides<&'a str>),
    /// A file as it is, and as it was at `revision`. With no file it is the default contract.
    Base {
        revision: &'a str,
        topology: Option<&'a str>,
    },
}

impl Sources<'_> {
    pub(super) async fn open(self, reader: &TopologyReader) -> Result<Sides<Opened>> {
        match self {
            Sources::Pair(arguments) => Ok(Sides {
                old: reader.open(Some(arguments.old)).await?,
                new: reader.open(Some(arguments.new)).await?,
            }),
            Sources::Base { revision, topology } => {
                open_with_base(reader, revision, topology).await
            }
        }
    }

    pub(super) fn readers_of_stdin(self) -> usize {
        match self {
            Sources::Pair(arguments) => arguments.iter().filter(|name| **name == STDIN).count(),
            Sources::Base { .. } => 0,
        }
    }
}

async fn open_with_base(
    reader: &TopologyReader,
    revision: &str,
    topology: Option<&str>,
) -> Result<Sides<Opened>> {
    let argument = topology.unwrap_or(DEFAULT_CONTRACT);
    require_file(argument)?;
    let new = reader.open(topology).await?;
    let revision = Revision::find(revision, Path::new(argument))?;
    let old = open_at(reader, &revision, argument, &new)
        .await
        .map_err(|cause| {
            ErrorKind::of(&cause).because(format!("at {}: {cause:#}", revision.name))
        })?;
    Ok(Sides { old, new })
}

/// Opens `argument` as it was at `revision`. `today` is the same from the work tree.
async fn open_at(
    reader: &TopologyReader,
    revision: &Revision,
    argument: &str,
    today: &Opened,
) -> Result<Opened> {
    let argument_path = Path::new(argument);
    // The pull request that brings the first contract can still be compared.
    let is_new_contract = today.contract.is_some() && !revision.has(argument_path)?;
    if is_new_contract {
        say(&format!(
            "note: {argument} is new since {}, so it stands for both sides",
            revision.name
        ));
    }
    let read_file = |path: &Path, limit| {
        if is_new_contract && path == argument_path {
            source::read(path, limit)
        } else {
            revision.read(path, limit)
        }
    };
    let bytes = read_file(argument_path, topology::MAX_BYTES)?;
    if contract::is_contract(&bytes)
        && let Some(source) = contract::parse(argument, bytes)?.topology_source()
    {
        require_file(&source)?;
    }
    let mut opened = reader.open_from(argument, read_file).await?;
    let name = format!("{}:{}", revision.name, opened.source);
    rename(&mut opened.definitions, &name);
    Ok(opened)
}

/// A broker would be read twice as it is now, and so would never show a change.
fn require_file(source: &str) -> Result<()> {
    if source == STDIN || is_address(source) {
        return Err(error::bad_input(
            "--base compares files that git tracks, and stdin or a broker has no revisions. \
             Name both sides instead: `routeproof diff OLD NEW`",
        ));
    }
    Ok(())
}

/// Says in every location that it is one of the old file, whose lines are not today's.
fn rename(definitions: &mut Definitions, name: &str) {
    let file: Arc<str> = name.into();
    let rename = |location: &mut Location| location.file = file.clone();
    definitions.source = name.to_owned();
    for topology in &mut definitions.vhosts {
        topology.source = name.to_owned();
        for exchange in &mut topology.exchanges {
            rename(&mut exchange.location);
        }
        for queue in &mut topology.queues {
            rename(&mut queue.location);
        }
        for binding in &mut topology.bindings {
            rename(&mut binding.location);
        }
        for policy in topology
            .policies
            .iter_mut()
            .chain(&mut topology.operator_policies)
        {
            rename(&mut policy.location);
        }
    }
}
