//! Opens the ledgers that the lab's commands share, and records how each command ended.

use super::{fixture, interference::Interference};
use crate::{
    engine::until_signalled,
    error::{self, ErrorKind},
    evidence::{ExtraFields, Journal},
    exit::{Exit, Status},
    history::{Attempt, Record, now},
    progress::say,
    report::verification::chain_fault,
};
use anyhow::Result;
use serde_json::{Map, Value};
use std::path::Path;

/// Opens the lab's ledgers in `folder`. An attempt that an earlier command left open is closed as
/// unknown.
pub fn open(folder: &Path) -> Result<Journal> {
    let extra_fields = ExtraFields {
        add_to_record,
        add_to_row,
    };
    let journal = Journal::shared(folder, extra_fields)?;
    warn_of_damage(&journal);
    if holds_a_run(&journal) {
        return Err(error::bad_input(format!(
            "{} is the folder of a killed run, not the lab's",
            folder.display()
        )));
    }
    for id in journal.close_unresolved("routeproof stopped before it had recorded an answer")? {
        say(&format!(
            "warning: attempt {id} was left open by an earlier command, \
             and is now recorded as unknown"
        ));
    }
    Ok(journal)
}

/// Scripts written for the original lab expect these three fields in every record.
fn add_to_record(fields: &mut Map<String, Value>) {
    let kind_of_record = fields.get("record").cloned().unwrap_or_default();
    fields.entry("ts").or_insert_with(|| now().into());
    fields.entry("batch").or_insert(fixture::BATCH.into());
    fields.entry("phase").or_insert(kind_of_record);
}

fn add_to_row(attempt: &mut Attempt) {
    attempt.lab = Some(fixture::row_fields());
}

fn warn_of_damage(journal: &Journal) {
    for ledger in journal.earlier_damage() {
        let path = ledger.path.display();
        if let Some(line) = ledger.damage.torn_end {
            say(&format!(
                "warning: {path}: line {line} is torn; it is kept, and new records follow it"
            ));
        }
        if let Some(fault) = ledger.damage.faults.first() {
            say(&format!("warning: {path}: {}", chain_fault(fault)));
        }
    }
}

/// Every run starts with a `run` record, and the lab writes none to its shared ledgers.
fn holds_a_run(journal: &Journal) -> bool {
    let history = journal.history();
    let mut records = history.records.iter();
    records.any(|record| matches!(record, Record::Run(_)))
}

/// Runs `work` until it ends or is signalled. Afterwards no attempt is open, and any interference
/// that stopped the work is on record.
pub(super) async fn run_recorded<T>(
    journal: &Journal,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let result = until_signalled(work).await;
    if let Err(error) = &result
        && ErrorKind::of(error) == ErrorKind::Interference
    {
        journal.problem(Exit::of(error), format!("{error:#}"));
    }
    let closed = journal.close_unresolved("routeproof was stopped before it had an answer");
    let value = result?;
    closed?;
    Ok(value)
}

/// Records that the fixture could not be built, and gives the setup error to end with.
pub(super) fn record_setup_error(
    journal: &Journal,
    phase: &str,
    cause: &anyhow::Error,
) -> anyhow::Error {
    let message = format!("{cause:#}");
    journal.record(Record::SetupError {
        phase: phase.into(),
        status: "setup_error".into(),
        exception: message.clone(),
    });
    match journal.sync() {
        Ok(()) => error::setup(message),
        Err(failed_write) => failed_write,
    }
}

/// Records the interference that a step found, and gives the exit that follows from it.
pub fn record_interference(journal: &Journal, interference: &[Interference]) -> Result<Exit> {
    let disturbed = Exit::from(ErrorKind::Interference);
    for found in interference {
        journal.problem(disturbed, found.to_string());
    }
    journal.sync()?;
    if interference.is_empty() {
        Ok(Status::Pass.into())
    } else {
        Ok(disturbed)
    }
}
