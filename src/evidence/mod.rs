//! The evidence of a run on disk: ledger files, sealed bundles and signatures.
//!
//! A run writes its history to two ledgers through a [`Journal`]. At the end `bundle` seals the
//! folder with a manifest of its files, which `signature` can sign and `verify` can recheck.

pub mod bundle;
pub mod chain;
mod folder;
mod journal;
pub mod signature;
pub mod verify;

pub use journal::{ExtraFields, Journal, OnDisk};

/// The ledger that has one row for each publish attempt.
pub const LEDGER: &str = "ledger.jsonl";

/// The ledger that has every other record.
pub const SNAPSHOTS: &str = "snapshots.jsonl";

/// The file that seals a folder.
pub const MANIFEST: &str = "manifest.json";

/// Stands where a SHA-256 digest belongs and there is none to give.
const ZERO_DIGEST: &str = "0000000000000000000000000000000000000000000000000000000000000000";
