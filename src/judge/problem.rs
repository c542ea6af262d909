//! The problems that decide a run as a whole, whatever its cases did.

use crate::topology::QueueName;
use crate::{
    error::ErrorKind,
    exit::{Exit, Status},
    history,
};

/// `report/verdict/sentences.rs` has the sentence for each.
#[derive(Clone, Debug)]
pub enum RunProblem<'a> {
    /// The run wrote this down itself. The judge finds the other kinds.
    Recorded(&'a history::Problem),
    /// A queue held messages that the run did not send.
    ForeignMessages {
        queue: &'a QueueName,
        count: usize,
    },
    CoverageTooLow {
        percent: f64,
        minimum_percent: f64,
    },
    /// RabbitMQ would refuse the definitions as they are written, and the check is strict.
    ImportRefused,
    /// The history has no case, and no other problem that says why.
    NothingTested,
}

impl RunProblem<'_> {
    /// How the run ends if nothing graver happened.
    pub fn exit(&self) -> Exit {
        match self {
            RunProblem::Recorded(problem) => problem.exit,
            RunProblem::ForeignMessages { .. } => ErrorKind::Interference.into(),
            RunProblem::CoverageTooLow { .. } | RunProblem::ImportRefused => Status::Fail.into(),
            RunProblem::NothingTested => Status::Hold.into(),
        }
    }

    /// Whether this is an error of the command itself, and no result of the run.
    pub fn is_command_error(&self) -> bool {
        matches!(self.exit(), Exit::Setup | Exit::Signal(_))
    }
}
