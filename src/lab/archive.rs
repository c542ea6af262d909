//! `archive`: seals a copy of the lab's ledgers into a bundle, and leaves the ledgers in use.

use super::{judge::judge_archive, ledgers};
use crate::{
    error,
    evidence::{Journal, LEDGER},
    exit::Status,
    history::{Command, Record, Run},
    report::verdict::{Sealed, tally},
    workflow::sealing,
};
use anyhow::Result;
use std::path::Path;

pub struct Archived {
    pub sealed: Sealed,
    pub verdict: Status,
    /// How many cases passed, failed and were held, in words.
    pub tally: String,
}

/// `named_folder` is the one that the user gave. If it has a ledger, it is sealed in place of
/// `artifacts`. Otherwise it is where the bundle goes.
pub fn archive(artifacts: &Path, named_folder: Option<&Path>) -> Result<Archived> {
    let journal = match named_folder {
        Some(folder) if has_ledger(folder) => copy_ledgers(folder, None)?,
        target => copy_ledgers(artifacts, target)?,
    };
    journal.record(Record::Run(Run::new(Command::Archive)));
    let history = journal.history();
    let verdict = judge_archive(&history);
    Ok(Archived {
        sealed: sealing::seal(&journal, &verdict, None)?,
        verdict: verdict.status,
        tally: tally(&verdict),
    })
}

fn has_ledger(folder: &Path) -> bool {
    folder.join(LEDGER).exists()
}

fn copy_ledgers(source: &Path, target: Option<&Path>) -> Result<Journal> {
    if !has_ledger(source) {
        return Err(error::bad_input(format!(
            "{} has no {LEDGER}; run the lab first",
            source.display()
        )));
    }
    ledgers::open(source)?.copy(target)
}
