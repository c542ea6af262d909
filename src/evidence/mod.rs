//! Ledger files, sealed bundles and signatures.

pub mod bundle;
mod chain;
mod journal;
pub mod signature;
pub mod verify;

pub use journal::{Journal, OnDisk};

pub const LEDGER: &str = "ledger.jsonl";
pub const SNAPSHOTS: &str = "snapshots.jsonl";
