//! `record`: runs a command against a throwaway node, and writes down what it declares and sends.

use super::{
    options::{Options, short_string},
    output,
};
use crate::{
    exit::Exit,
    workflow::record::{self, Request},
};
use anyhow::Result;
use std::{ffi::OsString, path::PathBuf};

#[derive(clap::Args)]
pub struct Args {
    /// The recording to write, or to compare with
    #[arg(long, short, value_name = "FILE", default_value = "recording.json")]
    output: PathBuf,
    /// Write nothing, and exit 26 with the difference if the recording is out of date
    #[arg(long)]
    check: bool,
    /// A topology that the application expects. It is imported first, and is not recorded
    #[arg(long, value_name = "TOPOLOGY")]
    definitions: Vec<String>,
    /// A variable that gets the node's address, beside AMQP_URL, RABBITMQ_URL, CELERY_BROKER_URL and
    /// Spring's
    #[arg(long = "env", value_name = "NAME", value_parser = variable_name)]
    variables: Vec<String>,
    /// Listen on this loopback port, for an application with a fixed address. Any login is accepted
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    port: Option<u16>,
    /// Keep this header's values, even if no binding here reads them
    #[arg(long = "keep-header", value_name = "NAME", value_parser = short_string)]
    kept_headers: Vec<String>,
    /// The command to run, such as the application's tests
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

pub async fn run(args: Args, options: &Options) -> Result<Exit> {
    let request = Request {
        command: args.command,
        output: args.output,
        definitions: args.definitions,
        variables: args.variables,
        port: args.port,
        kept_headers: args.kept_headers,
        series: options.rabbitmq,
        timeout: options.timeout,
    };
    let reader = options.topology_reader();
    let answer = if args.check {
        record::check(&request, &reader).await?
    } else {
        record::write(&request, &reader).await?
    };
    let summary = &answer.summary;
    output::lines(&summary.lines(), &summary.json(), options.format())?;
    Ok(answer.status.into())
}

fn variable_name(text: &str) -> Result<String, String> {
    if text.is_empty() || text.contains('=') {
        return Err("expected the name of a variable, without a value".into());
    }
    Ok(text.into())
}
