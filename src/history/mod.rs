//! What a run intended and observed.
//!
//! These types are the stored format, so the name, order and type of a field cannot change without
//! a new [`FORMAT_VERSION`]. `docs/formats.md` describes each field to users.

mod attempt;
mod case;
mod convert;
mod ids;
mod lab;
mod observation;
mod prediction;
mod record;
mod run;

pub use attempt::{Answer, ApiOutcome, Attempt, Decision, Intent, Returned};
pub use case::{Planned, StoredCase, StoredMessage, StoredRules, StoredStep};
pub use convert::{stored_file, stored_line};
pub use ids::{AttemptId, MessageId};
pub use lab::{LabFields, LabReceipt, QueueSnapshot, ScenarioSummary};
pub use observation::{Death, Fact, Receipt};
pub use prediction::{Cause, Caveat, Coverage, Explanation, Located};
pub use record::Record;
pub use run::{Alteration, BrokerInfo, Command, ImportRefusals, Problem, Run, Selection, Stage};

use chrono::{SecondsFormat, Utc};
use sha2::{Digest, Sha256};
use std::collections::HashSet;

/// Version 2 adds fields and kinds of record. Each is absent from version 1, and its absence means
/// what version 1 meant, so the same types read both.
pub const FORMAT_VERSION: u32 = 2;

/// Everything that a run wrote down, in the order in which it was written.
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

/// The present time as records store it: RFC 3339 in UTC, to the microsecond.
pub fn now() -> String {
    Utc::now().to_rfc3339_opts(SecondsFormat::Micros, false)
}

/// A digest as records store it: 64 lower-case hexadecimal digits.
pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}
