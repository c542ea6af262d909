//! The lab: a fixed demonstration that a publisher confirm is not a delivery.
//!
//! It has one exchange, one queue and one binding in a vhost of their own, which together are
//! called the fixture. Its commands append to the ledgers of one shared folder. It is a port of a
//! published Python lab, whose commands, exit codes and record fields it keeps.
//!
//! The commands are in `steps`, `matrix`, `environment` and `archive`, and their output is in
//! `report`. Only `cli/` imports this module.

pub mod archive;
pub mod brokers;
mod drain;
pub mod environment;
pub mod fixture;
pub mod interference;
pub mod judge;
pub mod ledgers;
pub mod matrix;
mod publish;
mod reconcile;
pub mod report;
mod session;
pub mod steps;
