//! `check`: tests a contract on a real broker, or on the model.

use super::{conclusion, connection::Lending, options::Options};
use crate::{
    exit::Exit,
    workflow::check::{Check, Choice, Losses, Request, Shard},
    workflow::inputs::DEFAULT_CONTRACT,
};
use anyhow::Result;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// The cases to test
    #[arg(default_value = DEFAULT_CONTRACT)]
    contract: PathBuf,
    /// A source to read in place of the contract's `definitions`; may be repeated
    #[arg(long, value_name = "TOPOLOGY")]
    definitions: Vec<String>,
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
    /// Tests only the cases whose name matches; * stands for any text
    #[arg(long = "case", value_name = "GLOB")]
    cases: Vec<String>,
    /// Tests only the cases of this owner
    #[arg(long = "owner", value_name = "NAME")]
    owners: Vec<String>,
    /// Fails if RabbitMQ would refuse the definitions as they are written
    #[arg(long)]
    strict: bool,
    /// Rewrites the failed cases to expect what was found
    #[arg(long)]
    update: bool,
    /// Lets --update remove a queue or a step, or expect a publish to fail
    #[arg(long, requires = "update")]
    accept_loss: bool,
    #[command(flatten)]
    lending: Lending,
}

pub async fn run(args: Args, options: Options) -> Result<Exit> {
    let losses = if args.accept_loss {
        Losses::Accepted
    } else {
        Losses::Refused
    };
    let request = Request {
        contract: args.contract,
        definitions: args.definitions,
        series: options.rabbitmq,
        junit: args.junit,
        min_coverage: args.min_coverage,
        choice: Choice {
            names: args.cases,
            owners: args.owners,
            shard: args.shard,
        },
        strict: args.strict,
        update: args.update.then_some(losses),
    };
    let check = Check::prepare(request, options.topology_reader()).await?;
    let show = conclusion::show_as(&options);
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
