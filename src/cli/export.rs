//! `export`: prints what the sources declare as definitions JSON.

use super::{options::Options, output};
use crate::{
    exit::{Exit, Status},
    workflow::export,
};
use anyhow::Result;

#[derive(clap::Args)]
pub struct Args {
    /// Definitions JSON, Kubernetes YAML, Terraform, recordings, a folder of those, a contract, - for
    /// stdin, or the address of a management API. Several are merged [default: routes.toml]
    topology: Vec<String>,
}

pub async fn run(args: Args, options: &Options) -> Result<Exit> {
    let reader = options.topology_reader();
    output::json(&export::run(&args.topology, options.rabbitmq, &reader).await?)?;
    Ok(Status::Pass.into())
}
