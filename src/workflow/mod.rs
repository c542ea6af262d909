//! One module for each use case. This is the only place where the model and the engine meet.
//!
//! A workflow takes plain values from `cli/`, makes every decision, and gives back a result for
//! `report/` to show. It prints no result itself.

pub mod annotations;
pub mod audit;
pub mod check;
pub mod diff;
pub mod drill;
pub mod evidence;
pub mod explain;
pub mod export;
pub mod graph;
pub mod init;
pub mod inputs;
pub mod lint;
pub mod record;
pub mod sealing;
