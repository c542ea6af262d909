//! `explain`: where one message goes, and why.

use super::{
    options::{Format, Options, name_and_value, short_string},
    output,
};
use crate::{
    contract::Message,
    exit::Exit,
    workflow::explain::{self, Request},
};
use anyhow::Result;
use serde_json::Value;

#[derive(clap::Args)]
pub struct Args {
    /// Definitions JSON, Kubernetes YAML, Terraform, recordings, a folder of those, a contract, - for
    /// stdin, or the address of a management API. Several are merged [default: routes.toml]
    topology: Vec<String>,
    /// The exchange to publish to; '' is the default exchange
    #[arg(long, value_name = "NAME", value_parser = short_string)]
    exchange: String,
    /// The routing key
    #[arg(long, alias = "routing-key", default_value = "", hide_default_value = true, value_parser = short_string)]
    key: String,
    /// A header. Its value is JSON where it parses, as in tier=1 or tier='"1"', and otherwise a string
    #[arg(long = "header", value_name = "NAME=VALUE", value_parser = name_and_value)]
    headers: Vec<(String, String)>,
}

pub async fn run(args: Args, options: &Options) -> Result<Exit> {
    let mut message = Message::new(&args.exchange, &args.key);
    for (name, text) in args.headers {
        let value = serde_json::from_str(&text).unwrap_or(Value::String(text));
        message.headers.insert(name, value);
    }
    let request = Request {
        topology: args.topology,
        series: options.rabbitmq,
        message,
    };
    let answer = explain::run(request, &options.topology_reader()).await?;
    match options.format() {
        Format::Human => output::print(&answer.view.human())?,
        Format::Json => output::json(&answer.view.json())?,
        Format::Markdown => output::print(&answer.view.markdown())?,
    }
    Ok(answer.status.into())
}
