//! The built binary against real RabbitMQ nodes, which these tests start on loopback.
//!
//! `ROUTEPROOF_TEST_SERIES` chooses the series. Without a way to get a broker the tests fail; none is ever skipped.

mod access;
mod agreement;
mod bundles;
mod cluster;
mod crashes;
mod drills;
mod gate;
mod interference;
mod journeys;
mod lab;
mod lab_ledger;
mod live;
mod nodes;
mod output;
mod readme;
mod reports;
mod support;
mod tls;
#[path = "../common/transcript.rs"]
mod transcript;
