//! A baseline: the findings that a system already had, which do not count against a change.

use crate::{
    analysis::lint::{Finding, grouping::Fingerprint},
    error,
    source::{self, Rewrite},
};
use anyhow::{Context, Result};
use serde::Deserialize;
use std::{
    collections::BTreeMap,
    fs::{self, Permissions},
    io::Write,
    iter,
    os::unix::fs::PermissionsExt,
    path::Path,
};

const FORMAT: &str = "routeproof-lint-baseline";
const FORMAT_VERSION: u64 = 1;
const MAX_BYTES: u64 = 256 << 20;

#[derive(Default)]
pub struct Baseline {
    /// How often each entry stands in the file. It hides that many findings, and no more.
    entries: BTreeMap<Fingerprint, usize>,
}

/// The keys that every version of the format has.
#[derive(Deserialize)]
struct Header {
    format: String,
    format_version: u64,
}

#[derive(Deserialize)]
struct Contents {
    findings: Vec<Fingerprint>,
}

impl Baseline {
    pub fn of<'f>(findings: impl IntoIterator<Item = &'f Finding>) -> Baseline {
        let mut baseline = Baseline::default();
        for finding in findings {
            baseline.add(Fingerprint::of(finding));
        }
        baseline
    }

    pub fn read(path: &Path) -> Result<Baseline> {
        if !path.try_exists().unwrap_or(true) {
            return Err(error::bad_input(format!(
                "there is no baseline {0}; `--write-baseline {0}` creates it",
                path.display()
            )));
        }
        let bytes = source::read(path, MAX_BYTES)?;
        parse(bytes).map_err(|why| error::bad_input(format!("{} {why}", path.display())))
    }

    /// Creates the file, or replaces an earlier baseline. If only one `vhost` was linted, the entries
    /// of the others stay in it.
    pub fn write(&self, path: &Path, vhost: Option<&str>) -> Result<()> {
        let refuse = |why: &str| {
            error::bad_input(format!("{} {why}. It was not overwritten", path.display()))
        };
        if path == Path::new(source::STDIN) {
            return Err(error::bad_input("--write-baseline needs a file, not -"));
        }
        if path.symlink_metadata().is_err() {
            return create(path, &self.text()?)
                .with_context(|| format!("cannot write {}", path.display()));
        }
        if !path.is_file() {
            return Err(refuse("is not a regular file"));
        }
        let old = source::read(path, MAX_BYTES)?;
        let mut merged = Baseline::default();
        if !old.is_empty() {
            merged = parse(old.clone()).map_err(|why| refuse(&why))?;
        }
        merged.entries.retain(|entry, _| !was_linted(entry, vhost));
        merged.entries.extend(self.entries.clone());
        Rewrite::prepare(path, &old, &merged.text()?)?.commit()
    }

    /// Uses up an entry for `finding`, if one is left.
    pub fn take(&mut self, finding: &Finding) -> bool {
        match self.entries.get_mut(&Fingerprint::of(finding)) {
            Some(left) if *left > 0 => {
                *left -= 1;
                true
            }
            _ => false,
        }
    }

    /// The entries that no finding has used up, apart from those of vhosts that were not linted.
    pub fn stale(&self, vhost: Option<&str>) -> Vec<Fingerprint> {
        self.each_entry()
            .filter(|entry| was_linted(entry, vhost))
            .cloned()
            .collect()
    }

    fn add(&mut self, entry: Fingerprint) {
        *self.entries.entry(entry).or_default() += 1;
    }

    fn each_entry(&self) -> impl Iterator<Item = &Fingerprint> {
        self.entries
            .iter()
            .flat_map(|(entry, &times)| iter::repeat_n(entry, times))
    }

    /// The entries are sorted and take a line each, so that a change is easy to review.
    fn text(&self) -> Result<String> {
        let mut lines = Vec::new();
        for entry in self.each_entry() {
            lines.push(format!("\n    {}", serde_json::to_string(entry)?));
        }
        Ok(format!(
            "{{\n  \"format\": \"{FORMAT}\",\n  \"format_version\": {FORMAT_VERSION},\n  \
             \"findings\": [{}\n  ]\n}}\n",
            lines.join(",")
        ))
    }
}

fn was_linted(entry: &Fingerprint, vhost: Option<&str>) -> bool {
    vhost.is_none_or(|vhost| entry.vhost == vhost)
}

/// An error finishes a sentence that starts with the name of the file. It quotes nothing, since the
/// file may have been named by mistake and hold a secret.
fn parse(bytes: Vec<u8>) -> Result<Baseline, String> {
    let text = source::decode(bytes).map_err(|why| format!("cannot be read: {why}"))?;
    let header = match serde_json::from_str::<Header>(&text) {
        Ok(header) if header.format == FORMAT => header,
        Err(error) if !error.is_data() => {
            return Err(format!("is no baseline: line {} is not JSON", error.line()));
        }
        _ => {
            return Err(format!(
                "is no baseline: it needs \"format\": \"{FORMAT}\" and a \"format_version\""
            ));
        }
    };
    if header.format_version != FORMAT_VERSION {
        return Err(format!(
            "has format version {}, and this routeproof reads version {FORMAT_VERSION}",
            header.format_version
        ));
    }
    let contents: Contents = serde_json::from_str(&text).map_err(|error| {
        format!(
            "is damaged at line {}: each of its \"findings\" needs a vhost, a code and an object",
            error.line()
        )
    })?;
    let mut baseline = Baseline::default();
    for entry in contents.findings {
        baseline.add(entry);
    }
    Ok(baseline)
}

/// The file appears whole or not at all.
fn create(path: &Path, text: &str) -> Result<()> {
    let path = std::path::absolute(path)?;
    let folder = path.parent().context("it has no folder")?;
    fs::create_dir_all(folder)?;
    // These are the permissions of any new file, from which the umask is taken.
    let mut new = tempfile::Builder::new()
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(folder)?;
    new.write_all(text.as_bytes())?;
    new.as_file().sync_all()?;
    new.persist_noclobber(&path)
        .map_err(|failure| failure.error)?;
    Ok(())
}
