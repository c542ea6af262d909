//! The kinds of error that end a command early.
//!
//! Code says what went wrong, and never which exit code follows. `exit.rs` alone decides that.

use std::fmt::Display;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// An argument or a file is wrong. Nothing was sent.
    BadInput,
    /// The environment lacks something: a broker, a right, or room on the disk.
    Setup,
    /// No answer could be had, so the state of the broker is not known.
    NoAnswer,
    /// Somebody else disturbed the run.
    Interference,
    /// The broker will not create or use the topology as it is written.
    TopologyRefused,
    /// A bundle was altered or is incomplete.
    InvalidEvidence,
    /// The signal with this number stopped the run.
    Signal(u8),
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
struct KindedError {
    kind: ErrorKind,
    message: String,
}

impl ErrorKind {
    /// An error that has no kind of its own, such as a failed write, is a setup error.
    pub fn of(error: &anyhow::Error) -> ErrorKind {
        error
            .downcast_ref::<KindedError>()
            .map_or(ErrorKind::Setup, |error| error.kind)
    }

    /// An error of this kind.
    pub fn because(self, message: impl Display) -> anyhow::Error {
        anyhow::Error::new(KindedError {
            kind: self,
            message: message.to_string(),
        })
    }
}

pub fn bad_input(message: impl Display) -> anyhow::Error {
    ErrorKind::BadInput.because(message)
}

pub fn setup(message: impl Display) -> anyhow::Error {
    ErrorKind::Setup.because(message)
}

pub fn no_answer(message: impl Display) -> anyhow::Error {
    ErrorKind::NoAnswer.because(message)
}

pub fn interference(message: impl Display) -> anyhow::Error {
    ErrorKind::Interference.because(message)
}

pub fn topology_refused(message: impl Display) -> anyhow::Error {
    ErrorKind::TopologyRefused.because(message)
}

pub fn invalid_evidence(message: impl Display) -> anyhow::Error {
    ErrorKind::InvalidEvidence.because(message)
}
