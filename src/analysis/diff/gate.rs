//! Which results of a comparison fail it.

use super::vhosts::{Diff, VhostChange};
use crate::{contract::FailOn, exit::Status};

/// What the user has chosen to fail on. Nothing that is accepted fails.
#[derive(Clone, Copy)]
pub struct Gate {
    pub fail_on: FailOn,
    /// Whether a risk fails.
    pub strict: bool,
}

impl Gate {
    pub fn is_failed_by(self, found: VhostChange) -> bool {
        !found.is_accepted && (self.fail_on == FailOn::Change || found.change.effect.is_loss())
    }

    pub fn status(self, diff: &Diff) -> Status {
        let has_change = diff.changes().iter().any(|found| self.is_failed_by(*found));
        let has_risk = self.strict && diff.risks().iter().any(|risk| !risk.is_accepted);
        if has_change || has_risk {
            Status::Fail
        } else if diff
            .omissions()
            .iter()
            .any(|omission| !omission.is_accepted)
        {
            Status::Hold
        } else {
            Status::Pass
        }
    }
}
