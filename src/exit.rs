//! Exit codes, and errors that carry one.

use serde::{Deserialize, Serialize};
use std::fmt;

/// How a command ends. Scripts depend on the numbers.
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

    /// The code of a gate command to which all of `exits` apply.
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

    /// An error that ends the command with this code.
    pub fn because(self, message: impl fmt::Display) -> anyhow::Error {
        anyhow::Error::new(Stop { exit: self, message: message.to_string() })
    }

    /// The code that `error` carries. Any other failure of the tool is a setup error.
    pub fn of(error: &anyhow::Error) -> Exit {
        error.downcast_ref::<Stop>().map_or(Exit::Setup, |stop| stop.exit)
    }
}

#[derive(Debug)]
struct Stop {
    exit: Exit,
    message: String,
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Stop {}

#[cfg(test)]
mod tests {
    use super::Exit::{self, *};

    #[test]
    fn setup_beats_interference_beats_violated_beats_unknown() {
        let order = [Setup, Interference, Violated, Unknown, Accept];
        for first in 0..order.len() {
            assert_eq!(Exit::worst(order[first..].iter().rev().copied()), order[first]);
        }
    }
}
