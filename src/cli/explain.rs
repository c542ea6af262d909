//! `explain`: where one message goes, and why.

use super::{
    input,
    options::{Format, Options, name_and_value, short_string},
    output,
};
use crate::{
    analysis::lint::import_refusals, contract::Message, exit::Exit, model::Model, progress::say,
    report::explain::RouteView, topology::Vars,
};
use anyhow::Result;
use serde_json::Value;

#[derive(clap::Args)]
pub struct Args {
    /// A definitions file, - for stdin, or the address of a management API
    topology: String,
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
    let definitions = input::definitions(&args.topology, options, &Vars::new()).await?;
    let topology = &definitions.select_one(options.vhost.as_deref())?;
    let series = options.model_series();
    if let Some(refusal) = import_refusals(&Model::new(topology, series)).first() {
        say(&format!(
            "warning: {}: {}; `routeproof lint` tells more",
            refusal.location,
            crate::report::lint::message(refusal)
        ));
    }
    let typed = |(name, text): (String, String)| {
        (
            name,
            serde_json::from_str(&text).unwrap_or(Value::String(text)),
        )
    };
    let headers = args.headers.into_iter().map(typed).collect();
    let message = &Message {
        headers,
        ..Message::new(&args.exchange, &args.key)
    };
    let explained = &Model::new(topology, series).explain(message);
    let view = RouteView {
        topology,
        series,
        message,
        explained,
    };
    match options.format {
        Format::Human => output::print(&view.human())?,
        Format::Json => output::json(&view.json())?,
        Format::Markdown => output::print(&view.markdown())?,
    }
    Ok(if explained.outcome.is_some() {
        Exit::Accept
    } else {
        Exit::Unknown
    })
}
