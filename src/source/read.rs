//! Reads a file or stdin, up to a limit.

use crate::error;
use anyhow::Result;
use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

/// The path that stands for standard input.
pub const STDIN: &str = "-";

/// How standard input is named to people.
pub const STDIN_NAME: &str = "<stdin>";

/// Reads a file, or stdin for `-`, and refuses one of more than `limit` bytes.
pub fn read(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let contents = if path == Path::new(STDIN) {
        read_up_to(io::stdin(), limit)
    } else {
        read_file_up_to(path, limit)
    };
    match contents {
        Ok(Some(bytes)) => Ok(bytes),
        Ok(None) => Err(error::bad_input(format!(
            "{} is larger than the limit of {} MiB",
            path.display(),
            limit >> 20
        ))),
        Err(cause) => Err(error::bad_input(format!(
            "cannot read {}: {cause}",
            path.display()
        ))),
    }
}

/// A file that is known to be too large is not read at all.
fn read_file_up_to(path: &Path, limit: u64) -> io::Result<Option<Vec<u8>>> {
    let file = File::open(path)?;
    if file.metadata()?.len() > limit {
        return Ok(None);
    }
    read_up_to(file, limit)
}

/// `None` if there are more than `limit` bytes.
fn read_up_to(reader: impl Read, limit: u64) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    reader.take(limit + 1).read_to_end(&mut bytes)?;
    Ok((bytes.len() as u64 <= limit).then_some(bytes))
}
