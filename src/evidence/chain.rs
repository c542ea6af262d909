//! An append-only JSON Lines file in which each record holds the digest of the one before.
//!
//! A crash can leave half a line at the end of the file. Such a torn line is never removed: the
//! next record holds its digest too, so that a crash can be told from an edit.

use super::ZERO_DIGEST;
use crate::{
    history::{FORMAT_VERSION, sha256},
    unix,
};
use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use sha2::{Digest, Sha256};
use std::{
    fs::File,
    io::{BufRead, BufReader, Read, Write},
    path::{Path, PathBuf},
};

const READ_BUFFER_BYTES: usize = 64 * 1024;

/// No record is nearly this long, so a longer line is not read into memory.
const MAX_LINE_BYTES: usize = 256 << 20;

/// The room on the disk that [`Writer::reserve`] asks for.
const RESERVED_BYTES: u64 = 8 * 1024;

/// A damaged file may hold any sequence number. Counting on from this one cannot overflow.
const MAX_SEQ: u64 = u64::MAX / 2;

/// The fields that every line starts with, and that tie it to the line before.
#[derive(Serialize, Deserialize)]
struct LineHeader {
    format_version: u32,
    seq: u64,
    prev_sha256: String,
    /// The digest of the torn lines between the previous record and this one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    torn_sha256: Option<String>,
}

/// A line as it is written.
#[derive(Serialize)]
struct Line<'a, T> {
    #[serde(flatten)]
    header: LineHeader,
    #[serde(flatten)]
    record: &'a T,
}

/// The end of a chain: all that is needed to write or check the next record.
struct ChainEnd {
    last_seq: u64,
    last_digest: String,
    /// The digest so far of the torn lines since the last record, each with its newline.
    torn: Option<Sha256>,
    lacks_newline: bool,
}

impl ChainEnd {
    fn of_empty_file() -> ChainEnd {
        ChainEnd {
            last_seq: 0,
            last_digest: ZERO_DIGEST.to_owned(),
            torn: None,
            lacks_newline: false,
        }
    }

    fn next_header(&self) -> LineHeader {
        LineHeader {
            format_version: FORMAT_VERSION,
            seq: self.last_seq + 1,
            prev_sha256: self.last_digest.clone(),
            torn_sha256: self.torn.clone().map(|torn| hex::encode(torn.finalize())),
        }
    }

    fn move_past(&mut self, seq: u64, line: &[u8]) {
        self.last_seq = seq;
        self.last_digest = sha256(line);
        self.torn = None;
    }

    fn add_torn(&mut self, bytes: &[u8]) {
        self.torn.get_or_insert_default().update(bytes);
    }
}

/// A place at which a chain is broken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ChainFault {
    pub line: usize,
    /// The sequence number of the record that is at fault.
    pub seq: u64,
    pub kind: ChainFaultKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChainFaultKind {
    /// The line is not a record, and the next record does not account for it as a torn line.
    Damaged,
    /// Another sequence number was due, so records were removed, added or moved.
    OutOfOrder { expected_seq: u64 },
    /// The record does not hold the digest of the one before, so one of the two was edited.
    WrongDigest { previous_seq: u64 },
    /// The record lacks a field or has one of the wrong type.
    WrongFields,
}

/// What is wrong with a file, or was left in it by a crash.
#[derive(Default)]
pub struct Damage {
    pub faults: Vec<ChainFault>,
    /// The numbers of the torn lines that a later record accounts for.
    pub torn_lines: Vec<usize>,
    /// The number of a torn line that no record follows yet.
    pub torn_end: Option<usize>,
}

pub struct Contents<T> {
    pub records: Vec<T>,
    pub damage: Damage,
}

/// A file was written by a later routeproof, in the format with this number.
#[derive(Debug, thiserror::Error)]
#[error(
    "format {0}, which is newer than this routeproof reads ({FORMAT_VERSION}); upgrade routeproof"
)]
pub struct NewerFormat(pub u64);

/// Reads every record that can be read. A broken chain is no error: this fails only if the file
/// cannot be read or is in a newer format.
pub fn read<T: DeserializeOwned>(path: &Path) -> Result<Contents<T>> {
    Ok(Reader::read_file(path)?.contents)
}

/// What has been read of a file so far.
struct Reader<T> {
    contents: Contents<T>,
    end: ChainEnd,
}

impl<T: DeserializeOwned> Reader<T> {
    fn read_file(path: &Path) -> Result<Reader<T>> {
        let cannot_read = || format!("cannot read {}", path.display());
        // Opening a named pipe would wait for ever.
        if !path.metadata().with_context(cannot_read)?.is_file() {
            bail!("{} is not a regular file", path.display());
        }
        let mut reader = Reader {
            contents: Contents {
                records: Vec::new(),
                damage: Damage::default(),
            },
            end: ChainEnd::of_empty_file(),
        };
        reader.read_lines(path).with_context(cannot_read)?;
        Ok(reader)
    }

    /// Stops at the length that the file had when it was opened, even if it grows meanwhile.
    fn read_lines(&mut self, path: &Path) -> Result<()> {
        let file = File::open(path)?;
        let length = file.metadata()?.len();
        let mut input = BufReader::with_capacity(READ_BUFFER_BYTES, file.take(length));
        let mut line = Vec::new();
        let mut number = 0;
        while !input.fill_buf()?.is_empty() {
            number += 1;
            self.fetch_line(&mut input, number, &mut line)?;
            self.read_line(number, &line)?;
            line.clear();
        }
        Ok(())
    }

    /// Puts the next line into `line`, without its newline.
    ///
    /// A crash can leave any number of zero bytes, and no record has one. So a line with a zero
    /// goes into the digest of torn lines piece by piece, and `line` is left empty.
    fn fetch_line(
        &mut self,
        input: &mut impl BufRead,
        number: usize,
        line: &mut Vec<u8>,
    ) -> Result<()> {
        let mut is_torn = false;
        loop {
            let start = line.len();
            let mut piece = input.by_ref().take(READ_BUFFER_BYTES as u64);
            let is_end_of_file = piece.read_until(b'\n', line)? == 0;
            self.end.lacks_newline = line.pop_if(|last| *last == b'\n').is_none();
            is_torn = is_torn || line[start..].contains(&0);
            if is_torn {
                self.end.add_torn(line);
                line.clear();
            }
            if line.len() > MAX_LINE_BYTES {
                bail!("line {number} is longer than {} MiB", MAX_LINE_BYTES >> 20);
            }
            if is_end_of_file || !self.end.lacks_newline {
                return Ok(());
            }
        }
    }

    fn read_line(&mut self, number: usize, line: &[u8]) -> Result<()> {
        let Ok(header) = serde_json::from_slice::<LineHeader>(line) else {
            self.end.add_torn(line);
            self.end.add_torn(b"\n");
            self.contents.damage.torn_end.get_or_insert(number);
            return Ok(());
        };
        if header.format_version > FORMAT_VERSION {
            let format = NewerFormat(header.format_version.into());
            bail!("line {number} is in {format}");
        }
        let torn_line = self.contents.damage.torn_end.take();
        match self.fault_in(&header, number, torn_line) {
            Some(fault) => self.contents.damage.faults.push(fault),
            None => self.contents.damage.torn_lines.extend(torn_line),
        }
        match serde_json::from_slice(line) {
            Ok(record) => self.contents.records.push(record),
            Err(_) => self.contents.damage.faults.push(ChainFault {
                line: number,
                seq: header.seq,
                kind: ChainFaultKind::WrongFields,
            }),
        }
        self.end.move_past(header.seq.min(MAX_SEQ), line);
        Ok(())
    }

    /// Compares the header on line `number` with the one that is due. `torn_line` is the first of
    /// the torn lines just before it.
    fn fault_in(
        &self,
        header: &LineHeader,
        number: usize,
        torn_line: Option<usize>,
    ) -> Option<ChainFault> {
        let expected = self.end.next_header();
        if header.torn_sha256 != expected.torn_sha256 {
            return Some(ChainFault {
                line: torn_line.unwrap_or(number),
                seq: expected.seq,
                kind: ChainFaultKind::Damaged,
            });
        }
        let kind = if header.seq != expected.seq {
            ChainFaultKind::OutOfOrder {
                expected_seq: expected.seq,
            }
        } else if header.prev_sha256 != expected.prev_sha256 {
            ChainFaultKind::WrongDigest {
                previous_seq: self.end.last_seq,
            }
        } else {
            return None;
        };
        Some(ChainFault {
            line: number,
            seq: header.seq,
            kind,
        })
    }
}

/// Appends records to a chain.
pub(super) struct Writer {
    path: PathBuf,
    file: File,
    end: ChainEnd,
    /// The lines that wait for the next [`Writer::sync`].
    pending: Vec<u8>,
    /// Why a write failed. After that the end of the file is unknown, so nothing more is added.
    failure: Option<String>,
}

impl Writer {
    /// Opens or creates the file, and gives what it holds so far. The caller holds the folder's
    /// lock, and fsyncs the folder.
    pub fn open<T: DeserializeOwned>(path: &Path) -> Result<(Writer, Contents<T>)> {
        let file = File::options()
            .append(true)
            .create(true)
            .open(path)
            .with_context(|| format!("cannot write {}", path.display()))?;
        let Reader { contents, end } = Reader::read_file(path)?;
        let writer = Writer {
            path: path.to_owned(),
            file,
            end,
            pending: Vec::new(),
            failure: None,
        };
        Ok((writer, contents))
    }

    /// Queues a record. It is on disk after the next [`Writer::sync`].
    pub fn append(&mut self, record: &impl Serialize) {
        if self.end.lacks_newline {
            self.pending.push(b'\n');
            self.end.lacks_newline = false;
        }
        let line = Line {
            header: self.end.next_header(),
            record,
        };
        let start = self.pending.len();
        if let Err(error) = serde_json::to_writer(&mut self.pending, &line) {
            self.failure.get_or_insert(error.to_string());
        }
        self.end.move_past(line.header.seq, &self.pending[start..]);
        self.pending.push(b'\n');
    }

    /// Fails if the disk has no room for another record.
    pub fn reserve(&self) -> Result<()> {
        unix::reserve(&self.file, RESERVED_BYTES)
            .with_context(|| format!("cannot write {}", self.path.display()))
    }

    /// Writes and fsyncs the queued records. Once this has failed, it always fails.
    pub fn sync(&mut self) -> Result<()> {
        if self.failure.is_none()
            && !self.pending.is_empty()
            && let Err(error) = self.write_pending()
        {
            self.failure = Some(error.to_string());
        }
        self.pending.clear();
        match &self.failure {
            Some(cause) => bail!("cannot write {}: {cause}", self.path.display()),
            None => Ok(()),
        }
    }

    fn write_pending(&mut self) -> std::io::Result<()> {
        self.file.write_all(&self.pending)?;
        self.file.sync_data()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};
    use std::fs;

    fn append_number(path: &Path, number: u64) {
        let (mut writer, _) = Writer::open::<Value>(path).unwrap();
        writer.append(&json!({"number": number}));
        writer.sync().unwrap();
    }

    /// The faults of a chain of three records, after `edit` has changed its lines.
    fn faults_after(edit: impl FnOnce(&mut Vec<String>)) -> Vec<ChainFault> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("chain");
        for number in 1..=3 {
            append_number(&path, number);
        }
        let text = fs::read_to_string(&path).unwrap();
        let mut lines = text.lines().map(str::to_owned).collect();
        edit(&mut lines);
        fs::write(&path, lines.join("\n")).unwrap();
        read::<Value>(&path).unwrap().damage.faults
    }

    fn fault(line: usize, seq: u64, kind: ChainFaultKind) -> ChainFault {
        ChainFault { line, seq, kind }
    }

    #[test]
    fn a_file_cut_at_any_byte_keeps_its_bytes_and_carries_on() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("chain");
        append_number(&path, 1);
        append_number(&path, 2);
        let whole = fs::read(&path).unwrap();
        for length in 0..whole.len() {
            fs::write(&path, &whole[..length]).unwrap();
            append_number(&path, 3);

            let Contents { records, damage } = read::<Value>(&path).unwrap();
            assert!(fs::read(&path).unwrap().starts_with(&whole[..length]));
            assert_eq!(damage.faults, [], "cut at {length}");
            assert_eq!(damage.torn_end, None, "cut at {length}");
            assert_eq!(records.last().unwrap()["number"], 3);
            let is_between_lines =
                length == 0 || whole[length] == b'\n' || whole[length - 1] == b'\n';
            assert_eq!(damage.torn_lines.is_empty(), is_between_lines);
        }
    }

    #[test]
    fn an_edit_is_traced_to_its_record() {
        let faults = faults_after(|lines| {
            lines[1] = lines[1].replace(r#""number":2"#, r#""number":9"#);
        });
        let kind = ChainFaultKind::WrongDigest { previous_seq: 2 };
        assert_eq!(faults, [fault(3, 3, kind)]);
    }

    #[test]
    fn a_removed_record_is_missed() {
        let faults = faults_after(|lines| {
            lines.remove(1);
        });
        let kind = ChainFaultKind::OutOfOrder { expected_seq: 2 };
        assert_eq!(faults, [fault(2, 3, kind)]);
    }

    #[test]
    fn a_record_that_was_cut_later_is_not_taken_for_a_torn_line() {
        let faults = faults_after(|lines| lines[1].truncate(10));
        assert_eq!(faults, [fault(2, 2, ChainFaultKind::Damaged)]);
    }
}
