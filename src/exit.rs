//! The one place where exit codes are chosen.
//!
//! A command ends with a [`Status`], a [`PublishResult`], or an error of some kind.
//! Each is turned into an [`Exit`] here. `docs/exit-codes.md` explains the codes to users.

use crate::error::ErrorKind;
use serde::{Deserialize, Serialize};

/// The result of a case, or of a command as a whole. The variants are in order of gravity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Pass,
    /// No answer could be had. This is neither a pass nor a failure.
    #[default]
    Hold,
    Fail,
}

/// How a single publish ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PublishResult {
    Confirmed,
    Returned,
    Nacked,
    ChannelClosed,
    NoAnswer,
    /// Somebody else was using the queue, so not even a confirm means anything.
    Disturbed,
    /// The exchange or the queue was not ready, and nothing was sent.
    NotReady,
}

/// How a command ends. Scripts depend on the numbers, and stored ledgers on the names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exit {
    Accept,
    Usage,
    Unroutable,
    Nack,
    Unknown,
    Interference,
    ChannelError,
    Setup,
    Violated,
    InvalidEvidence,
    /// Stopped by the signal with this number.
    Signal(u8),
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Status::Pass => "pass",
            Status::Hold => "hold",
            Status::Fail => "fail",
        }
    }
}

impl Exit {
    pub fn code(self) -> u8 {
        match self {
            Exit::Accept => 0,
            Exit::Usage => 2,
            Exit::Unroutable => 20,
            Exit::Nack => 21,
            Exit::Unknown => 22,
            Exit::Interference => 23,
            Exit::ChannelError => 24,
            Exit::Setup => 25,
            Exit::Violated => 26,
            Exit::InvalidEvidence => 27,
            Exit::Signal(number) => number.saturating_add(128),
        }
    }

    /// The exit of a command that `error` ended.
    pub fn of(error: &anyhow::Error) -> Exit {
        ErrorKind::of(error).into()
    }

    /// The exit of a gate command to which all of `exits` apply.
    pub fn worst(exits: impl IntoIterator<Item = Exit>) -> Exit {
        let rank = |exit: &Exit| match exit {
            Exit::Signal(_) => 0,
            Exit::Setup => 1,
            Exit::Interference => 2,
            Exit::Violated => 3,
            Exit::Accept => 5,
            _ => 4,
        };
        exits.into_iter().min_by_key(rank).unwrap_or(Exit::Accept)
    }

    /// The verdict of a run that ends in this way.
    pub fn status(self) -> Status {
        match self {
            Exit::Accept => Status::Pass,
            Exit::Violated => Status::Fail,
            _ => Status::Hold,
        }
    }
}

impl From<Status> for Exit {
    fn from(status: Status) -> Exit {
        match status {
            Status::Pass => Exit::Accept,
            Status::Hold => Exit::Unknown,
            Status::Fail => Exit::Violated,
        }
    }
}

impl From<PublishResult> for Exit {
    fn from(result: PublishResult) -> Exit {
        match result {
            PublishResult::Confirmed => Exit::Accept,
            PublishResult::Returned => Exit::Unroutable,
            PublishResult::Nacked => Exit::Nack,
            PublishResult::ChannelClosed => Exit::ChannelError,
            PublishResult::NoAnswer => Exit::Unknown,
            PublishResult::Disturbed => Exit::Interference,
            PublishResult::NotReady => Exit::Setup,
        }
    }
}

impl From<ErrorKind> for Exit {
    fn from(kind: ErrorKind) -> Exit {
        match kind {
            ErrorKind::BadInput => Exit::Usage,
            ErrorKind::Setup => Exit::Setup,
            ErrorKind::NoAnswer => Exit::Unknown,
            ErrorKind::Interference => Exit::Interference,
            ErrorKind::TopologyRefused => Exit::Violated,
            ErrorKind::InvalidEvidence => Exit::InvalidEvidence,
            ErrorKind::Signal(number) => Exit::Signal(number),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Exit::{self, *};

    #[test]
    fn setup_beats_interference_beats_violated_beats_unknown() {
        let order = [Setup, Interference, Violated, Unknown, Accept];
        for first in 0..order.len() {
            assert_eq!(
                Exit::worst(order[first..].iter().rev().copied()),
                order[first]
            );
        }
    }
}
