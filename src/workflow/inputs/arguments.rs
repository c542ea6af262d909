//! Turns TOPOLOGY arguments, and a contract's `definitions`, into files, folders and addresses.

use super::is_address;
use crate::{
    contract::{Contract, Setting},
    error,
    glob::has_wildcard,
    source::{self, FileKind, Files, STDIN},
    topology::MAX_BYTES,
};
use anyhow::Result;
use std::path::{Path, PathBuf};

pub enum Input {
    Address(String),
    Folder(PathBuf),
    /// Stdin and a pipe can be read only once, so a file is read as soon as it is named.
    File {
        path: PathBuf,
        bytes: Vec<u8>,
    },
}

/// An argument is never a glob, since the shell has had its turn.
pub fn of_argument(files: &dyn Files, argument: &str) -> Result<Input> {
    if is_address(argument) {
        return Ok(Input::Address(argument.to_owned()));
    }
    of_path(files, Path::new(argument))
}

/// What `entries` name, which are written in `contract`.
pub fn of_contract(
    files: &dyn Files,
    contract: &Contract,
    entries: &[Setting],
) -> Result<Vec<Input>> {
    let mut inputs = Vec::new();
    for entry in entries {
        if entry.text == STDIN || is_address(&entry.text) {
            inputs.push(of_argument(files, &entry.text)?);
        } else if has_wildcard(&entry.text) {
            for path in matches(files, contract, entry)? {
                inputs.push(of_path(files, &path)?);
            }
        } else {
            inputs.push(of_path(files, &contract.resolve(&entry.text))?);
        }
    }
    Ok(inputs)
}

pub fn require_one_stdin<'a>(arguments: impl IntoIterator<Item = &'a String>) -> Result<()> {
    if arguments
        .into_iter()
        .filter(|argument| *argument == STDIN)
        .count()
        > 1
    {
        return Err(error::bad_input("only one input can come from stdin"));
    }
    Ok(())
}

fn matches(files: &dyn Files, contract: &Contract, glob: &Setting) -> Result<Vec<PathBuf>> {
    let refuse = |why: String| error::bad_input(format!("{}: {why}", glob.location));
    let found = source::find(files, &contract.resolve(""), &glob.text)
        .map_err(|why| refuse(format!("cannot read `{}`: {why}", glob.text)))?;
    let mut paths = Vec::new();
    for entry in found {
        let is_contract = contract.files.iter().any(|file| file.path == entry.path);
        if entry.kind != FileKind::Other && !is_contract {
            paths.push(entry.path);
        }
    }
    if paths.is_empty() {
        return Err(refuse(format!("`{}` matches no file", glob.text)));
    }
    Ok(paths)
}

fn of_path(files: &dyn Files, path: &Path) -> Result<Input> {
    if path != Path::new(STDIN) && files.kind(path)? == Some(FileKind::Folder) {
        return Ok(Input::Folder(path.to_owned()));
    }
    Ok(Input::File {
        path: path.to_owned(),
        bytes: files.read(path, MAX_BYTES)?,
    })
}
