//! Opens the two sides of a comparison: two topologies, or one and its past in git.

use super::git::Revision;
use crate::{
    analysis::diff::Sides,
    contract,
    error::{self, ErrorKind},
    progress::say,
    source::{self, Disk, FileKind, Files, FolderEntry, Location, STDIN},
    topology::{self, Definitions},
    workflow::inputs::{DEFAULT_CONTRACT, Opened, TopologyReader, is_address},
};
use anyhow::Result;
use std::path::{Path, PathBuf};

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
                old: reader.open(&[arguments.old.to_owned()]).await?,
                new: reader.open(&[arguments.new.to_owned()]).await?,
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
    let new = reader
        .open(&Vec::from_iter(topology.map(str::to_owned)))
        .await?;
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
    let files = AtRevision {
        revision,
        new_contract: is_new_contract.then_some(argument_path),
    };
    let bytes = files.read(argument_path, topology::MAX_BYTES)?;
    if contract::is_contract(&bytes) {
        for source in contract::parse(argument, bytes)?.definitions {
            require_file(&source.text)?;
        }
    }
    let mut opened = reader.open_from(&[argument.to_owned()], &files).await?;
    rename(&mut opened.definitions, &revision.name);
    Ok(opened)
}

/// The files of a revision.
struct AtRevision<'a> {
    revision: &'a Revision,
    /// A contract that the revision lacks. It is read from the work tree.
    new_contract: Option<&'a Path>,
}

impl Files for AtRevision<'_> {
    fn read(&self, path: &Path, limit: u64) -> Result<Vec<u8>> {
        if self.new_contract == Some(path) {
            return source::read(path, limit);
        }
        self.revision.read(path, limit)
    }

    fn kind(&self, path: &Path) -> Result<Option<FileKind>> {
        Ok(self.revision.has(path)?.then_some(FileKind::File))
    }

    fn list(&self, folder: &Path) -> Result<Vec<FolderEntry>> {
        Err(error::bad_input(format!(
            "--base cannot read the folder {}",
            folder.display()
        )))
    }

    fn identity(&self, path: &Path) -> PathBuf {
        Disk.identity(path)
    }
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
fn rename(definitions: &mut Definitions, revision: &str) {
    definitions.source = format!("{revision}:{}", definitions.source);
    for topology in &mut definitions.vhosts {
        topology.source.clone_from(&definitions.source);
    }
    definitions.relocate(&|location: &mut Location| {
        location.file = format!("{revision}:{}", location.file).into();
    });
}
