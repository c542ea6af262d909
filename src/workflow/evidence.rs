//! `verify` and `sign`: rechecks a sealed run folder, and vouches for one that is intact.
//!
//! The caller supplies the judge, since only it knows every kind of bundle that there is.

use crate::{
    error::{self, ErrorKind},
    evidence::{
        signature::{self, Role},
        verify::{self, Expectations, Judge, Verification},
    },
    exit::{Exit, Status},
    report,
};
use anyhow::Result;
use std::path::{Path, PathBuf};

/// What it takes for `verify` to succeed.
#[derive(Clone, Copy)]
pub enum Requirement {
    /// The evidence is sound, whatever the verdict that it records.
    SoundEvidence,
    /// The evidence is sound, and the run passed.
    PassedRun,
}

pub struct Verified {
    pub verification: Verification,
    pub exit: Exit,
}

pub fn verify(
    folder: &Path,
    expected: &Expectations,
    requirement: Requirement,
    judge: Judge,
) -> Result<Verified> {
    let verification = verify::verify(folder, expected, judge)?;
    let exit = exit_of(&verification, requirement);
    Ok(Verified { verification, exit })
}

/// Evidence is sound if it is intact and has every signature that was demanded.
fn exit_of(verification: &Verification, requirement: Requirement) -> Exit {
    match verification.verdict {
        Some(run) if verification.signature_failures.is_empty() => match requirement {
            Requirement::SoundEvidence => Status::Pass.into(),
            Requirement::PassedRun => run.exit,
        },
        _ => ErrorKind::InvalidEvidence.into(),
    }
}

pub struct Signed {
    /// The new signature.
    pub file: PathBuf,
    /// The verdict of the run, so that the signer sees what they have vouched for.
    pub verdict: Status,
}

/// Signs a bundle, unless it is not intact.
pub fn sign(folder: &Path, role: Role, key: &Path, judge: Judge) -> Result<Signed> {
    let verification = verify::verify(folder, &Expectations::default(), judge)?;
    let Some(run) = verification.verdict else {
        let refusal = report::verification::refusal_to_sign(&verification.faults);
        return Err(error::invalid_evidence(refusal));
    };
    Ok(Signed {
        file: signature::sign(folder, role, key)?,
        verdict: run.status,
    })
}
