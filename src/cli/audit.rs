//! The arguments and the output of `audit`.

use super::{
    lint::FindingArgs,
    options::{Options, seconds},
};
use crate::{exit::Exit, workflow::audit};
use anyhow::Result;
use std::time::Duration;

#[derive(clap::Args)]
pub struct Args {
    /// The management API: http(s)://HOST:PORT. ROUTEPROOF_API_USER and ROUTEPROOF_API_PASSWORD
    /// log in to it
    #[arg(value_name = "URL")]
    address: String,
    /// How long to watch the counters. They lag, so it waits 6 s before and 6 s after
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = seconds)]
    window: Duration,
    #[command(flatten)]
    findings: FindingArgs,
}

pub async fn run(args: Args, options: &Options) -> Result<Exit> {
    let linted = audit::run(
        &args.address,
        &options.topology_reader(),
        options.rabbitmq,
        args.window,
        args.findings.levels(),
    )
    .await?;
    args.findings.print(&linted.listing, options)?;
    Ok(linted.status.into())
}
