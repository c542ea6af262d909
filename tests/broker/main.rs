//! Runs the built binary against real RabbitMQ nodes, which these tests start on loopback.
//!
//! `ROUTEPROOF_TEST_SERIES` chooses the series. If there is no way to get a broker, the tests
//! fail. None is ever skipped.

#![allow(
    clippy::expect_used,
    clippy::panic,
    clippy::unwrap_used,
    reason = "a test fails by a panic"
)]

#[path = "../common/mod.rs"]
mod common;
mod support;

mod access;
mod agreement;
mod alterations;
mod audit;
mod bundles;
mod check_contracts;
mod check_import;
mod check_routes;
mod cluster;
mod crashes;
mod delayed_exchanges;
mod diff_prove;
mod drills;
mod export;
mod frameworks;
mod healthy_brokers;
mod import_agreement;
mod interference;
mod journeys;
mod lab_interference;
mod lab_ledger;
mod lab_publish;
mod lab_setup;
mod link_agreement;
mod links;
mod lint_rules;
mod live_topology;
mod manual;
mod mqtt;
mod nodes;
mod output;
mod pattern_agreement;
mod permissions;
mod properties;
mod random_kills;
mod record;
mod recordings_example;
mod reports;
mod sandboxes;
mod signatures;
mod teams;
mod tls;
mod upgrade;
mod vhosts;
