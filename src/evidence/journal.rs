//! Writes a history to the two ledgers of a locked folder, and keeps the same history in memory.
//!
//! A run has a new folder to itself. A shared folder is one that several commands append to, one
//! after another.

use super::{
    LEDGER, MANIFEST, SNAPSHOTS,
    chain::{Damage, Writer},
    folder,
};
use crate::{
    contract::Case,
    error,
    exit::Exit,
    history::{Answer, Attempt, AttemptId, History, Intent, Planned, Problem, Record},
};
use anyhow::{Context, Result};
use serde_json::{Map, Value};
use std::{
    cell::{Ref, RefCell},
    collections::HashSet,
    fs::{self, File},
    io::{self, BufWriter, Write},
    ops::Deref,
    path::{Path, PathBuf},
};

const WRITE_BUFFER_BYTES: usize = 64 * 1024;

/// Well below the lowest usual limit on a process, which is 256.
const MAX_OPEN_FILES: usize = 100;

/// Proof that an intent or a marker has been fsynced. Nothing can be published without one.
pub struct OnDisk<T>(T);

impl<T> OnDisk<T> {
    pub fn into_inner(self) -> T {
        self.0
    }
}

impl<T> Deref for OnDisk<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// The fields that the commands which share a folder want on its lines, beyond those of a run.
pub struct ExtraFields {
    /// Adds to the fields of each record, before they are written.
    pub add_to_record: fn(&mut Map<String, Value>),
    /// Adds to each row that the journal makes itself, in [`Journal::close_unresolved`].
    pub add_to_row: fn(&mut Attempt),
}

/// What a ledger was found to have suffered before it was opened.
pub struct LedgerDamage {
    pub path: PathBuf,
    pub damage: Damage,
}

pub struct Journal {
    folder: PathBuf,
    /// The open folder, which holds the lock until the journal is dropped.
    folder_handle: File,
    extra_fields: Option<ExtraFields>,
    earlier_damage: Vec<LedgerDamage>,
    ledger: RefCell<Writer>,
    snapshots: RefCell<Writer>,
    history: RefCell<History>,
    /// The notes so far, so that each is recorded once.
    notes: RefCell<HashSet<String>>,
}

impl Journal {
    /// Empty ledgers in a new run folder beneath `artifacts`.
    pub fn run(artifacts: &Path) -> Result<Journal> {
        Journal::in_run_folder(&folder::create_for_run(artifacts)?)
    }

    /// The ledgers in `folder` itself, which earlier commands may have begun and later ones may
    /// continue.
    pub fn shared(folder: &Path, extra_fields: ExtraFields) -> Result<Journal> {
        folder::create(folder)?;
        let folder_handle = folder::lock(folder)?;
        if folder.join(MANIFEST).exists() {
            return Err(error::bad_input(format!(
                "{} is a sealed run, and is never added to",
                folder.display()
            )));
        }
        Journal::open(folder, folder_handle, Some(extra_fields))
    }

    /// A run folder that starts as a copy of these ledgers. It is `target`, which must be new or
    /// empty, or else a new folder beneath this journal's.
    pub fn copy(&self, target: Option<&Path>) -> Result<Journal> {
        self.sync()?;
        let run_folder = match target {
            None => folder::create_for_run(&self.folder)?,
            Some(target) if folder::has_entries(target) => {
                return Err(error::bad_input(format!(
                    "{} is not empty; nothing was written",
                    target.display()
                )));
            }
            Some(target) => {
                folder::create(target)?;
                target.to_owned()
            }
        };
        for name in [LEDGER, SNAPSHOTS] {
            let copy = run_folder.join(name);
            copy_and_sync(&self.folder.join(name), &copy)
                .with_context(|| format!("cannot write {}", copy.display()))?;
        }
        Journal::in_run_folder(&run_folder)
    }

    fn in_run_folder(folder: &Path) -> Result<Journal> {
        Journal::open(folder, folder::lock(folder)?, None)
    }

    fn open(
        folder: &Path,
        folder_handle: File,
        extra_fields: Option<ExtraFields>,
    ) -> Result<Journal> {
        let (ledger, in_ledger) = Writer::open(&folder.join(LEDGER))?;
        let (snapshots, in_snapshots) = Writer::open(&folder.join(SNAPSHOTS))?;
        folder_handle
            .sync_all()
            .with_context(|| format!("cannot use {}", folder.display()))?;
        let earlier_damage = vec![
            LedgerDamage {
                path: folder.join(LEDGER),
                damage: in_ledger.damage,
            },
            LedgerDamage {
                path: folder.join(SNAPSHOTS),
                damage: in_snapshots.damage,
            },
        ];
        let history = History {
            attempts: in_ledger.records,
            records: in_snapshots.records,
        };
        Ok(Journal {
            folder: folder.to_owned(),
            folder_handle,
            extra_fields,
            earlier_damage,
            ledger: RefCell::new(ledger),
            snapshots: RefCell::new(snapshots),
            history: RefCell::new(history),
            notes: RefCell::default(),
        })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Everything that has been recorded, on disk or queued. Nothing may be recorded while this
    /// is borrowed.
    pub fn history(&self) -> Ref<'_, History> {
        self.history.borrow()
    }

    /// One entry for each ledger, which is empty if that ledger was whole.
    pub fn earlier_damage(&self) -> &[LedgerDamage] {
        &self.earlier_damage
    }

    /// Queues a record for the next [`Journal::sync`].
    pub fn record(&self, record: Record) {
        if let Some(extra_fields) = &self.extra_fields
            && let Ok(Value::Object(mut fields)) = serde_json::to_value(&record)
        {
            (extra_fields.add_to_record)(&mut fields);
            self.snapshots.borrow_mut().append(&fields);
        } else {
            self.snapshots.borrow_mut().append(&record);
        }
        self.history.borrow_mut().records.push(record);
    }

    /// Records a limit of the run, such as something that was not checked. A repeat is dropped.
    pub fn note(&self, text: impl Into<String>) {
        let text = text.into();
        let is_new = self.notes.borrow_mut().insert(text.clone());
        if is_new {
            self.record(Record::Note { text });
        }
    }

    /// Records one more case, and gives its index.
    pub fn plan(&self, case: &Case, drill: Option<&str>) -> usize {
        let index = self.next_case_index();
        self.record(Record::Case(Planned {
            index,
            drill: drill.map(str::to_owned),
            case: case.into(),
        }));
        index
    }

    fn next_case_index(&self) -> usize {
        for record in self.history().records.iter().rev() {
            if let Record::Case(planned) = record {
                return planned.index + 1;
            }
        }
        0
    }

    /// Records something that decides the run as a whole.
    pub fn problem(&self, exit: Exit, message: impl Into<String>) {
        self.record(Record::Problem(Problem {
            exit,
            message: message.into(),
        }));
    }

    /// Queues the row of a finished attempt for the next [`Journal::sync`].
    pub fn finish(&self, attempt: Attempt) {
        self.ledger.borrow_mut().append(&attempt);
        self.history.borrow_mut().attempts.push(attempt);
    }

    /// Puts everything that is queued on disk, with one fsync for each file that has something.
    /// Each file is tried even if the other fails.
    pub fn sync(&self) -> Result<()> {
        let snapshots_synced = self.snapshots.borrow_mut().sync();
        let ledger_synced = self.ledger.borrow_mut().sync();
        ledger_synced.and(snapshots_synced)
    }

    /// Puts an intent to publish on disk, and makes sure that there will be room for its row.
    pub fn intend(&self, intent: Intent) -> Result<OnDisk<Intent>> {
        self.ledger.borrow().reserve()?;
        self.record(Record::Intent(intent.clone()));
        self.sync()?;
        Ok(OnDisk(intent))
    }

    /// Puts many intents on disk with one fsync.
    pub fn intend_all(&self, intents: Vec<Intent>) -> Result<Vec<OnDisk<Intent>>> {
        for intent in &intents {
            self.record(Record::Intent(intent.clone()));
        }
        self.sync()?;
        Ok(intents.into_iter().map(OnDisk).collect())
    }

    /// Puts the id of a new marker message on disk.
    pub fn marker(&self) -> Result<OnDisk<AttemptId>> {
        let id = AttemptId::new();
        self.record(Record::Marker {
            publish_attempt_id: id,
        });
        self.sync()?;
        Ok(OnDisk(id))
    }

    /// Writes a row with an unknown outcome for every intent that has no row, and gives their ids.
    pub fn close_unresolved(&self, reason: &str) -> Result<Vec<AttemptId>> {
        let unresolved: Vec<Intent> = self.history().unresolved().into_iter().cloned().collect();
        let mut ids = Vec::new();
        for intent in unresolved {
            let mut attempt = Attempt::new(intent, Answer::Unknown(reason.into()));
            if let Some(extra_fields) = &self.extra_fields {
                (extra_fields.add_to_row)(&mut attempt);
            }
            ids.push(attempt.id());
            self.finish(attempt);
        }
        self.sync()?;
        Ok(ids)
    }

    /// Writes a new file into the folder, and fsyncs it.
    pub fn attach(
        &self,
        name: &str,
        write: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<()> {
        let file = self.write_new_file(name, write)?;
        self.sync_new_files(&[file])
    }

    /// The same for many files, each a name and a text. Their fsyncs come after all the writes, so that
    /// the first does the work for the rest.
    pub fn attach_texts(&self, files: &[(String, String)]) -> Result<()> {
        for batch in files.chunks(MAX_OPEN_FILES) {
            let write = |(name, text): &(String, String)| {
                self.write_new_file(name, |file| Ok(file.write_all(text.as_bytes())?))
            };
            self.sync_new_files(&batch.iter().map(write).collect::<Result<Vec<_>>>()?)?;
        }
        Ok(())
    }

    fn write_new_file(
        &self,
        name: &str,
        write: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<File> {
        let path = self.folder.join(name);
        let create_and_write = || -> Result<File> {
            let mut output = BufWriter::with_capacity(WRITE_BUFFER_BYTES, File::create_new(&path)?);
            write(&mut output)?;
            Ok(output.into_inner().map_err(|error| error.into_error())?)
        };
        create_and_write().with_context(|| format!("cannot write {}", path.display()))
    }

    fn sync_new_files(&self, files: &[File]) -> Result<()> {
        let synced = files
            .iter()
            .try_for_each(File::sync_data)
            .and_then(|()| self.folder_handle.sync_all());
        synced.with_context(|| format!("cannot write to {}", self.folder.display()))
    }
}

fn copy_and_sync(original: &Path, copy: &Path) -> io::Result<()> {
    fs::copy(original, copy)?;
    File::open(copy)?.sync_all()
}
