//! `diff --base`: opens some sources as they are, and as they were at a git revision.
//!
//! An old side that lacks a file shows the loss of nothing in that file. So whatever could make it
//! smaller than it was is either mended here, or is an error.

use super::{git::Revision, sources::WithFile};
use crate::{
    analysis::diff::Sides,
    contract,
    error::{self, ErrorKind},
    glob::has_wildcard,
    progress::say,
    source::{self, Disk, FileKind, Files, Location, STDIN},
    text::some_of,
    topology::{Definitions, MAX_BYTES, formats::terraform::is_module_file},
    workflow::inputs::{DEFAULT_CONTRACT, Opened, TopologyReader, is_address},
};
use anyhow::Result;
use std::{
    collections::{BTreeSet, HashSet},
    ffi::OsStr,
    path::Path,
    sync::Arc,
};

/// With no `arguments` it takes the default contract.
pub async fn open(
    reader: &TopologyReader,
    revision: &str,
    arguments: &[String],
) -> Result<Sides<Opened>> {
    for argument in arguments {
        require_file(argument)?;
    }
    let new = reader.open(&expand_today(arguments)?).await?;
    let default = [DEFAULT_CONTRACT.to_owned()];
    let arguments = if arguments.is_empty() {
        &default[..]
    } else {
        arguments
    };
    let revision = Revision::find(revision, Path::new(&arguments[0]))?;
    let old = open_at(reader, &revision, arguments, &new)
        .await
        .map_err(|cause| {
            ErrorKind::of(&cause).because(format!("at {}: {cause:#}", revision.name))
        })?;
    Ok(Sides { old, new })
}

/// A glob that matches nothing stays, so that it is reported as a file that is missing.
fn expand_today(arguments: &[String]) -> Result<Vec<String>> {
    let mut expanded = Vec::new();
    for argument in arguments {
        let mut paths = paths_named(&Disk, argument)?;
        if paths.is_empty() {
            paths.push(argument.clone());
        }
        expanded.append(&mut paths);
    }
    Ok(expanded)
}

/// What `argument` names among `files`. A glob that the shell has left alone is expanded for each
/// side, so that it finds a file that has been deleted.
fn paths_named(files: &dyn Files, argument: &str) -> Result<Vec<String>> {
    if files.kind(Path::new(argument))?.is_some() {
        return Ok(vec![argument.to_owned()]);
    }
    if !has_wildcard(argument) {
        return Ok(Vec::new());
    }
    let found = source::find(files, Path::new(""), argument).map_err(error::bad_input)?;
    let readable = found.iter().filter(|entry| entry.kind != FileKind::Other);
    Ok(readable
        .map(|entry| entry.path.display().to_string())
        .collect())
}

/// Opens `arguments` as they were at `revision`. `today` is the same from the work tree.
async fn open_at(
    reader: &TopologyReader,
    revision: &Revision,
    arguments: &[String],
    today: &Opened,
) -> Result<Opened> {
    let new_contract = with_new_contract(revision, today)?;
    let files: &dyn Files = match &new_contract {
        Some(files) => files,
        None => revision,
    };
    let mut old_arguments = Vec::new();
    let mut missing = Vec::new();
    for argument in arguments {
        let mut paths = paths_named(files, argument)?;
        if paths.is_empty() {
            missing.push(argument);
        }
        old_arguments.append(&mut paths);
    }
    old_arguments.extend(deleted_from_a_shell_glob(revision, arguments, today)?);
    if old_arguments.is_empty() {
        return Err(revision.missing(Path::new(&arguments[0])));
    }
    for argument in &old_arguments {
        require_files_in_contract(files, argument)?;
    }

    let mut opened = reader.open_from(&old_arguments, files).await?;
    let new_files = files_new_since(revision, &today.definitions)?;
    require_none_ignored(revision, &new_files)?;
    if !missing.is_empty() {
        require_none_renamed(revision, &missing, &new_files)?;
    }
    rename(&mut opened.definitions, &revision.name);
    Ok(opened)
}

/// The pull request that brings the first contract can still be compared.
fn with_new_contract<'a>(
    revision: &'a Revision,
    today: &'a Opened,
) -> Result<Option<WithFile<'a>>> {
    let Some(path) = today.contract.as_ref().and_then(|contract| contract.path()) else {
        return Ok(None);
    };
    if !revision.lacks(path)? {
        return Ok(None);
    }
    say(&format!(
        "note: {} is new since {}, so it stands for both sides",
        path.display(),
        revision.name
    ));
    WithFile::read(path, revision).map(Some)
}

/// A shell expands `k8s/*.yaml` to today's files. So if the `arguments` are all the files of some
/// folder with some extension, those of that kind that have been deleted belong to the old side.
fn deleted_from_a_shell_glob(
    revision: &Revision,
    arguments: &[String],
    today: &Opened,
) -> Result<Vec<String>> {
    let contract = today.contract.as_ref().and_then(|contract| contract.path());
    let mut named: HashSet<&Path> = arguments.iter().map(Path::new).collect();
    named.retain(|path| path.is_file() && Some(*path) != contract);
    let kinds: BTreeSet<(&Path, &OsStr)> = named
        .iter()
        .filter_map(|path| Some((path.parent()?, path.extension()?)))
        .collect();

    let mut added = Vec::new();
    for (folder, extension) in kinds {
        let mut deleted = files_in(revision, folder, extension)?;
        deleted.retain(|file| !Path::new(file).exists());
        if deleted.is_empty() {
            continue;
        }
        let siblings = files_in(&Disk, folder, extension)?;
        let are_all_named = siblings.iter().all(|file| named.contains(Path::new(file)));
        // One definitions file is a whole topology, and the one beside it is often another's.
        let is_lone_json = arguments.len() == 1 && extension == "json";
        let names = some_of(&deleted);
        if are_all_named && !is_lone_json {
            say(&format!(
                "note: the old side also has {names}, deleted since {}",
                revision.name
            ));
            added.append(&mut deleted);
        } else {
            say(&format!(
                "warning: the old side lacks {names}, deleted since {}. If that was a source too, \
                 name the folder or put the glob in quotes",
                revision.name
            ));
        }
    }
    Ok(added)
}

/// The files that a shell would find for `folder/*.extension`.
fn files_in(files: &dyn Files, folder: &Path, extension: &OsStr) -> Result<Vec<String>> {
    if files.kind(folder)? != Some(FileKind::Folder) {
        return Ok(Vec::new());
    }
    let mut entries = files.list(folder)?;
    entries.retain(|entry| {
        entry.kind == FileKind::File
            && !entry.name.starts_with('.')
            && entry.path.extension() == Some(extension)
    });
    let paths = entries.iter().map(|entry| entry.path.display().to_string());
    Ok(paths.collect())
}

/// The files from which today's topology is taken, and that the revision lacks.
fn files_new_since<'d>(revision: &Revision, today: &'d Definitions) -> Result<Vec<&'d Path>> {
    let others = today.hosts.others.iter().map(|other| &other.definitions);
    let mut new_files = Vec::new();
    for file in others.chain([today]).flat_map(|broker| &broker.files) {
        let path = Path::new(file);
        if path.is_file() && revision.lacks(path)? {
            new_files.push(path);
        }
    }
    Ok(new_files)
}

/// A file that git ignores, such as a rendered chart, was probably there at the revision too.
fn require_none_ignored(revision: &Revision, new_files: &[&Path]) -> Result<()> {
    if new_files.is_empty() {
        return Ok(());
    }
    let ignored = revision.ignored(new_files)?;
    if ignored.is_empty() {
        return Ok(());
    }
    Err(error::bad_input(format!(
        "git ignores {}, so no revision has that part of the topology. Commit it, leave it out of \
         the sources, or make it for both sides and run `routeproof diff OLD NEW`",
        list_of(&ignored)
    )))
}

/// The `missing` arguments are new if nothing has gone from the repository that they could have been.
fn require_none_renamed(
    revision: &Revision,
    missing: &[&String],
    new_files: &[&Path],
) -> Result<()> {
    let extensions = new_files.iter().filter_map(|file| file.extension());
    let deleted = revision.deleted_and_unread(&extensions.collect());
    let missing = some_of(missing);
    if deleted.is_empty() {
        say(&format!("note: new since {}: {missing}", revision.name));
        return Ok(());
    }
    Err(error::bad_input(format!(
        "{missing} does not exist in that revision, and may be {} under another name. Name a \
         folder or a contract that holds the sources of both sides",
        list_of(&deleted)
    )))
}

fn list_of(paths: &[&Path]) -> String {
    some_of(&Vec::from_iter(paths.iter().map(|path| path.display())))
}

fn require_files_in_contract(files: &dyn Files, argument: &str) -> Result<()> {
    let path = Path::new(argument);
    if is_module_file(argument) || files.kind(path)? != Some(FileKind::File) {
        return Ok(());
    }
    let bytes = files.read(path, MAX_BYTES)?;
    if contract::is_contract(&bytes) {
        for source in contract::parse(argument, bytes)?.definitions {
            require_file(&source.text)?;
        }
    }
    Ok(())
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

/// Says in every location that it is one of an old file, whose lines are not today's.
fn rename(definitions: &mut Definitions, revision: &str) {
    for other in &definitions.hosts.others {
        if other.definitions.files.iter().any(|file| is_address(file)) {
            say(&format!(
                "note: a broker has no revisions, so the host {} is taken as it is today on both sides",
                other.host
            ));
        }
    }
    definitions.relocate(&|location: &mut Location| {
        location.file = format!("{revision}:{}", location.file).into();
    });
    definitions.source = format!("{revision}:{}", definitions.source);
    let users = Arc::new(definitions.users.clone());
    for topology in &mut definitions.vhosts {
        topology.source.clone_from(&definitions.source);
        topology.users = users.clone();
    }
}
