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
    /// A definitions file, - for stdin, or the address of a management API
    topology: String,
    /// The contract to create, or - for stdout. An existing file is never overwritten
    #[arg(long, short, value_name = "FILE", default_value = "routes.toml")]
    output: PathBuf,
}

pub async fn run(args: Args, options: &Options) -> Result<Exit> {
    let request = Request {
        topology: args.topology,
        output: args.output,
        series: options.rabbitmq,
        vars: options.vars().into_iter().collect(),
    };
    let answer = init::run(request, &options.topology_reader()).await?;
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
