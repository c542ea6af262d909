//! `init`: drafts a contract from what a topology does today.

use super::{
    options::{Format, Options},
    output,
};
use crate::{
    exit::Exit,
    workflow::init::{self, Delivery, Request},
};
use anyhow::Result;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// Definitions JSON, Kubernetes YAML, Terraform, recordings, a folder of those, a contract, - for
    /// stdin, or the address of a management API. Several are merged [default: routes.toml]
    topology: Vec<String>,
    /// The contract to write, or - for stdout. An existing file is never overwritten [default:
    /// routes.toml, or with --append the contract that is the TOPOLOGY]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Add cases to an existing contract, for the routes that no case covers
    #[arg(long)]
    append: bool,
    /// Take the keys for the cases from this AsyncAPI document, of version 2 or 3. It can be repeated
    #[arg(long, value_name = "FILE")]
    asyncapi: Vec<PathBuf>,
}

pub async fn run(args: Args, options: &Options) -> Result<Exit> {
    let request = Request {
        topology: args.topology,
        output: args.output,
        series: options.rabbitmq,
        asyncapi: args.asyncapi,
    };
    let reader = options.topology_reader();
    let answer = if args.append {
        init::append(request, &reader).await?
    } else {
        init::create(request, &reader).await?
    };
    match answer.contract {
        Delivery::ForStdout(text) => output::print(&text)?,
        Delivery::Written(summary) => match options.format() {
            Format::Human => output::print(&summary.human())?,
            Format::Json => output::json(&summary.json())?,
            Format::Markdown => output::print(&summary.markdown())?,
        },
    }
    Ok(answer.status.into())
}
