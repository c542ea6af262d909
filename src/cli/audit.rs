//! `audit`: `lint`, and what only a running broker knows. It sends nothing but GET.

use super::{
    input,
    lint::Levels,
    options::{Options, seconds},
};
use crate::{
    analysis::lint::{audit, lint},
    broker::{live, statistics},
    error,
    exit::Exit,
    model::Model,
    progress::spinner,
    rabbitmq::Series,
};
use anyhow::Result;
use std::time::Duration;

#[derive(clap::Args)]
pub struct Args {
    /// The management API: http(s)://HOST:PORT. ROUTEPROOF_API_USER and ROUTEPROOF_API_PASSWORD log in to it
    #[arg(value_name = "URL")]
    address: String,
    /// How long to watch the counters. They lag, so it waits 6 s more
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = seconds)]
    window: Duration,
    #[command(flatten)]
    levels: Levels,
}

pub async fn run(args: Args, options: &Options) -> Result<Exit> {
    if !input::is_address(&args.address) {
        return Err(error::bad_input(
            "audit needs the http(s):// address of a management API; `lint` reads a file",
        ));
    }
    let api = options.source_api(&args.address)?;
    let (version, _) = live::versions(&api).await?;
    let series = options
        .rabbitmq
        .or(Series::of_version(&version))
        .unwrap_or(Series::DEFAULT);
    let definitions = live::definitions(&api, options.vhost.as_deref()).await?;
    // A vhost that has lost all its queues and bindings is the one that drops the most.
    let topologies = if options.vhost.is_some() {
        definitions.select_all(options.vhost.as_deref())?
    } else {
        definitions.vhosts
    };
    let mut findings: Vec<_> = topologies
        .iter()
        .flat_map(|topology| lint(topology, series))
        .collect();
    if statistics::are_collected(&api).await? {
        let vhosts: Vec<_> = topologies
            .iter()
            .filter_map(|topology| topology.vhost.as_deref())
            .collect();
        let (_spinner, before) = (
            spinner("watching the counters"),
            statistics::read(&api, &vhosts).await?,
        );
        tokio::time::sleep(args.window + statistics::LAG).await;
        let after = statistics::read(&api, &vhosts).await?;
        for ((topology, before), after) in topologies.iter().zip(&before).zip(&after) {
            findings.extend(audit::audit(&Model::new(topology, series), before, after));
        }
    } else {
        findings.extend(
            topologies
                .iter()
                .map(|topology| audit::cannot_tell(topology, "this broker collects no statistics")),
        );
    }
    args.levels.report(findings, series, options.format)
}
