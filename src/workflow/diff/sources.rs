//! Opens the two sides of a comparison: two topologies, one and its past in git, or a plan.

use super::base;
use crate::{
    analysis::diff::{Relation, Sides},
    contract, error,
    source::{self, Disk, FileKind, Files, FolderEntry, STDIN},
    text::without_credentials,
    topology::{
        MAX_BYTES,
        formats::terraform::{Moment, is_module_file},
    },
    workflow::inputs::{Opened, TopologyReader, is_address},
};
use anyhow::Result;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy)]
pub enum Sources<'a> {
    /// Each is any TOPOLOGY.
    Pair(Sides<&'a str>),
    /// Files, folders and globs as they are, and as they were at `revision`. With none it is the
    /// default contract.
    Base {
        revision: &'a str,
        topology: &'a [String],
    },
    /// A Terraform plan as JSON, which has both sides.
    Plan(&'a str),
    /// One topology on both sides. With no argument it is the default contract.
    Same(&'a [String]),
}

/// Other `files`, and beside them one that has been read already.
pub struct WithFile<'a> {
    path: &'a Path,
    bytes: Vec<u8>,
    files: &'a dyn Files,
}

impl Sources<'_> {
    pub(super) async fn open(self, reader: &TopologyReader) -> Result<Sides<Opened>> {
        match self {
            Sources::Pair(arguments) => Ok(Sides {
                old: reader.open(&[arguments.old.to_owned()]).await?,
                new: reader.open(&[arguments.new.to_owned()]).await?,
            }),
            Sources::Base { revision, topology } => base::open(reader, revision, topology).await,
            Sources::Plan(plan) => open_plan(reader, plan).await,
            Sources::Same(arguments) => open_once(reader, arguments).await,
        }
    }

    pub(super) fn relation(self) -> Relation {
        match self {
            Sources::Pair(_) => Relation::AnyTwo,
            Sources::Base { .. } | Sources::Plan(_) | Sources::Same(_) => Relation::BeforeAndAfter,
        }
    }

    pub(super) fn readers_of_stdin(self) -> usize {
        match self {
            Sources::Pair(arguments) => arguments.iter().filter(|name| **name == STDIN).count(),
            Sources::Base { .. } => 0,
            Sources::Plan(plan) => usize::from(plan == STDIN),
            Sources::Same(arguments) => arguments.iter().filter(|name| *name == STDIN).count(),
        }
    }
}

/// Stdin can be read only once, and a broker may change between two readings.
async fn open_once(reader: &TopologyReader, arguments: &[String]) -> Result<Sides<Opened>> {
    let new = reader.open(arguments).await?;
    let old = Opened {
        definitions: new.definitions.clone(),
        sources: new.sources.clone(),
        vhost: new.vhost.clone(),
        contract: None,
    };
    Ok(Sides { old, new })
}

/// Anything but a plan would be the same at both moments, and so would never show a change.
async fn open_plan(reader: &TopologyReader, plan: &str) -> Result<Sides<Opened>> {
    let no_plan = || {
        error::bad_input(format!(
            "{} is no Terraform plan, so it has nothing to be compared with. \
             Name both sides, or pass --base REV",
            without_credentials(plan)
        ))
    };
    if is_address(plan) || is_module_file(plan) || Path::new(plan).is_dir() {
        return Err(no_plan());
    }
    // Stdin and a pipe can be read only once.
    let files = WithFile::read(Path::new(plan), &Disk)?;
    if contract::is_contract(&files.bytes) {
        return Err(no_plan());
    }
    let at = |moment| TopologyReader {
        moment,
        ..reader.clone()
    };
    let arguments = [plan.to_owned()];
    Ok(Sides {
        old: at(Moment::BeforePlan).open_from(&arguments, &files).await?,
        new: at(Moment::AfterPlan).open_from(&arguments, &files).await?,
    })
}

impl<'a> WithFile<'a> {
    /// Reads `path` from the work tree, or from stdin.
    pub fn read(path: &'a Path, files: &'a dyn Files) -> Result<WithFile<'a>> {
        Ok(WithFile {
            path,
            bytes: source::read(path, MAX_BYTES)?,
            files,
        })
    }
}

impl Files for WithFile<'_> {
    fn read(&self, path: &Path, limit: u64) -> Result<Vec<u8>> {
        if path == self.path {
            return Ok(self.bytes.clone());
        }
        self.files.read(path, limit)
    }

    fn kind(&self, path: &Path) -> Result<Option<FileKind>> {
        if path == self.path {
            return Ok(Some(FileKind::File));
        }
        self.files.kind(path)
    }

    fn list(&self, folder: &Path) -> Result<Vec<FolderEntry>> {
        self.files.list(folder)
    }

    fn identity(&self, path: &Path) -> PathBuf {
        self.files.identity(path)
    }
}
