//! An append-only JSON Lines file in which each record holds the digest of the one before.

use crate::{
    history::{FORMAT_VERSION, sha256},
    unix,
};
use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::{
    fs::File,
    io::{BufRead, BufReader, Read, Write},
    path::{Path, PathBuf},
};

/// The fields that every line starts with.
#[derive(Serialize, Deserialize)]
struct Link {
    format_version: u32,
    seq: u64,
    prev_sha256: String,
    /// The digest of the lines between the previous record and this one, which a crash tore.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    torn_sha256: Option<String>,
}

/// Where the next record attaches.
struct End {
    seq: u64,
    digest: String,
    /// Lines since the last record that are not records, each with its newline.
    torn: Vec<u8>,
    lacks_newline: bool,
}

impl End {
    fn next_link(&self) -> Link {
        let torn_sha256 = (!self.torn.is_empty()).then(|| sha256(&self.torn));
        Link {
            format_version: FORMAT_VERSION,
            seq: self.seq + 1,
            prev_sha256: self.digest.clone(),
            torn_sha256,
        }
    }

    fn pass(&mut self, seq: u64, line: &[u8]) {
        (self.seq, self.digest) = (seq, sha256(line));
        self.torn.clear();
    }
}

pub struct Contents<T> {
    pub records: Vec<T>,
    /// Where and how the chain is broken.
    pub faults: Vec<String>,
    /// The numbers of torn lines that a later record accounts for.
    pub torn_lines: Vec<usize>,
    /// The number of a torn line that no record follows yet.
    pub torn_end: Option<usize>,
    end: End,
}

/// Reads every record that can be read. It fails only if the file cannot be read or is in a newer format.
pub fn read<T: DeserializeOwned>(path: &Path) -> Result<Contents<T>> {
    let failed = || format!("cannot read {}", path.display());
    if !path.metadata().with_context(failed)?.is_file() {
        bail!("{} is not a regular file", path.display());
    }
    let file = File::open(path).with_context(failed)?;
    let length = file.metadata().with_context(failed)?.len();
    let mut reader = BufReader::with_capacity(1 << 16, file.take(length));
    let end = End {
        seq: 0,
        digest: "0".repeat(64),
        torn: Vec::new(),
        lacks_newline: false,
    };
    let mut contents = Contents {
        records: Vec::new(),
        faults: Vec::new(),
        torn_lines: Vec::new(),
        torn_end: None,
        end,
    };
    let mut line = Vec::new();
    for number in 1.. {
        line.clear();
        if reader.read_until(b'\n', &mut line).with_context(failed)? == 0 {
            break;
        }
        contents.end.lacks_newline = line.pop_if(|last| *last == b'\n').is_none();
        contents.take(number, &line).with_context(failed)?;
    }
    Ok(contents)
}

impl<T: DeserializeOwned> Contents<T> {
    fn take(&mut self, number: usize, line: &[u8]) -> Result<()> {
        let Ok(link) = serde_json::from_slice::<Link>(line) else {
            self.end.torn.extend(line.iter().chain(b"\n"));
            self.torn_end.get_or_insert(number);
            return Ok(());
        };
        if link.format_version > FORMAT_VERSION {
            bail!(
                "line {number} is in {}",
                newer_format(link.format_version.into())
            );
        }
        let (expected, torn_line) = (self.end.next_link(), self.torn_end.take());
        if link.torn_sha256 != expected.torn_sha256 {
            self.faults.push(format!(
                "line {}: record {} is damaged",
                torn_line.unwrap_or(number),
                expected.seq
            ));
        } else if link.seq != expected.seq {
            self.faults.push(format!(
                "line {number}: record {} stands where record {} belongs",
                link.seq, expected.seq
            ));
        } else if link.prev_sha256 != expected.prev_sha256 {
            let (seq, before) = (link.seq, self.end.seq);
            self.faults.push(format!(
                "line {number}: record {seq} does not follow from record {before}; one was edited"
            ));
        } else {
            self.torn_lines.extend(torn_line);
        }
        match serde_json::from_slice(line) {
            Ok(record) => self.records.push(record),
            Err(_) => self.faults.push(format!(
                "line {number}: record {} lacks a field or has a wrong one",
                link.seq
            )),
        }
        self.end.pass(link.seq.min(u64::MAX / 2), line);
        Ok(())
    }
}

pub fn newer_format(version: u64) -> String {
    format!(
        "format {version}, which is newer than this routeproof reads ({FORMAT_VERSION}); upgrade routeproof"
    )
}

pub struct Writer {
    path: PathBuf,
    file: File,
    end: End,
    pending: Vec<u8>,
    /// After a failed write the end of the file is unknown, so nothing more may be added.
    failure: Option<String>,
}

impl Writer {
    /// Opens or creates the file. The caller holds the folder's lock, and fsyncs the folder.
    pub fn open<T: DeserializeOwned>(path: &Path) -> Result<(Writer, Contents<T>)> {
        let file = File::options().append(true).create(true).open(path);
        let file = file.with_context(|| format!("cannot write {}", path.display()))?;
        let mut contents = read(path)?;
        let end = End {
            digest: contents.end.digest.clone(),
            torn: std::mem::take(&mut contents.end.torn),
            ..contents.end
        };
        Ok((
            Writer {
                path: path.to_owned(),
                file,
                end,
                pending: Vec::new(),
                failure: None,
            },
            contents,
        ))
    }

    /// Queues a record. It is on disk after the next [`Writer::sync`].
    pub fn append(&mut self, record: &impl Serialize) {
        #[derive(Serialize)]
        struct Line<'a, T> {
            #[serde(flatten)]
            link: Link,
            #[serde(flatten)]
            record: &'a T,
        }
        if std::mem::take(&mut self.end.lacks_newline) {
            self.pending.push(b'\n');
        }
        let start = self.pending.len();
        if let Err(error) = serde_json::to_writer(
            &mut self.pending,
            &Line {
                link: self.end.next_link(),
                record,
            },
        ) {
            self.failure.get_or_insert(error.to_string());
        }
        self.end.pass(self.end.seq + 1, &self.pending[start..]);
        self.pending.push(b'\n');
    }

    /// Fails if the disk has no room for another record.
    pub fn reserve(&self) -> Result<()> {
        unix::reserve(&self.file, 8 << 10)
            .with_context(|| format!("cannot write {}", self.path.display()))
    }

    pub fn sync(&mut self) -> Result<()> {
        if self.failure.is_none() && !self.pending.is_empty() {
            let written = self
                .file
                .write_all(&self.pending)
                .and_then(|()| self.file.sync_data());
            self.failure = written.err().map(|error| error.to_string());
        }
        self.pending.clear();
        match &self.failure {
            Some(why) => bail!("cannot write {}: {why}", self.path.display()),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    fn add(path: &Path, number: u64) {
        let (mut writer, _) = Writer::open::<Value>(path).unwrap();
        writer.append(&json!({"number": number}));
        writer.sync().unwrap();
    }

    #[test]
    fn a_file_cut_at_any_byte_keeps_its_bytes_and_carries_on() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("chain");
        (1..=2).for_each(|number| add(&path, number));
        let whole = std::fs::read(&path).unwrap();
        for length in 0..whole.len() {
            std::fs::write(&path, &whole[..length]).unwrap();
            add(&path, 3);
            let contents = read::<Value>(&path).unwrap();
            assert!(std::fs::read(&path).unwrap().starts_with(&whole[..length]));
            assert_eq!(
                (contents.faults, contents.torn_end),
                (vec![], None),
                "cut at {length}"
            );
            assert_eq!(contents.records.last().unwrap()["number"], 3);
            let on_boundary = length == 0 || whole[length] == b'\n' || whole[length - 1] == b'\n';
            assert_eq!(contents.torn_lines.is_empty(), on_boundary);
        }
    }

    #[test]
    fn an_edit_is_traced_to_its_record() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("chain");
        (1..=3).for_each(|number| add(&path, number));
        std::fs::write(
            &path,
            std::fs::read_to_string(&path)
                .unwrap()
                .replace("\"number\":2", "\"number\":9"),
        )
        .unwrap();
        let faults = read::<Value>(&path).unwrap().faults;
        assert_eq!(
            faults,
            ["line 3: record 3 does not follow from record 2; one was edited"]
        );
    }
}
