//! Runs the commands that need no broker, as a user runs them.

#![allow(
    clippy::expect_used,
    clippy::panic,
    clippy::unwrap_used,
    reason = "a test fails by a panic"
)]

#[path = "../common/mod.rs"]
mod common;
mod support;

mod accept_list;
mod diff;
mod explain;
mod init;
mod lint;
mod output;
mod usage;
