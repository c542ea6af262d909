//! The recording's file: the committed one that `--check` reads, and writing a new one.

use crate::{
    error,
    source::{self, Rewrite},
    topology::{
        self, MAX_BYTES, Vars,
        formats::{
            definitions::{Resemblance, resemblance},
            recording::{Entries, KEY},
        },
    },
    unix,
};
use anyhow::{Context, Result};
use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
};

/// Where a recording goes that may lack something.
pub fn partial_path(path: &Path) -> PathBuf {
    path.with_added_extension("partial")
}

/// Refuses, before anything is run, a path to which no recording should be written.
pub fn require_replaceable(path: &Path) -> Result<()> {
    let shown = path.display();
    if path == Path::new(source::STDIN) || path.file_name().is_none() || path.is_dir() {
        return Err(error::bad_input(format!(
            "--output needs the name of a file, and {shown} is none"
        )));
    }
    if !path.exists() {
        return Ok(());
    }
    let text = source::decode(source::read(path, MAX_BYTES)?).unwrap_or_default();
    if resemblance(&text) == Resemblance::Definitions && !text.contains(&format!("\"{KEY}\"")) {
        return Err(error::bad_input(format!(
            "{shown} holds definitions and is no recording, so it was not replaced. \
             Name another file with --output"
        )));
    }
    Ok(())
}

/// The entries of the recording with which a run is to be compared.
pub fn read_committed(path: &Path) -> Result<Entries> {
    let name = path.display().to_string();
    if !path.exists() {
        return Err(error::bad_input(format!(
            "there is no recording {name} to check. Make it by the same command without --check"
        )));
    }
    let bytes = source::read(path, MAX_BYTES)?;
    let definitions = topology::parse(&name, bytes.clone(), &Vars::new())?;
    let vhosts = definitions.vhosts.iter();
    let recording = vhosts
        .flat_map(|topology| &topology.recorded.recordings)
        .next();
    let fault = match recording {
        None => format!("is no recording: it has no `{KEY}`"),
        Some(recording) if !recording.is_complete => "is a partial recording".to_owned(),
        Some(_) => match Entries::parse(&source::decode(bytes).unwrap_or_default()) {
            Ok(entries) => return Ok(entries),
            Err(cause) => format!("is not plain JSON, as `record` writes it: {cause}"),
        },
    };
    Err(error::bad_input(format!("{name} {fault}. Record it again")))
}

/// The file is whole at every moment.
pub fn write(path: &Path, text: &str) -> Result<()> {
    if let Ok(old) = fs::read(path) {
        return Rewrite::prepare(path, &old, text)?.commit();
    }
    let create = || -> Result<()> {
        let folder = path.parent().filter(|folder| *folder != Path::new(""));
        let folder = folder.unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        let mut new = tempfile::Builder::new()
            .permissions(unix::usual_file_permissions())
            .tempfile_in(folder)?;
        new.write_all(text.as_bytes())?;
        new.as_file().sync_all()?;
        new.persist(path).map_err(|failure| failure.error)?;
        Ok(())
    };
    create().with_context(|| format!("cannot write {}", path.display()))
}
