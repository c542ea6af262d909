//! The file that `--junit` names.

use crate::{error, judge::Verdict, report::verdict::junit};
use anyhow::{Context, Result};
use std::{
    fs::{self, File},
    io::{BufWriter, Write},
    path::Path,
};

/// A slip such as `check --junit routes.toml` would otherwise destroy the contract.
pub fn refuse_to_overwrite_other_file(path: &Path) -> Result<()> {
    if path.is_file()
        && let Ok(contents) = fs::read(path)
        && !contents.is_empty()
        && !contents.starts_with(b"<")
    {
        return Err(error::bad_input(format!(
            "--junit would overwrite {}, which is not XML",
            path.display()
        )));
    }
    Ok(())
}

pub fn write(path: &Path, verdict: &Verdict) -> Result<()> {
    create_and_write(path, verdict).with_context(|| format!("cannot write {}", path.display()))
}

fn create_and_write(path: &Path, verdict: &Verdict) -> Result<()> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    let mut file = BufWriter::new(File::create(path)?);
    junit::write(verdict, &mut file)?;
    Ok(file.flush()?)
}
