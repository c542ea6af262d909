//! Options that every command takes.

use super::connection::Connection;
use crate::rabbitmq::{MAX_NAME, Series};
use clap::{Args, ValueEnum};
use std::{path::PathBuf, time::Duration};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Human,
    Json,
    Markdown,
}

#[derive(Args)]
#[command(next_help_heading = "Common options")]
pub struct Options {
    /// How to print the result
    #[arg(long, global = true, value_enum, default_value = "human")]
    pub format: Format,
    /// The folder for ledgers and run folders
    #[arg(long, global = true, value_name = "DIR", default_value = "artifacts")]
    pub artifacts: PathBuf,
    /// The vhost to read from a topology, or the lab's vhost
    #[arg(long, global = true, value_name = "NAME")]
    pub vhost: Option<String>,
    /// The RabbitMQ series to test on or predict for [default: 4.1]
    #[arg(long, global = true, value_name = "SERIES")]
    pub rabbitmq: Option<Series>,
    /// Fills ${NAME} in a definitions file
    #[arg(long = "var", global = true, value_name = "NAME=VALUE", value_parser = name_and_value)]
    pub vars: Vec<(String, String)>,
    /// How long to wait for each answer from a broker
    #[arg(long, global = true, value_name = "SECONDS", default_value = "10", value_parser = seconds)]
    pub timeout: Duration,
    #[command(flatten)]
    pub(super) connection: Connection,
}

/// A name or a routing key, which AMQP limits in length.
pub fn short_string(text: &str) -> Result<String, String> {
    if text.len() <= MAX_NAME {
        Ok(text.into())
    } else {
        Err(format!("AMQP allows {MAX_NAME} bytes"))
    }
}

pub fn name_and_value(text: &str) -> Result<(String, String), String> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

/// Reads `10`, `2.5`, `10s`, `500ms` or `2m`.
pub fn seconds(text: &str) -> Result<Duration, String> {
    const SECONDS_PER_UNIT: [(&str, f64); 4] = [("ms", 0.001), ("s", 1.0), ("m", 60.0), ("", 1.0)];
    const SECONDS_PER_DAY: f64 = 86_400.0;
    let seconds = SECONDS_PER_UNIT
        .iter()
        .find_map(|(unit, seconds_per_unit)| {
            let number: f64 = text.strip_suffix(unit)?.parse().ok()?;
            Some(number * seconds_per_unit)
        });
    match seconds {
        Some(seconds) if seconds > 0.0 && seconds <= SECONDS_PER_DAY => {
            Ok(Duration::from_secs_f64(seconds))
        }
        _ => Err("expected seconds, above 0 and at most a day".into()),
    }
}
