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
mod asyncapi;
mod causes;
mod diff;
mod diff_base;
mod diff_links;
mod diff_risks;
mod diff_sources;
mod download;
mod explain;
mod export;
mod frameworks;
mod graph;
mod init;
mod kubernetes;
mod links;
mod lint;
mod lint_adoption;
mod lint_links;
mod lint_recordings;
mod lint_rules;
mod lint_sources;
mod manual;
mod output;
mod permissions;
mod policy_patterns;
mod predictions;
mod reading;
mod recordings;
mod sources;
mod teams;
mod terraform;
mod update;
mod upgrade;
mod usage;
