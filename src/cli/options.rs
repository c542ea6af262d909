//! Options that every command takes.

use super::connection::Connection;
use crate::rabbitmq::{MAX_NAME, Series};
use crate::{error, topology::Vars};
use clap::{Args, ValueEnum};
use std::{path::PathBuf, time::Duration};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Human,
    Json,
    Markdown,
}

// The values of `--format`. clap would show doc comments as help.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum FormatName {
    Human,
    Json,
    Markdown,
    Sarif,
}

#[derive(Args)]
#[command(next_help_heading = "Common options")]
pub struct Options {
    /// How to print the result; sarif is for lint, audit, check and diff
    #[arg(long, global = true, value_enum, default_value = "human")]
    format: FormatName,
    /// The folder for ledgers and run folders
    #[arg(long, global = true, value_name = "DIR", default_value = "artifacts")]
    pub artifacts: PathBuf,
    /// The vhost to read from a topology, or the lab's vhost
    #[arg(long, global = true, value_name = "NAME")]
    pub vhost: Option<String>,
    /// The cluster reference or provider alias to read, where the sources have several
    #[arg(long, global = true, value_name = "NAME")]
    pub broker: Option<String>,
    /// The RabbitMQ series to test on or predict for [default: 4.1]
    #[arg(long, global = true, value_name = "SERIES")]
    pub rabbitmq: Option<Series>,
    /// Fills ${NAME} in a definitions file, or sets a Terraform variable
    #[arg(long = "var", global = true, value_name = "NAME=VALUE")]
    // These stay strings, since clap would quote one that it failed to parse, and it may be a secret.
    vars: Vec<String>,
    /// How long to wait for each answer from a broker
    #[arg(long, global = true, value_name = "SECONDS", default_value = "10", value_parser = seconds)]
    pub timeout: Duration,
    #[command(flatten)]
    pub(super) connection: Connection,
}

impl Options {
    /// SARIF is JSON, so a command that offers it asks [`Options::wants_sarif`] as well.
    pub fn format(&self) -> Format {
        match self.format {
            FormatName::Human => Format::Human,
            FormatName::Json | FormatName::Sarif => Format::Json,
            FormatName::Markdown => Format::Markdown,
        }
    }

    pub fn wants_sarif(&self) -> bool {
        self.format == FormatName::Sarif
    }

    /// The values of `--var`, by name.
    pub fn vars(&self) -> Vars {
        self.vars
            .iter()
            .filter_map(|text| name_and_value(text).ok())
            .collect()
    }

    pub fn require_well_formed_vars(&self) -> anyhow::Result<()> {
        match self
            .vars
            .iter()
            .position(|text| name_and_value(text).is_err())
        {
            Some(position) => Err(error::bad_input(format!(
                "--var number {} is not of the form NAME=VALUE",
                position + 1
            ))),
            None => Ok(()),
        }
    }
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
