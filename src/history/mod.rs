//! What a run intended and observed. These types are the stored format; `docs/formats.md` describes each field.

mod attempt;
mod case;
mod convert;
mod record;

pub use attempt::*;
pub use case::*;
pub use convert::stored_line;
pub use record::*;

use chrono::{SecondsFormat, Utc};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::{collections::HashSet, fmt};
use uuid::Uuid;

pub const FORMAT_VERSION: u32 = 1;

#[derive(Debug, Default)]
pub struct History {
    /// The rows of `ledger.jsonl`.
    pub attempts: Vec<Attempt>,
    /// The records of `snapshots.jsonl`.
    pub records: Vec<Record>,
}

impl History {
    pub fn intents(&self) -> impl Iterator<Item = &Intent> {
        self.records.iter().filter_map(Record::intent)
    }

    /// Intents without a ledger row: these messages may or may not have been sent.
    pub fn unresolved(&self) -> Vec<&Intent> {
        let finished: HashSet<_> = self.attempts.iter().map(Attempt::id).collect();
        self.intents()
            .filter(|intent| !finished.contains(&intent.publish_attempt_id))
            .collect()
    }
}

/// Names a piece of work, however often it is published.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct MessageId(pub String);

/// Names one publish.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct AttemptId(pub Uuid);

impl AttemptId {
    pub fn new() -> AttemptId {
        AttemptId(Uuid::new_v4())
    }
}

impl fmt::Display for AttemptId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

pub fn now() -> String {
    Utc::now().to_rfc3339_opts(SecondsFormat::Micros, false)
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

// TRANSITIONAL: use Located::new, and only outside analysis/.
pub fn at(line: usize, text: impl Into<String>) -> Located {
    Located {
        text: text.into(),
        line,
    }
}
