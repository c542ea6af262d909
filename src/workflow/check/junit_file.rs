//! The file that `--junit` names.

use crate::{error, judge::Verdict, report::verdict::junit};
use anyhow::{Context, Result};
use std::{
    fs::{self, File},
    io::{BufWriter, Write},
    path::Path,
};

/// Removes the report of an earlier run, so that a run which ends early leaves no stale pass. Any other
/// file is refused: a slip such as `--junit pom.xml` must not destroy it.
pub fn remove_earlier_report(path: &Path) -> Result<()> {
    if !path.is_file() {
        return Ok(());
    }
    let cannot = || format!("cannot replace {}", path.display());
    let contents = fs::read(path).with_context(cannot)?;
    if !contents.is_empty() && !is_junit(&String::from_utf8_lossy(&contents)) {
        return Err(error::bad_input(format!(
            "--junit would overwrite {}, which is not a JUnit report",
            path.display()
        )));
    }
    // A link, such as /dev/stdout, stays where it is.
    if path.is_symlink() {
        fs::write(path, "")
    } else {
        fs::remove_file(path)
    }
    .with_context(cannot)
}

/// Whether `text` is XML whose first element is `testsuites` or `testsuite`.
fn is_junit(text: &str) -> bool {
    let mut tags = text.trim_start_matches('\u{feff}').trim_start().split('<');
    tags.next() == Some("")
        && tags
            .find(|tag| !tag.starts_with(['?', '!']))
            .is_some_and(|tag| tag.starts_with("testsuite"))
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
