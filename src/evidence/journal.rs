//! Owns and locks a folder, and keeps its two ledgers and the history in step.

use super::{LEDGER, SNAPSHOTS, chain::Writer};
use crate::{
    contract::Case,
    error,
    exit::Exit,
    history::{Answer, Attempt, AttemptId, History, Intent, Planned, Problem, Record, now},
    lab::fixture as lab,
    progress::say,
    unix,
};
use anyhow::{Context, Result};
use serde_json::Value;
use std::{
    cell::{Ref, RefCell},
    collections::HashSet,
    fs,
    fs::{File, TryLockError},
    io::{BufWriter, Write},
    ops::Deref,
    path::{Path, PathBuf},
};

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

pub struct Journal {
    folder: PathBuf,
    /// Holds the lock until the journal is dropped.
    handle: File,
    is_lab: bool,
    ledger: RefCell<Writer>,
    snapshots: RefCell<Writer>,
    history: RefCell<History>,
    notes: RefCell<HashSet<String>>,
}

impl Journal {
    /// The lab's running ledgers. An attempt that an earlier command left open is closed as unknown.
    pub fn lab(artifacts: &Path) -> Result<Journal> {
        create_folders(artifacts)?;
        let journal = Journal::open(artifacts, true)?;
        if journal
            .history()
            .records
            .iter()
            .any(|record| matches!(record, Record::Run(_)))
        {
            return Err(error::bad_input(format!(
                "{} is the folder of a killed run, not the lab's",
                artifacts.display()
            )));
        }
        for id in journal.close_unresolved("routeproof stopped before it had recorded an answer")? {
            say(&format!(
                "warning: attempt {id} was left open by an earlier command, and is now recorded as unknown"
            ));
        }
        Ok(journal)
    }

    /// Empty ledgers in a new run folder.
    pub fn run(artifacts: &Path) -> Result<Journal> {
        Journal::open(&new_run_folder(artifacts)?, false)
    }

    /// A run folder that starts as a copy of these ledgers: `target`, which must be empty, or a new one beneath this.
    pub fn copy(&self, target: Option<&Path>) -> Result<Journal> {
        self.sync()?;
        let folder = match target {
            None => new_run_folder(&self.folder)?,
            Some(target)
                if fs::read_dir(target).is_ok_and(|mut entries| entries.next().is_some()) =>
            {
                return Err(error::bad_input(format!(
                    "{} is not empty; nothing was written",
                    target.display()
                )));
            }
            Some(target) => create_folders(target).map(|()| target.to_owned())?,
        };
        for name in [LEDGER, SNAPSHOTS] {
            let copy = folder.join(name);
            let copied =
                fs::copy(self.folder.join(name), &copy).and_then(|_| File::open(&copy)?.sync_all());
            copied.with_context(|| format!("cannot write {}", copy.display()))?;
        }
        Journal::open(&folder, false)
    }

    fn open(folder: &Path, is_lab: bool) -> Result<Journal> {
        let failed = || format!("cannot use {}", folder.display());
        let handle = unix::open_folder(folder).with_context(failed)?;
        if let Err(TryLockError::WouldBlock) = handle.try_lock() {
            say(&format!(
                "waiting for another routeproof to finish with {}",
                folder.display()
            ));
        }
        handle.lock().with_context(failed)?;
        if is_lab && folder.join(super::bundle::MANIFEST).exists() {
            return Err(error::bad_input(format!(
                "{} is a sealed run, and is never added to",
                folder.display()
            )));
        }
        let (ledger, attempts) = Writer::open(&folder.join(LEDGER))?;
        let (snapshots, records) = Writer::open(&folder.join(SNAPSHOTS))?;
        handle.sync_all().with_context(failed)?;
        let damage = [
            (LEDGER, attempts.torn_end, attempts.faults),
            (SNAPSHOTS, records.torn_end, records.faults),
        ];
        for (name, torn_end, faults) in damage.into_iter().filter(|_| is_lab) {
            let torn = torn_end
                .map(|line| format!("line {line} is torn; it is kept, and new records follow it"));
            for warning in torn.iter().chain(faults.first()) {
                say(&format!(
                    "warning: {}: {warning}",
                    folder.join(name).display()
                ));
            }
        }
        Ok(Journal {
            folder: folder.to_owned(),
            handle,
            is_lab,
            ledger: ledger.into(),
            snapshots: snapshots.into(),
            history: History {
                attempts: attempts.records,
                records: records.records,
            }
            .into(),
            notes: RefCell::default(),
        })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn history(&self) -> Ref<'_, History> {
        self.history.borrow()
    }

    /// Queues a record for the next [`Journal::sync`].
    pub fn record(&self, record: Record) {
        match self.is_lab.then(|| serde_json::to_value(&record)) {
            // Scripts written for the lab expect these three fields on every line.
            Some(Ok(Value::Object(mut fields))) => {
                let kind = fields.get("record").cloned().unwrap_or_default();
                for (name, value) in [
                    ("ts", now().into()),
                    ("batch", lab::BATCH.into()),
                    ("phase", kind),
                ] {
                    fields.entry(name).or_insert(value);
                }
                self.snapshots.borrow_mut().append(&fields);
            }
            _ => self.snapshots.borrow_mut().append(&record),
        }
        self.history.borrow_mut().records.push(record);
    }

    /// Records a limit of the run, once.
    pub fn note(&self, text: impl Into<String>) {
        let text = text.into();
        if self.notes.borrow_mut().insert(text.clone()) {
            self.record(Record::Note { text });
        }
    }

    /// Records a case that is added to those so far, and gives its index.
    pub fn plan(&self, case: &Case, drill: Option<&str>) -> usize {
        let last = |record: &Record| {
            if let Record::Case(planned) = record {
                Some(planned.index + 1)
            } else {
                None
            }
        };
        let index = self
            .history()
            .records
            .iter()
            .rev()
            .find_map(last)
            .unwrap_or(0);
        self.record(Record::Case(Planned {
            index,
            drill: drill.map(str::to_owned),
            case: case.into(),
        }));
        index
    }

    pub fn problem(&self, exit: Exit, message: impl Into<String>) {
        self.record(Record::Problem(Problem {
            exit,
            message: message.into(),
        }));
    }

    /// Queues a ledger row for the next [`Journal::sync`].
    pub fn finish(&self, attempt: Attempt) {
        self.ledger.borrow_mut().append(&attempt);
        self.history.borrow_mut().attempts.push(attempt);
    }

    /// Puts everything that is queued on disk, with one fsync for each file that has something.
    pub fn sync(&self) -> Result<()> {
        let snapshots = self.snapshots.borrow_mut().sync();
        self.ledger.borrow_mut().sync().and(snapshots)
    }

    /// Also makes sure that there will be room for the answer.
    pub fn intend(&self, intent: Intent) -> Result<OnDisk<Intent>> {
        self.ledger.borrow().reserve()?;
        self.record(Record::Intent(intent.clone()));
        self.sync().map(|()| OnDisk(intent))
    }

    pub fn intend_all(&self, intents: Vec<Intent>) -> Result<Vec<OnDisk<Intent>>> {
        intents
            .iter()
            .for_each(|intent| self.record(Record::Intent(intent.clone())));
        self.sync()
            .map(|()| intents.into_iter().map(OnDisk).collect())
    }

    pub fn marker(&self) -> Result<OnDisk<AttemptId>> {
        let id = AttemptId::new();
        self.record(Record::Marker {
            publish_attempt_id: id,
        });
        self.sync().map(|()| OnDisk(id))
    }

    /// Gives every intent without a row an unknown one.
    pub fn close_unresolved(&self, why: &str) -> Result<Vec<AttemptId>> {
        let open: Vec<_> = self.history().unresolved().into_iter().cloned().collect();
        let ids = open
            .iter()
            .map(|intent| intent.publish_attempt_id)
            .collect();
        for intent in open {
            let attempt = Attempt::new(intent, Answer::Unknown(why.into()));
            self.finish(Attempt {
                lab: self.is_lab.then(lab::row_fields),
                ..attempt
            });
        }
        self.sync().map(|()| ids)
    }

    /// Writes a new file into the folder, durably.
    pub fn attach(
        &self,
        name: &str,
        write: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<()> {
        let path = self.folder.join(name);
        let attach = || -> Result<()> {
            let mut file = BufWriter::with_capacity(1 << 16, File::create_new(&path)?);
            write(&mut file)?;
            file.into_inner()
                .map_err(|error| error.into_error())?
                .sync_data()?;
            Ok(self.handle.sync_all()?)
        };
        attach().with_context(|| format!("cannot write {}", path.display()))
    }
}

/// Creates `folder` and its parents, and makes each new entry durable.
fn create_folders(folder: &Path) -> Result<()> {
    let create = || {
        let folder = std::path::absolute(folder)?;
        let new = folder.ancestors().take_while(|path| !path.exists()).count();
        fs::create_dir_all(&folder)?;
        folder
            .ancestors()
            .skip(1)
            .take(new)
            .try_for_each(|parent| unix::open_folder(parent)?.sync_all())
    };
    create().with_context(|| format!("cannot create {}", folder.display()))
}

fn new_run_folder(artifacts: &Path) -> Result<PathBuf> {
    create_folders(artifacts)?;
    loop {
        let name = format!(
            "{}-{:04x}",
            chrono::Utc::now().format("%Y%m%dT%H%M%SZ"),
            fastrand::u16(..)
        );
        let folder = artifacts.join(name);
        match fs::create_dir(&folder).and_then(|()| unix::open_folder(artifacts)?.sync_all()) {
            Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => {}
            created => {
                return created
                    .with_context(|| format!("cannot create {}", folder.display()))
                    .and(Ok(folder));
            }
        }
    }
}
