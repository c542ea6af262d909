//! `explain`: where one message goes, and why.

use super::{
    options::{Format, Options, name_and_value, short_string},
    output,
};
use crate::{
    contract::{Message, Properties},
    error,
    exit::Exit,
    rabbitmq::mqtt,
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
    #[arg(long, value_name = "NAME", value_parser = short_string, required_unless_present = "mqtt")]
    exchange: Option<String>,
    /// The routing key
    #[arg(long, alias = "routing-key", default_value = "", hide_default_value = true, value_parser = short_string)]
    key: String,
    /// A header. Its value is JSON where it parses, as in tier=1 or tier='"1"', and otherwise a string
    #[arg(long = "header", value_name = "NAME=VALUE", value_parser = name_and_value)]
    headers: Vec<(String, String)>,
    /// A property: expiration (ms), priority, message_id, correlation_id, user_id, or size (bytes)
    #[arg(long = "property", value_name = "NAME=VALUE", value_parser = name_and_value)]
    properties: Vec<(String, String)>,
    /// Publishes with the permissions of this user
    #[arg(long, value_name = "NAME", value_parser = short_string)]
    user: Option<String>,
    /// Publishes to this MQTT topic, in place of --exchange and --key. Each header is then a string
    #[arg(long, value_name = "TOPIC", value_parser = topic_name, conflicts_with_all = ["exchange", "key"])]
    mqtt: Option<String>,
}

pub async fn run(args: Args, options: &Options) -> Result<Exit> {
    let message = message(&args)?;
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

fn topic_name(text: &str) -> Result<String, String> {
    if !mqtt::is_topic_name(text) {
        return Err("a topic to publish to is not empty, and has no + or #".into());
    }
    short_string(text)
}

fn message(args: &Args) -> Result<Message> {
    let mut message = match &args.mqtt {
        Some(topic) => Message::new(mqtt::EXCHANGE, &mqtt::routing_key(topic)),
        None => Message::new(args.exchange.as_deref().unwrap_or_default(), &args.key),
    };
    message.mqtt = args.mqtt.clone();
    message.user = args.user.clone();
    for (name, text) in &args.headers {
        let value = match serde_json::from_str(text) {
            Ok(value) if args.mqtt.is_none() => value,
            _ => Value::String(text.clone()),
        };
        message.headers.insert(name.clone(), value);
    }
    for (name, text) in &args.properties {
        let is_only_in_amqp = matches!(name.as_str(), "priority" | "message_id" | "user_id");
        let set = if args.mqtt.is_some() && is_only_in_amqp {
            Err("MQTT has no such property".to_owned())
        } else {
            set_property(&mut message.properties, name, text)
        };
        set.map_err(|why| error::bad_input(format!("--property {name}={text}: {why}")))?;
    }
    Ok(message)
}

fn set_property(properties: &mut Properties, name: &str, text: &str) -> Result<(), String> {
    let number = || {
        text.parse::<u64>()
            .map_err(|_| "expected a whole number, 0 or more".to_owned())
    };
    match name {
        "expiration" => properties.expiration = Some(number()?),
        "size" => properties.size = Some(number()?),
        "priority" => {
            let priority = text
                .parse()
                .map_err(|_| "expected a number from 0 to 255")?;
            properties.priority = Some(priority);
        }
        "message_id" => properties.message_id = Some(short_string(text)?),
        "correlation_id" => properties.correlation_id = Some(short_string(text)?),
        "user_id" => properties.user_id = Some(short_string(text)?),
        _ => {
            return Err(
                "the properties are expiration, priority, message_id, correlation_id, \
                        user_id and size"
                    .into(),
            );
        }
    }
    Ok(())
}
