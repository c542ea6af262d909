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
mod causes;
mod diff;
mod diff_base;
mod diff_risks;
mod explain;
mod frameworks;
mod graph;
mod init;
mod lint;
mod lint_adoption;
mod lint_rules;
mod output;
mod policy_patterns;
mod predictions;
mod reading;
mod teams;
mod update;
mod usage;
