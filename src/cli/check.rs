//! `check`: tests a contract on a real broker, or on the model.

use super::{conclusion, connection::Lending, options::Options};
use crate::{
    exit::Exit,
    workflow::check::{Check, Request, Shard},
};
use anyhow::Result;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// The cases to test
    #[arg(default_value = "routes.toml")]
    contract: PathBuf,
    /// Overrides the contract's: a definitions file, - for stdin, or the address of a management API
    #[arg(long, value_name = "TOPOLOGY")]
    definitions: Option<String>,
    /// Predicts with the model, and uses no broker
    #[arg(long, conflicts_with = "sandbox_vhost")]
    offline: bool,
    /// Also writes JUnit XML here
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Fails if the cases would notice the removal of fewer routes than this
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    min_coverage: Option<f64>,
    /// Tests every Nth case, starting with the Ith
    #[arg(long, value_name = "I/N", value_parser = shard)]
    shard: Option<Shard>,
    #[command(flatten)]
    lending: Lending,
}

pub async fn run(args: Args, options: Options) -> Result<Exit> {
    let request = Request {
        contract: args.contract,
        definitions: args.definitions,
        series: options.rabbitmq,
        junit: args.junit,
        min_coverage: args.min_coverage,
        shard: args.shard.unwrap_or(Shard::WHOLE),
    };
    let check = Check::prepare(request, options.topology_reader()).await?;
    let show = conclusion::show_as(options.format);
    if args.offline {
        return check.predict(show);
    }
    let access = options.access()?;
    let sandbox_vhost = args.lending.sandbox_vhost.as_deref();
    check
        .run(access, sandbox_vhost, &options.artifacts, show)
        .await
}

/// Reads `80` or `80%`.
fn percent(text: &str) -> Result<f64, &'static str> {
    match text.trim_end_matches('%').parse() {
        Ok(number) if (0.0..=100.0).contains(&number) => Ok(number),
        _ => Err("expected a number from 0 to 100"),
    }
}

/// Reads `2/4`.
fn shard(text: &str) -> Result<Shard, &'static str> {
    text.split_once('/')
        .and_then(|(number, total)| Shard::new(number.parse().ok()?, total.parse().ok()?))
        .ok_or("expected I/N with I from 1 to N, such as 2/4")
}
