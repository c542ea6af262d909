//! `check --update`: rewrites the contract's files so that failed cases expect what was found.

use super::mend::mend;
use crate::{
    contract::{Contract, edit::CaseEdit},
    exit::{Exit, Status},
    judge::{CaseVerdict, RunProblem, Verdict},
    report::update::{Update, UpdatedCase},
};
use anyhow::Result;

/// Whether an update may make a case promise less.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Losses {
    Refused,
    Accepted,
}

pub fn update(contract: &Contract, verdict: &Verdict, losses: Losses) -> Result<Update> {
    // What is found on a topology that the broker refuses, or in a run that broke off, is no basis.
    let is_run_sound = !verdict
        .problems
        .iter()
        .any(|problem| matches!(problem, RunProblem::Recorded(_)));
    let mut cases = Vec::new();
    let mut statuses = Vec::new();
    for case in &verdict.cases {
        if case.status != Status::Fail || !is_run_sound {
            statuses.push(case.status);
            continue;
        }
        let mended = mend(verdict, case);
        statuses.push(mended.status);
        if !mended.changes.is_empty() {
            let edit = CaseEdit {
                name: case.case.name.clone(),
                changes: mended.changes,
            };
            cases.push(updated_case(contract, case, edit));
        }
    }

    let is_written = losses == Losses::Accepted || !cases.iter().any(|case| case.edit.has_loss());
    let mut exits: Vec<_> = verdict.problems.iter().map(RunProblem::exit).collect();
    if is_written {
        write(contract, &cases)?;
        exits.extend(statuses.iter().copied().map(Exit::from));
    } else {
        exits.push(Status::Fail.into());
    }
    let number_with = |status| {
        statuses
            .iter()
            .filter(|other| is_run_sound && **other == status)
            .count()
    };
    Ok(Update {
        cases,
        is_written,
        still_failing: number_with(Status::Fail),
        held: number_with(Status::Hold),
        exit: Exit::worst(exits),
    })
}

fn updated_case(contract: &Contract, case: &CaseVerdict, edit: CaseEdit) -> UpdatedCase {
    let written = &contract.cases[case.index];
    UpdatedCase {
        location: written.location.clone().unwrap_or_default(),
        edit,
        steps: written.then.iter().map(ToString::to_string).collect(),
    }
}

/// No file is replaced until the new contents of every file are on disk.
fn write(contract: &Contract, cases: &[UpdatedCase]) -> Result<()> {
    let mut rewrites = Vec::new();
    for file in &contract.files {
        let name = file.path.display().to_string();
        let in_this_file = cases.iter().filter(|case| *case.location.file == name);
        let edits: Vec<_> = in_this_file.map(|case| case.edit.clone()).collect();
        if !edits.is_empty() {
            rewrites.push(file.edited(&edits)?);
        }
    }
    for rewrite in rewrites {
        rewrite.commit()?;
    }
    Ok(())
}
