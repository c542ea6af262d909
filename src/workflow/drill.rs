//! `drill`: injects named faults on a real broker, and judges what was made of them.

use super::{inputs::lent_vhost, sealing::seal};
use crate::{
    broker::Access,
    engine::{self, Session, drill::catalog::Drill},
    evidence::Journal,
    history::{Command, Record, Run},
    judge::judge,
    report::Conclusion,
};
use anyhow::Result;
use clap::ValueEnum;
use std::path::Path;

/// The drills that are `named`, or all if none is. Each comes once, in the catalog's order.
pub fn chosen(named: &[Drill]) -> Vec<Drill> {
    let all = Drill::value_variants().iter().copied();
    all.filter(|drill| named.is_empty() || named.contains(drill))
        .collect()
}

/// Runs `drills`, and seals their evidence in a new folder under `artifacts`.
///
/// The verdict borrows from the run's history, so it is handed to `show` and not returned.
pub async fn run<T>(
    drills: &[Drill],
    access: Access,
    sandbox_vhost: Option<&str>,
    artifacts: &Path,
    show: impl FnOnce(Conclusion) -> Result<T>,
) -> Result<T> {
    let lent = lent_vhost(sandbox_vhost, &access)?;
    let journal = Journal::run(artifacts)?;
    journal.record(Record::Run(Run::new(Command::Drill)));
    let session = Session::new(&journal, access, lent);
    let work = engine::drill::run(&session, drills);
    session.run_and_clean_up(work).await?;

    let history = journal.history();
    let verdict = judge(&history);
    let sealed = seal(&journal, &verdict, None)?;
    show(Conclusion {
        verdict: &verdict,
        sealed: Some(&sealed),
        update: None,
    })
}
